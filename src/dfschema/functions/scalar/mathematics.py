"""Powers, logarithms and trigonometry. Outside its domain a function gives NaN or an infinity."""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np
import pyarrow as pa

from dfschema import compute as pc
from dfschema import types
from dfschema.functions.scalar.entry import ScalarFunction, infix
from dfschema.functions.scalar.signatures import Takes, arrow_kernel
from dfschema.functions.signature import Signature
from dfschema.types import BIGINT, BOOLEAN, DOUBLE
from dfschema.types.arguments import Argument
from dfschema.types.buffers import Value, from_mask, from_numpy, to_numpy, validity
from dfschema.types.casts import infinity

_UNARY = Takes((DOUBLE,), DOUBLE)
_BINARY = Takes((DOUBLE, DOUBLE), DOUBLE)
_PREDICATE = Takes((DOUBLE,), BOOLEAN)

_WITH_OPCODES = ("sqrt", "exp", "expm1", "ln", "log1p", "log2", "log10")
_SAME_IN_ARROW = (
    *("sin", "cos", "tan", "asin", "acos", "atan"),
    *("sinh", "cosh", "tanh", "asinh", "acosh", "atanh"),
)


def _cbrt(args: Sequence[Value], type: pa.DataType) -> Value:
    with np.errstate(invalid="ignore"):
        return from_numpy(np.cbrt(to_numpy(args[0])), type, validity(args))


def _log(args: Sequence[Value], type: pa.DataType) -> Value:
    """`log(x)` is to base 10, and `log(base, x)` to any."""
    logarithm = pc.log10(args[-1])
    return pc.divide(logarithm, pc.log10(args[0])) if len(args) == 2 else logarithm


def _cot(args: Sequence[Value], type: pa.DataType) -> Value:
    return pc.divide(1.0, pc.tan(args[0]))


def _scale(factor: float, args: Sequence[Value], type: pa.DataType) -> Value:
    return pc.multiply(args[0], factor)


def _pi(args: Sequence[Value], type: pa.DataType) -> Value:
    return pa.scalar(math.pi)


def _signed(args: Sequence[Argument]) -> Signature | None:
    if len(args) != 1:
        return None
    type = BIGINT if types.is_null(args[0].type) else args[0].type
    return Signature((type,), pa.int8()) if types.is_numeric(type) else None


def _sign(args: Sequence[Value], type: pa.DataType) -> Value:
    """NaN is neither above zero nor below it."""
    zero = pa.scalar(0, args[0].type)
    return pc.subtract(pc.greater(args[0], zero).cast(type), pc.less(args[0], zero).cast(type))


def _classified(args: Sequence[Argument]) -> Signature | None:
    if len(args) == 1 and infinity.has_infinity(args[0].type):
        return Signature((args[0].type,), BOOLEAN)
    return _PREDICATE(args)


def _is_infinite(args: Sequence[Value], type: pa.DataType) -> Value:
    if types.is_float(args[0].type):
        return pc.is_inf(args[0])
    ticks = np.abs(to_numpy(args[0]))
    return from_mask(ticks == infinity.infinite_ticks(args[0].type), validity(args))


def _is_finite(args: Sequence[Value], type: pa.DataType) -> Value:
    if types.is_float(args[0].type):
        return pc.is_finite(args[0])
    return pc.invert(_is_infinite(args, type))


FUNCTIONS = (
    *(ScalarFunction(e, _UNARY, partial(arrow_kernel, e), opcode=e.upper()) for e in _WITH_OPCODES),
    *(ScalarFunction(name, _UNARY, partial(arrow_kernel, name)) for name in _SAME_IN_ARROW),
    ScalarFunction(
        "**", _BINARY, partial(arrow_kernel, "power"), opcode="POWER", notation=infix("**")
    ),
    ScalarFunction(
        "pow", _BINARY, partial(arrow_kernel, "power"), aliases=("power",), opcode="POWER"
    ),
    ScalarFunction("cbrt", _UNARY, _cbrt),
    ScalarFunction("log", Takes((DOUBLE, DOUBLE), DOUBLE, optional=1), _log),
    ScalarFunction("cot", _UNARY, _cot),
    ScalarFunction("atan2", _BINARY, partial(arrow_kernel, "atan2")),
    ScalarFunction("degrees", _UNARY, partial(_scale, 180 / math.pi)),
    ScalarFunction("radians", _UNARY, partial(_scale, math.pi / 180)),
    ScalarFunction("pi", Takes((), DOUBLE), _pi),
    ScalarFunction("sign", _signed, _sign),
    ScalarFunction("isnan", _PREDICATE, partial(arrow_kernel, "is_nan")),
    ScalarFunction("isinf", _classified, _is_infinite),
    ScalarFunction("isfinite", _classified, _is_finite),
)
