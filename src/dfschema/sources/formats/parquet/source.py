"""Some row groups of a Parquet file, as a source."""

from collections.abc import Iterator, Sequence
from functools import lru_cache

import numpy as np
import pyarrow as pa

from dfschema._runs import ColumnList
from dfschema.kernels.runs import numbers_of
from dfschema.schema import DFSchema, TableReference
from dfschema.sources.batches import SourceBatch
from dfschema.sources.files import StoredFile
from dfschema.sources.formats.base import FileSource, Opener
from dfschema.sources.formats.parquet._footer import Trait
from dfschema.sources.formats.parquet.arrow_columns import int96_values
from dfschema.sources.formats.parquet.summaries import summary
from dfschema.sources.formats.parquet.table import ParquetTable
from dfschema.sources.formats.parquet.zones import zone_statistics
from dfschema.sources.options import TextOptions
from dfschema.sources.protocol import (
    ColumnFilter,
    ColumnStatistics,
    ScanRequest,
    Statistic,
    even_ranges,
    is_ordered_categorical,
)


def opener(files: Sequence[StoredFile], options: TextOptions) -> Opener:
    return lambda number: open_parquet(files[number])


def open_parquet(file: StoredFile) -> "ParquetSource":
    table = ParquetTable(file)
    nanosecond_leaves = table.nanosecond_leaves if table.file.int96_leaves else None
    return ParquetSource(file, dict(enumerate(table.row_counts)), nanosecond_leaves, table)


class ParquetSource(FileSource):
    """Has the number of each of its row groups, and its rows."""

    has_summaries = is_built_in = may_be_sampled = True

    def __init__(
        self,
        file: StoredFile,
        sizes: dict[int, int],
        nanosecond_leaves: frozenset[int] | None,
        table: ParquetTable | None = None,
    ) -> None:
        self._file = file
        self._sizes = sizes
        self._nanosecond_leaves = nanosecond_leaves
        """The INT96 leaves that keep their nanoseconds. None if the file has no INT96."""
        self._kept = table
        self.num_rows = sum(sizes.values())

    def __reduce__(self) -> tuple[object, ...]:
        """A worker reads the file itself, and refuses any other version than the registered one."""
        kind = ParquetSource if self._kept is None else _Shipped
        return kind, (self._file, self._sizes, self._nanosecond_leaves)

    def _table(self) -> ParquetTable:
        return self._kept or ParquetTable(self._file, self._nanosecond_leaves)

    @property
    def schema(self) -> pa.Schema:
        return self._table().schema

    def sql_fields(self, qualifier: TableReference) -> DFSchema:
        return self._table().sql_fields(qualifier)

    def schema_key(self) -> object:
        return self._table().schema_key()

    def as_member(self, schema: pa.Schema, spare_bytes: float) -> "ParquetSource":
        """Without its footer it holds next to nothing, and reads that again to scan."""
        if len(self._table().file.footer.data) <= spare_bytes:
            return self
        return ParquetSource(self._file, self._sizes, self._nanosecond_leaves)

    def check_unchanged(self, filters: Sequence[ColumnFilter] = ()) -> None:
        self._file.check_unchanged()

    def statistics(self, position: int) -> ColumnStatistics:
        table = self._table()
        zones = [table.zone(number, position) for number in self._sizes]
        return zone_statistics(zones, table.type_at(position))

    def summary(self, statistic: Statistic, positions: Sequence[int]) -> list[pa.Array] | None:
        table, numbers = self._table(), numbers_of(ColumnList(positions))
        self._file.check_unchanged()
        if (numbers >= table.file.width).any():
            return None
        if not self._sizes:
            return []
        found = summary(table.decodable, statistic, numbers, list(self._sizes))
        return None if found is None else [found]

    def ordered_categories(self) -> Iterator[tuple[str, pa.Array | None]]:
        """Each row group has its own."""
        file = self._table().file
        is_ordered = np.fromiter(map(is_ordered_categorical, file.patterns.types), np.bool_)
        if positions := is_ordered[file.kinds].nonzero()[0].tolist():
            for each in self.split(len(self._sizes)):
                chunks = file.footer.chunks[list(each._sizes)][:, file.first_leaves[positions]]
                is_listed = (chunks["traits"] & Trait.HAS_DICTIONARY).all(axis=0).tolist()
                found = zip(each._dictionaries(positions, limit=1), is_listed, strict=False)
                yield from ((name, known if listed else None) for (name, known), listed in found)

    def exceeds_nanoseconds(self, position: int) -> bool:
        """Whether the column has an INT96 date that nanoseconds cannot hold. Reads its values."""
        if self._nanosecond_leaves is None:
            return False
        found = int96_values(self._table().file, [position])
        return any(values.exceeds_nanoseconds() for _, values in found)

    def split(self, count: int) -> list["ParquetSource"]:
        groups = list(self._sizes.items())
        return [
            ParquetSource(
                self._file,
                dict(groups[each.start : each.stop]),
                self._nanosecond_leaves,
                self._kept,
            )
            for each in even_ranges(list(self._sizes.values()), count)
        ]

    def scan(self, request: ScanRequest) -> Iterator[SourceBatch]:
        table = self._table()
        return table.read(table.worth_reading(list(self._sizes), request.filters), request)


class _Shipped(ParquetSource):
    """On a worker, where a footer that is worth keeping outlives the task."""

    def _table(self) -> ParquetTable:
        return _reopen(self._file, self._nanosecond_leaves)


@lru_cache(maxsize=32)
def _reopen(file: StoredFile, nanosecond_leaves: frozenset[int] | None) -> ParquetTable:
    return ParquetTable(file, nanosecond_leaves)
