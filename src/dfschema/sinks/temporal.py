"""Spells dates, times and intervals in ISO 8601, over the whole range of their Arrow types.

CAST spells times of day and infinities, and numpy dates, since CAST has no ISO form for years
before 1. Arrow's own cast gives up after the year 32767 and drops the seconds of a zone's offset.
"""

from decimal import Decimal
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from dfschema.types import TICKS_PER_SECOND, VARCHAR
from dfschema.types.buffers import from_numpy
from dfschema.types.casts import cast_array, infinity
from dfschema.types.casts.temporal import SECONDS_PER_DAY, ticks

# Zone rules are looked up no further from 1970 than this many seconds, about 8,000 years.
_ZONE_HORIZON = 250 * 10**9


def as_text(array: pa.Array) -> list[str | None]:
    type = array.type
    if pa.types.is_interval(type):
        return [parts and _period(*parts) for parts in array.to_pylist()]
    if pa.types.is_time(type):
        texts = _cast(array)
    elif pa.types.is_duration(type):
        texts = [_period(0, 0, each, type.unit) for each in ticks(array).tolist()]
    elif pa.types.is_date(type):
        texts = _dates(ticks(array) // (1 if pa.types.is_date32(type) else SECONDS_PER_DAY * 1000))
    else:
        texts = _timestamps(ticks(array), type.unit, type.tz)
    if (signs := infinity.signs(array)) is not None:
        texts = _cast(infinity.restore(pa.array(texts, VARCHAR), signs))
    is_valid = array.is_valid().to_pylist()
    return [text if valid else None for text, valid in zip(texts, is_valid, strict=True)]


def _cast(array: pa.Array) -> list[str]:
    return list(cast_array(array, VARCHAR).to_pylist())


def _dates(days: NDArray[np.int64]) -> list[str]:
    return list(np.datetime_as_string(days.astype("datetime64[D]")).tolist())


def _timestamps(ticks: NDArray[np.int64], unit: str, zone: str | None) -> list[str]:
    seconds, fractions = np.divmod(ticks, TICKS_PER_SECOND[unit])
    offsets = _utc_offsets(seconds, zone)
    days, seconds = np.divmod(seconds + offsets, SECONDS_PER_DAY)
    clocks = _cast(from_numpy(seconds * TICKS_PER_SECOND[unit] + fractions, pa.duration(unit)))
    zones = map(_offset, offsets.tolist()) if zone else [""] * len(ticks)
    return list(map("{}T{}{}".format, _dates(days), clocks, zones))


@cache
def _offset(seconds: int) -> str:
    (size,) = _cast(pa.array([seconds], pa.duration("s")))
    return ("+" if seconds > 0 else "") + size.removesuffix(":00") if seconds else "Z"


def _utc_offsets(seconds: NDArray[np.int64], zone: str | None) -> NDArray[np.int64]:
    if not zone:
        return np.zeros_like(seconds)
    instants = seconds.clip(-_ZONE_HORIZON, _ZONE_HORIZON)
    try:
        local = pc.local_timestamp(pa.array(instants, pa.timestamp("s", zone)))
    except pa.ArrowInvalid:  # This machine does not know the zone. UTC names the same instant.
        return np.zeros_like(seconds)
    offsets: NDArray[np.int64] = ticks(local) - instants
    return offsets


def _period(months: int, days: int, ticks: int, unit: str = "ns") -> str:
    date = (f"{months}M" if months else "") + (f"{days}D" if days else "")
    seconds = Decimal(ticks) / TICKS_PER_SECOND[unit]
    return f"P{date}T{seconds:f}S" if ticks or not date else f"P{date}"
