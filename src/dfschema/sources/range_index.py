"""A named RangeIndex of pandas, which is stored as three numbers in a schema's metadata."""

import json
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from dfschema.types import BIGINT
from dfschema.types.buffers import from_numpy


class RangeIndex(NamedTuple):
    """It comes after the stored columns, where pandas puts any other index."""

    field: pa.Field
    values: range

    def column(self, first_row: int, rows: int) -> pa.Array:
        values = self.values[first_row : first_row + rows]
        return from_numpy(np.arange(rows, dtype=np.int64) * values.step + values.start, BIGINT)

    def appended(
        self, batches: Iterable[pa.RecordBatch], first_row: int
    ) -> Iterator[pa.RecordBatch]:
        """To batches of consecutive rows."""
        for batch in batches:
            yield batch.append_column(self.field, self.column(first_row, batch.num_rows))
            first_row += batch.num_rows


def range_index(schema: pa.Schema, rows: int) -> RangeIndex | None:
    """None unless it has a name of its own and a value for each row.

    The metadata outlives a filter or a slice of the table, and then describes other rows.
    """
    described = (schema.metadata or {}).get(b"pandas", b"")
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
    if name is None or not is_whole or schema.get_all_field_indices(str(name)):
        return None
    return RangeIndex(pa.field(str(name), BIGINT), values)


def with_range_index(table: pa.Table) -> pa.Table:
    index = range_index(table.schema, table.num_rows)
    if index is None:
        return table
    return table.append_column(index.field, index.column(0, table.num_rows))
