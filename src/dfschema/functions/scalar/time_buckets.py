"""`time_bucket`: the start of the span of a given width that an instant is in."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from dfschema.functions.scalar.date_arithmetic import shift
from dfschema.functions.scalar.overloads import (
    AtInfinity,
    Overload,
    Overloads,
    checked_difference,
    checked_product,
    checked_sum,
    require,
)
from dfschema.types import DATE, INTERVAL, TIMESTAMP, TIMESTAMPTZ, calendar
from dfschema.types.casts.intervals import Intervals, Ints
from dfschema.types.casts.temporal import MICROS_PER_DAY

_FIRST_MONDAY, _FIRST_MONTH = 10_959 * MICROS_PER_DAY, 360
"""The start of the year 2000, from which buckets are counted."""


def _bucket(width: Intervals, micros: Ints, origin: Ints | None = None) -> Ints:
    length = checked_sum(checked_product(width.days, MICROS_PER_DAY), width.micros)
    require((width.months == 0) | (length == 0), "has a width of both months and days or time")
    require(width.months + length > 0, "needs a width greater than zero")
    month = calendar.month_of(micros // MICROS_PER_DAY)
    first_month = _FIRST_MONTH if origin is None else calendar.month_of(origin // MICROS_PER_DAY)
    month = month - (month - first_month) % np.maximum(width.months, 1)
    length = np.maximum(length, 1)
    past = (micros % length - (_FIRST_MONDAY if origin is None else origin) % length) % length
    first_day = np.where(width.months, calendar.first_day(month), 0)
    by_months = checked_product(first_day, MICROS_PER_DAY)
    return np.where(width.months, by_months, checked_difference(micros, past))


def _of_ticks(size: int, width: Intervals, ticks: Ints, *rest: Ints | Intervals) -> Ints:
    """A tick has `size` microseconds. A third argument is an origin, or an offset."""
    micros = checked_product(ticks, size)
    match rest:
        case [Intervals() as offset]:
            start = _bucket(width, shift(MICROS_PER_DAY, micros, -offset))
            return shift(MICROS_PER_DAY, start, offset) // size
        case [np.ndarray() as origin]:
            return _bucket(width, micros, checked_product(origin, size)) // size
    return _bucket(width, micros) // size


def _forms() -> Iterator[Overload]:
    for type, size in (DATE, MICROS_PER_DAY), (TIMESTAMP, 1), (TIMESTAMPTZ, 1):
        for rest in (), (INTERVAL,), (type,):
            yield Overload((INTERVAL, type, *rest), type, partial(_of_ticks, size), AtInfinity.KEEP)


FUNCTIONS = (Overloads("time_bucket", *_forms()).function(),)
