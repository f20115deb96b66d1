"""Tells names and units from the data under them."""

import re
from collections.abc import Iterator, Sequence
from decimal import Decimal
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from dfschema.sources.formats.text.records import Record
from dfschema.sources.formats.text.shapes import ANY_WAY, COMMA, POINT, classify

COLUMNS_COMPARED = 256
MOST_HEADER_ROWS = 6

_LABEL = re.compile(r"-?[0-9]{1,15}(?:[.,][0-9]+)?")
_AS_NINES = str.maketrans("012345678", "9" * 9)
_WORD_TRAITS = tuple(map(re.compile, (r"\d", r"^[A-Z]", r"^[^a-z]*$")))
_UNIT = re.compile(r"[(\[°]|[$€£¥%]$")


def kind_of(cell: str) -> str | None:
    """None for a cell that tells nothing."""
    return _kind_of_shape(cell[:400].translate(_AS_NINES))


@lru_cache(1 << 10)
def _kind_of_shape(cell: str) -> str | None:
    ways = classify(cell).ways
    if ways == ANY_WAY:
        return None
    if ways & (POINT | COMMA) or (cell.isascii() and cell.isdigit()):
        return "number"
    return "other value" if ways else "text"


class _Column(NamedTuple):
    cell: str
    kind: str | None
    """The kind of nearly all cells under it."""
    under: list[str]
    """The cells under it that are evidence of a kind."""
    has_gaps: bool


def _columns(top: Record, below: Sequence[Record]) -> Iterator[_Column]:
    rows = [record.cells for record in below[:20] if len(record.cells) >= len(top.cells) - 1]
    for position, cell in enumerate(top.cells[:COLUMNS_COMPARED]):
        under = [row[position] for row in rows if position < len(row) and kind_of(row[position])]
        kinds = list(map(kind_of, under))
        usual = max(kinds, key=kinds.count, default=None)
        kind = usual if kinds.count(usual) >= 0.75 * len(kinds) else "text"
        yield _Column(cell, kind, under, len(under) < len(rows))


def _is_word_above_values(column: _Column) -> bool:
    return kind_of(column.cell) == "text" and column.kind not in ("text", None)


def names_values(top: Record, below: Sequence[Record]) -> bool:
    """Whether `top` has a word above numbers or dates, which marks it as a header."""
    return any(map(_is_word_above_values, _columns(top, below)))


def is_header(top: Record, below: Sequence[Record]) -> bool | None:
    """None if it may as well be names as values."""
    if all(kind_of(cell) in ("text", None) for cell in top.cells[:COLUMNS_COMPARED]):
        return None if _may_lack_values(top, below) else True
    columns = list(_columns(top, below))
    if top.is_all_quoted and below and not below[0].is_all_quoted and _has_bare_value(top, below):
        return True
    values = [each for each in columns if kind_of(each.cell) not in ("text", None)]
    unlike = [each for each in values if each.kind not in (None, "text", kind_of(each.cell))]
    words = [each.cell for each in columns if _is_word_above_values(each)]
    if len(unlike) == len(values) or len(words) > len(values) - len(unlike):
        return True
    verdict: bool | None = False
    if all(_LABEL.fullmatch(each.cell) for each in values):
        verdict = _are_labels(values, columns[0])
    if verdict is False and (2 * len(unlike) > len(values) or any(map(_is_odd_word, columns))):
        return None
    if not words or verdict:
        return verdict
    # Some cells look like names, and at least as many like values.
    are_names = all(each.cell.isdigit() for each in values) and not re.search(r"\d", "".join(words))
    return True if are_names and (verdict is None or len(words) == len(values)) else None


def _may_lack_values(top: Record, below: Sequence[Record]) -> bool:
    """Whether it may be a row such as `Al,NA,NA`, which has words only where the others do."""
    if all(map(kind_of, top.cells[1:COLUMNS_COMPARED])) or not top.cells[0]:
        return False
    columns = list(_columns(top, below))
    over_values = [each.cell for each in columns if each.kind not in ("text", None)]
    return bool(over_values) and not any(map(kind_of, over_values)) and not has_odd_word(top, below)


def is_like_rows(top: Record, below: Sequence[Record]) -> bool:
    """Whether one of its words is found under it too, or is the first of `A1`, `A2`, `A3`."""
    return any(
        each.cell.translate(_AS_NINES) in (cell.translate(_AS_NINES) for cell in each.under)
        for each in _columns(top, below)
        if kind_of(each.cell) == "text"
    )


def names_gaps(top: Record, below: Sequence[Record]) -> bool:
    """Whether the next row has the names that `top` lacks, as the choices of a survey do."""
    if len(below) < 2 or all(top.cells[1:]):
        return False
    columns = list(_columns(below[0], below[1:]))
    return (
        any(kind_of(each.cell) and not name for each, name in zip(columns, top.cells, strict=False))
        and all(kind_of(each.cell) in ("text", None) for each in columns)
        and any(not each.cell and each.under and not each.has_gaps for each in columns)
    )


def _has_bare_value(top: Record, below: Sequence[Record]) -> bool:
    """Whether a number in `top` has one without quotes under it."""
    cells = zip(top.cells[:COLUMNS_COMPARED], below[0].cells, below[0].are_quoted, strict=False)
    return any(kind_of(a) == kind_of(b) == "number" and not quoted for a, b, quoted in cells)


def _is_odd_word(column: _Column) -> bool:
    """Whether all the words under it have a digit, or a capital, that it lacks: `gene`, `BRCA1`."""
    if kind_of(column.cell) != "text" or len(column.under) < 2:
        return False
    return any(
        not has(column.cell) and all(map(has, column.under))
        for has in (each.search for each in _WORD_TRAITS)
    )


def has_odd_word(top: Record, below: Sequence[Record]) -> bool:
    return any(each.kind == "text" and _is_odd_word(each) for each in _columns(top, below))


def _are_labels(values: Sequence[_Column], first: _Column) -> bool | None:
    """Whether numbers name their columns, as years, sizes and the positions from pandas do."""
    labels = [_number(each.cell) for each in values]
    count, has_corner = len(labels), first is not values[0]
    under = [cell for each in values for cell in each.under]
    are_whole = all(each.cell.isdigit() for each in values)
    is_counter = are_whole and labels == list(range(count))
    if len(set(labels)) < count:
        # Names seldom repeat, and measurements often start with a row of zeros.
        is_odd = (are_whole and all(_has_fractions(each.under) for each in values)) or _are_odd(
            values
        )
        return None if is_odd and any(labels) else False
    if not first.cell and first.under and not first.has_gaps:
        return True if are_whole or (count > 1 and _is_sorted(labels)) else None
    if is_counter and count == 1 and has_corner:
        return None if "0" in under else True
    if all(_is_year(each.cell) for each in values) and not any(
        all(map(_is_year, each.under)) for each in values if each.under
    ):
        return True if count > 1 and _is_sorted(labels) else None
    if not under:
        return False
    if are_whole and all(_has_fractions(each.under) for each in values):
        return True if count > 2 or (count > 1 and (has_corner or is_counter)) else None
    rows = [
        list(map(_number, row))
        for row in zip(*(each.under for each in values), strict=False)
        if all(map(_LABEL.fullmatch, row))
    ]
    if count > 2 and _is_even(labels):
        is_alone = not any(
            _is_even(row) and row[1] - row[0] == labels[1] - labels[0] for row in rows
        )
        if (is_alone or _are_odd(values)) and (has_corner or is_counter or count > 4):
            return True
        return None if has_corner or not rows or not all(map(_is_even, rows)) else False
    if count > 1 and sorted(labels) == list(range(1, count + 1)):
        return None if count > 2 or has_corner else False
    # In a few columns, one row may be in order by chance.
    if count > (2 if has_corner else 4) and _is_sorted(labels) and not any(map(_is_sorted, rows)):
        return True if count > 7 else None
    return None if _are_odd(values) or (is_counter and count > 1) else False


def _number(cell: str) -> Decimal:
    return Decimal(cell.replace(",", "."))


def _is_year(cell: str) -> bool:
    return re.fullmatch(r"(?:1[89]|20)\d\d", cell) is not None


def _has_fractions(cells: Sequence[str]) -> bool:
    return 2 * sum(re.search(r"[.,]\d", cell) is not None for cell in cells) > len(cells)


def _is_sorted(numbers: list[Decimal]) -> bool:
    return sorted(set(numbers)) in (numbers, numbers[::-1])


def _is_even(numbers: list[Decimal]) -> bool:
    return len({after - before for before, after in pairwise(numbers)}) == 1


def _are_odd(columns: Sequence[_Column]) -> bool:
    """Among many columns, a few stand out by chance."""
    return 2 * sum(map(_stands_out, columns)) > len(columns)


def _stands_out(column: _Column) -> bool:
    """Whether the top number is far from those under it, or the only one with a fraction."""
    under = [_number(cell) for cell in column.under if _LABEL.fullmatch(cell)]
    if not under:
        return column.kind == "text"
    if not column.cell.lstrip("-").isdigit() and all(map(str.isdigit, column.under)):
        return True
    size, sizes = abs(_number(column.cell)), list(map(abs, under))
    return size > 5 * max(sizes) + 10 or min(sizes) > 5 * size + 10


def words_above_values(top: Record, below: Sequence[Record]) -> int:
    """If `top` is all words, how many of them have nothing but values under them."""
    if any(kind_of(cell) != "text" for cell in top.cells):
        return 0
    columns = _columns(top, below)
    return sum(bool(each.under) and "text" not in map(kind_of, each.under) for each in columns)


def count_more_headers(below: Sequence[Record]) -> int:
    """How many rows under the names hold units, questions or the like."""
    for count in range(1, min(len(below), MOST_HEADER_ROWS)):
        if not all(_is_second_header(each, below[count:]) for each in below[:count]):
            if any(
                kind_of(e) not in ("text", None) for e in below[count - 1].cells[:COLUMNS_COMPARED]
            ):
                break
        elif not _is_second_header(below[count], below[count + 1 :]):
            return count
    return 0


def _is_second_header(second: Record, below: Sequence[Record]) -> bool:
    """Whether it has words, such as units, and no values, where the rows below have values."""
    words, is_alone = [], True
    for cell, _, under, _ in _columns(second, below):
        if kind_of(cell) not in ("text", None):
            return False
        if kind_of(cell) and under and "text" not in map(kind_of, under):
            words.append(cell)
        elif kind_of(cell):
            is_alone = False
    if len(words) == 1:
        # One word may well be a stray value.
        return (is_alone and len(second.cells) > 2) or _UNIT.match(words[0]) is not None
    return bool(words)


def column_names(header: Sequence[str], width: int) -> list[str]:
    """An empty name becomes `column3`, by position, and `a, a, a` becomes `a, a_1, a_2`.

    A name that the file has is never given to another column, in either letter case.
    """
    if len(set(header) - {""}) == width:
        return list(header)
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
