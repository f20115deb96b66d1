"""Reads a CSV file once, to check its rows and to learn what its columns could be."""

import sys
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice
from typing import NamedTuple

import pyarrow as pa

from dfschema.sources.files import StoredFile
from dfschema.sources.formats.text.decoding import Cursor, Text, count_lines
from dfschema.sources.formats.text.evidence import Evidence
from dfschema.sources.formats.text.footers import MOST_FOOTER_ROWS, Earlier, count_footer
from dfschema.sources.formats.text.headers import column_names
from dfschema.sources.formats.text.layout import Layout, find_layout
from dfschema.sources.formats.text.limits import check_width
from dfschema.sources.formats.text.parsing import Parser, RowRange
from dfschema.sources.formats.text.rows import Rows, peek_rows
from dfschema.sources.options import TextOptions
from dfschema.text import quoted

BLOCK_BYTES = 4 << 20
# Parsing a block has a cost for each column, which a few rows of a wide file would not repay.
BLOCK_BYTES_PER_COLUMN = 256


class Survey(NamedTuple):
    text: Text
    parser: Parser
    blocks: list[RowRange]
    header: tuple[str, ...]
    """As it is written. Empty if the file has none."""
    names: tuple[str, ...]
    evidence: Evidence

    def texts(self, position: int) -> Iterator[pa.Array]:
        """Reads a column again, for a message."""
        return (each[0] for each in _read_again(self.text, self.parser, self.blocks, [position]))


def survey_csv(file: StoredFile, options: TextOptions) -> Survey:
    text = Text.of(file, options.encoding)
    with text.open() as cursor:
        layout = find_layout(cursor, options)
        check_width(layout.width)
        null_values = tuple(options.null_values or ())
        parser = Parser(layout.dialect, layout.width, null_values, options.keep_empty_rows)
        evidence = Evidence(layout.width, options)
        blocks = _blocks(text, cursor, layout, parser, evidence, options.skip_footer)
        names = column_names(layout.header, layout.width)[: _count_columns(layout, evidence)]
    # The files of a folder mostly have the same names.
    header, shared = (tuple(map(sys.intern, each)) for each in (layout.header, names))
    return Survey(text, parser, blocks, header, shared, evidence)


def _blocks(
    text: Text,
    cursor: Cursor,
    layout: Layout,
    parser: Parser,
    evidence: Evidence,
    footer_rows: int | None,
) -> list[RowRange]:
    """Checks every row, and adds its cells to the evidence."""
    size = max(BLOCK_BYTES, BLOCK_BYTES_PER_COLUMN * layout.width)
    line, is_last = layout.first_line, False
    blocks: list[RowRange] = []
    ending = None
    while not is_last:
        data, rows, is_last = peek_rows(cursor, layout.dialect, size, line)
        if (stray := rows.stray_quote_line()) is not None:
            raise rows.quote_error(stray)
        earlier = partial(_read_again, text, parser, tuple(blocks))
        dropped = (footer_rows or 0) if is_last else 0
        if tidy := parser.tidy(rows, dropped):
            try:
                columns = parser.parse(tidy)
            except pa.ArrowInvalid as error:
                raise _ragged_row(rows, parser, earlier, not blocks, is_last) or error from None
            evidence.add(columns)
            is_tidy = tidy == data or (b"\r" not in tidy and tidy == data.replace(b"\r\n", b"\n"))
            blocks.append(RowRange(cursor.offset, len(data), len(columns[0]), is_tidy, dropped))
            if not parser.keeps_empty_rows:
                ending = columns, rows, earlier
            elif is_last and (filled := rows.tidied(dropped)):
                ending = parser.parse(filled), rows, earlier
        elif dropped and line > layout.first_line:
            raise ValueError(f"skip_footer={dropped} is more than can be skipped")
        cursor.skip(len(data))
        line += count_lines(data)
    if ending and footer_rows is None and (count := _footer_rows(*ending)):
        cells = quoted(", ".join(column[-count].as_py() or "" for column in ending[0][:30]))
        what = (
            f"last {count} rows (from {cells}) look" if count > 1 else f"last row ({cells}) looks"
        )
        raise ValueError(
            f"its {what} like totals or a note; "
            f"pass skip_footer={count} to leave that out, or skip_footer=0 to keep it"
        )
    return blocks


def _read_again(
    text: Text, parser: Parser, blocks: Sequence[RowRange], positions: Sequence[int]
) -> Iterator[list[pa.Array]]:
    with text.open() as cursor:
        for block in blocks:
            yield parser.read(cursor, block, positions)


def _footer_rows(
    columns: Sequence[pa.Array], rows: Rows, earlier: Earlier, dropped: int = 0
) -> int:
    """`columns` are those of `rows`, without the last `dropped`."""
    end = len(columns[0]) + dropped
    apart = {end - count for count in rows.last_gaps(2 * MOST_FOOTER_ROWS)}
    return dropped + count_footer(columns, apart, earlier)


def _ragged_row(
    rows: Rows, parser: Parser, earlier: Earlier, is_first: bool, is_last: bool
) -> ValueError | None:
    records, width = rows.records(), parser.width
    for above, record in enumerate(records):
        if (found := len(record.cells)) == width:
            continue
        below = [len(each.cells) for each in islice(records, MOST_FOOTER_ROWS)]
        advice = "correct the line"
        if width == 1:
            advice = "if the file has one column, pass a delimiter that it lacks: delimiter='|'"
        elif is_first and not above:
            if {found, *below} == {width + 1}:
                advice = "if the first column has no name, start the header with a delimiter"
        elif is_last and width not in below and len(below) < MOST_FOOTER_ROWS:
            count = len(below) + 1
            if above:
                count = _footer_rows(parser.parse(rows.tidied(count)), rows, earlier, count)
            cause = "the file may be cut short" if found < width and not below else advice
            advice = f"{cause}, or if it is in a footer, pass skip_footer={count}"
        return ValueError(
            f"line {record.line:,} ({quoted(', '.join(record.cells[:30]))}) should have "
            f"{width:,} field{'s' * (width > 1)}, and has {found:,}; {advice}"
        )
    return None


def _count_columns(layout: Layout, evidence: Evidence) -> int:
    """Separators at the end of each line make columns with no name and no values."""
    count = layout.width
    while count > 1 and not any(layout.header[count - 1 : count]):
        if not evidence.is_empty(count - 1):
            if 0 < len(layout.header) < count:
                raise ValueError(f"some rows have more values than the header's {count - 1:,}")
            break
        count -= 1
    return count
