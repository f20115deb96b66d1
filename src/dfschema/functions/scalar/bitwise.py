"""Operators on the bits of integers."""

from collections.abc import Sequence
from functools import partial

import pyarrow as pa

from dfschema import compute as pc
from dfschema import types
from dfschema.errors import ExecutionError, UnsupportedError
from dfschema.functions.scalar.entry import Notation, ScalarFunction, infix
from dfschema.functions.scalar.signatures import arrow_kernel, converts
from dfschema.functions.signature import Signature
from dfschema.types import BIGINT, HUGEINT
from dfschema.types.arguments import Argument
from dfschema.types.buffers import Value, to_array
from dfschema.types.coercion import is_bare


def _integers(arity: int, args: Sequence[Argument]) -> Signature | None:
    """An operand's own type if the other converts to it, and otherwise BIGINT."""
    if len(args) != arity:
        return None
    # The type of a literal is the last resort.
    own = [each.type for each in sorted(args, key=is_bare) if types.is_integer(each.type)]
    for type in *own, BIGINT:
        if all(converts(each, type) for each in args):
            return Signature([type] * arity, type)
    if all(types.is_integer(each.type) or each.type == HUGEINT for each in args):
        raise UnsupportedError("Bitwise operators are not supported on more than 64 bits")
    return None


def _in_range(shift: Value) -> Value:
    zero, width = (pa.scalar(each, shift.type) for each in (0, shift.type.bit_width))
    return pc.and_(pc.greater_equal(shift, zero), pc.less(shift, width))


def _shift_right(args: Sequence[Value], type: pa.DataType) -> Value:
    value, shift = args
    # pyarrow will not shift by the last bit of a signed type, so that takes two steps.
    first = pc.min_element_wise(shift, pa.scalar(1, type), skip_nulls=False)
    shifted = pc.shift_right(pc.shift_right(value, first), pc.subtract(shift, first))
    return pc.multiply(shifted, _in_range(shift).cast(type))


def _shift_left(args: Sequence[Value], type: pa.DataType) -> Value:
    value, shift = args
    zero, largest = pa.scalar(0, type), pa.scalar(types.INTEGER_RANGES[type.id][-1], type)
    negative = pc.or_(pc.less(value, zero), pc.less(shift, zero))
    fails = pc.or_(negative, pc.greater(value, _shift_right([largest, shift], type)))
    if pc.any(fails).as_py():
        row = pc.index(fails, True).as_py()
        value, shift = (to_array(each, len(fails))[row] for each in args)
        raise ExecutionError(f"{value} << {shift} is out of range for {types.type_name(type)}")
    return pc.shift_left(value, shift)


_TWO_INTEGERS = partial(_integers, 2)

FUNCTIONS = (
    ScalarFunction("&", _TWO_INTEGERS, partial(arrow_kernel, "bit_wise_and"), notation=infix("&")),
    ScalarFunction("|", _TWO_INTEGERS, partial(arrow_kernel, "bit_wise_or"), notation=infix("|")),
    ScalarFunction("xor", _TWO_INTEGERS, partial(arrow_kernel, "bit_wise_xor")),
    ScalarFunction(
        "~",
        partial(_integers, 1),
        partial(arrow_kernel, "bit_wise_not"),
        notation=Notation("~(", after=")"),
    ),
    ScalarFunction("<<", _TWO_INTEGERS, _shift_left, fallible=True, notation=infix("<<")),
    ScalarFunction(">>", _TWO_INTEGERS, _shift_right, notation=infix(">>")),
)
