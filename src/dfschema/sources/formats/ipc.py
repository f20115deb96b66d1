"""An Arrow IPC file or stream."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import accumulate

import pyarrow as pa

from dfschema.sources.files import StoredFile, file_error, reading
from dfschema.sources.formats.base import FileSource, Opener
from dfschema.sources.formats.validation import check_buffers, check_names
from dfschema.sources.options import TextOptions
from dfschema.sources.protocol import ScanRequest, even_ranges
from dfschema.sources.range_index import RangeIndex, range_index

FILE_MAGIC = b"ARROW1"
STREAM_MAGIC = b"\xff\xff\xff\xff"
FEATHER_V1_MAGIC = b"FEA1"


def opener(files: Sequence[StoredFile], options: TextOptions) -> Opener:
    return lambda number: open_ipc(files[number])


def open_ipc(file: StoredFile) -> "IpcSource":
    """Reads one column through, since the format does not say how many rows there are."""
    with _reader(file, ()) as reader:
        schema = reader.schema
        check_names(schema, file.label)
    with _reader(file, range(len(schema))[:1]) as reader:
        is_stream = isinstance(reader, pa.ipc.RecordBatchStreamReader)
        batches = None if is_stream else range(reader.num_record_batches)
        first_rows = list(accumulate(map(len, _batches(reader, batches)), initial=0))
        index = range_index(schema.metadata, schema.get_all_field_indices, first_rows[-1])
    schema = schema.append(index.field) if index else schema
    return IpcSource(file, schema, first_rows[-1], batches, first_rows, index)


@dataclass(frozen=True, slots=True, eq=False)
class IpcSource(FileSource):
    file: StoredFile
    schema: pa.Schema
    num_rows: int
    may_be_sampled = True
    batches: range | None
    """The numbers of its record batches. None in a stream, which is read from its start."""
    first_rows: Sequence[int]
    """Where in the file each of those starts, and where the last ends."""
    index: RangeIndex | None

    def split(self, count: int) -> list["IpcSource"]:
        batches = self.batches
        if not batches:
            return [self]
        return [
            replace(
                self,
                num_rows=self.first_rows[each.stop] - self.first_rows[each.start],
                first_rows=self.first_rows[each.start : each.stop + 1],
                batches=batches[each.start : each.stop],
            )
            for each in even_ranges([1] * len(batches), count)
        ]

    def scan(self, request: ScanRequest) -> Iterator[pa.RecordBatch]:
        if self.index and len(self.schema) - 1 in request.columns[-1:]:
            return self.index.appended(self._read(request.columns[:-1]), self.first_rows[0])
        return self._read(request.columns)

    def _read(self, columns: Sequence[int]) -> Iterator[pa.RecordBatch]:
        # To pyarrow, no columns means all of them.
        stored = range(len(self.schema) - bool(self.index))
        with _reader(self.file, columns or stored[:1]) as reader:
            for batch in _batches(reader, self.batches):
                if columns:
                    check_buffers(batch, self.file.label)
                yield batch if columns else batch.select([])
        self.file.check_unchanged()


def _batches(
    reader: pa.ipc.RecordBatchFileReader | pa.ipc.RecordBatchStreamReader, numbers: range | None
) -> Iterator[pa.RecordBatch]:
    return iter(reader) if numbers is None else map(reader.get_batch, numbers)


@contextmanager
def _reader(
    file: StoredFile, columns: Sequence[int]
) -> Iterator[pa.ipc.RecordBatchFileReader | pa.ipc.RecordBatchStreamReader]:
    file.check_unchanged()
    with reading(file.label), file.open() as stream:
        start = stream.read(len(FILE_MAGIC))
        if start.startswith(FEATHER_V1_MAGIC):
            cause = "it is a Feather V1 file, which is not supported. Write it again as Feather V2"
            raise file_error(file.label, cause)
        is_file = start == FILE_MAGIC
        stream.seek(0)
        options = pa.ipc.IpcReadOptions(included_fields=list(columns))
        yield (pa.ipc.open_file if is_file else pa.ipc.open_stream)(stream, options=options)
