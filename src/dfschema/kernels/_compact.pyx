"""Drops the few values that a bitmap lacks, by copying the runs between them."""

from libc.stdint cimport int64_t, uint8_t, uint64_t
from libc.string cimport memcpy

cdef extern from *:
    int lowest_bit "__builtin_ctzll"(unsigned long long) nogil


def compact(
    const uint8_t[::1] values, int64_t width, const uint8_t[::1] bitmap, uint8_t[::1] kept
):
    """Fills `kept` with the values, of `width` bytes each, whose bits are set."""
    cdef int64_t length = values.shape[0] // width, first, row, start = 0, done = 0, size
    cdef uint64_t unset
    if bitmap.shape[0] * 8 < length:
        raise ValueError("the bitmap is too short")
    with nogil:
        # The row past the end counts as unset, and so ends the last run.
        for first in range(0, length + 1, 64):
            unset = 0
            if first < length:
                memcpy(&unset, &bitmap[first // 8], min(8, (length - first + 7) // 8))
            unset = ~unset
            if length - first < 64:
                unset |= <uint64_t>1 << (length - first)
            while unset and start <= length:
                row = first + lowest_bit(unset)
                unset &= unset - 1
                size = min((row - start) * width, kept.shape[0] - done)
                if size > 0:
                    memcpy(&kept[done], &values[start * width], size)
                    done += size
                start = row + 1
