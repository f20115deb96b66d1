"""The operators that give a row for each column of their input."""

from collections.abc import Iterable
from functools import reduce

import numpy as np
import pyarrow as pa

from dfschema import compute as pc
from dfschema._runs import ColumnList, ColumnSet
from dfschema.errors import ExecutionError
from dfschema.execution.batches.batch import BATCH_ROWS, Batch
from dfschema.execution.memory.spool import Spool
from dfschema.execution.memory.tiles import by_rows, tiles
from dfschema.execution.operators.streams import enlarged
from dfschema.execution.operators.strips import cut
from dfschema.execution.runtime.partition import Executor, Partition, Stream
from dfschema.kernels.comoments import CoMoments
from dfschema.kernels.runs import numbers_of
from dfschema.kernels.words import Words
from dfschema.physical.nodes import PairMatrixExec, TransposeExec
from dfschema.plan.matrices import MatrixBase
from dfschema.text import quoted
from dfschema.types import DOUBLE
from dfschema.types.buffers import from_numpy, from_strings, to_numpy

_PAIR_BYTES = 8 * 8
"""The moments of a pair, and what merging them takes besides."""
_MOST_PAIRS = 1 << 22


def _names(plan: MatrixBase, rows: range) -> Batch:
    return Batch.of({plan.name.id: from_strings(plan.labels[rows.start : rows.stop])}, len(rows))


def transpose(plan: TransposeExec, partition: Partition) -> Stream:
    """Rows are found by their keys, since they need not come in the order that was planned."""
    run, memory = partition.run, partition.run.reserve(plan)
    cuts = cut(len(plan.labels), min(run.layout(plan).batch_rows(), BATCH_ROWS))
    held: list[Batch] = []
    spilled: list[Spool] = []
    counts = np.zeros(len(plan.results), np.int64)
    for batch in partition.read(plan.input) if plan.results else ():
        found = to_numpy(pc.index_in(batch[plan.key.id], plan.texts).fill_null(-1), np.int32)
        rows = np.argsort(found, kind="stable")[np.count_nonzero(found < 0) :]
        places = found[rows].astype(np.int64)
        np.add.at(counts, places, 1)
        if not (len(rows) and cuts) or counts[places].max() > 1:
            continue
        ids = ColumnSet(plan.results.take(ColumnList.of_numbers(places)))
        piece = Batch.of_record(ids, batch.take(rows).columns(plan.sources, True).transposed())
        store = run.store(plan, ids=ids)
        if memory.try_grow(store.layout.bytes(piece)):
            held.append(piece)
        else:
            spilled.append(tiles(piece, map(len, cuts), store))
    if (counts != 1).any():
        text = quoted(plan.texts[int(np.argmax(counts != 1))].as_py())
        raise ExecutionError(
            f"TRANSPOSE no longer finds one row named {text}: its input has changed since it was "
            "planned, or picks rows at random. Keep the input with cache() or CREATE TEMP TABLE"
        )
    stored = by_rows(spilled) if spilled else None
    for rows_cut in cuts:
        pieces = [each.slice(rows_cut.start, rows_cut.stop) for each in held]
        pieces += [next(stored)] if stored else []
        yield from reduce(Batch.beside, pieces, _names(plan, rows_cut)).split()


def pair_matrix(plan: PairMatrixExec, partition: Partition) -> Stream:
    """If the moments of all the pairs do not fit, it reads its input for each strip of rows."""
    run, width = partition.run, len(plan.results)
    if not width:
        yield _names(plan, range(len(plan.labels)))
        return
    memory, store = run.reserve(plan), run.store(plan, plan.input)
    step = max(min(len(plan.labels), _MOST_PAIRS // width), 1)
    while step > 1 and not memory.try_resize(step * width * _PAIR_BYTES):
        step //= 2
    cuts = cut(len(plan.labels), step)
    batches: Iterable[Batch] = enlarged(partition.read(plan.input), store.layout)
    batches = Spool(store, batches) if cuts[1:] else batches
    for rows in cuts:
        sources, total = plan.sources[rows.start : rows.stop], None
        for batch in batches:
            run.threads.check()
            xs = batch.columns(sources)
            own = CoMoments.of(xs, xs if sources == plan.partners else batch.columns(plan.partners))
            total = own if total is None else total.merge(own)
        if total is None:
            block = pa.nulls(len(rows) * width, DOUBLE)
        else:
            values, valid = total.finish(plan.function)
            if plan.function == "corr":
                # Rounding must not show where a column meets itself.
                both = ColumnSet(sources) & ColumnSet(plan.partners)
                own_places = _places_of(both, plan.partners), _places_of(both, sources)
                values[own_places] = np.sign(values[own_places])
            block = from_numpy(np.ascontiguousarray(values).ravel(), DOUBLE, valid)
        yield _names(plan, rows).beside(Batch.of_block(plan.results, block, len(rows)))


def _places_of(ids: ColumnSet, among: ColumnList) -> Words:
    return numbers_of(among.places_in_order().take(ColumnSet(among).positions_of(ids)))


EXECUTORS: dict[type, Executor] = {PairMatrixExec: pair_matrix, TransposeExec: transpose}
