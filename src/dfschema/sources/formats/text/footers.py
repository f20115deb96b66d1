"""Tells totals and notes from the data above them. Totals that passed would double every sum."""

import re
from collections.abc import Callable, Container, Iterable, Sequence
from itertools import chain
from typing import TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from dfschema.sources.formats.text.conversion import plain_numbers
from dfschema.sources.formats.text.headers import COLUMNS_COMPARED, kind_of
from dfschema.types.buffers import to_numpy

MOST_FOOTER_ROWS = 20

_WORD = (
    r"(?:(?:grand|sub)[ -]?)?(?:totals?|totale|totaal|sum|summe|suma|somme|gesamt(?:summe)?"
    r"|insgesamt|итого|合計|合计)"
)
_MENTIONS_TOTAL = re.compile(rf"(?i)\b{_WORD}\b")

Earlier: TypeAlias = Callable[[Sequence[int]], Iterable[Sequence[pa.Array]]]
"""Reads the columns at some positions again, for each block before the last."""


def count_footer(columns: Sequence[pa.Array], apart: Container[int], earlier: Earlier) -> int:
    """How many of the last rows are totals or notes. The first row never is.

    `apart` has the rows that are under a blank one.
    """
    columns = columns[:COLUMNS_COMPARED]
    end = start = len(columns[0])
    for at in range(end - 1, max(end - 1 - MOST_FOOTER_ROWS, 0), -1):
        first, *rest = _row(columns, at)
        if not rest or any(rest) or kind_of(first) != "text":
            break
        is_unlike = at in apart or kind_of(columns[0][at - 1].as_py() or "") not in ("text", None)
        if re.search(":( |$)| .+ ", first) and (is_unlike or _is_total(columns, at - 1, earlier)):
            start = at
    while _is_total(columns, start - 1, earlier):
        start -= 1
    return end - start


def _row(columns: Sequence[pa.Array], at: int) -> list[str]:
    return [column[at].as_py() or "" for column in columns]


def _is_total(columns: Sequence[pa.Array], at: int, earlier: Earlier) -> bool:
    """Only its numbers tell a total from the company Total, or from a row that lacks its key."""
    if at < 1:
        return False
    cells = _row(columns, at)
    numbers = [position for position, cell in enumerate(cells) if kind_of(cell) == "number"]
    if not numbers:
        return False
    key = next(position for position, cell in enumerate(cells) if cell)
    # A label that other rows have too is a category.
    is_labelled = (
        _MENTIONS_TOTAL.search(cells[key]) and pc.index(columns[key], cells[key]).as_py() == at
    )
    is_keyless = key > 0 and at > 1 and not columns[0][:at].null_count
    if not (is_labelled or is_keyless):
        return False
    positions = [key if is_labelled else 0, *numbers]
    blocks = chain(earlier(positions), [[columns[position][:at] for position in positions]])
    fits = _fit_sums([cells[position] for position in numbers], blocks)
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
