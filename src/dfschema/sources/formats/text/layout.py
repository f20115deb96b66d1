"""Finds the table in a CSV file: its delimiter, its header, and where its rows begin."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import dropwhile, filterfalse, islice

from dfschema.sources.formats.text.decoding import Cursor
from dfschema.sources.formats.text.headers import (
    is_header,
    is_second_header,
    kind_of,
    names_values,
    words_above_values,
)
from dfschema.sources.formats.text.limits import MAX_ROW_BYTES, check_width
from dfschema.sources.formats.text.rows import Dialect, Record, peek_rows
from dfschema.sources.options import TextOptions
from dfschema.text import quoted

DELIMITERS = "\t;|,"
"""The first wins a tie: those before the comma are less often part of a value."""
SAMPLE_ROWS = 100
SAMPLE_CELLS = 1 << 16
FEWEST_SAMPLE_ROWS = 8
MOST_DETAILS = 50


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
    first_filled = records[0].line
    if options.header != 0 and _has_row_names(records):
        records[0] = records[0]._replace(cells=["", *records[0].cells])
    elif options.skip_rows is None:
        if records[0].cells[0].startswith("```"):
            raise ValueError("it is in a code fence; pass skip_rows=1 and skip_footer=1")
        records = records[_count_titles(records, options) :]
    top, *below = records
    header_rows = options.header
    if header_rows is None:
        header_rows = is_header(top, below)
        if header_rows is None:
            raise ValueError(
                f"line {top.line:,} ({_excerpt(top)}) may be names or values; "
                "pass header=True or header=False"
            )
        if header_rows and below and options.skip_rows is None:
            _refuse_second_header(top, below)
    body = records[header_rows:]
    header = top.cells if header_rows else []
    width = _table_width(header, body)
    first_line = records[:header_rows][-1].last_line + 1 if header_rows else top.line
    if options.keep_empty_rows and first_line == first_filled:
        first_line = line  # With no header or title, the empty rows at the top are data too.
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
        candidates.append((_regularity(sound), _regularity(records), dialect, records, rows, stray))
    _, regularity, dialect, records, rows, stray = max(candidates, key=lambda each: each[:2])
    if not regularity and len(delimiters) > 1:
        # One column. Any other delimiter is part of a value, but a comma would have been quoted.
        return _sample(cursor, ",", options, line)
    if stray is not None and any(record.line <= stray <= record.last_line for record in records):
        raise rows.quote_error(stray)
    return dialect, records


def _top_records(records: Iterator[Record]) -> list[Record]:
    top: list[Record] = []
    rows = cells = 0
    for record in filter(_filled, records):
        top.append(record)
        rows += not _is_comment(record)
        cells += len(record.cells)
        if rows >= SAMPLE_ROWS or (cells > SAMPLE_CELLS and rows >= FEWEST_SAMPLE_ROWS):
            break
    return top


def _usual_width(records: Sequence[Record]) -> int:
    """The commonest width in the lower half, which has no titles. The upper half breaks a tie."""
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
    if width == 2 and options.header != 0 and (details := _count_details(records)):
        return details
    most = max(_filled(record) for record in records if _fits(record, width))

    def may_be_title(at: int) -> bool:
        record = records[at]
        if not _fits(record, width) or _filled(record) <= most * 2 / 3:
            return True
        return _is_comment(record) and (
            (_is_remark(record) and (len(record.cells) != width or _is_comment(records[at + 1])))
            or names_values(records[at + 1], records[at + 2 :])
        )

    count = next(filterfalse(may_be_title, range(len(records) - 1)), len(records) - 1)
    titles, top, below = records[:count], records[count], records[count + 1 :]
    if not titles or _are_titles(titles, top, below, options.header):
        return count
    first = titles[0]
    if _fits(first, width) and not (first.cells[0] and is_header(top, below) is not False):
        return 0  # A header, or a row, with gaps.
    raise ValueError(
        f"line {first.line:,} ({_excerpt(first)}) has {_filled(first):,} of {width:,} fields; "
        f"pass skip_rows={top.line - 1} if the table starts on line {top.line:,}, or else "
        f"skip_rows={first.line - 1}"
        + (" and, for a single column, delimiter='|'" if len(first.cells) == 1 else "")
    )


def _are_titles(titles: list[Record], top: Record, below: list[Record], header: int | None) -> bool:
    if all(_is_remark(each) or (_is_comment(each) and _filled(each) == 1) for each in titles):
        return True
    if header == 0:
        return all(len(each.cells) == 1 for each in titles)
    tabular = [each for each in titles if _filled(each) > 1 and not _is_comment(each)]
    if len(tabular) > 2 and names_values(tabular[0], tabular[1:]):
        return False  # They are a table of their own.
    width = len(top.cells)
    if not _is_apart(titles[-1], top) and any(
        len(each.cells) == width and (2 * _filled(each) > width or all(each.cells[1:]))
        for each in filterfalse(_is_comment, titles)
    ):
        return False  # One may be the header, with a name or two missing.
    if names_values(top, below):
        # Unless `top` is a row with a stray word, under a header with gaps.
        return not (tabular and names_values(titles[-1], [top]))
    # The types do not tell, so it rests on how the rows look.
    stands_apart = _is_apart(titles[-1], top) and not (below and _is_apart(top, below[0]))
    if stands_apart and all(_filled(each) == 2 for each in tabular):
        return is_header(top, below) is not False
    return width > 2 and all(map(_is_caption, titles)) and is_header(top, below) is not False


def _count_details(records: list[Record]) -> int:
    """Above a table of two columns, details such as `Station,Berlin` are as wide as its rows."""
    for at, top in enumerate(records[:MOST_DETAILS]):
        below = records[at + 1 :]
        if len(top.cells) != 2 or not (words := words_above_values(top, below)):
            continue
        details = [each for each in records[:at] if _filled(each) > 1 and not _is_comment(each)]
        if not details or details[0].cells == top.cells:
            return 0
        first = details[0]
        is_apart = _is_apart(records[at - 1], top) and not _is_apart(top, below[0])
        # Unlike a year, it is too long for a name.
        has_value = kind_of(first.cells[1]) != "text" and len(first.cells[1]) > 4
        are_keyed = all(kind_of(each.cells[0]) == "text" for each in details)
        is_header_below = is_apart or (has_value and words == 2)
        if is_header_below and are_keyed and not names_values(first, details[1:]):
            return at
        if is_apart or (are_keyed and (has_value if len(details) == 1 else words == 2)):
            raise ValueError(
                f"line {top.line:,} ({_excerpt(top)}) looks like a header; pass "
                f"skip_rows={top.line - 1} if the table starts there, or else "
                f"skip_rows={first.line - 1}"
            )
        break
    return 0


def _has_row_names(records: list[Record]) -> bool:
    """R's `write.table` starts each row with its name, quoted, and has no heading for those."""
    top, *body = records
    if not body or not top.is_all_quoted or _is_apart(top, body[0]):
        return False
    names = [each.cells[0] for each in body]
    return (
        all(each.starts_quoted and len(each.cells) == len(top.cells) + 1 for each in body)
        and any(each.cells[-1] for each in body)
        and len(set(names)) == len(names)
        # Or else `top` may be a title.
        and (names[0] == "1" or (len(top.cells) > 1 and not body[0].is_all_quoted))
    )


def _count_titles_of_column(records: list[Record]) -> int:
    count = next((at for at, each in enumerate(records) if not _is_remark(each)), 0)
    for at in range(count + 1, min(count + 5, len(records))):
        if names_values(records[at - 1], records[at : at + 1]):
            break
        if _is_apart(*records[at - 1 : at + 1]) and names_values(records[at], records[at + 1 :]):
            return at
    return count


def _is_apart(upper: Record, lower: Record) -> bool:
    return lower.line > upper.last_line + 1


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
