"""A Parquet file."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from copy import copy
from functools import cached_property
from itertools import accumulate

import pyarrow as pa
import pyarrow.parquet as pq

from dfschema.sources.files import file_error, file_version, reading
from dfschema.sources.protocol import ScanRequest, even_ranges

BATCH_ROWS = 1 << 17
# pyarrow's defaults refuse the footers of the widest tables, or of wide ones with many row groups.
THRIFT_LIMIT = 2**31 - 1


class ParquetSource:
    """One file. Its footer is read once, here."""

    def __init__(self, path: str) -> None:
        self._path = os.path.abspath(path)
        self._label = path
        with reading(path):
            self._version = file_version(self._path)
            if self._version.size == 0:
                raise file_error(path, "the file is empty")
            reader = self._open(None)
            self.schema = reader.schema_arrow
        self._metadata = reader.metadata
        self._row_groups = range(self._metadata.num_row_groups)
        self.num_rows: int = self._metadata.num_rows
        # Even with the footer at hand, opening costs time for every column, so readers are kept.
        self._idle_readers = [reader]

    def split(self, count: int) -> list["ParquetSource"]:
        """By row group. The pieces share the footer and the open readers."""
        sizes = [self._metadata.row_group(number).num_rows for number in self._row_groups]
        pieces = []
        for row_groups in even_ranges(sizes, count):
            piece = copy(self)
            piece._row_groups = row_groups
            piece.num_rows = sum(sizes[row_groups.start : row_groups.stop])
            pieces.append(piece)
        return pieces

    def scan(self, request: ScanRequest) -> Iterator[pa.RecordBatch]:
        leaves = self._leaves(request.columns)
        batch_rows = min(BATCH_ROWS, request.limit or BATCH_ROWS)
        with reading(self._label), self._reader() as reader:
            for row_group in self._row_groups:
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
            reader = self._open(self._metadata)
        try:
            yield reader
        finally:
            self._idle_readers.append(reader)

    def _leaves(self, columns: Sequence[int]) -> list[int]:
        """Parquet numbers the leaves of nested columns, where Arrow numbers the columns."""
        if self._metadata.num_columns == len(self.schema):
            return list(columns)
        first = self._first_leaves
        return [leaf for column in columns for leaf in range(first[column], first[column + 1])]

    @cached_property
    def _first_leaves(self) -> list[int]:
        return list(accumulate(map(_leaf_count, self.schema.types), initial=0))


def _leaf_count(type: pa.DataType) -> int:
    if isinstance(type, pa.BaseExtensionType):
        type = type.storage_type
    return sum(_leaf_count(type.field(i).type) for i in range(type.num_fields)) or 1
