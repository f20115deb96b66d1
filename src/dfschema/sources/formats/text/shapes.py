"""What a cell could be, judged by its shape: its text with 9 for each digit but a leading zero.

A million numbers have a few dozen shapes, so each can be looked at closely.
"""

import re
from enum import IntFlag, auto
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from dfschema.sources.formats.text import dates
from dfschema.types.buffers import from_text_buffers, text_buffers, validity

MARKERS = ("", "NA", "N/A", "n/a", "#N/A", "NULL", "null", "Null", "None", "\\N", "-")
"""What stands for NULL among numbers, dates and booleans. Among text it is text."""
GROUP_MARKS = " \xa0\u202f\u2009'\u2019"

# The ways to read a cell, as bits. Those of dates come last, in the order of their spellings.
POINT, COMMA, BOOLEAN, SHORT_YEAR = 1, 2, 4, 8
# What a number may be instead: 192.168.100.101, and the lists 3,10 and 101,102,103.
ADDRESS, PAIR, TRIPLES = 16, 32, 64
FIRST_DATE = 128
ANY_WAY = (1 << 16) - 1


class Trait(IntFlag):
    VALUE = auto()
    MARKER = auto()
    POINT_FRACTION = auto()
    """It is no integer if the decimal mark is a point."""
    COMMA_FRACTION = auto()
    DOUBTFUL_POINT = auto()
    """It is a number with either decimal mark, but not the same one: 1.234."""
    DOUBTFUL_COMMA = auto()
    UNMARKED = auto()
    """It is a number with neither a point nor a comma."""
    TENTHS = auto()
    """It has one digit after a decimal comma."""
    DRESSED = auto()
    """With a decimal point, it has a sign or grouping that a cast does not take."""
    CODE_LIKE = auto()
    """Its digits are grouped as those of a telephone number or an IP address may be."""
    FLOAT_ONLY = auto()
    VAST = auto()
    """Its exponent may be beyond a double's."""
    LONG = auto()
    """A double may round it."""
    NEARLY_LONG = auto()
    """It is long unless a double prints as it does, as for 0.30000000000000004."""
    NINETEEN_DIGITS = auto()
    BEYOND_INT64 = auto()
    CLOCK = auto()
    NANOS = auto()
    BEYOND_NANOS = auto()
    ZONE = auto()
    NO_ZONE = auto()
    MISFIT = auto()
    """It has the shape of `date_format`, by which it is no date."""


class Shape(NamedTuple):
    ways: int
    traits: int = Trait.VALUE
    digits: int = 0
    """Before the decimal mark."""
    scale: int = 0


def _number(mark: str, group: str) -> re.Pattern[str]:
    grouped = rf"[1-9]\d{{0,2}}(?P<group>[{group}{GROUP_MARKS}])\d{{3}}(?:(?P=group)\d{{3}})*"
    lakhs = r"|[1-9]\d?(?:,\d\d)+,\d{3}" if group == "," else ""
    return re.compile(
        rf"(?P<sign>[-+\u2212(]?)(?=[{mark}]?\d)(?P<whole>0|[1-9]\d*|{grouped}{lakhs}|)"
        rf"(?P<fraction>[{mark}]\d*)?(?P<exponent>[eE][-+]?\d+)?(?P<tail>[-)]?)",
        re.ASCII,
    )


_NUMBERS = (
    (POINT, Trait.POINT_FRACTION, _number(".", ",")),
    (COMMA, Trait.COMMA_FRACTION, _number(",", ".")),
)
_LOOKALIKES = {
    ADDRESS: re.compile(r"\d{1,3}(?:\.\d{3}){3}"),
    # Choices are listed in their order, so 12,5 is no pair.
    PAIR: re.compile(r"[1-9]\d*|[1-9](,[1-9]\d*|\d,[1-9]\d+|\d\d,[1-9]\d\d+)"),
    TRIPLES: re.compile(r"[1-9]\d\d(?:,[1-9]\d\d)*"),
}
_NOT_FINITE = re.compile("[-+]?(?:nan|NaN|NAN|inf|Inf|INF|[Ii]nfinity)")
_FRACTION = Trait.POINT_FRACTION | Trait.COMMA_FRACTION


def shapes_of(texts: pa.Array) -> pa.Array:
    """The shape of each of `texts`, which has rows."""
    offsets, data = text_buffers(texts)
    data, offsets = data[offsets[0] : offsets[-1]], offsets - offsets[0]
    is_digit = data - np.uint8(ord("0")) < 10
    follows_digit = np.concatenate([[False], is_digit])
    follows_digit[offsets] = False
    masked = is_digit & (follows_digit[:-1] | (data != ord("0")))
    shapes = data + (np.uint8(ord("9")) - data) * masked
    return from_text_buffers(offsets, shapes, pa.large_string(), validity([texts]))


def classify(text: str, spellings: tuple[str, ...] = dates.SPELLINGS) -> Shape:
    """Takes a shape, or a cell as it is. Text has no way to be read."""
    return _classify(text.strip(), spellings) if len(text) < 400 else Shape(0)


@lru_cache(maxsize=1 << 12)
def _classify(text: str, spellings: tuple[str, ...]) -> Shape:
    if text in MARKERS:
        return Shape(ANY_WAY, Trait.MARKER)
    if text.lower() in ("true", "false"):
        return Shape(BOOLEAN)
    if _NOT_FINITE.fullmatch(text):
        dated = (FIRST_DATE << at for at, each in enumerate(spellings) if each != dates.CLOCK_ONLY)
        ways = POINT | COMMA | sum(dated) * (text in dates.INFINITIES)
        return Shape(ways, Trait.VALUE | Trait.FLOAT_ONLY | _FRACTION)
    if not re.search("[0-9]", text):
        return Shape(0)
    ways, traits, digits, scale = _as_number(text)
    for index, spelling in enumerate(spellings):
        if found := re.match(spelling, text, re.ASCII):
            parts = found.groupdict()
            ways |= FIRST_DATE << index
            traits |= Trait.ZONE if parts.get("z") else Trait.NO_ZONE
            traits |= Trait.CLOCK if parts.get("H") or parts.get("I") else 0
            traits |= Trait.NANOS if len(parts.get("f") or "") > 6 else 0
    if re.match(dates.SHORT_YEAR, text, re.ASCII):
        ways |= SHORT_YEAR
    return Shape(ways, traits, digits, scale)


def _as_number(text: str) -> Shape:
    ways, traits, most_digits, most_scale = 0, Trait.VALUE, 0, 0
    for way, fractional, pattern in _NUMBERS:
        if not (found := pattern.fullmatch(text)):
            continue
        sign, whole, group, fraction, exponent, tail = found.groups("")
        digits, scale = sum(map(str.isdigit, whole)), len(fraction[1:])
        is_bare = whole.isdigit() and not fraction and not exponent
        # (1) is a footnote, 5- a grade, and +4930123456 a telephone number.
        if (sign == "(" or tail) and (is_bare or sign + tail not in ("()", "-")):
            continue
        if fraction == "," or (group and exponent) or (sign == "+" and is_bare and digits > 6):
            continue
        ways |= way
        most_digits, most_scale = max(most_digits, digits), max(most_scale, scale)
        is_long = digits > 15 if not fraction else whole != "0" and digits + scale > 17
        for trait, holds in (
            (fractional, fraction or exponent),
            (Trait.DRESSED, way == POINT and (sign not in "-" or tail or len(whole) > digits)),
            (Trait.CODE_LIKE, not fraction and (group == " " or whole.count(".") > 1)),
            (Trait.FLOAT_ONLY, exponent),
            (Trait.VAST, len(exponent.lstrip("eE+-")) > 2 or digits > 200),
            (Trait.LONG, is_long and not exponent),
            (Trait.NEARLY_LONG, scale and digits + scale > 15 and not exponent),
            (Trait.UNMARKED, "." not in text and "," not in text),
            (Trait.TENTHS, way == COMMA and scale == 1),
            (Trait.NINETEEN_DIGITS, digits == 19 and is_bare),
            (Trait.BEYOND_INT64, digits > 19 or (digits == 19 and not is_bare)),
        ):
            if holds:
                traits |= trait
    if ways == POINT | COMMA:
        traits |= Trait.DOUBTFUL_POINT * ("." in text) | Trait.DOUBTFUL_COMMA * ("," in text)
    if ways:
        ways |= sum(way for way, pattern in _LOOKALIKES.items() if pattern.fullmatch(text))
    return Shape(ways, traits, most_digits, most_scale)
