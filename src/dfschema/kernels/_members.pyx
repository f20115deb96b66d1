"""Works on the rows of one group at a time, in scratch space that stays in the cache."""

from libc.stdint cimport int64_t, uint8_t, uint64_t

import numpy as np

cdef extern from *:
    void prefetch "__builtin_prefetch" (const void*) noexcept nogil
    int leading_zeros "__builtin_clzll" (uint64_t) noexcept nogil

cdef enum:
    # A table for more rows than this is outside the cache, so it is denser and read ahead.
    CACHED_ROWS = 1 << 12
    AHEAD = 16


cdef int64_t largest_group(const int64_t[::1] bounds, Py_ssize_t rows) except -1:
    cdef Py_ssize_t group, count = bounds.shape[0] - 1
    cdef int64_t largest = 0
    if count < 0 or bounds[0] != 0 or bounds[count] != rows:
        raise ValueError("the groups do not cover the rows")
    for group in range(count):
        if bounds[group + 1] < bounds[group]:
            raise ValueError("a group ends before it starts")
        largest = max(largest, bounds[group + 1] - bounds[group])
    return largest


cdef int check_rows(const int64_t[::1] rows, uint64_t length) except -1:
    cdef Py_ssize_t i
    cdef uint64_t signs = 0
    with nogil:
        for i in range(rows.shape[0]):
            signs |= rows[i] | (length - 1 - rows[i])
    if signs >> 63:
        raise IndexError("a row is out of range")
    return 0


def listed(const int64_t[::1] order, const int64_t[::1] bounds, Py_ssize_t columns, valid):
    """The valid rows of a block, group after group, and the bounds of the groups among them.

    Group `i` of each column is its rows `order[bounds[i] : bounds[i + 1]]`.
    """
    cdef Py_ssize_t length = order.shape[0], count = bounds.shape[0] - 1
    largest_group(bounds, length)
    cdef const uint8_t[::1] flags = None if valid is None else valid.view(np.uint8)
    cdef bint is_masked = valid is not None
    if is_masked and flags.shape[0] != length * columns:
        raise ValueError("each row needs a flag")
    check_rows(order, length)
    found = np.empty(length * columns, np.int64)
    found_bounds = np.zeros(count * columns + 1, np.int64)
    cdef int64_t[::1] rows = found, ends = found_bounds
    cdef Py_ssize_t column, group, i, row, size = 0
    with nogil:
        for column in range(columns):
            for group in range(count):
                for i in range(bounds[group], bounds[group + 1]):
                    rows[size] = row = column * length + order[i]
                    size += flags[row] if is_masked else 1
                ends[column * count + group + 1] = size
    return found[:size], found_bounds


cdef inline int table_bits(int64_t rows) noexcept nogil:
    return 64 - leading_zeros(rows | 1) + (3 if rows < CACHED_ROWS else 1)


cdef inline uint64_t slot_of(uint64_t key, int bits) noexcept nogil:
    key *= 0x9E3779B97F4A7C15ULL
    return ((key ^ (key >> 32)) * 0xD6E8FEB86659FD93ULL) >> (64 - bits)


def distinct(const int64_t[::1] keys, const int64_t[::1] rows, const int64_t[::1] bounds):
    """Of each group `rows[bounds[i] : bounds[i + 1]]`, the first row with each key.

    A slot holds a place in the result, counted from one. Those of earlier groups count as empty, so
    one table serves all the groups and is never cleared.
    """
    cdef int64_t largest = largest_group(bounds, rows.shape[0])
    check_rows(rows, keys.shape[0])
    cdef int bits = max(table_bits(largest), table_bits(min(largest, CACHED_ROWS - 1)))
    found, found_bounds = np.empty(rows.shape[0], np.int64), np.zeros(bounds.shape[0], np.int64)
    cdef int64_t[::1] kept = found, ends = found_bounds
    cdef int64_t[::1] slots = np.zeros(<int64_t> 1 << bits, np.int64)
    cdef Py_ssize_t group, i, start, stop, before, size = 0
    cdef uint64_t at, mask
    cdef int64_t key
    with nogil:
        for group in range(bounds.shape[0] - 1):
            start, stop, before = bounds[group], bounds[group + 1], size
            bits = table_bits(stop - start)
            mask = (<uint64_t> 1 << bits) - 1
            for i in range(start, stop):
                if stop - i > CACHED_ROWS:
                    prefetch(&slots[slot_of(keys[rows[i + AHEAD]], bits)])
                key = keys[rows[i]]
                at = slot_of(key, bits)
                while slots[at] > before and keys[kept[slots[at] - 1]] != key:
                    at = (at + 1) & mask
                if slots[at] <= before:
                    kept[size] = rows[i]
                    size += 1
                    slots[at] = size
            ends[group + 1] = size
    return found[:size], found_bounds


cdef inline Py_ssize_t partition(
    int64_t* keys, Py_ssize_t start, Py_ssize_t stop, int64_t pivot, bint inclusive
) noexcept nogil:
    """Moves the keys below `pivot` to the front, without a branch, and tells where they end."""
    cdef Py_ssize_t i, end = start
    cdef int64_t key
    for i in range(start, stop):
        key = keys[i]
        keys[i] = keys[end]
        keys[end] = key
        end += key <= pivot if inclusive else key < pivot
    return end


cdef inline int64_t choose_pivot(const int64_t* keys, uint64_t size, uint64_t* seed) noexcept nogil:
    """The median of three keys at random, so that no usual order of the input is slow."""
    cdef int64_t drawn[3]
    cdef int i
    for i in range(3):
        seed[0] = seed[0] * 6364136223846793005ULL + 1442695040888963407ULL
        drawn[i] = keys[((seed[0] >> 32) * size) >> 32]
    return max(min(drawn[0], drawn[1]), min(max(drawn[0], drawn[1]), drawn[2]))


cdef struct Ties:
    # The places in sorted order of the keys that equal `key`.
    int64_t key
    Py_ssize_t start, stop


cdef Ties select(
    int64_t* keys, Py_ssize_t start, Py_ssize_t stop, Py_ssize_t place, uint64_t* seed
) noexcept nogil:
    """Hoare's selection. It leaves the lesser keys before the ties, and the greater after."""
    cdef int64_t pivot
    cdef Py_ssize_t i, below, through
    while True:
        if place == start:
            pivot = keys[start]
            for i in range(start, stop):
                pivot = min(pivot, keys[i])
            return Ties(pivot, start, partition(keys, start, stop, pivot, True))
        pivot = choose_pivot(keys + start, stop - start, seed)
        below = partition(keys, start, stop, pivot, False)
        if place < below:
            stop = below
        elif below > start:
            start = below
        else:
            through = partition(keys, start, stop, pivot, True)
            if place < through:
                return Ties(pivot, start, through)
            start = through


def nth(
    const int64_t[::1] keys,
    const int64_t[::1] rows,
    const int64_t[::1] bounds,
    const int64_t[:, ::1] places,
):
    """The row that a stable sort by `keys` would put at `places[j, i]` in group `i`, or 0."""
    cdef int64_t[::1] scratch = np.empty(largest_group(bounds, rows.shape[0]), np.int64)
    check_rows(rows, keys.shape[0])
    if places.shape[1] != bounds.shape[0] - 1:
        raise ValueError("each group needs a place")
    result = np.zeros((places.shape[0], places.shape[1]), np.int64)
    cdef int64_t[:, ::1] found = result
    cdef Py_ssize_t group, i, j, start, size, place, skipped
    cdef uint64_t seed = 0
    cdef Ties ties
    with nogil:
        for group in range(places.shape[1]):
            start, size = bounds[group], bounds[group + 1] - bounds[group]
            for i in range(size):
                scratch[i] = keys[rows[start + i]]
            ties = Ties(0, 0, 0)
            for j in range(places.shape[0]):
                place = places[j, group]
                if not 0 <= place < size:
                    continue
                if place >= ties.stop:
                    ties = select(&scratch[0], ties.stop, size, place, &seed)
                elif place < ties.start:
                    ties = select(&scratch[0], 0, size, place, &seed)
                skipped = place - ties.start
                for i in range(start, start + size):
                    if keys[rows[i]] == ties.key:
                        if not skipped:
                            found[j, group] = rows[i]
                            break
                        skipped -= 1
    return result
