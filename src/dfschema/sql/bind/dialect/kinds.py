"""The kinds of parameter that an entry may have: what each takes, and what it makes of that."""

import re
from collections.abc import Callable, Collection, Container, Sequence
from contextlib import suppress
from datetime import date
from functools import partial
from typing import NamedTuple, TypeAlias

import pyarrow as pa

from dfschema import types
from dfschema.expr import build
from dfschema.expr.defined import body_of
from dfschema.expr.nodes import Call, Case, Cast, Coalesce, ColumnRef, Expr, Literal
from dfschema.sql.engines import patterns
from dfschema.sql.engines.record import Dialect
from dfschema.tree.walk import post_order
from dfschema.types.families import TypeTest

Taken: TypeAlias = Callable[[Expr], Expr] | str
"""What converts the argument, or SQL that stands in its place."""

_DAY = r"[1-9]\d{3}-\d\d-\d\d"
_TIME = r"(?:[01]\d|2[0-3]):[0-5]\d(?::[0-5]\d(?:\.\d{1,6})?)?"
_MOMENT = rf"{_DAY}(?:[ T]{_TIME})?"
_AGREED_CODES = re.compile("%[YmdHMSbB]|%%")


def _is_text(type: pa.DataType) -> bool:
    return (types.is_string(type) and not types.is_json(type)) or types.is_enum(type)


def _is_signed(type: pa.DataType) -> bool:
    """MySQL's unsigned arithmetic fails below zero, and no other engine has any."""
    return types.is_integer(type) and type != pa.uint64()


def _is_flat(type: pa.DataType) -> bool:
    return types.is_list(type) and not types.is_nested(types.element_type(type))


# The test, the type of a NULL, and whether every value converts to that type.
TYPED: dict[str, tuple[TypeTest, pa.DataType, bool]] = {
    "any": (lambda _: True, types.NULL_TYPE, False),
    "scalar": (lambda type: not types.is_nested(type), types.NULL_TYPE, False),
    "bool": (types.is_boolean, types.BOOLEAN, False),
    "int": (_is_signed, types.INTEGER, False),
    "int4": (lambda type: type == types.INTEGER, types.INTEGER, False),
    "int8": (lambda type: type == types.BIGINT, types.BIGINT, False),
    "long": (_is_signed, types.BIGINT, True),
    "count": (_is_signed, types.INTEGER, True),
    "decimal": (pa.types.is_decimal, types.HUGEINT, False),
    "exact": (types.is_exact, types.INTEGER, False),
    "float4": (lambda type: type == types.FLOAT, types.FLOAT, False),
    "float": (types.is_float, types.DOUBLE, True),
    "number": (types.is_numeric, types.INTEGER, False),
    "double": (types.is_numeric, types.DOUBLE, True),
    "text": (_is_text, types.VARCHAR, False),
    "blob": (types.is_binary, types.BLOB, False),
    "date": (types.is_date, types.DATE, False),
    "time": (types.is_time, types.TIME, False),
    "naive": (lambda type: types.is_timestamp(type) and not type.tz, types.TIMESTAMP, False),
    "instant": (lambda type: types.is_timestamp(type) and type.tz, types.TIMESTAMPTZ, False),
    "timestamp": (types.is_timestamp, types.TIMESTAMP, False),
    "interval": (types.is_interval, types.INTERVAL, False),
    "uuid": (types.is_uuid, types.UUID, False),
    "list": (types.is_list, pa.list_(types.NULL_TYPE), False),
    "flat": (_is_flat, pa.list_(types.NULL_TYPE), False),
    "texts": (lambda t: _is_flat(t) and _is_text(t.value_type), pa.list_(types.VARCHAR), False),
    "map": (types.is_map, types.NULL_TYPE, False),
    "struct": (types.is_struct, types.NULL_TYPE, False),
}
_OF_BOOLEANS = ("int", "long", "count", "exact", "number", "double")

# Constants, which stay as they are.
CONSTANTS: dict[str, Callable[[Literal], object]] = {
    "null": lambda each: each.value is None,
    "true": lambda each: each.value is True,
    "false": lambda each: each.value is False,
    "one": lambda each: types.is_integer(each.type) and each.value == 1,
    "digits": lambda each: types.is_integer(each.type) and abs(each.value or 0) < 30,
    "natural": lambda each: types.is_integer(each.type) and 0 <= _value(each) < 2**31,
    "positive": lambda each: types.is_integer(each.type) and 0 < _value(each) < 2**31,
    "nonzero": lambda each: types.is_numeric(each.type) and each.value,
    "fraction": lambda each: types.is_numeric(each.type) and 0 <= _value(each) <= 1,
    "string": lambda each: _is_text(each.type) and each.value is not None,
    "plain": lambda each: _is_text(each.type) and not re.search(r"[\\[]", each.value or ""),
    "zone": lambda each: _matches(each, r"UTC|[A-Z][a-z]+/[A-Z][A-Za-z_/]+"),
}


def _value(constant: Literal) -> float:
    return -1 if constant.value is None else float(constant.value)


def _matches(expr: Expr, pattern: str) -> bool:
    is_text = type(expr) is Literal and isinstance(expr.value, str) and _is_text(expr.type)
    return is_text and re.fullmatch(pattern, expr.value, re.ASCII) is not None  # type: ignore[attr-defined]


def _is_moment(expr: Expr, pattern: str) -> bool:
    with suppress(ValueError):
        return _matches(expr, pattern) and bool(date.fromisoformat(expr.value[:10]))  # type: ignore[attr-defined]
    return False


def _to(type: pa.DataType, expr: Expr) -> Expr:
    return build.coerce(expr, type)


def _same(expr: Expr) -> Expr:
    return expr


class Reading(NamedTuple):
    rules: Dialect
    stand_ins: Collection[Expr] = ()
    cast: Callable[[Expr, pa.DataType], Expr] = build.cast
    """The dialect's."""
    labels: Container[int] = ()


def take(kind: str, expr: Expr, reading: Reading) -> Taken | None:
    """None if a parameter of this kind does not take `expr`."""
    (rules, stand_ins, cast, labels), source = reading, expr.type
    if kind in TYPED:
        test, usual, converts = TYPED[kind]
        if types.is_null(source) or types.is_enum(source):
            return partial(_to, usual) if types.is_null(source) or test(source) else None
        if test(source):
            return partial(_to, usual) if converts else _same
        if kind in _OF_BOOLEANS and types.is_boolean(source) and rules.booleans_are_numbers:
            return partial(_to, usual)
    if kind in CONSTANTS:
        return _same if type(expr) is Literal and CONSTANTS[kind](expr) else None
    is_double = types.is_float(source)
    match kind:
        case "date" if _is_moment(expr, _DAY):
            return partial(_to, types.DATE)
        case "timestamp" if types.is_date(source) or _is_moment(expr, _MOMENT):
            return partial(_to, types.TIMESTAMP)
        case "timestamp" if _is_text(source) and _reads_text_as_dates(rules):
            return lambda each: cast(each, types.TIMESTAMP)
        case "time" if _matches(expr, _TIME):
            return partial(_to, types.TIME)
        case "day" if types.is_date(source):
            return _same
        case "day" if callable(moment := take("timestamp", expr, reading)):
            return lambda each: _to(types.DATE, moment(each))
        case "days" if types.is_interval(source) and _has_no_time(expr):
            return _same
        case "str" | "printed" if rules.keeps_scales and _has_unknown_scale(expr):
            return None
        case "str" if not types.is_nested(source):
            return take("text", expr, reading) or (lambda each: cast(each, types.VARCHAR))
        case "printed" if not types.is_nested(source):
            if types.is_boolean(source):
                return lambda each: build.call("left", _to(types.VARCHAR, each), 1)
            return take("str", expr, reading)
        case "numeral" if _matches(expr, r"-?(?=.{1,38}$)\d+(\.\d+)?"):
            return lambda each: build.number(each.value)
        case "stored" if _is_text(source) and is_stored(
            expr, labels if rules.folds_constants else None
        ):
            return partial(_to, types.without_enums(source))
        case "scaled" if types.is_exact(source) and not _mixes_scales(expr):
            return _same
        case "sized" if declared_length(expr):
            return _same
        case "unsized" if not stand_ins:
            return take("stored", expr, reading)
        case "stand_in" if is_double and expr in stand_ins:
            return _same
        case "true_float" if is_double and expr not in stand_ins:
            is_evident = type(expr) is Literal or (type(expr) is Cast and not expr.implicit)
            return partial(_to, types.DOUBLE) if is_evident or not stand_ins else None
        case "T" | "E":
            return _same
    if kind in _TRANSLATIONS and type(expr) is Literal and isinstance(expr.value, str):
        return _TRANSLATIONS[kind](expr.value, rules)
    return None


def declared_length(text: Expr) -> int | None:
    """The `n` of a cast to VARCHAR(n)."""
    cast = text.written if type(text) is Literal else text
    if type(cast) is not Call or not cast.name.endswith(("::varchar", "::nvarchar")):
        return None
    return cast.args[1].value if cast.args[1:] else 30  # type: ignore[attr-defined]


def _reads_text_as_dates(rules: Dialect) -> bool:
    return "string" in rules.loose_types and "_moment" in rules.meanings.entries


def is_stored(text: Expr, labels: Container[int] | None) -> bool:
    """Whether it reads a column. Given `labels`, only a table's text counts."""
    if labels is None or text.correlated or text.width:
        return bool(text.columns) or text.correlated
    parts = post_order(text, lambda each: not _is_no_text(each.type))
    return any(
        type(e) is ColumnRef and not _is_no_text(e.type) and e.id not in labels for e in parts
    )


def _is_no_text(type: pa.DataType) -> bool:
    return types.is_numeric(type) or types.is_temporal(type) or types.is_boolean(type)


def _has_no_time(interval: Expr) -> bool:
    if type(interval) is Literal:
        return interval.value is None or (not interval.value[2] and any(interval.value))
    bodies = [interval]
    for each in bodies:
        bodies += (body.expr for body in map(body_of, post_order(each)) if body)
    names = {
        e.name for each in bodies for e in post_order(each) if type(e) is Call and not body_of(e)
    }
    makers = {each for each in names if each.startswith("to_")}
    return bool(makers) and makers <= {"to_days", "to_months", "to_years"}


def _has_unknown_scale(expr: Expr) -> bool:
    return bool(getattr(expr.type, "scale", 0)) and _mixes_scales(expr)


def _mixes_scales(expr: Expr) -> bool:
    """Some engines keep a scale for each value, and print it."""
    return any(
        isinstance(each, Case | Coalesce) or getattr(each, "name", "") in ("greatest", "least")
        for root in post_order(expr)
        for each in (root, getattr(body_of(root), "expr", None))
    )


def family(type: pa.DataType, rules: Dialect) -> object:
    """Engines agree on what values of one family become when they are mixed. None goes with all."""
    if types.is_null(type) or types.is_foreign(type):
        return None
    if types.is_numeric(type) or (types.is_boolean(type) and rules.booleans_are_numbers):
        return "number"
    if types.is_list(type):
        return "list", family(types.element_type(type), rules)
    if types.is_date(type) or types.is_timestamp(type):
        return "moment"
    return "text" if _is_text(type) else type.id


def are_alike(found: Sequence[pa.DataType], rules: Dialect) -> bool:
    families = {family(each, rules) for each in found} - {None}
    if any(type(each) is tuple for each in families) and len(families) > 1:
        families.discard(("list", None))
        return len(families) == 1 and type(families.pop()) is tuple
    return len(families) <= 1


def is_same_call(name: str, args: Sequence[Expr], rules: Dialect) -> bool:
    """Whether the dialect's call of that name is ours, for these arguments."""
    for entry in rules.meanings.entries.get(name, ()):
        pairs = list(zip(entry.taking(len(args)) or (), args, strict=False))
        if entry.taking(len(args)) is not None and all(_takes(p.kind, e, rules) for p, e in pairs):
            mixed = [each.type for parameter, each in pairs if parameter.kind == "T"]
            return entry.meaning is None and are_alike(mixed, rules)
    return False


def _takes(kind: str, expr: Expr, rules: Dialect) -> bool:
    if kind[0] in "<'\"":
        return _matches(expr, "|".join(map(re.escape, kind[1:-1].split("|"))))
    return take(kind, expr, Reading(rules)) is not None


def _quoted(text: str | None) -> str | None:
    return None if text is None else "'" + text.replace("'", "''") + "'"


def _regex(text: str, rules: Dialect, *, is_extracted: bool, is_repeated: bool) -> str | None:
    if is_repeated and patterns.may_match_nothing(text):
        return None
    return _quoted(patterns.as_re2(text, rules.regex_flavor, is_extracted=is_extracted))


def _format_pieces(text: str, rules: Dialect) -> list[str] | None:
    """Each is strftime's, or else SQL of `t`. Plain text has its `%` doubled."""
    meanings, pieces = rules.meanings, []
    for token in re.finditer(f"(?s){meanings.tokens}|.", text):
        if token[1] is not None:
            pieces.append("%" + token[1].strip("'\"").replace("%", "%%"))
        elif token[0] in meanings.formats:
            code = meanings.formats[token[0]]
            pieces.append("%" * code.startswith("%") + code)
        else:
            return None
    return pieces


def _format(text: str, rules: Dialect) -> str | None:
    """The text of the parameter `t` in this format."""
    if not (pieces := _format_pieces(text, rules)):
        return None
    runs: list[str] = []
    for piece in pieces:
        if piece[0] == "%" and runs and runs[-1][0] == "%":
            runs[-1] += piece[1:]
        else:
            runs.append(piece)
    calls = (f"strftime(t, {_quoted(e[1:])})" if e[0] == "%" else f"({e})" for e in runs)
    return f"({' || '.join(calls)})"


def _layout(text: str, rules: Dialect) -> str | None:
    """A format by which to read a date, which engines agree on if it has a year, month and day."""
    pieces = _format_pieces(text, rules) or ["?"]
    layout = "".join(each[1:] for each in pieces)
    has_day = "%Y" in layout and "%d" in layout and re.search("%[mbB]", layout)
    is_plain = all(each[0] == "%" for each in pieces) and "%" not in _AGREED_CODES.sub("", layout)
    return _quoted(layout) if has_day and is_plain else None


_TRANSLATIONS: dict[str, Callable[[str, Dialect], str | None]] = {
    "test": partial(_regex, is_extracted=False, is_repeated=False),
    "regex": partial(_regex, is_extracted=True, is_repeated=False),
    "regexes": partial(_regex, is_extracted=True, is_repeated=True),
    "similar": lambda text, _: _quoted(patterns.similar_as_re2(text)),
    "replacement": lambda text, rules: _quoted(
        patterns.replacement_as_re2(text, rules.regex_flavor)
    ),
    "format": _format,
    "layout": _layout,
}
