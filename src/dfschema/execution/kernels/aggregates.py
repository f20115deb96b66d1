"""The aggregates, each in three steps: rows to states, states to states, and states to results.

`expr.aggregates` has their types. The state of a bucket without rows merges as nothing.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from dfschema import types
from dfschema.errors import ExecutionError
from dfschema.expr.aggregates import (
    MOMENTS,
    QUANTILES,
    exact_total,
    interpolates,
    quantile_fraction,
)
from dfschema.expr.nodes import AggregateCall
from dfschema.kernels import means, quantiles
from dfschema.kernels._hashing import rows_by_number
from dfschema.kernels._reduce import Combiner
from dfschema.kernels.buckets import Buckets, Groups
from dfschema.kernels.keys import KeyTable, Numbers
from dfschema.kernels.sorting import order_key
from dfschema.kernels.words import Words
from dfschema.types import BIGINT, DOUBLE, type_name
from dfschema.types.buffers import Mask, from_numpy, to_numpy, validity
from dfschema.types.casts import cast_array

Floats: TypeAlias = NDArray[np.float64]
Start: TypeAlias = Callable[[Buckets, Sequence[pa.Array], Mask | None], pa.Array]
Compute: TypeAlias = Callable[[Buckets, Sequence[pa.Array], Mask | None, pa.DataType], pa.Array]


class Aggregator(NamedTuple):
    start: Start
    """A state for each bucket, from the arguments of the rows in the mask, or of all rows."""
    merge: Callable[[Groups, pa.Array], pa.Array]
    finish: Callable[[pa.Array, pa.DataType], pa.Array]
    direct: Compute | None = None
    """Rows to results, for an aggregate whose states are as large as its buckets."""

    def compute(
        self, buckets: Buckets, args: Sequence[pa.Array], mask: Mask | None, type: pa.DataType
    ) -> pa.Array:
        """The results, where all the rows of each bucket are at hand."""
        if self.direct:
            return self.direct(buckets, args, mask, type)
        return self.finish(self.start(buckets, args, mask), type)


def aggregator(call: AggregateCall) -> Aggregator:
    plain = _quantile(call) if call.name in QUANTILES else _AGGREGATORS[call.name]
    if not call.distinct:
        return plain
    return _collecting(partial(_collect, distinct=True), plain.compute)


def _unchanged(state: pa.Array, type: pa.DataType) -> pa.Array:
    return state


def _self_merging(
    start: Start, finish: Callable[[pa.Array, pa.DataType], pa.Array] = _unchanged
) -> Aggregator:
    """For an aggregate whose states merge as its arguments do."""
    return Aggregator(start, lambda groups, states: start(groups, [states], None), finish)


def _count(buckets: Buckets, args: Sequence[pa.Array], mask: Mask | None) -> pa.Array:
    return from_numpy(buckets.count(validity(args, mask)), BIGINT)


def _add_counts(groups: Groups, counts: pa.Array) -> pa.Array:
    # Doubles count exactly up to 2**53.
    totals = np.bincount(groups.numbers, to_numpy(counts), groups.size)
    return from_numpy(totals.astype(np.int64), BIGINT)


def _sum(buckets: Buckets, args: Sequence[pa.Array], mask: Mask | None) -> pa.Array:
    (values,), valid = args, validity(args, mask)
    if types.is_float(values.type):
        states = to_numpy(values, np.int64).reshape(-1, 1)
        return _array(DOUBLE, *buckets.reduce(Combiner.FLOAT_SUM, states, valid))
    if types.is_decimal(values.type):
        states = to_numpy(values, np.int64).reshape(-1, 2)
    else:
        integers = to_numpy(values)
        states = np.empty((len(values), 2), np.int64)
        states[:, 0] = integers
        states[:, 1] = -1 * (integers < 0)
    try:
        return _array(exact_total(values.type), *buckets.reduce(Combiner.EXACT_SUM, states, valid))
    except OverflowError:
        raise _overflow(exact_total(values.type)) from None


def _finish_sum(total: pa.Array, type: pa.DataType) -> pa.Array:
    try:
        if types.is_decimal(type):
            total.validate(full=True)
        return total if total.type == type else total.cast(type)
    except pa.ArrowInvalid:
        raise _overflow(type) from None


def _overflow(type: pa.DataType) -> ExecutionError:
    return ExecutionError(f"Overflow in sum: the total does not fit {type_name(type)}")


def _avg(buckets: Buckets, args: Sequence[pa.Array], mask: Mask | None) -> pa.Array:
    totals = [_sum(buckets, [each], mask) for each in means.summands(args[0])]
    return _totals_and_count(totals, _count(buckets, args, mask))


def _merge_avg(groups: Groups, states: pa.Array) -> pa.Array:
    *totals, counts = states.flatten()
    merged = [_sum(groups, [each], None) for each in totals]
    return _totals_and_count(merged, _add_counts(groups, counts))


def _totals_and_count(totals: list[pa.Array], counts: pa.Array) -> pa.Array:
    return pa.StructArray.from_arrays([*totals, counts], list(map(str, range(len(totals) + 1))))


def _finish_avg(states: pa.Array, type: pa.DataType) -> pa.Array:
    *parts, counts = states.flatten()
    if type != DOUBLE:
        return means.temporal_mean(parts, counts, type)
    (totals,) = parts
    if not types.is_decimal(totals.type):
        return pc.divide(totals, counts.cast(DOUBLE))
    # One division of two whole numbers rounds once, so that equal averages come out equal.
    units = cast_array(totals.view(types.HUGEINT), DOUBLE)
    return pc.divide(units, from_numpy(to_numpy(counts) * 10.0**totals.type.scale, DOUBLE))


def _extreme(
    greatest: bool, buckets: Buckets, args: Sequence[pa.Array], mask: Mask | None
) -> pa.Array:
    return args[0].take(_extreme_rows(greatest, buckets, args, mask))


def _extreme_rows(
    greatest: bool, buckets: Buckets, args: Sequence[pa.Array], mask: Mask | None
) -> pa.Array:
    """By the last argument."""
    keys = order_key(args[-1])
    return _least_rows(buckets, ~keys if greatest else keys, validity(args, mask))


def _least_rows(buckets: Buckets, keys: Words, valid: Mask | None) -> pa.Array:
    """Each bucket's first row with its least key, or NULL."""
    states = np.stack([keys, np.arange(len(keys))], axis=1)
    best, found = buckets.reduce(Combiner.LEAST, states, valid)
    return from_numpy(best[:, 1].copy(), BIGINT, found)


def _any_value(buckets: Buckets, args: Sequence[pa.Array], mask: Mask | None) -> pa.Array:
    (values,) = args
    return values.take(_least_rows(buckets, np.zeros(len(values), np.int64), validity(args, mask)))


def _at_extreme(greatest: bool) -> Aggregator:
    def start(buckets: Buckets, args: Sequence[pa.Array], mask: Mask | None) -> pa.Array:
        rows = _extreme_rows(greatest, buckets, args, mask)
        return pa.StructArray.from_arrays([each.take(rows) for each in args], ["value", "key"])

    return Aggregator(
        start,
        lambda groups, states: start(groups, states.flatten(), None),
        lambda states, _: states.flatten()[0],
    )


def _count_if(buckets: Buckets, args: Sequence[pa.Array], mask: Mask | None) -> pa.Array:
    return _sum(buckets, [args[0].cast(BIGINT)], mask)


def _moments(buckets: Buckets, args: Sequence[pa.Array], mask: Mask | None) -> pa.Array:
    states = np.zeros((len(args[0]), 6))
    states[:, 0], states[:, 1], states[:, 2] = 1.0, to_numpy(args[0]), to_numpy(args[-1])
    valid = validity(args, mask)
    return _array(MOMENTS, *buckets.reduce(Combiner.MOMENTS, states.view(np.int64), valid))


def _merge_moments(groups: Groups, states: pa.Array) -> pa.Array:
    words = to_numpy(states, np.int64).reshape(-1, 6)
    return _array(MOMENTS, *groups.reduce(Combiner.MOMENTS, words, validity([states])))


class _Moments(NamedTuple):
    rows: Floats
    mean_x: Floats
    mean_y: Floats
    squares_x: Floats
    squares_y: Floats
    products: Floats

    def covariance(self, divisor: Floats) -> Floats:
        # One row has no products to show that it is not finite.
        finite = np.isfinite(self.mean_x) & np.isfinite(self.mean_y)
        return np.where(finite, self.products / divisor, np.nan)

    def correlation(self) -> Floats:
        spreads: Floats = np.sqrt(self.squares_x / self.rows) * np.sqrt(self.squares_y / self.rows)
        return self.covariance(self.rows) / spreads


def _statistic(formula: Callable[[_Moments], Floats], least_rows: int) -> Aggregator:
    def finish(states: pa.Array, type: pa.DataType) -> pa.Array:
        moments = _Moments(*to_numpy(states, np.float64).reshape(-1, 6).T)
        with np.errstate(all="ignore"):
            values = formula(moments)
        return from_numpy(values, DOUBLE, validity([states], moments.rows >= least_rows))

    return Aggregator(_moments, _merge_moments, finish)


def _array(type: pa.DataType, words: NDArray[np.int64], valid: Mask) -> pa.Array:
    return from_numpy(words, type, None if valid.all() else valid)


def _collecting(collect: Start, compute: Compute) -> Aggregator:
    """For an aggregate whose state is a list of its arguments, to `compute` from at the end."""

    def merge(groups: Groups, lists: pa.Array) -> pa.Array:
        owners, members = _members(lists)
        return collect(Groups(groups.numbers[owners], groups.size), members, None)

    def finish(lists: pa.Array, type: pa.DataType) -> pa.Array:
        owners, members = _members(lists)
        return compute(Groups(owners, len(lists)), members, None, type)

    return Aggregator(collect, merge, finish)


def _collect(
    groups: Buckets, args: Sequence[pa.Array], mask: Mask | None, distinct: bool = False
) -> pa.Array:
    assert isinstance(groups, Groups)
    numbers, valid = groups.numbers, validity(args, mask)
    values = pa.StructArray.from_arrays(args, [str(i) for i in range(len(args))])
    if valid is not None:
        numbers, values = numbers[valid], values.filter(valid)
    if distinct and len(values):
        _, firsts = KeyTable().insert([pa.array(numbers), *values.flatten()])
        numbers, values = numbers[firsts], values.take(firsts)
    rows, offsets = rows_by_number(numbers, groups.size)
    return pa.LargeListArray.from_arrays(offsets, values.take(rows))


def _members(lists: pa.Array) -> tuple[Numbers, list[pa.Array]]:
    """The members of all the lists, and the list that each is in."""
    owners = np.repeat(np.arange(len(lists), dtype=np.int32), np.diff(to_numpy(lists.offsets)))
    return owners, lists.flatten().flatten()


def _quantile(call: AggregateCall) -> Aggregator:
    fraction, is_continuous = quantile_fraction(call), interpolates(call)

    def collect(groups: Buckets, args: Sequence[pa.Array], mask: Mask | None) -> pa.Array:
        return _collect(groups, args[:1], mask)

    def compute(
        buckets: Buckets, args: Sequence[pa.Array], mask: Mask | None, type: pa.DataType
    ) -> pa.Array:
        if is_continuous:
            return quantiles.continuous(fraction, buckets, args[0], mask, type)
        return quantiles.discrete(fraction, buckets, args[0], mask)

    return _collecting(collect, compute)._replace(direct=compute)


_AGGREGATORS: dict[str, Aggregator] = {
    "count": Aggregator(_count, _add_counts, _unchanged),
    "sum": _self_merging(_sum, _finish_sum),
    "avg": Aggregator(_avg, _merge_avg, _finish_avg),
    "count_if": _self_merging(_sum, _finish_sum)._replace(start=_count_if),
    "any_value": _self_merging(_any_value),
    "arg_min": _at_extreme(False),
    "arg_max": _at_extreme(True),
    "min": _self_merging(partial(_extreme, False)),
    "max": _self_merging(partial(_extreme, True)),
    "bool_and": _self_merging(partial(_extreme, False)),
    "bool_or": _self_merging(partial(_extreme, True)),
    "var_pop": _statistic(lambda m: m.squares_x / m.rows, 1),
    "var_samp": _statistic(lambda m: m.squares_x / (m.rows - 1), 2),
    "stddev_pop": _statistic(lambda m: np.sqrt(m.squares_x / m.rows), 1),
    "stddev_samp": _statistic(lambda m: np.sqrt(m.squares_x / (m.rows - 1)), 2),
    "covar_pop": _statistic(lambda m: m.covariance(m.rows), 1),
    "covar_samp": _statistic(lambda m: m.covariance(m.rows - 1), 2),
    "corr": _statistic(_Moments.correlation, 1),
}
