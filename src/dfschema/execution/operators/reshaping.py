"""The operators that turn a row into several."""

import numpy as np
import pyarrow as pa

from dfschema.execution.batch import Batch
from dfschema.execution.partition import Executor, Partition, Stream
from dfschema.physical.nodes import UnpivotExec

_CELLS_AT_ONCE = 1 << 21


def unpivot(plan: UnpivotExec, partition: Partition) -> Stream:
    """The columns are laid end to end, and read across."""
    count = len(plan.labels)
    labels = Batch.of({plan.name.id: pa.array(plan.labels, plan.name.type)}, count)
    for whole in partition.read(plan.input):
        for batch in whole.split(max(1, _CELLS_AT_ONCE // count)):
            stacked = {
                value.id: pa.concat_arrays(batch.arrays(ids))
                for value, ids in zip(plan.values, plan.sources, strict=True)
            }
            rows, entries = np.divmod(np.arange(batch.length * count), count)
            values = Batch.of(stacked, len(rows)).take(entries * batch.length + rows)
            kept = batch.select(plan.kept).take(rows)
            yield from kept.beside(labels.take(entries)).beside(values).split()


EXECUTORS: dict[type, Executor] = {UnpivotExec: unpivot}
