"""Reads many ranges of a local file in one call, without the GIL."""

from libc.errno cimport EINTR, errno
from libc.stdint cimport int64_t, uintptr_t
from posix.unistd cimport pread

import os

import pyarrow as pa


def read_ranges(int descriptor, const int64_t[::1] starts, const int64_t[::1] stops):
    """The bytes of each range, which are fewer if the file has been cut short."""
    cdef Py_ssize_t i, count = starts.shape[0]
    cdef int64_t total = 0, got = 0
    cdef int failure = 0
    if stops.shape[0] != count:
        raise ValueError("each range needs two ends")
    for i in range(count):
        if not 0 <= starts[i] <= stops[i] < 1LL << 62 or total >= 1LL << 62:
            raise ValueError(f"{starts[i]} to {stops[i]} is no range of bytes")
        total += stops[i] - starts[i]
    room, counts = pa.allocate_buffer(total), bytearray(8 * count + 8)
    cdef int64_t[::1] sizes = memoryview(counts).cast("q")
    cdef char* target = <char*><uintptr_t>room.address
    with nogil:
        for i in range(count):
            while sizes[i] < stops[i] - starts[i] and not failure:
                got = pread(
                    descriptor, target + sizes[i], stops[i] - starts[i] - sizes[i],
                    starts[i] + sizes[i],
                )
                if not got:
                    break
                sizes[i] += max(got, 0)
                failure = errno if got < 0 and errno != EINTR else 0
            target += stops[i] - starts[i]
    if failure:
        raise OSError(failure, os.strerror(failure))
    whole, found, total = memoryview(room), [], 0
    for i in range(count):
        found.append(whole[total : total + sizes[i]])
        total += stops[i] - starts[i]
    return found
