"""Sorting: whole, top-k and partial."""

from itertools import chain

import numpy as np

from dfschema.execution.batches.batch import Batch
from dfschema.execution.memory.budget import SMALL_BYTES
from dfschema.execution.memory.spool import Spool, Store, drained
from dfschema.execution.operators.external import merged_runs, spilled_run, whole_runs
from dfschema.execution.operators.streams import limited, row_count, sort_columns
from dfschema.execution.runtime.partition import Executor, Partition, Run, Stream
from dfschema.expr.nodes import Ordering
from dfschema.kernels.sorting import first_rows, sort_rows
from dfschema.kernels.words import Words
from dfschema.physical.nodes import SortExec
from dfschema.plan.base import ids_of

_UNREAD_BATCHES = 64
"""Each keeps its keys alive."""
_BYTES_A_ROW = 96
"""For the codes of its keys, the work of making them dense, and its place in the order."""


def sort(plan: SortExec, partition: Partition) -> Stream:
    run = partition.run
    if plan.fetch is not None and not plan.presorted:
        # Only the best rows of a batch are ever gathered.
        is_few = plan.fetch <= run.layout(plan).batch_rows() // 4
        batches = partition.read(plan.input, plan.reads() if is_few else None)
        return _top(batches, plan, plan.fetch, run)
    batches = partition.read(plan.input)
    if not plan.presorted:
        return _sorted(batches, plan.ordering, run.store(plan))
    keys = [key.column.id for key in plan.ordering[: plan.presorted]]
    pieces = (
        _in_order(each, plan.ordering)
        if isinstance(each, Batch)
        else _sorted(each.drain(), plan.ordering, run.store(plan))
        for each in whole_runs(batches, keys, run.store(plan))
    )
    return limited(chain.from_iterable(pieces), plan.fetch)


def _sorted(batches: Stream, ordering: Ordering, store: Store) -> Stream:
    """Whenever the budget is used up, the rows so far go to disk as a sorted run."""
    held: list[Batch] = []
    runs: list[Spool] = []

    def in_order() -> Stream:
        return _in_order(Batch.concat(list(drained(held))), ordering)

    for batch in batches:
        held.append(batch := batch.compact())
        if not store.memory.try_grow(_needed(batch, store)):
            runs.append(spilled_run(in_order(), store))
            store.memory.clear()
    if held and not runs:
        yield from in_order()
    elif runs:
        runs += [spilled_run(in_order(), store)] if held else []
        store.memory.clear()
        yield from merged_runs(runs, ordering, store)


def _needed(batch: Batch, store: Store) -> int:
    return 2 * store.layout.bytes(batch) + _BYTES_A_ROW * batch.length


def _in_order(batch: Batch, ordering: Ordering) -> Stream:
    return batch.take(sort_rows(sort_columns(batch, ordering), batch.length)).split()


def _top(batches: Stream, plan: SortExec, count: int, run: Run) -> Stream:
    """The first `count` rows, holding only a few times that many. If they do not fit, it sorts."""
    ordering, store = plan.ordering, run.store(plan)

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
    size = 0
    for batch in batches if count else ():
        held.append(batch.take(best(batch)) if batch.length > count else batch)
        if row_count(held) > 2 * count:
            waits = len(held) <= _UNREAD_BATCHES and batch.has_unread
            held = contenders(held) if waits else [narrowed(held)]
            size = sum(_needed(each, store) for each in held)
        else:
            size += _needed(held[-1], store)
        if not store.memory.try_resize(size) and size > SMALL_BYTES:
            store.memory.resize(0)
            rows = run.cut(plan.input, chain(drained(held), batches))
            yield from limited(_sorted(rows, ordering, store), count)
            return
    if held:
        yield from narrowed(held).split()


EXECUTORS: dict[type, Executor] = {SortExec: sort}
