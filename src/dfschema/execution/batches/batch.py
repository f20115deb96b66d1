"""Rows in flight."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import pairwise
from typing import TypeAlias

import numpy as np
import numpy.typing as npt
import pyarrow as pa
import pyarrow.compute as pc

from dfschema._runs import ColumnList, ColumnSet
from dfschema.execution.batches import sizes
from dfschema.execution.batches.parts import Part
from dfschema.execution.batches.sizes import Oversized, is_long
from dfschema.execution.batches.storage import MANY, Arrays, Blocks, selected
from dfschema.execution.batches.unread import Unread
from dfschema.kernels._columns import Columns
from dfschema.kernels.blocks import Block, RowMajor, as_array, as_columns
from dfschema.kernels.offsets import with_large_offsets
from dfschema.kernels.ranges import chunks
from dfschema.kernels.words import Words
from dfschema.schema import DFSchema, views
from dfschema.sources.batches import LateColumns, no_columns
from dfschema.types import BIGINT, HUGEINT
from dfschema.types.buffers import from_numpy

BATCH_ROWS = 1 << 18
_MOST_PARTS = 32

Rows: TypeAlias = "npt.NDArray[np.int64] | pa.Array"
"""Row numbers, as 64-bit integers. In an Arrow array, a NULL stands for a row of NULLs."""


class Batch(Mapping[int, pa.Array]):
    """Columns by id, and their common length.

    Filtering, sorting and joining only record which rows are meant. A column is gathered when
    something reads it, so the columns that merely ride along are gathered once, at the end.
    Dictionaries are decoded as late, and not at all for a filter or a key.
    """

    __slots__ = ("_gathered", "_parts", "length")

    def __init__(self, parts: list[Part], length: int) -> None:
        self._parts = parts
        self._gathered: dict[int, pa.Array] = {}
        self.length = length

    @staticmethod
    def of(arrays: Mapping[int, pa.Array], length: int) -> "Batch":
        return Batch([Part(ColumnSet(arrays), Arrays(arrays), None)] if arrays else [], length)

    @staticmethod
    def of_record(
        ids: ColumnSet, data: pa.RecordBatch | Columns, is_short: bool = False
    ) -> "Batch":
        length = data.length if type(data) is Columns else data.num_rows
        return Batch([Part(ids, Blocks(ids, data, is_short), None)] if ids else [], length)

    @staticmethod
    def of_late(ids: ColumnSet, late: LateColumns, is_large: bool) -> "Batch":
        return Batch([Part(ids, Unread(ids, late, is_large), None)], late.length)

    @staticmethod
    def of_block(ids: ColumnSet, values: pa.Array, length: int) -> "Batch":
        """From columns of one type, end to end."""
        return Batch.of_blocks(ids, [values], length)

    @staticmethod
    def of_blocks(ids: ColumnSet, blocks: Sequence[Block], length: int) -> "Batch":
        """From blocks that each have some of the columns, in order."""
        if len(blocks) == len(ids) < MANY:
            return Batch.of(dict(zip(ids, map(as_array, blocks), strict=True)), length)
        if not length:
            return Batch.of_record(ids, Columns.of_block(as_array(blocks[0]), len(ids)))
        pieces = [as_columns(each, len(each) // length) for each in blocks]
        return Batch.of_record(ids, Columns.beside(pieces))

    @staticmethod
    def nulls(ids: ColumnSet, fields: DFSchema, length: int) -> "Batch":
        batch = Batch([], length)
        for type, positions in views.positions_by_type(fields, HUGEINT):
            own = ColumnSet(ids.take(positions))
            column = Columns.of_block(pa.nulls(length, type), 1)
            batch = batch.beside(Batch.of_record(own, column.select([(0, 1)] * len(own))))
        return batch

    @staticmethod
    def concat(batches: Sequence["Batch"]) -> "Batch":
        """The rows of one or more batches with the same columns."""
        if len(batches) == 1:
            return batches[0]
        length = sum(each.length for each in batches)
        parts = list(_reunited(batches))
        copied = batches[0].ids - ColumnSet.concat([part.ids for part in parts])
        cheap = (e.storage.is_cheap_together(e.ids) for e in batches[0]._parts if e.ids & copied)
        if len(copied) >= MANY or (copied and all(cheap)):
            # Unless some column is past 2 GB.
            with suppress(pa.ArrowInvalid, pa.ArrowCapacityError):
                joined = Columns.end_to_end([each.columns(copied) for each in batches])
                return Batch([*parts, Part(copied, Blocks(copied, joined), None)], length)
        singles = {id: sizes.concatenated([each._read(id) for each in batches]) for id in copied}
        return Batch(parts, length).beside(Batch.of(singles, length))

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
        _, storage, rows = self._part_with(id)
        stored, rows = storage.column(id, rows)
        if type(stored) is Oversized:
            return selected(stored.array, rows)
        if id in self._gathered or not is_long(stored.type):
            return self[id]
        if self.select(ColumnSet([id])).weight() <= sizes.BATCH_BYTES:
            return self[id]
        return selected(with_large_offsets(stored), rows)

    def _read(self, id: int) -> pa.Array:
        return self._gathered[id] if id in self._gathered else self._part_with(id).read(id)

    def _part_with(self, id: int) -> Part:
        for part in self._parts:
            if id in part.ids:
                return part
        raise KeyError(id)

    def arrays(self, ids: ColumnList) -> list[pa.Array]:
        return list(map(self.__getitem__, ids))

    def columns(self, ids: ColumnList, once: bool = False, may_repeat: bool = False) -> Columns:
        """In the order of `ids`. With `once`, nothing is expected to read them again.

        With `may_repeat`, one row may stand for all.
        """
        if not ids:
            return Columns.of_record(no_columns(self.length))
        wanted = ColumnSet(ids)
        parts = [(part, own) for part in self._parts if (own := part.ids & wanted)]
        if len(parts) == 1:
            return parts[0][0].columns(ids, once, may_repeat)
        joined = Columns.beside([part.columns(own, once) for part, own in parts])
        ascending = ColumnList.concat(own for _, own in parts).places_in_order()
        return joined.select(ascending.take(wanted.positions_of(ids)))

    def in_place(self, ids: ColumnList, once: bool) -> Block:
        """Columns of one type for an aggregate, which may not need them transposed."""
        own, storage, rows = self._part_with(ids[0])
        is_whole = not isinstance(rows, pa.Array) and ColumnSet(ids).issubset(own)
        if not is_whole or (values := storage.matrix(ids)) is None:
            return self.columns(ids, once)
        values = values if rows is None else values[rows.start : rows.stop]
        return RowMajor(values, pa.from_numpy_dtype(values.dtype), lambda: self.columns(ids, once))

    def stacked(self, ids: ColumnList, once: bool = False, encoded: bool = False) -> pa.Array:
        """Columns of one type as a block, which with `encoded` may be a dictionary array."""
        if len(ids) == 1 and not once:
            return self.encoded(ids[0]) if encoded else self._read(ids[0])
        part = self._part_with(ids[0])
        if ColumnSet(ids).issubset(part.ids):
            return part.stacked(ids, once, encoded)
        return self.columns(ids, once).stack()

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
        for ids, storage, earlier in self._parts:
            if earlier is None:
                composed = chosen
            elif type(earlier) is range:
                composed = pc.add(chosen, pa.scalar(earlier.start, BIGINT))
            else:
                composed = selected(earlier, chosen)
            parts.append(Part(ids, storage, composed))
        return Batch(parts, len(chosen))

    def slice(self, start: int, stop: int | None = None) -> "Batch":
        rows = range(self.length)[start:stop]
        if len(rows) == self.length:
            return self
        parts = [
            Part(ids, storage, rows if earlier is None else earlier[rows.start : rows.stop])
            for ids, storage, earlier in self._parts
        ]
        return Batch(parts, len(rows))

    def split(
        self, size: int = BATCH_ROWS, added: int = 0, most: int | None = None
    ) -> Iterator["Batch"]:
        """Batches of at most `size` rows and, unless of one row, a `weight` of `most`.

        `added` counts as bytes of each row, for what the reader will compute from it.
        """
        most = min(most or sizes.BATCH_BYTES, sizes.BATCH_BYTES)
        for start in range(0, self.length, size):
            batch = self.slice(start, start + size)
            if batch.length == 1 or batch._most_bytes(most) + added * batch.length <= most:
                yield batch
            else:
                for rows in chunks(batch._row_bytes() + added, most):
                    yield batch.slice(rows.start, rows.stop)

    def weight(self, exact_past: int | None = None) -> int:
        """At least the bytes of its strings and nested values. Exact past `exact_past`."""
        exact_past = exact_past or sizes.BATCH_BYTES
        most = self._most_bytes(exact_past)
        return most if most <= exact_past else self.value_bytes()

    def value_bytes(self) -> int:
        """The bytes of its strings and nested values."""
        by_part = (part.row_bytes() for part in self._parts)
        return sum(int(each.sum()) for each in by_part if each is not None)

    def _most_bytes(self, enough: int) -> int:
        return sum(part.most_bytes(self.length, enough) for part in self._parts)

    def _row_bytes(self) -> Words:
        by_part = (part.row_bytes() for part in self._parts)
        return sum((each for each in by_part if each is not None), np.zeros(self.length, np.int64))

    def select(self, ids: ColumnSet) -> "Batch":
        parts = [Part(part.ids & ids, part.storage, part.rows) for part in self._parts]
        return Batch([part for part in parts if part.ids], self.length)

    def beside(self, other: "Batch") -> "Batch":
        """The columns of both."""
        both = Batch(self._parts + other._parts, self.length)
        return both if len(both._parts) <= _MOST_PARTS else both._with_fewer_parts()

    def _with_fewer_parts(self) -> "Batch":
        """A long chain of operators that each add a column would otherwise pay for all before."""
        ids = ColumnSet.concat([part.ids for part in self._parts if part.is_slight()])
        others = [part for part in self._parts if part.ids.isdisjoint(ids)]
        if len(self._parts) - len(others) <= _MOST_PARTS:
            return self
        return Batch([*others, Part(ids, Blocks(ids, self.columns(ids)), None)], self.length)

    def renumbered(self, old: ColumnList, new: ColumnSet) -> "Batch":
        if old == new:
            return self.select(new)
        if len(old) < MANY:
            return Batch.of(dict(zip(new, self.arrays(old), strict=True)), self.length)
        parts = []
        for part in self._parts:
            if places := old.positions_in(part.ids):
                ids, sources = ColumnSet(new.take(places)), old.take(places)
                parts.append(Part(ids, *part.storage.renumbered(sources, ids, part.rows)))
        return Batch(parts, self.length)

    def compact(self) -> "Batch":
        """The same rows, holding on to no others. For operators that keep a batch for long."""
        return Batch([part.compact(self._gathered) for part in self._parts], self.length)

    @property
    def has_unread(self) -> bool:
        return any(part.storage.is_unread for part in self._parts)

    @property
    def large_unread(self) -> ColumnSet:
        """The columns that are still in their file, and are too many to be read together."""
        return ColumnSet.concat([part.ids for part in self._parts if part.storage.is_large])

    def compact_in_memory(self) -> "Batch":
        """As `compact`, but what is still in its file stays there."""
        parts = [e if e.storage.is_unread else e.compact(self._gathered) for e in self._parts]
        return Batch(parts, self.length)

    def to_arrow(self, ids: ColumnList, schema: pa.Schema) -> pa.RecordBatch:
        if not ids:
            return no_columns(self.length)
        if len(ids) < MANY:
            return pa.RecordBatch.from_arrays(self.arrays(ids), schema=schema)
        _, storage, rows = self._part_with(ids[0])
        if rows is None and (record := storage.record(ids)) is not None:
            data = record.replace_schema_metadata(schema.metadata)
            if data.schema.equals(schema):
                return data
        return self.columns(ids).to_record(schema)


def _reunited(batches: Sequence[Batch]) -> Iterator[Part]:
    """The parts that all the batches take from the same arrays, and that so need no copying."""
    for parts in zip(*(batch._parts for batch in batches), strict=False):
        ids, storage, _ = parts[0]
        if not all(part.storage is storage and part.ids == ids for part in parts):
            continue
        rows = [
            range(batch.length) if part.rows is None else part.rows
            for batch, part in zip(batches, parts, strict=True)
        ]
        if all(type(each) is range for each in rows) and all(
            before.stop == after.start for before, after in pairwise(rows)
        ):
            yield Part(ids, storage, range(rows[0].start, rows[-1].stop))
        else:
            listed = [pa.arange(r.start, r.stop) if type(r) is range else r for r in rows]
            yield Part(ids, storage, pa.concat_arrays(listed))
