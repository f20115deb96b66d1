"""Aggregates of how often each value comes. Those that DuckDB approximates are exact."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from dfschema import types
from dfschema.functions.aggregate.entry import AggregateFunction, Aggregator, Types
from dfschema.functions.aggregate.lists import count_setting, first_few
from dfschema.functions.aggregate.states import one_unordered, record, record_type
from dfschema.functions.signature import Signature
from dfschema.kernels.buckets import Buckets, Groups
from dfschema.kernels.keys import KeyTable
from dfschema.kernels.sorting import SortColumn, sort_rows
from dfschema.types import BIGINT, DOUBLE
from dfschema.types.buffers import Mask, Rows, from_numpy, to_numpy, validity
from dfschema.types.nested import Lists, cells, make_lists, make_structs, take

_COUNT = pa.uint64()


class _Counts(NamedTuple):
    """Each group's distinct values, in the order in which they first came."""

    sizes: Rows
    owners: Rows
    values: pa.Array
    counts: Rows

    @staticmethod
    def of(states: pa.Array) -> "_Counts":
        lists = Lists.of(states)
        values, counts = lists.flat().flatten()
        return _Counts(lists.sizes, cells(lists.sizes)[0], values, to_numpy(counts))

    def order(self, key: SortColumn) -> Rows:
        return sort_rows([SortColumn(from_numpy(self.owners, BIGINT)), key], len(self.owners))


def _state(given: Types) -> pa.DataType:
    return pa.large_list(record_type([given[0], BIGINT]))


def _counted(groups: int, owners: Rows, values: pa.Array, counts: Rows | None) -> pa.Array:
    firsts = totals = owners
    if len(owners):
        numbers, firsts = KeyTable().insert([values, from_numpy(owners, BIGINT)])
        order = np.argsort(owners[firsts], kind="stable")
        firsts, totals = firsts[order], np.bincount(numbers, counts)[order].astype(np.int64)
    entries = record([take(values, firsts), from_numpy(totals, BIGINT)])
    sizes = np.bincount(owners[firsts], minlength=groups)
    return make_lists(sizes, entries, None, pa.large_list(entries.type))


def _start(groups: Buckets, args: Sequence[pa.Array], mask: Mask | None) -> pa.Array:
    assert isinstance(groups, Groups)
    rows, bounds = groups.members(validity(args, mask))
    return _counted(groups.size, cells(np.diff(bounds))[0], take(args[0], rows), None)


def _merge(groups: Groups, states: pa.Array) -> pa.Array:
    _, owners, values, counts = _Counts.of(states)
    return _counted(groups.size, groups.numbers[owners].astype(np.int64), values, counts)


def _kernel(finish: Callable[..., pa.Array], *settings: int) -> Aggregator:
    def finished(states: pa.Array, type: pa.DataType) -> pa.Array:
        return finish(_Counts.of(states), type, *settings)

    def direct(
        buckets: Buckets, args: Sequence[pa.Array], mask: Mask | None, type: pa.DataType
    ) -> pa.Array:
        if isinstance(buckets, Groups):
            return finished(_start(buckets, args, mask), type)
        most = settings[0] if settings else int(finish is _mode)
        distinct, entropy, rows = buckets.tally(args[0], validity(args, mask), most)
        if not most:
            return from_numpy(entropy if finish is _entropy else distinct, type)
        # The most frequent come in order, so equal counts keep it.
        sizes = np.minimum(distinct, most)
        found = _Counts(sizes, cells(sizes)[0], take(args[0], rows), np.ones_like(rows))
        return finish(found, type, *settings)

    slides = finish is not _histogram
    return Aggregator(_state, _start, _merge, finished, direct if slides else None, slides)


def _top(found: _Counts, type: pa.DataType, most: int) -> pa.Array:
    order = found.order(SortColumn(from_numpy(found.counts, BIGINT), descending=True))
    return first_few(np.append(0, np.cumsum(found.sizes)), take(found.values, order), most, type)


def _mode(found: _Counts, type: pa.DataType) -> pa.Array:
    rows = np.arange(len(found.sizes))
    return Lists.of(_top(found, pa.list_(type), 1)).at(rows, np.zeros_like(rows))


def _histogram(found: _Counts, type: pa.DataType) -> pa.Array:
    order = found.order(SortColumn(found.values))
    fields = [take(found.values, order), from_numpy(found.counts[order], _COUNT)]
    entries = make_structs(fields, len(order), None, type.field(0).type)
    return make_lists(found.sizes, entries, found.sizes > 0, type)


def _entropy(found: _Counts, type: pa.DataType) -> pa.Array:
    total = partial(np.bincount, found.owners, minlength=len(found.sizes))
    shares = found.counts / total(found.counts)[found.owners]
    return from_numpy(total(shares * np.log2(1 / shares)).astype(np.float64), type)


def _distinct(found: _Counts, type: pa.DataType) -> pa.Array:
    return from_numpy(found.sizes, type)


def _one(result: Callable[[pa.DataType], pa.DataType], given: Types) -> Signature | None:
    if len(given) != 1 or not types.is_ordered(given[0]):
        return None
    taken = types.INTEGER if types.is_null(given[0]) else given[0]
    return Signature([taken], result(taken))


def _top_type(given: Types) -> Signature | None:
    takes = len(given) == 2 and types.is_ordered(given[0]) and types.is_integer(given[1])
    return Signature([given[0], BIGINT], pa.list_(given[0])) if takes else None


def _function(
    name: str,
    result: Callable[[pa.DataType], pa.DataType],
    finish: Callable[..., pa.Array],
    over_no_rows: int | None = None,
) -> AggregateFunction:
    return AggregateFunction(
        name,
        partial(_one, result),
        partial(_kernel, finish),
        depends_on_order=finish is _mode,
        over_no_rows=over_no_rows,
        unsupported=lambda given: (
            one_unordered(given) or (finish is _histogram and len(given) == 2)
        ),
        is_keyword=finish is _mode,
    )


FUNCTIONS = (
    _function("mode", lambda type: type, _mode),
    _function("histogram", lambda type: pa.map_(type, _COUNT), _histogram),
    _function("entropy", lambda _: DOUBLE, _entropy, 0),
    _function("approx_count_distinct", lambda _: BIGINT, _distinct, 0),
    AggregateFunction(
        "approx_top_k",
        _top_type,
        partial(_kernel, _top),
        setting=count_setting(1),
        depends_on_order=True,
    ),
)
