"""Windows."""

from collections.abc import Iterator

import numpy as np

from dfschema.execution.batch import Batch
from dfschema.execution.kernels.windows import Window
from dfschema.execution.partition import Partition, Stream
from dfschema.execution.streams import sort_columns, whole_runs
from dfschema.execution.threads import Crew
from dfschema.expr.evaluate import Evaluator
from dfschema.logical.shapes import WindowKeys
from dfschema.physical.nodes import WindowExec, WindowGroupLimitExec


def window(plan: WindowExec, partition: Partition) -> Stream:
    for batch, rows in _windows(plan, partition):
        computed = {column.id: rows.compute(call) for column, call in plan.calls}
        yield from batch.beside(Batch.of(computed, batch.length)).split()


def group_limit(plan: WindowGroupLimitExec, partition: Partition) -> Stream:
    function, most = plan.limit
    for batch, rows in _windows(plan, partition):
        yield from batch.take(np.flatnonzero(rows.rank(function) <= most)).split()


def _windows(
    plan: WindowExec | WindowGroupLimitExec, partition: Partition
) -> Iterator[tuple[Batch, Window]]:
    evaluator = partition.evaluator()
    keys = [column.id for column in plan.window.partition_by]
    for batch in whole_runs(partition.read(plan.input), keys):
        yield batch, _window(batch, plan.window, evaluator, partition.run.crew)


def _window(batch: Batch, keys: WindowKeys, evaluator: Evaluator, crew: Crew) -> Window:
    return Window(
        batch.length,
        [batch[column.id] for column in keys.partition_by],
        lambda: sort_columns(batch, keys.order_by),
        lambda expr: evaluator.evaluate(expr, batch, batch.length),
        crew.check,
    )
