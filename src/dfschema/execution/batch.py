"""Rows in flight."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import compress, pairwise
from operator import attrgetter
from typing import NamedTuple, TypeAlias

import numpy as np
import numpy.typing as npt
import pyarrow as pa
import pyarrow.compute as pc

from dfschema._runs import ColumnList, ColumnSet
from dfschema.execution import sizes
from dfschema.execution.sizes import Oversized
from dfschema.kernels.offsets import with_large_offsets
from dfschema.kernels.ranges import chunks
from dfschema.kernels.words import Words
from dfschema.types import BIGINT, is_float, is_integer
from dfschema.types.buffers import decoded, from_numpy, to_numpy

BATCH_ROWS = 1 << 17
_MANY = 32

Rows: TypeAlias = "npt.NDArray[np.int64] | pa.Array"
"""Row numbers, as 64-bit integers. In an Arrow array, a NULL stands for a row of NULLs."""

_take = pc.get_function("array_take").call
_UNCHECKED = pc.TakeOptions(boundscheck=False)
_TYPE_ID = attrgetter("id")
_SMALL_TYPES = frozenset(
    getattr(pa.lib, f"Type_{name}")
    for name in (
        *("NA", "BOOL", "INT8", "INT16", "INT32", "INT64", "UINT8", "UINT16", "UINT32", "UINT64"),
        *("FLOAT", "DOUBLE", "DECIMAL128", "DATE32", "TIME32", "TIME64", "TIMESTAMP"),
    )
)


def is_long(type: pa.DataType) -> bool:
    """Whether a value of this type can take many bytes."""
    return type.id not in _SMALL_TYPES


class _Sizes:
    """The bytes in each row of some columns. Measured once, for all batches that take from them."""

    def __init__(self, columns: list[pa.Array]) -> None:
        self._columns = columns
        self.widest = sizes.widest_row(columns)

    @cached_property
    def by_row(self) -> Words | None:
        return sizes.row_bytes(self._columns)


class _Arrays(dict[int, pa.Array]):
    """Columns by id. Some may be `Oversized`."""

    __slots__ = ("sizes",)

    def __init__(self, arrays: Mapping[int, pa.Array]) -> None:
        super().__init__(arrays)
        self.sizes: dict[ColumnSet, _Sizes] = {}

    def of_any_size(self, ids: ColumnSet) -> list[pa.Array]:
        """Those of `ids` whose values can be long."""
        columns = (c for c in map(self.__getitem__, ids) if c.type.id not in _SMALL_TYPES)
        return [each.array if type(each) is Oversized else each for each in columns]


class _Record(Mapping[int, pa.Array]):
    """A RecordBatch's columns by id. A Python object for each would outweigh a short column."""

    __slots__ = ("_buffer_bytes", "data", "ids", "sizes")

    def __init__(self, ids: ColumnSet, data: pa.RecordBatch) -> None:
        self.ids = ids
        self.data = data
        self.sizes: dict[ColumnSet, _Sizes] = {}
        self._buffer_bytes: int | None = None

    def buffer_bytes(self) -> int:
        if self._buffer_bytes is None:
            self._buffer_bytes = int(self.data.get_total_buffer_size())
        return self._buffer_bytes

    def of_any_size(self, ids: ColumnSet) -> list[pa.Array]:
        """Those of `ids` whose values can be long."""
        data = self.data
        if ids != self.ids:
            data = data.select(list(self.ids.positions_of(ids)))
        kinds = list(map(_TYPE_ID, data.schema.types))
        is_long = map((set(kinds) - _SMALL_TYPES).__contains__, kinds)
        return list(map(data.column, compress(range(len(kinds)), is_long)))

    def __getitem__(self, id: int) -> pa.Array:
        return self.data.column(self.ids.index(id))

    def __iter__(self) -> Iterator[int]:
        return iter(self.ids)

    def __len__(self) -> int:
        return len(self.ids)


class _Part(NamedTuple):
    """Some columns of a batch: the `rows` of `arrays`, or all of them when that is None."""

    ids: ColumnSet
    arrays: _Arrays | _Record
    rows: "pa.Array | range | None"

    def _sizes(self) -> _Sizes:
        known = self.arrays.sizes
        if self.ids not in known:
            known[self.ids] = _Sizes(self.arrays.of_any_size(self.ids))
        return known[self.ids]

    def most_bytes(self, length: int) -> int:
        """A quick bound on the sum of `row_bytes`."""
        arrays, rows = self.arrays, self.rows
        if type(arrays) is _Record and self.ids == arrays.ids and len(self.ids) >= _MANY:
            # Many short columns are bounded by their buffers, without a look at each.
            most = arrays.buffer_bytes()
            if isinstance(rows, pa.Array):
                most *= int(np.bincount(to_numpy(rows.drop_null()), minlength=1).max())
            if most <= sizes.BATCH_BYTES // 2:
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
        return _select(self.arrays[id], self.rows)

    def read(self, id: int) -> pa.Array:
        return decoded(self.encoded(id))

    def record(self, ids: ColumnList) -> pa.RecordBatch | None:
        """These columns in one piece, if they are many and it holds them so."""
        arrays, rows = self.arrays, self.rows
        if type(arrays) is not _Record or len(ids) < _MANY or not ColumnSet(ids).issubset(self.ids):
            return None
        data = arrays.data
        if ids != arrays.ids:
            data = data.select(list(arrays.ids.positions_of(ids)))
        if rows is None:
            return data
        if type(rows) is range:
            return data.slice(rows.start, len(rows))
        return pc.take(data, rows, boundscheck=False)

    def compact(self, gathered: Mapping[int, pa.Array]) -> "_Part":
        if (data := self.record(self.ids)) is not None:
            return _Part(self.ids, _Record(self.ids, data), None)
        arrays = {id: gathered[id] if id in gathered else self.read(id) for id in self.ids}
        return _Part(self.ids, _Arrays(arrays), None)


def _select(array: pa.Array, rows: "pa.Array | range | None") -> pa.Array:
    if type(array) is Oversized:
        return array.narrowed(_select(array.array, rows))
    if rows is None:
        return array
    if type(rows) is range:
        return array.slice(rows.start, len(rows))
    return _take([array, rows], _UNCHECKED)


class Batch(Mapping[int, pa.Array]):
    """Columns by id, and their common length.

    Filtering, sorting and joining only record which rows are meant. A column is gathered when
    something reads it, so the columns that merely ride along are gathered once, at the end.
    Dictionaries are decoded as late, and not at all for a filter or a key.
    """

    __slots__ = ("_gathered", "_parts", "length")

    def __init__(self, parts: list[_Part], length: int) -> None:
        self._parts = parts
        self._gathered: dict[int, pa.Array] = {}
        self.length = length

    @staticmethod
    def of(arrays: Mapping[int, pa.Array], length: int) -> "Batch":
        return Batch([_Part(ColumnSet(arrays), _Arrays(arrays), None)] if arrays else [], length)

    @staticmethod
    def of_record(ids: ColumnSet, data: pa.RecordBatch) -> "Batch":
        return Batch([_Part(ids, _Record(ids, data), None)] if ids else [], data.num_rows)

    @staticmethod
    def nulls(ids: ColumnSet, types: Sequence[pa.DataType], length: int) -> "Batch":
        arrays = {id: pa.nulls(length, type) for id, type in zip(ids, types, strict=True)}
        return Batch.of(arrays, length)

    @staticmethod
    def concat(batches: Sequence["Batch"]) -> "Batch":
        """The rows of one or more batches with the same columns."""
        if len(batches) == 1:
            return batches[0]
        length = sum(each.length for each in batches)
        parts = list(_reunited(batches))
        copied = batches[0].ids - ColumnSet.concat([part.ids for part in parts])
        for ids, _, _ in batches[0]._parts:
            if ids.issubset(copied) and (data := _joined_records(batches, ids)) is not None:
                parts.append(_Part(ids, _Record(ids, data), None))
                copied -= ids
        arrays = {id: sizes.concatenated([each._read(id) for each in batches]) for id in copied}
        return Batch(parts, length).beside(Batch.of(arrays, length))

    @property
    def ids(self) -> ColumnSet:
        return ColumnSet.concat([part.ids for part in self._parts])

    def __getitem__(self, id: int) -> pa.Array:
        array = self._gathered.get(id)
        if array is None:
            array = self._gathered[id] = self._read(id)
        return array

    def encoded(self, id: int) -> pa.Array:
        """The column, as a dictionary array if its source gave one."""
        array = self._gathered.get(id)
        if array is None:
            array = self._part_with(id).encoded(id)
            if type(array) is not pa.DictionaryArray:
                self._gathered[id] = array
        return array

    def whole(self, id: int) -> pa.Array:
        """A column of a batch of any size. If it is long, it has a type with 64-bit offsets."""
        part = self._part_with(id)
        stored = part.arrays[id]
        if type(stored) is Oversized:
            return _select(stored.array, part.rows)
        if id in self._gathered or not is_long(stored.type):
            return self[id]
        if self.select(ColumnSet([id])).weight() <= sizes.BATCH_BYTES:
            return self[id]
        return _select(with_large_offsets(stored), part.rows)

    def _read(self, id: int) -> pa.Array:
        return self._gathered[id] if id in self._gathered else self._part_with(id).read(id)

    def _part_with(self, id: int) -> _Part:
        for part in self._parts:
            if id in part.ids:
                return part
        raise KeyError(id)

    def arrays(self, ids: ColumnList) -> list[pa.Array]:
        data = self._record(ids)
        if data is not None:
            return list(data.columns)
        if len(self._parts) == 1 and self._parts[0].rows is None:
            stored = list(map(self._parts[0].arrays.__getitem__, ids))
            if Oversized not in map(type, stored):
                return list(map(decoded, stored))
        return list(map(self.__getitem__, ids))

    def stacked(self, ids: ColumnList) -> pa.Array:
        """Columns of one type, end to end."""
        if len(ids) == 1:
            return self._read(ids[0])
        data = self._record(ids)
        if data is None:
            return pa.concat_arrays(self.arrays(ids))
        type = data.column(0).type
        if is_integer(type) or is_float(type):
            # Five times quicker, but only without NULLs.
            with suppress(pa.ArrowTypeError):
                return from_numpy(data.to_tensor(row_major=False).to_numpy().ravel("F"), type)
        return pa.concat_arrays(data.columns)

    def _record(self, ids: ColumnList) -> pa.RecordBatch | None:
        records = (part.record(ids) for part in self._parts)
        return next((data for data in records if data is not None), None)

    def __iter__(self) -> Iterator[int]:
        for part in self._parts:
            yield from part.ids

    def __len__(self) -> int:
        return sum(len(part.ids) for part in self._parts)

    def take(self, rows: Rows) -> "Batch":
        chosen = (
            from_numpy(np.ascontiguousarray(rows), BIGINT) if isinstance(rows, np.ndarray) else rows
        )
        parts = []
        for ids, arrays, earlier in self._parts:
            if earlier is None:
                composed = chosen
            elif type(earlier) is range:
                composed = pc.add(chosen, pa.scalar(earlier.start, BIGINT))
            else:
                composed = _select(earlier, chosen)
            parts.append(_Part(ids, arrays, composed))
        return Batch(parts, len(chosen))

    def slice(self, start: int, stop: int | None = None) -> "Batch":
        rows = range(self.length)[start:stop]
        if len(rows) == self.length:
            return self
        parts = [
            _Part(ids, arrays, rows if earlier is None else earlier[rows.start : rows.stop])
            for ids, arrays, earlier in self._parts
        ]
        return Batch(parts, len(rows))

    def split(self, size: int = BATCH_ROWS, added: int = 0) -> Iterator["Batch"]:
        """Batches of at most `size` rows and, unless of one row, `BATCH_BYTES`. None is empty.

        `added` counts as bytes of each row, for what the reader will compute from it.
        """
        for start in range(0, self.length, size):
            batch = self.slice(start, start + size)
            if batch.length == 1 or batch._most_bytes() + added * batch.length <= sizes.BATCH_BYTES:
                yield batch
            else:
                for rows in chunks(batch._row_bytes() + added, sizes.BATCH_BYTES):
                    yield batch.slice(rows.start, rows.stop)

    def weight(self) -> int:
        """At least the bytes of its strings and nested values. Exact if past `BATCH_BYTES`."""
        most = self._most_bytes()
        return most if most <= sizes.BATCH_BYTES else int(self._row_bytes().sum())

    def _most_bytes(self) -> int:
        return sum(part.most_bytes(self.length) for part in self._parts)

    def _row_bytes(self) -> Words:
        by_part = (part.row_bytes() for part in self._parts)
        return sum((each for each in by_part if each is not None), np.zeros(self.length, np.int64))

    def select(self, ids: ColumnSet) -> "Batch":
        parts = [_Part(part.ids & ids, part.arrays, part.rows) for part in self._parts]
        return Batch([part for part in parts if part.ids], self.length)

    def beside(self, other: "Batch") -> "Batch":
        """The columns of both."""
        return Batch(self._parts + other._parts, self.length)

    def renumbered(self, old: ColumnList, new: ColumnSet) -> "Batch":
        if old == new:
            return self.select(new)
        return Batch.of(dict(zip(new, self.arrays(old), strict=True)), self.length)

    def compact(self) -> "Batch":
        """The same rows, holding on to no others. For operators that keep a batch for long."""
        return Batch([part.compact(self._gathered) for part in self._parts], self.length)

    def to_arrow(self, ids: ColumnList, schema: pa.Schema) -> pa.RecordBatch:
        if not ids:
            return pa.record_batch([pa.nulls(self.length)], names=[""]).select([])
        data = self._record(ids)
        if data is None:
            return pa.RecordBatch.from_arrays(self.arrays(ids), schema=schema)
        data = data.replace_schema_metadata(schema.metadata)
        if data.schema.equals(schema):
            return data
        return pa.RecordBatch.from_arrays(data.columns, schema=schema)


def _joined_records(batches: Sequence[Batch], ids: ColumnSet) -> pa.RecordBatch | None:
    records: list[pa.RecordBatch] = []
    for batch in batches:
        data = batch._record(ids)
        if data is None or (records and not data.schema.equals(records[0].schema)):
            return None
        records.append(data)
    try:
        return pa.concat_batches(records)
    except (pa.ArrowInvalid, pa.ArrowCapacityError):  # Some column is past 2 GB.
        return None


def _reunited(batches: Sequence[Batch]) -> Iterator[_Part]:
    """The parts that all the batches take from the same arrays, and that so need no copying."""
    for parts in zip(*(batch._parts for batch in batches), strict=False):
        ids, arrays, _ = parts[0]
        if not all(part.arrays is arrays and part.ids == ids for part in parts):
            continue
        rows = [
            range(batch.length) if part.rows is None else part.rows
            for batch, part in zip(batches, parts, strict=True)
        ]
        if all(type(each) is range for each in rows) and all(
            before.stop == after.start for before, after in pairwise(rows)
        ):
            yield _Part(ids, arrays, range(rows[0].start, rows[-1].stop))
        else:
            listed = [pa.arange(r.start, r.stop) if type(r) is range else r for r in rows]
            yield _Part(ids, arrays, pa.concat_arrays(listed))
