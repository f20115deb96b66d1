"""The parts of dates, times and intervals: EXTRACT, `date_part`, `year` and their kin."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import pyarrow as pa

from dfschema.functions.scalar import time_zones
from dfschema.functions.scalar.entry import ScalarFunction
from dfschema.functions.scalar.overloads import TIME_NS, TIMESTAMP_NS, Overload, Overloads
from dfschema.functions.scalar.part_functions import part_function
from dfschema.types import BIGINT, DATE, DOUBLE, INTERVAL, TIME, TIMESTAMP, calendar
from dfschema.types.casts.intervals import Floats, Intervals, Ints, truncated
from dfschema.types.casts.temporal import (
    MICROS_PER_DAY,
    NANOS_PER_DAY,
    SECONDS_PER_DAY,
    ticks_per_day,
)
from dfschema.types.casts.units import (
    DAYS_PER_MONTH,
    MICROS_IN,
    MICROS_PER_SECOND,
    MONTHS_IN,
    PARTS,
)

_TYPES = (DATE, TIMESTAMP, TIMESTAMP_NS, TIME, TIME_NS)
_JULIAN_EPOCH = 2_440_588
_SECONDS_PER_YEAR = 365.25 * SECONDS_PER_DAY


def _ordinal(days: Ints, length: int) -> Ints:
    """Centuries and millennia count from 1 in both directions, and the year 0 is 1 BC."""
    years = calendar.year(days)
    return truncated(np.where(years > 0, years + length - 1, years - length), length)


def _year_week(days: Ints) -> Ints:
    years = calendar.iso_year(days)
    weeks = calendar.iso_week(days)
    return np.where(years > 0, years * 100 + weeks, years * 100 - weeks)


_OF_DAYS: dict[str, Callable[[Ints], Ints]] = {
    "era": lambda days: (calendar.year(days) > 0).astype(np.int64),
    "millennium": lambda days: _ordinal(days, 1_000),
    "century": lambda days: _ordinal(days, 100),
    "decade": lambda days: truncated(calendar.year(days), 10),
    "year": calendar.year,
    "quarter": lambda days: (calendar.month_of_year(days) + 2) // 3,
    "month": calendar.month_of_year,
    "day": calendar.day_of_month,
    "dayofyear": calendar.day_of_year,
    "dayofweek": calendar.days_since_sunday,
    "isodow": lambda days: calendar.days_since_monday(days) + 1,
    "isoyear": calendar.iso_year,
    "week": calendar.iso_week,
    "yearweek": _year_week,
}
_OFFSET_FIELDS = ("timezone_hour", "timezone_minute")
_ZONE_PARTS = ("timezone", *_OFFSET_FIELDS)


def _calendar_part(part: str, per_day: int, ticks: Ints) -> Ints:
    return _OF_DAYS[part](ticks if per_day == 1 else ticks // per_day)


def _clock_part(part: str, micros: Ints) -> Ints:
    """Milliseconds and microseconds include the seconds."""
    if part != "hour":
        micros = np.fmod(micros, MICROS_IN["hour" if part == "minute" else "minute"])
    return truncated(micros, MICROS_IN[part])


def _clock_part_of_ticks(part: str, type: pa.DataType, ticks: Ints) -> Ints:
    per_day = ticks_per_day(type)
    # A time of day may be 24:00:00.
    time = ticks if pa.types.is_time(type) else ticks % per_day
    return _clock_part(part, time // max(per_day // MICROS_PER_DAY, 1))


def _interval_part(part: str, intervals: Intervals) -> Ints:
    if part in MICROS_IN:
        return _clock_part(part, intervals.micros)
    if part == "day":
        return intervals.days
    if part == "month":
        return np.fmod(intervals.months, 12)
    if part == "quarter":
        return truncated(np.fmod(intervals.months, 12), 3) + 1
    return truncated(intervals.months, MONTHS_IN[part])


def _epoch(per_day: int, ticks: Ints) -> Floats:
    if per_day == 1:
        return ticks.astype(np.float64) * SECONDS_PER_DAY
    return ticks // (per_day // MICROS_PER_DAY) / MICROS_PER_SECOND


def _interval_epoch(intervals: Intervals) -> Floats:
    years = truncated(intervals.months, 12)
    days = (intervals.months - 12 * years) * DAYS_PER_MONTH + intervals.days
    return years * _SECONDS_PER_YEAR + days * SECONDS_PER_DAY + intervals.micros / MICROS_PER_SECOND


def _julian(per_day: int, ticks: Ints) -> Floats:
    return ticks % per_day / per_day + (ticks // per_day + _JULIAN_EPOCH)


def _forms(part: str) -> Iterator[Overload]:
    for type in _TYPES:
        per_day, has_date = ticks_per_day(type), not pa.types.is_time(type)
        if part in MICROS_IN:
            yield Overload((type,), BIGINT, partial(_clock_part_of_ticks, part, type))
        elif part in _OF_DAYS and has_date:
            yield Overload((type,), BIGINT, partial(_calendar_part, part, per_day))
        elif part in _ZONE_PARTS and type != DATE:
            yield Overload((type,), BIGINT, np.zeros_like)
        elif part == "epoch":
            yield Overload((type,), DOUBLE, partial(_epoch, per_day))
        elif part == "julian" and has_date:
            yield Overload((type,), DOUBLE, partial(_julian, per_day))
    if part == "epoch":
        yield Overload((INTERVAL,), DOUBLE, _interval_epoch)
    elif part in MONTHS_IN or part in MICROS_IN or part == "day":
        yield Overload((INTERVAL,), BIGINT, partial(_interval_part, part))


def _nanosecond(type: pa.DataType, ticks: Ints) -> Ints:
    per_day = ticks_per_day(type)
    return ticks % per_day * (NANOS_PER_DAY // per_day) % (60 * 10**9)


def _interval_nanosecond(intervals: Intervals) -> Ints:
    return _clock_part("microsecond", intervals.micros) * 1_000


def _named(name: str) -> ScalarFunction:
    return Overloads(name, *_forms(PARTS[name])).function(fallible=False)


FUNCTIONS = (
    part_function("date_part", _forms, fallible=False),
    part_function("datepart", _forms, fallible=False),
    *map(_named, (*_OF_DAYS, *MICROS_IN, *_OFFSET_FIELDS, "epoch", "julian")),
    Overloads("timezone", *_forms("timezone"), *time_zones.CONVERSIONS).function(),
    *map(_named, ("dayofmonth", "weekday", "weekofyear")),
    Overloads(
        "nanosecond",
        *(Overload((each,), BIGINT, partial(_nanosecond, each)) for each in _TYPES),
        Overload((INTERVAL,), BIGINT, _interval_nanosecond),
    ).function(fallible=False),
)
