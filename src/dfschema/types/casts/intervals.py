"""Intervals as numpy arrays, and the conversions to and from them."""

from typing import NamedTuple, TypeAlias

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from dfschema.types import INTERVAL
from dfschema.types.buffers import Mask, from_numpy, to_numpy, validity
from dfschema.types.casts.temporal import (
    INTERVAL_FIELDS,
    MICROS_PER_DAY,
    change_unit,
    from_ticks,
    ticks,
)
from dfschema.types.casts.units import DAYS_PER_MONTH

Ints: TypeAlias = NDArray[np.int64]
Floats: TypeAlias = NDArray[np.float64]

MAX_INT64 = 2**63 - 1
MAX_MICROS = MAX_INT64 // 1_000
"""The longest time part of an interval, which Arrow counts in nanoseconds."""


def truncated(values: Ints, divisor: int | Ints) -> Ints:
    """Division toward zero, where numpy's goes down."""
    quotients: Ints = (values - np.fmod(values, divisor)) // divisor
    return quotients


class Intervals(NamedTuple):
    """Months and days vary in length, so each is counted apart from the time."""

    months: Ints
    days: Ints
    micros: Ints

    @classmethod
    def of(cls, array: pa.Array) -> "Intervals":
        fields = to_numpy(array, INTERVAL_FIELDS)
        months, days = fields["months"].astype(np.int64), fields["days"].astype(np.int64)
        return cls(months, days, truncated(fields["nanos"], 1_000))

    def __neg__(self) -> "Intervals":
        return Intervals(-self.months, -self.days, -self.micros)

    def in_range(self) -> Mask:
        months, days, micros = self
        narrow: Mask = (months == months.astype(np.int32)) & (days == days.astype(np.int32))
        return narrow & (micros >= -MAX_MICROS) & (micros <= MAX_MICROS)

    def to_arrow(self, valid: Mask | None = None) -> pa.Array:
        fields = np.empty(np.broadcast(*self).size, INTERVAL_FIELDS)
        fields["months"], fields["days"] = self.months, self.days
        fields["nanos"] = self.micros * 1_000
        return from_numpy(fields.view(np.int64), INTERVAL, valid)


def from_duration(array: pa.Array, type: pa.DataType) -> pa.Array:
    nanos = change_unit(array, pa.duration("ns"))
    intervals = np.zeros(len(array), INTERVAL_FIELDS)
    intervals["nanos"] = ticks(nanos)
    return from_numpy(intervals.view(np.int64), type, validity([nanos]))


def to_duration(array: pa.Array, type: pa.DataType) -> pa.Array:
    """The length by which intervals compare: a month is 30 days, and a day 24 hours."""
    months, days, micros = Intervals.of(array)
    days = days + months * DAYS_PER_MONTH
    ok = np.abs(days) <= (MAX_INT64 - MAX_MICROS) // MICROS_PER_DAY
    return from_ticks(days * MICROS_PER_DAY + micros, MICROS_PER_DAY, type, validity([array], ok))


def fit_durations(array: pa.Array) -> bool:
    """Whether the intervals are whole microseconds, without months."""
    fields = to_numpy(array, INTERVAL_FIELDS)
    misfits = validity([array], (fields["months"] != 0) | (fields["nanos"] % 1_000 != 0))
    return misfits is None or not misfits.any()
