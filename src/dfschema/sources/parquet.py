"""A Parquet file."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property, lru_cache
from itertools import accumulate
from weakref import WeakKeyDictionary

import pyarrow as pa
import pyarrow.parquet as pq

from dfschema.config import available_cores
from dfschema.expr.types import VARCHAR, sql_type
from dfschema.sources.files import StoredFile, file_error, in_parallel, reading
from dfschema.sources.protocol import ColumnFilter, ColumnStatistics, ScanRequest, even_ranges
from dfschema.sources.zones import Zone, may_pass, read_zone, zone_statistics

BATCH_ROWS = 1 << 17
ROWS_WORTH_A_COLUMN = 500
SHORT_ROWS = 5_000
STRIP_COLUMNS = 500
STRIP_THREAD_LIMIT = 4
# A footer takes about ten times its size in memory.
FOOTER_BYTES_LIMIT = 512 << 20
ENTRY_LIMIT = 1_000_000
"""Of columns, each nested field counted, and of row groups."""
OPEN_FILE_LIMIT = 32
"""How many files stay open between scans, in the whole process."""


def open_parquet(file: StoredFile) -> "ParquetSource":
    footer = ParquetFile(file)
    groups = map(footer.metadata.row_group, range(footer.metadata.num_row_groups))
    return ParquetSource(file, dict(enumerate(each.num_rows for each in groups)), footer)


class ParquetSource:
    """Some row groups of one file: the number of each, and its rows."""

    def __init__(
        self, file: StoredFile, sizes: dict[int, int], footer: "ParquetFile | None" = None
    ) -> None:
        self._file = file
        self._sizes = sizes
        self._kept = footer
        self.num_rows = sum(sizes.values())

    def __reduce__(self) -> tuple[object, ...]:
        """A worker reads the file itself, and refuses any other version than the registered one."""
        return ParquetSource if self._kept is None else _Shipped, (self._file, self._sizes)

    def _footer(self) -> "ParquetFile":
        return self._kept or ParquetFile(self._file)

    @property
    def schema(self) -> pa.Schema:
        return self._footer().schema

    @property
    def footer_bytes(self) -> int:
        return int(self._footer().metadata.serialized_size)

    def without_footer(self) -> "ParquetSource":
        """The same rows, from a source that holds next to nothing and reads the footer to scan."""
        return ParquetSource(self._file, self._sizes)

    def statistics(self, position: int) -> ColumnStatistics:
        footer = self._footer()
        zones = [footer.zone(number, position) for number in self._sizes]
        return zone_statistics(zones, sql_type(footer.schema.field(position).type))

    def split(self, count: int) -> list["ParquetSource"]:
        groups = list(self._sizes.items())
        return [
            ParquetSource(self._file, dict(groups[each.start : each.stop]), self._kept)
            for each in even_ranges(list(self._sizes.values()), count)
        ]

    def scan(self, request: ScanRequest) -> Iterator[pa.RecordBatch]:
        footer = self._footer()
        return footer.read(footer.worth_reading(list(self._sizes), request.filters), request)


class _Shipped(ParquetSource):
    """On a worker, where a footer that is worth keeping outlives the task."""

    def _footer(self) -> "ParquetFile":
        return _reopen(self._file)


class ParquetFile:
    """A file whose footer has been read."""

    def __init__(self, file: StoredFile) -> None:
        self._file = file
        file.check_unchanged()
        with reading(file.label):
            reader = self._open(None)
            self.schema = reader.schema_arrow
        self.metadata = reader.metadata
        self._zones: dict[tuple[int, int], Zone] = {}
        _IDLE.put(self, reader)

    def zone(self, row_group: int, position: int) -> Zone:
        if (row_group, position) not in self._zones:
            type = sql_type(self.schema.field(position).type)
            with reading(self._file.label):
                found = read_zone(
                    self.metadata.row_group(row_group), self._leaves([position])[0], type
                )
            self._zones[row_group, position] = found
        return self._zones[row_group, position]

    def worth_reading(self, row_groups: list[int], filters: Sequence[ColumnFilter]) -> list[int]:
        for each in filters:
            test = may_pass(each)
            row_groups = [number for number in row_groups if test(self.zone(number, each.position))]
        return row_groups

    def read(self, row_groups: Sequence[int], request: ScanRequest) -> Iterator[pa.RecordBatch]:
        # Even if no row group is left to read: the footer that ruled them out may be stale.
        self._file.check_unchanged()
        with reading(self._file.label):
            if (threads := self._strip_threads(row_groups, request)) > 1:
                names = list(map(self.schema.names.__getitem__, request.columns))
                for row_group in row_groups:
                    table = self._read_in_strips(row_group, request.columns, threads)
                    yield from table.rename_columns(names).to_batches()
                    self._file.check_unchanged()
                return
            leaves = self._leaves(request.columns)
            batch_rows = min(BATCH_ROWS, request.limit or BATCH_ROWS)
            with self._reader(self._repetitive(row_groups, request)) as reader:
                for row_group in row_groups:
                    yield from reader.iter_batches(batch_rows, [row_group], leaves)
                    self._file.check_unchanged()

    def _strip_threads(self, row_groups: Sequence[int], request: ScanRequest) -> int:
        """Over one only for many short columns."""
        count = min(len(request.columns) // STRIP_COLUMNS, STRIP_THREAD_LIMIT)
        sizes = (self.metadata.row_group(number).num_rows for number in row_groups)
        is_worthwhile = count > 1 and all(0 < rows < SHORT_ROWS for rows in sizes)
        return min(count, available_cores()) if is_worthwhile else 1

    def _read_in_strips(self, row_group: int, columns: Sequence[int], threads: int) -> pa.Table:
        """Each thread reads one strip of columns after another, with a reader of its own.

        pyarrow's threads only decode. For short columns, most of the time goes into setting each
        one up, which it does on one thread. The names come out with a dot before them.
        """

        def read_strip(places: range) -> pa.ChunkedArray:
            with self._reader([]) as reader:
                leaves = self._leaves(columns[places.start : places.stop])
                strip = reader.read_row_group(row_group, leaves, use_threads=False)
            return pa.chunked_array([batch.to_struct_array() for batch in strip.to_batches()])

        strips = even_ranges([1] * len(columns), len(columns) // STRIP_COLUMNS)
        structs = in_parallel(read_strip, strips, threads)
        # Side by side, without a Python object for each column.
        schema = pa.schema(pa.field("", each.type, nullable=False) for each in structs)
        return pa.Table.from_arrays(structs, schema=schema).flatten()

    def _repetitive(self, row_groups: Sequence[int], request: ScanRequest) -> list[int]:
        """The leaves of strings that have few values, and are ten times quicker to read encoded."""
        groups = list(map(self.metadata.row_group, row_groups))
        rows = sum(each.num_rows for each in groups)
        # They need a reader of their own, and opening one costs time for every column.
        if request.limit is not None or rows < ROWS_WORTH_A_COLUMN * self.metadata.num_columns:
            return []
        strings = [n for n in request.columns if sql_type(self.schema.field(n).type) == VARCHAR]
        chunks = {leaf: groups[0].column(leaf) for leaf in self._leaves(strings)}
        return [
            leaf
            for leaf, chunk in chunks.items()
            if chunk.has_dictionary_page and chunk.total_uncompressed_size < 2 * chunk.num_values
        ]

    def _open(
        self, metadata: pq.FileMetaData | None, encoded: Sequence[int] = ()
    ) -> pq.ParquetReader:
        stream = self._file.open()
        if metadata is None:
            self._check_footer_size(stream)
        reader = pq.ParquetReader()
        try:
            reader.open(
                stream,
                metadata=metadata,
                read_dictionary=encoded,
                thrift_string_size_limit=FOOTER_BYTES_LIMIT,
                thrift_container_size_limit=ENTRY_LIMIT + 1,  # The schema's root is an entry too.
                page_checksum_verification=True,
                arrow_extensions_enabled=True,
            )
        except OSError as error:
            if "Exceeded size limit" not in str(error):
                raise
            cause = f"it is corrupt, or past the limit of {ENTRY_LIMIT:,} columns or row groups"
            raise file_error(self._file.label, cause) from error
        return reader

    def _check_footer_size(self, stream: pa.NativeFile) -> None:
        size = self._file.version.size
        ending = stream.read_at(8, size - 8) if size > FOOTER_BYTES_LIMIT else b""
        length = int.from_bytes(ending[:4], "little")
        if ending.endswith(b"PAR1") and length > FOOTER_BYTES_LIMIT:
            raise file_error(
                self._file.label,
                f"its footer takes {length >> 20:,} MiB, past the limit of "
                f"{FOOTER_BYTES_LIMIT >> 20} MiB. Write it with fewer row groups",
            )

    @contextmanager
    def _reader(self, encoded: list[int]) -> Iterator[pq.ParquetReader]:
        """A reader that no other thread is using."""
        if encoded:
            yield self._open(self.metadata, encoded)
            return
        reader = _IDLE.take(self) or self._open(self.metadata)
        try:
            yield reader
        finally:
            _IDLE.put(self, reader)

    def _leaves(self, columns: Sequence[int]) -> list[int]:
        """Parquet numbers the leaves of nested columns, where Arrow numbers the columns."""
        if self.metadata.num_columns == len(self.schema):
            return list(columns)
        first = self._first_leaves
        return [leaf for column in columns for leaf in range(first[column], first[column + 1])]

    @cached_property
    def _first_leaves(self) -> list[int]:
        return list(accumulate(map(_leaf_count, self.schema.types), initial=0))


class _IdleReaders:
    """Those of the files that were used last.

    Even with the footer at hand, opening costs time for every column, so readers are worth
    keeping. But each holds a file descriptor.
    """

    def __init__(self) -> None:
        self._readers: WeakKeyDictionary[ParquetFile, list[pq.ParquetReader]] = WeakKeyDictionary()
        # Reentrant: the collector may close an abandoned scan on a thread that holds the lock.
        self._lock = threading.RLock()

    def take(self, file: ParquetFile) -> pq.ParquetReader | None:
        with self._lock:
            readers = self._readers.get(file)
            return readers.pop() if readers else None

    def put(self, file: ParquetFile, reader: pq.ParquetReader) -> None:
        with self._lock:
            self._readers[file] = [*self._readers.pop(file, ()), reader]
            for oldest in list(self._readers)[:-OPEN_FILE_LIMIT]:
                self._readers.pop(oldest, None)


_IDLE = _IdleReaders()


@lru_cache(maxsize=32)
def _reopen(file: StoredFile) -> ParquetFile:
    return ParquetFile(file)


def _leaf_count(type: pa.DataType) -> int:
    if isinstance(type, pa.BaseExtensionType):
        type = type.storage_type
    return sum(_leaf_count(type.field(i).type) for i in range(type.num_fields)) or 1
