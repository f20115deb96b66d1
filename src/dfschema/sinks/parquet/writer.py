"""Streams batches into a Parquet file, a row group at a time."""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import BinaryIO

import pyarrow as pa

from dfschema import types
from dfschema._runs import ColumnList, ColumnSet
from dfschema.errors import ExecutionError
from dfschema.kernels._columns import Columns
from dfschema.memory_limits import available_cores
from dfschema.schema import DFSchema, views
from dfschema.sinks.parquet._chunks import EncodedColumns
from dfschema.sinks.parquet.schema import FlatSchema, Long, Structs, fields, list_header
from dfschema.sinks.values import distinct_names, large_strings, with_short_offsets
from dfschema.sources.files import mapped_ahead
from dfschema.sources.leaves import map_leaves
from dfschema.sources.protocol import WHOLE_TYPES
from dfschema.text import quoted
from dfschema.types.casts import cast_array
from dfschema.types.casts.intervals import fit_durations

ROW_GROUP_ROWS = 1 << 20
STRIP_CELLS = 1 << 18
_MAGIC = b"PAR1"
_TYPE_ORDER = fields({1: {}}) + b"\0"


def write_parquet(
    file: BinaryIO, schema: DFSchema, batches: Iterable[Columns], group_bytes: int
) -> None:
    # Parquet readers find columns by name, and most refuse a file that has one twice.
    names, groups = distinct_names(schema.names), _row_groups(schema, batches, group_bytes)
    if flat := FlatSchema.of(schema, names):
        _write_flat(file, flat, names, large_strings(schema), groups)
    else:
        _write_by_pyarrow(file, schema.to_arrow(), names, groups)


def _write_flat(
    file: BinaryIO,
    flat: FlatSchema,
    names: list[str],
    large: ColumnSet,
    groups: Iterable[list[Columns]],
) -> None:
    spare: list[EncodedColumns] = []  # Fresh memory would cost more than the encoding.

    def encoded(group: list[Columns], strip: slice) -> tuple[slice, EncodedColumns]:
        own = [each.select([(strip.start, strip.stop)]) for each in group]
        joined = own[0] if len(own) == 1 else Columns.end_to_end(own)
        joined = with_short_offsets(
            joined, ColumnList(range(strip.start, strip.stop)).positions_in(large)
        )
        try:
            pages = spare.pop()
        except IndexError:
            pages = EncodedColumns()
        pages.encode(joined, flat.leaves[strip])
        return strip, pages

    width, offset, total, count = len(names), file.write(_MAGIC), 0, 0
    described: list[bytes] = []
    for group in groups:
        rows, plain_size = sum(each.length for each in group), 0
        step = max(STRIP_CELLS // (rows + 64), 1)
        strips = (slice(start, min(start + step, width)) for start in range(0, width, step))
        described.append(b"\x19" + list_header(width))
        for strip, pages in mapped_ahead(partial(encoded, group), strips, available_cores()):
            entries, size = pages.described(names[strip], offset)
            described.append(entries)
            offset, plain_size = offset + file.write(pages), plain_size + size
            spare.append(pages)
        described.append(fields({2: Long(plain_size), 3: Long(rows)}, 1) + b"\0")
        total, count = total + rows, count + 1
        group.clear()
    start = fields({1: 2, 2: flat.elements, 3: Long(total), 4: Structs(count, b"")})
    last = {6: b"dfschema version 0.1.0", 7: Structs(width, _TYPE_ORDER * width)}
    end = fields({5: flat.entries, **last} if flat.entries.size else last, 4) + b"\0"
    size = sum(map(file.write, (start, *described, end)))
    if size >= 1 << 31:
        raise ExecutionError("Cannot write so many columns and row groups as one Parquet file")
    file.write(size.to_bytes(4, "little") + _MAGIC)


def _write_by_pyarrow(
    file: BinaryIO, schema: pa.Schema, names: list[str], groups: Iterable[list[Columns]]
) -> None:
    import pyarrow.parquet as pq

    if names != schema.names:
        schema = pa.schema(map(pa.Field.with_name, schema, names), schema.metadata)
    has_intervals = "month_day_nano_interval" in schema.to_string(**WHOLE_TYPES)

    def stored(batch: pa.RecordBatch) -> pa.RecordBatch:
        return _with_durations(batch) if has_intervals else batch

    written = stored(pa.RecordBatch.from_pylist([], schema)).schema if has_intervals else schema
    with pq.ParquetWriter(file, written, write_page_checksum=True) as writer:
        for group in groups:
            records = [stored(each.to_record(schema)) for each in group]
            writer.write_table(pa.Table.from_batches(records, written), ROW_GROUP_ROWS)
            records.clear()
            group.clear()


def _with_durations(batch: pa.RecordBatch) -> pa.RecordBatch:
    """Parquet's own INTERVAL has no sign and no microseconds, and pyarrow does not write it."""

    def converted(name: str, leaf: pa.Array) -> pa.Array:
        if not types.is_interval(leaf.type):
            return leaf
        if not fit_durations(leaf):
            raise ExecutionError(
                f"Cannot write column {quoted(name)} as Parquet: an interval has months or "
                "nanoseconds. Cast it to VARCHAR, or write an Arrow file"
            )
        return cast_array(leaf, types.DURATION)

    pairs = list(zip(batch.schema, batch.columns, strict=True))
    arrays = [map_leaves(array, partial(converted, field.name)) for field, array in pairs]
    typed = (field.with_type(each.type) for field, each in zip(batch.schema, arrays, strict=True))
    return pa.RecordBatch.from_arrays(arrays, schema=pa.schema(typed, batch.schema.metadata))


def _row_groups(schema: DFSchema, batches: Iterable[Columns], most: int) -> Iterator[list[Columns]]:
    """Gathers small batches: each row group adds an entry for every column to the footer."""
    row_bits = sum(
        len(own) * (type.bit_width if pa.types.is_primitive(type) and type != pa.null() else 64)
        for type, own in views.positions_by_type(schema, types.HUGEINT)
    )
    group: list[Columns] = []
    rows = size = 0
    for batch in batches:
        while batch.length:
            group.append(own := batch.slice(0, min(batch.length, ROW_GROUP_ROWS - rows)))
            batch, rows = batch.slice(own.length, batch.length), rows + own.length
            size += row_bits * own.length // 8 + sum(each.nbytes for each in own.nested_blocks())
            size += int(own.text_bytes().sum())
            if rows == ROW_GROUP_ROWS or size >= most:
                yield group
                group, rows, size = [], 0, 0
    if rows:
        yield group
