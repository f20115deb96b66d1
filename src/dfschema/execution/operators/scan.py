"""Reads a source, and holds it to the schema that it declared."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace

import pyarrow as pa

from dfschema._runs import ColumnSet
from dfschema.errors import DFSchemaError, SourceError
from dfschema.execution.batch import BATCH_ROWS, Batch
from dfschema.execution.partition import Executor, Partition, Run, Stream
from dfschema.execution.sizes import is_long
from dfschema.execution.streams import sort_columns
from dfschema.kernels.sorting import is_sorted
from dfschema.physical.nodes import DataSourceExec
from dfschema.plan.base import ids_of
from dfschema.schema import views
from dfschema.sources.protocol import ScanRequest, TableSource
from dfschema.sources.wide import Scanned, scan_lazily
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
    def scanned(request: ScanRequest) -> Iterator[Scanned]:
        request = replace(request, batch_bytes=run.batch_bytes)
        return _joined(scan_lazily(source, request), min(_JOINED_BYTES, run.batch_bytes))

    conformers: dict[ColumnSet, _Conformer] = {}
    for data, places, deferred in _guarded(plan, scanned):
        if places not in conformers:
            conformers[places] = _Conformer(plan, places)
        conformer, start = conformers[places], 0
        unread = None
        if deferred is not None:
            ids = conformer.deferred_ids
            is_large = run.layout(plan, ids).row_bytes * deferred.length > 2 * run.in_flight
            unread = Batch.of_deferred(ids, deferred, is_large)
        # Cut first, since decoding a dictionary multiplies its bytes.
        for piece in conformer.pieces(data):
            batch = conformer.batch(piece)
            if unread is not None:
                batch = batch.beside(unread.slice(start, start + batch.length))
            yield from batch.split()
            start += batch.length


def _joined(scanned: Iterator[Scanned], most_bytes: int) -> Iterator[Scanned]:
    """Joins tiny batches, ever more at a time, so that a LIMIT still ends the scan early."""
    held: list[pa.RecordBatch] = []
    most, rows, size = 1, 0, 0
    for each in scanned:
        if each.deferred is not None or each.record.num_rows > _TINY_ROWS:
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


def _as_one(records: list[pa.RecordBatch]) -> list[Scanned]:
    """Empties `records`. Those that differ in schema or in dictionaries may stay apart."""
    joined = records.copy()
    records.clear()
    if len(joined) > 1:
        with suppress(pa.ArrowException):
            joined = [pa.concat_batches(joined)]
    return list(map(Scanned, joined))


def record_batches(plan: DataSourceExec, source: TableSource) -> Iterator[pa.RecordBatch]:
    """The scan's columns of one part, as the source gives them."""
    return (each.record for each in _guarded(plan, lambda asked: map(Scanned, source.scan(asked))))


def _guarded(
    plan: DataSourceExec, scan: Callable[[ScanRequest], Iterator[Scanned]]
) -> Iterator[Scanned]:
    request = plan.request()
    try:
        yield from (each for each in scan(request) if each.record.num_rows)
    except DFSchemaError:
        raise
    except Exception as error:
        raise _error(plan, f"{type(error).__name__}: {error}") from error


class _Conformer:
    """Converts a source's record batches to the types that the plan was made for."""

    def __init__(self, plan: DataSourceExec, deferred_places: ColumnSet) -> None:
        self._plan = plan
        self.deferred_ids = ColumnSet(plan.columns.take(deferred_places))
        self._ids, self._fields = plan.columns - self.deferred_ids, plan.schema
        if deferred_places:
            places = plan.columns.positions_of(self._ids)
            self._fields = views.select_runs(plan.schema, places.each_run())
        self._checked: pa.Schema | None = None
        self._conversions: dict[int, pa.DataType] = {}
        self._is_short = not any(
            is_long(type) for type, _ in views.runs_by_type(self._fields, HUGEINT)
        )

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
