"""An Arrow IPC file or stream."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

import pyarrow as pa

from dfschema.sources.files import StoredFile, reading
from dfschema.sources.protocol import ScanRequest, even_ranges

FILE_MAGIC = b"ARROW1"
STREAM_MAGIC = b"\xff\xff\xff\xff"


def open_ipc(file: StoredFile) -> "IpcSource":
    """Reads one column through, since the format does not say how many rows there are."""
    with _reader(file, ()) as reader:
        schema = reader.schema
    with _reader(file, range(len(schema))[:1]) as reader:
        if isinstance(reader, pa.ipc.RecordBatchStreamReader):
            return IpcSource(file, schema, sum(map(len, reader)), None)
        batches = range(reader.num_record_batches)
        return IpcSource(file, schema, sum(map(len, map(reader.get_batch, batches))), batches)


@dataclass(frozen=True, slots=True, eq=False)
class IpcSource:
    file: StoredFile
    schema: pa.Schema
    num_rows: int
    """Exact for a whole file, and an estimate for a part."""
    batches: range | None
    """The numbers of its record batches. None in a stream, which is read from its start."""

    def split(self, count: int) -> list["IpcSource"]:
        batches = self.batches
        if not batches:
            return [self]
        return [
            replace(
                self,
                num_rows=self.num_rows * len(each) // len(batches),
                batches=batches[each.start : each.stop],
            )
            for each in even_ranges([1] * len(batches), count)
        ]

    def scan(self, request: ScanRequest) -> Iterator[pa.RecordBatch]:
        # To pyarrow, no columns means all of them.
        with _reader(self.file, request.columns or range(len(self.schema))[:1]) as reader:
            for batch in reader if self.batches is None else map(reader.get_batch, self.batches):
                # The format has no checksums, and kernels trust the offsets that they are given.
                for column in batch.columns:
                    column.validate(full=not pa.types.is_primitive(column.type))
                yield batch if request.columns else batch.select([])
        self.file.check_unchanged()


@contextmanager
def _reader(
    file: StoredFile, columns: Sequence[int]
) -> Iterator[pa.ipc.RecordBatchFileReader | pa.ipc.RecordBatchStreamReader]:
    file.check_unchanged()
    with reading(file.label), file.open() as stream:
        is_file = stream.read(len(FILE_MAGIC)) == FILE_MAGIC
        stream.seek(0)
        options = pa.ipc.IpcReadOptions(included_fields=list(columns))
        yield (pa.ipc.open_file if is_file else pa.ipc.open_stream)(stream, options=options)
