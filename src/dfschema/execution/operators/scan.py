"""Reads a source, and holds it to the schema that it declared."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from dfschema._runs import ColumnList, ColumnSet
from dfschema.errors import DFSchemaError, SourceError
from dfschema.execution.batches.batch import BATCH_ROWS, Batch
from dfschema.execution.batches.sizes import is_long
from dfschema.execution.operators.streams import sort_columns
from dfschema.execution.runtime.partition import Executor, Partition, Run, Stream
from dfschema.kernels._columns import Columns
from dfschema.kernels.sorting import is_sorted
from dfschema.kernels.words import Words
from dfschema.physical.nodes import DataSourceExec
from dfschema.plan.base import ids_of
from dfschema.schema import views
from dfschema.sources.batches import LateColumns, SourceBatch
from dfschema.sources.protocol import ScanRequest, TableSource, read_batches
from dfschema.text import printable, quoted
from dfschema.types import HUGEINT, is_string, sql_type, type_name
from dfschema.types.conform import conform

_TINY_ROWS = 2_048
_WEIGHED = 32
_JOINED_BYTES = 16 << 20


def scan(plan: DataSourceExec, partition: Partition) -> Stream:
    batches = _read(plan, plan.parts[partition.number], partition.run)
    return _verified(plan, batches) if plan.properties.ordering else batches


def _verified(plan: DataSourceExec, batches: Stream) -> Stream:
    """The plan has no sort where it counts on the declared order, so a false one must not pass."""
    ordering = plan.properties.ordering
    previous: list[Batch] = []
    for batch in batches:
        keys = Batch.concat([*previous, batch.select(ids_of(ordering))])
        if not is_sorted(sort_columns(keys, ordering), keys.length):
            raise _error(plan, "its rows are not in the order that was declared for it")
        previous = [keys.slice(keys.length - 1)]
        yield batch


def _read(plan: DataSourceExec, source: TableSource, run: Run) -> Stream:
    def scanned(request: ScanRequest) -> Iterator[SourceBatch]:
        request = replace(request, batch_bytes=run.batch_bytes)
        return _joined(read_batches(source, request), min(_JOINED_BYTES, run.batch_bytes))

    conformers: dict[ColumnSet, _Conformer] = {}
    for data, places, deferred in _guarded(plan, scanned):
        if places not in conformers:
            conformers[places] = _Conformer(plan, places)
        conformer, start = conformers[places], 0
        unread = None if deferred is None else conformer.columns(deferred, data.num_rows, run)
        # Cut first, since decoding a dictionary multiplies its bytes.
        for piece in conformer.pieces(data):
            batch = conformer.batch(piece)
            if unread is not None:
                batch = batch.beside(unread.slice(start, start + batch.length))
            yield from batch.split()
            start += batch.length


def _joined(scanned: Iterator[SourceBatch], most_bytes: int) -> Iterator[SourceBatch]:
    """Joins tiny batches, ever more at a time, so that a LIMIT still ends the scan early."""
    held: list[pa.RecordBatch] = []
    most, rows, size = 1, 0, 0
    for each in scanned:
        if each.columns is not None or each.record.num_rows > _TINY_ROWS:
            yield from _as_one(held)
            yield each
            continue
        held.append(each.record)
        rows += each.record.num_rows
        # Weighing a batch takes longer than joining it.
        size += each.record.nbytes if len(held) % _WEIGHED == 1 else size // (len(held) - 1)
        if len(held) >= most or rows >= BATCH_ROWS // 2 or size >= most_bytes:
            most, rows, size = 2 * len(held), 0, 0
            yield from _as_one(held)
    yield from _as_one(held)


def _as_one(records: list[pa.RecordBatch]) -> list[SourceBatch]:
    """Empties `records`. Those that differ in schema or in dictionaries may stay apart."""
    joined = records.copy()
    records.clear()
    if len(joined) > 1:
        with suppress(pa.ArrowException):
            joined = [pa.concat_batches(joined)]
    return list(map(SourceBatch, joined))


def source_batches(plan: DataSourceExec, source: TableSource) -> Iterator[SourceBatch]:
    """The scan's columns of one part, as the source gives them, but with none left to read."""
    for each in _guarded(plan, partial(read_batches, source)):
        ids, given, length = plan.columns.take(each.places), each.columns, each.record.num_rows
        if isinstance(given, LateColumns):
            late = _CheckedLate(plan, given, ColumnSet(ids), length)
            given = late.read(ColumnList(range(len(ids))), None)
        yield each._replace(columns=given and _checked(plan, given, ids, length))


def _guarded(
    plan: DataSourceExec, scan: Callable[[ScanRequest], Iterator[SourceBatch]]
) -> Iterator[SourceBatch]:
    with _blaming(plan):
        yield from (each for each in scan(plan.request()) if each.record.num_rows)


@contextmanager
def _blaming(plan: DataSourceExec) -> Iterator[None]:
    try:
        yield
    except DFSchemaError:
        raise
    except Exception as error:
        raise _error(plan, f"{type(error).__name__}: {error}") from error


class _Conformer:
    """Converts a source's record batches to the types that the plan was made for."""

    def __init__(self, plan: DataSourceExec, deferred_places: ColumnSet) -> None:
        self._plan = plan
        if not deferred_places.issubset(ColumnSet(range(len(plan.columns)))):
            raise _error(plan, "it gave columns at places that were not asked for")
        self.deferred_ids = ColumnSet(plan.columns.take(deferred_places))
        self._ids, self._fields = plan.columns - self.deferred_ids, plan.schema
        if deferred_places:
            places = plan.columns.positions_of(self._ids)
            self._fields = views.select_runs(plan.schema, places)
        self._checked: pa.Schema | None = None
        self._conversions: dict[int, pa.DataType] = {}
        self._is_short = not any(
            is_long(type) for type, _ in views.positions_by_type(self._fields, HUGEINT)
        )

    def columns(self, given: Columns | LateColumns, length: int, run: Run) -> Batch:
        """The columns that are not in the record batch."""
        plan, ids = self._plan, self.deferred_ids
        layout = run.layout(plan, ids)
        if isinstance(given, Columns):
            return Batch.of_record(ids, _checked(plan, given, ids, length), not layout.long)
        batch = Batch([], length)
        if long := layout.long:  # They must be weighed, so they are read now.
            read = _CheckedLate(plan, given, ids, length).read(ids.positions_of(long), None)
            batch, given = Batch.of_record(long, read), given.select(ids.positions_of(ids - long))
        if not (ids := ids - long):
            return batch
        is_large = layout.row_bytes * length > 2 * run.in_flight
        return batch.beside(Batch.of_late(ids, _CheckedLate(plan, given, ids, length), is_large))

    def pieces(self, data: pa.RecordBatch) -> Iterator[pa.RecordBatch]:
        """Checks `data`, and cuts it where its converted columns would be too long."""
        if self._checked is None or not self._checked.equals(data.schema):
            self._conversions = self._compare(data.schema)
            self._checked = data.schema
        converted = Batch.of_record(self._ids, data).select(ColumnSet(self._conversions))
        start = 0
        for piece in converted.split(data.num_rows):
            yield data if piece.length == data.num_rows else data.slice(start, piece.length)
            start += piece.length

    def batch(self, data: pa.RecordBatch) -> Batch:
        batch = Batch.of_record(self._ids, data, self._is_short)
        if not self._conversions:
            return batch
        place = self._ids.index
        converted = {
            id: _conformed(data.column(place(id)), type) for id, type in self._conversions.items()
        }
        unchanged = batch.select(self._ids - ColumnSet(converted))
        return unchanged.beside(Batch.of(converted, batch.length))

    def _compare(self, found: pa.Schema) -> dict[int, pa.DataType]:
        plan = self._plan
        if len(found) != len(self._ids):
            raise _error(plan, f"asked for {len(self._ids)} columns, it gave {len(found)}")
        expected = self._fields.to_arrow()
        if found.equals(expected):
            return {}
        conversions = {}
        for id, given, wanted in zip(self._ids, found, expected, strict=True):
            if given.name != wanted.name or sql_type(given.type) != wanted.type:
                raise _error(
                    plan,
                    f"it gave {quoted(given.name)} of type {type_name(given.type)} "
                    f"for {quoted(wanted.name)} of type {type_name(wanted.type)}",
                )
            if given.type != wanted.type:
                conversions[id] = wanted.type
        return conversions


class _CheckedLate(LateColumns):
    def __init__(
        self, plan: DataSourceExec, late: LateColumns, ids: ColumnSet, length: int
    ) -> None:
        self._plan, self._late, self._ids = plan, late, ids
        self.length, self.is_remote = length, late.is_remote

    def read(self, places: ColumnList, rows: Words | None) -> Columns:
        with _blaming(self._plan):
            columns, length = (
                self._late.read(places, rows),
                self.length if rows is None else len(rows),
            )
            return _checked(self._plan, columns, self._ids.take(places), length)

    def matrix(self, places: ColumnList) -> NDArray[np.floating] | None:
        return self._late.matrix(places) if self._plan.table.source.is_built_in else None


def _checked(plan: DataSourceExec, columns: Columns, ids: ColumnList, length: int) -> Columns:
    """Kernels take their shape and their types on trust."""
    if (len(columns), columns.length) != (len(ids), length):
        given = f"{len(columns):,} of {columns.length:,}"
        raise _error(plan, f"asked for {len(ids):,} columns of {length:,} rows, it gave {given}")
    if plan.table.source.is_built_in:
        return columns
    for type, places in views.positions_by_type(plan.fields_at(ids), HUGEINT):
        if not columns.select(places).has_type(type):
            raise _error(plan, f"it gave another type for a column of {type_name(type)}")
    return columns


def _conformed(array: pa.Array, type: pa.DataType) -> pa.Array:
    """Strings stay encoded if that spares work, and if all their NULLs are among the indices."""
    if isinstance(array, pa.DictionaryArray) and is_string(type):
        values = conform(array.dictionary, type)
        if 0 < len(values) <= len(array) // 2 and not values.null_count:
            return pa.DictionaryArray.from_arrays(array.indices, values, safe=False)
    return conform(array, type)


def _error(plan: DataSourceExec, cause: str) -> SourceError:
    return SourceError(f"cannot read table {quoted(plan.table.name)}: {printable(cause, 400)}")


EXECUTORS: dict[type, Executor] = {DataSourceExec: scan}
