"""Pieces of SQL: names, types and constants, quoted so that they stay what they are."""

import math
import re
from decimal import Decimal
from enum import IntEnum
from typing import Any, NamedTuple

import pyarrow as pa

from dfschema import types
from dfschema.errors import UnsupportedError
from dfschema.expr import build
from dfschema.expr.nodes import Literal
from dfschema.sql.engines.record import Dialect
from dfschema.sql.syntax import words
from dfschema.types.constants import cast_value

# Marks, which are replaced once more is known. No name or string can hold a lone surrogate.
QUALIFIER = "\ud800"
"""On each side of a `t.` that a query of one table can do without."""
EACH = "\ud801"
"""The column, in the expression of a selector."""
LINE = "\ud802"
"""A line break, after which text may be indented."""

_PLAIN_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_KEYWORDS = (
    words.RESERVED | words.ONLY_FUNCTIONS | words.ONLY_COLUMNS | {"COLUMNS", "MAP", "STRUCT"}
)
_COMMON_TYPES = (types.is_null, types.is_numeric, types.is_string, types.is_date)
_CONTROLS = re.compile(r"([\x00-\x08\x0b-\x1f\x7f-\x9f])")


class Level(IntEnum):
    """Coarser than any dialect's precedence, so that they all read the text alike."""

    LOGICAL = 1
    NOT = 2
    TEST = 3
    SUM = 4
    PRODUCT = 5
    ATOM = 6


class Text(NamedTuple):
    sql: str
    level: Level = Level.ATOM

    def within(self, level: int) -> str:
        return self.sql if self.level >= level else f"({self.sql})"


def indented(sql: str) -> str:
    """A query in parentheses."""
    return f"({LINE}  {sql.replace(LINE, LINE + '  ')}{LINE})"


def name(text: str) -> str:
    if not text or "\0" in text:
        raise UnsupportedError("SQL cannot have a name that is empty or holds a NUL")
    if _PLAIN_NAME.fullmatch(text) and text.upper() not in _KEYWORDS:
        return text
    return '"' + text.replace('"', '""') + '"'


def string(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def native(form: str, *args: str) -> Text:
    """A call that `dialects.generation` replaces by `form`, filled with its arguments."""
    return Text(f'"{words.NATIVE}"({", ".join([string(form), *args])})')


def type_text(type: pa.DataType, target: Dialect) -> str:
    if types.is_null(type):
        return "INTEGER"
    if types.is_opaque(type) and not types.is_nested(type):
        raise target.lacks(f"the type {types.type_name(type)}")
    if not target.is_duckdb:
        is_signed = not pa.types.is_unsigned_integer(type)
        is_common = type == types.TIMESTAMP or any(test(type) for test in _COMMON_TYPES)
        if not (is_common and is_signed and not types.is_json(type)):
            target.require(types.type_name(type))
        return types.type_name(type)
    if types.is_map(type):
        return f"MAP({type_text(type.key_type, target)}, {type_text(type.item_type, target)})"
    if types.is_list(type):
        return f"{type_text(type.value_type, target)}[{getattr(type, 'list_size', '')}]"
    if types.is_tuple(type):
        return f"TUPLE({', '.join(type_text(each.type, target) for each in type)})"
    if types.is_struct(type):
        fields = (f"{name(each.name)} {type_text(each.type, target)}" for each in type)
        return f"STRUCT({', '.join(fields)})"
    return types.declared_name(type)


def plainly(constant: Literal) -> Literal:
    """The number or string that would be written for it, whose type may be another."""
    value, type = constant.value, constant.type
    if value is None:
        return build.literal(None)
    if types.is_exact(type) or (type == types.DOUBLE and math.isfinite(value) and value):
        digits = f"{Decimal(repr(value) if types.is_float(type) else value):f}"
        digits = digits.rstrip("0").rstrip(".") if "." in digits else digits
        return build.number(digits) if len(digits) < 19 else constant
    return build.literal(value) if types.is_string(type) and not types.is_json(type) else constant


def constant_text(value: Any, type: pa.DataType, target: Dialect) -> Text:
    """It has that value and that type."""
    written, has_its_type = _untyped(value, type, target)
    if has_its_type:
        return written
    return Text(f"CAST({written.sql} AS {type_text(type, target)})")


def _untyped(value: Any, type: pa.DataType, target: Dialect) -> tuple[Text, bool]:
    if value is None:
        return Text("NULL"), types.is_null(type) or type_text(type, target) in target.native
    if types.is_boolean(type):
        # In SQLite a column of either name would hide the keyword.
        return Text(str(int(value) if target.name == "sqlite" else value).upper()), True
    if types.is_exact(type) or (types.is_float(type) and math.isfinite(value)):
        digits = f"{value:f}" if types.is_decimal(type) else repr(value)
        digits += "e0" * (types.is_float(type) and "e" not in digits)
        if digits == "-0.0e0" or len(digits) > 38:
            return Text(string(digits)), False
        is_typed = build.number(digits).type == type and (target.is_duckdb or type != types.DOUBLE)
        is_typed |= target.name == "sqlite" or (target.is_source and not target.is_duckdb)
        digits = (
            digits.replace(".0e0", "e0") if target.is_source and not target.is_duckdb else digits
        )
        return Text(digits, Level.SUM if digits[0] == "-" else Level.ATOM), is_typed
    if types.is_string(type) and not types.is_json(type):
        return _string(value, target), True
    kind = type_text(type, target)
    if types.is_nested(type):
        return Text(_nested(value, type, target)), False
    if types.is_float(type):
        target.require("NaN")
    text = value if types.is_json(type) else cast_value(value, type, types.VARCHAR)
    if not target.is_duckdb and types.is_temporal(type) and not re.match(r"\d{4}-|\d\d:", text):
        raise target.lacks(f"the {kind} {text}")
    if target.name == "mysql" and "." in text:
        raise target.lacks("a fraction of a second")
    if kind in target.native:
        # It keeps them as text.
        return Text(string(text)), True
    if kind == "BLOB" and not target.is_duckdb:
        text = "\\x" + value.hex()
    if kind in ("DATE", "TIMESTAMP", "TIME"):
        return Text(f"{kind} {string(text)}"), True
    return Text(string(text)), False


def _string(value: str, target: Dialect) -> Text:
    """A NUL would end the statement, and other controls would reach a terminal."""
    pieces = _CONTROLS.split(value)
    if len(pieces) == 1 or not target.is_duckdb:
        if "\0" in value:
            raise target.lacks("a string with a NUL")
        return Text(string(value))
    parts = (f"chr({ord(each)})" if odd % 2 else string(each) for odd, each in enumerate(pieces))
    return Text(f"concat({', '.join(parts)})")


def _nested(value: Any, type: pa.DataType, target: Dialect) -> str:
    def each(values: Any, of: pa.DataType) -> str:
        return f"[{', '.join(constant_text(item, of, target).sql for item in values)}]"

    if types.is_map(type):
        keys, items = zip(*value, strict=True) if value else ((), ())
        return f"map({each(keys, type.key_type)}, {each(items, type.item_type)})"
    if types.is_list(type):
        return each(value, type.value_type)
    fields = (
        constant_text(v, field.type, target).sql for v, field in zip(value, type, strict=True)
    )
    return struct_text(type, list(fields))


def struct_text(type: pa.DataType, values: list[str]) -> str:
    if types.is_tuple(type):
        return f"row({', '.join(values)})"
    fields = (f"{string(field.name)}: {each}" for field, each in zip(type, values, strict=True))
    return f"{{{', '.join(fields)}}}"
