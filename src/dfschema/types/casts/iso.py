"""Numbers, dates and intervals as files have them, which is as CAST prints them but for ISO 8601.

A timestamp has a `T`, and its zone's offset. A year before 1 has a sign, and not `(BC)`.
"""

from decimal import Decimal

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from dfschema import compute as pc
from dfschema import types
from dfschema.types import TICKS_PER_SECOND, VARCHAR, decimals
from dfschema.types.buffers import to_numpy
from dfschema.types.casts import _print, infinity, printing
from dfschema.types.casts.temporal import ticks

# Zone rules are looked up no further from 1970 than this many seconds, about 8,000 years.
_ZONE_HORIZON = 250 * 10**9
_NON_FINITE = {"nan": "NaN", "-nan": "NaN", "inf": "Infinity", "-inf": "-Infinity"}


def to_text(array: pa.Array) -> pa.Array:
    type = array.type
    if types.is_float(type):
        texts = printing.from_float(array, VARCHAR)
        for old, new in () if np.isfinite(to_numpy(array)).all() else _NON_FINITE.items():
            texts = pc.if_else(pc.equal(texts, old), new, texts)
        return texts
    if types.is_decimal(type):
        return printing.printed(
            array, VARCHAR, _print.decimals, decimals.words(array), type.scale, True
        )
    if types.is_time(type):
        return printing.from_time(array, VARCHAR)
    if types.is_date(type):
        texts = printing.printed(array, VARCHAR, _print.dates, ticks(array), True)
    elif types.is_timestamp(type):
        per_second, given = TICKS_PER_SECOND[type.unit], ticks(array)
        offsets = _utc_offsets(given // per_second, type.tz) if type.tz else None
        texts = printing.printed(array, VARCHAR, _print.iso_timestamps, given, per_second, offsets)
    elif types.is_interval(type):
        return pa.array([parts and _period(*parts) for parts in array.to_pylist()], VARCHAR)
    elif types.is_duration(type):
        counts = array.view(types.BIGINT).to_pylist()
        return pa.array([e if e is None else _period(0, 0, e, type.unit) for e in counts], VARCHAR)
    elif pa.types.is_decimal(type):  # Arrow's own cast would give these an exponent.
        return pa.array([e if e is None else f"{e:f}" for e in array.to_pylist()], VARCHAR)
    else:
        return array.cast(VARCHAR)
    return infinity.restore(texts, infinity.signs(array))


def _utc_offsets(seconds: NDArray[np.int64], zone: str) -> NDArray[np.int64]:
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
