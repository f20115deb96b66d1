"""Parses a CSV file on all cores, to check its rows and to learn what its columns could be."""

import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from dfschema.memory_limits import available_cores
from dfschema.sources.allowance import Lease
from dfschema.sources.files import mapped_ahead
from dfschema.sources.formats.text import _cells
from dfschema.sources.formats.text._cells import SLACK, end_of_rows, row_starts
from dfschema.sources.formats.text.decoding import BadLine, Cursor, Text
from dfschema.sources.formats.text.evidence import Evidence
from dfschema.sources.formats.text.footers import MOST_FOOTER_ROWS, count_footer
from dfschema.sources.formats.text.headers import COLUMNS_COMPARED, column_names
from dfschema.sources.formats.text.layout import Layout, excerpt, find_layout
from dfschema.sources.formats.text.parsing import Cells, Parser, RaggedRow, RowRange
from dfschema.sources.formats.text.records import Data, Record, records_of
from dfschema.sources.options import TextOptions

BLOCK_BYTES = 2 << 20
# Parsing a block has a cost for each column, which a few rows of a wide file would not repay.
BLOCK_BYTES_PER_COLUMN = 512
MOST_BLOCK_BYTES = 32 << 20


class Survey(NamedTuple):
    text: Text
    parser: Parser
    blocks: list[RowRange]
    kept: list[tuple[Cells, Lease]]
    """Those of the first blocks, as far as the allowance goes."""
    header: tuple[str, ...]
    """As it is written. Empty if the file has none."""
    names: tuple[str, ...]
    evidence: Evidence

    def texts(self, position: int) -> Iterator[pa.Array]:
        """Reads a column again, for a message."""
        return (each[0] for each in self.parser.texts(self.text, self.blocks, [position]))


class _Block(NamedTuple):
    offset: int
    data: Data
    is_last: bool


def survey_csv(text: Text, options: TextOptions) -> Survey:
    with text.open() as cursor:
        layout = find_layout(cursor, options, text)
        parser = Parser(layout.dialect, layout.width, options.null_values)
        names = column_names(layout.header, layout.width)
        survey = Survey(text, parser, [], [], (), (), Evidence(layout.width, options))
        _read_rows(survey, cursor, options)
        names = names[: _count_columns(layout, survey.evidence)]
    # The files of a folder mostly have the same names.
    header, shared = (tuple(map(sys.intern, each)) for each in (layout.header, names))
    return survey._replace(header=header, names=shared)


def _read_rows(survey: Survey, cursor: Cursor, options: TextOptions) -> None:
    parser, evidence = survey.parser, survey.evidence
    holdings = np.full(parser.width, _cells.OPEN if evidence.takes_forms else _cells.TEXTS, "u1")
    last = None

    def parse(block: _Block) -> tuple[_Block, Cells | RaggedRow]:
        try:
            return block, parser.parse(block.data, block.offset, holdings.copy())
        except RaggedRow as error:
            return block, error

    blocks = _blocks(cursor, parser, options.skip_footer)
    for block, cells in mapped_ahead(parse, blocks, available_cores()):
        if isinstance(cells, RaggedRow):
            raise _ragged_row(survey, block, cells.args[0])
        if not cells.rows:
            continue
        evidence.add_forms(cells.columns)
        evidence.add(cells.texts, cells.holding(_cells.TEXTS))
        # This spares later blocks a second pass.
        holdings[evidence.are_text()] = _cells.TEXTS
        if len(survey.kept) == len(survey.blocks) and (
            lease := options.allowance.lease(cells.size)
        ):
            survey.kept.append((cells, lease))
        survey.blocks.append(RowRange(block.offset, len(block.data) - SLACK, cells.rows))
        last = block
    if last is None or options.skip_footer is not None or parser.dialect.is_marked:
        return
    if footer := _footer(survey, last, len(last.data) - SLACK):
        count, first = len(footer), excerpt(footer[0])
        what = (
            f"last {count} rows (from {first}) look" if count > 1 else f"last row ({first}) looks"
        )
        raise ValueError(
            f"its {what} like totals or a note; "
            f"pass skip_footer={count} to leave that out, or skip_footer=0 to keep it"
        )


def _blocks(cursor: Cursor, parser: Parser, footer_rows: int | None) -> Iterator[_Block]:
    size = min(max(BLOCK_BYTES, BLOCK_BYTES_PER_COLUMN * parser.width), MOST_BLOCK_BYTES)
    first, is_last = cursor.offset, False
    while not is_last:
        data, is_last = cursor.peek_rows(size, parser.dialect)
        if is_last and footer_rows:
            starts = row_starts(data, parser.dialect)
            if len(starts) < footer_rows and cursor.offset > first:
                raise ValueError(f"skip_footer={footer_rows} is more than can be skipped")
            data = data[: (starts[-footer_rows] if len(starts) >= footer_rows else 0) + SLACK]
        yield _Block(cursor.offset, data, is_last)
        cursor.skip(len(data) - SLACK)


def _footer(survey: Survey, block: _Block, stop: int) -> list[Record]:
    """The totals and notes that end at `stop` in a block."""
    data, parser = block.data[: stop + SLACK], survey.parser
    parser = replace(parser, dialect=replace(parser.dialect, keeps_empty_rows=False))
    near = end_of_rows(data[: max(stop - max(1 << 16, 64 * parser.width), 0)], parser.dialect)
    first = near + [*row_starts(data[near:], parser.dialect)[-MOST_FOOTER_ROWS - 2 :], 0][0]
    last = list(records_of(data, parser.dialect, first, most_cells=COLUMNS_COMPARED))
    earlier = [each for each in survey.blocks if each.offset < block.offset]

    def above(record: Record, positions: Sequence[int]) -> Iterator[list[pa.Array]]:
        blocks = [*earlier, RowRange(block.offset, record.start, 0)]
        return parser.texts(survey.text, blocks, positions)

    return last[len(last) - count_footer(last, above) :]


def _ragged_row(survey: Survey, block: _Block, start: int) -> BadLine:
    dialect, width = survey.parser.dialect, survey.parser.width
    record, *rest = islice(records_of(block.data, dialect, start), MOST_FOOTER_ROWS + 1)
    below, advice = [each.width for each in rest], "correct the line"
    if width == 1:
        advice = "if the file has one column, pass a delimiter that it lacks: delimiter='|'"
    elif not survey.blocks and row_starts(block.data, dialect)[0] == start:
        if {record.width, *below} == {width + 1}:
            advice = "if the first column has no name, pass header=True"
    elif block.is_last and width not in below and len(below) < MOST_FOOTER_ROWS:
        count = len(below) + 1 + len(_footer(survey, block, start))
        cause = "the file may be cut short" if record.width < width and not below else advice
        advice = f"{cause}, or if it is in a footer, pass skip_footer={count}"
    return BadLine(
        block.offset + start,
        f"({excerpt(record)}) should have {width:,} field{'s' * (width > 1)}, "
        f"and has {record.width:,}; {advice}",
    )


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
