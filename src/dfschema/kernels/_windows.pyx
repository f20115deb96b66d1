"""The loops of window functions. Most find the row that each row reads, and row -1 is none."""

from libc.math cimport isfinite
from libc.stdint cimport int64_t, uint8_t, uint16_t, uint32_t, uint64_t

import numpy as np

ctypedef fused Word:
    uint8_t
    uint16_t
    uint32_t
    uint64_t


cdef struct Counted:
    const int64_t* before  # for each row and for the end, how many earlier ones count
    const int64_t* rows  # those that count, or NULL when all do
    int64_t size


cdef object index(Counted* counted, present, Py_ssize_t length):
    """Fills `counted` from the flags, if there are any. The caller keeps the result alive."""
    counted[0] = Counted(NULL, NULL, length)
    if present is None or not length:
        return None
    cdef const uint8_t[::1] given = present.view(np.uint8)
    if given.shape[0] != length:
        raise ValueError("each row needs a flag")
    cdef int64_t[:, ::1] room = np.empty((2, length + 1), np.int64)
    cdef const uint8_t* flags = &given[0]
    cdef int64_t* before = &room[0, 0]
    cdef int64_t* rows = &room[1, 0]
    cdef Py_ssize_t row, count = 0
    with nogil:
        for row in range(length):
            before[row], rows[count] = count, row
            count += flags[row] != 0
        before[length] = count
    counted[0] = Counted(before, rows, count)
    return room


def shifted(const int64_t[::1] firsts, const int64_t[::1] ends, const int64_t[:] steps, present):
    """The row `steps` after each in its partition, counting only `present` rows if given."""
    cdef Py_ssize_t row, length = firsts.shape[0]
    if ends.shape[0] != length or steps.shape[0] != length:
        raise ValueError("each row needs a partition and a step")
    result = np.empty(length, np.int64)
    cdef int64_t[::1] found = result
    cdef int64_t step, at
    cdef Counted counted
    _room = index(&counted, present, length)
    with nogil:
        for row in range(length):
            step = steps[row]
            at = row + step
            if counted.rows and step:
                at = counted.before[row + 1] + step - 1 if step > 0 else counted.before[row] + step
                at = counted.rows[at] if 0 <= at < counted.size else -1
            found[row] = at if firsts[row] <= at < ends[row] else -1
    return result


def in_frames(
    const int64_t[::1] starts,
    const int64_t[::1] stops,
    const int64_t[:] places,
    bint from_end,
    present,
):
    """The row at a place in each frame, from 1, counting only `present` rows if given."""
    cdef Py_ssize_t row, length = starts.shape[0]
    if stops.shape[0] != length or places.shape[0] != length:
        raise ValueError("each row needs a frame and a place")
    result = np.empty(length, np.int64)
    cdef int64_t[::1] found = result
    cdef int64_t start = 0, stop = 0, at
    cdef Counted counted
    _room = index(&counted, present, length)
    cdef const int64_t* before = counted.before
    cdef const int64_t* rows = counted.rows
    with nogil:
        for row in range(length):
            start, stop = starts[row], stops[row]
            if <uint64_t> start > <uint64_t> length or <uint64_t> stop > <uint64_t> length:
                break
            if rows:
                start, stop = before[start], before[stop]
            at = stop - places[row] if from_end else start + places[row] - 1
            found[row] = -1 if not start <= at < stop else rows[at] if rows else at
        else:
            row = length
    if row < length:
        raise IndexError(f"frame {start} to {stop} is out of range")
    return result


def gather(const Word[::1] values, valid, const int64_t[::1] rows, Word[::1] into):
    """Copies the `rows` of `values`, and tells which of them exist and are `valid`."""
    cdef const uint8_t[::1] flags = None if valid is None else valid.view(np.uint8)
    cdef bint all_valid = valid is None
    if into.shape[0] != rows.shape[0] or not (all_valid or flags.shape[0] == values.shape[0]):
        raise ValueError("the arrays have the wrong lengths")
    result = np.empty(rows.shape[0], np.bool_)
    cdef uint8_t[::1] found = result.view(np.uint8)
    cdef Py_ssize_t i
    cdef uint64_t row, length = values.shape[0]
    with nogil:
        for i in range(rows.shape[0]):
            row = rows[i]
            if row < length:
                into[i], found[i] = values[row], 1 if all_valid else flags[row]
            else:
                into[i], found[i] = 0, False
    return result


def run_edges(starts, bint ends):
    """For each row, the first of its run, or the one after the last."""
    cdef const uint8_t[::1] flags = starts.view(np.uint8)
    cdef Py_ssize_t row, length = flags.shape[0]
    result = np.empty(length, np.int64)
    cdef int64_t[::1] edges = result
    cdef int64_t edge = length if ends else 0
    with nogil:
        if ends:
            for row in range(length - 1, -1, -1):
                edges[row] = edge
                edge = row if flags[row] else edge
        else:
            for row in range(length):
                edge = row if flags[row] else edge
                edges[row] = edge
    return result


def weighted_means(const double[::1] values, valid, starts, double alpha, double[::1] into):
    """Each row's mean of its partition so far, in which a row weighs `1 - alpha` times the next.

    Only finite values count. Tells which rows have one at or before them.
    """
    cdef const uint8_t[::1] flags = None if valid is None else valid.view(np.uint8)
    cdef const uint8_t[::1] firsts = starts.view(np.uint8)
    cdef Py_ssize_t row, length = values.shape[0]
    cdef bint all_valid = valid is None, has_mean = False
    if not firsts.shape[0] == into.shape[0] == length == (length if all_valid else flags.shape[0]):
        raise ValueError("the arrays have the wrong lengths")
    result = np.empty(length, np.bool_)
    cdef uint8_t[::1] found = result.view(np.uint8)
    cdef double mean = 0, weight = 0, share, moved
    with nogil:
        for row in range(length):
            if firsts[row]:
                weight, has_mean = 0, False
            weight *= 1 - alpha
            if (all_valid or flags[row]) and isfinite(values[row]):
                weight, has_mean = weight + 1, True
                share = 1 / weight
                # A step towards the value leaves the mean of equal values exact.
                moved = mean + (values[row] - mean) * share
                if share == 1:
                    mean = values[row]
                elif isfinite(moved):
                    mean = moved
                else:
                    mean = mean * (1 - share) + values[row] * share
            into[row], found[row] = mean, has_mean
    return result
