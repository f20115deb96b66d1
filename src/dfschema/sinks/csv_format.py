"""Writes CSV that reads back the same.

It is RFC 4180 with LF line ends. NULL is an empty field, and the empty string is `""`. Where the
reader would otherwise take text for numbers, or a row of NULLs for a spacer, the header gets the
mark that `sources.formats.text.marks` describes.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import chain, compress, islice

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from dfschema import types
from dfschema._runs import ColumnSet
from dfschema.kernels._columns import Columns
from dfschema.kernels.runs import numbers_of, runs_of
from dfschema.memory_limits import available_cores
from dfschema.schema import DFSchema, views
from dfschema.sinks._rows import ALWAYS, IF_NEEDED, RowFormat
from dfschema.sinks.formulas import FormulaEscaper
from dfschema.sinks.printing import Chunk, pieces_of, printed
from dfschema.sinks.values import as_inert_text, large_strings, text_of, with_short_offsets
from dfschema.sources.files import mapped_ahead
from dfschema.sources.formats.text import marks
from dfschema.sources.formats.text._cells import SLACK, end_of_rows
from dfschema.sources.formats.text.evidence import Evidence
from dfschema.sources.formats.text.headers import COLUMNS_COMPARED, count_more_headers, kind_of
from dfschema.sources.formats.text.records import Dialect, Record, records_of
from dfschema.sources.formats.text.shapes import MARKERS
from dfschema.sources.options import TextOptions
from dfschema.types.buffers import from_strings

_FIRST_CELLS = 1 << 14
_TOP_ROWS = 20
_TOP_BYTES = 1 << 16
_is_no_header = re.compile(r"#|//|```|(?i:sep=)|\ufeff").match


def csv_text(
    schema: DFSchema,
    batches: Iterable[Columns],
    delimiter: str = ",",
    escaper: FormulaEscaper | None = None,
    revise: Callable[[bytes], object] = bool,
) -> Iterator[Chunk]:
    """The header is the first chunk. If later rows need the mark, `revise` is given another."""
    writer = _Writer(schema, delimiter, escaper)
    header, top = b"", b""
    for text, has_empty_row in mapped_ahead(writer.rows, writer.quoted(batches), available_cores()):
        writer.needs_mark |= has_empty_row
        if not header:
            top = bytes(text[:_TOP_BYTES])
            top = top[: end_of_rows(top, writer.dialect)]
            yield (header := writer.header(top))
        yield text
    if not header:
        yield writer.header(top)
    elif writer.needs_mark and (marked := writer.header(top)) != header:
        revise(marked)


def _with_long_first(batches: Iterable[Columns]) -> Iterator[Columns]:
    """Joins the first few, so that the quotes of a small result do not depend on its batches."""
    rest, first, cells = iter(batches), [], 0
    for batch in rest:
        if (cells := cells + len(batch) * batch.length) > _FIRST_CELLS:
            rest = chain([batch], rest)
            break
        first.append(batch)
    yield from [Columns.end_to_end(first)] if len(first) > 1 else first
    yield from rest


class _Writer:
    def __init__(self, schema: DFSchema, delimiter: str, escaper: FormulaEscaper | None) -> None:
        self._schema, self._escaper, self.dialect = schema, escaper, Dialect(delimiter)
        self._names = names = schema.names
        if escaper:
            self._names = escaper.escape(from_strings(names)).to_pylist()
        # A spreadsheet may split at a tab or a semicolon too, and find a formula behind it.
        specials = '"\r\n' + delimiter + ",\t;" * bool(escaper)
        if len(names) == 1:
            specials += ",\t;|" + " " * (" " in names[0])
        prefixes = [b""] + [delimiter.encode()] * (len(names) - 1)
        markers = [each.encode() for each in MARKERS]
        self._format = RowFormat(prefixes, b"\n", False, specials.encode(), markers)
        by_type = views.positions_by_type(schema, types.HUGEINT)
        self._open = numbers_of(ColumnSet.concat(e for type, e in by_type if types.is_string(type)))
        """The text columns whose values so far could all be taken for another type."""
        self._large = large_strings(schema)
        self._evidence = Evidence(len(names), TextOptions())
        are_words = all(kind_of(each) == "text" for each in names[:COLUMNS_COMPARED])
        self.needs_mark = not are_words or "" in names or bool(_is_no_header(names[0]))
        self.needs_mark |= names != list(map(str.strip, names))

    def quoted(self, batches: Iterable[Columns]) -> Iterator[tuple[Columns, NDArray[np.uint8]]]:
        """Each piece, and how to quote each of its columns."""
        for given in pieces_of(_with_long_first(batches)):
            piece = with_short_offsets(given, self._large)
            quotings = np.full(len(piece), IF_NEEDED, np.uint8)
            for rows in piece.slice(0, 1), piece:
                if len(self._open):
                    cells = rows.select(runs_of(self._open)).stack()
                    with suppress(UnicodeError, pa.ArrowInvalid):  # Printing names the column.
                        self._evidence.add(cells, self._open)
                    self._open = self._open[~self._evidence.are_text()[self._open]]
            quotings[self._open] = ALWAYS
            self.needs_mark |= bool(len(self._open)) and not all(
                map(self._evidence.is_empty, self._open)
            )
            yield piece, quotings

    def rows(self, given: tuple[Columns, NDArray[np.uint8]]) -> tuple[pa.Buffer, bool]:
        return printed(self._format, self._schema, *given, self._spell)

    def _spell(self, columns: Columns) -> pa.Array | None:
        if self._escaper:
            return as_inert_text(self._escaper, columns.stack())
        return None if columns.type == types.VARCHAR else text_of(columns.stack())

    def header(self, top: bytes) -> bytes:
        """`top` has the first rows, on which the mark may depend."""
        rows = records_of(top + bytes(SLACK), self.dialect, most_cells=COLUMNS_COMPARED)
        below = list(islice(rows, _TOP_ROWS))
        flags = plain = bytes(map(bool, map(marks.needs_quotes, self._names)))
        if self.needs_mark or count_more_headers(below):
            record = Record(0, 1, 1, self._names, plain, len(plain), None)
            if (at := marks.marked_name(self._names)) is not None:
                flags = plain[:at] + b"\1" + plain[at + 1 :]
            flags = plain if marks.is_marked(record, below) else flags
        fields = self._names.copy()
        for at in compress(range(len(flags)), flags):
            fields[at] = '"' + fields[at].replace('"', '""') + '"'
        return (self.dialect.delimiter.join(fields) + "\n").encode()
