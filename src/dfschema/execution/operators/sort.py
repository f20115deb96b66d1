"""Sorting: whole, top-k and partial."""

from collections.abc import Iterable

import numpy as np

from dfschema.execution.batch import Batch
from dfschema.execution.partition import Executor, Partition, Stream
from dfschema.execution.streams import limited, row_count, sort_columns, whole_runs
from dfschema.expr.nodes import Ordering
from dfschema.kernels.sorting import first_rows, sort_rows
from dfschema.kernels.words import Words
from dfschema.physical.nodes import SortExec
from dfschema.plan.base import ids_of

_UNREAD_BATCHES = 64
"""Each keeps its keys alive."""


def sort(plan: SortExec, partition: Partition) -> Stream:
    batches = partition.read(plan.input)
    if plan.fetch is not None and not plan.presorted:
        return _top(batches, plan.ordering, plan.fetch)
    runs = whole_runs(batches, [key.column.id for key in plan.ordering[: plan.presorted]])
    return limited(_sort_each(runs, plan.ordering), plan.fetch)


def _sort_each(batches: Iterable[Batch], ordering: Ordering) -> Stream:
    for batch in batches:
        order = sort_rows(sort_columns(batch, ordering), batch.length)
        yield from batch.take(order).split()


def _top(batches: Iterable[Batch], ordering: Ordering, count: int) -> Stream:
    """The first `count` rows, holding only a few times that many."""

    def best(batch: Batch) -> Words:
        return first_rows(sort_columns(batch, ordering), batch.length, count)

    def contenders(held: list[Batch]) -> list[Batch]:
        """The best rows, each left in its batch: joining the batches would read their files."""
        rows = np.sort(best(Batch.concat([each.select(ids_of(ordering)) for each in held])))
        firsts = np.cumsum([0, *(each.length for each in held)])
        shares = np.split(rows, rows.searchsorted(firsts[1:-1]))
        pieces = zip(held, shares, firsts, strict=False)
        return [
            batch.take(own - first).compact_in_memory() for batch, own, first in pieces if len(own)
        ]

    def narrowed(held: list[Batch]) -> Batch:
        waits = len(held) > 1 and any(each.has_unread for each in held)
        joined = Batch.concat(contenders(held) if waits else held)
        return joined.take(best(joined))

    held: list[Batch] = []
    for batch in batches if count else ():
        held.append(batch.take(best(batch)) if batch.length > count else batch)
        if row_count(held) > 2 * count:
            waits = len(held) <= _UNREAD_BATCHES and batch.has_unread
            held = contenders(held) if waits else [narrowed(held)]
    if held:
        yield from narrowed(held).split()


EXECUTORS: dict[type, Executor] = {SortExec: sort}
