"""What the scans of both formats share."""

from collections.abc import Iterator

import pyarrow as pa


def arrow_stream(data: bytes) -> pa.BufferReader:
    """A copy in Arrow's memory.

    A reader's thread may be the last to drop its input. If that were a Python object it would
    need the GIL, and asking for it while the interpreter exits aborts the process.
    """
    stream = pa.BufferOutputStream()
    stream.write(data)
    return pa.BufferReader(stream.getvalue())


def rows_only(count: int) -> pa.RecordBatch:
    return pa.record_batch([pa.nulls(count)], [""]).select([])


def first_rows(batches: Iterator[pa.RecordBatch], limit: int | None) -> Iterator[pa.RecordBatch]:
    for batch in batches:
        if limit is not None and (limit := limit - batch.num_rows) <= 0:
            yield batch.slice(0, batch.num_rows + limit)
            return
        yield batch
