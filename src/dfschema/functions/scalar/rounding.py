"""round, trunc, floor and ceil. Decimals are rounded exactly, and halves away from zero."""

from collections.abc import Sequence
from functools import partial
from typing import TypeAlias

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from dfschema import compute as pc
from dfschema import types
from dfschema.errors import ExecutionError, UnsupportedError
from dfschema.functions.scalar.entry import ScalarFunction
from dfschema.functions.scalar.loops import per_setting
from dfschema.functions.scalar.signatures import converts
from dfschema.functions.signature import Signature
from dfschema.types import BIGINT, DOUBLE, HUGEINT, INTEGER, MAX_PRECISION
from dfschema.types.arguments import Argument, Constant
from dfschema.types.buffers import Value, dtype_of, from_numpy, to_array, to_numpy, validity
from dfschema.types.constants import cast_value

_Doubles: TypeAlias = NDArray[np.float64]

_NEAREST = "half_towards_infinity"
_POWERS_OF_TEN = np.array([*(10.0**exponent for exponent in range(309)), np.inf])
_LAST_EXACT_POWER = 22


def _whole(args: Sequence[Argument]) -> Signature | None:
    if len(args) != 1:
        return None
    type = args[0].type
    if types.is_decimal(type):
        return Signature((type,), pa.decimal128(type.precision, 0))
    if types.is_integer(type) or types.is_null(type):
        type = DOUBLE
    return Signature((type,), type) if types.is_float(type) else None


def _to_digits(mode: str, args: Sequence[Argument]) -> Signature | None:
    if len(args) not in (1, 2) or not all(converts(each, INTEGER) for each in args[1:]):
        return None
    type = BIGINT if types.is_null(args[0].type) else args[0].type
    if mode == _NEAREST and pa.types.is_unsigned_integer(type):
        type = HUGEINT if type == pa.uint64() else BIGINT
    result = type
    if types.is_decimal(type) and not types.is_whole(type):
        digits = _constant_digits(args[1]) if len(args) == 2 else 0
        # Without a fraction to drop, there is no spare digit for 99 to become 100.
        carries = mode == _NEAREST and digits < 0 and not type.scale
        precision = min(type.precision + carries, MAX_PRECISION)
        result = pa.decimal128(precision, max(0, min(digits, type.scale)))
    return Signature((type, INTEGER)[: len(args)], result) if types.is_numeric(type) else None


def _constant_digits(digits: Argument) -> int:
    """The scale of a decimal result depends on it, so it must be known while planning."""
    if isinstance(digits, Constant):
        count = 0 if digits.value is None else cast_value(digits.value, digits.type, INTEGER)
        if count is not None:
            return int(count)
    raise UnsupportedError("A decimal can be rounded only to a constant number of digits")


def _round(mode: str, args: Sequence[Value], type: pa.DataType) -> Value:
    if not types.is_float(type):
        return per_setting(partial(_round_exact, mode, type), args, type)
    if len(args) == 1:
        return pc.round(args[0], round_mode=mode)
    values, digits = (to_numpy(to_array(each)) for each in args)
    with np.errstate(all="ignore"):
        rounded = _round_doubles(mode, values.astype(np.float64), digits.astype(np.int64))
        result = rounded.astype(dtype_of(type))
    return from_numpy(np.where(np.isfinite(result), result, values), type, validity(args))


def _round_doubles(mode: str, values: _Doubles, digits: NDArray[np.int64]) -> _Doubles:
    """Not finite wherever shifting the point overflows."""
    unit = _POWERS_OF_TEN.take(np.abs(digits), mode="clip")
    shifted = np.where(digits < 0, values / unit, values * unit)
    whole = np.trunc(shifted)
    if mode == _NEAREST:
        fraction = np.abs(shifted - whole)
        # The double 0.35 is a little less than that, yet ten times it is 3.5.
        short = _product_error(np.abs(values), unit) < 0
        false_tie = (fraction == 0.5) & short & (digits > 0) & (digits <= _LAST_EXACT_POWER)
        whole += np.copysign((fraction >= 0.5) & ~false_tie, shifted)
    rounded = np.where(digits < 0, whole * unit, whole / unit)
    vanishes = (mode == _NEAREST) & (digits < 0) & np.isinf(unit) & np.isfinite(values)
    return np.where(vanishes, 0.0, rounded)


def _product_error(left: _Doubles, right: _Doubles) -> _Doubles:
    """The exact product less the rounded one, by Dekker's method: halves multiply exactly."""

    def halves(values: _Doubles) -> tuple[_Doubles, _Doubles]:
        spread = values * (2.0**27 + 1)
        high = spread - (spread - values)
        return high, values - high

    (a, b), (c, d) = halves(left), halves(right)
    return a * c - left * right + a * d + b * c + b * d


def _round_exact(mode: str, type: pa.DataType, array: pa.Array, digits: int = 0) -> pa.Array:
    whole, scale = types.decimal_shape(array.type)
    if digits >= scale:
        return array
    # pyarrow rounds within the argument's precision, and only at a digit that this holds.
    precision = whole + scale + 2
    roomy = (pa.decimal128 if precision <= MAX_PRECISION else pa.decimal256)(precision, scale)
    rounded = pc.round(array.cast(roomy), max(digits, -whole - 1), round_mode=mode)
    try:
        return rounded.cast(type)
    except pa.ArrowInvalid:
        raise ExecutionError(
            f"Rounding to {digits} digits overflows {types.type_name(type)}"
        ) from None


FUNCTIONS = (
    ScalarFunction(
        "round", partial(_to_digits, _NEAREST), partial(_round, _NEAREST), fallible=True
    ),
    ScalarFunction("trunc", partial(_to_digits, "towards_zero"), partial(_round, "towards_zero")),
    ScalarFunction("floor", _whole, partial(_round, "down")),
    ScalarFunction("ceil", _whole, partial(_round, "up")),
    ScalarFunction("ceiling", _whole, partial(_round, "up")),
)
