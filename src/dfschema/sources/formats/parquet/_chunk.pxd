# What the footer says of one column in one row group. `_footer.CHUNK` is the same record in numpy.

from libc.stdint cimport int32_t, int64_t, uint8_t


cdef packed struct Chunk:
    int64_t start  # Of its first page, in the file.
    int64_t size
    int64_t plain_size  # Before compression.
    int64_t values
    int32_t described_start  # In the footer.
    int32_t described_stop
    int32_t statistics  # Where they are in the footer, or 0.
    uint8_t codec
    uint8_t traits
    unsigned short encodings  # A bit for each. The last stands for any that is unknown.


cdef enum Physical:
    BOOLEAN, INT32, INT64, INT96, FLOAT32, FLOAT64, BYTE_ARRAY, FIXED_BYTES
