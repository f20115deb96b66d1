"""Where a batch's columns are held. Each kind of storage answers the same few questions."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from functools import cached_property
from typing import TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from dfschema._runs import ColumnList, ColumnSet
from dfschema.execution.batches import sizes
from dfschema.execution.batches.sizes import Oversized, is_long
from dfschema.kernels._columns import Columns
from dfschema.kernels.words import Words
from dfschema.types.buffers import decoded

Selection: TypeAlias = "pa.Array | range | None"
"""Row numbers, among which a NULL stands for a row of NULLs. None is every row."""

MANY = 32
"""So many columns are worth handling together."""

_take = pc.get_function("array_take").call
_UNCHECKED = pc.TakeOptions(boundscheck=False)


class RowSizes:
    """The bytes in each row of some columns. Measured once, for all batches that take from them."""

    def __init__(self, blocks: list[pa.Array], length: int, texts: Columns | None = None) -> None:
        widest_text = texts.widest_text() if texts and length else 0
        self._blocks, self._length, self._texts = blocks, length, texts if widest_text else None
        self.widest = sizes.widest_row(blocks, length) + widest_text

    @cached_property
    def by_row(self) -> Words | None:
        nested = sizes.row_bytes(self._blocks, self._length)
        if not self._texts:
            return nested
        return self._texts.text_bytes() + (0 if nested is None else nested)


NO_SIZES = RowSizes([], 0)


class Storage(ABC):
    """Columns of one length, by id. A batch means some `rows` of them."""

    is_unread = False
    """Whether they are still in their source."""
    is_large = False
    """Whether they are too many to be read together."""
    is_short = False
    """Whether it is known that no value can be long."""

    @abstractmethod
    def column(self, id: int, rows: Selection) -> "tuple[pa.Array, Selection]":
        """A column as it is held, which may be encoded or `Oversized`, and `rows` in its terms."""

    @abstractmethod
    def columns(self, ids: ColumnList, rows: Selection) -> "tuple[Columns, Selection]":
        """Columns in the order of `ids`, and `rows` in their terms."""

    def read(self, id: int, rows: Selection) -> pa.Array:
        """These rows of a column, in its own type."""
        return decoded(selected(*self.column(id, rows)))

    def passing(self, ids: ColumnList, rows: Selection) -> "tuple[Columns, Selection]":
        """As `columns`, for a reader that passes over a strip once. They need not be kept."""
        return self.columns(ids, rows)

    def matrix(self, ids: ColumnList) -> NDArray[np.floating] | None:
        """As `LateColumns.matrix`."""
        return None

    def renumbered(
        self, old: ColumnList, new: ColumnSet, rows: Selection
    ) -> "tuple[Storage, Selection]":
        columns, rows = self.columns(old, rows)
        return Blocks(new, columns, self.is_short), rows

    def is_cheap_together(self, ids: ColumnList) -> bool:
        """Whether `columns` is quicker for these than a call of `column` for each."""
        return len(ids) >= MANY

    def record(self, ids: ColumnList) -> pa.RecordBatch | None:
        """The record batch that it was made from, if that has just these columns."""
        return None

    def sizes(self, ids: ColumnSet) -> RowSizes:
        """The bytes of the columns' strings and nested values."""
        return NO_SIZES

    def buffer_bytes(self, ids: ColumnSet) -> int | None:
        """A bound on all those bytes that takes no look at each column, if it has one."""
        return None


class Arrays(Storage):
    """A few columns, each an array of its own."""

    def __init__(self, arrays: Mapping[int, pa.Array]) -> None:
        self._arrays = dict(arrays)
        self._sizes: dict[ColumnSet, RowSizes] = {}

    def column(self, id: int, rows: Selection) -> "tuple[pa.Array, Selection]":
        return self._arrays[id], rows

    def columns(self, ids: ColumnList, rows: Selection) -> "tuple[Columns, Selection]":
        arrays = [decoded(selected(self._arrays[id], rows)) for id in ids]
        return Columns.of_record(pa.RecordBatch.from_arrays(arrays, [""] * len(ids))), None

    def renumbered(
        self, old: ColumnList, new: ColumnSet, rows: Selection
    ) -> "tuple[Storage, Selection]":
        return Arrays(dict(zip(new, map(self._arrays.__getitem__, old), strict=True))), rows

    def is_cheap_together(self, ids: ColumnList) -> bool:
        return False

    def sizes(self, ids: ColumnSet) -> RowSizes:
        if ids not in self._sizes:
            columns = (each for each in map(self._arrays.__getitem__, ids) if is_long(each.type))
            arrays = [each.array if type(each) is Oversized else each for each in columns]
            self._sizes[ids] = RowSizes(arrays, len(arrays[0])) if arrays else NO_SIZES
        return self._sizes[ids]


class Blocks(Storage):
    """Many columns. A Python object for each would outweigh a short column.

    A record batch stays one until something needs more of it than single columns.
    """

    def __init__(
        self, ids: ColumnSet, data: Columns | pa.RecordBatch, is_short: bool = False
    ) -> None:
        self._ids, self._data, self.is_short = ids, data, is_short
        self._record = None if type(data) is Columns else data
        self._sizes: dict[ColumnSet, RowSizes] = {}

    def column(self, id: int, rows: Selection) -> "tuple[pa.Array, Selection]":
        if self._record is not None:
            return self._record.column(self._ids.index(id)), rows
        return self._data.column(self._ids.index(id), True), rows

    def columns(self, ids: ColumnList, rows: Selection) -> "tuple[Columns, Selection]":
        if type(self._data) is not Columns:
            self._data = Columns.of_record(self._data)
        if ids == self._ids:
            return self._data, rows
        return self._data.select(self._ids.positions_of(ids)), rows

    def read(self, id: int, rows: Selection) -> pa.Array:
        if self._record is not None:
            return super().read(id, rows)
        return stacked(*self.columns(ColumnList([id]), rows))

    def record(self, ids: ColumnList) -> pa.RecordBatch | None:
        return self._record if ids == self._ids else None

    def sizes(self, ids: ColumnSet) -> RowSizes:
        if self.is_short:
            return NO_SIZES
        if ids not in self._sizes:
            if len(ids) >= MANY or self._record is None:
                columns, _ = self.columns(ids, None)
                self._sizes[ids] = RowSizes(columns.nested_blocks(), columns.length, columns)
            else:
                self._sizes[ids] = Arrays({id: self.column(id, None)[0] for id in ids}).sizes(ids)
        return self._sizes[ids]

    def buffer_bytes(self, ids: ColumnSet) -> int | None:
        is_known = ids == self._ids and len(ids) >= MANY and not self.is_short
        return self._buffer_bytes if is_known else None

    @cached_property
    def _buffer_bytes(self) -> int | None:
        return None if self._record is None else int(self._record.get_total_buffer_size())


def stacked(columns: Columns, rows: Selection, encoded: bool = False) -> pa.Array:
    """These rows of columns of one type, as a block."""
    if type(rows) is range:
        columns, rows = columns.slice(rows.start, rows.stop), None
    return columns.stack(rows, encoded)


def selected(array: pa.Array, rows: Selection) -> pa.Array:
    if type(array) is Oversized:
        return array.narrowed(selected(array.array, rows))
    if rows is None:
        return array
    if type(rows) is range:
        return array.slice(rows.start, len(rows))
    return _take([array, rows], _UNCHECKED)
