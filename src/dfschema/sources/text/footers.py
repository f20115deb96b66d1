"""Tells totals and notes from the data above them. Totals that passed would double every sum."""

import re
from collections.abc import Container, Sequence

import pyarrow as pa
import pyarrow.compute as pc

from dfschema.sources.text.conversion import plain_numbers
from dfschema.sources.text.headers import COLUMNS_COMPARED, kind_of

MOST_FOOTER_ROWS = 20

_WORD = (
    r"(?:(?:grand|sub)[ -]?)?(?:totals?|totale|totaal|sum|summe|suma|somme|gesamt(?:summe)?"
    r"|insgesamt|итого|合計|合计)"
)
_TOTAL = re.compile(rf"(?i){_WORD}(?: general| général| result| *\(.*\))? ?:?")
_MENTIONS_TOTAL = re.compile(rf"(?i)\b{_WORD}\b")


def count_footer(columns: Sequence[pa.Array], apart: Container[int], is_whole: bool) -> int:
    """How many of the last rows are totals or notes. The first row never is.

    `apart` has the rows that are under a blank one. If `is_whole`, no rows came before these.
    """
    columns = columns[:COLUMNS_COMPARED]
    end = start = len(columns[0])
    for at in range(end - 1, max(end - 1 - MOST_FOOTER_ROWS, 0), -1):
        first, *rest = _row(columns, at)
        if not rest or any(rest) or kind_of(first) != "text":
            break
        is_unlike = at in apart or kind_of(columns[0][at - 1].as_py() or "") not in ("text", None)
        if re.search(":( |$)| .+ ", first) and (is_unlike or _is_total(columns, at - 1, is_whole)):
            start = at
    while _is_total(columns, start - 1, is_whole):
        start -= 1
    return end - start


def _row(columns: Sequence[pa.Array], at: int) -> list[str]:
    return [column[at].as_py() or "" for column in columns]


def _is_total(columns: Sequence[pa.Array], at: int, is_whole: bool) -> bool:
    if at < 1:
        return False
    cells = _row(columns, at)
    numbers = [each for each, cell in zip(columns, cells, strict=True) if kind_of(cell) == "number"]
    label, column = next((pair for pair in zip(cells, columns, strict=True) if pair[0]), ("", None))
    # A label that other rows have too is a category.
    is_labelled = _MENTIONS_TOTAL.search(label) and pc.index(column, label).as_py() == at
    if is_labelled and _TOTAL.fullmatch(label):
        return bool(numbers)
    # Only its numbers tell Total sales from Total Recall, or a sum from a row that lacks its key.
    is_keyless = not cells[0] and at > 1 and not columns[0][:at].null_count
    if not (is_labelled or (is_keyless and is_whole)):
        return False
    sums = (
        any(_ends_in_sum(plain_numbers(each[: at + 1], mark), is_whole) for mark in ".,")
        for each in numbers
    )
    return any(sums) if is_labelled else bool(numbers) and all(sums)


def _ends_in_sum(texts: pa.Array, is_whole: bool) -> bool:
    is_number = pc.match_substring_regex(texts, r"^-?\d+(\.\d+)?$")
    values = pc.if_else(is_number, texts, None).cast(pa.float64())
    last, above = values[-1].as_py(), pc.sum(values[:-1]).as_py()
    if not last or not above:
        return False
    # The rows may have been rounded.
    return bool(abs(last - above) <= abs(above) / 1000 or (not is_whole and last / above > 1))
