"""Turns columns of text into values."""

from collections.abc import Callable
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from dfschema import types
from dfschema.sources.formats.text.dates import to_temporal
from dfschema.sources.formats.text.shapes import GROUP_MARKS, MARKERS
from dfschema.text import quoted


class Reading(NamedTuple):
    """How a column's text becomes values."""

    type: pa.DataType
    has_markers: bool = False
    decimal: str | None = None
    """The decimal mark, for numbers that a cast cannot take as they are."""
    spelling: str | None = None
    """The pattern of its dates."""
    spelled_type: pa.DataType | None = None
    """What that pattern gives, which is `type` unless the user asked for another."""
    null_markers: tuple[int, ...] = ()
    """For text, the places in `MARKERS`, from 1 on, of those that are NULL unless quoted."""


TEXT = Reading(types.VARCHAR)
NOTHING = Reading(types.NULL_TYPE)
ONLY_MARKERS = Reading(types.VARCHAR, has_markers=True)
"""Such as NA. They are text, unless other files show that the column is not."""


def converted_block(texts: pa.Array, reading: Reading, name: Callable[[int], str]) -> pa.Array:
    """`name` gives the column of a cell."""
    try:
        return convert(texts, reading)
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError) as error:
        at = _first_failure(texts, reading)
        raise ValueError(
            f"column {quoted(name(at))} has the value {quoted(texts[at].as_py() or '')}, "
            f"which is no {types.type_name(reading.type)}"
        ) from error


def convert(texts: pa.Array, reading: Reading) -> pa.Array:
    if types.is_null(reading.type):
        return pa.nulls(len(texts))
    if types.is_string(reading.type) or types.is_binary(reading.type):
        return texts.cast(reading.type)
    texts = pc.utf8_trim_whitespace(texts)
    if reading.has_markers:
        texts = pc.if_else(pc.is_in(texts, pa.array(MARKERS)), None, texts)
    if reading.spelling:
        return to_temporal(texts, reading.spelling, reading.spelled_type, reading.type)
    if reading.decimal:
        texts = plain_numbers(texts, reading.decimal)
    return texts.cast(reading.type)


def plain_numbers(texts: pa.Array, decimal: str) -> pa.Array:
    """`(1.234,5)` becomes `-1234.5`."""
    group = "," if decimal == "." else "."
    texts = pc.replace_substring(pc.replace_substring(texts, group, ""), decimal, ".")
    if pc.any(pc.match_substring_regex(texts, rf"[{GROUP_MARKS}(\x{{2212}}]|^\+|-$")).as_py():
        texts = pc.replace_substring_regex(texts, rf"[{GROUP_MARKS}+)]", "")
        texts = pc.replace_substring_regex(texts, r"^[(\x{2212}](.*)$|^(.*)-$", r"-\1\2")
    return texts


def _first_failure(texts: pa.Array, reading: Reading) -> int:
    low, high = 0, len(texts)
    while high - low > 1:
        middle = (low + high) // 2
        try:
            convert(texts[low:middle], reading)
            low = middle
        except pa.ArrowException:
            high = middle
    return low
