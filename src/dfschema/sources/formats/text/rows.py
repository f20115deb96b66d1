"""Finds where CSV rows end, and tidies them so that pyarrow's reader can take them as they are.

That reader keeps padding, lets an unclosed quote swallow rows, and cannot say on which line it
failed. So quoted fields are lifted out of the text, and the outline that remains, in which every
delimiter and line end is a real one, is checked and tidied in bulk.
"""

import re
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

from dfschema.sources.formats.text.decoding import Cursor, count_lines
from dfschema.sources.formats.text.limits import MAX_ROW_BYTES

_HOLE = b"\xff"
"""Stands for a quoted field in an outline. UTF-8 never has this byte."""


@dataclass(frozen=True, slots=True)
class Dialect:
    delimiter: str
    quote: str
    quotes_all: bool = False
    """If every field is quoted, quotes cannot tell an empty string from NULL."""

    @property
    def padding(self) -> bytes:
        return b" \t".replace(self.delimiter.encode(), b"")

    @property
    def blank(self) -> bytes:
        """The bytes of a row that holds nothing."""
        return b" \t\x1a" + (self.delimiter + self.quote * self.quotes_all).encode()

    def pattern(self, template: bytes) -> re.Pattern[bytes]:
        """In `template`, D is the delimiter, Q the quote, P the padding and B what is blank."""
        parts = self.delimiter.encode(), self.quote.encode(), self.padding, self.blank
        escaped = dict(zip(b"DQPB", map(re.escape, parts), strict=True))
        return re.compile(re.sub(b"[DQPB]", lambda letter: escaped[letter[0][0]], template))

    def split_at_quotes(self, data: bytes) -> list[bytes]:
        """Bare text and quoted fields in turn. Empty fields stay bare; the last may be unclosed."""
        if not self.quote or self.quote.encode() not in data:
            return [data]
        field = rb"(?:[^Q]++|QQ)++(?:Q[P]*+(?![^D\r\n])|\Z)"
        if self.pattern(rb"Q(?<=[P]Q)(?![D\r\n])").search(data):
            return self.pattern(rb"(?<![^D\r\n])([P]*+Q" + field + b")").split(data)
        # Several times faster, as it starts with a literal.
        return self.pattern(rb"(Q(?<![^D\r\n]Q)" + field + b")").split(data)


class Record(NamedTuple):
    line: int
    last_line: int
    cells: list[str]
    is_all_quoted: bool
    starts_quoted: bool


class Rows:
    """Whole rows of CSV text, of which the first is on `line`."""

    def __init__(self, dialect: Dialect, parts: list[bytes], line: int = 1) -> None:
        self.line = line
        self._dialect = dialect
        self._parts = parts
        self._quoted = parts[1::2]
        outline = _HOLE.join(parts[0::2])
        if b"\r" in outline:
            outline = outline.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        self._outline = b"\n" + outline.removesuffix(b"\n") + b"\n" * bool(outline)

    def records(self) -> Iterator[Record]:
        """The rows that are not blank, one by one: for the top of a file, and to find a fault."""
        dialect, quoted, line = self._dialect, iter(self._quoted), self.line
        quote, padding = dialect.quote.encode(), dialect.padding
        for row in self._outline[1:].split(b"\n"):
            first = line
            cells = [cell.strip(padding) for cell in row.split(dialect.delimiter.encode())]
            is_all_quoted = set(cells) <= {_HOLE, quote * 2}
            starts_quoted = cells[0] == _HOLE
            for position, cell in enumerate(cells):
                if cell == _HOLE:
                    cells[position] = next(quoted).strip(padding)[1:-1].replace(quote * 2, quote)
                    line += count_lines(cells[position])
                elif cell == quote * 2:
                    cells[position] = b""
            texts = [cell.decode(errors="replace").strip() for cell in cells]
            if row.strip(dialect.blank):
                yield Record(first, line, texts, is_all_quoted, starts_quoted)
            line += 1

    def first_width(self) -> int:
        """The number of fields in the widest of the first few lines."""
        lines = self._outline.split(b"\n", 9)[:-1]
        return 1 + max(line.count(self._dialect.delimiter.encode()) for line in lines)

    def stray_quote_line(self) -> int | None:
        """Where a field opens with a quote and does not end with one."""
        dialect, outline = self._dialect, self._outline
        if dialect.quote and dialect.quote.encode() in outline:
            stray = dialect.pattern(rb"[D\n][P]*+Q(?!Q[P]*+[D\n])").search(outline)
            if stray:
                return self._line_at(stray.end())
        last = self._quoted[-1].strip(dialect.padding) if self._quoted else b""
        if last and last.count(dialect.quote.encode()) % 2:
            return self._line_at(outline.rindex(_HOLE))
        return None

    def _line_at(self, offset: int) -> int:
        lifted = b" ".join(self._quoted[: self._outline.count(_HOLE, 0, offset)])
        return self.line + self._outline.count(b"\n", 1, offset) + count_lines(lifted)

    def quote_error(self, line: int) -> ValueError:
        """For the line that `stray_quote_line` gave."""
        text = b"".join(self._parts).splitlines()[line - self.line]
        if b"\\" + self._dialect.quote.encode() not in text:
            return _unclosed_quote(line)
        return ValueError(
            f"line {line:,} escapes a quote with a backslash, which is not supported; "
            "export the file with such quotes doubled"
        )

    def last_gaps(self, lines: int) -> list[int]:
        """For each blank row among the last `lines`, how many rows are under it."""
        blank = self._dialect.blank
        last = self._outline.rstrip(blank + b"\n").rsplit(b"\n", lines)[:0:-1]
        is_filled = [bool(each.strip(blank)) for each in last]
        return [sum(is_filled[:at]) for at in range(len(last)) if not is_filled[at]]

    def tidied(self, drop_last: int = 0, null_row: bytes | None = None) -> bytes:
        """The text without padding or its last filled rows, and with LF between rows.

        Blank rows are dropped, unless they can be read as `null_row`: a line with no delimiter
        is a row only in a table of one column.
        """
        dialect, outline = self._dialect, self._outline
        if any(space in outline for space in dialect.padding):
            outline = dialect.pattern(rb"[P](?:(?<=[D\n][P])[P]*+|(?<![P][P])[P]*+(?=[D\n]))").sub(
                b"", outline
            )
        if drop_last:
            filled = dialect.pattern(rb"\n(?![B]*+\n)(?!\Z)").finditer(outline)
            last = deque(filled, min(drop_last, len(outline)))
            outline = outline[: last[0].end() if len(last) == drop_last else 1]
        blank_row = dialect.pattern(rb"\n[B]*+(?=\n)")
        if null_row is None:
            outline = blank_row.sub(b"", outline)
        else:
            no_row = rb"\n(?![^D\n]*+[D])[B]*+(?=\n)" if null_row else rb"\n\x1a(?=\n)"
            outline = dialect.pattern(no_row).sub(b"", outline)
            outline = blank_row.sub(b"\n" + null_row.replace(b"\\", b"\\\\"), outline)
        bare = outline[1:].split(_HOLE)
        quoted = [field.strip(b" \t") for field in self._quoted[: len(bare) - 1]]
        return b"".join(chain.from_iterable(zip(bare, [*quoted, b""], strict=True)))


def peek_rows(cursor: Cursor, dialect: Dialect, size: int, line: int) -> tuple[bytes, Rows, bool]:
    """About `size` bytes of whole rows, as text and as `Rows`, and whether they are the last."""
    while True:
        data, is_last = cursor.peek_lines(size)
        parts = dialect.split_at_quotes(data)
        if is_last or parts[-1]:
            return data, Rows(dialect, parts, line), is_last
        # The text ends inside quotes, so its last row is left for the next time.
        while parts and not (end := max(map(parts[-1].rfind, b"\r\n")) + 1):
            del parts[-2:]
        if parts:
            parts[-1] = parts[-1][:end]
            return data[: sum(map(len, parts))], Rows(dialect, parts, line), False
        if size >= MAX_ROW_BYTES:
            raise _unclosed_quote(line)
        size *= 2


def _unclosed_quote(line: int) -> ValueError:
    return ValueError(
        f"line {line:,} opens a quote that does not close at the end of a field; "
        "if quotes are ordinary text in this file, pass quote=''"
    )
