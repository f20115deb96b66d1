"""The mark of a CSV file that is to be read as it is written.

In such a file the first row has the names, whatever is quoted is text, and an empty row is a row of
NULLs. CSV has no place to say so, but for quotes that other readers ignore. So the mark is quoting
that follows no program's policy: one name of several has needless quotes. If at most one name can
go without quotes, the header is quoted otherwise than the values.
"""

import re
from collections.abc import Iterator, Sequence

from dfschema.sources.formats.text.headers import kind_of
from dfschema.sources.formats.text.records import Record

needs_quotes = re.compile(r'[",;|\t\r\n]|\A\Z|\A\s|\s\Z').search
_is_word = re.compile(r"\w+", re.ASCII).fullmatch


def marked_name(names: Sequence[str]) -> int | None:
    """The place of the first that can go without quotes. Some programs quote all but words."""
    free = (at for at, name in enumerate(names) if not needs_quotes(name))
    return min(free, key=lambda at: not _is_word(names[at]), default=None)


def is_marked(top: Record, below: Sequence[Record]) -> bool:
    names, flags = top.cells, top.are_quoted
    if (top.width > 1 and not any(flags)) or any(each.width != top.width for each in below):
        return False
    if any(not name and not flag for name, flag in zip(names, flags, strict=True)):
        return False
    # We quote no word, so a file that does follows some policy of its own.
    if top.width > 1 and any(map(_is_plain_text, _needlessly_quoted(below))):
        return False
    needless = [at for at, name in enumerate(names) if flags[at] and not needs_quotes(name)]
    if len(needless) + flags.count(0) > 1:
        return needless == [marked_name(names)]
    if "" in names:
        return False
    if not has_needless_quotes(below):
        return top.is_all_quoted
    cells = (pair for each in below for pair in zip(each.cells, each.are_quoted, strict=True))
    return not needless or (top.is_all_quoted and any(e and not quoted for e, quoted in cells))


def _is_plain_text(cell: str) -> bool:
    return kind_of(cell) == "text" and not re.search(r"\d|(?i:inf|nan)", cell)


def has_needless_quotes(records: Sequence[Record]) -> bool:
    return any(_needlessly_quoted(records))


def _needlessly_quoted(records: Sequence[Record]) -> Iterator[str]:
    pairs = (pair for each in records for pair in zip(each.cells, each.are_quoted, strict=True))
    return (cell for cell, quoted in pairs if quoted and not needs_quotes(cell))
