"""The Parquet types that pyarrow misreads: INT96 timestamps, INTERVAL and Julian dates.

An INT96 has the range of microseconds and the precision of nanoseconds, so no Arrow type holds them
all. pyarrow's nanoseconds wrap outside the years 1677 to 2262, and its milliseconds never do. Read
both ways, a value is known exactly.
"""

from collections.abc import Container, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from dfschema.sources.leaves import leaves_of
from dfschema.types import INTERVAL, TICKS_PER_SECOND, TIMESTAMP, is_date
from dfschema.types.buffers import from_numpy, to_numpy, validity

FIRST_GREGORIAN_DAY = -141_427
"""15 October 1582."""
_JULIAN_MARCH_OF_YEAR_0 = -719_470
_NANOS_PER_MILLI = 10**6
_NANOS_PER_DAY = 86_400 * 10**9
_STORED_INTERVAL = np.dtype([("months", "<i4"), ("days", "<i4"), ("millis", "<u4")])
_ARROW_INTERVAL = np.dtype([("months", "i4"), ("days", "i4"), ("nanos", "i8")])


def as_intervals(stored: pa.Array) -> pa.Array:
    parts = to_numpy(stored, _STORED_INTERVAL)
    values = np.empty(len(parts), _ARROW_INTERVAL)
    values["months"], values["days"] = parts["months"], parts["days"]
    values["nanos"] = parts["millis"].astype(np.int64) * _NANOS_PER_MILLI
    return from_numpy(values.view(np.int64), INTERVAL, validity([stored]))


def from_julian(stored: pa.Array) -> pa.Array:
    """The same years, months and days in the Gregorian calendar, for those that came before it."""
    type, ticks = stored.type, to_numpy(stored)
    ticks_a_day = 1 if is_date(type) else 86_400 * TICKS_PER_SECOND[type.unit]
    days = ticks.astype(np.int64) // ticks_a_day
    # From March on, the calendars differ by the centuries that are no leap years in the new one.
    years = (4 * (days - _JULIAN_MARCH_OF_YEAR_0) + 3) // 1_461
    shifts = (years // 100 - years // 400 - 2) * (days < FIRST_GREGORIAN_DAY)
    return from_numpy((ticks - shifts * ticks_a_day).astype(ticks.dtype), type, validity([stored]))


class Milliseconds:
    """The second reading of a row group's INT96 leaves, handed out in step with the first."""

    def __init__(self, leaves: Sequence[int], table: pa.Table | None = None) -> None:
        columns = () if table is None else table.columns
        arrays = (leaf for each in columns for leaf in leaves_of(each.combine_chunks()))
        self._unread = dict(zip(leaves, map(to_numpy, arrays), strict=True))

    def take(self, leaf: int, count: int) -> NDArray[np.int64]:
        unread = self._unread.get(leaf, np.empty(0, np.int64))
        self._unread[leaf] = unread[count:]
        return unread[:count]


class Int96(NamedTuple):
    """The two readings of some values."""

    wrapped: pa.Array
    millis: NDArray[np.int64]

    def has_nanoseconds(self) -> bool:
        return self._any((self._nanos_of_milli() % 1000 != 0) & ~self._overflowed())

    def exceeds_nanoseconds(self) -> bool:
        return self._any(to_numpy(self.wrapped) // _NANOS_PER_MILLI != self.millis)

    def as_microseconds(self) -> pa.Array:
        nanos = self._nanos_of_milli()
        micros = self.millis * 1000 + nanos // 1000
        for row in self._rows(self._overflowed()):
            micros[row] = _unwrapped(int(self.millis[row]) * _NANOS_PER_MILLI + int(nanos[row]))
        return from_numpy(micros, TIMESTAMP, validity([self.wrapped]))

    def _nanos_of_milli(self) -> NDArray[np.int64]:
        nanos: NDArray[np.int64] = to_numpy(self.wrapped) - self.millis * _NANOS_PER_MILLI
        return nanos

    def _overflowed(self) -> NDArray[np.bool_]:
        return self.millis > 2**63 // 1000

    def _rows(self, mask: NDArray[np.bool_]) -> Iterator[int]:
        return iter(np.flatnonzero(validity([self.wrapped], mask)))  # type: ignore[arg-type]

    def _any(self, mask: NDArray[np.bool_]) -> bool:
        return next(self._rows(mask), None) is not None


def _unwrapped(nanos: int) -> int:
    """The microseconds of a value whose day and time are negative, and were read as unsigned.

    Spark writes those before 4713 BC, and also after the year 287,000, where its sum overflows.
    """
    nanos -= 2**32 * _NANOS_PER_DAY + (2**64 if nanos % 1000 else 0)
    micros = nanos // 1000
    if not -(2**64) < micros < 0:
        raise ValueError("an INT96 timestamp is out of range")
    return (micros + 2**63) % 2**64 - 2**63


def is_from_spark(keys: Container[bytes], writer: str) -> bool:
    """Spark's timestamps are microseconds. Other writers copy its metadata, but not its name."""
    return writer.startswith("parquet-mr") and b"org.apache.spark.version" in keys
