# What Cython needs of `vector/view.h`.

from libc.stdint cimport int32_t, int64_t, uint8_t


cdef extern from "dfschema/kernels/vector/view.h" namespace "dfschema" nogil:
    const int* instruction_set
    int best_instruction_set()
    int64_t words_for(int64_t bits)
    bint is_set(const uint8_t* bitmap, int64_t at)

    enum Kind:
        OTHER, BOOL, INT8, INT16, INT32, INT64, UINT8, UINT16, UINT32, UINT64, FLOAT, DOUBLE
        DECIMAL, TEXT, CODES

    enum Ownership:
        SHARED, FRESH, BORROWED

    struct View:
        const uint8_t* validity
        const uint8_t* data
        int64_t offset
        int bits
        Kind kind
        Ownership ownership
        int32_t longest
        const int32_t* entries
        const uint8_t* text
        const void* array
        void* types
        int64_t place
        const char* format
