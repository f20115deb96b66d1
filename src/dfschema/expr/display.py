"""Expressions as text. Both the text and the work of making it are bounded."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, TypeAlias

import pyarrow as pa

from dfschema import types
from dfschema.expr.nodes import (
    AggregateCall,
    And,
    Bound,
    Call,
    Case,
    Cast,
    Coalesce,
    ColumnRef,
    Expr,
    Frame,
    InList,
    Literal,
    Or,
    OuterRef,
    Random,
    Spelling,
    WindowCall,
)
from dfschema.text import NAME_LIMIT, listing, printable
from dfschema.types import type_name
from dfschema.types.casts import value_text

_LENGTH_LIMIT = 300
_DEPTH_LIMIT = 24

_Pieces: TypeAlias = Iterator[str | Expr]

_INFIX = {
    **{name: name for name in ("+", "-", "*", "/", "//", "%", "||")},
    **{name: name for name in ("=", "<>", "<", "<=", ">", ">=")},
    **{name: name for name in ("**", "&", "|", "<<", ">>", "~~", "~~*")},
    "is_distinct_from": "IS DISTINCT FROM",
    "is_not_distinct_from": "IS NOT DISTINCT FROM",
}
_AROUND = {
    "negate": ("-(", ")"),
    "~": ("~(", ")"),
    "not": ("NOT ", ""),
    "is_null": ("", " IS NULL"),
    "is_not_null": ("", " IS NOT NULL"),
}
_IN_PLANS = {**_INFIX, "~~": "LIKE", "~~*": "ILIKE"}
_IN_OUTPUT_NAMES = {**_INFIX, "<>": "!="}
_KEYWORDS = {"left", "nullif", "position", "replace", "right", "substring", "trim"}
"""The functions whose names are quoted in an output's name."""


def describe(expr: Expr) -> str:
    """The expression as plans show it: columns as `name#id`, and every cast."""
    return _render(expr, as_written=False)


def output_name(expr: Expr) -> str:
    """The name of a select item that has no alias."""
    if type(expr) is ColumnRef:
        return expr.name
    if type(expr) is AggregateCall and not (expr.distinct or expr.filtered):
        match expr.operands:
            case (ColumnRef(_, _, name),):
                return aggregate_name(expr.name, name)
    return _render(expr, as_written=True)


def aggregate_name(function: str, column: str) -> str:
    """`output_name` for an aggregate of one column."""
    return printable(f"{function}({_identifier(column)})", _LENGTH_LIMIT)


def _render(root: Expr, as_written: bool) -> str:
    text = ""
    stack = [_operand(root, as_written) if as_written else _pieces(root, as_written)]
    while stack and len(text) <= _LENGTH_LIMIT:
        piece = next(stack[-1], None)
        if piece is None:
            stack.pop()
        elif isinstance(piece, str):
            text += piece
        elif len(stack) >= _DEPTH_LIMIT and piece.children:
            text += "…"
        else:
            stack.append(_operand(piece, as_written))
    return printable(text, _LENGTH_LIMIT)


def _operand(expr: Expr, as_written: bool) -> _Pieces:
    """Its pieces, in parentheses if it is an operator."""
    if isinstance(expr, And | Or | InList) or (
        type(expr) is Call and (expr.name in _INFIX or expr.name in _AROUND)
    ):
        yield "("
        yield from _pieces(expr, as_written)
        yield ")"
    else:
        yield from _pieces(expr, as_written)


def _pieces(expr: Expr, as_written: bool) -> _Pieces:
    match expr:
        case ColumnRef(id, _, name):
            yield _identifier(name) if as_written else f"{printable(name)}#{id}"
        case OuterRef(id, _, name):
            yield _identifier(name) if as_written else f"outer({printable(name)}#{id})"
        case Literal(value, type, written):
            yield written if as_written and written else _constant(value, type)
        case Call(name, args):
            yield from _call(name, args, as_written)
        case Cast(arg, implicit=True) if as_written:
            yield arg
        case Cast(arg, type, null_on_error):
            name = type_name(type).replace(",", ", ") if as_written else type_name(type)
            yield from ("TRY_CAST(" if null_on_error else "CAST(", arg, f" AS {name})")
        case And(args):
            yield from _separated(args, " AND ")
        case Or(args):
            yield from _separated(args, " OR ")
        case Coalesce(args):
            yield from _call("COALESCE", args, as_written)
        case InList(arg, values):
            constants = (_constant(each, arg.type) for each in values)
            yield from (arg, f" IN ({listing(constants, len(values))})")
        case Case(args):
            yield "CASE " if as_written else "CASE"
            when, then, end = (
                (" WHEN (", ") THEN (", ")") if as_written else (" WHEN ", " THEN ", "")
            )
            for position in range(0, len(args) - 1, 2):
                yield from (when, args[position], then, args[position + 1], end)
            yield from (" ELSE ", args[-1], " END")
        case Spelling(text):
            yield text
        case Random(seed):
            yield f"random({'' if seed is None else seed})"
        case AggregateCall():
            yield from _aggregate(expr, as_written)
        case _:
            yield from _call(expr.__class__.__name__, expr.children, as_written)


def _call(name: str, args: Sequence[Expr], as_written: bool) -> _Pieces:
    if name in _INFIX:
        yield from _separated(args, f" {(_IN_OUTPUT_NAMES if as_written else _IN_PLANS)[name]} ")
    elif name in _AROUND:
        before, after = _AROUND[name]
        yield from (before, args[0], after)
    else:
        yield f'"{name}"(' if as_written and name in _KEYWORDS else f"{name}("
        yield from _separated(args, ", ")
        yield ")"


def _aggregate(call: AggregateCall, as_written: bool) -> _Pieces:
    if call.name == "count" and not call.args:
        yield "count_star()" if as_written else "count(*)"
    else:
        yield f"{call.name}({'DISTINCT ' * call.distinct}"
        yield from _separated(call.args, ", ")
        yield " IGNORE NULLS)" if isinstance(call, WindowCall) and call.ignore_nulls else ")"
    if call.filtered:
        yield from (" FILTER (WHERE ", call.operands[-1], ")")
    if isinstance(call, WindowCall) and call.frame != Frame() and not as_written:
        yield from (" ", *_frame(call.frame))


def frame_name(frame: Frame) -> str:
    """As the name of an output has it, inside OVER."""
    return "".join(each if isinstance(each, str) else output_name(each) for each in _frame(frame))


def _frame(frame: Frame) -> _Pieces:
    yield from (f"{frame.unit.upper()} BETWEEN ", _bound(frame.start, "PRECEDING"))
    yield from (" AND ", _bound(frame.end, "FOLLOWING"))


def _bound(bound: Bound, unbounded: str) -> str | Expr:
    if bound.rows is None:
        return bound.value or f"UNBOUNDED {unbounded}"
    if not bound.rows:
        return "CURRENT ROW"
    return f"{abs(bound.rows)} {'FOLLOWING' if bound.rows > 0 else 'PRECEDING'}"


def _separated(args: Iterable[Expr], separator: str) -> _Pieces:
    for position, each in enumerate(args):
        if position:
            yield separator
        yield each


def _identifier(name: str) -> str:
    name = name[: _LENGTH_LIMIT + 1]
    return name if name.isascii() and name.isidentifier() else '"' + name.replace('"', '""') + '"'


def _constant(value: Any, type: pa.DataType) -> str:
    if value is None:
        return "NULL"
    if types.is_boolean(type):
        return "true" if value else "false"
    if types.is_integer(type) or type == types.DOUBLE:
        return repr(value)
    if types.is_decimal(type):
        return f"{value:f}"
    if types.is_string(type):
        return "'" + printable(value).replace("'", "''") + "'"
    text = value_text(pa.scalar(value[: NAME_LIMIT + 1] if type == types.BLOB else value, type))
    return text if types.is_float(type) else f"{type_name(type)} {text}"
