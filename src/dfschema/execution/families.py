"""One aggregate of many columns, whose states travel as one column of fixed-size lists.

A call of a kernel costs as much as thousands of rows do. So short columns are laid end to end, each
with its own range of groups, and go through the kernel together.
"""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from dfschema.errors import ExecutionError
from dfschema.execution.batch import Batch
from dfschema.kernels.buckets import Groups
from dfschema.plan.shapes import AggregateFamily
from dfschema.types.casts import cast_array

_CELLS_AT_ONCE = 1 << 17


class FamilyAggregator:
    def __init__(self, family: AggregateFamily) -> None:
        self._family = family
        self._kernel = family.call.aggregator()
        self._width = len(family.sources)

    def start(self, groups: Groups, batch: Batch) -> pa.Array:
        states = pa.concat_arrays(list(self._started(groups, batch)))
        return self._listed(_transposed(states, self._width))

    def _started(self, groups: Groups, batch: Batch) -> Iterator[pa.Array]:
        taken = self._family.call.args[0].type
        at_once = max(1, _CELLS_AT_ONCE // max(batch.length, groups.size))
        own = groups
        for start in range(0, self._width, at_once):
            ids = self._family.sources[start : start + at_once]
            if own.size != len(ids) * groups.size:
                firsts = np.arange(len(ids), dtype=np.int32) * np.int32(groups.size)
                own = Groups((firsts[:, None] + groups.numbers).ravel(), len(ids) * groups.size)
            values = batch.stacked(ids)
            if values.type != taken:
                values = cast_array(values, taken)
            yield self._kernel.start(own, [values], None)

    def merge(self, groups: Groups, states: pa.Array) -> pa.Array:
        width = self._width
        if groups.size * width >= 2**31:
            raise ExecutionError(
                f"{groups.size:,} groups of {width:,} aggregates are too many for one partition: "
                "raise target_partitions"
            )
        numbers = groups.numbers[:, None] * np.int32(width) + np.arange(width, dtype=np.int32)
        cells = Groups(numbers.ravel(), groups.size * width)
        return self._listed(self._kernel.merge(cells, states.flatten()))

    def finish(self, states: pa.Array) -> Batch:
        rows = len(states)
        cells = _transposed(self._kernel.finish(states.flatten(), self._family.call.type), rows)
        columns = (cells.slice(first, rows) for first in range(0, len(cells), rows))
        return Batch.of(dict(zip(self._family.results, columns, strict=True)), rows)

    def _listed(self, cells: pa.Array) -> pa.Array:
        return pa.FixedSizeListArray.from_arrays(cells, self._width)


def _transposed(cells: pa.Array, lines: int) -> pa.Array:
    """Of a matrix that is stored as so many lines, one after another."""
    if lines in (1, len(cells)):
        return cells
    return cells.take(np.arange(len(cells)).reshape(lines, -1).T.ravel())
