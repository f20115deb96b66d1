"""Spellings of dates and times, as patterns that both Python and Arrow can match."""

import re
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from dfschema.expr.buffers import Mask, from_numpy, rows_equal_to, to_numpy
from dfschema.expr.types import BIGINT, DATE, TIME, TIMESTAMP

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


class Moments(NamedTuple):
    seconds: NDArray[np.int64]
    """Since 1970 in UTC, or for a time of day since midnight."""
    nanoseconds: NDArray[np.int64]
    valid: Mask


def read_moments(texts: pa.Array, pattern: str) -> Moments:
    """Unlike pyarrow's `strptime`, this reads fractions, and is the same on every system."""
    found = pc.extract_regex(texts, pattern)
    groups = dict(zip((field.name for field in found.type), found.flatten(), strict=True))

    def number(name: str, default: int = 0) -> NDArray[np.int64]:
        if name not in groups:
            return np.full(len(texts), default)
        return to_numpy(pc.utf8_lpad(groups[name], 1, "0").cast(BIGINT).fill_null(default))

    def has(name: str, letters: str) -> Mask:
        if name not in groups:
            return np.zeros(len(texts), np.bool_)
        return rows_equal_to(True, pc.is_in(groups[name], pa.array(list(letters))), len(texts))

    year, month, day, hour = number("Y", 1970), number("m", 1), number("d", 1), number("H")
    if "y" in groups:
        year = (number("y") + 31) % 100 + 1969
    if "name" in groups:
        short = pc.utf8_lower(pc.utf8_slice_codeunits(groups["name"], 0, 3))
        month = to_numpy(pc.index_in(short, pa.array(_MONTHS)).cast(BIGINT).fill_null(0)) + 1
    if "f" in groups:
        groups["f"] = pc.utf8_rpad(groups["f"], 9, "0")
    months = ((year - 1970) * 12 + month - 1).astype("datetime64[M]")
    days = months.astype("datetime64[D]") + (day - 1).astype("timedelta64[D]")
    has_half = has("p", "AaPp")
    valid = rows_equal_to(True, found.is_valid(), len(texts))
    valid &= (month >= 1) & (month <= 12) & (days.astype("datetime64[M]") == months)
    valid &= hour <= np.where(has_half, 12, 23)
    minute, second, zone_hour, zone_minute = map(number, ("M", "S", "zH", "zM"))
    valid &= (minute < 60) & (second < 60) & (zone_hour < 24) & (zone_minute < 60)
    hour = np.where(has_half, hour % 12 + 12 * has("p", "Pp"), hour)
    offset = (zone_hour * 60 + zone_minute) * np.where(has("sign", "-"), -1, 1)
    minutes = (days.astype(np.int64) * 24 + hour) * 60 + minute - offset
    return Moments(minutes * 60 + second, number("f"), valid)


def check_moments(texts: pa.Array, pattern: str) -> tuple[Mask, Mask]:
    """Which texts are real dates, and which of those a timestamp in nanoseconds cannot hold."""
    if pattern == YEAR_FIRST:
        for type in (pa.timestamp("ns"), pa.timestamp("ns", "UTC")):
            if _cast_as_iso(texts, type) is not None:
                return np.ones(len(texts), np.bool_), np.zeros(len(texts), np.bool_)
    seconds, _, valid = read_moments(texts, pattern)
    return valid, np.abs(seconds) >= 2**63 // 10**9


def to_temporal(texts: pa.Array, pattern: str, type: pa.DataType) -> pa.Array:
    """`texts`, which have passed `check_moments`, as dates, times or timestamps."""
    if pattern == YEAR_FIRST and (values := _cast_as_iso(texts, type)) is not None:
        return values
    seconds, nanoseconds, valid = read_moments(texts, pattern)
    if type == DATE:
        return from_numpy((seconds // 86_400).astype(np.int32), type, valid)
    if type.unit == "ns":
        return from_numpy(seconds * 10**9 + nanoseconds, type, valid)
    return from_numpy(seconds * 10**6 + nanoseconds // 1000, type, valid)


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
