"""A named RangeIndex of pandas, which is stored as three numbers in a schema's metadata."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from dfschema.types import BIGINT
from dfschema.types.buffers import from_numpy


class RangeIndex(NamedTuple):
    """It comes after the stored columns, where pandas puts any other index."""

    field: pa.Field
    values: range

    def column(self, rows: range) -> pa.Array:
        values = self.values[rows.start : rows.stop]
        steps = np.arange(len(rows), dtype=np.int64)
        return from_numpy(steps * values.step + values.start, BIGINT)

    def appended(self, batches: Iterable[pa.RecordBatch], first: int) -> Iterator[pa.RecordBatch]:
        """To batches of consecutive rows."""
        for batch in batches:
            yield batch.append_column(self.field, self.column(range(first, first + batch.num_rows)))
            first += batch.num_rows


def range_index(
    metadata: Mapping[bytes, bytes] | None, is_taken: Callable[[str], object], rows: int
) -> RangeIndex | None:
    """None unless it has a name of its own and a value for each row.

    The metadata outlives a filter or a slice of the table, and then describes other rows.
    """
    described = (metadata or {}).get(b"pandas", b"")
    if b'"range"' not in described:
        return None
    try:
        # Only this entry is parsed, since the others describe every column.
        entry = described.partition(b'"index_columns":')[2].decode().lstrip()
        (index,), _ = json.JSONDecoder().raw_decode(entry)
        name, values = index["name"], range(index["start"], index["stop"], index["step"])
        is_whole = len(values) == rows
    except (ValueError, TypeError, KeyError, OverflowError):
        return None
    if name is None or not is_whole or is_taken(str(name)):
        return None
    return RangeIndex(pa.field(str(name), BIGINT), values)


def with_range_index(table: pa.Table) -> pa.Table:
    index = range_index(table.schema.metadata, table.schema.get_all_field_indices, table.num_rows)
    if index is None:
        return table
    return table.append_column(index.field, index.column(range(table.num_rows)))
