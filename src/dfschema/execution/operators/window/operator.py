"""Windows."""

from collections.abc import Iterator, Sequence
from functools import partial, reduce

import numpy as np
import pyarrow as pa

from dfschema._runs import ColumnList, ColumnSet
from dfschema.execution.batches import sizes
from dfschema.execution.batches.batch import BATCH_ROWS, Batch
from dfschema.execution.batches.sizes import Oversized, constant_bytes, is_long
from dfschema.execution.memory.budget import Reservation
from dfschema.execution.memory.spool import Spool, drained
from dfschema.execution.memory.tiles import by_columns, by_rows, strips_of, tiles
from dfschema.execution.operators.aggregate.calls import Aggregates
from dfschema.execution.operators.external import RESULT_BYTES, whole_runs
from dfschema.execution.operators.streams import enlarged, row_count, sort_columns
from dfschema.execution.operators.strips import Job, Strips
from dfschema.execution.operators.window.calls import Kernel, WindowEvaluator, is_whole_partition
from dfschema.execution.operators.window.streaming import (
    Piece,
    Rank,
    Reach,
    RunningAggregate,
    as_running,
    is_rank,
    pieces,
    reach_of,
)
from dfschema.execution.runtime.partition import Executor, Partition, Run, Stream
from dfschema.expr.aggregate_nodes import FrameOffset, OrderKey, WindowCall
from dfschema.expr.aggregates import collects
from dfschema.expr.nodes import ColumnRef, Computed, Expr, Literal, Ordering
from dfschema.expr.templates import Definition, Template, each_column, prune
from dfschema.functions.window.registry import WINDOW_FUNCTIONS
from dfschema.kernels._columns import Columns
from dfschema.kernels.blocks import as_columns
from dfschema.kernels.buckets import Groups
from dfschema.kernels.keys import run_starts
from dfschema.kernels.offsets import with_large_offsets
from dfschema.kernels.sorting import sort_rows
from dfschema.kernels.windows import Picked, Runs, Window
from dfschema.kernels.words import Words
from dfschema.physical.nodes import GroupTopExec, ProjectionExec, WindowExec, WindowGroupLimitExec
from dfschema.plan.base import NO_COLUMNS
from dfschema.plan.shapes import WindowKeys, read_by
from dfschema.sources.batches import LateColumns
from dfschema.types import BIGINT
from dfschema.types.buffers import Mask, to_numpy

_SELECTIVE_SHARE = 0.8
_ROWS_TRIED = 1 << 20


class _TooLong(Exception):
    """A template's values may be too long for the offsets of a block."""


def window(plan: WindowExec, partition: Partition) -> Stream:
    strips, store = Strips(plan, partition), partition.run.store(plan, plan.input)
    evaluator = partial(_evaluator, plan.window, partition, strips)
    added = partition.run.layout(plan, ColumnSet(plan.defines())).row_bytes
    deferred = ColumnSet()
    if _are_totals(plan) and not plan.window.partition_by:
        added, deferred = RESULT_BYTES, _only_projected(plan, partition.run, strips)
    batches = partition.read(plan.input, added=added)
    if reach := reach_of((call for _, call in plan.calls), plan.window):
        yield from _streamed(plan.calls, pieces(batches, reach, evaluator, store), strips)
        return
    keys = [column.id for column in plan.window.partition_by]
    for rows in whole_runs(enlarged(batches, store.layout), keys, store, added):
        if isinstance(rows, Batch):
            yield from _with_results(plan.calls, rows, evaluator(rows), strips, deferred).split()
        elif _are_totals(plan):
            yield from _with_totals(plan, rows, strips, store.memory)
        else:
            yield from _by_columns(plan, rows, partition, strips)


def _only_projected(plan: WindowExec, run: Run, strips: Strips) -> ColumnSet:
    """The results that only the projection above reads. It can have them as it takes each strip."""
    reader = run.reader(plan)
    if type(reader) is not ProjectionExec or run.is_shared(plan) or run.is_observed:
        return ColumnSet()
    results = ColumnSet(plan.defines())
    if not results.isdisjoint(reader.columns) or any(call.volatile for _, call in plan.calls):
        return ColumnSet()
    strips.read_later = reader.columns
    return results


def _by_columns(plan: WindowExec, rows: Spool, partition: Partition, strips: Strips) -> Stream:
    """Over a partition that is on disk, a strip of results at a time."""
    run, defined, lengths = partition.run, plan.defines(), rows.lengths
    size = rows.bytes + run.layout(plan, ColumnSet(defined)).row_bytes * rows.rows
    most = min(2 * run.in_flight, run.budget.limit // 8)
    ids = [ColumnSet(defined[each]) for each in strips_of(len(defined), size, most)]
    definitions = [prune(plan.calls, each) for each in ids]
    stores = [run.store(plan, plan.input, plan.window.columns | read_by(e)) for e in definitions]
    results = []
    for own_ids, own, given in zip(ids, definitions, by_columns(rows, stores), strict=True):
        run.threads.check()
        store = run.store(plan, ids=own_ids)
        store.memory.require(given.bytes + RESULT_BYTES * given.rows, "one window partition")
        batch = Batch.concat(list(given.drain()))
        batch = _with_results(own, batch, _evaluator(plan.window, partition, strips, batch), strips)
        results.append(tiles(batch.select(own_ids), lengths, store))
        store.memory.resize(0)
    yield from map(Batch.beside, rows.drain(), by_rows(results))


def _are_totals(plan: WindowExec) -> bool:
    """Whether two passes will do. States that list their values would not fit side by side."""
    calls = [call for _, call in plan.calls]
    if not all(_is_total(call, plan.window) for call in calls):
        return False
    return len(plan.defines()) == 1 or not any(map(collects, calls))


def _streamed(definitions: Sequence[Definition], cut: Iterator[Piece], strips: Strips) -> Stream:
    carried: dict[int, Rank | RunningAggregate] = {}
    others: list[Definition] = []
    for each in definitions:
        if isinstance(each, Template):
            others.append(each)
        elif is_rank(each.expr):
            carried[each.column.id] = Rank(each.expr)
        elif running := as_running(each.expr):
            carried[each.column.id] = RunningAggregate(running)
        else:
            others.append(each)
    for piece in cut:
        batch = _with_results(others, piece.batch, piece.rows, strips).slice(
            piece.start, piece.stop
        )
        columns = {id: each.compute(piece) for id, each in carried.items()}
        yield from batch.beside(Batch.of(columns, batch.length)).split()


def _is_total(call: WindowCall, keys: WindowKeys) -> bool:
    is_aggregate = call.name not in WINDOW_FUNCTIONS and not (call.ignore_nulls or call.offsets)
    return is_aggregate and is_whole_partition(call, lambda: keys.order_by)


def _with_totals(plan: WindowExec, rows: Spool, strips: Strips, memory: Reservation) -> Stream:
    """Aggregates of a whole partition that is on disk, in two passes."""
    aggregates = Aggregates(plan.calls, ColumnSet(plan.defines()), strips)
    states, size = [], 0
    for batch in rows:
        state = aggregates.start(Groups(np.zeros(batch.length, np.int32), 1), batch)
        memory.require(size := size + state.bytes, "one window partition")
        states.append(state.columns)
    merged = aggregates.merge(Groups(np.zeros(len(states), np.int32), 1), Batch.concat(states))
    totals = aggregates.finish(merged.columns)
    for batch in rows.drain():
        yield from batch.beside(totals.take(np.zeros(batch.length, np.int64))).split()


def _with_results(
    definitions: Sequence[Definition],
    batch: Batch,
    rows: WindowEvaluator,
    strips: Strips,
    deferred: ColumnSet = NO_COLUMNS,
) -> Batch:
    parts, singles, jobs, spreads = [], [], [], []
    for each in definitions:
        if not isinstance(each, Template):
            singles.append(each)
        elif _weight(each.expr, batch) > sizes.BATCH_BYTES:
            singles += each_column([each])
        elif _picks_the_same_rows(call := each.expr):
            values, *counts = call.args
            picked = rows.compute(call.with_children([Literal(None, BIGINT), *counts]))
            projected = strips.project([Template(each.results, values)], batch)
            parts.append(projected.take(picked.indices()))
        else:
            kernel = rows.kernel(call)
            job = _job(each, kernel, batch, strips)
            if kernel.views and each.results.columns.issubset(deferred) and not is_long(call.type):
                late = Batch.of_late(each.results.columns, _Deferred(job, strips), False)
                parts.append(late.take(np.zeros(batch.length, np.int64)))
            else:
                jobs.append(job)
                spreads.append(kernel.spread)
    try:
        for job, blocks, spread in zip(jobs, strips.run(jobs), spreads, strict=True):
            length = batch.length if spread is None else int(spread[-1]) + 1
            results = Batch.of_blocks(job.results.columns, blocks, length)
            parts.append(results if spread is None else results.take(spread))
    except _TooLong:
        singles += each_column(Template(job.results, job.expr) for job in jobs)
    return reduce(Batch.beside, [*parts, *_columns(singles, batch, rows)], batch)


def _columns(
    calls: list[Computed[WindowCall]], batch: Batch, rows: WindowEvaluator
) -> Iterator[Batch]:
    computed = {}
    for column, call in calls:
        picked = rows.compute(call)
        values = picked.values
        stored = values if values.type == column.type else Oversized(values, column.type)
        if picked.rows is None:
            computed[column.id] = stored
        elif is_long(column.type):
            yield Batch.of({column.id: stored}, len(values)).take(picked.indices())
        else:
            computed[column.id] = picked.gathered()
    yield Batch.of(computed, batch.length)


def _weight(call: WindowCall, batch: Batch) -> int:
    return batch.select(call.columns).weight() + constant_bytes([call]) * batch.length


def _job(template: Template[WindowCall], kernel: Kernel, batch: Batch, strips: Strips) -> Job:
    results, call = template
    operands = [
        each.value if type(each) is OrderKey else each
        for each in call.operands
        if type(each) is not FrameOffset
    ]
    blocks = {id(each): strips.values(each, batch) for each in operands}
    blocks |= {id(each): strips.values(each, batch, in_place=True) for each in kernel.views}

    def work(strip: range) -> pa.Array:
        return _block(kernel.compute(lambda operand: blocks[id(operand)](strip), len(strip)))

    in_place = bool(kernel.views) and all(map(strips.is_in_place, kernel.views))
    # A result for each row goes through several arrays on its way.
    cells = batch.length * (4 if in_place and kernel.spread is None else 1)
    return Job(results, call, strips.step(results.width, cells, call, in_place), work)


class _Deferred(LateColumns):
    """The totals of a template, computed when read, while their columns are in the cache."""

    length = 1

    def __init__(self, job: Job, strips: Strips) -> None:
        self._job, self._strips = job, strips

    def read(self, places: ColumnList, rows: Words | None) -> Columns:
        job = self._job
        if len(places) == job.results.width:
            blocks = self._strips.run([job])[0]
            whole = Columns.beside([as_columns(each, len(each)) for each in blocks])
            return whole.select(places)
        strips = [range(*run) for run in places.each_run()]
        return Columns.beside([as_columns(job.work(each), len(each)) for each in strips])


def _picks_the_same_rows(call: WindowCall) -> bool:
    """Whether each column's results are those rows of its first argument."""
    function = WINDOW_FUNCTIONS.get(call.name)
    if function is None or call.ignore_nulls or call.order_by or call.offsets or call.exclude:
        return False
    # A third argument is a default.
    counts = call.args[1:]
    return function.is_navigation and len(counts) < 2 and all(each.width < 2 for each in counts)


def _block(picked: Picked) -> pa.Array:
    values, rows = picked
    copies = rows is not None and is_long(values.type)
    if copies and sizes.widest_row([values]) * len(values) > 16 * sizes.BATCH_BYTES:
        raise _TooLong
    return picked.gathered()


def group_limit(plan: WindowGroupLimitExec, partition: Partition) -> Stream:
    rank = Rank(WindowCall(plan.limit.function, (), BIGINT))
    evaluator = partial(_evaluator, plan.window, partition, Strips(plan, partition))
    for piece in pieces(partition.read(plan.input), Reach(), evaluator, partition.run.store(plan)):
        rows = np.flatnonzero(to_numpy(rank.compute(piece)) <= plan.limit.most)
        yield from piece.batch.take(rows + piece.start).split()


def group_top(plan: GroupTopExec, partition: Partition) -> Stream:
    """Holds the best rows of each group so far, unless most rows turn out to be among those."""
    rank, store = WindowCall(plan.limit.function, (), BIGINT), partition.run.store(plan)
    evaluator = partial(_evaluator, plan.window, partition, Strips(plan, partition))

    def best(batch: Batch) -> Batch:
        keys = batch.select(plan.reads())
        order = sort_rows(sort_columns(keys, plan.window.ordering), batch.length)
        ranks = to_numpy(evaluator(keys.take(order)).compute(rank).values)
        return batch.take(np.sort(order[ranks <= plan.limit.most])).compact()

    held: list[Batch] = []
    batches, settled, is_selective = partition.read(plan.input), 0, True
    for batch in enlarged(batches, store.layout):
        held.append(best(batch) if is_selective else batch.compact())
        is_selective = held[-1].length < batch.length * _SELECTIVE_SHARE
        is_full = not store.memory.try_grow(3 * store.layout.bytes(held[-1]))
        if (count := row_count(held)) > 2 * settled + BATCH_ROWS or is_full:
            held = [best(Batch.concat(held))]
            settled = held[0].length
            is_futile = count > _ROWS_TRIED and settled > count * _SELECTIVE_SHARE
            if is_futile or not store.memory.try_resize(6 * store.layout.bytes(held[0])):
                break
    if held:
        yield from best(Batch.concat(list(drained(held)))).split()
    store.memory.resize(0)
    yield from batches


def _evaluator(
    keys: WindowKeys, partition: Partition, strips: Strips, batch: Batch
) -> WindowEvaluator:
    order_by = partial(sort_columns, batch, keys.order_by)
    starts = run_starts([batch.whole(column.id) for column in keys.partition_by], batch.length)
    window = Window(Runs(starts), partial(_key_changes, batch, keys.order_by))
    evaluate = partial(_evaluate, batch=batch, strips=strips)
    return WindowEvaluator(window, order_by, evaluate, partition.run.threads.check)


def _key_changes(batch: Batch, ordering: Ordering) -> Mask:
    return run_starts([batch.whole(key.column.id) for key in ordering], batch.length)


def _evaluate(expr: Expr, batch: Batch, strips: Strips) -> pa.Array:
    """Over whole partitions, which can be far larger than a batch."""
    if type(expr) is ColumnRef:
        return batch.whole(expr.id)
    pieces = batch.select(expr.columns).split(batch.length, constant_bytes([expr]))
    values = [strips.column(expr, piece) for piece in pieces]
    if len(values) == 1:
        return values[0]
    return pa.concat_arrays(list(map(with_large_offsets, values)))


EXECUTORS: dict[type, Executor] = {
    GroupTopExec: group_top,
    WindowExec: window,
    WindowGroupLimitExec: group_limit,
}
