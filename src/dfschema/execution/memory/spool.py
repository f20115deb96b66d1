"""Batches that an operator keeps: in memory while the budget allows, and on disk past that."""

from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

import pyarrow as pa

from dfschema._runs import ColumnSet
from dfschema.errors import ExecutionError
from dfschema.execution.batches.batch import Batch
from dfschema.execution.batches.sizes import is_long
from dfschema.execution.memory.budget import Reservation
from dfschema.execution.memory.spill_file import Message
from dfschema.plan.base import Plan
from dfschema.schema import views
from dfschema.types import HUGEINT

_OFFSET_BYTES = 4
_BLOCK_COLUMNS = 8


class Layout:
    """What some columns of an operator weigh, and which of them go to disk as blocks."""

    def __init__(self, plan: Plan, ids: ColumnSet, batch_bytes: int) -> None:
        self.ids = ids
        self.batch_bytes = batch_bytes
        """The most for a batch's columns of fixed width, and as much again for the others."""
        self.row_bytes = 0
        self.long = ColumnSet()
        """The columns whose values can take many bytes."""
        self.blocks: list[ColumnSet] = []
        for type, positions in views.positions_by_type(plan.fields_at(ids), HUGEINT):
            own = ids.take(positions)
            self.row_bytes += len(own) * _width(type)
            if is_long(type):
                self.long |= ColumnSet(own)
            if len(own) >= _BLOCK_COLUMNS:
                self.blocks.append(ColumnSet(own))
        self.singles = ids - ColumnSet.concat(self.blocks)

    def bytes(self, batch: Batch) -> int:
        return self.row_bytes * batch.length + (batch.value_bytes() if self.long else 0)

    def batch_rows(self, added: int = 0) -> int:
        """How many rows fit a batch, with `added` bytes for each."""
        return max(1, self.batch_bytes // max(self.row_bytes + added, 1))


def _width(type: pa.DataType) -> int:
    """Without what `Batch.value_bytes` counts."""
    if pa.types.is_struct(type):
        return sum(_width(each.type) for each in type)
    if pa.types.is_null(type) or not (pa.types.is_primitive(type) or pa.types.is_decimal(type)):
        return _OFFSET_BYTES
    return max(int(type.bit_width) // 8, 1)


class Kept(NamedTuple):
    rows: Batch | list[Message]
    """On disk: each block, and then the single columns."""
    length: int
    bytes: int


class Store:
    """Where one reservation keeps batches of one layout."""

    def __init__(self, memory: Reservation, layout: Layout) -> None:
        self.memory, self.layout = memory, layout

    def keep(self, batch: Batch, size: int) -> Kept:
        is_held = self.memory.try_grow(size)
        return Kept(batch, batch.length, size) if is_held else self.spill(batch, size)

    def spill(self, batch: Batch, size: int) -> Kept:
        layout, memory = self.layout, self.memory
        groups = [[batch.stacked(ids)] for ids in layout.blocks]
        groups += [batch.arrays(layout.singles)] if layout.singles else []
        with self._explaining():
            file = memory.budget.file_of(memory.usage)
            messages = [file.write(pa.RecordBatch.from_arrays(e, [""] * len(e))) for e in groups]
        with memory.budget.lock:
            memory.usage.spilled += sum(each.size for each in messages)
            memory.usage.peak = max(memory.usage.peak, size)
        return Kept(messages, batch.length, size)

    def read(self, kept: Kept) -> Batch:
        if isinstance(kept.rows, Batch):
            return kept.rows
        with self._explaining():
            records = [each.read() for each in kept.rows]
        batch = Batch([], kept.length)
        if singles := self.layout.singles:
            batch = Batch.of(dict(zip(singles, records.pop().columns, strict=True)), kept.length)
        for ids, record in zip(self.layout.blocks, records, strict=True):
            batch = batch.beside(Batch.of_block(ids, record.column(0), kept.length))
        return batch

    def release(self, kept: Kept) -> None:
        if isinstance(kept.rows, Batch):
            self.memory.try_grow(-kept.bytes)

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise ExecutionError(
                f"{self.memory.operator} cannot spill to disk: {error.strerror or error}. "
                "Set spill_directory to a folder with room, or raise memory_limit"
            ) from error


class Spool:
    """Batches in their order, which can be read any number of times."""

    def __init__(self, store: Store, batches: Iterable[Batch] = (), on_disk: bool = False) -> None:
        self.store = store
        self._on_disk = on_disk
        self._kept: deque[Kept] = deque()
        self.rows = self.bytes = 0
        for batch in batches:
            self.append(batch)

    def append(self, batch: Batch) -> None:
        batch = batch if self._on_disk else batch.compact()
        size = self.store.layout.bytes(batch)
        self._kept.append((self.store.spill if self._on_disk else self.store.keep)(batch, size))
        self.rows += batch.length
        self.bytes += size

    @property
    def lengths(self) -> list[int]:
        return [each.length for each in self._kept]

    def __iter__(self) -> Iterator[Batch]:
        return map(self.store.read, self._kept)

    def drain(self) -> Iterator[Batch]:
        """Reads it for the last time."""
        while self._kept:
            self.store.release(self._kept[0])
            yield self.store.read(self._kept.popleft())


def drained(batches: list[Batch]) -> Iterator[Batch]:
    """Each leaves the list as it is given, so that its memory can go."""
    batches.reverse()
    while batches:
        yield batches.pop()
