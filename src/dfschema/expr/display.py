"""Expressions as text. Both the text and the work of making it are bounded."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice
from typing import Any, TypeAlias

import pyarrow as pa

from dfschema import types
from dfschema._runs import ColumnList
from dfschema.schema import DFSchema, views
from dfschema.text import NAME_LIMIT, escaped, printable
from dfschema.types import type_name
from dfschema.types.casts import value_text
from dfschema.types.constants import scalar_of

_LENGTH_LIMIT = 300
_DEPTH_LIMIT = 24
_RUNS_SHOWN = 8

Pieces: TypeAlias = Iterator["str | Printable"]


class Printable:
    """What each kind of expression says of its own text."""

    __slots__ = ()

    children: tuple[Any, ...]

    def _pieces(self, as_written: bool) -> Pieces:
        """Its text and its operands, as an output's name has them or else as a plan does."""
        return call_pieces(type(self).__name__, self.children)

    def _is_operator(self) -> bool:
        """Whether it needs parentheses as an operand."""
        return False

    def _output_name(self) -> str:
        return _render(self, as_written=True)


def describe(expr: Printable) -> str:
    """The expression as plans show it: columns as `name#id`, and every cast."""
    return _render(expr, as_written=False)


def output_name(expr: Printable) -> str:
    """The name of a select item that has no alias."""
    return expr._output_name()


def default_names(pattern: str, columns: Mapping[str, list[str]]) -> list[str]:
    """`output_name` for each column of a template, from its name with a mark for each slot."""
    form = pattern.replace("{", "{{").replace("}", "}}")
    for number, mark in enumerate(columns):
        form = form.replace(mark, f"{{{number}}}")
    names = map(form.format, *(map(identifier, each) for each in columns.values()))
    return [printable(name, _LENGTH_LIMIT) for name in names]


def _render(root: Printable, as_written: bool) -> str:
    text = ""
    stack = [_operand(root, as_written) if as_written else root._pieces(as_written)]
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


def _operand(expr: Printable, as_written: bool) -> Pieces:
    pieces = expr._pieces(as_written)
    return chain("(", pieces, ")") if expr._is_operator() else pieces


def show_columns(ids: ColumnList, schema: DFSchema) -> str:
    """`[id#0 … c999#999, x#1000]`, for ids and the schema beside them."""

    def show(position: int) -> str:
        return f"{printable(views.name_at(schema, position))}#{ids[position]}"

    parts: list[str] = []
    position = 0
    for start, stop in islice(ids.each_run(), _RUNS_SHOWN):
        end = position + stop - start
        if stop - start <= 3:
            parts.extend(map(show, range(position, end)))
        else:
            parts.append(f"{show(position)} … {show(end - 1)}")
        position = end
    if position < len(ids):
        parts.append(f"… {len(ids) - position:,} more")
    return f"[{', '.join(parts)}]"


def call_pieces(name: str, args: Iterable[Printable]) -> Pieces:
    yield f"{name}("
    yield from separated(args, ", ")
    yield ")"


def labelled_pieces(name: str, labels: Iterable[str], args: Iterable[Printable]) -> Pieces:
    yield f"{name}("
    for position, (label, each) in enumerate(zip(labels, args, strict=True)):
        yield from (", " * bool(position) + label, each)
    yield ")"


def case_pieces(args: Sequence[Printable], as_written: bool) -> Pieces:
    yield "CASE " if as_written else "CASE"
    when, then, end = (" WHEN (", ") THEN (", ")") if as_written else (" WHEN ", " THEN ", "")
    for position in range(0, len(args) - 1, 2):
        yield from (when, args[position], then, args[position + 1], end)
    yield from (" ELSE ", args[-1], " END")


def separated(args: Iterable[Printable], separator: str) -> Pieces:
    for position, each in enumerate(args):
        if position:
            yield separator
        yield each


def identifier(name: str) -> str:
    name = name[: _LENGTH_LIMIT + 1]
    return name if name.isascii() and name.isidentifier() else '"' + name.replace('"', '""') + '"'


def constant_text(value: Any, type: pa.DataType) -> str:
    if value is None:
        return "NULL"
    if types.is_boolean(type):
        return "true" if value else "false"
    if types.is_integer(type) or type == types.DOUBLE:
        return repr(value)
    if types.is_decimal(type):
        return f"{value:f}"
    if types.is_string(type):
        return "'" + escaped(value, NAME_LIMIT).replace("'", "''") + "'"
    text = value_text(scalar_of(value[: NAME_LIMIT + 1] if type == types.BLOB else value, type))
    return text if types.is_float(type) else f"{type_name(type)} {text}"
