"""`format` and `printf`. Each field is rewritten as a specification for Python's `format`."""

import re
from collections.abc import Callable, Iterator, Sequence
from decimal import Decimal
from functools import lru_cache, partial
from itertools import count
from string import Formatter
from typing import Any, NamedTuple

import pyarrow as pa

from dfschema import types
from dfschema.errors import ExecutionError
from dfschema.functions.scalar.entry import ScalarFunction
from dfschema.functions.scalar.loops import per_row
from dfschema.functions.scalar.signatures import Takes, converts
from dfschema.functions.signature import Signature
from dfschema.text import quoted
from dfschema.types import BIGINT, DOUBLE, VARCHAR
from dfschema.types.arguments import Argument

_WIDEST = 10_000
_SPECIFICATION = re.compile(
    r"(?:(?P<fill>.)?(?P<align>[<>^=]))?(?P<sign>[-+ ]?)(?P<flags>#?0?)(?P<width>\d*)"
    r"(?P<group>[,_']|t.)?(?:\.(?P<precision>\d+))?(?P<kind>[a-zA-Z%]?)(?P<unsigned>!?)",
    re.DOTALL,
)
_CONVERSION = re.compile(
    r"%(?:(?P<place>\d+)\$)?(?P<flags>[-+ #0,_']*)(?P<width>\*|\d*)"
    r"(?P<dot>\.(?P<precision>\*|\d*))?(?:hh|ll|[hlLzjt])?(?P<kind>.?)",
    re.DOTALL,
)


class _Field(NamedTuple):
    before: str
    place: int | None = None
    specification: str = ""
    """With `{n}` for a width or a precision that is an argument."""


@lru_cache(64)
def _braced(template: str) -> list[_Field]:
    places, fields = count(), []
    for before, name, specification, _ in Formatter().parse(template):
        if name is None:
            fields.append(_Field(before))
        else:
            place = int(name or next(places))
            nested = re.sub(r"\{\}", lambda _: f"{{{next(places)}}}", specification or "")
            fields.append(_Field(before, place, nested))
    return fields


@lru_cache(64)
def _percent(template: str) -> list[_Field]:
    places, fields, done = count(), [], 0
    for match in _CONVERSION.finditer(template):
        before, done = template[done : match.start()], match.end()
        if match[0] == "%%":
            fields.append(_Field(before + "%"))
        else:
            specification = _as_specification(match, places)
            place = int(match["place"]) - 1 if match["place"] else next(places)
            fields.append(_Field(before, place, specification))
    return [*fields, _Field(template[done:])]


def _as_specification(match: re.Match[str], places: Iterator[int]) -> str:
    flags, kind = match["flags"], {"i": "d", "": "?"}.get(match["kind"], match["kind"])
    width, precision = (
        f"{{{next(places)}}}" if each == "*" else each for each in match.group("width", "precision")
    )
    group = next((each for each in flags if each in ",_'"), "")
    if match["dot"] and kind in "du" and not precision:
        group, precision = "t.", None
    align = "<" if "-" in flags else "0=" if "0" in flags else ">"
    sign = "+" if "+" in flags else " " * (" " in flags)
    dot = "" if precision is None else f".{precision or 0}"
    return f"{align}{sign}{'#' * ('#' in flags)}{width}{group}{dot}{kind}" + "!" * (kind in "oxXu")


def _formatted(value: Any, specification: str) -> str:
    match = _SPECIFICATION.fullmatch(specification)
    if match is None or max(int(match["width"] or 0), int(match["precision"] or 0)) > _WIDEST:
        raise ValueError
    fill, align, sign, flags, width, group, precision, kind, is_unsigned = match.groups("")
    if is_unsigned and isinstance(value, int):
        value, kind = value % 2**64 if value < 0 else value, kind.replace("u", "d")
    if isinstance(value, Decimal | int) and kind in ("f", "F"):
        value, precision = Decimal(value), precision or "6"
    elif isinstance(value, Decimal):
        value = int(value)
    if isinstance(value, bool) and kind in ("", "s"):
        value = str(value).lower()
    elif kind == "s":
        value = str(value)
    if isinstance(value, int) and precision and kind not in "eEfFgG":
        digits = format(abs(value), f"0{precision}{kind}")
        value = ("-" if value < 0 else sign.strip("-")) + digits
        align, sign, precision, kind = align.replace("=", ">") or ">", "", "", ""
    if precision and not kind and isinstance(value, float):
        flags, kind = "#" + flags.strip("#"), "g"
    rest = f"{',' * bool(group)}{'.' * bool(precision)}{precision}{kind}"
    text = format(value, f"{fill}{align}{sign}{flags}{width}{rest}")
    if kind == "o" and "#" in flags:
        text = text.replace("0o", "0").rjust(int(width or 0))
    elif kind == "g" and not match["kind"] and text.endswith("."):
        text += "0"
    if group == "t.":
        return text.translate({ord(","): ".", ord("."): ","})
    return text.replace(",", group[-1]) if group else text


def _fill(parse: Callable[[str], list[_Field]], template: str, *values: Any) -> str:
    def argument(number: re.Match[str]) -> str:
        return f"{values[int(number[1])]:d}"

    try:
        pieces = []
        for before, place, specification in parse(template):
            pieces.append(before)
            if place is not None:
                if "{" in specification:
                    specification = re.sub(r"\{(\d+)\}", argument, specification)
                pieces.append(_formatted(values[range(len(values)).index(place)], specification))
    except (ValueError, IndexError, OverflowError):
        raise ExecutionError(f"The format {quoted(template)} does not fit its values") from None
    return "".join(pieces)


def _formattable(args: Sequence[Argument]) -> Signature | None:
    def taken(type: pa.DataType) -> pa.DataType:
        if types.is_whole(type) or types.is_boolean(type):
            return type
        return DOUBLE if types.is_numeric(type) else VARCHAR

    if not (args and converts(args[0], VARCHAR)):
        return None
    return Signature([VARCHAR, *(taken(each.type) for each in args[1:])], VARCHAR)


def _in_units(base: int, size: int) -> str:
    """Cut to one decimal, and not rounded."""
    if abs(size) < base:
        return f"{size} byte{'s' * (abs(size) != 1)}"
    power = next(each for each in range(5, 0, -1) if abs(size) >= base**each)
    tenths = abs(size) // base ** (power - 1) * 10 // base
    unit = "KMGTP"[power - 1] + "iB" if base == 1024 else "kMGTP"[power - 1] + "B"
    return f"{'-' * (size < 0)}{tenths // 10}.{tenths % 10} {unit}"


def _size(name: str, base: int, *aliases: str) -> ScalarFunction:
    kernel = partial(per_row, partial(_in_units, base))
    return ScalarFunction(name, Takes((BIGINT,), VARCHAR), kernel, aliases=aliases)


FUNCTIONS = (
    ScalarFunction(
        "format", _formattable, partial(per_row, partial(_fill, _braced)), fallible=True
    ),
    ScalarFunction(
        "printf", _formattable, partial(per_row, partial(_fill, _percent)), fallible=True
    ),
    _size("format_bytes", 1024, "formatreadablesize", "pg_size_pretty"),
    _size("formatreadabledecimalsize", 1000),
)
