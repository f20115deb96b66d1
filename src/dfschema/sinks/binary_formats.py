"""Streams record batches into Parquet and Arrow IPC files."""

from collections.abc import Iterable, Iterator
from typing import BinaryIO

import pyarrow as pa

from dfschema.sinks.values import distinct_names

ROW_GROUP_ROWS = 1 << 20
ROW_GROUP_BYTES = 128 << 20


def write_arrow(file: BinaryIO, schema: pa.Schema, batches: Iterable[pa.RecordBatch]) -> None:
    with pa.ipc.new_file(file, schema) as writer:
        for batch in batches:
            writer.write_batch(batch)


def write_parquet(file: BinaryIO, schema: pa.Schema, batches: Iterable[pa.RecordBatch]) -> None:
    import pyarrow.parquet as pq

    # Parquet readers find columns by name, and most refuse a file that has one twice.
    names = distinct_names(schema.names)
    if names != schema.names:
        schema = pa.schema(map(pa.Field.with_name, schema, names), schema.metadata)
        batches = (batch.rename_columns(names) for batch in batches)
    with pq.ParquetWriter(file, schema) as writer:
        for group in _row_groups(batches):
            writer.write_table(pa.Table.from_batches(group, schema), ROW_GROUP_ROWS)


def _row_groups(batches: Iterable[pa.RecordBatch]) -> Iterator[list[pa.RecordBatch]]:
    """Gathers small batches: each row group adds an entry for every column to the footer."""
    group: list[pa.RecordBatch] = []
    rows = size = 0
    for batch in batches:
        group.append(batch)
        rows += batch.num_rows
        size += batch.get_total_buffer_size()
        if rows >= ROW_GROUP_ROWS or size >= ROW_GROUP_BYTES:
            yield group
            group, rows, size = [], 0, 0
    if rows:
        yield group
