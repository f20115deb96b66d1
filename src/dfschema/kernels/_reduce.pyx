"""Combines many rows into one state: by group, by run, or over each row's window frame.

A state is a row of 64-bit words. Combining is associative and never undone by subtraction, so
an infinity or a huge value spoils only the frames that hold it. Rows are combined in their order,
so a column's result does not depend on the block that it is in.
"""

from libc.stdint cimport INT64_MAX, INT64_MIN, int32_t, int64_t, uint8_t, uint64_t
from libc.string cimport memchr, memcpy

import numpy as np

include "_states.pxi"

cdef enum:
    LANES = 4

cdef enum Layout:
    NUMBERED
    RUNS
    FRAMES

cdef struct Buckets:
    Layout layout
    Py_ssize_t length, count  # the rows and the buckets of one column
    Py_ssize_t columns, stride  # the buckets of column `c` start at `c * stride`
    const int32_t* numbers
    const int64_t* starts
    const int64_t* stops
    void* suffixes
    uint8_t* suffix_filled


cdef int scatter(State* results, uint8_t* filled, Input given, Buckets groups) except -1 nogil:
    cdef Py_ssize_t column, row, group
    for column in range(groups.columns):
        for row in range(groups.length):
            group = column * groups.stride + groups.numbers[row]
            absorb_row(results + group, filled + group, given, column * groups.length + row)
    return 0


cdef int fold(State* results, uint8_t* filled, Input given, Buckets runs) except -1 nogil:
    """Keeps the state of a run in registers."""
    cdef Py_ssize_t column, run, row, first, group
    cdef State state
    cdef uint8_t has_rows
    cdef Py_ssize_t done = 0
    if State is FloatSum:
        done = add_floats(<double*> results, filled, given, runs)
    for column in range(done, runs.columns):
        first = column * runs.length
        for run in range(runs.count):
            group = column * runs.stride + run
            state, has_rows = results[group], filled[group]
            for row in range(first + runs.starts[run], first + runs.stops[run]):
                absorb_row(&state, &has_rows, given, row)
            results[group], filled[group] = state, has_rows
    return 0


cdef inline double addend(Input given, Py_ssize_t row) noexcept nogil:
    """-0.0 for a row that does not count: it changes no total, and needs no branch."""
    cdef int64_t keep = -1 if given.valid == NULL else -<int64_t> given.valid[row]
    cdef int64_t bits = (<const int64_t*> given.values)[row] & keep | ~keep & INT64_MIN
    cdef double value
    memcpy(&value, &bits, 8)
    return value


cdef Py_ssize_t add_floats(
    double* totals, uint8_t* filled, Input given, Buckets runs
) noexcept nogil:
    """Adds up several columns at once, since each addition waits for the last. How many it did."""
    cdef Py_ssize_t column = 0, run, row, lane, start, stop, group
    cdef Py_ssize_t[LANES] firsts
    cdef double[LANES] sums
    while column + LANES <= runs.columns:
        for run in range(runs.count):
            start, stop = runs.starts[run], runs.stops[run]
            for lane in range(LANES):
                firsts[lane], sums[lane] = (column + lane) * runs.length, -0.0
            for row in range(start, stop):
                for lane in range(LANES):
                    sums[lane] += addend(given, firsts[lane] + row)
            for lane in range(LANES):
                group = (column + lane) * runs.stride + run
                totals[group] = sums[lane]
                filled[group] = start < stop and (
                    given.valid == NULL
                    or memchr(given.valid + firsts[lane] + start, 1, stop - start) != NULL
                )
        column += LANES
    return column


cdef int slide(
    State* results, uint8_t* filled, Input given, Buckets frames, Py_ssize_t first
) except -1 nogil:
    """A queue made of two stacks, so linear time when the frames only move forward.

    `suffixes[i]` combines rows `i` to `middle`, for `i` from `front`; `back` combines rows `middle`
    to `end`. A frame is one of the former and the latter. The column starts at row `first`.
    """
    cdef Py_ssize_t frame, row
    cdef int64_t start, stop, front = 0, middle = 0, end = 0
    cdef State* suffixes = <State*> frames.suffixes
    cdef uint8_t* suffix_filled = frames.suffix_filled
    cdef State back = results[0]
    cdef uint8_t back_filled = False
    for frame in range(frames.count):
        start, stop = frames.starts[frame], frames.stops[frame]
        if start >= stop:
            continue
        if start < front or start > middle or stop < end:
            front, middle, end, back_filled = start, stop, stop, False
            for row in range(stop - 1, start - 1, -1):
                suffix_filled[row] = False
                absorb_row(suffixes + row, suffix_filled + row, given, first + row)
                if row + 1 < stop and suffix_filled[row + 1]:
                    absorb(suffixes + row, suffix_filled + row, suffixes + row + 1)
        for row in range(end, stop):
            absorb_row(&back, &back_filled, given, first + row)
        end = stop
        if start < middle and suffix_filled[start]:
            absorb(results + frame, filled + frame, suffixes + start)
        if back_filled:
            absorb(results + frame, filled + frame, &back)
    return 0


cdef int fill(State* results, uint8_t* filled, Input given, Buckets buckets) except -1 nogil:
    cdef Py_ssize_t column, at
    if buckets.layout == NUMBERED:
        return scatter(results, filled, given, buckets)
    if buckets.layout == RUNS:
        return fold(results, filled, given, buckets)
    for column in range(buckets.columns):
        at = column * buckets.stride
        slide(results + at, filled + at, given, buckets, column * buckets.length)
    return 0


cdef tuple reduce(Combiner how, const int64_t[:, ::1] values, valid, paired, Buckets buckets):
    cdef Py_ssize_t rows = buckets.length * buckets.columns, size = size_of(buckets)
    read, width = _WIDTHS[how]
    if values.shape[0] != rows or values.shape[1] != read:
        raise ValueError("the values have the wrong shape")
    result, result_filled = np.zeros((size, width), np.int64), np.zeros(size, np.bool_)
    if not size or not rows:
        return result, result_filled
    cdef int64_t flip = -1 if how == GREATEST or how == GREATEST_FLOAT else 0
    cdef Input given = Input(&values[0, 0], NULL, flags(valid, rows), flip)
    cdef const double[::1] others = paired
    if how == SAMPLE_MOMENTS:
        if paired is None or others.shape[0] != rows:
            raise ValueError("each value needs one to pair with")
        given.paired = &others[0]
    cdef int64_t[:, ::1] results = result, suffixes
    cdef uint8_t[::1] has_rows = result_filled.view(np.uint8), suffix_filled
    if buckets.layout == FRAMES:
        suffixes = np.empty((buckets.length, width), np.int64)
        suffix_filled = np.empty(buckets.length, np.uint8)
        buckets.suffixes, buckets.suffix_filled = &suffixes[0, 0], &suffix_filled[0]
    cdef void* into = &results[0, 0]
    cdef uint8_t* filled = &has_rows[0]
    with nogil:
        if how == FLOAT_SUM:
            fill(<FloatSum*> into, filled, given, buckets)
        elif how == COUNT_SUM:
            fill(<CountSum*> into, filled, given, buckets)
        elif how == INTEGER_SUM:
            fill(<IntegerSum*> into, filled, given, buckets)
        elif how == EXACT_SUM:
            fill(<ExactSum*> into, filled, given, buckets)
        elif how == LEAST or how == GREATEST:
            fill(<Least*> into, filled, given, buckets)
        elif how == LEAST_FLOAT or how == GREATEST_FLOAT:
            fill(<LeastFloat*> into, filled, given, buckets)
        elif how == SAMPLE_MOMENTS:
            fill(<SampleMoments*> into, filled, given, buckets)
        else:
            fill(<Moments*> into, filled, given, buckets)
    return result, result_filled


cdef const uint8_t* flags(valid, Py_ssize_t rows) except? NULL:
    """Those of the rows that count, or NULL when all do. The caller keeps `valid` alive."""
    if valid is None:
        return NULL
    cdef const uint8_t[::1] bytes = valid.view(np.uint8)
    if bytes.shape[0] != rows:
        raise ValueError("each row needs a flag")
    return &bytes[0] if rows else NULL


cdef inline Py_ssize_t size_of(Buckets buckets) noexcept:
    return buckets.count * buckets.columns if buckets.stride else buckets.count


cdef Buckets numbered(
    const int32_t[::1] numbers, Py_ssize_t count, Py_ssize_t columns, bint shared
) except *:
    cdef Py_ssize_t row, length = numbers.shape[0]
    cdef int32_t least = 0, most = -1
    with nogil:
        for row in range(length):
            least, most = min(least, numbers[row]), max(most, numbers[row])
    if least < 0 or most >= count:
        raise IndexError("a group is out of range")
    cdef const int32_t* first = &numbers[0] if length else NULL
    return Buckets(
        NUMBERED, length, count, columns, 0 if shared else count, first, NULL, NULL, NULL, NULL
    )


cdef Buckets ranges(
    Layout layout,
    const int64_t[::1] starts,
    const int64_t[::1] stops,
    Py_ssize_t rows,
    Py_ssize_t columns,
) except *:
    cdef Py_ssize_t i, count = starts.shape[0], length = rows // columns if columns else 0
    if stops.shape[0] != count:
        raise ValueError("each range needs two ends")
    for i in range(count):
        if starts[i] < stops[i] and (starts[i] < 0 or stops[i] > length):
            raise IndexError(f"rows {starts[i]} to {stops[i]} are out of range")
    cdef const int64_t* first = &starts[0] if count else NULL
    cdef const int64_t* last = &stops[0] if count else NULL
    return Buckets(layout, length, count, columns, count, NULL, first, last, NULL, NULL)


def by_group(
    Combiner how,
    values,
    valid,
    const int32_t[::1] numbers,
    Py_ssize_t count,
    Py_ssize_t columns=1,
    bint shared=False,
    paired=None,
):
    """The state of each group, and whether it had any valid row.

    `numbers` are those of one column. Each has `count` groups of its own, unless they are `shared`.
    """
    return reduce(how, values, valid, paired, numbered(numbers, count, columns, shared))


def by_run(Combiner how, values, valid, bounds, Py_ssize_t columns=1, paired=None):
    """As `by_group`, where group `i` is the rows `bounds[i] : bounds[i + 1]` of a column."""
    cdef const int64_t[::1] ends = bounds
    cdef Buckets runs = ranges(RUNS, ends[: ends.shape[0] - 1], ends[1:], len(values), columns)
    return reduce(how, values, valid, paired, runs)


def by_frame(
    Combiner how,
    values,
    valid,
    const int64_t[::1] starts,
    const int64_t[::1] stops,
    Py_ssize_t columns=1,
    paired=None,
):
    """As `by_group`, for the frames `starts[i] : stops[i]` of each column."""
    return reduce(how, values, valid, paired, ranges(FRAMES, starts, stops, len(values), columns))


def count_by_group(
    valid, const int32_t[::1] numbers, Py_ssize_t count, Py_ssize_t columns, bint shared
):
    """The valid rows of each group of `by_group`."""
    cdef Buckets groups = numbered(numbers, count, columns, shared)
    cdef const uint8_t* counted = flags(valid, groups.length * columns)
    result = np.zeros(size_of(groups), np.int64)
    cdef int64_t[::1] counts = result
    cdef Py_ssize_t column, row, first, length = groups.length
    with nogil:
        for column in range(columns):
            first = column * groups.stride
            for row in range(length):
                counts[first + numbers[row]] += counted[column * length + row] if counted else 1
    return result


def count_by_run(valid, const int64_t[::1] bounds, Py_ssize_t columns):
    """The valid rows of each group of `by_run`."""
    cdef Buckets runs = ranges(RUNS, bounds[: bounds.shape[0] - 1], bounds[1:], len(valid), columns)
    cdef const uint8_t* counted = flags(valid, runs.length * columns)
    result = np.empty(size_of(runs), np.int64)
    cdef int64_t[::1] counts = result
    cdef Py_ssize_t column, run, row, total
    with nogil:
        for column in range(columns):
            for run in range(runs.count):
                total = 0
                for row in range(runs.starts[run], runs.stops[run]):
                    total += counted[column * runs.length + row]
                counts[column * runs.count + run] = total
    return result
