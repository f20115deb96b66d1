"""Streams record batches into Parquet and Arrow IPC files."""

from collections.abc import Iterable, Iterator
from functools import partial
from operator import methodcaller
from typing import BinaryIO

import pyarrow as pa

from dfschema.errors import ExecutionError
from dfschema.kernels._columns import Columns
from dfschema.schema import DFSchema
from dfschema.sinks.values import distinct_names
from dfschema.sources.leaves import map_leaves
from dfschema.sources.protocol import WHOLE_TYPES
from dfschema.text import quoted
from dfschema.types import DURATION, is_interval
from dfschema.types.casts import cast_array
from dfschema.types.casts.intervals import fit_durations

ROW_GROUP_ROWS = 1 << 20


def write_arrow(file: BinaryIO, fields: DFSchema, batches: Iterable[Columns]) -> None:
    with pa.ipc.new_file(file, schema := fields.to_arrow()) as writer:
        for batch in batches:
            writer.write_batch(batch.to_record(schema))


def write_parquet(
    file: BinaryIO, fields: DFSchema, blocks: Iterable[Columns], group_bytes: int
) -> None:
    import pyarrow.parquet as pq

    # Parquet readers find columns by name, and most refuse a file that has one twice.
    schema, names = fields.to_arrow(), distinct_names(fields.names)
    if names != schema.names:
        schema = pa.schema(map(pa.Field.with_name, schema, names), schema.metadata)
    batches = map(methodcaller("to_record", schema), blocks)
    if "month_day_nano_interval" in schema.to_string(**WHOLE_TYPES):
        schema = _with_durations(pa.RecordBatch.from_pylist([], schema)).schema
        batches = map(_with_durations, batches)
    with pq.ParquetWriter(file, schema, write_page_checksum=True) as writer:
        for group in _row_groups(batches, group_bytes):
            writer.write_table(pa.Table.from_batches(group, schema), ROW_GROUP_ROWS)
            group.clear()


def _with_durations(batch: pa.RecordBatch) -> pa.RecordBatch:
    """Parquet's own INTERVAL has no sign and no microseconds, and pyarrow does not write it."""

    def converted(name: str, leaf: pa.Array) -> pa.Array:
        if not is_interval(leaf.type):
            return leaf
        if not fit_durations(leaf):
            raise ExecutionError(
                f"Cannot write column {quoted(name)} as Parquet: an interval has months or "
                "nanoseconds. Cast it to VARCHAR, or write an Arrow file"
            )
        return cast_array(leaf, DURATION)

    pairs = list(zip(batch.schema, batch.columns, strict=True))
    arrays = [map_leaves(array, partial(converted, field.name)) for field, array in pairs]
    fields = (field.with_type(each.type) for field, each in zip(batch.schema, arrays, strict=True))
    return pa.RecordBatch.from_arrays(arrays, schema=pa.schema(fields, batch.schema.metadata))


def _row_groups(batches: Iterable[pa.RecordBatch], most: int) -> Iterator[list[pa.RecordBatch]]:
    """Gathers small batches: each row group adds an entry for every column to the footer."""
    group: list[pa.RecordBatch] = []
    rows = size = 0
    for batch in batches:
        group.append(batch)
        rows += batch.num_rows
        size += batch.get_total_buffer_size()
        if rows >= ROW_GROUP_ROWS or size >= most:
            yield group
            group, rows, size = [], 0, 0
    if rows:
        yield group
