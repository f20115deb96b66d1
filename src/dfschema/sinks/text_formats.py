"""Turns record batches into CSV, JSON or an aligned table, a piece at a time and whole.

No format yields anything before the first batch has arrived, so a query that fails at once
leaves no stray header behind.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, islice

import pyarrow as pa

from dfschema.kernels._columns import Columns
from dfschema.schema import DFSchema
from dfschema.sinks.formulas import FormulaEscaper
from dfschema.sinks.values import (
    as_inert_text,
    as_json,
    as_text,
    is_number,
    json_objects,
    spell_columns,
)
from dfschema.text import escaped

# Bounds the Python strings that are alive at once.
PIECE_CELLS = 1 << 18
# Converting a column has a fixed cost too, which a few rows of a very wide table would not repay.
PIECE_MIN_ROWS = 64
# The table's columns are sized to this many rows. A longer value further down sticks out.
SIZING_ROWS = 1000
# One huge value must not pad every other row to its length.
PADDING_LIMIT = 100

_NEEDS_QUOTES = r'[",\r\n]|\A\Z|\A\s|\s\Z'


def csv_text(
    schema: DFSchema, batches: Iterable[Columns], escaper: FormulaEscaper | None = None
) -> Iterator[str]:
    """RFC 4180 with LF line ends. NULL is an empty field, and the empty string is `""`.

    No library writes this: `csv` cannot tell those two apart, and pyarrow quotes every string.
    """
    spell = partial(as_inert_text, escaper) if escaper else as_text
    # A spreadsheet may split at a tab or a semicolon too, and find a formula behind it.
    needs_quotes = re.compile(_NEEDS_QUOTES + (r"|[\t;]" if escaper else "")).search

    def fields(array: pa.Array) -> list[str]:
        texts = spell(array)
        if is_number(array.type):
            return [text or "" for text in texts]
        return ["" if t is None else _in_quotes(t) if needs_quotes(t) else t for t in texts]

    names = schema.names
    header = ",".join(fields(pa.array(names, pa.string()))) + "\n"
    for piece in _pieces(batches):
        columns = spell_columns(fields, schema, piece)
        yield header + "\n".join(map(",".join, zip(*columns, strict=True))) + "\n"
        header = ""
    yield header


def json_lines_text(schema: DFSchema, batches: Iterable[Columns]) -> Iterator[str]:
    """One object a line."""
    for objects in _json_rows(schema, batches):
        yield "\n".join(objects) + "\n"


def json_text(schema: DFSchema, batches: Iterable[Columns]) -> Iterator[str]:
    """One array of objects, with each on its own line."""
    started = False
    for objects in _json_rows(schema, batches):
        yield (",\n" if started else "[\n") + ",\n".join(objects)
        started = True
    yield "\n]\n" if started else "[]\n"


def table_text(schema: DFSchema, batches: Iterable[Columns]) -> Iterator[str]:
    """Aligned columns under a ruled header, one row a line."""
    from rich.cells import cell_len

    names = schema.names
    header = [escaped(name, None) for name in names]
    rows = chain.from_iterable(_table_rows(schema, piece) for piece in _pieces(batches))
    first_rows = list(islice(rows, SIZING_ROWS))
    widths = [
        min(max(map(cell_len, cells)), PADDING_LIMIT)
        for cells in zip(header, *first_rows, strict=True)
    ]
    aligners = [str.rjust if is_number(field.type) else str.ljust for field in schema.fields()]

    def line(cells: Sequence[str]) -> str:
        padded = (
            align(cell, width if cell.isascii() else width + len(cell) - cell_len(cell))
            for cell, width, align in zip(cells, widths, aligners, strict=True)
        )
        return "  ".join(padded).rstrip() + "\n"

    yield line(header) + line(["-" * width for width in widths])
    yield from map(line, chain(first_rows, rows))


def table_cell(text: str | None, limit: int | None = None) -> str:
    """A value on one line. The string NULL is quoted, to tell it from the absent value."""
    if text is None:
        return "NULL"
    return '"NULL"' if text == "NULL" else escaped(text, limit)


def _pieces(batches: Iterable[Columns]) -> Iterator[Columns]:
    for batch in batches:
        step = max(PIECE_MIN_ROWS, PIECE_CELLS // max(len(batch), 1))
        for start in range(0, batch.length, step):
            yield (
                batch
                if batch.length <= step
                else batch.slice(start, min(start + step, batch.length))
            )


def _in_quotes(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'


def _json_rows(schema: DFSchema, batches: Iterable[Columns]) -> Iterator[list[str]]:
    names = schema.names
    for piece in _pieces(batches):
        yield json_objects(names, spell_columns(as_json, schema, piece), piece.length)


def _table_rows(schema: DFSchema, piece: Columns) -> Iterator[tuple[str, ...]]:
    columns = spell_columns(as_text, schema, piece)
    return zip(*(map(table_cell, texts) for texts in columns), strict=True)
