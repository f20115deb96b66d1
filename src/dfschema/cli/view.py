"""Shows the top left corner of a result on a terminal, and says what it left out.

Only the columns that are shown are touched, so the view costs the same at any width.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import pyarrow as pa
from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.table import Table
from rich.text import Text

from dfschema.kernels._columns import Columns
from dfschema.schema import DFSchema
from dfschema.sinks.table_format import table_cell
from dfschema.sinks.values import as_text, is_number, spell_columns
from dfschema.text import printable

CELL_LIMIT = 40
TYPE_LIMIT = 24
# Rows past the view are read only to count them, and only until this many cells have gone by.
COUNTING_CELLS = 20_000_000
# The significant digits of floats: each is tried until all the columns fit. None is every digit.
FLOAT_DIGITS = (None, 10, 6, 4)
# A column's padding and the rule to its right.
_COLUMN_FRAME = 3


@dataclass(frozen=True, slots=True)
class _Head:
    """The batches that hold a result's first rows, and how many rows were seen."""

    batches: list[Columns]
    rows_seen: int
    exhausted: bool


@dataclass(frozen=True, slots=True)
class _Column:
    name: str
    type: str
    cells: list[str]
    numeric: bool
    cut: bool
    rounded: bool

    @property
    def width(self) -> int:
        return max(map(cell_len, [self.name, self.type, *self.cells]))


def show(schema: DFSchema, batches: Iterable[Columns], max_rows: int) -> None:
    # Cells are Text objects, so nothing in them is read as markup either.
    console = Console(markup=False, emoji=False, highlight=False)
    head = _read_head(batches, max_rows)
    row_count = min(head.rows_seen, max_rows)
    columns: list[_Column] = []
    for digits in FLOAT_DIGITS:
        tried = _columns_that_fit(schema, head.batches, row_count, console.width, digits)
        # Digits are given up only for more columns, or for fewer that are cut.
        columns = max(columns, tried, key=lambda each: (len(each), -sum(c.cut for c in each)))
        fits = len(columns) == len(schema) and not any(column.cut for column in columns)
        if fits or not any(pa.types.is_floating(each.type) for each in _in_view(schema, columns)):
            break
    summary = [
        _portion(row_count, head.rows_seen, "row", exact=head.exhausted),
        _portion(len(columns), len(schema), "column"),
    ]
    losses = ["long values cut"] if any(column.cut for column in columns) else []
    losses += ["floats rounded"] if any(column.rounded for column in columns) else []
    footer = ", ".join(summary + losses)
    if losses or row_count < head.rows_seen or len(columns) < len(schema):
        footer += " (a pipe, --format or -o gives everything)"
    with console.capture() as capture:
        console.print(_table(columns))
        console.print(footer, style="dim")
    # A terminal that is not Unicode must not turn a result into an error.
    encoding = console.encoding
    console.file.write(capture.get().encode(encoding, "replace").decode(encoding))
    console.file.flush()


def _in_view(schema: DFSchema, shown: list[_Column]) -> Iterable[pa.Field]:
    """The columns that are shown, and the first that did not fit."""
    return map(schema.field, range(min(len(shown) + 1, len(schema))))


def _read_head(batches: Iterable[Columns], max_rows: int) -> _Head:
    kept: list[Columns] = []
    rows = 0
    for batch in batches:
        if rows > max_rows and rows * len(batch) > COUNTING_CELLS:
            return _Head(kept, rows + batch.length, exhausted=False)
        if rows < max_rows:
            kept.append(batch)
        rows += batch.length
    return _Head(kept, rows, exhausted=True)


def _columns_that_fit(
    schema: DFSchema,
    batches: list[Columns],
    row_count: int,
    screen_width: int,
    digits: int | None,
) -> list[_Column]:
    # A few columns may share the whole screen; many are each held to CELL_LIMIT.
    room = screen_width - 1
    limit = max(room // max(len(schema), 1) - _COLUMN_FRAME, min(CELL_LIMIT, room - _COLUMN_FRAME))
    columns: list[_Column] = []
    for position in range(len(schema)):
        field = schema.field(position)
        values = pa.chunked_array([batch.column(position) for batch in batches], field.type)
        column = _column(field, values.slice(0, row_count), max(limit, 2), digits)
        room -= column.width + _COLUMN_FRAME
        if room < 0 and columns:
            break
        columns.append(column)
    return columns


def _column(field: pa.Field, values: pa.ChunkedArray, limit: int, digits: int | None) -> _Column:
    columns = Columns.of_block(values.combine_chunks(), 1)
    texts = exact = spell_columns(as_text, DFSchema.from_arrow(pa.schema([field])), columns)[0]
    if digits is not None and pa.types.is_floating(field.type):
        texts = [text and _rounded(text, digits) for text in exact]
    cells = [table_cell(text, limit) for text in texts]
    return _Column(
        name=printable(field.name, limit),
        type=printable(str(field.type), min(limit, TYPE_LIMIT)),
        cells=cells,
        numeric=is_number(field.type),
        cut=cells != [table_cell(text, limit + 1) for text in texts],
        rounded=texts != exact,
    )


def _rounded(text: str, digits: int) -> str:
    """A float to so many significant digits, if that is shorter. Its whole part stays whole."""
    value = float(text)
    if not math.isfinite(value):
        return text
    is_large = 10 ** (digits - 1) <= abs(value) < 1e10
    short = f"{value:.1f}" if is_large else f"{value:.{digits}g}"
    return min(text, short + ".0" if short.lstrip("-").isdigit() else short, key=len)


def _table(columns: list[_Column]) -> Table:
    table = Table(box=box.ROUNDED, header_style="none")
    for column in columns:
        header = Text.assemble((column.name, "bold"), "\n", (column.type, "dim"))
        table.add_column(header, justify="right" if column.numeric else "left", no_wrap=True)
    for row in zip(*(column.cells for column in columns), strict=True):
        table.add_row(*(Text(cell, "dim" if cell == "NULL" else "") for cell in row))
    return table


def _portion(shown: int, total: int, noun: str, exact: bool = True) -> str:
    if shown == total:
        return f"{total:,} {noun}{'' if total == 1 else 's'}"
    return f"first {shown:,} of {'' if exact else 'at least '}{total:,} {noun}s"
