# distutils: language = c++
"""Order statistics and frequencies of window frames, each the rows `starts[i] : stops[i]`."""

from libc.math cimport log2l
from libc.stdint cimport int64_t, uint8_t
from libc.string cimport memmove
from libcpp.set cimport set as sorted_set
from libcpp.utility cimport pair
from libcpp.vector cimport vector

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


cdef inline void count_in(int64_t[::1] tree, int64_t place, int64_t change) noexcept nogil:
    place += 1
    while place < tree.shape[0]:
        tree[place] += change
        place += place & -place


def count_before(
    const int64_t[::1] starts,
    const int64_t[::1] stops,
    const int64_t[::1] places,
    const int64_t[:, ::1] limits,
):
    """How many rows of frame `i` have a place less than `limits[j, i]`, by a Fenwick tree."""
    cdef Py_ssize_t frame, row, j, length = places.shape[0]
    widest(starts, stops, length)
    if limits.shape[1] != starts.shape[0]:
        raise ValueError("each frame needs a limit")
    if length and not 0 <= np.min(places) <= np.max(places) <= length:
        raise IndexError("a place is out of range")
    cdef int64_t[::1] tree = np.zeros(length + 1, np.int64)
    result = np.zeros((limits.shape[0], limits.shape[1]), np.int64)
    cdef int64_t[:, ::1] found = result
    cdef int64_t start = 0, stop = 0, at
    with nogil:
        for frame in range(starts.shape[0]):
            for row in range(min(start, starts[frame]), max(start, starts[frame])):
                count_in(tree, places[row], -1 if row >= start else 1)
            for row in range(min(stop, stops[frame]), max(stop, stops[frame])):
                count_in(tree, places[row], 1 if row >= stop else -1)
            start, stop = starts[frame], stops[frame]
            for j in range(limits.shape[0]):
                at = min(limits[j, frame], length)
                while at > 0:
                    found[j, frame] += tree[at]
                    at &= at - 1
    return result


# Minus a value's count, and its first row in the frame.
ctypedef pair[int64_t, int64_t] Standing


def tally(
    const int64_t[::1] starts, const int64_t[::1] stops, const int64_t[::1] codes, int64_t most
):
    """For each frame: its number of distinct codes, their entropy, and the `most` frequent.

    Those are given by their first rows, frame after frame. A negative code does not count.
    """
    cdef Py_ssize_t frame, row, length = codes.shape[0]
    cdef int64_t size = widest(starts, stops, length) + 1
    cdef int64_t code, kinds = max(np.max(codes, initial=0), 0) + 1, start = 0, stop = 0
    cdef int64_t[::1] counts = np.zeros(kinds, np.int64), firsts = np.full(kinds, length)
    cdef int64_t[::1] later = np.empty(length, np.int64)
    cdef int64_t[::1] distinct = np.empty(starts.shape[0], np.int64)
    cdef double[::1] entropy = np.empty(starts.shape[0])
    cdef vector[long double] terms
    terms.resize(size)
    cdef long double total = 0
    cdef sorted_set[Standing] standings
    cdef Standing each
    cdef vector[int64_t] top
    cdef int64_t present = 0, counted = 0, listed
    cdef bint slides
    with nogil:
        for row in range(2, size):
            terms[row] = row * log2l(row)
        for row in range(length - 1, -1, -1):
            if codes[row] >= 0:
                later[row] = firsts[codes[row]]
                firsts[codes[row]] = row
        for frame in range(starts.shape[0]):
            slides = start <= starts[frame] < stop <= stops[frame]
            for row in range(start, starts[frame] if slides else stop):
                code = codes[row]
                if code < 0:
                    continue
                if most:
                    standings.erase(Standing(-counts[code], row))
                total += terms[counts[code] - 1] - terms[counts[code]]
                counts[code] -= 1
                counted -= 1
                firsts[code], present = later[row], present - (not counts[code])
                if most and counts[code]:
                    standings.insert(Standing(-counts[code], firsts[code]))
            if not slides:
                stop, total = starts[frame], 0
            for row in range(stop, stops[frame]):
                code = codes[row]
                if code < 0:
                    continue
                if not counts[code]:
                    firsts[code], present = row, present + 1
                elif most:
                    standings.erase(Standing(-counts[code], firsts[code]))
                total += terms[counts[code] + 1] - terms[counts[code]]
                counts[code] += 1
                counted += 1
                if most:
                    standings.insert(Standing(-counts[code], firsts[code]))
            start, stop, listed = starts[frame], stops[frame], 0
            distinct[frame] = present
            entropy[frame] = (terms[counted] - total) / counted if present > 1 else 0
            for each in standings:
                if listed == most:
                    break
                top.push_back(each.second)
                listed += 1
    rows = np.frombuffer((<char*>top.data())[: 8 * top.size()] if top.size() else b"", np.int64)
    return np.asarray(distinct), np.asarray(entropy), rows
