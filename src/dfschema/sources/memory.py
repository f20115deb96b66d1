"""Tables that are already in Arrow's hands."""

from collections.abc import Iterator
from functools import cached_property
from itertools import accumulate, pairwise
from typing import Any

import pyarrow as pa

from dfschema._runs import ColumnSet
from dfschema.errors import SourceError
from dfschema.kernels._columns import Columns
from dfschema.schema import DFSchema, views
from dfschema.sources.batches import Scanned, SourceBatch
from dfschema.sources.protocol import ColumnStatistics, ScanRequest, TableSource, even_ranges
from dfschema.sources.statistics import measured
from dfschema.text import quoted
from dfschema.types import HUGEINT, VARCHAR, is_decimal, sql_type

WIDE_COLUMNS = 64
KEPT_BATCHES = 256
_COPIED_ROWS = 1 << 18


class MemorySource(TableSource):
    """A pyarrow Table, or a range of its rows.

    One that `is_borrowed` lies in memory that its owner may write to, so a scan gives copies. A
    result then never changes, and no kernel reads a value twice and finds it different.
    """

    is_portable = False
    is_built_in = may_be_sampled = True

    def __init__(
        self, table: pa.Table, rows: range | None = None, is_borrowed: bool = False
    ) -> None:
        self.schema = table.schema
        self._is_borrowed = is_borrowed
        self._table = table
        # Slicing a table costs its width, so it waits until a scan has chosen the columns.
        self._rows = range(table.num_rows) if rows is None else rows
        self.num_rows = len(self._rows)

    def statistics(self, position: int) -> ColumnStatistics:
        column = self._table.column(position).slice(self._rows.start, self.num_rows)
        return measured(
            pa.chunked_array([pa.concat_arrays(column.chunks)])
            if self._is_borrowed and column.chunks
            else column
        )

    def split(self, count: int) -> list["MemorySource"]:
        """Between record batches if there are enough, and else into equal numbers of rows."""
        table = self._table
        sizes = [len(chunk) for chunk in table.column(0).chunks] if table.num_columns else []
        if len(sizes) >= count:
            before = list(accumulate(sizes, initial=0))
            cuts = [before[batches.start] for batches in even_ranges(sizes, count)]
        else:
            cuts = [self.num_rows * part // count for part in range(count)]
        return [
            MemorySource(table, range(*ends), self._is_borrowed)
            for ends in pairwise([*cuts, self.num_rows])
        ]

    def _own_records(self, request: ScanRequest) -> Iterator[pa.RecordBatch]:
        if not (self._is_borrowed and request.columns):
            yield from self._records(request)
            return
        for record in self._records(request):
            for start, stop in row_ranges(record.num_rows, len(request.columns), request):
                whole = stop - start == record.num_rows
                yield pa.concat_batches([record if whole else record.slice(start, stop - start)])

    def _records(self, request: ScanRequest) -> Iterator[pa.RecordBatch]:
        table, rows = self._table, self._rows[: request.limit]
        if len(request.columns) < table.num_columns:
            table = table.select(request.columns)
        if len(rows) < table.num_rows:
            table = table.slice(rows.start, len(rows))
        yield from table.to_reader()

    def scan(self, request: ScanRequest) -> Iterator[Scanned]:
        """In a wide scan, plain columns come from views that are made only once."""
        table = self._table
        if len(request.columns) < WIDE_COLUMNS or table.column(0).num_chunks > KEPT_BATCHES:
            yield from self._own_records(request)
            return
        positions = ColumnSet(request.columns)
        viewed = positions & self._plain
        places, others = ColumnSet(positions.positions_of(viewed)), list(positions - viewed)
        left = len(self._rows[: request.limit])
        for record, columns in self._batches:
            rows, left = min(record.num_rows, left), max(left - record.num_rows, 0)
            pieces = row_ranges(rows, len(positions), request) if self._is_borrowed else [(0, rows)]
            for start, stop in pieces if rows else ():
                own = columns.select(viewed).slice(start, stop) if viewed else None
                rest = record.select(others).slice(start, stop - start)
                if self._is_borrowed:
                    own = own and Columns.end_to_end([own])
                    rest = pa.concat_batches([rest]) if others else rest
                yield SourceBatch(rest, places, own)

    @cached_property
    def _plain(self) -> ColumnSet:
        """The positions of the columns that need no conversion, and are not nested."""
        found = views.positions_by_type(DFSchema.from_arrow(self.schema), HUGEINT)
        return ColumnSet.concat(positions for type, positions in found if _is_plain(type))

    @cached_property
    def _batches(self) -> "list[tuple[pa.RecordBatch, Columns]]":
        records = self._records(ScanRequest(range(self._table.num_columns)))
        return [(each, Columns.of_record(each)) for each in records]

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_batches"}


def row_ranges(rows: int, width: int, request: ScanRequest) -> Iterator[tuple[int, int]]:
    """Cuts rows that are to be copied into ranges."""
    step = min(max(request.batch_bytes // (8 * width), 1), _COPIED_ROWS)
    return pairwise([*range(0, rows, step), rows])


def _is_plain(type: pa.DataType) -> bool:
    has_fixed_width = is_decimal(type) or (pa.types.is_primitive(type) and type != pa.null())
    return bool((has_fixed_width or type == VARCHAR) and sql_type(type) == type)


class SchemaSource(TableSource):
    """A schema alone, for planning without data."""

    def __init__(self, name: str, schema: pa.Schema) -> None:
        self.schema = schema
        self._name = name

    def ordered_categories(self) -> tuple[()]:
        return ()

    def scan(self, request: ScanRequest) -> Iterator[pa.RecordBatch]:
        raise SourceError(
            f"table {quoted(self._name)} was registered as a schema alone and has no rows to read"
        )
