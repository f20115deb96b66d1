"""Tables that are already in Arrow's hands."""

import os
from collections.abc import Iterator
from itertools import accumulate, pairwise
from typing import Any

import pyarrow as pa

from dfschema.errors import SourceError
from dfschema.sources.protocol import ColumnStatistics, ScanRequest, even_ranges
from dfschema.sources.statistics import measured
from dfschema.text import quoted


class MemorySource:
    """A pyarrow Table, or a range of its rows."""

    is_portable = False

    def __init__(self, table: pa.Table, rows: range | None = None) -> None:
        self.schema = table.schema
        self._table = table
        # Slicing a table costs its width, so it waits until a scan has chosen the columns.
        self._rows = range(table.num_rows) if rows is None else rows
        self.num_rows = len(self._rows)

    def statistics(self, position: int) -> ColumnStatistics:
        return measured(self._table.column(position).slice(self._rows.start, self.num_rows))

    def split(self, count: int) -> list["MemorySource"]:
        """Between record batches if there are enough, and else into equal numbers of rows."""
        table = self._table
        sizes = [len(chunk) for chunk in table.column(0).chunks] if table.num_columns else []
        if len(sizes) >= count:
            before = list(accumulate(sizes, initial=0))
            cuts = [before[batches.start] for batches in even_ranges(sizes, count)]
        else:
            cuts = [self.num_rows * part // count for part in range(count)]
        return [MemorySource(table, range(*ends)) for ends in pairwise([*cuts, self.num_rows])]

    def scan(self, request: ScanRequest) -> Iterator[pa.RecordBatch]:
        table, rows = self._table, self._rows[: request.limit]
        if len(request.columns) < table.num_columns:
            table = table.select(request.columns)
        if len(rows) < table.num_rows:
            table = table.slice(rows.start, len(rows))
        yield from table.to_reader()


class DatasetSource:
    """A pyarrow Dataset."""

    def __init__(self, dataset: Any) -> None:
        self.schema = dataset.schema
        self._dataset = dataset

    @property
    def _is_plain_files(self) -> bool:
        """Building a dataset anew, or pickling it, would lose a filter that was set on it."""
        return hasattr(self._dataset, "files") and not self._dataset._scan_options

    @property
    def is_portable(self) -> bool:
        """A relative path may mean another file to a worker."""
        return self._is_plain_files and (
            self._dataset.filesystem.type_name != "local"
            or all(map(os.path.isabs, self._dataset.files))
        )

    def split(self, count: int) -> list["DatasetSource"]:
        """By file."""
        import pyarrow.dataset as ds

        if not self._is_plain_files:
            return [self]
        whole = self._dataset
        files = list(whole.get_fragments())
        pieces = (files[each.start : each.stop] for each in even_ranges([1] * len(files), count))
        return [
            DatasetSource(ds.FileSystemDataset(each, self.schema, whole.format, whole.filesystem))
            for each in pieces
        ]

    def scan(self, request: ScanRequest) -> Iterator[pa.RecordBatch]:
        import pyarrow.compute as pc

        # As a list of strings, a name with a dot would be read as a path into a struct.
        names = (self.schema.field(position).name for position in request.columns)
        yield from self._dataset.to_batches(columns={name: pc.field(name) for name in names})


class SchemaSource:
    """A schema alone, for planning without data."""

    def __init__(self, name: str, schema: pa.Schema) -> None:
        self.schema = schema
        self._name = name

    def scan(self, request: ScanRequest) -> Iterator[pa.RecordBatch]:
        raise SourceError(
            f"table {quoted(self._name)} was registered as a schema alone and has no rows to read"
        )
