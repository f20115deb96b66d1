"""Spellings of dates and times, as patterns that both Python and Arrow can match."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dfschema.types import DATE, TIME, TIMESTAMP, TIMESTAMPTZ
from dfschema.types.buffers import Mask, rows_equal_to
from dfschema.types.casts import cast_array, formatted, infinity

INFINITIES = ("infinity", "-infinity", "Infinity", "-Infinity")
"""Among dates and timestamps, in any spelling of those."""

_NANOS_UTC = pa.timestamp("ns", "UTC")
_CLOCK = "%H:%M(?::%S(?:[.,]%f)?)?(?:[ \u202f]?%p)?"
_ANY_CLOCK = f"(?:(?:T|,? +){_CLOCK}(?: ?%z)?)?"


def _pattern(template: str) -> str:
    return formatted.pattern_of(template, is_for_files=True)


YEAR_FIRST = _pattern("%Y[-/.]%m[-/.]%d" + _ANY_CLOCK)
DAY_FIRST = _pattern("%d[-/]%m[-/]%Y" + _ANY_CLOCK)
MONTH_FIRST = _pattern("%m[-/]%d[-/]%Y" + _ANY_CLOCK)
CLOCK_ONLY = _pattern(_CLOCK)
SPELLINGS = (
    YEAR_FIRST,
    DAY_FIRST,
    MONTH_FIRST,
    _pattern(r"%d\. ?%m\. ?%Y" + _ANY_CLOCK),
    _pattern(r"%d\.?[- /]?%b\.?[- /]?%Y" + _ANY_CLOCK),
    _pattern(r"%b\.? %d,? %Y" + _ANY_CLOCK),
    CLOCK_ONLY,
)
SHORT_YEAR = _pattern(r"(?:\d\d?/\d\d?/|\d\d\.\d\d\.|\d\d?-%b-)\d\d" + _ANY_CLOCK)
"""Dates that only a `date_format` can read: neither their order nor their century shows."""
DOTTED_SHORT_YEAR = _pattern(r"%d\.%m\.%y" + _ANY_CLOCK)


def format_pattern(date_format: str) -> str:
    """A format without an hour also reads dates that have a time after them."""
    has_clock = re.search("%[HIMSfpz]", date_format)
    return _pattern(re.escape(date_format) + ("" if has_clock else _ANY_CLOCK))


def check_moments(texts: pa.Array, pattern: str) -> tuple[Mask, Mask]:
    """Which texts are real dates, and which of those a timestamp in nanoseconds cannot hold."""
    if pattern == YEAR_FIRST:
        for type in (pa.timestamp("ns"), _NANOS_UTC):
            if _cast_as_iso(texts, type) is not None:
                return np.ones(len(texts), np.bool_), np.zeros(len(texts), np.bool_)
    valid, is_near = (
        rows_equal_to(True, _parsed(texts, pattern, type).is_valid(), len(texts))
        for type in (TIMESTAMPTZ, _NANOS_UTC)
    )
    return valid, ~is_near


def to_temporal(texts: pa.Array, pattern: str, spelled: pa.DataType, type: pa.DataType) -> pa.Array:
    """`texts`, which have passed `check_moments` and spell values of one type, as another."""
    if pattern == YEAR_FIRST and (values := _cast_as_iso(texts, spelled)) is not None:
        return values.cast(type)
    moments = _parsed(texts, pattern, spelled if pa.types.is_timestamp(spelled) else TIMESTAMP)
    values = cast_array(moments, spelled)
    if (signs := infinity.signs(values)) is None:
        return values.cast(type)
    if not infinity.has_infinity(type):
        raise pa.ArrowInvalid("the type has no infinity")
    return infinity.restore(pc.if_else(signs == 0, values, None).cast(type), signs)


def _parsed(texts: pa.Array, pattern: str, type: pa.DataType) -> pa.Array:
    moments = formatted.to_timestamp(texts, pattern, type, is_for_files=True)
    return infinity.restore(moments, infinity.signs_of_text(texts, "infinity"))


def temporal_type(pattern: str, has_clock: bool, has_zone: bool, has_nanos: bool) -> pa.DataType:
    if pattern == CLOCK_ONLY:
        return pa.time64("ns") if has_nanos else TIME
    if not has_clock:
        return DATE
    return pa.timestamp("ns" if has_nanos else TIMESTAMP.unit, "UTC" if has_zone else None)


def _cast_as_iso(texts: pa.Array, type: pa.DataType) -> pa.Array | None:
    """Ten times faster than a pattern. A cast that fails is slow, so it is tried on a few first."""
    try:
        texts[:16].cast(type)
        return texts.cast(type)
    except pa.ArrowInvalid:
        return None
