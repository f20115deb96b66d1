"""Divisors, factorials and the gamma function, and the bits of numbers."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from dfschema import types
from dfschema.errors import ExecutionError
from dfschema.functions.scalar.entry import ScalarFunction
from dfschema.functions.scalar.loops import per_row
from dfschema.functions.scalar.signatures import Takes
from dfschema.functions.signature import Signature
from dfschema.types import BIGINT, BOOLEAN, DOUBLE, FLOAT, HUGEINT, INTEGER, MAX_PRECISION
from dfschema.types.arguments import Argument
from dfschema.types.buffers import (
    Value,
    dtype_of,
    from_mask,
    from_numpy,
    to_array,
    to_numpy,
    validity,
)


def _in_numpy(function: Callable[..., Any], args: Sequence[Value], type: pa.DataType) -> Value:
    with np.errstate(all="ignore"):
        results = function(*(to_numpy(to_array(each)) for each in args))
    if types.is_boolean(type):
        return from_mask(results, validity(args))
    return from_numpy(results.astype(dtype_of(type)), type, validity(args))


def _even(values: Any) -> Any:
    return np.copysign(np.ceil(np.abs(values) / 2) * 2, values)


def _bit_count(values: Any) -> Any:
    return np.bitwise_count(values.view(f"u{values.itemsize}"))


def _countable(args: Sequence[Argument]) -> Signature | None:
    own = [each.type for each in args if types.is_integer(each.type)] or [BIGINT]
    return Takes((own[0],), pa.int8())(args)


def _floats(args: Sequence[Argument]) -> Signature | None:
    is_single = any(e.type == FLOAT for e in args) and all(e.type != DOUBLE for e in args)
    takes = Takes((DOUBLE, DOUBLE), DOUBLE)(args)
    return Signature((FLOAT, FLOAT), FLOAT) if takes and is_single else takes


def _fitting(function: Callable[..., int], limit: int, *values: int) -> int:
    if (result := function(*values)) >= limit:
        raise ExecutionError(f"{function.__name__.strip('_')}{values} overflows".replace(",)", ")"))
    return result


def _factorial(count: int) -> int:
    if count < 0:
        raise ExecutionError("factorial cannot take a negative number")
    return math.factorial(min(count, 40))


def _binom(count: int, chosen: int) -> int:
    if min(count, chosen) < 0:
        raise ExecutionError("binom cannot take a negative number")
    # With more chosen and more left, it overflows in any case.
    return math.comb(count, min(chosen, count - chosen, 200)) if chosen <= count else 0


def _gamma(function: Callable[[float], float], value: float) -> float:
    try:
        return function(value)
    except OverflowError:
        return math.inf
    except ValueError:
        is_pole = function is math.lgamma or not value
        return (
            math.copysign(math.inf, 1 if function is math.lgamma else value)
            if is_pole
            else math.nan
        )


def _whole(name: str, function: Callable[..., int], form: Takes, *aliases: str) -> ScalarFunction:
    limit = 10**MAX_PRECISION if form.result is HUGEINT else 2**63
    kernel = partial(per_row, partial(_fitting, function, limit))
    return ScalarFunction(name, form, kernel, fallible=True, aliases=aliases)


_OF_A_DOUBLE, _OF_TWO_INTEGERS = Takes((DOUBLE,), DOUBLE), Takes((BIGINT, BIGINT), BIGINT)

FUNCTIONS = (
    _whole("gcd", math.gcd, _OF_TWO_INTEGERS, "greatest_common_divisor"),
    _whole("lcm", math.lcm, _OF_TWO_INTEGERS, "least_common_multiple"),
    _whole("factorial", _factorial, Takes((INTEGER,), HUGEINT)),
    _whole("binom", _binom, Takes((INTEGER, INTEGER), HUGEINT)),
    ScalarFunction("gamma", _OF_A_DOUBLE, partial(per_row, partial(_gamma, math.gamma))),
    ScalarFunction("lgamma", _OF_A_DOUBLE, partial(per_row, partial(_gamma, math.lgamma))),
    ScalarFunction("even", _OF_A_DOUBLE, partial(_in_numpy, _even)),
    ScalarFunction("nextafter", _floats, partial(_in_numpy, np.nextafter)),
    ScalarFunction("signbit", Takes((DOUBLE,), BOOLEAN), partial(_in_numpy, np.signbit)),
    ScalarFunction("bit_count", _countable, partial(_in_numpy, _bit_count)),
)
