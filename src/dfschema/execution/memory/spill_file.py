"""A temporary file of Arrow IPC messages."""

import os
import tempfile
import threading
import weakref
from typing import NamedTuple

import pyarrow as pa

_KEPT_SCHEMAS = 8


class SpillFile:
    """Private to the user, and without a name, so it is gone however the process ends."""

    def __init__(self, directory: str | None) -> None:
        self._file = tempfile.TemporaryFile(buffering=0, prefix="dfschema-", dir=directory)  # noqa: SIM115
        self.close = weakref.finalize(self, self._file.close)
        self._size = 0
        self._schemas: list[pa.Schema] = []
        self._lock = threading.Lock()

    def write(self, record: pa.RecordBatch) -> "Message":
        data = memoryview(record.serialize())
        with self._lock:
            start, self._size = self._size, self._size + len(data)
        done = 0
        while done < len(data):
            done += os.pwrite(self._file.fileno(), data[done:], start + done)
        # A schema for each message would outweigh the many small ones of a wide table.
        known = next((each for each in self._schemas if each.equals(record.schema)), None)
        if known is None:
            self._schemas = [known := record.schema, *self._schemas[:_KEPT_SCHEMAS]]
        return Message(self, start, len(data), known)

    def read(self, start: int, size: int) -> pa.Buffer:
        buffer, done = pa.allocate_buffer(size), 0
        while done < size:
            count = os.preadv(self._file.fileno(), [memoryview(buffer)[done:]], start + done)
            if not count:
                raise OSError("the file has been cut short")
            done += count
        return buffer


class Message(NamedTuple):
    file: SpillFile
    start: int
    size: int
    schema: pa.Schema

    def read(self) -> pa.RecordBatch:
        return pa.ipc.read_record_batch(self.file.read(self.start, self.size), self.schema)
