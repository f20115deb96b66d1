"""Quantiles: the value at a place in a bucket's order, or one between two neighbours there."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from dfschema import compute as pc
from dfschema import types
from dfschema.kernels import _members
from dfschema.kernels.buckets import Buckets, Frames, Groups
from dfschema.kernels.sorting import order_key
from dfschema.kernels.words import Words, decimal_halves
from dfschema.types import BIGINT, DOUBLE, HUGEINT
from dfschema.types.buffers import (
    Mask,
    dtype_of,
    from_mask,
    from_numpy,
    rows_equal_to,
    to_numpy,
    validity,
)
from dfschema.types.casts import cast_array
from dfschema.types.casts.intervals import Intervals, truncated
from dfschema.types.casts.temporal import MICROS_PER_DAY

Shares: TypeAlias = NDArray[np.float64]

_WIDE = pa.decimal256(40, 0)
_JUST_UNDER_ONE = 1 - 2**-51


class _Ranking:
    """The values of each bucket in order, without NULLs."""

    def __init__(
        self, buckets: Buckets, values: pa.Array, mask: Mask | None, descending: bool
    ) -> None:
        self._valid = validity([values], mask)
        self.counts = buckets.count(self._valid)
        self._buckets = buckets
        self._values = values
        self._descending = descending

    def at(self, *places: Words) -> list[pa.Array]:
        """For each of `places`, which count from zero, a value a bucket: NULL if it is empty."""
        if not self.counts.any():
            return [pa.nulls(len(self.counts), self._values.type) for _ in places]
        rows = self._rows(np.stack(places))
        return [self._values.take(from_numpy(each, BIGINT, self.counts > 0)) for each in rows]

    def _rows(self, places: Words) -> Words:
        buckets, keys = self._buckets, np.ascontiguousarray(order_key(self._values))
        keys = ~keys if self._descending else keys
        if isinstance(buckets, Groups):
            return _members.nth(keys, *buckets.members(self._valid), places)
        return buckets.nth(keys, self._valid, places)


def discrete(fraction: float, buckets: Buckets, values: pa.Array, mask: Mask | None) -> pa.Array:
    """The first value that has at least `fraction` of the bucket at or before it."""
    ranking = _Ranking(buckets, values, mask, descending=np.signbit(fraction).item())
    # As doubles, 100 * 0.55 is a little more than 55.
    reached = np.ceil(ranking.counts * abs(fraction) * _JUST_UNDER_ONE)
    return ranking.at(np.maximum(reached.astype(np.int64), 1) - 1)[0]


def continuous(
    fraction: float, buckets: Buckets, values: pa.Array, mask: Mask | None, type: pa.DataType
) -> pa.Array:
    """The point that lies `fraction` of the way from the bucket's first place to its last."""
    ranking = _Ranking(buckets, values, mask, descending=np.signbit(fraction).item())
    places = np.maximum(ranking.counts - 1, 0) * abs(fraction)
    before, after = np.floor(places).astype(np.int64), np.ceil(places).astype(np.int64)
    low, high = (cast_array(each, type) for each in ranking.at(before, after))
    return _between(low, high, places - before)


def median_gap(frames: Frames, values: pa.Array, mask: Mask | None, centres: pa.Array) -> pa.Array:
    """The median distance of each frame's values from its centre, without listing the frame.

    The nearest values are neighbours in sorted order, so a binary search finds where they start.
    """
    ranking = _Ranking(frames, values, mask, descending=False)
    last = np.maximum(ranking.counts - 1, 0)

    def gaps(*places: Words) -> list[pa.Array]:
        return [
            pc.abs(pc.subtract(each, centres)).cast(values.type) for each in ranking.at(*places)
        ]

    # The run of `reach + 1` nearest values starts at `low`.
    reach, low, high = last // 2, np.zeros_like(last), last - last // 2
    while (is_open := low < high).any():
        middle = (low + high) // 2
        first, beyond = ranking.at(middle, np.minimum(middle + reach + 1, last))
        is_further = pc.greater(pc.subtract(centres, first), pc.subtract(beyond, centres))
        moves = rows_equal_to(True, is_further, len(last))
        low, high = np.where(is_open & moves, middle + 1, low), np.where(moves, high, middle)
    high = low + reach
    start, end, before, after = gaps(low, high, np.maximum(low - 1, 0), np.minimum(high + 1, last))
    within = _greater(start, end)
    before = pc.if_else(from_mask(low > 0), before, after)
    after = pc.if_else(from_mask(high < last), after, before)
    return _between(within, pc.min_element_wise(before, after), last % 2 / 2)


def _greater(one: pa.Array, other: pa.Array) -> pa.Array:
    """NaN is the greatest."""
    return pc.if_else(
        from_mask(order_key(pa.concat_arrays([one, other])).reshape(2, -1).argmax(0) == 0),
        one,
        other,
    )


def _between(low: pa.Array, high: pa.Array, share: Shares) -> pa.Array:
    with np.errstate(all="ignore"):
        between = _interpolator(low.type)(low, high, share)
    return pc.if_else(from_mask(share == 0), low, between)


def _interpolator(type: pa.DataType) -> Callable[[pa.Array, pa.Array, Shares], pa.Array]:
    """Each rounds as DuckDB does for its types."""
    if types.is_decimal(type):
        return _between_decimals if type.precision <= 18 else _between_wide_decimals
    if types.is_interval(type):
        return _between_intervals
    return _between_floats if types.is_float(type) else _between_ticks


def _between_floats(low: pa.Array, high: pa.Array, share: Shares) -> pa.Array:
    """Weighs the ends, since the gap to an infinity would give NaN."""
    point = to_numpy(low) * (1 - share) + to_numpy(high) * share
    return from_numpy(point.astype(dtype_of(low.type)), low.type)


def _between_ticks(low: pa.Array, high: pa.Array, share: Shares) -> pa.Array:
    start, stop = to_numpy(low), to_numpy(high)
    # The gap may need all 64 bits. The sum then wraps around, to the right value.
    gap = (np.maximum(start, stop) - np.minimum(start, stop)).view(np.uint64)
    step = np.minimum((gap * share + 0.5).astype(np.uint64), gap).view(np.int64)
    return from_numpy(np.where(start <= stop, start + step, start - step), low.type)


def _between_intervals(low: pa.Array, high: pa.Array, share: Shares) -> pa.Array:
    start, stop = (cast_array(each, types.DURATION) for each in (low, high))
    micros = to_numpy(_between_ticks(start, stop, share))
    days = truncated(micros, MICROS_PER_DAY)
    return Intervals(np.zeros_like(days), days, micros - days * MICROS_PER_DAY).to_arrow()


def _between_decimals(low: pa.Array, high: pa.Array, share: Shares) -> pa.Array:
    (start, _), (stop, _) = decimal_halves(low), decimal_halves(high)
    point = start + (stop.astype(np.float64) - start) * share
    # A double lacks some integers of 18 digits, so rounding might carry the point past an end.
    units = np.clip(point.astype(np.int64), np.minimum(start, stop), np.maximum(start, stop))
    return from_numpy(np.stack([units, units >> 63], axis=1), low.type)


def _between_wide_decimals(low: pa.Array, high: pa.Array, share: Shares) -> pa.Array:
    """Only the step from `low` is a double, so that the digits which the ends share survive."""
    start, stop = (each.view(HUGEINT).cast(_WIDE) for each in (low, high))
    gap = pc.subtract(stop, start).cast(DOUBLE)
    step = pc.trunc(pc.multiply(gap, from_numpy(share, DOUBLE))).cast(_WIDE)
    return pc.add(start, step).cast(HUGEINT).view(low.type)
