"""Smooths a series, and fills its gaps."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from dfschema import compute as pc
from dfschema import types
from dfschema.functions.aggregate.entry import Setting
from dfschema.functions.aggregate.states import doubles
from dfschema.functions.signature import Signature
from dfschema.functions.window.entry import WindowFunction, WindowInput
from dfschema.kernels import _windows
from dfschema.kernels.buckets import Floats
from dfschema.kernels.windows import Picked, Window
from dfschema.kernels.words import Words
from dfschema.types import DOUBLE, HUGEINT
from dfschema.types.buffers import Mask, bitmap, dtype_of, from_numpy, to_numpy, validity
from dfschema.types.casts import infinity

_WIDE = pa.decimal256(40, 0)
_ALPHA = Setting("alpha", "above 0 and at most 1", lambda x: x is not None and 0 < x <= 1)


def _ewm_avg(window: Window, given: WindowInput) -> Picked:
    values, starts = to_numpy(given.args[0]), window.partitions.starts
    means = np.frombuffer(pa.allocate_buffer(values.nbytes), np.float64)
    valid = _windows.weighted_means(values, validity(given.args), starts, given.settings[0], means)
    return Picked(from_numpy(means, DOUBLE, None if valid.all() else valid), None)


def is_on_a_line(type: pa.DataType) -> bool:
    """Whether there are points between two values of the type."""
    is_instant = types.is_date(type) or types.is_timestamp(type) or types.is_time(type)
    return is_instant or types.is_numeric(type)


def _fill_type(given: Sequence[pa.DataType]) -> Signature | None:
    return Signature(given, given[0]) if len(given) == 1 and is_on_a_line(given[0]) else None


def _finite(values: pa.Array) -> Mask:
    if types.is_float(values.type):
        finite = np.isfinite(to_numpy(values))
    elif infinity.has_infinity(values.type):
        finite = np.abs(to_numpy(values)) != infinity.infinite_ticks(values.type)
    else:
        finite = np.ones(len(values), np.bool_)
    valid: Mask | None = validity([values], finite)
    assert valid is not None
    return valid


def _fill(window: Window, given: WindowInput) -> Picked:
    """A NULL goes on the line through the finite values on each side, or else the nearest two."""
    (values,) = given.args
    valid = validity([values])
    if valid is None:
        return Picked(values, None)
    keys = given.key() if given.key else pa.arange(0, len(values))
    has_key = np.tile(_finite(keys), len(values) // len(keys))
    points, gaps = np.flatnonzero(_finite(values) & has_key), np.flatnonzero(~valid & has_key)
    bounds = window.partitions.bounds
    partitions, edges = bounds.searchsorted(gaps, "right") - 1, points.searchsorted(bounds)
    first, last = edges[partitions], edges[partitions + 1] - 1
    gaps, first, last = (each[first <= last] for each in (gaps, first, last))
    before = np.maximum(np.minimum(points.searchsorted(gaps) - 1, last - 1), first)
    lows, highs = points[before], points[np.minimum(before + 1, last)]
    own, low, high = (keys.take(each % len(keys)) for each in (gaps, lows, highs))
    span = _distance(low, high)
    with np.errstate(all="ignore"):
        shares = np.where(span == 0, 0, _distance(low, own) / span)
        found = _on_line(values.take(lows), values.take(highs), shares)
    return Picked(_replaced(values, gaps, found), None)


def _replaced(values: pa.Array, rows: Words, found: pa.Array) -> pa.Array:
    cell = f"V{values.type.byte_width}"
    cells, valid = to_numpy(values, cell).copy(), validity([values])
    assert valid is not None
    cells[rows] = to_numpy(found, cell)
    valid[rows] = True if (has_value := validity([found])) is None else has_value
    return pa.Array.from_buffers(values.type, len(cells), [bitmap(valid), pa.py_buffer(cells)])


def _whole_type(type: pa.DataType) -> pa.DataType:
    """That of the units in which an exact value is stored."""
    return HUGEINT if types.is_decimal(type) else pa.from_numpy_dtype(dtype_of(type))


def _units(values: pa.Array) -> pa.Array:
    return values.view(_whole_type(values.type)).cast(_WIDE)


def _distance(start: pa.Array, stop: pa.Array) -> Floats:
    """Exact values are subtracted first, so that the digits which they share cost nothing."""
    if types.is_decimal(start.type):
        return to_numpy(pc.subtract(_units(stop), _units(start)).cast(DOUBLE))
    one: NDArray[Any] = to_numpy(start)
    other: NDArray[Any] = to_numpy(stop)
    if types.is_float(start.type):
        return np.asarray(other.astype(np.float64) - one)
    size = np.maximum(one, other).astype(np.uint64) - np.minimum(one, other).astype(np.uint64)
    return np.asarray(np.where(one <= other, 1.0, -1.0) * size)


def _on_line(low: pa.Array, high: pa.Array, shares: Floats) -> pa.Array:
    """Exact types round as in DuckDB: towards zero between the two, and else to the nearest."""
    type, steps = low.type, _distance(low, high) * shares
    if types.is_float(type):
        return from_numpy((to_numpy(low) + steps).astype(dtype_of(type)), type)
    start = _units(low)
    inside = np.where(to_numpy(start.cast(DOUBLE)) + steps < 0, np.ceil(steps), np.floor(steps))
    steps = np.where((shares >= 0) & (shares <= 1), inside, np.rint(steps))
    units = pc.add(start, from_numpy(steps, DOUBLE, np.abs(steps) < 1e39).cast(_WIDE))
    if types.is_decimal(type):
        least, most = 1 - 10**type.precision, 10**type.precision - 1
    elif types.is_time(type):
        least, most = 0, int(np.timedelta64(1, "D") // np.timedelta64(1, type.unit)) - 1
    else:
        least, most = int(np.iinfo(dtype_of(type)).min), int(np.iinfo(dtype_of(type)).max)
    ends = (pa.scalar(each, _WIDE) for each in (least, most))
    fits = pc.and_(pc.greater_equal(units, next(ends)), pc.less_equal(units, next(ends)))
    return pc.if_else(fits, units, None).cast(_whole_type(type)).view(type)


FUNCTIONS = (
    WindowFunction("ewm_avg", partial(doubles, 2), _ewm_avg, is_running=True, setting=_ALPHA),
    WindowFunction("fill", _fill_type, _fill, reads_key=True),
)
