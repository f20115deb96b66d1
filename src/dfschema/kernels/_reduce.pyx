"""Combines the states of many rows into one: by group, or over each row's window frame.

A state is a row of 64-bit words. Combining is associative and never undone by subtraction, so
an infinity or a huge value spoils only the frames that hold it.
"""

from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t

import numpy as np

cdef extern from *:
    # The base type is a stand-in for Cython; the compiler sees the real one.
    ctypedef long long int128 "__int128"
    bint add_overflows "__builtin_add_overflow" (int128, int128, int128*) noexcept nogil

cpdef enum Combiner:
    FLOAT_SUM
    EXACT_SUM
    LEAST
    MOMENTS

cdef struct FloatSum:
    double total

cdef struct ExactSum:
    uint64_t low
    int64_t high

cdef struct Least:
    int64_t key
    int64_t row

cdef struct Moments:
    double count, mean_x, mean_y, squares_x, squares_y, products

ctypedef fused State:
    FloatSum
    ExactSum
    Least
    Moments

_WIDTHS = {FLOAT_SUM: 1, EXACT_SUM: 2, LEAST: 2, MOMENTS: 6}


cdef inline int combine(State* into, const State* other) except -1 nogil:
    cdef int128 total
    cdef double share, gap_x, gap_y, weight
    if State is FloatSum:
        into.total += other.total
    elif State is ExactSum:
        if add_overflows(
            (<int128> into.high << 64) | into.low, (<int128> other.high << 64) | other.low, &total
        ):
            with gil:
                raise OverflowError("the sum does not fit 128 bits")
        into.low, into.high = <uint64_t> total, <int64_t> (total >> 64)
    elif State is Least:
        if other.key < into.key:
            into[0] = other[0]
    else:
        # Chan, Golub and LeVeque's update, which does not lose digits to a large mean.
        share = other.count / (into.count + other.count)
        gap_x, gap_y = other.mean_x - into.mean_x, other.mean_y - into.mean_y
        weight = into.count * share
        into.count += other.count
        into.mean_x += gap_x * share
        into.mean_y += gap_y * share
        into.squares_x += other.squares_x + gap_x * gap_x * weight
        into.squares_y += other.squares_y + gap_y * gap_y * weight
        into.products += other.products + gap_x * gap_y * weight
    return 0


cdef inline int absorb(State* into, uint8_t* filled, const State* other) except -1 nogil:
    if filled[0]:
        return combine(into, other)
    into[0], filled[0] = other[0], True
    return 0


cdef int scatter(
    const State* states,
    const uint8_t* valid,
    const int32_t[::1] groups,
    State* results,
    uint8_t[::1] filled,
) except -1 nogil:
    cdef Py_ssize_t row, group
    for row in range(groups.shape[0]):
        if valid == NULL or valid[row]:
            group = groups[row]
            if not 0 <= group < filled.shape[0]:
                with gil:
                    raise IndexError(f"group {group} is out of range")
            absorb(results + group, &filled[group], states + row)
    return 0


cdef int slide(
    const State* states,
    const uint8_t* valid,
    const int64_t[::1] starts,
    const int64_t[::1] stops,
    State* results,
    uint8_t[::1] filled,
    State* suffixes,
    uint8_t[::1] suffix_filled,
) except -1 nogil:
    """A queue made of two stacks, so linear time when the frames only move forward.

    `suffixes[i]` combines rows `i` to `middle`, for `i` from `front`; `back` combines rows `middle`
    to `end`. A frame is one of the former and the latter.
    """
    cdef Py_ssize_t frame, row
    cdef int64_t start, stop, front = 0, middle = 0, end = 0
    cdef State back = states[0]
    cdef uint8_t back_filled = False
    for frame in range(starts.shape[0]):
        start, stop = starts[frame], stops[frame]
        if start >= stop:
            continue
        if start < 0 or stop > suffix_filled.shape[0]:
            with gil:
                raise IndexError(f"frame {start} to {stop} is out of range")
        if start < front or start > middle or stop < end:
            front, middle, end, back_filled = start, stop, stop, False
            for row in range(stop - 1, start - 1, -1):
                suffix_filled[row] = False
                if valid == NULL or valid[row]:
                    absorb(suffixes + row, &suffix_filled[row], states + row)
                if row + 1 < stop and suffix_filled[row + 1]:
                    absorb(suffixes + row, &suffix_filled[row], suffixes + row + 1)
        for row in range(end, stop):
            if valid == NULL or valid[row]:
                absorb(&back, &back_filled, states + row)
        end = stop
        if start < middle and suffix_filled[start]:
            absorb(results + frame, &filled[frame], suffixes + start)
        if back_filled:
            absorb(results + frame, &filled[frame], &back)
    return 0


cdef const uint8_t* checked(Combiner how, const int64_t[:, ::1] states, valid) except? NULL:
    """The flags of the rows that count, or NULL when all do. The caller keeps `valid` alive."""
    cdef const uint8_t[::1] flags
    if states.shape[1] != _WIDTHS[how] or (valid is not None and len(valid) != states.shape[0]):
        raise ValueError("the states have the wrong shape")
    if valid is None or not states.shape[0]:
        return NULL
    flags = valid.view(np.uint8)
    return &flags[0]


def by_group(
    Combiner how, const int64_t[:, ::1] states, valid, const int32_t[::1] groups, Py_ssize_t count
):
    """The state of each of `count` groups, and whether it had any valid row."""
    cdef const uint8_t* flags = checked(how, states, valid)
    if groups.shape[0] != states.shape[0]:
        raise ValueError("each row needs a group")
    result, result_filled = np.zeros((count, states.shape[1]), np.int64), np.zeros(count, np.bool_)
    if not count or not states.shape[0]:
        return result, result_filled
    cdef int64_t[:, ::1] results = result
    cdef uint8_t[::1] filled = result_filled.view(np.uint8)
    cdef const void* given = &states[0, 0]
    cdef void* into = &results[0, 0]
    with nogil:
        if how == FLOAT_SUM:
            scatter(<const FloatSum*> given, flags, groups, <FloatSum*> into, filled)
        elif how == EXACT_SUM:
            scatter(<const ExactSum*> given, flags, groups, <ExactSum*> into, filled)
        elif how == LEAST:
            scatter(<const Least*> given, flags, groups, <Least*> into, filled)
        else:
            scatter(<const Moments*> given, flags, groups, <Moments*> into, filled)
    return result, result_filled


def by_frame(
    Combiner how,
    const int64_t[:, ::1] states,
    valid,
    const int64_t[::1] starts,
    const int64_t[::1] stops,
):
    """The state of each frame `starts[i] : stops[i]`, and whether it had any valid row."""
    cdef const uint8_t* flags = checked(how, states, valid)
    cdef Py_ssize_t count = starts.shape[0], rows = states.shape[0]
    if stops.shape[0] != count:
        raise ValueError("each frame needs two ends")
    result, result_filled = np.zeros((count, states.shape[1]), np.int64), np.zeros(count, np.bool_)
    if not count or not rows:
        return result, result_filled
    cdef int64_t[:, ::1] results = result, suffixes = np.empty((rows, states.shape[1]), np.int64)
    cdef uint8_t[::1] filled = result_filled.view(np.uint8), held = np.empty(rows, np.uint8)
    cdef const void* given = &states[0, 0]
    cdef void* into = &results[0, 0]
    cdef void* spare = &suffixes[0, 0]
    with nogil:
        if how == FLOAT_SUM:
            slide(<const FloatSum*> given, flags, starts, stops,
                  <FloatSum*> into, filled, <FloatSum*> spare, held)
        elif how == EXACT_SUM:
            slide(<const ExactSum*> given, flags, starts, stops,
                  <ExactSum*> into, filled, <ExactSum*> spare, held)
        elif how == LEAST:
            slide(<const Least*> given, flags, starts, stops,
                  <Least*> into, filled, <Least*> spare, held)
        else:
            slide(<const Moments*> given, flags, starts, stops,
                  <Moments*> into, filled, <Moments*> spare, held)
    return result, result_filled
