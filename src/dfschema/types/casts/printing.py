"""Conversions to strings."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa

from dfschema.types import TICKS_PER_SECOND, decimals
from dfschema.types.buffers import from_text_buffers, text_buffers, to_numpy, validity
from dfschema.types.casts import _print, infinity
from dfschema.types.casts.temporal import INTERVAL_FIELDS, ticks


def printed(array: pa.Array, type: pa.DataType, loop: Callable[..., Any], *args: Any) -> pa.Array:
    offsets, data = loop(*args)
    return from_text_buffers(offsets, data, type, validity([array]))


def from_decimal(array: pa.Array, type: pa.DataType) -> pa.Array:
    scale, has_whole = array.type.scale, array.type.precision > array.type.scale
    return printed(array, type, _print.decimals, decimals.words(array), scale, has_whole)


def from_float(array: pa.Array, type: pa.DataType) -> pa.Array:
    return printed(array, type, _print.floats, to_numpy(array))


def from_binary(array: pa.Array, type: pa.DataType) -> pa.Array:
    return printed(array, type, _print.blobs, *text_buffers(array))


def from_date(array: pa.Array, type: pa.DataType) -> pa.Array:
    finite = printed(array, type, _print.dates, ticks(array))
    return infinity.restore(finite, infinity.signs(array))


def from_time(array: pa.Array, type: pa.DataType) -> pa.Array:
    """A time of day or a duration, whose hours have no bound."""
    return printed(array, type, _print.times, ticks(array), TICKS_PER_SECOND[array.type.unit])


def from_timestamp(array: pa.Array, type: pa.DataType) -> pa.Array:
    per_second, zoned = TICKS_PER_SECOND[array.type.unit], array.type.tz is not None
    finite = printed(array, type, _print.timestamps, ticks(array), per_second, zoned)
    return infinity.restore(finite, infinity.signs(array))


def from_interval(array: pa.Array, type: pa.DataType) -> pa.Array:
    fields = to_numpy(array, INTERVAL_FIELDS)
    parts = (fields[name].astype(np.int64) for name in ("months", "days", "nanos"))
    return printed(array, type, _print.intervals, *parts)
