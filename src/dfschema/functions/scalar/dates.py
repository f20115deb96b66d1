"""Truncates, measures and makes dates and timestamps."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from dfschema.functions.scalar import date_arithmetic
from dfschema.functions.scalar.overloads import (
    TIME_NS,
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
from dfschema.functions.scalar.part_functions import part_function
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
from dfschema.types.casts.intervals import Floats, Intervals, Ints, truncated
from dfschema.types.casts.temporal import MICROS_PER_DAY, NANOS_PER_DAY, ticks_per_day
from dfschema.types.casts.units import (
    DAYS_IN,
    DAYS_PER_MONTH,
    MICROS_IN,
    MICROS_PER_SECOND,
    MONTHS_IN,
)

_UNIT_OF = {
    **{unit: unit for unit in (*MONTHS_IN, *DAYS_IN, *MICROS_IN, "isoyear")},
    **dict.fromkeys(("dayofweek", "dayofyear", "isodow", "julian"), "day"),
    "epoch": "second",
    "yearweek": "week",
}
"""The unit in which each part of a date advances."""

_EPOCH_MONTH = calendar.EPOCH_YEAR * 12
_MILLIS_PER_DAY = MICROS_PER_DAY // 1_000


def _periods(unit: str, days: Ints) -> Ints:
    """How many months, quarters, years and so on there are from the year 0 to each day."""
    months = calendar.month_of(days) + _EPOCH_MONTH
    if MONTHS_IN[unit] <= 12:
        return months // MONTHS_IN[unit]
    return truncated(months // 12, MONTHS_IN[unit] // 12)


def _truncate(unit: str, micros: Ints) -> Ints:
    if unit in MICROS_IN:
        return checked_product(micros // MICROS_IN[unit], MICROS_IN[unit])
    days = micros // MICROS_PER_DAY
    if unit in MONTHS_IN:
        days = calendar.first_day(_periods(unit, days) * MONTHS_IN[unit] - _EPOCH_MONTH)
    elif unit == "week":
        days = days - calendar.days_since_monday(days)
    elif unit == "isoyear":
        days = days - calendar.days_since_monday(days) - 7 * (calendar.iso_week(days) - 1)
    return checked_product(days, MICROS_PER_DAY)


def _truncate_interval(unit: str, intervals: Intervals) -> Intervals:
    months, days, micros = intervals
    zeros = np.zeros_like(months)
    if unit in MICROS_IN:
        return Intervals(months, days, micros - np.fmod(micros, MICROS_IN[unit]))
    if unit in DAYS_IN:
        return Intervals(months, days - np.fmod(days, DAYS_IN[unit]), zeros)
    return Intervals(months - np.fmod(months, MONTHS_IN.get(unit, 12)), zeros, zeros)


def _truncations(part: str) -> Iterator[Overload]:
    if unit := _UNIT_OF.get(part):
        yield Overload((TIMESTAMP,), TIMESTAMP, partial(_truncate, unit), AtInfinity.KEEP)
        yield Overload((TIMESTAMPTZ,), TIMESTAMPTZ, partial(_truncate, unit), AtInfinity.KEEP)
        yield Overload((INTERVAL,), INTERVAL, partial(_truncate_interval, unit))


def _difference(unit: str, per_day: int, start: Ints, end: Ints) -> Ints:
    """Counts the boundaries that are crossed, except for weeks, which are whole sevens of days."""
    if unit in MICROS_IN:
        if per_day == 1:
            return checked_product(end - start, MICROS_PER_DAY // MICROS_IN[unit])
        return checked_difference(end // MICROS_IN[unit], start // MICROS_IN[unit])
    start, end = start // per_day, end // per_day
    if unit in DAYS_IN:
        return truncated(end - start, DAYS_IN[unit])
    if unit == "isoyear":
        return calendar.iso_year(end) - calendar.iso_year(start)
    if unit == "quarter":
        return truncated(_periods("month", end), 3) - truncated(_periods("month", start), 3)
    return _periods(unit, end) - _periods(unit, start)


def _zoned_nanosecond_difference(unit: str, start: Ints, end: Ints) -> Ints:
    """DuckDB drops the nanoseconds of these, where a cast would round them over a boundary."""
    return _difference(unit, MICROS_PER_DAY, start // 1000, end // 1000)


def _differences(part: str) -> Iterator[Overload]:
    if unit := _UNIT_OF.get(part):
        for type in (DATE, TIMESTAMP, TIME) if unit in MICROS_IN else (DATE, TIMESTAMP):
            yield Overload((type, type), BIGINT, partial(_difference, unit, ticks_per_day(type)))
        zoned = TIMESTAMPTZ_NS, TIMESTAMPTZ_NS
        yield Overload(zoned, BIGINT, partial(_zoned_nanosecond_difference, unit))


def _whole_units(unit: str, start: Ints, end: Ints) -> Ints:
    if unit in MICROS_IN or unit in DAYS_IN:
        length = MICROS_IN.get(unit) or DAYS_IN[unit] * MICROS_PER_DAY
        return truncated(checked_difference(end, start), length)
    first, first_time = np.divmod(np.minimum(start, end), MICROS_PER_DAY)
    last, last_time = np.divmod(np.maximum(start, end), MICROS_PER_DAY)
    months = calendar.month_of(last) - calendar.month_of(first)
    months -= calendar.add_months(first, months) + (first_time > last_time) > last
    return truncated(np.where(start > end, -months, months), MONTHS_IN.get(unit, 12))


def _completions(part: str) -> Iterator[Overload]:
    if unit := _UNIT_OF.get(part):
        for type in (TIMESTAMP, TIME) if unit in MICROS_IN else (TIMESTAMP,):
            yield Overload((type, type), BIGINT, partial(_whole_units, unit))


def _age(end: Ints, start: Ints) -> Intervals:
    """Subtracts field by field. A borrowed month is as long as the earlier timestamp's."""
    first, first_time = np.divmod(np.minimum(start, end), MICROS_PER_DAY)
    last, last_time = np.divmod(np.maximum(start, end), MICROS_PER_DAY)
    borrowed_day, micros = np.divmod(last_time - first_time, MICROS_PER_DAY)
    days = calendar.day_of_month(last) - calendar.day_of_month(first) + borrowed_day
    months = calendar.month_of(last) - calendar.month_of(first) - (days < 0)
    days += (days < 0) * calendar.day_of_month(_last_day(1, first))
    return Intervals(*(np.where(start > end, -each, each) for each in (months, days, micros)))


def _last_day(per_day: int, ticks: Ints) -> Ints:
    return calendar.first_day(calendar.month_of(ticks // per_day) + 1) - 1


def _make_date(year: Ints, month: Ints, day: Ints) -> Ints:
    days, exists = calendar.from_fields(year, month, day)
    require(exists, "is not a date")
    return days


def _make_time(hour: Ints, minute: Ints, seconds: Floats) -> Ints:
    fraction, second = np.modf(seconds)
    whole = (hour * 60 + minute) * 60 + second.astype(np.int64)
    rest = np.floor(fraction * MICROS_PER_SECOND + 0.5).astype(np.int64)
    micros: Ints = whole * MICROS_PER_SECOND + rest
    # A leap second is allowed, and so is 24:00:00.
    exists = (hour >= 0) & (hour < 24) & (minute >= 0) & (minute < 60) & (seconds >= 0)
    end_of_day = (hour == 24) & (minute == 0) & (seconds == 0)
    require((exists & (seconds < 61) & (micros <= MICROS_PER_DAY)) | end_of_day, "is not a time")
    return micros


def _make_timestamp(
    year: Ints, month: Ints, day: Ints, hour: Ints, minute: Ints, seconds: Floats
) -> Ints:
    midnight = checked_product(_make_date(year, month, day), MICROS_PER_DAY)
    return checked_sum(midnight, _make_time(hour, minute, seconds))


def _from_seconds(seconds: Floats) -> Ints:
    return checked_integers(np.rint(seconds * MICROS_PER_SECOND))


def _recounted(per_day: int, new_per_day: int, ticks: Ints) -> Ints:
    if new_per_day >= per_day:
        return checked_product(ticks, new_per_day // per_day)
    return ticks // (per_day // new_per_day)


def _rounded_millis(micros: Ints) -> Ints:
    halves = truncated(micros, 500)
    return halves - truncated(halves, 2)


def _interval_length(per_day: int, intervals: Intervals) -> Ints:
    months, days, micros = intervals
    whole = checked_product(months * DAYS_PER_MONTH + days, per_day)
    time = _recounted(MICROS_PER_DAY, per_day, np.abs(micros))
    return checked_sum(whole, np.where(micros < 0, -time, time))


def _normalized(intervals: Intervals) -> Intervals:
    days, micros = np.divmod(intervals.micros, MICROS_PER_DAY)
    months, days = np.divmod(intervals.days + days, DAYS_PER_MONTH)
    return Intervals(intervals.months + months, days, micros)


def _epoch_forms(per_day: int) -> Iterator[Overload]:
    for type in DATE, TIMESTAMP, TIMESTAMP_NS, TIME, TIME_NS:
        if type == TIMESTAMP and per_day == _MILLIS_PER_DAY:
            yield Overload((type,), BIGINT, _rounded_millis)
        else:
            yield Overload((type,), BIGINT, partial(_recounted, ticks_per_day(type), per_day))
    yield Overload((INTERVAL,), BIGINT, partial(_interval_length, per_day))


_FROM_MILLIS = Overload((BIGINT,), TIMESTAMP, partial(checked_product, factor=1_000))

FUNCTIONS = (
    part_function("date_trunc", _truncations),
    part_function("datetrunc", _truncations),
    part_function("date_diff", _differences),
    part_function("datediff", _differences),
    part_function("date_sub", _completions),
    part_function("datesub", _completions),
    Overloads("age", Overload((TIMESTAMP, TIMESTAMP), INTERVAL, _age)).function(fallible=False),
    Overloads("date_add", *date_arithmetic.ADD.forms).function(),
    Overloads(
        "last_day",
        Overload((DATE,), DATE, partial(_last_day, 1)),
        Overload((TIMESTAMP,), DATE, partial(_last_day, MICROS_PER_DAY)),
    ).function(),
    Overloads(
        "make_date",
        Overload((BIGINT, BIGINT, BIGINT), DATE, _make_date),
        Overload((INTEGER,), DATE, np.positive),
    ).function(),
    Overloads("make_time", Overload((BIGINT, BIGINT, DOUBLE), TIME, _make_time)).function(),
    Overloads(
        "make_timestamp",
        Overload((BIGINT, BIGINT, BIGINT, BIGINT, BIGINT, DOUBLE), TIMESTAMP, _make_timestamp),
        Overload((BIGINT,), TIMESTAMP, np.positive),
    ).function(),
    Overloads("make_timestamp_ms", _FROM_MILLIS).function(),
    Overloads("make_timestamp_ns", Overload((BIGINT,), TIMESTAMP_NS, np.positive)).function(),
    Overloads("normalized_interval", Overload((INTERVAL,), INTERVAL, _normalized)).function(),
    Overloads("to_timestamp", Overload((DOUBLE,), TIMESTAMPTZ, _from_seconds)).function(),
    Overloads("epoch_ms", *_epoch_forms(_MILLIS_PER_DAY), _FROM_MILLIS).function(),
    Overloads("epoch_us", *_epoch_forms(MICROS_PER_DAY)).function(),
    Overloads("epoch_ns", *_epoch_forms(NANOS_PER_DAY)).function(),
)
