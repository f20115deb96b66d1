"""Conversions among dates, times, timestamps and durations. The session's time zone is UTC."""

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from dfschema.types import TICKS_PER_SECOND, is_date
from dfschema.types.buffers import Mask, dtype_of, from_numpy, to_numpy, validity
from dfschema.types.casts import infinity

SECONDS_PER_DAY = 86_400
MICROS_PER_DAY = SECONDS_PER_DAY * 10**6
NANOS_PER_DAY = SECONDS_PER_DAY * 10**9

INTERVAL_FIELDS = np.dtype([("months", np.int32), ("days", np.int32), ("nanos", np.int64)])


def ticks(array: pa.Array) -> NDArray[np.int64]:
    return to_numpy(array).astype(np.int64, copy=False)


def ticks_per_day(type: pa.DataType) -> int:
    return 1 if is_date(type) else SECONDS_PER_DAY * TICKS_PER_SECOND[type.unit]


def from_ticks(
    values: NDArray[np.int64], per_day: int, type: pa.DataType, valid: Mask | None
) -> pa.Array:
    """Ticks of any unit as `type`: rounded away from zero if coarser, NULL if out of range."""
    dtype, target_per_day = dtype_of(type), ticks_per_day(type)
    if target_per_day < per_day:
        divisor = per_day // target_per_day
        whole, rest = np.divmod(values, divisor)
        values = whole + (2 * rest + (values >= 0) > divisor)
    factor = max(target_per_day // per_day, 1)
    limit = (np.iinfo(dtype).max - infinity.has_infinity(type)) // factor
    ok = (values >= -limit) & (values <= limit)
    values = (values * factor).astype(dtype, copy=False)
    return from_numpy(values, type, ok if valid is None else ok & valid)


def change_unit(array: pa.Array, type: pa.DataType) -> pa.Array:
    if ticks_per_day(array.type) == ticks_per_day(type):
        return array.view(type)
    finite = from_ticks(ticks(array), ticks_per_day(array.type), type, validity([array]))
    return infinity.restore(finite, infinity.signs(array))


def timestamp_to_date(array: pa.Array, type: pa.DataType) -> pa.Array:
    if array.type.unit == "ns":
        array = change_unit(array, pa.timestamp("us"))
    finite = from_ticks(ticks(array) // ticks_per_day(array.type), 1, type, validity([array]))
    return infinity.restore(finite, infinity.signs(array))


def timestamp_to_time(array: pa.Array, type: pa.DataType) -> pa.Array:
    # Rounding comes first, so that the last instant of a day becomes 00:00 rather than 24:00.
    if ticks_per_day(array.type) > ticks_per_day(type):
        array = change_unit(array, pa.timestamp(type.unit))
    per_day = ticks_per_day(array.type)
    finite = from_ticks(ticks(array) % per_day, per_day, type, validity([array]))
    return infinity.restore(finite, infinity.signs(array))
