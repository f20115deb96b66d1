"""The proleptic Gregorian calendar, over days and months counted from January 1970.

pyarrow's own functions wrap around past the year 32,767, and none of them adds months.
"""

import numpy as np

from dfschema.types.buffers import Mask
from dfschema.types.casts.intervals import Ints

DAY_NAMES = ("Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday")
MONTH_NAMES = (
    *("January", "February", "March", "April", "May", "June"),
    *("July", "August", "September", "October", "November", "December"),
)
EPOCH_YEAR = 1970
_YEAR_LIMIT = 6_000_000
"""Beyond every date, and far from an overflow."""


def month_of(days: Ints) -> Ints:
    return _recount(days, "D", "M")


def first_day(months: Ints) -> Ints:
    return _recount(months, "M", "D")


def _recount(counts: Ints, unit: str, new_unit: str) -> Ints:
    if len(counts) > 1:
        least, greatest = int(counts.min()), int(counts.max())
        # A column's dates mostly lie close together, and a look-up beats the calendar.
        if greatest - least < len(counts) // 2:
            span = np.arange(least, greatest + 1, dtype=np.int64)
            return _recount(span, unit, new_unit)[counts - least]
    return counts.view(f"M8[{unit}]").astype(f"M8[{new_unit}]").view(np.int64)


def from_fields(years: Ints, months: Ints, days: Ints) -> tuple[Ints, Mask]:
    """The day with this year, month and day of the month, and whether there is one."""
    ok = (years > -_YEAR_LIMIT) & (years < _YEAR_LIMIT) & (months >= 1) & (months <= 12)
    month = np.where(ok, (years - EPOCH_YEAR) * 12 + months - 1, 0)
    start = first_day(month)
    return start + days - 1, ok & (days >= 1) & (days <= first_day(month + 1) - start)


def add_months(days: Ints, count: Ints) -> Ints:
    """The same day of another month, or its last day if that month is too short."""
    month = month_of(days)
    target = month + count
    return np.minimum(first_day(target) + days - first_day(month), first_day(target + 1) - 1)


def year(days: Ints) -> Ints:
    return month_of(days) // 12 + EPOCH_YEAR


def month_of_year(days: Ints) -> Ints:
    return month_of(days) % 12 + 1


def day_of_month(days: Ints) -> Ints:
    return days - first_day(month_of(days)) + 1


def day_of_year(days: Ints) -> Ints:
    return days - first_day(month_of(days) // 12 * 12) + 1


def days_since_monday(days: Ints) -> Ints:
    return (days + 3) % 7


def days_since_sunday(days: Ints) -> Ints:
    return (days + 4) % 7


def iso_year(days: Ints) -> Ints:
    return year(_thursday(days))


def iso_week(days: Ints) -> Ints:
    return (day_of_year(_thursday(days)) + 6) // 7


def _thursday(days: Ints) -> Ints:
    """An ISO week runs from Monday, and belongs to the year that holds its Thursday."""
    return days - days_since_monday(days) + 3
