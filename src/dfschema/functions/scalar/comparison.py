"""Comparisons. NaN equals itself and is the greatest float, where pyarrow follows IEEE 754."""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np
import pyarrow as pa

from dfschema import compute as pc
from dfschema.functions.scalar.date_arithmetic import is_constant_midnight
from dfschema.functions.scalar.entry import ScalarFunction, infix
from dfschema.functions.signature import Signature
from dfschema.kernels.nested_keys import comparable
from dfschema.types import (
    BOOLEAN,
    DATE,
    TIMESTAMP,
    decimals,
    has_bounds,
    is_date,
    is_float,
    is_integer,
    is_null,
)
from dfschema.types.arguments import Argument, Constant
from dfschema.types.buffers import Value, from_numpy, to_array, to_numpy, validity
from dfschema.types.casts import cast_array
from dfschema.types.casts.intervals import MAX_INT64
from dfschema.types.coercion import adapts_to, comparison_type
from dfschema.types.constants import compares_alike


def operand_type(args: Sequence[Argument], equality: bool) -> pa.DataType:
    """The type in which to compare. Among literals, an operand keeps its own type if it can.

    That spares a cast of every row, and leaves `column < literal` for statistics to answer.
    """
    common = comparison_type(args, equality=equality)
    if (
        common == TIMESTAMP
        and any(is_date(each.type) for each in args)
        and all(is_date(each.type) or is_constant_midnight(each) for each in args)
    ):
        return DATE
    variables = [each for each in args if not isinstance(each, Constant)]
    if len(variables) == 1:
        own = variables[0].type
        if (
            own != common
            and has_bounds(own)
            and not is_null(own)
            and all(
                compares_alike(each, common, own) for each in args if isinstance(each, Constant)
            )
        ):
            return own
    return common


def _comparable(args: Sequence[Argument], equality: bool) -> Signature | None:
    if len(args) != 2:
        return None
    left, right = args
    if not isinstance(left, Constant) and (
        adapts_to(right, left.type) or (is_integer(left.type) and left.type == right.type)
    ):
        common = left.type
    else:
        common = operand_type(args, equality)
    return Signature((common, common), BOOLEAN)


def _equality(args: Sequence[Argument]) -> Signature | None:
    return _comparable(args, True)


def _ordering(args: Sequence[Argument]) -> Signature | None:
    return _comparable(args, False)


def _may_be_nan(value: Value) -> bool:
    if not is_float(value.type):
        return False
    return isinstance(value, pa.Array) or (value.is_valid and math.isnan(value.as_py()))


def _equal(args: Sequence[Value], type: pa.DataType) -> Value:
    left, right = map(comparable, args)
    result = pc.equal(left, right)
    if _may_be_nan(left) and _may_be_nan(right):
        return pc.or_(result, pc.and_(pc.is_nan(left), pc.is_nan(right)))
    return result


def _less(args: Sequence[Value], type: pa.DataType) -> Value:
    left, right = map(comparable, args)
    if decimals.fits_a_word(left.type):
        return decimals.compare(np.less, left, right)
    result = pc.less(left, right)
    if _may_be_nan(right):
        return pc.or_(result, pc.and_not(pc.is_nan(right), pc.is_nan(left)))
    return result


def _less_equal(args: Sequence[Value], type: pa.DataType) -> Value:
    left, right = map(comparable, args)
    if decimals.fits_a_word(left.type):
        return decimals.compare(np.less_equal, left, right)
    result = pc.less_equal(left, right)
    return pc.or_(result, pc.is_nan(right)) if _may_be_nan(right) else result


def _not_equal(args: Sequence[Value], type: pa.DataType) -> Value:
    return pc.invert(_equal(args, type))


def _greater(args: Sequence[Value], type: pa.DataType) -> Value:
    return pc.invert(_less_equal(args, type))


def _greater_equal(args: Sequence[Value], type: pa.DataType) -> Value:
    return pc.invert(_less(args, type))


def _is_not_distinct_from(args: Sequence[Value], type: pa.DataType) -> Value:
    return pc.coalesce(_equal(args, type), pc.and_(pc.is_null(args[0]), pc.is_null(args[1])))


def _is_distinct_from(args: Sequence[Value], type: pa.DataType) -> Value:
    return pc.invert(_is_not_distinct_from(args, type))


def _first_unless_equal(args: Sequence[Argument]) -> Signature | None:
    """NULLIF compares in the common type, yet returns its first argument unconverted."""
    compared = _equality(args)
    if compared is None:
        return None
    return Signature((args[0].type, compared.arguments[1]), args[0].type)


def _nullif(args: Sequence[Value], type: pa.DataType) -> Value:
    value, other = args
    if isinstance(value, pa.Scalar):
        value = to_array(value, len(other))
    equal = _equal((cast_array(value, other.type), other), BOOLEAN)
    # A filter leaves a NULL for each NULL in its mask, whatever the type of the values.
    keep = pc.if_else(equal.fill_null(False), pa.scalar(None, BOOLEAN), pa.scalar(True))
    return value.filter(keep, null_selection_behavior="emit_null")


def is_in(array: pa.Array, values: pa.Array) -> pa.Array:
    """Three-valued IN. pyarrow's matches NULL with NULL, and floats by their bits."""
    if is_float(array.type):
        array, values = canonical_floats(array), canonical_floats(values)
    found = pc.is_in(comparable(array), value_set=comparable(values), skip_nulls=True)
    unknown = pa.scalar(None, BOOLEAN)
    if values.null_count:
        return pc.if_else(found, found, unknown)
    return pc.if_else(array.is_valid(), found, unknown) if array.null_count else found


def canonical_floats(array: pa.Array) -> pa.Array:
    """The same floats with one zero and one NaN, so that equal values have equal bits."""
    unsigned_zeros = pc.add(array, pa.scalar(0.0, array.type))
    return pc.if_else(pc.is_nan(array), pa.scalar(math.nan, array.type), unsigned_zeros)


def _nearest_nanoseconds(args: Sequence[Value], type: pa.DataType) -> Value:
    (micros,) = args
    ticks = to_numpy(micros)
    limit = (MAX_INT64 - 1) // 1_000
    # The greatest value is infinity, and the one before it stands for every later instant.
    beyond = np.sign(ticks) * np.where(np.abs(ticks) == MAX_INT64, MAX_INT64, MAX_INT64 - 1)
    nanos = np.where(np.abs(ticks) > limit, beyond, ticks * 1_000)
    return from_numpy(nanos, type, validity([micros]))


NEAREST_NANOSECONDS = ScalarFunction("nearest_timestamp_ns", lambda _: None, _nearest_nanoseconds)
"""Nanoseconds reach only from 1677 to 2262, yet they compare with any date or timestamp."""

_comparison = partial(ScalarFunction, compares=True)

FUNCTIONS = (
    _comparison(
        "=", _equality, _equal, notation=infix("="), negation="<>", mirror="=", opcode="EQUAL"
    ),
    _comparison(
        "<>",
        _equality,
        _not_equal,
        notation=infix("<>", "!="),
        negation="=",
        mirror="<>",
        opcode="NOT_EQUAL",
    ),
    _comparison(
        "<", _ordering, _less, notation=infix("<"), negation=">=", mirror=">", opcode="LESS"
    ),
    _comparison(
        "<=",
        _ordering,
        _less_equal,
        notation=infix("<="),
        negation=">",
        mirror=">=",
        opcode="LESS_EQUAL",
    ),
    _comparison(
        ">", _ordering, _greater, notation=infix(">"), negation="<=", mirror="<", opcode="GREATER"
    ),
    _comparison(
        ">=",
        _ordering,
        _greater_equal,
        notation=infix(">="),
        negation="<",
        mirror="<=",
        opcode="GREATER_EQUAL",
    ),
    _comparison(
        "is_distinct_from",
        _equality,
        _is_distinct_from,
        strict=False,
        notation=infix("IS DISTINCT FROM"),
        negation="is_not_distinct_from",
        opcode="IS_DISTINCT_FROM",
    ),
    _comparison(
        "is_not_distinct_from",
        _equality,
        _is_not_distinct_from,
        strict=False,
        notation=infix("IS NOT DISTINCT FROM"),
        negation="is_distinct_from",
        opcode="IS_NOT_DISTINCT_FROM",
    ),
    ScalarFunction(
        "nullif",
        _first_unless_equal,
        _nullif,
        strict=False,
        fallible=True,
        is_keyword=True,
        opcode="NULL_IF",
    ),
)
