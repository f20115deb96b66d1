"""Tables that are already in Arrow's hands."""

import os
from collections.abc import Collection, Iterator
from functools import cached_property
from itertools import accumulate, chain, pairwise
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from dfschema._runs import ColumnList, ColumnSet
from dfschema.errors import SourceError
from dfschema.schema import DFSchema, views
from dfschema.sources.protocol import ColumnStatistics, ScanRequest, even_ranges
from dfschema.sources.statistics import measured
from dfschema.sources.wide import Scanned, WideSource
from dfschema.text import quoted
from dfschema.types import HUGEINT, is_decimal, sql_type

if TYPE_CHECKING:
    from dfschema.kernels._columns import Columns


WIDE_COLUMNS = 64
KEPT_BATCHES = 256


class MemorySource(WideSource):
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

    def scan_lazily(self, request: ScanRequest, eager: Collection[int] = ()) -> Iterator[Scanned]:
        """Of many columns, those of fixed width come from views that are made only once."""
        table = self._table
        if (
            len(request.columns) < WIDE_COLUMNS
            or eager
            or table.column(0).num_chunks > KEPT_BATCHES
        ):
            yield from map(Scanned, self.scan(request))
            return
        positions = ColumnSet(request.columns)
        viewed = positions & self._fixed_width
        places, others = ColumnSet(positions.positions_of(viewed)), list(positions - viewed)
        left = len(self._rows[: request.limit])
        for record, columns in self._batches:
            if rows := min(record.num_rows, left):
                own = columns.select(viewed.each_run()).slice(0, rows) if viewed else None
                yield Scanned(record.select(others).slice(0, rows), places, own)
                left -= rows

    @cached_property
    def _fixed_width(self) -> ColumnSet:
        """The positions of the columns that need no conversion, and have no long values."""
        found = views.runs_by_type(DFSchema.from_arrow(self.schema), HUGEINT)
        plain = (runs for type, runs in found if _is_plain(type))
        return ColumnSet(ColumnList.from_runs(chain.from_iterable(plain)))

    @cached_property
    def _batches(self) -> "list[tuple[pa.RecordBatch, Columns]]":
        from dfschema.kernels._columns import Columns

        records = self.scan(ScanRequest(range(self._table.num_columns)))
        return [(each, Columns.of_record(each)) for each in records]

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_batches"}


def _is_plain(type: pa.DataType) -> bool:
    has_fixed_width = is_decimal(type) or (pa.types.is_primitive(type) and type != pa.null())
    return bool(has_fixed_width and sql_type(type) == type)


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
