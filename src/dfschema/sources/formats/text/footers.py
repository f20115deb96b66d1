"""Tells totals and notes from the data above them. Totals that passed would double every sum."""

import re
from collections.abc import Callable, Iterable, Sequence
from typing import TypeAlias

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from dfschema import compute as pc
from dfschema.sources.formats.text.conversion import plain_numbers
from dfschema.sources.formats.text.headers import kind_of
from dfschema.sources.formats.text.records import Record
from dfschema.types.buffers import to_numpy

MOST_FOOTER_ROWS = 20

_WORD = (
    r"(?:(?:grand|sub)[ -]?)?(?:totals?|totale|totaal|sum|summe|suma|somme|gesamt(?:summe)?"
    r"|insgesamt|итого|合計|合计)"
)
_MENTIONS_TOTAL = re.compile(rf"(?i)\b{_WORD}\b")

Above: TypeAlias = Callable[[Record, Sequence[int]], Iterable[Sequence[pa.Array]]]
"""Reads the columns at some positions again, block by block, as far down as a record."""


def count_footer(last: Sequence[Record], above: Above) -> int:
    """How many of the last rows are totals or notes. The first of them never is."""
    start = len(last)
    for at in range(len(last) - 1, 0, -1):
        (first, *rest), before = last[at].cells, last[at - 1]
        if not rest or any(rest) or kind_of(first) != "text":
            break
        is_unlike = before.is_apart_from(last[at]) or kind_of(before.cells[0]) not in ("text", None)
        if re.search(":( |$)| .+ ", first) and (is_unlike or _is_total(last[:at], above)):
            start = at
    while _is_total(last[:start], above):
        start -= 1
    return len(last) - start


def _is_total(rows: Sequence[Record], above: Above) -> bool:
    """Only its numbers tell the last row from the company Total, or from one that lacks its key."""
    if len(rows) < 2:
        return False
    cells = [each.strip() for each in rows[-1].cells]
    key = next((position for position, cell in enumerate(cells) if cell), 0)
    is_labelled = _MENTIONS_TOTAL.search(cells[key]) is not None
    if not (is_labelled or (key and len(rows) > 2 and all(each.cells[0] for each in rows[:-1]))):
        return False
    numbers = [position for position, cell in enumerate(cells) if kind_of(cell) == "number"]
    key *= is_labelled
    # A label that other rows have too is a category.
    if not numbers or any(
        pc.index(labels, cells[key]).as_py() >= 0 if is_labelled else labels.null_count
        for (labels,) in above(rows[-1], [key])
    ):
        return False
    fits = _fit_sums([cells[position] for position in numbers], above(rows[-1], [key, *numbers]))
    return any(fits) if is_labelled else all(fits)


def _fit_sums(cells: Sequence[str], blocks: Iterable[Sequence[pa.Array]]) -> list[bool]:
    """Whether each cell is the sum of its column. A block has the rows' labels, then those."""
    # Each has a row for either decimal mark.
    every, details, sizes = np.zeros((3, 2, len(cells)))
    group, rows = np.zeros_like(every), 0
    for labels, *columns in blocks:
        values = _numbers(pa.concat_arrays(columns)).reshape(2, len(cells), -1)
        is_subtotal = pc.match_substring_regex(labels, rf"(?i)(?:^|\PL){_WORD}(?:\PL|$)")
        subtotals = np.flatnonzero(is_subtotal.fill_null(False))
        every += values.sum(axis=2)
        details += np.delete(values, subtotals, axis=2).sum(axis=2)
        if len(subtotals):
            group = values[..., subtotals[-1] + 1 :].sum(axis=2)
        else:
            group += values.sum(axis=2)
        sizes += abs(values).sum(axis=2)
        rows += len(labels)
    # It may sum the last group alone. In a pivot table, subtotals have only their group's name.
    sums = np.array([every, details, group, every / 2 if rows > 4 else every])
    # Each row may have been rounded to the last digit of the total.
    units = np.array([0.1 ** len(re.sub(r"^.*[.,]|^[^.,]*$", "", cell)) for cell in cells])
    slack = np.clip(units * rows / 2, abs(sums) / 1000, abs(sums) / 50) + sizes / 1e12
    fits = (abs(_numbers(pa.array(cells)) - sums) <= slack) & (sizes > 0)
    return list(fits.any(axis=(0, 1)))


def _numbers(texts: pa.Array) -> NDArray[np.float64]:
    """Read with a decimal point and with a decimal comma. What is no number is zero."""
    plain = pa.concat_arrays([plain_numbers(texts, mark) for mark in ".,"])
    is_number = pc.match_substring_regex(plain, r"^-?(\d{1,99}\.?\d*|\.\d+)([eE][-+]?\d\d?)?$")
    return to_numpy(pc.if_else(is_number, plain, None).cast(pa.float64()).fill_null(0)).reshape(
        2, -1
    )
