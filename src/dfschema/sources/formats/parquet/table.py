"""A Parquet file as a table: its SQL columns, their statistics, and its batches."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import accumulate

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from dfschema._runs import ColumnSet
from dfschema.kernels.runs import runs_of
from dfschema.schema import DFSchema, TableReference, views
from dfschema.sources.batches import SourceBatch, no_columns, sql_field
from dfschema.sources.extents import KeptExtents
from dfschema.sources.files import StoredFile, file_error, reading
from dfschema.sources.formats.parquet.arrow_columns import (
    ArrowColumns,
    corrected,
    find_nanosecond_leaves,
)
from dfschema.sources.formats.parquet.blocks import Decodable, LateChunks, Window
from dfschema.sources.formats.parquet.file import ParquetFile
from dfschema.sources.formats.parquet.misread_types import Milliseconds
from dfschema.sources.formats.parquet.zones import Zone, may_pass, range_zone, read_zone
from dfschema.sources.protocol import ColumnFilter, ScanRequest
from dfschema.sources.range_index import range_index
from dfschema.types import sql_type

BATCH_ROWS = 1 << 17
# Short row groups are joined up to these, since each batch has a price for each column.
JOINED_ROWS = 1 << 18
JOINED_CELLS = 1 << 22
JOINED_BYTES = 32 << 20


class ParquetTable:
    def __init__(self, stored: StoredFile, nanosecond_leaves: frozenset[int] | None = None) -> None:
        """`nanosecond_leaves` are the INT96 leaves to read so, if an earlier opening found them."""
        self.file = file = ParquetFile(stored)
        self.row_counts: list[int] = file.footer.row_counts.tolist()
        self._first_rows = list(accumulate(self.row_counts, initial=0))
        self.nanosecond_leaves = (
            find_nanosecond_leaves(file) if nanosecond_leaves is None else nanosecond_leaves
        )
        self._patterns: list[pa.Field] = list(file.patterns)
        self._zones: dict[tuple[int, int], Zone] = {}
        with reading(stored.label):
            for position in file.columns_of(file.misread_leaves):
                field = file.patterns.field(int(file.kinds[position]))
                empty = pa.nulls(0, field.type)
                empty = corrected(file, empty, position, Milliseconds([]), self.nanosecond_leaves)
                self._patterns[file.kinds[position]] = field.with_type(empty.type)
            names = file.footer.names
            self._index = range_index(file.splicer.metadata, names.count, self._first_rows[-1])

    @cached_property
    def schema(self) -> pa.Schema:
        """Costs the width."""
        return self._fields(self._patterns).to_arrow().with_metadata(self.file.splicer.metadata)

    def sql_fields(self, qualifier: TableReference) -> DFSchema:
        return self._fields(list(map(sql_field, self._patterns)), qualifier)

    def _fields(
        self, patterns: list[pa.Field], qualifier: TableReference | None = None
    ) -> DFSchema:
        file, names, kinds = self.file, self.file.footer.names, self.file.kinds.tolist()
        if self._index:
            names, kinds = [*names, self._index.field.name], [*kinds, len(patterns)]
            patterns = [*patterns, self._index.field]

        def fetch(position: int) -> pa.Field:
            pattern = patterns[kinds[position]]
            is_stored = position < file.width
            return (
                file.stored_schema.field(position).with_type(pattern.type) if is_stored else pattern
            )

        own = fetch if file.has_field_metadata else None
        return views.from_patterns(names, patterns, kinds, own, qualifier)

    def schema_key(self) -> object:
        """Equal only for files with equal fields. It costs far less than the schema does."""
        file = self.file
        fields = file.stored_schema if file.has_field_metadata else file.patterns
        described = file.footer.data[slice(*file.footer.columns["start"][[0, -1]])]
        index = self._index and self._index.field.name
        return (
            described,
            file.kinds.tobytes(),
            bytes(fields.serialize()),
            self.nanosecond_leaves,
            index,
        )

    def type_at(self, position: int) -> pa.DataType:
        """In SQL."""
        if self._index and position == self.file.width:
            return self._index.field.type
        return sql_type(self._patterns[self.file.kinds[position]].type)

    def zone(self, row_group: int, position: int) -> Zone:
        if self._index and position == self.file.width:
            return range_zone(self._index.values[slice(*self._first_rows[row_group:][:2])])
        if (row_group, position) not in self._zones:
            zone = read_zone(self.file, row_group, position, self.type_at(position))
            self._zones[row_group, position] = zone
        return self._zones[row_group, position]

    def worth_reading(self, row_groups: list[int], filters: Sequence[ColumnFilter]) -> list[int]:
        row_groups = [number for number in row_groups if self.row_counts[number]]
        for each in filters:
            test = may_pass(each)
            row_groups = [number for number in row_groups if test(self.zone(number, each.position))]
        return row_groups

    @cached_property
    def decodable(self) -> Decodable:
        return Decodable(self.file)

    def read(self, row_groups: Sequence[int], request: ScanRequest) -> Iterator[SourceBatch]:
        file = self.file
        # Even if no row group is left to read: the footer that ruled them out may be stale.
        file.stored.check_unchanged()
        windows = self._windows(row_groups, request.limit)
        if not windows:
            return
        row_groups = [each.row_group for each in windows]
        positions = np.array(request.columns, np.intp)
        has_index = len(positions) and positions[-1] == file.width
        positions = positions[:-1] if has_index else positions
        rows = min(max(len(each.rows) for each in windows), BATCH_ROWS)
        is_deferred = self.decodable.mask(positions, row_groups, request.batch_bytes // (8 * rows))
        places = ColumnSet(runs_of(is_deferred.nonzero()[0]))
        ours, theirs = positions[is_deferred], positions[~is_deferred]
        with reading(file.stored.label):
            others = (
                ArrowColumns(file, theirs, row_groups, request.batch_bytes) if len(theirs) else None
            )
            cells = min(JOINED_CELLS, request.batch_bytes // 8)
            for joined in self._joined(windows, cells // max(len(positions), 1)):
                kept = self._kept_extents(joined[0], ours, request.batch_bytes)
                for record, own in self._records(others, joined, request.batch_bytes):
                    if self._index and has_index:
                        record = record.append_column(self._index.field, self._index_in(own))
                    deferred = LateChunks(self.decodable, ours, own, kept) if places else None
                    yield SourceBatch(record, places, deferred)
                if kept and file.stored.filesystem is None:
                    # Its last batch outlives the read of the next, and a local read is cheap.
                    kept.forget()
                if others:
                    file.stored.check_unchanged()

    def _windows(self, row_groups: Sequence[int], limit: int | None) -> list[Window]:
        """A window on each row group, up to `limit` rows in all."""
        windows, left = [], self._first_rows[-1] if limit is None else limit
        for number in row_groups:
            if left > 0:
                windows.append(Window(number, range(min(self.row_counts[number], left))))
                left -= self.row_counts[number]
        return windows

    def _kept_extents(
        self, window: Window, positions: NDArray[np.intp], batch_bytes: int
    ) -> KeptExtents | None:
        """For a row group that is several batches, unless it is local and its bytes do not fit."""
        if len(window.rows) <= BATCH_ROWS:
            return None
        file = self.file
        size = file.footer.chunks[window.row_group]["size"][file.first_leaves[positions]].sum()
        return (
            KeptExtents(file.stored) if file.stored.filesystem or size <= 2 * batch_bytes else None
        )

    def _joined(self, windows: list[Window], most_rows: int) -> Iterator[list[Window]]:
        """In lists that are one batch, or one long window."""
        most_rows = min(JOINED_ROWS, most_rows)
        joined: list[Window] = []
        rows = 0
        for window in windows:
            is_long = max(rows and len(joined[0].rows), len(window.rows)) > BATCH_ROWS
            if joined and (is_long or rows + len(window.rows) > most_rows):
                yield joined
                joined, rows = [], 0
            joined.append(window)
            rows += len(window.rows)
        yield joined

    def _records(
        self, others: ArrowColumns | None, windows: list[Window], batch_bytes: int
    ) -> Iterator[tuple[pa.RecordBatch, list[Window]]]:
        """The batches of the columns that pyarrow decodes, and the rows that each has."""
        held: list[tuple[pa.RecordBatch, Window]] = []
        size = 0
        for window in windows:
            for record, part in self._records_in(others, window):
                size += record.get_total_buffer_size()
                if held and size > min(JOINED_BYTES, batch_bytes):
                    yield from _concatenated(held)
                    held, size = [], record.get_total_buffer_size()
                held.append((record, part))
                if part.rows.stop < window.rows.stop:
                    yield from _concatenated(held)
                    held, size = [], 0
        yield from _concatenated(held)

    def _records_in(
        self, others: ArrowColumns | None, window: Window
    ) -> Iterator[tuple[pa.RecordBatch, Window]]:
        row_group, left = window
        batch_rows = min(BATCH_ROWS, len(left))
        records = others and others.batches(row_group, batch_rows, self.nanosecond_leaves)
        while left:
            record = next(records, None) if records else no_columns(batch_rows)
            if record is None:
                cause = "a column has fewer values than its row group has rows, so it is damaged"
                raise file_error(self.file.stored.label, cause)
            rows, left = left[: record.num_rows], left[record.num_rows :]
            yield record.slice(0, len(rows)), Window(row_group, rows)

    def _index_in(self, windows: list[Window]) -> pa.Array:
        assert self._index
        firsts = (self._first_rows[each.row_group] + each.rows.start for each in windows)
        rows = (range(at, at + len(each.rows)) for at, each in zip(firsts, windows, strict=True))
        return pa.concat_arrays(list(map(self._index.column, rows)))


def _concatenated(
    held: list[tuple[pa.RecordBatch, Window]],
) -> list[tuple[pa.RecordBatch, list[Window]]]:
    records, windows = zip(*held, strict=True)
    # Unless they have dictionaries that pyarrow cannot unite.
    with suppress(pa.ArrowInvalid, pa.ArrowNotImplementedError):
        return [(pa.concat_batches(records) if held[1:] else records[0], list(windows))]
    return [(record, [window]) for record, window in held]
