"""Finds the table in a CSV file: its delimiter, its header, and where its rows begin."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import dropwhile, filterfalse, islice, pairwise
from typing import NamedTuple

from dfschema.sources.formats.text.decoding import BadLine, Cursor, Text
from dfschema.sources.formats.text.headers import (
    COLUMNS_COMPARED,
    count_more_headers,
    has_odd_word,
    is_header,
    is_like_rows,
    kind_of,
    names_gaps,
    names_values,
    words_above_values,
)
from dfschema.sources.formats.text.limits import MAX_ROW_BYTES, check_width
from dfschema.sources.formats.text.marks import has_needless_quotes, is_marked, needs_quotes
from dfschema.sources.formats.text.records import (
    Data,
    Dialect,
    Record,
    check_text,
    records_of,
    stray_quote,
)
from dfschema.sources.options import TextOptions
from dfschema.text import quoted

DELIMITERS = "\t;|,"
"""The first wins a tie: those before the comma are less often part of a value."""
SAMPLE_ROWS = 100
SAMPLE_CELLS = 1 << 14
FEWEST_SAMPLE_ROWS = 8
MOST_DETAILS = 50


@dataclass(frozen=True, slots=True)
class Layout:
    dialect: Dialect
    header: list[str]
    """As it is written, so it may be shorter than the rows. Empty if the file has none."""
    width: int


def find_layout(cursor: Cursor, options: TextOptions, text: Text) -> Layout:
    """Leaves the cursor at the first row."""
    line = 1 + (options.skip_rows or 0)
    cursor.skip_lines(line - 1)
    delimiters = "," if text.content is not None else options.delimiter or DELIMITERS
    if hint := re.match(rb'(?i)"?sep=([^\w\r\n\x80-\xff])"?[,;\t]*[\r\n]', cursor.peek(4096)):
        delimiters = options.delimiter or hint[1].decode()
        cursor.skip_lines(1)
        line += 1
    dialect, records = _sample(
        cursor, delimiters, options, line, ".csv" in text.file.path.lower()[-8:]
    )
    if not records:
        raise ValueError("the file is empty" if line == 1 else f"it has no rows from line {line:,}")
    is_plain = records[0].line == 1 and dialect.delimiter in ",\t" and options.header != 0
    is_plain &= text.content is None and not re.match(
        rb'(?:[^"\r\n]|"[^"]*")*\r', cursor.peek(1 << 12)
    )
    is_ours = is_plain and is_marked(records[0], records[1:])
    first_filled = records[0].line
    header_rows = options.header or 1
    if not is_ours:
        records = [
            e._replace(cells=list(map(str.strip, e.cells))) if any(e.are_quoted) else e
            for e in records
        ]
        records = list(filter(_filled, records)) or records
        records, header_rows = _find_header(records, dialect, options)
    top, body = records[0], records[header_rows:]
    header = top.cells if header_rows else []
    width = _table_width(header, body)
    first_line = records[:header_rows][-1].last_line + 1 if header_rows else top.line
    if options.keep_empty_rows and first_line == first_filled:
        first_line = line  # With no header or title, the empty rows at the top are data too.
    cursor.skip_lines(first_line - line)
    dialect = replace(
        dialect,
        quotes_all=not is_ours and top.width > 1 and all(each.is_all_quoted for each in records),
        is_marked=is_ours,
        quotes_mark_text=(is_ours and has_needless_quotes(records)) or text.content is not None,
        keeps_empty_rows=is_ours or options.keep_empty_rows,
    )
    return Layout(dialect, header[:width], width)


def _find_header(
    records: list[Record], dialect: Dialect, options: TextOptions
) -> tuple[list[Record], int]:
    """The records without the titles, and how many of them are the header."""
    remarks = next((at for at, each in enumerate(records) if not _is_remark(each)), 0)
    if options.header != 0 and _has_row_names(records[remarks:], dialect, options.header):
        top, *below = records[remarks:]
        return [top._replace(cells=["", *top.cells]), *below], options.header or 1
    titles = 0
    if options.skip_rows is None:
        if records[0].cells[0].startswith("```"):
            raise ValueError("it is in a code fence; pass skip_rows=1 and skip_footer=1")
        titles = _count_titles(records, options.header)
    top, *below = records[titles:]
    if options.header is not None:
        return [top, *below], options.header
    if below and _is_rule(below[0]):
        return [top, *below], 2
    also = f"skip_rows={top.line - 1} with " * bool(titles)
    if (verdict := is_header(top, below)) is None:
        raise ValueError(
            f"line {top.line:,} ({excerpt(top)}) may be names or values; "
            f"pass {also}header=True or header=False"
        )
    if verdict and (more := count_more_headers(below) or names_gaps(top, below)):
        second = below[0]
        raise ValueError(
            f"line {second.line:,} ({excerpt(second)}) looks like a second header; pass "
            f"{also}header={more + 1} to skip {'it' if more == 1 else f'{more} such rows'}, "
            f"{also}header=True if it is data, "
            f"or skip_rows={second.line - 1} to take the names from it"
        )
    return [top, *below], verdict


class _Candidate(NamedTuple):
    dialect: Dialect
    data: Data
    records: list[Record]


def _sample(
    cursor: Cursor, delimiters: str, options: TextOptions, line: int, is_named_csv: bool
) -> tuple[Dialect, list[Record]]:
    """The top of the file, split at the delimiter that gives the most rows of one width."""
    size = 1 << 15
    while True:
        lines, is_last = cursor.peek_lines(size)
        filled = sum(each.strip(b" \t,;|")[:1] not in b"#" for each in lines.splitlines())
        if is_last or filled >= FEWEST_SAMPLE_ROWS or size >= MAX_ROW_BYTES // 8:
            break
        size *= 4

    def split(delimiter: str, gap: int = 0) -> _Candidate:
        dialect = Dialect(delimiter, '"' if options.quote is None else options.quote, gap)
        data, _ = cursor.peek_rows(size, dialect)
        check_text(data)
        records = records_of(data, dialect, 0, line)
        if delimiter == " ":  # The words of a remark are no fields.
            records = (
                e._replace(cells=[" ".join(e.cells)], width=1) if e.cells[0] in ("#", "//") else e
                for e in records
            )
        return _Candidate(dialect, data, _top_records(records))

    def spaced() -> _Candidate:
        found = [split(" ", gap) for gap in (2, 1, 0)]
        return max(found, key=lambda each: _tidiness(each.records))

    found = [split(each) for each in delimiters if each.encode() in lines] or [
        split(delimiters[-1])
    ]
    best = spaced() if delimiters == " " else max(found, key=lambda each: _neatness(each.records))
    first = next(filterfalse(_is_remark, best.records), None)
    may_be_spaced = len(delimiters) > 1 and first and first.width < 2 and b" " in lines
    if may_be_spaced and _is_spaced_table((other := spaced()).records, other.dialect, is_named_csv):
        best = other
    elif len(delimiters) > 1 and not _regularity(best.records):
        # One column. Any other delimiter is part of a value, but a comma would have been quoted.
        best = split(",")
    if best.records and (stray := best.records[-1].stray) is not None:
        raise BadLine(cursor.offset + stray, stray_quote(best.data, stray, best.dialect))
    return best.dialect, best.records


def _neatness(records: Sequence[Record]) -> tuple[int, bool]:
    return _regularity(records), bool(records) and '"' not in "".join(records[0].cells)


def _tidiness(records: Sequence[Record]) -> tuple[int, int, int]:
    width = _usual_width(records)
    return (
        _regularity(records),
        _count_numeric(records[-20:]),
        sum(e.width == width for e in records),
    )


def _count_numeric(rows: Sequence[Record]) -> int:
    """How many columns have nothing but numbers under the first row."""
    columns = zip(*(each.cells[:COLUMNS_COMPARED] for each in rows[1:] or rows), strict=False)
    return sum(set(map(kind_of, each)) - {None} == {"number"} for each in columns)


def _is_spaced_table(records: list[Record], dialect: Dialect, is_named_csv: bool) -> bool:
    """Whether spaces part its columns, and are not just those within the values of one."""
    table, width = list(dropwhile(_is_remark, records)), _usual_width(records)
    if width > 2 and table[0].width not in (width, width - 1):
        table = list(dropwhile(lambda each: each.width != width, table))
        if len(table) < 3 or not names_values(table[0], table[1:]):
            return False
    top, *body = table
    if body and _is_rule(body[0]):
        return True
    if dialect.gap == 2 and 1 < width == top.width and len(body) > 2:
        body = [each for each in body if each.width >= width]  # Blank cells are an error later.
    if width < 2 or not body or any(e.width != width or e.stray is not None for e in body):
        return False
    if top.width not in (width, width - 1) or any(
        e.endswith((",", ";", "|")) for e in body[0].cells
    ):
        return False
    is_quoted = top.is_all_quoted and (top.width > 1 or body[0].are_quoted[0])
    if is_quoted or (top.width > 1 and dialect.gap == 2):
        return True
    if top.width < 2 or kind_of(" ".join(body[0].cells)) == "other value":
        return False
    return _count_numeric(table[:20]) > is_named_csv * max(2, min(width, COLUMNS_COMPARED) / 2)


def _top_records(records: Iterator[Record]) -> list[Record]:
    top: list[Record] = []
    rows = cells = 0
    for record in records:
        check_width(record.width)
        if not _filled(record) and record.stray is None:
            continue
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
    records = [each for each in records if each.stray is None]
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
    first = record.cells[0]
    return first.startswith(("#", "//")) and not (record.are_quoted[0] and not needs_quotes(first))


def _is_remark(record: Record) -> bool:
    """A comment that cannot be a header, as `#CHROM` or `#` can."""
    is_alone = record.width == 1 and record.cells[0] == "#"
    return _is_comment(record) and (is_alone or bool(re.match(r"(#+|//) |##", record.cells[0])))


def _count_titles(records: list[Record], header: int | None) -> int:
    """How many rows are above the table. Skipping a row takes evidence, as it may be data.

    Under a given `header`, only a row that could not be a part of the table is skipped.
    """
    width = _usual_width(records)
    if width == 1:
        return _count_titles_of_column(records, header)
    if width == 2 and header is None and (details := _count_details(records)):
        return details
    most = max(_filled(record) for record in records if _fits(record, width))

    def may_be_title(at: int) -> bool:
        record = records[at]
        if header is not None and len(record.cells) >= width and _fits(record, width):
            return _is_remark(record) and _is_comment(records[at + 1])
        if not _fits(record, width) or _filled(record) <= most * 2 / 3:
            return True
        return _is_comment(record) and (
            (_is_remark(record) and (len(record.cells) != width or _is_comment(records[at + 1])))
            or names_values(records[at + 1], records[at + 2 :])
        )

    count = next(filterfalse(may_be_title, range(len(records) - 1)), len(records) - 1)
    titles, top, below = records[:count], records[count], records[count + 1 :]
    if not titles or _are_titles(titles, top, below, header):
        return count
    first = titles[0]
    if _fits(first, width) and not (first.cells[0] and is_header(top, below) is not False):
        return 0  # A header, or a row, with gaps.
    raise ValueError(
        f"line {first.line:,} ({excerpt(first)}) has {_filled(first):,} of {width:,} fields; "
        f"pass skip_rows={top.line - 1} if the table starts on line {top.line:,}, or else "
        f"skip_rows={first.line - 1}"
        + (" and, for a single column, delimiter='|'" if len(first.cells) == 1 else "")
        + f"; if those rows are all the header, header={count + 1}" * (first.width >= width)
        + "; if the first column has no name, header=True"
        * (first.width == width - 1 and count == 1)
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
    if not titles[-1].is_apart_from(top) and any(
        len(each.cells) == width and (2 * _filled(each) > width or all(each.cells[1:]))
        for each in filterfalse(_is_comment, titles)
    ):
        return False  # One may be the header, with a name or two missing.
    last = titles[-1]
    is_incomplete = len(set(top.cells) - {""}) < _filled(top) or any(
        over and not name for over, name in zip(last.cells, top.cells, strict=False)
    )
    if (
        is_incomplete
        and len(last.cells) == width
        and any(last.cells[1:])
        and not last.is_apart_from(top)
    ):
        return False  # It has the names that `top` lacks, as the questions of a survey.
    if names_values(top, below):
        # Unless `top` is a row with a stray word, under a header with gaps.
        return not (tabular and (names_values(last, [top]) or is_like_rows(top, below)))
    # The types do not tell, so it rests on how the rows look.
    stands_apart = titles[-1].is_apart_from(top) and not (below and top.is_apart_from(below[0]))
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
        is_apart = records[at - 1].is_apart_from(top) and not top.is_apart_from(below[0])
        # Unlike a year, it is too long for a name.
        has_value = kind_of(first.cells[1]) != "text" and len(first.cells[1]) > 4
        are_keyed = all(kind_of(each.cells[0]) == "text" for each in details)
        # Otherwise `top` may be a row with a stray word, under a header and a blank line.
        is_evident = words == 2 or len(details) > 1 or has_value or has_odd_word(top, below)
        is_header_below = (is_apart and is_evident) or (has_value and words == 2)
        if is_header_below and are_keyed and not names_values(first, details[1:]):
            return at
        if is_apart or (are_keyed and (has_value if len(details) == 1 else words == 2)):
            raise ValueError(
                f"line {top.line:,} ({excerpt(top)}) looks like a header; pass "
                f"skip_rows={top.line - 1} if the table starts there, or else "
                f"skip_rows={first.line - 1}"
            )
        break
    return 0


def _has_row_names(records: list[Record], dialect: Dialect, header: int | None) -> bool:
    """R's `write.table` starts each row with its name, and has no heading for those."""
    top, *body = records
    if not body or top.is_apart_from(body[0]) or any(e.width != top.width + 1 for e in body):
        return False
    names = [each.cells[0] for each in body]
    if not any(each.cells[-1] for each in body) or len(set(names)) < len(names):
        return False
    is_quoted = top.is_all_quoted and all(each.are_quoted[0] for each in body)
    if is_quoted and names == [str(n + 1) for n in range(len(names))]:
        return True
    if names_values(body[0], body[1:]) or _is_comment(top):  # Then `top` is a title.
        return False
    if header or is_quoted:
        return bool(header) or not body[0].is_all_quoted
    first = body[0].cells[:COLUMNS_COMPARED]
    # One field too many may be a decimal comma, a note, or the time after a date.
    return (
        top.width > 1
        and dialect.delimiter != ","
        and all(each.cells[-1] for each in body)
        and all(kind_of(each) == "text" for each in top.cells[:COLUMNS_COMPARED])
        and all(each.isdigit() or kind_of(each) != "number" for each in names)
        and any(kind_of(each) not in ("text", None) for each in first)
        and not (
            dialect.delimiter == " "
            and "other value" in map(kind_of, map(" ".join, pairwise(first)))
        )
    )


def _count_titles_of_column(records: list[Record], header: int | None) -> int:
    count = next((at for at, each in enumerate(records) if not _is_remark(each)), 0)
    for at in range(count + 1, min(count + 5, len(records))) if header is None else ():
        if names_values(records[at - 1], records[at : at + 1]):
            break
        if records[at - 1].is_apart_from(records[at]) and names_values(
            records[at], records[at + 1 :]
        ):
            return at
    return count


def _is_rule(record: Record) -> bool:
    return record.width > 1 and all(re.fullmatch(r"-{3,}|={3,}", each) for each in record.cells)


def _is_caption(record: Record) -> bool:
    return _is_comment(record) or (_filled(record) == 1 and " " in record.cells[0])


def _filled(record: Record) -> int:
    return len(record.cells) - record.cells.count("")


def excerpt(record: Record) -> str:
    return quoted(", ".join(islice(filter(None, record.cells), 30)))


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
