"""Tells the rows that are about the data from the data: headers, units, totals and notes."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from dfschema.sources.text.rows import Record
from dfschema.sources.text.shapes import ANY_WAY, COMMA, POINT, classify
from dfschema.text import quoted

COLUMNS_COMPARED = 256

_UNIT = re.compile(r"[(\[°]|[$€£¥%]$")
_TOTAL = re.compile(
    r"(?i)(?:(?:grand|sub)[ -]?)?(?:totals?|totale|totaal|sum|summe|suma|somme|gesamt(?:summe)?"
    r"|insgesamt|итого|合計|合计)(?: general| général| result| *\(.*\))? ?:?"
)


def _kind(cell: str) -> str | None:
    """None for a cell that tells nothing."""
    ways = classify(cell).ways
    if ways == ANY_WAY:
        return None
    if ways & (POINT | COMMA) or (cell.isascii() and cell.isdigit()):
        return "number"
    return "other value" if ways else "text"


def _columns(top: Record, below: Sequence[Record]) -> Iterator[tuple[str, str | None, list[str]]]:
    """Each cell of `top`, with the kind that nearly all cells under it have, and those cells."""
    rows = [record.cells for record in below[:20] if len(record.cells) >= len(top.cells) - 1]
    for position, cell in enumerate(top.cells[:COLUMNS_COMPARED]):
        under = [row[position] for row in rows if position < len(row) and _kind(row[position])]
        kinds = list(map(_kind, under))
        usual = max(kinds, key=kinds.count, default=None)
        yield cell, usual if kinds.count(usual) >= 0.75 * len(kinds) else "text", under


def names_values(top: Record, below: Sequence[Record]) -> bool:
    """Whether `top` has a word above numbers or dates, which marks it as a header."""
    return any(
        _kind(cell) == "text" and kind not in ("text", None)
        for cell, kind, _ in _columns(top, below)
    )


def is_header(top: Record, below: Sequence[Record]) -> bool:
    """A row of words is a header, and so is one of years or dates above other numbers."""
    columns = list(_columns(top, below))
    values = [each for each in columns if _kind(each[0]) not in ("text", None)]
    if not values or names_values(top, below):
        return True
    if all(kind not in (None, "text", _kind(cell)) for cell, kind, _ in values):
        return True
    if not below or not all(re.fullmatch(r"[0-9]{1,9}(\.[0-9]+)?", each[0]) for each in values):
        return False
    labels = [float(cell) for cell, _, _ in values]
    steps = [after - before for before, after in pairwise(labels)]
    if not (all(step > 0 for step in steps) or all(step < 0 for step in steps)):
        return False
    under = [cell for _, _, cells in values for cell in cells]
    are_years = all(map(_is_year, (cell for cell, _, _ in values))) and not any(
        _is_year(cells[0]) and all(map(_is_year, cells)) for _, _, cells in values if cells
    )
    is_counter = len(labels) > 1 and labels == list(range(len(labels)))
    if len(labels) > 1 and (are_years or (is_counter and not any(map(str.isdigit, under)))):
        return True
    if are_years or is_counter or (len(labels) > 4 and not _is_sorted(values)):
        raise ValueError(
            f"line {top.line:,} ({quoted(', '.join(top.cells[:30]))}) may be names or values; "
            "pass header=True or header=False"
        )
    return False


def _is_year(cell: str) -> bool:
    return re.fullmatch(r"(?:1[89]|20)\d\d", cell) is not None


def _is_sorted(columns: Sequence[tuple[str, str | None, list[str]]]) -> bool:
    """Whether the second row, too, is of integers that only rise or only fall."""
    row = [int(under[0]) for _, _, under in columns if under and under[0].isdecimal()]
    return len(row) == len(columns) and sorted(set(row)) in (row, row[::-1])


def is_second_header(second: Record, below: Sequence[Record]) -> bool:
    """Whether it has words, such as units, and no values, where the rows below have values."""
    words, is_alone = [], True
    for cell, _, under in _columns(second, below):
        if _kind(cell) not in ("text", None):
            return False
        if _kind(cell) and under and "text" not in map(_kind, under):
            words.append(cell)
        elif _kind(cell):
            is_alone = False
    if len(words) == 1:
        # One word may well be a stray value.
        return (is_alone and len(second.cells) > 2) or _UNIT.match(words[0]) is not None
    return bool(words)


def total_label(last: Sequence[str]) -> int | None:
    """The position of the word that marks a row as totals."""
    first = next((at for at, cell in enumerate(last) if cell), 0)
    has_number = any(_kind(cell) == "number" for cell in last[:COLUMNS_COMPARED])
    return first if has_number and _TOTAL.fullmatch(last[first]) else None


def is_note(last: Sequence[str], above: str, is_apart: bool) -> bool:
    """Whether a row is a lone sentence that is unlike the first cell of the row `above`."""
    is_sentence = len(last) > 1 and not any(last[1:]) and re.search(": | .+ ", last[0])
    is_unlike = is_apart or _kind(above) not in ("text", None)
    return bool(is_sentence) and _kind(last[0]) == "text" and is_unlike


def column_names(header: Sequence[str], width: int) -> list[str]:
    """An empty name becomes `column3`, by position, and `a, a, a` becomes `a, a_1, a_2`.

    A name that the file has is never given to another column, in either letter case.
    """
    taken = {name.lower() for name in header}
    suffixes: dict[str, int] = {}
    seen: set[str] = set()
    names = []
    for position in range(width):
        written = header[position] if position < len(header) else ""
        name = base = written or f"column{position}"
        if not written or written in seen:
            while name.lower() in taken:
                suffixes[base] = suffixes.get(base, 0) + 1
                name = f"{base}_{suffixes[base]}"
            taken.add(name.lower())
        seen.add(written)
        names.append(name)
    return names
