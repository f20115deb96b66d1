"""The forms that the arithmetic operators take for dates, times and intervals."""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from dfschema import types
from dfschema.functions.scalar.overloads import (
    TIMESTAMP_NS,
    TIMESTAMPTZ_NS,
    AtInfinity,
    Overload,
    Overloads,
    checked_difference,
    checked_integers,
    checked_product,
    checked_sum,
    require,
)
from dfschema.types import (
    BIGINT,
    DATE,
    DOUBLE,
    INTEGER,
    INTERVAL,
    TIME,
    TIMESTAMP,
    TIMESTAMPTZ,
    calendar,
)
from dfschema.types.arguments import Argument, Constant, Operation
from dfschema.types.casts.intervals import MAX_INT64, Floats, Intervals, Ints, truncated
from dfschema.types.casts.temporal import MICROS_PER_DAY, NANOS_PER_DAY, SECONDS_PER_DAY
from dfschema.types.casts.units import DAYS_PER_MONTH, MICROS_PER_SECOND


def shift(per_day: int, instants: Ints, by: Intervals) -> Ints:
    """Months come first, then days, then the time."""
    days = by.days
    if by.months.any():
        start = instants // per_day
        days = days + calendar.add_months(start, by.months) - start
    time = by.micros * (per_day // MICROS_PER_DAY)
    # Two halves, since the distance between two timestamps may not fit where both of them do.
    for half in days // 2, days - days // 2:
        instants = checked_sum(instants, checked_product(half, per_day))
    return checked_sum(instants, time)


def _shift_zoned(per_day: int, instants: Ints, by: Intervals) -> Ints:
    """With a zone, the time comes first if it goes backward."""
    early, zeros = np.minimum(by.micros, 0), np.zeros_like(by.months)
    instants = shift(per_day, instants, Intervals(zeros, zeros, early))
    return shift(per_day, instants, by._replace(micros=by.micros - early))


def _shift_time(times: Ints, by: Intervals) -> Ints:
    return (times + by.micros) % MICROS_PER_DAY


def _combine(days: Ints, times: Ints) -> Ints:
    return checked_sum(checked_product(days, MICROS_PER_DAY), times)


def _add_intervals(left: Intervals, right: Intervals) -> Intervals:
    return Intervals(*map(operator.add, left, right))


def _elapsed(end: Ints, start: Ints) -> Intervals:
    is_finite = (np.abs(end) != MAX_INT64) & (np.abs(start) != MAX_INT64)
    require(is_finite, "subtracts an infinite timestamp")
    micros = checked_difference(end, start)
    days = truncated(micros, MICROS_PER_DAY)
    return Intervals(np.zeros_like(days), days, micros - days * MICROS_PER_DAY)


def _repeat(intervals: Intervals, count: Ints) -> Intervals:
    return Intervals(*(checked_product(count, each) for each in intervals))


def _multiply(intervals: Intervals, factor: Floats) -> Intervals:
    return _spill(*(each * factor for each in intervals))


def _divide(intervals: Intervals, divisor: Floats) -> Intervals:
    require(divisor != 0, "divides by zero")
    return _spill(*(each / divisor for each in intervals))


def _spill(months: Floats, days: Floats, micros: Floats) -> Intervals:
    """Fractions of months become days, and fractions of days time, each kept to six digits."""
    month_fraction, months = np.modf(months)
    day_fraction, days = np.modf(days)
    spilled = np.round(month_fraction * DAYS_PER_MONTH, 6)
    seconds = np.round((day_fraction + spilled - np.trunc(spilled)) * SECONDS_PER_DAY, 6)
    carried = np.trunc(seconds / SECONDS_PER_DAY)
    micros = np.rint(micros + (seconds - carried * SECONDS_PER_DAY) * MICROS_PER_SECOND)
    return Intervals(*map(checked_integers, (months, days + np.trunc(spilled) + carried, micros)))


def _swapped(kernel: Callable[[Any, Any], Any], left: Any, right: Any) -> Any:
    return kernel(right, left)


def _negated(kernel: Callable[[Any, Any], Any], left: Any, right: Any) -> Any:
    return kernel(left, -right)


def _either_way(*forms: Overload) -> list[Overload]:
    return [
        *forms,
        *(
            each._replace(parameters=each.parameters[::-1], kernel=partial(_swapped, each.kernel))
            for each in forms
        ),
    ]


_shifting = partial(Overload, at_infinity=AtInfinity.KEEP)

_SHIFTS = (
    _shifting((DATE, INTEGER), DATE, operator.add),
    _shifting((TIMESTAMP, INTERVAL), TIMESTAMP, partial(shift, MICROS_PER_DAY)),
    _shifting((TIMESTAMPTZ, INTERVAL), TIMESTAMPTZ, partial(_shift_zoned, MICROS_PER_DAY)),
    _shifting((TIMESTAMP_NS, INTERVAL), TIMESTAMP_NS, partial(shift, NANOS_PER_DAY)),
    _shifting((TIMESTAMPTZ_NS, INTERVAL), TIMESTAMPTZ_NS, partial(_shift_zoned, NANOS_PER_DAY)),
    Overload((TIME, INTERVAL), TIME, _shift_time),
    Overload((INTERVAL, INTERVAL), INTERVAL, _add_intervals),
)

ADD = Overloads("+", *_either_way(*_SHIFTS, _shifting((DATE, TIME), TIMESTAMP, _combine)))
SUBTRACT = Overloads(
    "-",
    *(each._replace(kernel=partial(_negated, each.kernel)) for each in _SHIFTS),
    Overload((DATE, DATE), BIGINT, operator.sub, AtInfinity.COMPUTE),
    Overload((TIMESTAMP, TIMESTAMP), INTERVAL, _elapsed, AtInfinity.COMPUTE),
)
MULTIPLY = Overloads(
    "*",
    *_either_way(
        Overload((INTERVAL, BIGINT), INTERVAL, _repeat),
        Overload((INTERVAL, DOUBLE), INTERVAL, _multiply),
    ),
)
DIVIDE = Overloads("/", Overload((INTERVAL, DOUBLE), INTERVAL, _divide))
NEGATE = Overloads("-", Overload((INTERVAL,), INTERVAL, operator.neg))


def is_constant_midnight(expr: Argument) -> bool:
    """Whether it is a timestamp literal at midnight, plus or minus whole days and months."""
    while isinstance(expr, Operation) and expr.name in ("+", "-"):
        expr, step = expr.args
        if not isinstance(step, Constant) or not types.is_interval(step.type):
            return False
        if step.value is None or step.value[-1]:
            return False
    return (
        isinstance(expr, Constant)
        and expr.type == TIMESTAMP
        and expr.value is not None
        and expr.value % MICROS_PER_DAY == 0
    )
