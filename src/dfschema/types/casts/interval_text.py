"""Reads intervals from text such as `1 year 2.5 days 03:04:05` or `2h 30m ago`."""

import numpy as np
import pyarrow as pa

from dfschema import compute as pc
from dfschema.types import DOUBLE, INTERVAL, is_duration
from dfschema.types.buffers import Mask, rows_equal_to, to_numpy
from dfschema.types.casts.intervals import MAX_MICROS, Floats, Intervals, Ints, to_duration
from dfschema.types.casts.temporal import MICROS_PER_DAY
from dfschema.types.casts.units import (
    DAYS_IN,
    DAYS_PER_MONTH,
    MICROS_IN,
    MONTHS_IN,
    PARTS,
    UNITS,
)

_SPELLINGS = [name for name, part in PARTS.items() if part in UNITS]
_NUMBER = r"-?\d+(?:\.\d*)?"
_TERM = rf"{_NUMBER}\s*(?:{'|'.join(_SPELLINGS)})\s*"
_WELL_FORMED = rf"^\s*@?\s*(?:{_TERM})+(?:\bago\s*)?$"

# Other forms, rewritten as terms: a number alone, and a clock's reading at the end.
_CLOCK = r"(^|[\sa-z@])(-?)(\d+):([0-5]?\d)"
_REWRITES = (
    (rf"^\s*@?\s*({_NUMBER})\s*$", r"\1s"),
    (rf"{_CLOCK}:([0-5]?\d)(?:(\.\d{{0,6}})\d*)?\s*$", r"\1\2\3h\2\4m\2\5\6s"),
    (rf"{_CLOCK}:?\s*$", r"\1\2\3h\2\4m"),
)

_LENGTHS = np.array(
    [
        [lengths.get(PARTS[name], 0) for name in _SPELLINGS]
        for lengths in (MONTHS_IN, DAYS_IN, MICROS_IN)
    ]
)
"""The months, the days and the microseconds in each of the spellings."""


def parse(array: pa.Array, type: pa.DataType) -> pa.Array:
    if is_duration(type):
        return to_duration(parse(array, INTERVAL), type)
    text = pc.ascii_lower(array)
    for pattern, replacement in _REWRITES:
        text = pc.replace_substring_regex(text, pattern, replacement)
    matches = pc.match_substring_regex(text, _WELL_FORMED)
    text = pc.if_else(matches.fill_null(False), text, pa.scalar("0s", text.type))
    sign = np.where(rows_equal_to(True, pc.match_substring(text, "ago"), len(text)), -1, 1)

    compact = pc.replace_substring_regex(text, r"[\s@]|ago", "")
    terms = pc.split_pattern(pc.replace_substring_regex(compact, r"([a-z])([-\d])", r"\1 \2"), " ")
    values, ok = _read_terms(terms.flatten())
    starts = to_numpy(terms.offsets)[:-1]
    total = Intervals(*(sign * np.add.reduceat(each, starts) for each in values))
    ok = np.logical_and.reduceat(ok, starts) & rows_equal_to(True, matches, len(text))
    return total.to_arrow(ok & total.in_range())


def _read_terms(terms: pa.Array) -> tuple[Intervals, Mask]:
    """The interval that each term such as `-1.5days` stands for, and whether it is in range."""
    pieces = pc.extract_regex(terms, r"(?P<sign>-?)(?P<whole>\d+)\.?(?P<digits>\d*)(?P<unit>.+)")
    minus, whole, digits, unit = pieces.flatten()
    sign = 1 - 2 * to_numpy(pc.binary_length(minus))
    count = to_numpy(whole.cast(DOUBLE))
    fraction = to_numpy(pc.utf8_replace_slice(digits, 0, 0, "0.").cast(DOUBLE))
    lengths = _LENGTHS[:, to_numpy(pc.index_in(unit, pa.array(_SPELLINGS, unit.type)))]
    ok = count <= MAX_MICROS // lengths.sum(axis=0)
    exact = np.where(ok, count, 0).astype(np.int64) * lengths
    return Intervals(*(sign * (exact + _spread(fraction, *lengths)))), ok


def _spread(fraction: Floats, *lengths: Ints) -> Ints:
    """A fraction of a unit in months, days and microseconds.

    Years round to months and quarters to days. Smaller units spill down to the microsecond.
    """
    unit_months, unit_days, unit_micros = lengths
    rest, months = np.modf(_rounded(fraction * unit_months, unit_months >= MONTHS_IN["year"]))
    days = rest * DAYS_PER_MONTH + fraction * unit_days
    rest, days = np.modf(_rounded(days, unit_months == MONTHS_IN["quarter"]))
    micros = _rounded(rest * MICROS_PER_DAY + fraction * unit_micros, unit_micros != 1)
    return np.array([months, days, micros]).astype(np.int64)


def _rounded(values: Floats, where: Mask) -> Floats:
    return np.where(where, np.floor(values + 0.5), values)
