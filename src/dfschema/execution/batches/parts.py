"""Some columns of a batch: their storage, and which of its rows are meant."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from dfschema._runs import ColumnList, ColumnSet
from dfschema.execution.batches.storage import (
    MANY,
    Arrays,
    Blocks,
    Selection,
    Storage,
    selected,
    stacked,
)
from dfschema.kernels._columns import Columns
from dfschema.kernels.words import Words
from dfschema.types.buffers import to_numpy


class Part(NamedTuple):
    ids: ColumnSet
    storage: Storage
    rows: Selection

    def most_bytes(self, length: int, enough: int) -> int:
        """A quick bound on the sum of `row_bytes`. A looser one will do if far below `enough`."""
        if most := self.storage.buffer_bytes(self.ids):
            if isinstance(self.rows, pa.Array):
                most *= int(np.bincount(to_numpy(self.rows.drop_null()), minlength=1).max())
            if most <= enough // 2:
                return most
        return self.storage.sizes(self.ids).widest * length

    def is_slight(self) -> bool:
        """Whether it has only a few short columns, which are in memory."""
        is_few = len(self.ids) < MANY and not self.storage.is_unread
        return is_few and not self.storage.sizes(self.ids).widest

    def row_bytes(self) -> Words | None:
        by_row, rows = self.storage.sizes(self.ids).by_row, self.rows
        if by_row is None or rows is None:
            return by_row
        if type(rows) is range:
            return by_row[rows.start : rows.stop]
        return by_row.take(to_numpy(rows), mode="clip")

    def encoded(self, id: int) -> pa.Array:
        return selected(*self.storage.column(id, self.rows))

    def read(self, id: int) -> pa.Array:
        return self.storage.read(id, self.rows)

    def columns(self, ids: ColumnList, once: bool = False, may_repeat: bool = False) -> Columns:
        """The meant rows of these columns. They are copied only if they are scattered."""
        columns, rows = (self.storage.passing if once else self.storage.columns)(ids, self.rows)
        if rows is None:
            return columns
        if type(rows) is range:
            return columns.slice(rows.start, rows.stop)
        is_repeated = may_repeat and columns.length == 1 and not rows.null_count
        return columns if is_repeated else columns.take(rows)

    def stacked(self, ids: ColumnList, once: bool, encoded: bool) -> pa.Array:
        columns, rows = (self.storage.passing if once else self.storage.columns)(ids, self.rows)
        return stacked(columns, rows, encoded)

    def compact(self, gathered: Mapping[int, pa.Array]) -> "Part":
        ids, storage, rows = self
        if not storage.is_cheap_together(ids):
            arrays = {id: gathered[id] if id in gathered else self.read(id) for id in ids}
            return Part(ids, Arrays(arrays), None)
        if rows is None and storage.record(ids) is not None:
            return self
        return Part(ids, Blocks(ids, self.columns(ids), storage.is_short), None)
