"""Shows the first rows of a result, with its first and last columns, and says what it left out.

Only the columns that are shown are touched, so the view costs the same at any width.
"""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from html import escape
from itertools import islice

import pyarrow as pa
from rich import box
from rich.cells import cell_len, set_cell_size
from rich.console import Console
from rich.table import Table
from rich.text import Text

from dfschema.display import notebook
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
_GAP = "…"
# The characters that a notebook's page has room for.
NOTEBOOK_WIDTH = 150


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


def show(
    schema: DFSchema,
    batches: Iterable[Columns],
    max_rows: int,
    width: int | None = None,
    most_rows: float = math.inf,
    hint: str = "",
) -> None:
    """If `schema` has only the first and last columns of a result, `width` is how many there are.

    `most_rows` is the limit that `batches` were cut to. `hint` says how to see what is left out.
    """
    # Cells are Text objects, so nothing in them is read as markup either.
    console = Console(markup=False, emoji=False, highlight=False, force_jupyter=False)
    ipython, head = notebook(), _read_head(batches, max_rows)
    row_count, width = min(head.rows_seen, max_rows), width or len(schema)
    room = NOTEBOOK_WIDTH if ipython else console.width
    columns = _best_fit(schema, head.batches, row_count, room, width)
    is_exact = head.exhausted and head.rows_seen < most_rows
    summary = [_rows(row_count, head.rows_seen, is_exact), _columns(len(columns), width)]
    losses = ["long values cut"] if any(column.cut for column in columns) else []
    losses += ["floats rounded"] if any(column.rounded for column in columns) else []
    footer = ", ".join(summary + losses)
    if hint and (losses or row_count < head.rows_seen or len(columns) < width):
        footer += f" ({hint})"
    is_one_wide_row = row_count == head.rows_seen == 1 and len(columns) < width == len(schema) > 3
    if len(columns) < width and columns[1:]:
        columns.insert(
            -(len(columns) // 2), _Column(_GAP, "", [_GAP] * row_count, False, False, False)
        )
    if ipython:
        ipython.display(ipython.HTML(_html(columns, footer)))
        return
    with console.capture() as capture:
        if is_one_wide_row:
            console.out("\n".join(_lines(schema, head.batches[0], room)))
            footer = f"1 row, {_columns(width, width)}"
        else:
            console.print(_table(columns))
        console.print(footer, style="dim")
    # A terminal that is not Unicode must not turn a result into an error.
    encoding = console.encoding
    console.file.write(capture.get().encode(encoding, "replace").decode(encoding))
    console.file.flush()


def _best_fit(
    schema: DFSchema, batches: list[Columns], row_count: int, room: int, width: int
) -> list[_Column]:
    columns: list[_Column] = []
    for digits in FLOAT_DIGITS:
        tried = _columns_that_fit(schema, batches, row_count, room, digits, width)
        # Digits are given up only for more columns, or for fewer that are cut.
        columns = max(columns, tried, key=lambda each: (len(each), -sum(c.cut for c in each)))
        fits = len(columns) == len(schema) and not any(column.cut for column in columns)
        in_view = map(schema.field, islice(_from_the_ends(len(schema)), len(columns) + 1))
        if fits or not any(pa.types.is_floating(each.type) for each in in_view):
            break
    return columns


def _from_the_ends(count: int) -> Iterator[int]:
    """The first position, the last, the second, and so on."""
    return (count - 1 - each // 2 if each % 2 else each // 2 for each in range(count))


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
    width: int,
) -> list[_Column]:
    # A few columns may share the whole screen; many are each held to CELL_LIMIT.
    room = screen_width - 1
    limit = max(room // max(len(schema), 1) - _COLUMN_FRAME, min(CELL_LIMIT, room - _COLUMN_FRAME))
    columns: dict[int, _Column] = {}
    for position in _from_the_ends(len(schema)):
        field = schema.field(position)
        values = pa.chunked_array([batch.column(position) for batch in batches], field.type)
        column = _column(field, values.slice(0, row_count), max(limit, 2), digits)
        room -= column.width + _COLUMN_FRAME
        gap = len(_GAP) + _COLUMN_FRAME if len(columns) + 1 < width else 0
        if room < gap and columns:
            break
        columns[position] = column
    return [columns[position] for position in sorted(columns)]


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


def _html(columns: list[_Column], footer: str) -> str:
    def cell(tag: str, column: _Column, inside: str) -> str:
        side = "right" if column.numeric else "left"
        return f'<{tag} style="text-align: {side}; white-space: pre">{inside}</{tag}>'

    def faint(text: str) -> str:
        return f'<span style="opacity: 0.6; font-weight: normal">{escape(text)}</span>'

    header = "".join(cell("th", e, f"{escape(e.name)}<br>{faint(e.type)}") for e in columns)
    cells = [
        [cell("td", e, faint(t) if t == "NULL" else escape(t)) for t in e.cells] for e in columns
    ]
    rows = "".join(f"<tr>{''.join(row)}</tr>" for row in zip(*cells, strict=True))
    # A notebook would read the text between two dollar signs as a formula.
    return (
        f'<div class="tex2jax_ignore mathjax_ignore"><table><thead><tr>{header}</tr></thead>'
        f"<tbody>{rows}</tbody></table>{faint(footer)}</div>"
    )


def _lines(schema: DFSchema, row: Columns, room: int) -> Iterator[str]:
    """A line for each column of one row."""
    names = [printable(each, CELL_LIMIT) for each in schema.names]
    indent = max(map(cell_len, names)) + 2
    for name, (text,) in zip(names, spell_columns(as_text, schema, row), strict=True):
        yield set_cell_size(name, indent) + table_cell(text, max(room - indent, CELL_LIMIT))


def _rows(shown: int, total: int, is_exact: bool) -> str:
    if shown == total:
        return f"{total:,} row{'s' * (total != 1)}"
    return f"first {shown:,} of {'' if is_exact else 'at least '}{total:,} rows"


def _columns(shown: int, total: int) -> str:
    return f"{shown:,} of " * (shown < total) + f"{total:,} column{'s' * (total != 1)}"
