"""What CSV and JSON share: cutting batches into pieces, and printing those on all cores."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeAlias

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from dfschema import types
from dfschema._runs import ColumnList
from dfschema.errors import ExecutionError
from dfschema.kernels._columns import Columns
from dfschema.schema import DFSchema, views
from dfschema.sinks._rows import RowFormat
from dfschema.text import quoted

Chunk: TypeAlias = "bytes | pa.Buffer"

PIECE_CELLS = 1 << 18
PIECE_TEXT_BYTES = 16 << 20
# Converting a column has a fixed cost too, which a few rows of a very wide table would not repay.
PIECE_MIN_ROWS = 16


def pieces_of(batches: Iterable[Columns]) -> Iterator[Columns]:
    for batch in batches:
        step = max(PIECE_MIN_ROWS, PIECE_CELLS // max(len(batch), 1) & ~15)
        step = max(min(step, PIECE_TEXT_BYTES // (batch.widest_text() + 1)), 1)
        for start in range(0, batch.length, step):
            yield batch.slice(start, min(start + step, batch.length))


def is_printed_as_it_is(type: pa.DataType) -> bool:
    return bool(pa.types.is_integer(type) or types.is_float(type) or types.is_boolean(type))


def printed(
    format: RowFormat,
    schema: DFSchema,
    piece: Columns,
    quotings: NDArray[np.uint8],
    spell: Callable[[Columns], pa.Array | None],
) -> tuple[pa.Buffer, bool]:
    """As `RowFormat.printed`. `spell` makes strings of columns of one type, or leaves them."""
    blocks, places = [], []
    try:
        for type, own in views.positions_by_type(schema, types.HUGEINT):
            columns = piece.select(own)
            texts = None if is_printed_as_it_is(type) else spell(columns)
            blocks.append(columns if texts is None else Columns.of_block(texts, len(own)))
            places.append(own)
        ordered = Columns.beside(blocks).select(ColumnList.concat(places).places_in_order())
        text, has_empty_row = format.printed(ordered, quotings)
        ends = pa.py_buffer(np.array([0, text.size]))
        pa.Array.from_buffers(pa.large_string(), 1, [None, ends, text]).validate(full=True)
    except (UnicodeDecodeError, pa.ArrowException) as error:
        raise _blamed(schema, piece, error) from error
    return text, has_empty_row


def _blamed(schema: DFSchema, piece: Columns, error: Exception) -> ExecutionError:
    for at in range(len(piece)):
        try:
            piece.column(at).validate(full=True)
        except pa.ArrowException as own:
            return ExecutionError(f"Cannot write column {quoted(schema.names[at])} as text: {own}")
    return ExecutionError(f"Cannot write the result as text: {error}")
