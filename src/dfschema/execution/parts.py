"""Where a batch's columns are held, and which of their rows it means."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import NamedTuple, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dfschema._runs import ColumnList, ColumnSet
from dfschema.execution import sizes
from dfschema.execution.sizes import Oversized, is_long
from dfschema.execution.unread import Unread
from dfschema.kernels._columns import Columns
from dfschema.kernels.words import Words
from dfschema.types.buffers import decoded, to_numpy

Selection: TypeAlias = "pa.Array | range | None"
"""Row numbers, among which a NULL stands for a row of NULLs. None is every row."""

MANY = 32
"""So many columns are worth handling together."""

_take = pc.get_function("array_take").call
_UNCHECKED = pc.TakeOptions(boundscheck=False)


class _Sizes:
    """The bytes in each row of some columns. Measured once, for all batches that take from them."""

    def __init__(self, blocks: list[pa.Array], length: int) -> None:
        self._blocks = blocks
        self._length = length
        self.widest = sizes.widest_row(blocks, length)

    @cached_property
    def by_row(self) -> Words | None:
        return sizes.row_bytes(self._blocks, self._length)


_NO_SIZES = _Sizes([], 0)


class Arrays(dict[int, pa.Array]):
    """A few columns, by id. Some may be dictionaries, or `Oversized`."""

    __slots__ = ("sizes",)

    def __init__(self, arrays: Mapping[int, pa.Array]) -> None:
        super().__init__(arrays)
        self.sizes: dict[ColumnSet, _Sizes] = {}

    @property
    def length(self) -> int:
        column = next(iter(self.values()))
        return len(column.array if type(column) is Oversized else column)

    def of_any_size(self, ids: ColumnSet) -> list[pa.Array]:
        """Those of `ids` whose values can be long."""
        columns = (each for each in map(self.__getitem__, ids) if is_long(each.type))
        return [each.array if type(each) is Oversized else each for each in columns]


class Wide(Mapping[int, pa.Array]):
    """Many columns, by id. A Python object for each would outweigh a short column.

    A record batch stays one until something needs more of it than single columns.
    """

    def __init__(
        self, ids: ColumnSet, data: Columns | pa.RecordBatch, is_short: bool = False
    ) -> None:
        self.ids = ids
        self.record = None if type(data) is Columns else data
        self._data = data
        self.length: int = data.length if type(data) is Columns else data.num_rows
        self.is_short = is_short
        """Whether it is known that no value can be long."""
        self.sizes: dict[ColumnSet, _Sizes] = {}

    @cached_property
    def buffer_bytes(self) -> int | None:
        if self.record is None or self.is_short or len(self.ids) < MANY:
            return None
        return int(self.record.get_total_buffer_size())

    def columns(self, ids: ColumnList) -> Columns:
        if type(self._data) is not Columns:
            self._data = Columns.of_record(self._data)
        if ids == self.ids:
            return self._data
        return self._data.select(self.ids.positions_of(ids).each_run())

    def of_any_size(self, ids: ColumnSet) -> list[pa.Array]:
        """Those of `ids` whose values can be long, some of them together as blocks."""
        if self.is_short:
            return []
        if len(ids) < MANY:
            return [each for each in map(self.__getitem__, ids) if is_long(each.type)]
        return self.columns(ids).of_varying_width()

    def __getitem__(self, id: int) -> pa.Array:
        data = self._data if self.record is None else self.record
        return data.column(self.ids.index(id))

    def __iter__(self) -> Iterator[int]:
        return iter(self.ids)

    def __len__(self) -> int:
        return len(self.ids)


class Part(NamedTuple):
    """Some columns of a batch: the `rows` of `arrays`."""

    ids: ColumnSet
    arrays: Arrays | Wide | Unread
    rows: Selection

    def loaded(self, ids: ColumnList) -> "tuple[Arrays | Wide, Selection]":
        """Arrays in memory that include those of `ids`, and its rows of them."""
        if not isinstance(self.arrays, Unread):
            return self.arrays, self.rows
        read, columns, rows = self.arrays.read(ColumnSet(ids), self.rows)
        return Wide(read, columns, is_short=True), rows

    def stored(self, id: int) -> "tuple[pa.Array, Selection]":
        """A column as it is held, and its rows of that."""
        if type(self.arrays) is Unread and (key := self.arrays.key(id, self.rows)) is not None:
            return key, self.rows
        arrays, rows = self.loaded(ColumnSet([id]))
        return arrays[id], rows

    def _sizes(self) -> _Sizes:
        if isinstance(self.arrays, Unread):
            return _NO_SIZES
        known = self.arrays.sizes
        if self.ids not in known:
            blocks = self.arrays.of_any_size(self.ids)
            known[self.ids] = _Sizes(blocks, self.arrays.length if blocks else 0)
        return known[self.ids]

    def most_bytes(self, length: int, enough: int) -> int:
        """A quick bound on the sum of `row_bytes`. A looser one will do if far below `enough`."""
        arrays, rows = self.arrays, self.rows
        if type(arrays) is Wide and self.ids == arrays.ids and (most := arrays.buffer_bytes):
            # Many short columns are bounded by their buffers, without a look at each.
            if isinstance(rows, pa.Array):
                most *= int(np.bincount(to_numpy(rows.drop_null()), minlength=1).max())
            if most <= enough // 2:
                return most
        return self._sizes().widest * length

    def row_bytes(self) -> Words | None:
        by_row, rows = self._sizes().by_row, self.rows
        if by_row is None or rows is None:
            return by_row
        if type(rows) is range:
            return by_row[rows.start : rows.stop]
        return by_row.take(to_numpy(rows), mode="clip")

    def encoded(self, id: int) -> pa.Array:
        return selected(*self.stored(id))

    def read(self, id: int) -> pa.Array:
        return decoded(self.encoded(id))

    def columns(self, ids: ColumnList) -> Columns:
        """The meant rows of these columns. They are copied only if they are scattered."""
        arrays, rows = self.loaded(ids)
        if type(arrays) is not Wide:
            gathered = list(map(self.read, ids))
            return Columns.of_record(pa.RecordBatch.from_arrays(gathered, [""] * len(ids)))
        columns = arrays.columns(ids)
        if rows is None:
            return columns
        return columns.slice(rows.start, rows.stop) if type(rows) is range else columns.take(rows)

    def stacked(self, ids: ColumnList) -> pa.Array:
        arrays, rows = self.loaded(ids)
        if type(arrays) is Wide and isinstance(rows, pa.Array):
            return arrays.columns(ids).stack(rows)
        return Part(self.ids, arrays, rows).columns(ids).stack()

    def compact(self, gathered: Mapping[int, pa.Array]) -> "Part":
        if not isinstance(self.arrays, Arrays) and len(self.ids) >= MANY:
            if type(self.arrays) is Wide and self.rows is None and self.ids == self.arrays.ids:
                return self
            is_short = isinstance(self.arrays, Unread) or self.arrays.is_short
            return Part(self.ids, Wide(self.ids, self.columns(self.ids), is_short), None)
        arrays = {id: gathered[id] if id in gathered else self.read(id) for id in self.ids}
        return Part(self.ids, Arrays(arrays), None)


def selected(array: pa.Array, rows: Selection) -> pa.Array:
    if type(array) is Oversized:
        return array.narrowed(selected(array.array, rows))
    if rows is None:
        return array
    if type(rows) is range:
        return array.slice(rows.start, len(rows))
    return _take([array, rows], _UNCHECKED)
