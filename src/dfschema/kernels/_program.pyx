# distutils: language = c++
"""Runs the steps of an element-wise expression in one pass. `vector/program.h` has the loops."""

cimport cython
from libc.stdint cimport int32_t, int64_t, uint8_t, uintptr_t
from libcpp.vector cimport vector

from dfschema.kernels cimport _views
from dfschema.kernels._columns cimport Columns, chosen_instruction_set, threads_for
from dfschema.kernels._views cimport BOOL, DECIMAL, DOUBLE, FRESH, INT64, View, words_for

import pyarrow as pa

cdef extern from "dfschema/kernels/vector/program.h" namespace "dfschema" nogil:
    cpdef enum Op:
        LOAD, CAST, WITHIN, ADD, SUBTRACT, MULTIPLY, DIVIDE, NEGATE, ABS, SQRT, EXP, LN, LOG2
        LOG10, POWER, LOG1P, EXPM1, EQUAL, NOT_EQUAL, LESS, LESS_EQUAL, GREATER, GREATER_EQUAL
        NOT, AND, OR, IS_NULL, IS_NOT_NULL, CHOOSE, NULL_IF, IS_DISTINCT_FROM, IS_NOT_DISTINCT_FROM

    struct Step:
        int32_t op, kind, result_kind, to, a, b, c

    struct Operand:
        const View* views
        bint has_one_column, has_one_row

    bint run(
        const vector[Step]&, const vector[Operand]&, int, View*, int64_t, int64_t, int threads
    ) except +

_views.instruction_set = chosen_instruction_set()


cdef inline int register_kind(const View* view) noexcept:
    return INT64 if view.kind == DECIMAL else view.kind


def kind_of(data_type):
    """How a register holds values of the type, or 0 if it cannot."""
    cdef Columns typed = Columns.of_block(pa.nulls(0, data_type), 1)
    cdef int kind = register_kind(typed.views)
    return kind if BOOL <= kind <= DOUBLE else 0


@cython.final
cdef class Program:
    """Each step is `(op, kind, result kind, to, a, b, c)`. The last gives the result."""

    cdef vector[Step] steps
    cdef int registers

    def __cinit__(self, steps):
        cdef Step step
        written = set()
        for step.op, step.kind, step.result_kind, step.to, step.a, step.b, step.c in steps:
            read = set() if step.op == LOAD else {step.a, step.b, step.c}
            if min(step.to, step.a) < 0 or step.to in read or not read <= written:
                raise ValueError("a step reads a register that has no value")
            written.add(step.to)
            self.steps.push_back(step)
        self.registers = max(written) + 1

    def run(self, list inputs, Columns target not None):
        """Fills `target`, which is fresh, and gives it with its NULLs. None after an overflow.

        An input has the shape of `target`, but may have one column for all, or one row.
        """
        cdef vector[Operand] operands
        cdef Columns each, made = target.copy()
        cdef int64_t width = made.width, length = made.length, i
        cdef Step step
        for each in inputs:
            each.check_uniform()
            if each.width not in (1, width) or each.length not in (1, length):
                raise ValueError("an input has the wrong shape")
            operands.push_back(Operand(each.views, each.width == 1, each.length != length))
        for step in self.steps:
            if step.op == LOAD and register_kind((<Columns>inputs[step.a]).views) != step.kind:
                raise TypeError("an input has the wrong type")
        made.check_uniform()
        room = pa.allocate_buffer(8 * width * words_for(length) + 8)
        made.owners = [target.owners, room]
        cdef const uint8_t* bitmaps = <const uint8_t*><uintptr_t>room.address
        cdef View* view
        for i in range(width):
            view = &made.views[i]
            if view.ownership != FRESH or register_kind(view) != self.steps.back().result_kind:
                raise TypeError("the target must be fresh, and of the result's type")
            if view.offset and view.kind == BOOL:
                raise ValueError("booleans must start at a word")
            view.data += view.offset * view.bits // 8
            view.validity, view.offset = bitmaps + 8 * i * words_for(length), 0
        cdef int threads = threads_for(width * length)
        cdef bint fits
        with nogil:
            fits = run(self.steps, operands, self.registers, made.views, width, length, threads)
        return made if fits else None
