"""The operators that turn a row into several."""

from functools import lru_cache

import numpy as np
import pyarrow as pa

from dfschema.execution.batches.batch import BATCH_ROWS, Batch
from dfschema.execution.batches.storage import selected
from dfschema.execution.operators.streams import with_room_for
from dfschema.execution.operators.strips import Strips
from dfschema.execution.runtime.partition import Executor, Partition, Stream
from dfschema.kernels.nulls import complete_rows
from dfschema.kernels.ranges import chunks, expand
from dfschema.physical.nodes import UnnestExec, UnpivotExec
from dfschema.types import BIGINT
from dfschema.types.buffers import from_numpy
from dfschema.types.nested import Lists

_FEWEST_ROWS = 16
"""Reading fewer of each column would waste most of every cache line."""


def unpivot(plan: UnpivotExec, partition: Partition) -> Stream:
    """A block is its columns unpivoted. To keep the order of the rows, it is read across."""
    labels, count = pa.array(plan.labels, plan.name.type), len(plan.labels)
    cells = lru_cache(4)(_cells)

    def tile(batch: Batch, start: int, stop: int) -> Batch:
        rows, entries, across = cells(batch.length, stop - start, plan.keeps_order)
        values = [batch.stacked(ids[start:stop]) for ids in plan.sources]
        if across is not None:
            values = [selected(each, across) for each in values]
        if plan.drops_nulls and any(each.null_count for each in values):
            if plan.kept:
                *values, entries, rows = complete_rows(values, [entries, rows])
            else:
                *values, entries = complete_rows(values, [entries])
        names = pa.DictionaryArray.from_arrays(entries, labels[start:stop], safe=False)
        added = Batch.of(dict(zip(plan.defines(), [names, *values], strict=True)), len(names))
        return added.beside(batch.select(plan.kept).take(rows))

    for whole in partition.read(plan.input):
        if plan.keeps_order:
            for batch in whole.split(max(_FEWEST_ROWS, BATCH_ROWS // count)):
                yield from tile(batch, 0, count).split()
        else:
            step = max(1, BATCH_ROWS // whole.length)
            for start in range(0, count, step):
                yield from tile(whole, start, min(start + step, count)).split()


def _cells(length: int, width: int, by_row: bool) -> tuple[pa.Array, pa.Array, "pa.Array | None"]:
    """The row and the column of each cell of a block, and if `by_row` where the block has it."""
    rows, columns = np.arange(length), np.arange(width, dtype=np.int32)
    if by_row:
        across = from_numpy(np.add.outer(rows, np.arange(width) * length).ravel(), BIGINT)
        return from_numpy(rows.repeat(width), BIGINT), pa.array(np.tile(columns, length)), across
    return from_numpy(np.tile(rows, width), BIGINT), pa.array(columns.repeat(length)), None


def unnest(plan: UnnestExec, partition: Partition) -> Stream:
    strips = Strips(plan, partition)
    exprs, batches = [expr for _, expr in plan.lists], partition.read(plan.input)
    for batch in with_room_for(exprs, batches, partition.run.batch_bytes):
        lists = {column.id: Lists.of(strips.column(expr, batch)) for column, expr in plan.lists}
        sizes = np.max([each.sizes for each in lists.values()], axis=0)
        for chunk in chunks(sizes, BATCH_ROWS):
            rows, places = expand(np.zeros_like(sizes[chunk]), sizes[chunk])
            rows += chunk.start
            made = {id: each.at(rows, places) for id, each in lists.items()}
            if plan.position is not None:
                made[plan.position.id] = from_numpy(places + 1, BIGINT)
            yield from Batch.of(made, len(rows)).beside(batch.select(plan.kept).take(rows)).split()


EXECUTORS: dict[type, Executor] = {UnnestExec: unnest, UnpivotExec: unpivot}
