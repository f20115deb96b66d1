"""A Parquet file."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property, lru_cache
from itertools import accumulate

import pyarrow as pa
import pyarrow.parquet as pq

from dfschema.expr.types import sql_type
from dfschema.sources.files import FileVersion, file_error, file_version, reading
from dfschema.sources.protocol import ColumnFilter, ColumnStatistics, ScanRequest, even_ranges
from dfschema.sources.zones import Zone, may_pass, read_zone, zone_statistics

BATCH_ROWS = 1 << 17
# pyarrow's defaults refuse the footers of the widest tables, or of wide ones with many row groups.
THRIFT_LIMIT = 2**31 - 1


class ParquetSource:
    """Some row groups of one file, or by default all."""

    def __init__(self, file: "ParquetFile", row_groups: range | None = None) -> None:
        self._file = file
        self._row_groups = range(file.metadata.num_row_groups) if row_groups is None else row_groups

    @property
    def schema(self) -> pa.Schema:
        return self._file.schema

    @property
    def num_rows(self) -> int:
        return sum(self._sizes())

    def _sizes(self) -> list[int]:
        return [self._file.metadata.row_group(number).num_rows for number in self._row_groups]

    def statistics(self, position: int) -> ColumnStatistics:
        zones = [self._file.zone(number, position) for number in self._row_groups]
        return zone_statistics(zones, sql_type(self.schema.field(position).type))

    def split(self, count: int) -> list["ParquetSource"]:
        return [
            ParquetSource(self._file, self._row_groups[each.start : each.stop])
            for each in even_ranges(self._sizes(), count)
        ]

    def scan(self, request: ScanRequest) -> Iterator[pa.RecordBatch]:
        return self._file.read(self._worth_reading(request.filters), request)

    def _worth_reading(self, filters: Sequence[ColumnFilter]) -> Sequence[int]:
        numbers: Sequence[int] = self._row_groups
        for each in filters:
            test = may_pass(each)
            numbers = [number for number in numbers if test(self._file.zone(number, each.position))]
        return numbers


class ParquetFile:
    """An open file. Its footer is read once in each process."""

    def __init__(self, path: str, expected: FileVersion | None = None) -> None:
        self._path = os.path.abspath(path)
        self._label = path
        with reading(path):
            self._version = expected or file_version(self._path)
            self._check_unchanged()
            if self._version.size == 0:
                raise file_error(path, "the file is empty")
            reader = self._open(None)
            self.schema = reader.schema_arrow
        self.metadata = reader.metadata
        # Even with the footer at hand, opening costs time for every column, so readers are kept.
        self._idle_readers = [reader]
        self._zones: dict[tuple[int, int], Zone] = {}

    def __reduce__(self) -> tuple[object, ...]:
        """A worker reads the file itself, and refuses any other version than the registered one."""
        return _reopen, (self._path, self._version)

    def zone(self, row_group: int, position: int) -> Zone:
        if (row_group, position) not in self._zones:
            type = sql_type(self.schema.field(position).type)
            with reading(self._label):
                found = read_zone(
                    self.metadata.row_group(row_group), self._leaves([position])[0], type
                )
            self._zones[row_group, position] = found
        return self._zones[row_group, position]

    def read(self, row_groups: Sequence[int], request: ScanRequest) -> Iterator[pa.RecordBatch]:
        leaves = self._leaves(request.columns)
        batch_rows = min(BATCH_ROWS, request.limit or BATCH_ROWS)
        with reading(self._label), self._reader() as reader:
            # Even if no row group is left to read: the footer that ruled them out may be stale.
            self._check_unchanged()
            for row_group in row_groups:
                self._check_unchanged()
                yield from reader.iter_batches(batch_rows, [row_group], column_indices=leaves)

    def _check_unchanged(self) -> None:
        if file_version(self._path) != self._version:
            raise file_error(self._label, "the file has changed since it was registered")

    def _open(self, metadata: pq.FileMetaData | None) -> pq.ParquetReader:
        reader = pq.ParquetReader()
        reader.open(
            pa.OSFile(self._path),
            metadata=metadata,
            thrift_string_size_limit=THRIFT_LIMIT,
            thrift_container_size_limit=THRIFT_LIMIT,
            page_checksum_verification=True,
            arrow_extensions_enabled=True,
        )
        return reader

    @contextmanager
    def _reader(self) -> Iterator[pq.ParquetReader]:
        """A reader that no other thread is using."""
        try:
            reader = self._idle_readers.pop()
        except IndexError:
            reader = self._open(self.metadata)
        try:
            yield reader
        finally:
            self._idle_readers.append(reader)

    def _leaves(self, columns: Sequence[int]) -> list[int]:
        """Parquet numbers the leaves of nested columns, where Arrow numbers the columns."""
        if self.metadata.num_columns == len(self.schema):
            return list(columns)
        first = self._first_leaves
        return [leaf for column in columns for leaf in range(first[column], first[column + 1])]

    @cached_property
    def _first_leaves(self) -> list[int]:
        return list(accumulate(map(_leaf_count, self.schema.types), initial=0))


@lru_cache(maxsize=32)
def _reopen(path: str, version: FileVersion) -> ParquetFile:
    return ParquetFile(path, version)


def _leaf_count(type: pa.DataType) -> int:
    if isinstance(type, pa.BaseExtensionType):
        type = type.storage_type
    return sum(_leaf_count(type.field(i).type) for i in range(type.num_fields)) or 1
