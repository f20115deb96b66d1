"""Windows."""

from collections.abc import Iterator
from functools import partial, reduce

import numpy as np
import pyarrow as pa

from dfschema.execution import sizes
from dfschema.execution.batch import Batch
from dfschema.execution.partition import Executor, Partition, Stream
from dfschema.execution.sizes import Oversized, constant_bytes, is_long
from dfschema.execution.streams import sort_columns, whole_runs
from dfschema.execution.strips import Strips
from dfschema.execution.window_calls import WindowEvaluator
from dfschema.expr.aggregate_nodes import FrameOffset, OrderKey, WindowCall
from dfschema.expr.nodes import ColumnRef, Computed, Expr, Literal, Ordering
from dfschema.expr.templates import Template, each_column
from dfschema.functions.window.registry import WINDOW_FUNCTIONS
from dfschema.kernels.keys import run_starts
from dfschema.kernels.offsets import with_large_offsets
from dfschema.kernels.windows import Picked, Runs, Window
from dfschema.physical.nodes import WindowExec, WindowGroupLimitExec
from dfschema.types import BIGINT
from dfschema.types.buffers import Mask, to_numpy


class _TooLong(Exception):
    """A template's values may be too long for the offsets of a block."""


def window(plan: WindowExec, partition: Partition) -> Stream:
    strips = Strips(plan, partition)
    for batch, rows in _windows(plan, partition, strips):
        parts, singles = [], []
        for each in plan.definitions:
            if not isinstance(each, Template):
                singles.append(each)
                continue
            try:
                parts.append(_template(each, batch, rows, strips))
            except _TooLong:
                singles += each_column([each])
        yield from reduce(Batch.beside, [*parts, *_columns(singles, batch, rows)], batch).split()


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


def _template(
    template: Template[WindowCall], batch: Batch, rows: WindowEvaluator, strips: Strips
) -> Batch:
    """Results that many rows share, and values of other rows, are gathered when they are read."""
    results, call = template
    weight = batch.select(call.columns).weight() + constant_bytes([call]) * batch.length
    if weight > sizes.BATCH_BYTES:
        raise _TooLong
    if _picks_the_same_rows(call):
        values, *counts = call.args
        picked = rows.compute(call.with_children([Literal(None, BIGINT), *counts]))
        return strips.project(results, values, batch).take(picked.indices())

    compute, spread = rows.kernel(call)
    operands = [
        each.value if type(each) is OrderKey else each
        for each in call.operands
        if type(each) is not FrameOffset
    ]
    blocks = {id(each): strips.values(each, batch) for each in operands}

    def work(strip: range) -> pa.Array:
        return _block(compute(lambda operand: blocks[id(operand)](strip), len(strip)))

    computed = strips.map(work, strips.cut(results.width, batch.length, [call]), results)
    if spread is None:
        return Batch.of_blocks(results.columns, computed, batch.length)
    return Batch.of_blocks(results.columns, computed, int(spread[-1]) + 1).take(spread)


def _picks_the_same_rows(call: WindowCall) -> bool:
    """Whether each column's results are those rows of its first argument."""
    function = WINDOW_FUNCTIONS.get(call.name)
    if function is None or call.ignore_nulls or call.order_by or call.offsets:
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
    function, most = plan.limit
    rank = WindowCall(function, (), BIGINT)
    for batch, rows in _windows(plan, partition, Strips(plan, partition)):
        yield from batch.take(np.flatnonzero(to_numpy(rows.compute(rank).values) <= most)).split()


def _windows(
    plan: WindowExec | WindowGroupLimitExec, partition: Partition, strips: Strips
) -> Iterator[tuple[Batch, WindowEvaluator]]:
    keys = [column.id for column in plan.window.partition_by]
    for batch in whole_runs(partition.read(plan.input), keys):
        order_by = partial(sort_columns, batch, plan.window.order_by)
        partitions = Runs(run_starts(list(map(batch.whole, keys)), batch.length))
        window = Window(partitions, partial(_key_changes, batch, plan.window.order_by))
        evaluate = partial(_evaluate, batch=batch, strips=strips)
        yield batch, WindowEvaluator(window, order_by, evaluate, partition.run.threads.check)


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


EXECUTORS: dict[type, Executor] = {WindowExec: window, WindowGroupLimitExec: group_limit}
