"""Writes an aligned table for a pipe or a file."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice

from dfschema.kernels._columns import Columns
from dfschema.schema import DFSchema
from dfschema.sinks.printing import pieces_of
from dfschema.sinks.values import (
    as_text,
    is_number,
    spell_columns,
)
from dfschema.text import escaped

# The table's columns are sized to this many rows. A longer value further down sticks out.
SIZING_ROWS = 1000
# One huge value must not pad every other row to its length.
PADDING_LIMIT = 100


def table_text(schema: DFSchema, batches: Iterable[Columns]) -> Iterator[bytes]:
    """Aligned columns under a ruled header, one row a line."""
    from rich.cells import cell_len

    names = schema.names
    header = [escaped(name, None) for name in names]
    rows = chain.from_iterable(_table_rows(schema, piece) for piece in pieces_of(batches))
    first_rows = list(islice(rows, SIZING_ROWS))
    widths = [
        min(max(map(cell_len, cells)), PADDING_LIMIT)
        for cells in zip(header, *first_rows, strict=True)
    ]
    aligners = [str.rjust if is_number(field.type) else str.ljust for field in schema.fields()]

    def line(cells: Sequence[str]) -> bytes:
        padded = (
            align(cell, width if cell.isascii() else width + len(cell) - cell_len(cell))
            for cell, width, align in zip(cells, widths, aligners, strict=True)
        )
        return "  ".join(padded).rstrip().encode() + b"\n"

    yield line(header) + line(["-" * width for width in widths])
    yield from map(line, chain(first_rows, rows))


def table_cell(text: str | None, limit: int | None = None) -> str:
    """A value on one line. The string NULL is quoted, to tell it from the absent value."""
    if text is None:
        return "NULL"
    return '"NULL"' if text == "NULL" else escaped(text, limit)


def _table_rows(schema: DFSchema, piece: Columns) -> Iterator[tuple[str, ...]]:
    columns = spell_columns(as_text, schema, piece)
    return zip(*(map(table_cell, texts) for texts in columns), strict=True)
