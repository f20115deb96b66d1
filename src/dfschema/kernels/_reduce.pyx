# distutils: language = c++
"""Combines many rows into one state: by group, by run, by row, or over each row's window frame.

A state is a row of 64-bit words. This checks the arguments, and `vector/reduce.h` does the work.
"""

from cython cimport floating
from libc.stdint cimport int32_t, int64_t, uint8_t, uintptr_t

from dfschema.kernels cimport _views
from dfschema.kernels._columns cimport Columns, chosen_instruction_set
from dfschema.kernels._views cimport BOOL, DECIMAL, DOUBLE, FLOAT, OTHER, UINT32, View

import numpy as np
import pyarrow as pa

cdef extern from "dfschema/kernels/vector/reduce.h" namespace "dfschema" nogil:
    cpdef enum Combiner:
        COUNT, FLOAT_SUM, COUNT_SUM, INTEGER_SUM, EXACT_SUM, LEAST, GREATEST, SAMPLE_MOMENTS
        MOMENTS, PRODUCT, BIT_AND, BIT_OR, BIT_XOR, COMPENSATED_SUM, SHAPE

    enum Layout:
        NUMBERED, RUNS, FRAMES, ROWS

    struct Buckets:
        Layout layout
        int64_t count, period
        const int32_t* numbers
        const int64_t* starts
        const int64_t* stops

    struct Block:
        const View* x
        const View* y
        const uint8_t* mask
        int64_t width, length

    int64_t order_key(double value)
    void reduce(Combiner, Block, Buckets, void* states, int64_t* counts) except +

cdef extern from "dfschema/kernels/vector/row_major.h" namespace "dfschema" nogil:
    const int LONG_RUN

    cppclass RowMajor[T]:
        const T* values
        int64_t length, width, stride

    void sum_columns[T](RowMajor[T] matrix, double* totals) except +
    void sum_rows[T](RowMajor[T] matrix, int64_t period, double* totals)

_views.instruction_set = chosen_instruction_set()

cdef int[15] STATE_WORDS = [0, 1, 1, 2, 2, 2, 2, 6, 6, 1, 1, 1, 1, 2, 6]


def float_keys(const double[::1] values):
    """Words that order as the doubles do."""
    result = np.empty(values.shape[0], np.int64)
    cdef int64_t[::1] keys = result
    cdef Py_ssize_t row
    with nogil:
        for row in range(values.shape[0]):
            keys[row] = order_key(values[row])
    return result


cdef bint can_read(Combiner how, const View* view) noexcept:
    cdef bint is_integer = BOOL <= view.kind <= UINT32, is_float = view.kind in (FLOAT, DOUBLE)
    if how == COUNT:
        return view.bits or view.kind != OTHER
    if how == FLOAT_SUM or how == SAMPLE_MOMENTS or how == PRODUCT:
        return BOOL <= view.kind <= DOUBLE
    if how == COMPENSATED_SUM or how == SHAPE:
        return is_float or view.bits == 64 * STATE_WORDS[<int>how]
    if how == EXACT_SUM or how == MOMENTS:
        return view.kind == DECIMAL if how == EXACT_SUM else view.bits == 6 * 64
    return is_integer or (is_float and (how == LEAST or how == GREATEST))


cdef tuple reduced(Combiner how, values, mask, Buckets buckets, int64_t width, int64_t length):
    cdef Block block = Block(NULL, NULL, NULL, width, length)
    cdef Columns each
    if not (how != COUNT) <= len(values) <= 2:
        raise ValueError("expected one argument or two")
    for each in values:
        each.check_uniform()
        if each.width != width or each.length != length or not can_read(how, each.views):
            raise ValueError("the values have the wrong shape or type")
        if block.x == NULL:
            block.x = each.views
        else:
            block.y = each.views
    if block.y != NULL and how != COUNT and how != SAMPLE_MOMENTS:
        raise ValueError("expected one argument")
    cdef const uint8_t[::1] bitmap
    if mask is not None and width * length:
        if len(mask) != width * length:
            raise ValueError("each row needs a flag")
        bitmap = np.packbits(mask, bitorder="little")
        block.mask = &bitmap[0]
    cdef int64_t size = (width + buckets.period - 1) // buckets.period * buckets.count
    # Arrow's allocator keeps its pages, where numpy's would fault them in again for each strip.
    states = pa.allocate_buffer(8 * size * STATE_WORDS[<int>how])
    counts = pa.allocate_buffer(8 * size)
    cdef uintptr_t states_at = states.address, counts_at = counts.address
    with nogil:
        reduce(how, block, buckets, <void*>states_at, <int64_t*>counts_at)
    words = np.frombuffer(states, np.int64).reshape(size, STATE_WORDS[<int>how])
    return words, np.frombuffer(counts, np.int64)


def by_group(
    Combiner how, values, mask, const int32_t[::1] numbers not None, int64_t count, int64_t width
):
    """The state of each of the `count` groups of each column, and how many valid rows it has.

    `values` has the `Columns` of each argument. `mask` has a flag for each cell, or is None.
    """
    cdef Py_ssize_t row, length = numbers.shape[0]
    cdef int32_t least = 0, most = -1
    with nogil:
        for row in range(length):
            least, most = min(least, numbers[row]), max(most, numbers[row])
    if least < 0 or most >= count:
        raise IndexError("a group is out of range")
    cdef Buckets groups = Buckets(NUMBERED, count, 1, NULL, NULL, NULL)
    if length:
        groups.numbers = &numbers[0]
    return reduced(how, values, mask, groups, width, length)


def by_row(Combiner how, values, mask, int64_t period, int64_t width, int64_t length):
    """As `by_group`, where a group is one row of `period` columns."""
    if period < 1:
        raise ValueError("a group needs a column")
    cdef Buckets rows = Buckets(ROWS, length, period, NULL, NULL, NULL)
    return reduced(how, values, mask, rows, width, length)


def by_range(
    Combiner how,
    values,
    mask,
    const int64_t[::1] starts not None,
    const int64_t[::1] stops not None,
    bint are_frames,
    int64_t width,
    int64_t length,
):
    """As `by_group`, for the rows `starts[i] : stops[i]`. Only frames are quick if they overlap."""
    cdef Py_ssize_t i, count = starts.shape[0]
    cdef int64_t signs = 0
    if stops.shape[0] != count:
        raise ValueError("each range needs two ends")
    with nogil:
        for i in range(count):
            signs |= starts[i] | stops[i] | (stops[i] - starts[i]) | (length - stops[i])
    if signs < 0:
        raise IndexError("some rows are out of range")
    cdef Buckets ranges = Buckets(FRAMES if are_frames else RUNS, count, 1, NULL, NULL, NULL)
    if count:
        ranges.starts, ranges.stops = &starts[0], &stops[0]
    return reduced(how, values, mask, ranges, width, length)


def matrix_totals(const floating[:, :] matrix not None, int64_t period):
    """`FLOAT_SUM` of each column of a row-major matrix, or with a `period` as `by_row` gives it.

    None if it is too small to gain by this.
    """
    cdef RowMajor[floating] given
    given.length, given.width = matrix.shape[0], matrix.shape[1]
    if given.length < LONG_RUN or given.width < 2 or matrix.strides[1] != sizeof(floating):
        return None
    given.values, given.stride = &matrix[0, 0], matrix.strides[0] // <Py_ssize_t>sizeof(floating)
    firsts = np.arange(0, given.width, max(period, 1))
    sizes = np.minimum(given.width - firsts, period) if period > 0 else given.length
    counts = np.repeat(sizes, given.length if period > 0 else given.width)
    cdef double[::1] totals = np.zeros(len(counts))
    with nogil:
        if period > 0:
            sum_rows(given, period, &totals[0])
        else:
            sum_columns(given, &totals[0])
    return np.asarray(totals).view(np.int64).reshape(-1, 1), counts
