"""Timestamps from text in a given format, which becomes one regular expression."""

import re
from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from dfschema import compute as pc
from dfschema import types
from dfschema.errors import ExecutionError
from dfschema.functions.scalar import calendar
from dfschema.functions.scalar.date_formats import DAY_NAMES, MONTH_NAMES, checked_pieces, pieces
from dfschema.functions.scalar.entry import ScalarFunction
from dfschema.functions.scalar.overloads import TIMESTAMP_NS, TIMESTAMPTZ_NS
from dfschema.functions.signature import Signature
from dfschema.types import BIGINT, TICKS_PER_SECOND, TIMESTAMP, TIMESTAMPTZ, VARCHAR
from dfschema.types.arguments import Argument
from dfschema.types.buffers import (
    Mask,
    Value,
    from_numpy,
    rows_equal_to,
    to_array,
    to_numpy,
    validity,
)
from dfschema.types.casts import infinity, value_text
from dfschema.types.casts.intervals import MAX_INT64, Ints
from dfschema.types.casts.temporal import SECONDS_PER_DAY

_UNSUPPORTED = ("%G", "%U", "%V", "%W", "%u", "%w", "%Z")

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
    "A": ("weekday", [each.lower() for each in DAY_NAMES]),
    "a": ("weekday", [each[:3].lower() for each in DAY_NAMES]),
    "B": ("month", [each.lower() for each in MONTH_NAMES]),
    "b": ("month", [each[:3].lower() for each in MONTH_NAMES]),
    "p": ("half", ["am", "pm"]),
}
_DEFAULTS = {
    "year": 1900,
    "month": 1,
    "day": 1,
    "hour": 0,
    "minute": 0,
    "second": 0,
    "nanos": 0,
    "offset": 0,
}


def _timestamp_of_format(args: Sequence[Argument]) -> Signature | None:
    if len(args) != 2 or not all(types.is_string(e.type) or types.is_null(e.type) for e in args):
        return None
    format = checked_pieces("strptime", args[1], _UNSUPPORTED)
    naive, zoned = (TIMESTAMP_NS, TIMESTAMPTZ_NS) if "%n" in format else (TIMESTAMP, TIMESTAMPTZ)
    return Signature((VARCHAR, VARCHAR), zoned if "%z" in format else naive)


def _letter(piece: str) -> str:
    return piece[-1] if piece[0] == "%" and piece != "%%" else ""


def _pattern(piece: str, following: str) -> str:
    letter = _letter(piece)
    if letter in _NUMBERS:
        # A number takes every digit that it can, and gives none back to the next.
        width = _NUMBERS[letter][1]
        crowded = _letter(following) in _NUMBERS or following[0].isdecimal()
        return rf"\d{{{width if crowded else 1},{width}}}"
    if letter in _NAMES:
        return f"(?i:{'|'.join(_NAMES[letter][1])})"
    if letter == "z":
        return r"[+-]\d\d(?::?\d\d){0,2}"
    return r"\s+".join(map(re.escape, re.split(r"\s+", piece.replace("%%", "%"))))


def _read_field(letter: str, texts: pa.Array) -> tuple[str, Ints, Mask | bool]:
    """The field that a specifier sets, its values, and whether they are in range."""
    if letter in _NAMES:
        field, names = _NAMES[letter]
        positions = pc.index_in(pc.ascii_lower(texts), pa.array(names))
        return field, to_numpy(positions.cast(BIGINT)) + 1, True
    if letter == "z":
        digits = pc.ascii_rpad(pc.replace_substring_regex(texts, r"\D", ""), 6, "0")
        hhmmss = to_numpy(digits.cast(BIGINT))
        seconds = hhmmss // 10_000 * 3_600 + hhmmss // 100 % 100 * 60 + hhmmss % 100
        is_west = rows_equal_to(True, pc.starts_with(texts, "-"), len(texts))
        return "offset", np.where(is_west, -seconds, seconds), True
    field, _, allowed = _NUMBERS[letter]
    values = to_numpy((pc.ascii_rpad(texts, 9, "0") if field == "nanos" else texts).cast(BIGINT))
    ok = (values >= allowed.start) & (values < allowed.stop)
    return field, values + np.where(values < 69, 2000, 1900) if letter == "y" else values, ok


def _read_fields(texts: pa.Array, format: list[str]) -> tuple[dict[str, Ints], Mask]:
    followers = [*format[1:], " "]
    groups = (f"(?P<g{i}>{each})" for i, each in enumerate(map(_pattern, format, followers)))
    matches = pc.extract_regex(texts, rf"^\s*{''.join(groups)}\s*$")
    ok = rows_equal_to(True, matches.is_valid(), len(texts))
    fields = {name: np.full(len(texts), value, np.int64) for name, value in _DEFAULTS.items()}
    for piece, group in zip(format, matches.flatten(), strict=True):
        if letter := _letter(piece):
            field, fields[field], in_range = _read_field(letter, group)
            ok = ok & in_range
    return fields, ok


def _try_strptime(args: Sequence[Value], type: pa.DataType) -> Value:
    texts = to_array(args[0])
    fields, ok = _read_fields(texts, pieces(to_array(args[1])[0].as_py()))
    days, exists = calendar.from_fields(fields["year"], fields["month"], fields["day"])
    if "day_of_year" in fields:
        days = days - calendar.day_of_year(days) + fields["day_of_year"]
        exists = exists & (calendar.year(days) == fields["year"])
    hour = fields["hour"]
    if "half" in fields:
        ok = ok & (hour <= 12)
        hour = hour % 12 + 12 * (fields["half"] - 1)
    time = (hour * 60 + fields["minute"]) * 60 + fields["second"] - fields["offset"]
    seconds, per_second = days * SECONDS_PER_DAY + time, TICKS_PER_SECOND[type.unit]
    ticks = seconds * per_second + fields["nanos"] // (10**9 // per_second)
    ok = ok & exists & (np.abs(seconds) < MAX_INT64 // per_second)
    return _with_special_values(texts, from_numpy(ticks, type, ok))


def _with_special_values(texts: pa.Array, parsed: pa.Array) -> pa.Array:
    """`epoch` and the infinities match any format."""
    if parsed.null_count == texts.null_count:
        return parsed
    is_epoch = pc.match_substring_regex(texts, r"(?i)^\s*epoch\s*$")
    parsed = pc.if_else(is_epoch, pa.scalar(0, parsed.type), parsed)
    return infinity.restore(parsed, infinity.signs_of_text(texts, "infinity"))


def _strptime(args: Sequence[Value], type: pa.DataType) -> Value:
    texts, result = to_array(args[0]), _try_strptime(args, type)
    lost = validity([texts], rows_equal_to(True, result.is_null(), len(result)))
    if lost is not None and lost.any():
        text, format = value_text(texts[int(lost.argmax())]), value_text(to_array(args[1])[0])
        raise ExecutionError(f"{text} is not a timestamp in the format {format}")
    return result


FUNCTIONS = (
    ScalarFunction("strptime", _timestamp_of_format, _strptime, fallible=True),
    ScalarFunction("try_strptime", _timestamp_of_format, _try_strptime, fallible=True),
)
