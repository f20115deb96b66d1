"""The columns that pyarrow decodes: strings, nested values, and all that is rare."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from dfschema.memory_limits import available_cores
from dfschema.sources.files import file_error, in_parallel, reading
from dfschema.sources.formats.parquet._footer import Shape, Trait
from dfschema.sources.formats.parquet.file import ParquetFile
from dfschema.sources.formats.parquet.footer import Physical
from dfschema.sources.formats.parquet.misread_types import (
    Int96,
    Milliseconds,
    is_from_spark,
)
from dfschema.sources.formats.parquet.splicing import open_reader
from dfschema.sources.formats.validation import check_text
from dfschema.sources.leaves import leaves_of, map_leaves
from dfschema.sources.protocol import ScanRequest
from dfschema.text import quoted
from dfschema.types import VARCHAR, sql_type

ROWS_WORTH_A_COLUMN = 500
SHORT_ROWS = 5_000
STRIP_COLUMNS = 500
STRIP_THREAD_LIMIT = 4
_VALUE_BYTES = 16
_BUFFER_BYTES = 4096


class ArrowColumns:
    """Some columns in some row groups, which pyarrow takes for a whole file."""

    def __init__(
        self,
        file: ParquetFile,
        positions: NDArray[np.intp],
        row_groups: Sequence[int],
        batch_bytes: int = ScanRequest(()).batch_bytes,
    ) -> None:
        self._file = file
        self._positions = positions
        self._row_groups = row_groups
        self._numbers = {row_group: number for number, row_group in enumerate(row_groups)}
        self._leaves = file.leaves_of(positions)
        self._chunks = file.footer.chunks[row_groups].take(self._leaves, axis=1)
        file.check_readable(self._chunks, self._leaves)
        # A dictionary hides the size of its values, which are taken to be short.
        sizes = np.maximum(self._chunks["plain_size"], _VALUE_BYTES * self._chunks["values"])
        self._pieces = (sizes.sum(axis=1, dtype=np.float64) // batch_bytes + 1).clip(1, 2**31)
        """For each row group, how many batches it makes at the least."""

    def batches(
        self, row_group: int, batch_rows: int, nanosecond_leaves: frozenset[int]
    ) -> Iterator[pa.RecordBatch]:
        """With their text checked, and with the types of the table."""
        file, pieces = self._file, self._pieces[self._numbers[row_group]]
        batch_rows = min(batch_rows, int(-(-file.footer.row_counts[row_group] // pieces)))
        if self._strips and pieces == 1:
            stored = self._in_strips(row_group).to_batches()
        else:
            stored = self._encoding_reader.iter_batches(batch_rows, [self._numbers[row_group]])
        coarse = [each for each in self._special if each in file.int96_leaves - nanosecond_leaves]
        millis = self._milliseconds(row_group, coarse)
        for batch in stored:
            if self._has_text:
                check_text(batch, file.stored.label)
            if not self._special:
                yield batch
                continue
            arrays, fields = batch.columns, list(batch.schema)
            for position in file.columns_of(self._special):
                at = int(self._positions.searchsorted(position))
                arrays[at] = corrected(file, arrays[at], position, millis, nanosecond_leaves)
                fields[at] = fields[at].with_type(arrays[at].type)
            yield pa.RecordBatch.from_arrays(arrays, schema=pa.schema(fields))

    def int96_values(self) -> Iterator[tuple[int, Int96]]:
        """Both readings of each INT96 leaf, a batch at a time."""
        leaves = [each for each in self._special if each in self._file.int96_leaves]
        reader, places = self._reader(), self._leaves.searchsorted(leaves).tolist()
        for row_group, number in self._numbers.items():
            millis = self._milliseconds(row_group, leaves)
            for batch in reader.iter_batches(1 << 17, [number], places):
                arrays = (leaf for column in batch.columns for leaf in leaves_of(column))
                for leaf, array in zip(leaves, arrays, strict=True):
                    yield leaf, Int96(array, millis.take(leaf, len(array)))

    @cached_property
    def _metadata(self) -> pq.FileMetaData:
        return self._file.splicer.file_metadata(self._positions, self._row_groups)

    @cached_property
    def _special(self) -> list[int]:
        special = self._file.misread_leaves
        return sorted(special.intersection(self._leaves.tolist())) if special else []

    @cached_property
    def _has_text(self) -> bool:
        physical = self._file.footer.leaves["physical"][self._leaves]
        return bool((physical == Physical.BYTE_ARRAY).any())

    def _reader(self, encoded: Sequence[int] = (), int96_unit: str = "ns") -> pq.ParquetReader:
        return open_reader(
            self._file.stored.open(),
            metadata=self._metadata,
            read_dictionary=encoded,
            coerce_int96_timestamp_unit=int96_unit,
            pre_buffer=self._file.stored.filesystem is not None,
            # Otherwise each column's whole chunk is read at once.
            buffer_size=_BUFFER_BYTES if self._pieces.max() > 2 else 0,
        )

    @cached_property
    def _encoding_reader(self) -> pq.ParquetReader:
        """Strings that have few values are ten times quicker to read as dictionaries."""
        file, chunks = self._file, self._chunks[0]
        # Each such column is then handled by itself.
        if file.footer.row_counts[self._row_groups[0]] < ROWS_WORTH_A_COLUMN * len(chunks):
            return self._reader()
        is_repetitive = (chunks["traits"] & Trait.HAS_DICTIONARY > 0) & (
            chunks["plain_size"] < 2 * chunks["values"]
        )
        is_repetitive &= file.footer.leaves["shape"][self._leaves] != Shape.NESTED
        columns = file.first_leaves.searchsorted(self._leaves, side="right") - 1
        places = is_repetitive.nonzero()[0].tolist()
        return self._reader(
            [at for at in places if sql_type(file.stored_type(columns[at])) == VARCHAR]
        )

    def _milliseconds(self, row_group: int, leaves: list[int]) -> Milliseconds:
        if not leaves:
            return Milliseconds([])
        places = self._leaves.searchsorted(leaves).tolist()
        table = self._reader(int96_unit="ms").read_row_group(self._numbers[row_group], places)
        return Milliseconds(leaves, table)

    @cached_property
    def _strips(self) -> list["ArrowColumns"]:
        """None, unless there are many short columns.

        pyarrow's threads only decode. For short columns, most of the time goes into setting each
        one up, which it does on one thread.
        """
        count = min(len(self._positions) // STRIP_COLUMNS, STRIP_THREAD_LIMIT, available_cores())
        if count < 2 or self._file.footer.row_counts[self._row_groups].max() >= SHORT_ROWS:
            return []
        strips = np.array_split(self._positions, count)
        return [ArrowColumns(self._file, each, self._row_groups) for each in strips]

    def _in_strips(self, row_group: int) -> pa.Table:
        def read(strip: ArrowColumns) -> pa.ChunkedArray:
            table = strip._encoding_reader.read_row_group(number, use_threads=False)
            return pa.chunked_array([batch.to_struct_array() for batch in table.to_batches()])

        number = self._numbers[row_group]
        structs = in_parallel(read, self._strips, len(self._strips))
        # Side by side, without a Python object for each column. The names gain a dot.
        schema = pa.schema(pa.field("", each.type, nullable=False) for each in structs)
        names = list(map(self._file.footer.names.__getitem__, self._positions.tolist()))
        return pa.Table.from_arrays(structs, schema=schema).flatten().rename_columns(names)


def corrected(
    file: ParquetFile,
    column: pa.Array,
    position: int,
    millis: Milliseconds,
    nanosecond_leaves: frozenset[int],
) -> pa.Array:
    """A column in which pyarrow has misread some leaves."""
    leaves = iter(range(*file.first_leaves[position : position + 2]))

    def correct(array: pa.Array) -> pa.Array:
        leaf = next(leaves)
        if leaf in file.int96_leaves and leaf not in nanosecond_leaves:
            values = Int96(array, millis.take(leaf, len(array)))
            if values.has_nanoseconds():
                raise file_error(
                    file.stored.label,
                    f"column {quoted(file.footer.names[position])} has both nanoseconds and "
                    "dates outside the years 1677 to 2262, and no type holds both",
                )
            array = values.as_microseconds()
        return file.corrections[leaf](array) if leaf in file.corrections else array

    return map_leaves(column, correct)


def int96_values(file: ParquetFile, positions: Iterable[int]) -> Iterator[tuple[int, Int96]]:
    wanted = sorted(set(file.columns_of(file.int96_leaves)).intersection(positions))
    row_groups = file.footer.row_counts.nonzero()[0].tolist()
    if wanted and row_groups:
        with reading(file.stored.label):
            yield from ArrowColumns(file, np.array(wanted), row_groups).int96_values()


def find_nanosecond_leaves(file: ParquetFile) -> frozenset[int]:
    """The INT96 leaves with nanosecond digits and no date too far for them. Reads their values."""
    if not file.int96_leaves or is_from_spark(dict(file.footer.entries), file.writer):
        return frozenset()
    fine, far = set(), set()
    for leaf, values in int96_values(file, range(file.width)):
        if values.has_nanoseconds():
            fine.add(leaf)
        if values.exceeds_nanoseconds():
            far.add(leaf)
    return frozenset(fine - far)
