"""Spells dates, times and intervals in ISO 8601, over the whole range of their Arrow types.

Arrow's own cast gives up after the year 32767 and drops the seconds of a zone's offset.
"""

from collections.abc import Iterator
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

_DIGITS = {"s": 0, "ms": 3, "us": 6, "ns": 9}
# Zone rules are looked up no further from 1970 than this many seconds, about 8,000 years.
_ZONE_HORIZON = 250 * 10**9


def as_text(array: pa.Array) -> list[str | None]:
    type = array.type
    if pa.types.is_interval(type):
        return [None if parts is None else _interval(*parts) for parts in array.to_pylist()]
    storage = array.view(pa.int32() if type.bit_width == 32 else pa.int64())
    ticks = storage.fill_null(0).to_numpy().astype(np.int64)
    if pa.types.is_date(type):
        days = ticks if pa.types.is_date32(type) else ticks // 86_400_000
        texts = np.datetime_as_string(days.astype("datetime64[D]")).tolist()
    elif pa.types.is_timestamp(type):
        texts = _timestamps(ticks, _DIGITS[type.unit], type.tz)
    elif pa.types.is_time(type):
        texts = (_time(tick, _DIGITS[type.unit]) for tick in ticks.tolist())
    else:
        texts = (f"PT{_seconds(tick, _DIGITS[type.unit])}S" for tick in ticks.tolist())
    is_valid = array.is_valid().to_pylist()
    return [text if valid else None for text, valid in zip(texts, is_valid, strict=True)]


def _timestamps(ticks: NDArray[np.int64], digits: int, zone: str | None) -> Iterator[str]:
    seconds, fractions = np.divmod(ticks, 10**digits)
    offsets = _utc_offsets(seconds, zone)
    clocks = np.datetime_as_string((seconds + offsets).astype("datetime64[s]"))
    for clock, fraction, offset in zip(
        clocks.tolist(), fractions.tolist(), offsets.tolist(), strict=True
    ):
        yield clock + _fraction(fraction, digits) + (_offset(offset) if zone else "")


def _utc_offsets(seconds: NDArray[np.int64], zone: str | None) -> NDArray[np.int64]:
    if not zone:
        return np.zeros_like(seconds)
    instants = seconds.clip(-_ZONE_HORIZON, _ZONE_HORIZON)
    try:
        local = pc.local_timestamp(pa.array(instants, pa.timestamp("s", zone)))
    except pa.ArrowInvalid:  # This machine does not know the zone. UTC names the same instant.
        return np.zeros_like(seconds)
    offsets: NDArray[np.int64] = local.view(pa.int64()).to_numpy() - instants
    return offsets


@cache
def _offset(seconds: int) -> str:
    if seconds == 0:
        return "Z"
    return ("-" if seconds < 0 else "+") + _time(abs(seconds), 0).removesuffix(":00")


def _time(ticks: int, digits: int) -> str:
    seconds, fraction = divmod(ticks, 10**digits)
    clock = f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}"
    return clock + _fraction(fraction, digits)


def _interval(months: int, days: int, nanoseconds: int) -> str:
    date = (f"{months}M" if months else "") + (f"{days}D" if days else "")
    return f"P{date}T{_seconds(nanoseconds, 9)}S" if nanoseconds or not date else f"P{date}"


def _seconds(ticks: int, digits: int) -> str:
    seconds, fraction = divmod(abs(ticks), 10**digits)
    return f"{'-' if ticks < 0 else ''}{seconds}{_fraction(fraction, digits)}"


def _fraction(ticks: int, digits: int) -> str:
    return f".{ticks:0{digits}}".rstrip("0") if ticks else ""
