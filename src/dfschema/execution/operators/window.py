"""Windows."""

from collections.abc import Iterator
from functools import reduce

import numpy as np
import pyarrow as pa

from dfschema.execution.batch import Batch
from dfschema.execution.partition import Executor, Partition, Stream
from dfschema.execution.sizes import Oversized, constant_bytes, is_long
from dfschema.execution.streams import sort_columns, whole_runs
from dfschema.execution.threads import ThreadGroup
from dfschema.execution.window_calls import WindowEvaluator
from dfschema.expr.aggregate_nodes import WindowCall
from dfschema.expr.evaluate import Evaluator
from dfschema.expr.nodes import ColumnRef, Expr
from dfschema.kernels.offsets import with_large_offsets
from dfschema.kernels.windows import Window
from dfschema.physical.nodes import WindowExec, WindowGroupLimitExec
from dfschema.plan.shapes import WindowKeys
from dfschema.types import BIGINT
from dfschema.types.buffers import to_numpy


def window(plan: WindowExec, partition: Partition) -> Stream:
    for batch, rows in _windows(plan, partition):
        computed, picked = {}, []
        for column, call in plan.calls:
            values, chosen = rows.compute(call)
            stored = values if values.type == column.type else Oversized(values, column.type)
            if chosen is None or not is_long(column.type):
                computed[column.id] = stored if chosen is None else values.take(chosen)
            else:
                picked.append(Batch.of({column.id: stored}, len(values)).take(chosen))
        yield from reduce(
            Batch.beside, picked, batch.beside(Batch.of(computed, batch.length))
        ).split()


def group_limit(plan: WindowGroupLimitExec, partition: Partition) -> Stream:
    function, most = plan.limit
    rank = WindowCall(function, (), BIGINT)
    for batch, rows in _windows(plan, partition):
        yield from batch.take(np.flatnonzero(to_numpy(rows.compute(rank).values) <= most)).split()


def _windows(
    plan: WindowExec | WindowGroupLimitExec, partition: Partition
) -> Iterator[tuple[Batch, WindowEvaluator]]:
    evaluator = partition.evaluator()
    keys = [column.id for column in plan.window.partition_by]
    for batch in whole_runs(partition.read(plan.input), keys):
        yield batch, _window(batch, plan.window, evaluator, partition.run.threads)


def _evaluate(expr: Expr, batch: Batch, evaluator: Evaluator) -> pa.Array:
    """Over whole partitions, which can be far larger than a batch."""
    if type(expr) is ColumnRef:
        return batch.whole(expr.id)
    pieces = batch.select(expr.columns).split(batch.length, constant_bytes([expr]))
    values = [evaluator.evaluate(expr, piece, piece.length) for piece in pieces]
    if len(values) == 1:
        return values[0]
    return pa.concat_arrays(list(map(with_large_offsets, values)))


def _window(
    batch: Batch, keys: WindowKeys, evaluator: Evaluator, threads: ThreadGroup
) -> WindowEvaluator:
    window = Window(
        batch.length,
        [batch.whole(column.id) for column in keys.partition_by],
        lambda: sort_columns(batch, keys.order_by),
    )
    return WindowEvaluator(window, lambda expr: _evaluate(expr, batch, evaluator), threads.check)


EXECUTORS: dict[type, Executor] = {WindowExec: window, WindowGroupLimitExec: group_limit}
