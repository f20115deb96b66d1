"""Dates and timestamps as text: `strftime`, `dayname` and `monthname`."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import pyarrow as pa

from dfschema import compute as pc
from dfschema import types
from dfschema.functions.scalar.date_formats import checked_pieces, pieces
from dfschema.functions.scalar.entry import ScalarFunction
from dfschema.functions.scalar.overloads import (
    TIMESTAMP_NS,
    TIMESTAMPTZ_NS,
    AtInfinity,
    Overload,
    Overloads,
)
from dfschema.functions.signature import Signature
from dfschema.types import BIGINT, DATE, TIMESTAMP, TIMESTAMPTZ, VARCHAR, calendar
from dfschema.types.arguments import Argument
from dfschema.types.buffers import Value, from_mask, from_numpy
from dfschema.types.calendar import DAY_NAMES, MONTH_NAMES
from dfschema.types.casts.intervals import Ints
from dfschema.types.casts.temporal import NANOS_PER_DAY, ticks_per_day

_SECOND = 10**9
_HOUR = 3_600 * _SECOND


def _week(days: Ints, days_into_week: Ints) -> Ints:
    """The days before a year's first whole week are its week 0."""
    return (calendar.day_of_year(days) + 6 - days_into_week) // 7


# Each number has a width, and comes from the day and the nanoseconds since its midnight.
_NUMBERS: dict[str, tuple[int, Callable[[Ints, Ints], Ints]]] = {
    "Y": (4, lambda days, _: calendar.year(days)),
    "y": (2, lambda days, _: np.abs(calendar.year(days)) % 100),
    "G": (4, lambda days, _: calendar.iso_year(days)),
    "m": (2, lambda days, _: calendar.month_of_year(days)),
    "d": (2, lambda days, _: calendar.day_of_month(days)),
    "j": (3, lambda days, _: calendar.day_of_year(days)),
    "V": (2, lambda days, _: calendar.iso_week(days)),
    "U": (2, lambda days, _: _week(days, calendar.days_since_sunday(days))),
    "W": (2, lambda days, _: _week(days, calendar.days_since_monday(days))),
    "u": (1, lambda days, _: calendar.days_since_monday(days) + 1),
    "w": (1, lambda days, _: calendar.days_since_sunday(days)),
    "H": (2, lambda _, nanos: nanos // _HOUR),
    "I": (2, lambda _, nanos: (nanos // _HOUR + 11) % 12 + 1),
    "M": (2, lambda _, nanos: nanos // (60 * _SECOND) % 60),
    "S": (2, lambda _, nanos: nanos // _SECOND % 60),
    "g": (3, lambda _, nanos: nanos % _SECOND // 10**6),
    "f": (6, lambda _, nanos: nanos % _SECOND // 10**3),
    "n": (9, lambda _, nanos: nanos % _SECOND),
}
_NAMES: dict[str, tuple[Sequence[str], Callable[[Ints, Ints], Ints]]] = {
    "A": (DAY_NAMES, lambda days, _: calendar.days_since_sunday(days)),
    "a": ([each[:3] for each in DAY_NAMES], lambda days, _: calendar.days_since_sunday(days)),
    "B": (MONTH_NAMES, lambda days, _: calendar.month_of(days) % 12),
    "b": ([each[:3] for each in MONTH_NAMES], lambda days, _: calendar.month_of(days) % 12),
    "p": (("AM", "PM"), lambda _, nanos: nanos // (12 * _HOUR)),
}


def _field(specifier: str, days: Ints, nanos: Ints) -> pa.Array:
    letter = specifier[-1]
    if letter in _NAMES:
        names, position = _NAMES[letter]
        return pa.array(names, VARCHAR).take(from_numpy(position(days, nanos), BIGINT))
    width, number = _NUMBERS[letter]
    values = number(days, nanos)
    text = from_numpy(values, BIGINT).cast(VARCHAR)
    if "-" in specifier:
        return text
    return pc.if_else(from_mask(values < 0), text, pc.ascii_lpad(text, width, "0"))


def _printed(format: str, type: pa.DataType, ticks: Ints) -> pa.Array:
    per_day = ticks_per_day(type)
    days, time = np.divmod(ticks, per_day)
    nanos = time * (NANOS_PER_DAY // per_day)
    fixed = {"%%": "%", "%z": "+00", "%Z": "UTC" if getattr(type, "tz", None) else ""}
    texts = [
        _field(each, days, nanos) if each[0] == "%" and each not in fixed else fixed.get(each, each)
        for each in pieces(format)
    ]
    # The empty strings give the result its length when the format has no field.
    return pc.binary_join_element_wise(pa.repeat("", len(ticks)), *texts, "")


def _format_last(type: pa.DataType, ticks: Ints, format: pa.Array) -> pa.Array:
    return _printed(format[0].as_py(), type, ticks)


def _format_first(type: pa.DataType, format: pa.Array, ticks: Ints) -> pa.Array:
    return _format_last(type, ticks, format)


_TYPES = (DATE, TIMESTAMP, TIMESTAMPTZ, TIMESTAMP_NS, TIMESTAMPTZ_NS)
_form = partial(Overload, at_infinity=AtInfinity.KEEP)
_STRFTIME = Overloads(
    "strftime",
    *(_form((each, VARCHAR), VARCHAR, partial(_format_last, each)) for each in _TYPES),
    *(_form((VARCHAR, each), VARCHAR, partial(_format_first, each)) for each in _TYPES),
)


def _with_valid_format(args: Sequence[Argument]) -> Signature | None:
    signature = _STRFTIME.resolve(args)
    if signature is not None:
        checked_pieces("strftime", args[0] if types.is_string(signature.arguments[0]) else args[1])
    return signature


def _strftime(args: Sequence[Value], type: pa.DataType) -> Value:
    return _STRFTIME.run(args, type)


def _namer(name: str, format: str) -> ScalarFunction:
    forms = (Overload((each,), VARCHAR, partial(_printed, format, each)) for each in _TYPES[:2])
    return Overloads(name, *forms).function(fallible=False)


FUNCTIONS = (
    ScalarFunction("strftime", _with_valid_format, _strftime),
    _namer("dayname", "%A"),
    _namer("monthname", "%B"),
)
