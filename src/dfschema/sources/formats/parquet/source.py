"""A Parquet file."""

import threading
import warnings
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property, lru_cache
from itertools import accumulate
from weakref import WeakKeyDictionary

import pyarrow as pa
import pyarrow.parquet as pq

from dfschema.config import available_cores
from dfschema.sources.files import StoredFile, file_error, in_parallel, reading, shown
from dfschema.sources.formats.parquet.footer import (
    FOOTER_BYTES_LIMIT,
    Ending,
    has_sound_byte_order,
    writer_of,
)
from dfschema.sources.formats.parquet.misread_types import (
    Int96,
    Milliseconds,
    SpecialLeaves,
    as_intervals,
    is_from_spark,
)
from dfschema.sources.formats.parquet.zones import (
    Zone,
    may_pass,
    range_zone,
    read_zone,
    zone_statistics,
)
from dfschema.sources.formats.validation import check_names, check_text
from dfschema.sources.leaves import leaf_count, leaves_of, map_leaves
from dfschema.sources.protocol import ColumnFilter, ColumnStatistics, ScanRequest, even_ranges
from dfschema.sources.range_index import range_index
from dfschema.text import quoted
from dfschema.types import VARCHAR, sql_type

BATCH_ROWS = 1 << 17
ROWS_WORTH_A_COLUMN = 500
SHORT_ROWS = 5_000
STRIP_COLUMNS = 500
STRIP_THREAD_LIMIT = 4
ENTRY_LIMIT = 1_000_000
"""Of columns, each nested field counted, and of row groups."""
OPEN_FILE_LIMIT = 32
"""How many files stay open between scans, in the whole process."""


def open_parquet(file: StoredFile) -> "ParquetSource":
    footer = ParquetFile(file)
    groups = map(footer.metadata.row_group, range(footer.metadata.num_row_groups))
    sizes = dict(enumerate(each.num_rows for each in groups))
    return ParquetSource(
        file, sizes, footer.nanosecond_leaves if footer.has_int96 else None, footer
    )


class ParquetSource:
    """Some row groups of one file: the number of each, and its rows."""

    def __init__(
        self,
        file: StoredFile,
        sizes: dict[int, int],
        nanosecond_leaves: frozenset[int] | None,
        footer: "ParquetFile | None" = None,
    ) -> None:
        self._file = file
        self._sizes = sizes
        self._nanosecond_leaves = nanosecond_leaves
        """The INT96 leaves that keep their nanoseconds. None if the file has no INT96."""
        self._kept = footer
        self.num_rows = sum(sizes.values())

    def __reduce__(self) -> tuple[object, ...]:
        """A worker reads the file itself, and refuses any other version than the registered one."""
        kind = ParquetSource if self._kept is None else _Shipped
        return kind, (self._file, self._sizes, self._nanosecond_leaves)

    def _footer(self) -> "ParquetFile":
        return self._kept or ParquetFile(self._file, self._nanosecond_leaves)

    @property
    def schema(self) -> pa.Schema:
        return self._footer().schema

    @property
    def footer_bytes(self) -> int:
        return int(self._footer().metadata.serialized_size)

    def without_footer(self) -> "ParquetSource":
        """The same rows, from a source that holds next to nothing and reads the footer to scan."""
        return ParquetSource(self._file, self._sizes, self._nanosecond_leaves)

    def statistics(self, position: int) -> ColumnStatistics:
        footer = self._footer()
        zones = [footer.zone(number, position) for number in self._sizes]
        return zone_statistics(zones, sql_type(footer.schema.field(position).type))

    def exceeds_nanoseconds(self, position: int) -> bool:
        """Whether the column has an INT96 date that nanoseconds cannot hold. Reads its values."""
        return self._nanosecond_leaves is not None and self._footer().exceeds_nanoseconds(position)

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

    def scan(self, request: ScanRequest) -> Iterator[pa.RecordBatch]:
        footer = self._footer()
        return footer.read(footer.worth_reading(list(self._sizes), request.filters), request)


class _Shipped(ParquetSource):
    """On a worker, where a footer that is worth keeping outlives the task."""

    def _footer(self) -> "ParquetFile":
        return _reopen(self._file, self._nanosecond_leaves)


class ParquetFile:
    """A file whose footer has been read."""

    def __init__(self, file: StoredFile, nanosecond_leaves: frozenset[int] | None = None) -> None:
        """`nanosecond_leaves` are the INT96 leaves to read so, if an earlier opening found them."""
        self._file = file
        file.check_unchanged()
        with reading(file.label):
            stream = file.open()
            self._ending = Ending.of(file, stream)
            reader = self._open(None, stream=stream)
            self.metadata = reader.metadata
            self._stored = reader.schema_arrow
            check_names(self._stored, file.label)
            self._special = SpecialLeaves.of(self.metadata.schema)
            self._writer = writer_of(self.metadata)
            self._is_encrypted = self._ending.is_signed(self.metadata)
            self._index = range_index(self._stored, self.metadata.num_rows)
        self._zones: dict[tuple[int, int], Zone] = {}
        _IDLE.put(self, reader)
        self.has_int96 = bool(self._special.int96)
        self.nanosecond_leaves = (
            self._find_nanosecond_leaves() if nanosecond_leaves is None else nanosecond_leaves
        )
        self._converted = set(map(self._column_of, self._special.int96 | self._special.intervals))
        self.schema = self._table_schema()

    def _table_schema(self) -> pa.Schema:
        schema = self._stored
        if self._converted:
            fields = list(schema)
            for position in self._converted:
                empty = pa.nulls(0, fields[position].type)
                type = self._convert(empty, position, Milliseconds([])).type
                fields[position] = fields[position].with_type(type)
            schema = pa.schema(fields, schema.metadata)
        return schema.append(self._index.field) if self._index else schema

    def _find_nanosecond_leaves(self) -> frozenset[int]:
        """Those with nanosecond digits and no date that is too far for them. Reads their values."""
        leaves = sorted(self._special.int96)
        if not leaves or is_from_spark(self.metadata, self._writer):
            return frozenset()
        fine, far = set(), set()
        for leaf, values in self._int96_values(leaves):
            if values.has_nanoseconds():
                fine.add(leaf)
            if values.exceeds_nanoseconds():
                far.add(leaf)
        for position in sorted(set(map(self._column_of, fine & far))):
            warnings.warn(
                f"column {quoted(self._stored.field(position).name)} of {shown(self._file.label)} "
                "has both nanoseconds and dates outside the years 1677 to 2262. No type holds "
                "both, so it is read to the microsecond",
                stacklevel=2,
            )
        return frozenset(fine - far)

    def exceeds_nanoseconds(self, position: int) -> bool:
        leaves = self._leaves([position]) if position in self._converted else []
        found = self._int96_values(sorted(self._special.int96.intersection(leaves)))
        return any(values.exceeds_nanoseconds() for _, values in found)

    def _int96_values(self, leaves: list[int]) -> Iterator[tuple[int, Int96]]:
        with reading(self._file.label), self._reader([]) as reader:
            for row_group in range(self.metadata.num_row_groups if leaves else 0):
                millis = self._milliseconds(row_group, leaves)
                for batch in reader.iter_batches(BATCH_ROWS, [row_group], leaves):
                    arrays = (leaf for column in batch.columns for leaf in leaves_of(column))
                    for leaf, array in zip(leaves, arrays, strict=True):
                        yield leaf, Int96(array, millis.take(leaf, len(array)))

    def zone(self, row_group: int, position: int) -> Zone:
        if (row_group, position) not in self._zones:
            with reading(self._file.label):
                self._zones[row_group, position] = self._read_zone(row_group, position)
        return self._zones[row_group, position]

    def _read_zone(self, row_group: int, position: int) -> Zone:
        group = self.metadata.row_group(row_group)
        if self._index and position == len(self._stored):
            return range_zone(self._index.values[self._first_rows[row_group] :][: group.num_rows])
        # pyarrow ends the process if it is asked about an encrypted column.
        if self._is_encrypted:
            return Zone(group.num_rows)
        type = sql_type(self.schema.field(position).type)
        trusts_bytes = has_sound_byte_order(self._writer, self._ending, type)
        return read_zone(group, self._leaves([position])[0], type, trusts_bytes)

    def worth_reading(self, row_groups: list[int], filters: Sequence[ColumnFilter]) -> list[int]:
        for each in filters:
            test = may_pass(each)
            row_groups = [number for number in row_groups if test(self.zone(number, each.position))]
        return row_groups

    def read(self, row_groups: Sequence[int], request: ScanRequest) -> Iterator[pa.RecordBatch]:
        # Even if no row group is left to read: the footer that ruled them out may be stale.
        self._file.check_unchanged()
        index = self._index if len(self._stored) in request.columns[-1:] else None
        if index:
            request = replace(request, columns=request.columns[:-1])
        with reading(self._file.label):
            for row_group, stored in self._read_stored(row_groups, request):
                batches = self._finished(stored, row_group, request.columns)
                yield from (
                    index.appended(batches, self._first_rows[row_group]) if index else batches
                )
                self._file.check_unchanged()

    def _read_stored(
        self, row_groups: Sequence[int], request: ScanRequest
    ) -> Iterator[tuple[int, Iterable[pa.RecordBatch]]]:
        """Each row group, and its batches as pyarrow reads them."""
        if (threads := self._strip_threads(row_groups, request)) > 1:
            names = list(map(self.schema.names.__getitem__, request.columns))
            for row_group in row_groups:
                table = self._read_in_strips(row_group, request.columns, threads)
                yield row_group, table.rename_columns(names).to_batches()
            return
        leaves = self._leaves(request.columns)
        batch_rows = min(BATCH_ROWS, request.limit or BATCH_ROWS)
        with self._reader(self._repetitive(row_groups, request)) as reader:
            for row_group in row_groups:
                yield row_group, reader.iter_batches(batch_rows, [row_group], leaves)

    def _finished(
        self, batches: Iterable[pa.RecordBatch], row_group: int, columns: Sequence[int]
    ) -> Iterator[pa.RecordBatch]:
        """With their text checked, and with the types of the table."""
        converted = sorted(self._converted.intersection(columns)) if self._converted else []
        coarse = self._special.int96.intersection(self._leaves(converted)) - self.nanosecond_leaves
        millis = self._milliseconds(row_group, sorted(coarse))
        for batch in batches:
            if self._special.has_text:
                check_text(batch, self._file.label)
            if not converted:
                yield batch
                continue
            arrays, fields = batch.columns, list(batch.schema)
            for position in converted:
                at = bisect_left(columns, position)
                arrays[at] = self._convert(arrays[at], position, millis)
                fields[at] = fields[at].with_type(arrays[at].type)
            yield pa.RecordBatch.from_arrays(arrays, schema=pa.schema(fields))

    def _convert(self, column: pa.Array, position: int, millis: Milliseconds) -> pa.Array:
        numbers = iter(self._leaves([position]))

        def convert(array: pa.Array) -> pa.Array:
            leaf = next(numbers)
            if leaf in self._special.intervals:
                return as_intervals(array)
            if leaf in self._special.int96 and leaf not in self.nanosecond_leaves:
                return Int96(array, millis.take(leaf, len(array))).as_microseconds()
            return array

        return map_leaves(column, convert)

    def _milliseconds(self, row_group: int, leaves: list[int]) -> Milliseconds:
        if not leaves:
            return Milliseconds([])
        reader = self._open(self.metadata, int96_unit="ms")
        return Milliseconds(leaves, reader.read_row_group(row_group, leaves))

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
        if self._is_encrypted:
            return []
        strings = [n for n in request.columns if sql_type(self.schema.field(n).type) == VARCHAR]
        chunks = {leaf: groups[0].column(leaf) for leaf in self._leaves(strings)}
        return [
            leaf
            for leaf, chunk in chunks.items()
            if chunk.has_dictionary_page and chunk.total_uncompressed_size < 2 * chunk.num_values
        ]

    def _open(
        self,
        metadata: pq.FileMetaData | None,
        encoded: Sequence[int] = (),
        *,
        stream: pa.NativeFile | None = None,
        int96_unit: str = "ns",
    ) -> pq.ParquetReader:
        reader = pq.ParquetReader()
        try:
            reader.open(
                self._file.open() if stream is None else stream,
                metadata=metadata,
                read_dictionary=encoded,
                coerce_int96_timestamp_unit=int96_unit,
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
        if self.metadata.num_columns == len(self._stored):
            return list(columns)
        first = self._first_leaves
        return [leaf for column in columns for leaf in range(first[column], first[column + 1])]

    def _column_of(self, leaf: int) -> int:
        is_flat = self.metadata.num_columns == len(self._stored)
        return leaf if is_flat else bisect_right(self._first_leaves, leaf) - 1

    @cached_property
    def _first_rows(self) -> list[int]:
        groups = map(self.metadata.row_group, range(self.metadata.num_row_groups))
        return list(accumulate((each.num_rows for each in groups), initial=0))

    @cached_property
    def _first_leaves(self) -> list[int]:
        return list(accumulate(map(leaf_count, self._stored.types), initial=0))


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
def _reopen(file: StoredFile, nanosecond_leaves: frozenset[int] | None) -> ParquetFile:
    return ParquetFile(file, nanosecond_leaves)
