"""A few rows of CSV as Python objects: the top of a file, its end, or the place of a fault."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np
import pyarrow as pa

from dfschema.sources.formats.text._cells import SLACK, split_row
from dfschema.sources.formats.text.limits import MAX_COLUMNS

Data: TypeAlias = bytes | memoryview
"""Whole rows, and then `SLACK` bytes that may be read."""


@dataclass(frozen=True, slots=True)
class Dialect:
    delimiter: str
    quote: str = '"'
    gap: int = 0
    """If not 0, fields are parted by a tab or by at least so many spaces."""
    quotes_all: bool = False
    """If every field is quoted, quotes cannot tell an empty string from NULL."""
    is_marked: bool = False
    """Whether it is to be read as it is written. See `marks`."""
    quotes_mark_text: bool = False
    keeps_empty_rows: bool = False


LINES = Dialect("\n", "")


class Record(NamedTuple):
    start: int
    line: int
    last_line: int
    cells: list[str]
    are_quoted: bytes
    width: int
    stray: int | None
    """Where a field opens with a quote and does not end with one. No records follow."""

    @property
    def is_all_quoted(self) -> bool:
        return 0 not in self.are_quoted

    def is_apart_from(self, lower: "Record") -> bool:
        return lower.line > self.last_line + 1


def records_of(
    data: Data, dialect: Dialect, start: int = 0, line: int = 1, most_cells: int = MAX_COLUMNS
) -> Iterator[Record]:
    """The rows that are not blank, from `start` on, which is on `line`."""
    while found := split_row(data, dialect, start, most_cells):
        first, stop, cells, are_quoted, width, stray = found
        line += count_lines(bytes(data[start:first]))
        last = line + count_lines(bytes(data[first:stop])) - 1
        yield Record(first, line, last, cells, are_quoted, width, None if stray < 0 else stray)
        start, line = stop, last + 1


def count_lines(data: bytes) -> int:
    """The number of line ends."""
    returns = data.count(b"\r") - data.count(b"\r\n") if b"\r" in data else 0
    return data.count(b"\n") + returns


def check_text(data: Data) -> None:
    """Raises UnicodeError unless it is UTF-8 without NULs. It works without the GIL."""
    text = np.frombuffer(data, np.uint8)[:-SLACK]
    ends = pa.py_buffer(np.array([0, len(text)]))
    try:
        whole = pa.Array.from_buffers(pa.large_string(), 1, [None, ends, pa.py_buffer(text)])
        whole.validate(full=True)
    except pa.ArrowInvalid:
        raise UnicodeError from None
    if not text.min(initial=1):
        raise UnicodeError


def stray_quote(data: Data, at: int, dialect: Dialect) -> str:
    """What to say of the line in which the field at `at` has one."""
    if re.compile(rb"[^\r\n]*\\" + dialect.quote.encode()).match(data, at, len(data) - SLACK):
        return (
            "escapes a quote with a backslash, which is not supported; "
            "export the file with such quotes doubled"
        )
    return (
        "opens a quote that does not close at the end of a field; "
        "if quotes are ordinary text in this file, pass quote=''"
    )
