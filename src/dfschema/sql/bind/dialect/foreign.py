"""Keeps in the plan, as an opaque call, what the dialect has and we cannot run."""

from collections.abc import Sequence
from dataclasses import replace

import pyarrow as pa

from dfschema import types
from dfschema.errors import UnsupportedError
from dfschema.expr.defined import Body, defined_call
from dfschema.expr.nodes import Expr, Literal
from dfschema.functions.scalar.entry import Notation
from dfschema.sql.bind.calls import bind_call
from dfschema.sql.bind.context import Clause
from dfschema.sql.bind.dialect.operands import Operand
from dfschema.sql.bind.opaque import Bound
from dfschema.sql.syntax import tree

_TESTS = ("~~", "~~*", "like_escape", "ilike_escape", "similar_to", "op_regexp", "op_iregexp")
COMPARISONS = ("=", "<>", "<", "<=", ">", ">=", "is_distinct_from", "is_not_distinct_from")


def opaque(
    clause: Clause,
    name: str,
    form: str,
    args: Sequence[Expr],
    refusal: UnsupportedError,
    type: pa.DataType = types.FOREIGN,
) -> Expr:
    rules = clause.statement.origin.rules
    if not rules.is_writable:
        raise refusal
    body = Body(Literal(None, type), tuple(args), rules.name, form, refusal)
    return defined_call(name, body, args, Notation(form=form), name in rules.meanings.volatile)


def opaque_call(
    clause: Clause,
    name: str,
    operands: Sequence[Operand],
    node: tree.Node,
    refusal: UnsupportedError,
) -> Expr:
    """Raises `refusal` unless the function is pure: one that reads only its arguments."""
    rules = clause.statement.origin.rules
    clause.statement.locate(refusal, node)
    call = node if type(node) is tree.Call else tree.Call(name, ()).at(node)
    is_aggregate = bool(rules.vocabulary.get(name, name == "op_string_agg"))
    is_aggregate = len(operands) == 1 if name in ("min", "max") else is_aggregate
    has_clauses = call.over or call.distinct or call.filter or call.order_by
    if not is_aggregate and (has_clauses or not rules.meanings.is_pure(name)):
        raise refusal
    fields, args = _fields(clause, name, operands, refusal)
    if name in rules.meanings.sets:
        elements = Bound(_set(clause, name, fields, args, "", refusal)).at(call)
        return bind_call(clause, tree.Call("unnest", [elements], is_implied=True).at(call))
    form = rules.meanings.written(name, fields)
    if form is None or (is_aggregate and len(fields) != len(args)):
        raise refusal
    is_test = name in _TESTS or name in COMPARISONS
    value = opaque(clause, name, form, args, refusal, types.BOOLEAN if is_test else types.FOREIGN)
    return opaque_aggregate(clause, value, call) if is_aggregate else value


def opaque_aggregate(clause: Clause, value: Expr, call: tree.Call) -> Expr:
    """`value` has its name and arguments, and `call` its DISTINCT, ORDER BY, FILTER and OVER."""
    args = [Bound(value).at(call)]
    own = replace(call, name="foreign aggregate", args=args, qualifier=(), is_implied=True)
    return bind_call(clause, own.at(call))


def opaque_columns(
    clause: Clause, name: str, operands: Sequence[Operand], refusal: UnsupportedError
) -> dict[str, Expr]:
    """A list for each column of a function in FROM."""
    rules = clause.statement.origin.rules
    if name not in rules.meanings.sets or (name == "unnest" and len(operands) > 1):
        raise refusal
    fields, args = _fields(clause, name, operands, refusal)
    columns = rules.table_functions.get(name) or (name,)
    return {e: _set(clause, name, fields, args, e * (len(columns) > 1), refusal) for e in columns}


def _set(
    clause: Clause,
    name: str,
    fields: list[str],
    args: list[Expr],
    column: str,
    refusal: UnsupportedError,
) -> Expr:
    call = f"{name.upper()}({', '.join(fields)})"
    form = f"ARRAY(SELECT ({call}).{column})" if column else f"ARRAY(SELECT {call})"
    return opaque(clause, name, form, args, refusal, pa.list_(types.FOREIGN))


def _fields(
    clause: Clause, name: str, operands: Sequence[Operand], refusal: UnsupportedError
) -> tuple[list[str], list[Expr]]:
    """A word such as DAY stays in the text, and each value gets a field."""
    entries = clause.statement.origin.rules.meanings.entries.get(name, ())
    kinds = [[each.kind for each in entry.taking(len(operands)) or ()] for entry in entries]
    fields: list[str] = []
    args: list[Expr] = []
    for place, operand in enumerate(operands):
        match operand.node:
            case tree.Column((word,)) if any(e and e[place][0] == "<" for e in kinds):
                if not (word.isascii() and word.isidentifier()):
                    raise refusal
                fields.append(word.upper())
            case tree.Named(word, value) if word.isascii() and word.isidentifier():
                fields.append(f"{word} => {{{len(args)}}}")
                args.append(clause.bind(value))
            case _ if operand.function:
                raise refusal
            case _:
                fields.append(f"{{{len(args)}}}")
                args.append(operand.expr)
    return fields, args
