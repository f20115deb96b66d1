"""Finds the table in a CSV file: its delimiter, its header, and where its rows begin."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import dropwhile, islice

from dfschema.sources.options import TextOptions
from dfschema.sources.text.decoding import Cursor
from dfschema.sources.text.headers import is_header, is_second_header, names_values
from dfschema.sources.text.limits import MAX_ROW_BYTES, check_width
from dfschema.sources.text.rows import Dialect, Record, peek_rows, stray_quote
from dfschema.text import quoted

DELIMITERS = "\t;|,"
"""The first wins a tie: those before the comma are less often part of a value."""
SAMPLE_ROWS = 100
SAMPLE_CELLS = 1 << 16
FEWEST_SAMPLE_ROWS = 8


@dataclass(frozen=True, slots=True)
class Layout:
    dialect: Dialect
    header: list[str]
    """As it is written, so it may be shorter than the rows. Empty if the file has none."""
    width: int
    first_line: int
    """Where the rows begin."""


def find_layout(cursor: Cursor, options: TextOptions) -> Layout:
    """Leaves the cursor at the first row."""
    line = 1 + (options.skip_rows or 0)
    cursor.skip_lines(line - 1)
    delimiters = options.delimiter or DELIMITERS
    if hint := re.match(rb'(?i)"?sep=([^\w\r\n\x80-\xff])"?[,;\t]*[\r\n]', cursor.peek(4096)):
        delimiters = options.delimiter or hint[1].decode()
        cursor.skip_lines(1)
        line += 1
    dialect, records = _sample(cursor, delimiters, options, line)
    if not records:
        raise ValueError("the file is empty" if line == 1 else f"it has no rows from line {line:,}")
    if options.skip_rows is None:
        records = records[_count_titles(records, options) :]
    top, *below = records
    header_rows = options.header
    if header_rows is None:
        header_rows = is_header(top, below)
        if header_rows and below and options.skip_rows is None:
            _refuse_second_header(top, below)
    body = records[header_rows:]
    header = top.cells if header_rows else []
    width = _table_width(header, body)
    first_line = records[:header_rows][-1].last_line + 1 if header_rows else top.line
    cursor.skip_lines(first_line - line)
    quotes_all = len(top.cells) > 1 and all(record.is_all_quoted for record in records)
    return Layout(replace(dialect, quotes_all=quotes_all), header[:width], width, first_line)


def _sample(
    cursor: Cursor, delimiters: str, options: TextOptions, line: int
) -> tuple[Dialect, list[Record]]:
    """The top of the file, split at the delimiter that gives the most rows of one width."""
    size = 1 << 15
    while True:
        data, is_last = cursor.peek_lines(size)
        filled = len(re.findall(rb"(?<![^\r\n])[ \t,;|]*+[^#\r\n].*", data.replace(b"\r", b"\n")))
        if is_last or filled >= FEWEST_SAMPLE_ROWS or size >= MAX_ROW_BYTES // 8:
            break
        size *= 4
    quote = '"' if options.quote is None else options.quote
    candidates = []
    for delimiter in [each for each in delimiters if each.encode() in data] or delimiters[-1]:
        dialect = Dialect(delimiter, quote)
        rows = peek_rows(cursor, dialect, size, line)[1]
        check_width(rows.first_width())
        records = _top_records(rows.records())
        stray = rows.stray_quote_line()
        sound = [record for record in records if stray is None or record.last_line < stray]
        candidates.append((_regularity(sound), _regularity(records), dialect, records, stray))
    _, regularity, dialect, records, stray = max(candidates, key=lambda each: each[:2])
    if not regularity and len(delimiters) > 1:
        # One column. Any other delimiter is part of a value, but a comma would have been quoted.
        return _sample(cursor, ",", options, line)
    if stray is not None and any(record.line <= stray <= record.last_line for record in records):
        raise stray_quote(stray)
    return dialect, records


def _top_records(records: Iterator[Record]) -> list[Record]:
    top: list[Record] = []
    rows = cells = 0
    for record in records:
        top.append(record)
        rows += not _is_comment(record)
        cells += len(record.cells)
        if rows >= SAMPLE_ROWS or (cells > SAMPLE_CELLS and rows >= FEWEST_SAMPLE_ROWS):
            break
    return top


def _usual_width(records: Sequence[Record]) -> int:
    """That of the lower half, which is clear of titles, with the upper half to break a tie."""
    widths = [len(record.cells) for record in records]
    lower, everywhere = Counter(widths[len(widths) // 2 :]), Counter(widths)
    return max(lower, key=lambda width: (lower[width], everywhere[width], width), default=0)


def _regularity(records: Sequence[Record]) -> int:
    """How many rows agree on a table of several columns."""
    table = list(dropwhile(lambda each: len(each.cells) == 1 or _is_remark(each), records))
    width = _usual_width(table)
    agreeing = sum(_fits(record, width) for record in table) if width > 1 else 0
    is_first = bool(table) and all(map(_is_remark, records[: len(records) - len(table)]))
    return max(agreeing, 1) if is_first else agreeing * (agreeing > 1)


def _fits(record: Record, width: int) -> bool:
    """Whether it has that width, give or take separators at its end."""
    cells = record.cells
    return len(cells) >= max(width - 1, min(width, 2)) and not any(cells[width:])


def _is_comment(record: Record) -> bool:
    return record.cells[0].startswith(("#", "//"))


def _is_remark(record: Record) -> bool:
    """A comment that cannot be a header, as `#CHROM` or `#` can."""
    return _is_comment(record) and re.match(r"(#+|//) |##", record.cells[0]) is not None


def _count_titles(records: list[Record], options: TextOptions) -> int:
    """How many rows are above the table. Skipping a row takes evidence, as it may be data."""
    width = _usual_width(records)
    if width == 1:
        return _count_titles_of_column(records)
    most = max(_filled(record) for record in records if _fits(record, width))

    def may_be_title(at: int) -> bool:
        record = records[at]
        if not _fits(record, width) or (len(record.cells) < width and _filled(record) < most - 1):
            return True
        if _is_comment(record) and names_values(records[at + 1], records[at + 2 :]):
            return True
        if _is_remark(record) and len(record.cells) != width:
            return True
        is_apart = records[at + 1].line > record.last_line + 1
        return (is_apart or _filled(record) <= most * 2 / 3) and not (
            _filled(record) == most and len(record.cells) == len(records[at + 1].cells)
        )

    count = next((at for at in range(len(records) - 1) if not may_be_title(at)), len(records) - 1)
    if not count:
        return 0
    titles, top, below = records[:count], records[count], records[count + 1 :]
    if names_values(top, below) and not any(names_values(each, [top]) for each in titles[-1:]):
        return count
    if all(map(_is_comment, titles)) and (_is_remark(titles[-1]) or _filled(titles[-1]) == 1):
        return count
    if options.header != 0 and is_header(top, below):
        is_apart = top.line > titles[-1].last_line + 1
        if is_apart or (width > 2 and all(map(_is_caption, titles))):
            return count
    elif options.header == 0 and all(len(each.cells) == 1 for each in titles):
        return count
    elif _fits(records[0], width):
        return 0
    if _fits(records[0], width) and not records[0].cells[0]:
        return 0
    raise ValueError(
        f"line {titles[0].line:,} ({_excerpt(titles[0])}) has {_filled(titles[0]):,} of the "
        f"{len(top.cells):,} fields of line {top.line:,}; if the table starts at the latter, "
        f"pass skip_rows={top.line - 1}, and else skip_rows={titles[0].line - 1}"
        + (" and another delimiter=';'" if len(titles[0].cells) == 1 else "")
    )


def _count_titles_of_column(records: list[Record]) -> int:
    count = next((at for at, each in enumerate(records) if not _is_remark(each)), 0)
    for at in range(count + 1, min(count + 5, len(records))):
        is_apart = records[at].line > records[at - 1].last_line + 1
        if is_apart and names_values(records[at], records[at + 1 :]):
            return at
    return count


def _is_caption(record: Record) -> bool:
    return _is_comment(record) or (_filled(record) == 1 and " " in record.cells[0])


def _filled(record: Record) -> int:
    return len(record.cells) - record.cells.count("")


def _excerpt(record: Record) -> str:
    return quoted(", ".join(islice(filter(None, record.cells), 30)))


def _refuse_second_header(top: Record, below: list[Record]) -> None:
    second = below[0]
    if is_second_header(second, below[1:]):
        raise ValueError(
            f"line {second.line:,} ({_excerpt(second)}) looks like a second header; pass header=2 "
            f"to skip it, skip_rows={second.line - 1} to take the names from it, or header=True "
            "if it is data"
        )


def _table_width(header: list[str], body: Sequence[Record]) -> int:
    """The header's, unless either it or all of the rows end in separators that the other lacks."""
    if not header or not body:
        return len(header or body[0].cells)
    width = len(body[0].cells)
    rows = [record.cells for record in body if len(record.cells) == width]
    is_usual = len(rows) > len(body) / 2
    if is_usual and not any(header[width:]) and not any(any(row[len(header) :]) for row in rows):
        return width
    return len(header)
