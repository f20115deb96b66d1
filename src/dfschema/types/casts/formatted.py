"""Timestamps from text in a format of `%` specifiers, for `strptime` and for text files.

A format becomes a regular expression, which both Python and Arrow can match, with a group named
after each specifier.
"""

import re

import numpy as np
import pyarrow as pa

from dfschema import compute as pc
from dfschema.types import BIGINT, TICKS_PER_SECOND, calendar
from dfschema.types.buffers import Mask, from_numpy, rows_equal_to, to_numpy
from dfschema.types.calendar import DAY_NAMES, MONTH_NAMES
from dfschema.types.casts.intervals import MAX_INT64, Ints
from dfschema.types.casts.temporal import SECONDS_PER_DAY

# For each specifier: the field that it sets, its most digits, and the values that it may have.
_NUMBERS = {
    "Y": ("year", 4, range(10_000)),
    "y": ("year", 2, range(100)),
    "m": ("month", 2, range(1, 13)),
    "d": ("day", 2, range(1, 32)),
    "j": ("day_of_year", 3, range(1, 367)),
    "H": ("hour", 2, range(24)),
    "I": ("hour", 2, range(1, 13)),
    "M": ("minute", 2, range(60)),
    "S": ("second", 2, range(60)),
    "g": ("nanos", 3, range(10**9)),
    "f": ("nanos", 6, range(10**9)),
    "n": ("nanos", 9, range(10**9)),
}
_NAMES = {
    **dict.fromkeys("Aa", ("weekday", DAY_NAMES)),
    **dict.fromkeys("Bb", ("month", MONTH_NAMES)),
    "p": ("half", ("AM", "PM")),
}
_MONTH = "(?i:sept|" + "|".join(f"{each[:3]}(?:{each[3:]})?" for each in MONTH_NAMES) + ")"
_IN_FILES = {
    **dict.fromkeys("yMS", r"\d\d"),
    **dict.fromkeys("Bb", _MONTH),
    "Y": r"\d{4}",
    "f": r"\d{1,9}",
    "z": r"Z|UTC|GMT|[+-]\d\d(?::?\d\d)?",
}
"""A file's text is a date only if it is written out, but may spell one in any usual way."""
_DEFAULTS = {"year": 1900, "month": 1, "day": 1, "half": 0, "day_of_year": 0}
_SPECIFIER = re.compile(r"%-?(.)(?=(%-?[YymdjHIMSgfn]|\d)?)", re.DOTALL)


def pattern_of(template: str, is_for_files: bool = False) -> str:
    """`template` is a regular expression, but for its specifiers."""
    seen: list[str] = []

    def group(specifier: re.Match[str]) -> str:
        letter, is_crowded = specifier[1], bool(specifier[2])
        if letter == "%":
            return "%"
        seen.append(letter)
        text = is_for_files and _IN_FILES.get(letter)
        name = letter + "_" * (seen.count(letter) - 1)
        return f"(?P<{name}>{text or _matching(letter, is_crowded and not is_for_files)})"

    return f"^{_SPECIFIER.sub(group, template)}$"


def _matching(letter: str, is_crowded: bool) -> str:
    if letter in _NUMBERS:
        # A number takes every digit that it can, and gives none back to the next.
        width = _NUMBERS[letter][1]
        return rf"\d{{{width if is_crowded else 1},{width}}}"
    if letter in _NAMES:
        names = (each if letter.isupper() else each[:3] for each in _NAMES[letter][1])
        return f"(?i:{'|'.join(names)})"
    return r"[+-]\d\d(?::?\d\d){0,2}"


def to_timestamp(
    texts: pa.Array, pattern: str, type: pa.DataType, is_for_files: bool = False
) -> pa.Array:
    """NULL for a text that does not match, is no real moment or is out of the type's range."""
    matches = pc.extract_regex(texts, pattern)
    ok = rows_equal_to(True, matches.is_valid(), len(texts))
    names = (*_DEFAULTS, "hour", "minute", "second", "nanos", "offset", "weekday")
    fields = {name: np.full(len(texts), _DEFAULTS.get(name, 0)) for name in names}
    for name, group in zip(matches.type.names, matches.flatten(), strict=True):
        is_given = rows_equal_to(True, pc.not_equal(group, ""), len(texts))
        field, values, in_range = _read_field(name[0], group)
        fields[field] = np.where(is_given, values, fields[field])
        if field != "offset" or is_for_files:  # strptime takes any offset.
            ok = ok & (in_range | ~is_given)
    days, exists = calendar.from_fields(fields["year"], fields["month"], fields["day"])
    # A month or a day of it overrules the day of the year.
    if fields["day_of_year"].any() and not any(each[0] in "mbBd" for each in matches.type.names):
        days = days - calendar.day_of_year(days) + fields["day_of_year"]
        exists = exists & (calendar.year(days) == fields["year"])
    hour, half = fields["hour"], fields["half"]
    ok = ok & ((hour <= 12) | (half == 0))
    hour = np.where(half > 0, hour % 12 + 12 * (half - 1), hour)
    time = (hour * 60 + fields["minute"]) * 60 + fields["second"] - fields["offset"]
    seconds, per_second = days * SECONDS_PER_DAY + time, TICKS_PER_SECOND[type.unit]
    ticks = seconds * per_second + fields["nanos"] // (10**9 // per_second)
    return from_numpy(ticks, type, ok & exists & (np.abs(seconds) < MAX_INT64 // per_second))


def _read_field(letter: str, texts: pa.Array) -> tuple[str, Ints, Mask | bool]:
    """The field that a specifier sets, its values, and whether they are in range."""
    if letter in _NAMES:
        field, names = _NAMES[letter]
        short = pc.ascii_lower(pc.utf8_slice_codeunits(texts, 0, 3))
        positions = pc.index_in(short, pa.array([each[:3].lower() for each in names]))
        # The pattern also folds letters such as the long s.
        is_known = rows_equal_to(True, positions.is_valid(), len(texts))
        return field, to_numpy(positions.cast(BIGINT)) + 1, is_known
    if letter == "z":
        digits = pc.ascii_rpad(pc.replace_substring_regex(texts, r"\D", ""), 6, "0")
        hhmmss = to_numpy(digits.cast(BIGINT))
        seconds = hhmmss // 10_000 * 3_600 + hhmmss // 100 % 100 * 60 + hhmmss % 100
        is_west = rows_equal_to(True, pc.starts_with(texts, "-"), len(texts))
        in_range = (hhmmss < 240_000) & (hhmmss % 10_000 < 6_000)
        return "offset", np.where(is_west, -seconds, seconds), in_range
    field, _, allowed = _NUMBERS[letter]
    values = to_numpy(pc.ascii_rpad(texts, 9 if field == "nanos" else 1, "0").cast(BIGINT))
    ok = (values >= allowed.start) & (values < allowed.stop)
    return field, values + np.where(values < 69, 2000, 1900) if letter == "y" else values, ok
