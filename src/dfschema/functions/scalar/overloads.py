"""Functions of dates and times, declared as a signature and a numpy kernel for each form.

A kernel sees no NULL, and no infinite date unless it asks to. It takes a temporal value as its
ticks, an interval as `Intervals`, a string as an Arrow array, and a constant as one row for numpy
to broadcast. Its result has the same form.
"""

from collections.abc import Callable, Sequence
from enum import Enum, auto
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from dfschema import types
from dfschema.errors import ExecutionError
from dfschema.functions.scalar.entry import ScalarFunction
from dfschema.functions.signature import Signature
from dfschema.types import (
    BIGINT,
    DATE,
    DOUBLE,
    INTEGER,
    INTERVAL,
    TIME,
    TIMESTAMP,
    TIMESTAMPTZ,
    VARCHAR,
)
from dfschema.types.arguments import Argument
from dfschema.types.buffers import (
    Mask,
    Value,
    dtype_of,
    from_mask,
    from_numpy,
    to_array,
    to_numpy,
    validity,
)
from dfschema.types.casts import infinity, value_text
from dfschema.types.casts.intervals import MAX_INT64, Floats, Intervals, Ints
from dfschema.types.coercion import is_bare, wider_number

TIME_NS = pa.time64("ns")
TIMESTAMP_NS = pa.timestamp("ns")
TIMESTAMPTZ_NS = pa.timestamp("ns", "UTC")


class AtInfinity(Enum):
    """What a form gives for a row that has an infinite date or timestamp."""

    NULL = auto()
    KEEP = auto()
    """The same infinity, in the result's type."""
    COMPUTE = auto()
    """Whatever the kernel makes of its ticks."""


class Overload(NamedTuple):
    parameters: tuple[pa.DataType, ...]
    result: pa.DataType
    kernel: Callable[..., Any]
    at_infinity: AtInfinity = AtInfinity.NULL


class Overloads:
    """The forms of one function or operator."""

    def __init__(self, name: str, *forms: Overload) -> None:
        self.name = name
        self.forms = forms

    def function(self, *, fallible: bool = True) -> ScalarFunction:
        return ScalarFunction(self.name, self.resolve, self.run, fallible=fallible)

    def resolve(self, args: Sequence[Argument]) -> Signature | None:
        """The form that needs the least conversion, and of those the first."""
        choices = [_conversions(each) for each in args]
        best: list[Overload] = []
        least = 0
        for form in self.forms:
            cost = _cost(form.parameters, choices)
            if cost is None or (best and cost > least):
                continue
            best = [*best, form] if cost == least else [form]
            least = cost
        # Any form gives a NULL the same meaning, but not so a string.
        if not best or any(
            types.is_string(arg.type) and form.parameters[position] != best[0].parameters[position]
            for form in best[1:]
            for position, arg in enumerate(args)
        ):
            return None
        return Signature(best[0].parameters, best[0].result)

    def run(self, args: Sequence[Value], type: pa.DataType) -> pa.Array:
        given = tuple(each.type for each in args)
        form = next(form for form in self.forms if form.parameters == given)
        valid = validity(args)
        signs = None if form.at_infinity is AtInfinity.COMPUTE else _infinite_rows(args)
        if signs is None:
            return self._run_where(valid, form.kernel, args, type)
        result = self._run_where(validity(args, signs == 0), form.kernel, args, type)
        if form.at_infinity is AtInfinity.NULL:
            return result
        return infinity.restore(result, signs if valid is None else signs * valid)

    def _run_where(
        self,
        valid: Mask | None,
        kernel: Callable[..., Any],
        args: Sequence[Value],
        type: pa.DataType,
    ) -> pa.Array:
        if valid is None or valid.all():
            return self._run_without_nulls(kernel, args, type)
        if not valid.any():
            return pa.nulls(len(valid), type)
        keep = from_mask(valid)
        args = [each.filter(keep) if isinstance(each, pa.Array) else each for each in args]
        sources = from_numpy(np.cumsum(valid, dtype=np.int64) - 1, BIGINT, valid)
        return self._run_without_nulls(kernel, args, type).take(sources)

    def _run_without_nulls(
        self, kernel: Callable[..., Any], args: Sequence[Value], type: pa.DataType
    ) -> pa.Array:
        try:
            with np.errstate(all="ignore"):
                return _to_arrow(kernel(*map(_from_arrow, args)), type)
        except _BadRowError as error:
            row, problem = error.args
            texts = [value_text(each[row] if isinstance(each, pa.Array) else each) for each in args]
            is_infix = len(args) == 2 and not self.name.isidentifier()
            call = f" {self.name} ".join(texts) if is_infix else f"{self.name}({', '.join(texts)})"
            raise ExecutionError(
                f"{call} {problem or f'overflows {types.type_name(type)}'}"
            ) from None


def _infinite_rows(args: Sequence[Value]) -> infinity.Signs | None:
    """For each row, the sign of its first infinite argument. None if no row has one."""
    found = None
    for each in args:
        if infinity.has_infinity(each.type):
            signs = infinity.signs(to_array(each))
            if signs is not None:
                found = signs if found is None else np.where(found, found, signs)
    if found is None:
        return None
    rows = next((len(each) for each in args if isinstance(each, pa.Array)), 1)
    return np.broadcast_to(found, rows)


def _conversions(arg: Argument) -> tuple[pa.DataType, ...] | None:
    """The parameter types that take an argument, from best to worst. None stands for any."""
    type = arg.type
    if types.is_date(type):
        return DATE, TIMESTAMP, TIMESTAMPTZ
    if types.is_interval(type) or types.is_duration(type):
        return (INTERVAL,)
    if types.is_timestamp(type):
        # The session's zone is UTC, so a zone changes no value.
        if type.tz is None:
            forms = TIMESTAMP_NS, TIMESTAMP, TIMESTAMPTZ
        else:
            forms = TIMESTAMPTZ_NS, TIMESTAMPTZ, TIMESTAMP
        return forms if type.unit == "ns" else forms[1:]
    if types.is_time(type):
        return (TIME_NS if type.unit == "ns" else TIME,)
    if types.is_integer(type):
        holding = (each for each in (INTEGER, BIGINT) if wider_number(each, type) == each)
        return *holding, DOUBLE
    if types.is_numeric(type):
        return (DOUBLE,)
    if types.is_string(type):
        return None if is_bare(arg) else (VARCHAR,)
    return None if types.is_null(type) else ()


def _cost(
    parameters: Sequence[pa.DataType], choices: Sequence[tuple[pa.DataType, ...] | None]
) -> int | None:
    if len(parameters) != len(choices):
        return None
    cost = 0
    for parameter, accepted in zip(parameters, choices, strict=True):
        if accepted is not None:
            if parameter not in accepted:
                return None
            cost += accepted.index(parameter)
    return cost


def _from_arrow(value: Value) -> Any:
    array = to_array(value)
    if types.is_interval(array.type):
        return Intervals.of(array)
    if types.is_string(array.type):
        return array
    values = to_numpy(array)
    return values if types.is_float(array.type) else values.astype(np.int64, copy=False)


def _to_arrow(values: Any, type: pa.DataType) -> pa.Array:
    if isinstance(values, pa.Array):
        return values
    if isinstance(values, Intervals):
        require(values.in_range())
        return values.to_arrow()
    if infinity.has_infinity(type):
        limit = infinity.infinite_ticks(type)
        require((values > -limit) & (values < limit))
    return from_numpy(np.ascontiguousarray(values, dtype_of(type)), type)


class _BadRowError(Exception):
    """Holds a row's number, and what is wrong with it unless that is an overflow."""


def require(ok: Mask, problem: str = "") -> None:
    """Fails the call at the first row that is not `ok`. `problem` follows the call in the error."""
    if not ok.all():
        raise _BadRowError(int(ok.argmin()), problem)


def checked_sum(left: Ints, right: Ints) -> Ints:
    total = left + right
    require((left ^ total) & (right ^ total) >= 0)
    return total


def checked_difference(left: Ints, right: Ints) -> Ints:
    difference = left - right
    require((left ^ right) & (left ^ difference) >= 0)
    return difference


def checked_product(values: Ints, factor: int | Ints) -> Ints:
    limit = MAX_INT64 // np.maximum(np.abs(factor), 1)
    require((values >= -limit) & (values <= limit))
    return values * factor


def checked_integers(values: Floats) -> Ints:
    """Floats cut toward zero."""
    require(np.abs(values) < 2.0**63)
    return values.astype(np.int64)
