"""A CSV file."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as arrow_csv

from dfschema.sources.files import StoredFile
from dfschema.sources.options import TextOptions
from dfschema.sources.protocol import ScanRequest, even_ranges
from dfschema.sources.text.batches import arrow_stream, first_rows, rows_only
from dfschema.sources.text.conversion import NOTHING, ONLY_MARKERS, TEXT, Reading, convert_columns
from dfschema.sources.text.decoding import Cursor, Text, count_lines
from dfschema.sources.text.headers import COLUMNS_COMPARED, column_names, is_note, total_label
from dfschema.sources.text.inference import Evidence, choose_readings
from dfschema.sources.text.layout import Layout, find_layout
from dfschema.sources.text.limits import check_width
from dfschema.sources.text.rows import Dialect, Rows, peek_rows, stray_quote
from dfschema.text import quoted

BLOCK_BYTES = 4 << 20
# Parsing a block has a cost for each column, which a few rows of a wide file would not repay.
BLOCK_BYTES_PER_COLUMN = 256


class Block(NamedTuple):
    """Whole rows, at a place in the file's UTF-8 text."""

    offset: int
    size: int
    rows: int
    is_tidy: bool
    footer_rows: int


@dataclass(frozen=True, slots=True)
class _Parser:
    """Gives the fields of tidy rows as strings."""

    dialect: Dialect
    width: int
    null_values: Sequence[str]

    def parse(self, data: bytes, positions: Sequence[int] = ()) -> list[pa.Array]:
        """The columns at `positions`, or all."""
        table = arrow_csv.read_csv(
            arrow_stream(data),
            arrow_csv.ReadOptions(
                column_names=list(map(str, range(self.width))),
                block_size=len(data) + 1,
                use_threads=False,
            ),
            arrow_csv.ParseOptions(
                delimiter=self.dialect.delimiter,
                quote_char=self.dialect.quote or False,
                newlines_in_values=True,
            ),
            arrow_csv.ConvertOptions(
                check_utf8=False,
                default_column_type=pa.string(),
                include_columns=list(map(str, positions)),
                null_values=["", *self.null_values],
                strings_can_be_null=True,
                quoted_strings_can_be_null=self.dialect.quotes_all,
            ),
        )
        columns: list[pa.Array] = table.combine_chunks().to_batches()[0].columns
        return columns

    def read(self, cursor: Cursor, block: Block, positions: Sequence[int]) -> list[pa.Array]:
        cursor.skip(block.offset - cursor.offset)
        data = cursor.peek(block.size)
        if not block.is_tidy:
            data = Rows(self.dialect, self.dialect.split_at_quotes(data)).tidied(block.footer_rows)
        return self.parse(data, positions)


@dataclass(frozen=True, slots=True, repr=False, eq=False)
class CsvSource:
    schema: pa.Schema
    _text: Text
    _parser: _Parser
    _blocks: Sequence[Block]
    _readings: Sequence[Reading]

    @property
    def num_rows(self) -> int:
        return sum(block.rows for block in self._blocks)

    def as_text(self, positions: Iterable[int]) -> "CsvSource":
        """The same file, with these columns as they are spelled."""
        readings = list(self._readings)
        for position in positions:
            if readings[position] != NOTHING:
                readings[position] = TEXT
        return self._read_as(readings)

    def with_markers_as_null(self) -> "CsvSource":
        """The same file, in which a column that has only the likes of NA has no values."""
        if ONLY_MARKERS not in self._readings:
            return self
        blank = NOTHING._replace(has_markers=True)
        return self._read_as([blank if each == ONLY_MARKERS else each for each in self._readings])

    def _read_as(self, readings: list[Reading]) -> "CsvSource":
        return replace(self, schema=_schema(self.schema.names, readings), _readings=readings)

    def split(self, count: int) -> list["CsvSource"]:
        ranges = even_ranges([block.size for block in self._blocks], count)
        return [replace(self, _blocks=self._blocks[each.start : each.stop]) for each in ranges]

    def scan(self, request: ScanRequest) -> Iterator[pa.RecordBatch]:
        return first_rows(self._batches(request.columns), request.limit)

    def _batches(self, positions: Sequence[int]) -> Iterator[pa.RecordBatch]:
        schema = pa.schema([self.schema.field(position) for position in positions])
        readings = [self._readings[position] for position in positions]
        with self._text.open() as cursor:
            for block in self._blocks:
                if not positions:
                    yield rows_only(block.rows)
                    continue
                texts = self._parser.read(cursor, block, positions)
                self._text.file.check_unchanged()
                columns = convert_columns(texts, readings, schema.names)
                yield pa.RecordBatch.from_arrays(columns, schema=schema)


def open_csv(file: StoredFile, options: TextOptions) -> CsvSource:
    text = Text.of(file, options.encoding)
    with text.open() as cursor:
        layout = find_layout(cursor, options)
        check_width(layout.width)
        parser = _Parser(layout.dialect, layout.width, tuple(options.null_values or ()))
        evidence = Evidence(layout.width, options)
        blocks = list(_survey(cursor, layout, parser, evidence, options.skip_footer))
        names = column_names(layout.header, layout.width)

        def example(position: int, pattern: str) -> str:
            with text.open() as again:
                columns = (parser.read(again, block, [position])[0] for block in blocks)
                found = (each.filter(pc.match_substring_regex(each, pattern)) for each in columns)
                return next((str(each[0]) for each in found if len(each)), "")

        readings = choose_readings(evidence, names, layout.dialect.delimiter, options, example)
        del readings[_count_columns(layout, readings) :]
    return CsvSource(_schema(names, readings), text, parser, blocks, readings)


def _survey(
    cursor: Cursor, layout: Layout, parser: _Parser, evidence: Evidence, footer_rows: int | None
) -> Iterator[Block]:
    """Checks every row, and adds its cells to the evidence."""
    size = max(BLOCK_BYTES, BLOCK_BYTES_PER_COLUMN * layout.width)
    line, is_last = layout.first_line, False
    ending = None
    while not is_last:
        data, rows, is_last = peek_rows(cursor, layout.dialect, size, line)
        if (stray := rows.stray_quote_line()) is not None:
            raise stray_quote(stray)
        dropped = (footer_rows or 0) if is_last else 0
        if tidy := rows.tidied(dropped):
            try:
                columns = parser.parse(tidy)
            except pa.ArrowInvalid as error:
                raise _ragged_row(rows, layout.width, is_last) or error from None
            evidence.add(columns)
            is_tidy = tidy == data or (b"\r" not in tidy and tidy == data.replace(b"\r\n", b"\n"))
            yield Block(cursor.offset, len(data), len(columns[0]), is_tidy, dropped)
            ending = columns, rows.ends_apart()
        elif dropped and line > layout.first_line:
            raise ValueError(f"skip_footer={dropped} is more than can be skipped")
        cursor.skip(len(data))
        line += count_lines(data)
    if ending and footer_rows is None:
        _refuse_footer(*ending)


def _ragged_row(rows: Rows, width: int, is_last: bool) -> ValueError | None:
    records = rows.records()
    for record in records:
        if len(record.cells) != width:
            below = [len(each.cells) for each in islice(records, 20)]
            advice = "correct the line"
            if is_last and width not in below and len(below) < 20:
                advice = f"if it starts a footer, pass skip_footer={len(below) + 1}"
            if width == 1:
                advice = "if the file has one column, pass a delimiter that it lacks: delimiter='|'"
            return ValueError(
                f"line {record.line:,} ({quoted(', '.join(record.cells[:30]))}) should have "
                f"{width:,} field{'s' * (width > 1)}, and has {len(record.cells):,}; {advice}"
            )
    return None


def _refuse_footer(columns: Sequence[pa.Array], is_apart: bool) -> None:
    """Totals that passed for a row would double every sum."""
    if len(columns[0]) < 2:
        return
    last = [column[-1].as_py() or "" for column in columns[:COLUMNS_COMPARED]]
    label = total_label(last)
    # A label that other rows have too is a category.
    is_total = label is not None and pc.index(columns[label], last[label]).as_py() == (
        len(columns[label]) - 1
    )
    if is_total or is_note(last, columns[0][-2].as_py() or "", is_apart):
        raise ValueError(
            f"its last row ({quoted(', '.join(last))}) looks like totals or a note; "
            "pass skip_footer=1 to leave it out, or skip_footer=0 to keep it"
        )


def _count_columns(layout: Layout, readings: Sequence[Reading]) -> int:
    """Separators at the end of each line make columns with no name and no values."""
    count = layout.width
    while count > 1 and not any(layout.header[count - 1 : count]):
        if not pa.types.is_null(readings[count - 1].type):
            if 0 < len(layout.header) < count:
                raise ValueError(f"some rows have more values than the header's {count - 1:,}")
            break
        count -= 1
    return count


def _schema(names: Sequence[str], readings: Sequence[Reading]) -> pa.Schema:
    return pa.schema(map(pa.field, names, (reading.type for reading in readings)))
