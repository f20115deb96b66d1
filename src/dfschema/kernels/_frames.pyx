"""Order statistics of window frames, each the rows `starts[i] : stops[i]`."""

from libc.stdint cimport int64_t, uint8_t
from libc.string cimport memmove

import numpy as np

cdef struct Entry:
    int64_t key, row


cpdef int64_t widest(const int64_t[::1] starts, const int64_t[::1] stops, int64_t length) except -1:
    """The most rows in a frame. All must lie within `length` rows."""
    cdef Py_ssize_t frame
    cdef int64_t most = 0
    cdef bint is_outside = False
    if stops.shape[0] != starts.shape[0]:
        raise ValueError("each frame needs two ends")
    with nogil:
        for frame in range(starts.shape[0]):
            most = max(most, stops[frame] - starts[frame])
            is_outside |= not 0 <= starts[frame] <= stops[frame] <= length
    if is_outside:
        raise IndexError("a frame is out of range")
    return most


cdef inline Py_ssize_t search(
    const Entry* entries, Py_ssize_t size, int64_t key, bint past_equals
) noexcept nogil:
    """A binary search without branches, which would be guessed wrong half the time."""
    cdef Py_ssize_t half, low = 0
    if not size:
        return 0
    while size > 1:
        half = size >> 1
        low += half * is_before(entries[low + half - 1].key, key, past_equals)
        size -= half
    return low + is_before(entries[low].key, key, past_equals)


cdef inline bint is_before(int64_t held, int64_t key, bint past_equals) noexcept nogil:
    return held <= key if past_equals else held < key


def nth(
    const int64_t[::1] starts,
    const int64_t[::1] stops,
    const int64_t[::1] keys,
    valid,
    const int64_t[:, ::1] places,
):
    """The row that comes `places[j, i]`-th by key among the valid ones of frame `i`, or else 0.

    It keeps the rows of the current frame sorted, so a row costs a move of up to a frame's size.
    """
    cdef const uint8_t[::1] flags = None if valid is None else valid.view(np.uint8)
    cdef bint all_valid = valid is None
    if places.shape[1] != starts.shape[0] or not (all_valid or flags.shape[0] == keys.shape[0]):
        raise ValueError("the arrays have the wrong lengths")
    cdef int64_t[::1] room = np.empty(2 * widest(starts, stops, keys.shape[0]) + 2, np.int64)
    cdef Entry* entries = <Entry*> &room[0]
    result = np.empty((places.shape[0], places.shape[1]), np.int64)
    cdef int64_t[:, ::1] found = result
    cdef Py_ssize_t frame, row, at, j, size = 0
    cdef int64_t start = 0, stop = 0
    with nogil:
        for frame in range(starts.shape[0]):
            if not start <= starts[frame] < stop <= stops[frame]:
                start, stop, size = starts[frame], starts[frame], 0
            # Among equal keys the earliest row is first, and it is the one that leaves.
            for row in range(start, starts[frame]):
                if all_valid or flags[row]:
                    at = search(entries, size, keys[row], False)
                    size -= 1
                    memmove(entries + at, entries + at + 1, (size - at) * sizeof(Entry))
            for row in range(stop, stops[frame]):
                if all_valid or flags[row]:
                    at = search(entries, size, keys[row], True)
                    memmove(entries + at + 1, entries + at, (size - at) * sizeof(Entry))
                    entries[at] = Entry(keys[row], row)
                    size += 1
            start, stop = starts[frame], stops[frame]
            for j in range(places.shape[0]):
                at = places[j, frame]
                found[j, frame] = entries[at].row if 0 <= at < size else 0
    return result
