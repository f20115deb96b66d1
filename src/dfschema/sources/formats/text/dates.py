"""Spellings of dates and times, as patterns that both Python and Arrow can match.

The patterns only find the fields. The calendar is left to CAST.
"""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dfschema.types import BIGINT, DATE, TIME, TIMESTAMP, TIMESTAMPTZ, VARCHAR
from dfschema.types.buffers import Mask, rows_equal_to
from dfschema.types.casts import cast_array, infinity

INFINITIES = ("infinity", "-infinity", "Infinity", "-Infinity")
"""Among dates and timestamps, in any spelling of those."""

_NANOS_UTC = pa.timestamp("ns", "UTC")
_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split()  # noqa: SIM905
_MONTH_NAME = (
    "(?P<name>(?i:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    "|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?))"
)
_CODES = {
    **{code: rf"(?P<{code}>\d\d?)" for code in "dmH"},
    **{code: rf"(?P<{code}>\d\d)" for code in "yMS"},
    "Y": r"(?P<Y>\d{4})",
    "I": r"(?P<H>\d\d?)",
    "b": _MONTH_NAME,
    "B": _MONTH_NAME,
    "f": r"(?P<f>\d{1,9})",
    "p": "(?P<p>[AaPp])[Mm]",
    "z": r"(?P<z>Z|UTC|GMT|(?P<sign>[+-])(?P<zH>\d\d)(?::?(?P<zM>\d\d))?)",
}
_CLOCK = "%H:%M(?::%S(?:[.,]%f)?)?(?:[ \u202f]?%p)?"
_ANY_CLOCK = f"(?:(?:T|,? +){_CLOCK}(?: ?%z)?)?"


def _pattern(template: str) -> str:
    return "^" + re.sub("%(.)", lambda code: _CODES[code[1]], template) + "$"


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
SHORT_YEAR = _pattern(rf"(?:\d\d?/\d\d?/|\d\d\.\d\d\.|\d\d?-{_MONTH_NAME}-)\d\d" + _ANY_CLOCK)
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
    iso = _respelled(texts, pattern)
    valid, is_near = (
        rows_equal_to(True, cast_array(iso, type, null_on_error=True).is_valid(), len(texts))
        for type in (TIMESTAMPTZ, _NANOS_UTC)
    )
    return valid, ~is_near


def to_temporal(texts: pa.Array, pattern: str, spelled: pa.DataType, type: pa.DataType) -> pa.Array:
    """`texts`, which have passed `check_moments` and spell values of one type, as another."""
    if pattern == YEAR_FIRST and (values := _cast_as_iso(texts, spelled)) is not None:
        return values.cast(type)
    values = cast_array(_respelled(texts, pattern), spelled)
    if (signs := infinity.signs(values)) is None:
        return values.cast(type)
    if not infinity.has_infinity(type):
        raise pa.ArrowInvalid("the type has no infinity")
    return infinity.restore(pc.if_else(signs == 0, values, None).cast(type), signs)


def _respelled(texts: pa.Array, pattern: str) -> pa.Array:
    """As CAST reads them, or NULL. Unlike pyarrow's `strptime`, this keeps fractions."""
    found = pc.extract_regex(texts, pattern)
    groups = dict(zip((field.name for field in found.type), found.flatten(), strict=True))

    def part(name: str, default: str = "00") -> pa.Array | pa.Scalar:
        given = groups.get(name, pa.scalar(""))
        return pc.if_else(pc.equal(given, ""), default, given)

    year, month, hour = part("Y", "1970"), part("m", "1"), part("H").cast(BIGINT)
    if "y" in groups:
        century = pc.if_else(pc.less(groups["y"], "69"), "20", "19")
        year = pc.binary_join_element_wise(century, groups["y"], "")
    if "name" in groups:
        short = pc.utf8_lower(pc.utf8_slice_codeunits(groups["name"], 0, 3))
        month = pc.add(pc.index_in(short, pa.array(_MONTHS)), 1).cast(VARCHAR)
    half = pc.utf8_lower(part("p"))
    has_half = pc.not_equal(half, "00")
    # CAST would take 24:00, and any offset.
    valid = pc.less_equal(hour, pc.if_else(has_half, 12, 23))
    valid = pc.and_(valid, pc.and_(pc.less(part("zH"), "24"), pc.less(part("zM"), "60")))
    hour = pc.if_else(pc.and_(has_half, pc.equal(hour, 12)), 0, hour)
    hour = pc.add(hour, pc.if_else(pc.equal(half, "p"), 12, 0)).cast(VARCHAR)
    day = year, "-", month, "-", part("d", "1")
    clock = hour, ":", part("M"), ":", part("S"), ".", part("f")
    zone = part("sign", "+"), part("zH"), part("zM")
    iso = pc.binary_join_element_wise(*day, " ", *clock, *zone, "")
    return pc.if_else(pc.is_in(texts, pa.array(INFINITIES)), texts, pc.if_else(valid, iso, None))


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
