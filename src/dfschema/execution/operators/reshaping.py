"""The operators that turn a row into several."""

from functools import lru_cache

import numpy as np
import pyarrow as pa

from dfschema._runs import ColumnSet
from dfschema.execution.batches.batch import BATCH_ROWS, Batch
from dfschema.execution.batches.sizes import BATCH_BYTES
from dfschema.execution.batches.storage import selected
from dfschema.execution.operators.streams import with_room_for
from dfschema.execution.operators.strips import Strips, cut, dictionary_of
from dfschema.execution.runtime.partition import Executor, Partition, Stream
from dfschema.kernels._columns import Columns
from dfschema.kernels.nulls import complete_rows
from dfschema.kernels.ranges import chunks, expand
from dfschema.physical.nodes import OutputExec, UnnestExec, UnpivotExec
from dfschema.types import BIGINT
from dfschema.types.buffers import from_numpy, to_numpy
from dfschema.types.nested import Lists

_FEWEST_ROWS = 16
"""Reading fewer of each column would waste most of every cache line."""


def unpivot(plan: UnpivotExec, partition: Partition) -> Stream:
    """A block is its columns unpivoted. To keep the order of the rows, it is read across."""
    count, value_ids = len(plan.labels), [each.id for each in plan.values]
    labels = dictionary_of(plan.labels) if plan.gives_name else None
    cells, strips = lru_cache(4)(_cells), Strips(plan, partition)
    most_bytes = min(partition.run.batch_bytes, BATCH_BYTES)
    is_result = type(partition.run.reader(plan)) is OutputExec

    def tile(batch: Batch, start: int, stop: int) -> Batch:
        rows, entries, across = cells(batch.length, stop - start, plan.keeps_order)
        values = [batch.stacked(ids[start:stop]) for ids in plan.sources]
        if across is not None:
            values = [selected(each, across) for each in values]
        # A cell's row and its column are carried along only if something comes of them.
        carried = [rows] * bool(plan.kept) + [entries] * plan.gives_name
        if plan.drops_nulls and any(each.null_count for each in values):
            complete = complete_rows(values, carried)
            values, carried = complete[: len(values)], complete[len(values) :]
        length = len([*values, *carried, rows][0])
        tiled = Batch.of(dict(zip(value_ids, values, strict=True)), length)
        if plan.kept:
            tiled = tiled.beside(batch.select(plan.kept).take(carried[0]))
        if plan.gives_name:
            codes = from_numpy(to_numpy(carried[-1]) + np.int32(start + 1), entries.type)
            names = Columns.of_codes(codes, labels, 1)
            tiled = tiled.beside(Batch.of_record(ColumnSet([plan.name.id]), names))
        # Rows that will all be read are gathered here, where that happens on every thread.
        return tiled.compact() if is_result and tiled.weight() <= most_bytes else tiled

    for whole in partition.read(plan.input):
        if plan.keeps_order:
            tiles = [
                (each, 0, count) for each in whole.split(max(_FEWEST_ROWS, BATCH_ROWS // count))
            ]
        else:
            tiles = [
                (whole, e.start, e.stop) for e in cut(count, max(1, BATCH_ROWS // whole.length))
            ]
        # Ever more at a time, so that a LIMIT still ends it early.
        done, most = 0, 4 * partition.run.threads.width if most_bytes == BATCH_BYTES else 1
        while done < len(tiles):
            some = tiles[done : (done := done + min(done + 1 + is_result, most))]
            for batch in strips.map(lambda each: tile(*each), some):
                yield from batch.split()


def _cells(length: int, width: int, by_row: bool) -> tuple[pa.Array, pa.Array, "pa.Array | None"]:
    """The row and the column of each cell of a block, and if `by_row` where the block has it."""
    rows, columns = np.arange(length), np.arange(width, dtype=np.int32)
    if by_row:
        across = from_numpy(np.add.outer(rows, np.arange(width) * length).ravel(), BIGINT)
        return (
            from_numpy(rows.repeat(width), BIGINT),
            from_numpy(np.tile(columns, length), pa.int32()),
            across,
        )
    return (
        from_numpy(np.tile(rows, width), BIGINT),
        from_numpy(columns.repeat(length), pa.int32()),
        None,
    )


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
