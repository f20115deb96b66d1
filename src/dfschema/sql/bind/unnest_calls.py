"""Binds `unnest` in an expression: a list becomes rows, and a struct columns."""

from collections.abc import Iterator, Sequence
from typing import TypeGuard

from dfschema import types
from dfschema.errors import PlanError
from dfschema.expr import build
from dfschema.expr.nodes import Expr
from dfschema.sql.bind.context import Clause, selectors
from dfschema.sql.bind.macros import fields
from dfschema.sql.bind.nested import as_list
from dfschema.sql.bind.results import require_single
from dfschema.sql.syntax import tree
from dfschema.text import fold_case, quoted

UNNESTING = ("unnest", "unlist", "generate_subscripts", "regexp_split_to_table")
_OPTIONS = {
    "recursive": types.BOOLEAN,
    "max_depth": types.BIGINT,
    "keep_parent_names": types.BOOLEAN,
}


def is_unnest(node: tree.Expression, clause: Clause) -> TypeGuard[tree.Call]:
    """Whether it is a plain call, which as a whole select item may give several columns."""
    if type(node) is not tree.Call or node.name not in UNNESTING or node.qualifier or node.over:
        return False
    if clause.statement.origin.by_record:
        return False
    is_modified = node.distinct or node.filter or node.order_by or node.ignore_nulls
    return not (
        is_modified
        or node.name in clause.statement.catalog.functions
        or any(selectors(clause, node))
    )


def bind_unnest(
    clause: Clause, name: str, nodes: Sequence[tree.Expression]
) -> list[tuple[str | None, Expr]]:
    """Its value, or the name and the value of each field of a struct."""
    clause, block = clause.outside_lambdas(), clause.block
    args = clause.bind_all(each for each in nodes if type(each) is not tree.Named)
    options = {}
    for node in (each for each in nodes if type(each) is tree.Named):
        if (option := fold_case(node.name)) not in _OPTIONS:
            raise PlanError(f"{name} has no option {quoted(node.name)}")
        options[option] = clause.constant(node.value, option, _OPTIONS[option]).value
    require_single(args)
    value = _unnested(name, args)
    if block.unnests.results.are_read_by(value):
        raise PlanError("unnest cannot be nested: write unnest(x, recursive := true)")
    depth = options.get("max_depth", 1_000 if options.get("recursive") else 1)
    if depth is None or depth < 1:
        raise PlanError("the max_depth of unnest must be at least 1")

    written = f"{name}({', '.join(map(block.name_of, args))})"
    if not types.is_struct(value.type):
        value, levels = as_list(value, name), 0
        inner = value.type
        while types.is_list(inner) and levels < depth:
            inner, levels = types.element_type(inner), levels + 1
        for left in reversed(range(levels)):
            column = block.unnests.add(value, left, written)
            block.derive(column, value)
            value = column
        depth -= levels
    if not (depth and types.is_struct(value.type)):
        return [(None, value)]
    return list(_spread(value, depth, "" if options.get("keep_parent_names") else None))


def _unnested(name: str, args: list[Expr]) -> Expr:
    if name == "regexp_split_to_table":
        return build.call("string_split_regex", *args)
    if name == "generate_subscripts":
        return build.call("generate_series", 1, build.call("array_length", *args))
    if len(args) != 1:
        raise PlanError(f"{name} takes one list or struct")
    return args[0]


def _spread(struct: Expr, depth: int, prefix: str | None) -> Iterator[tuple[str, Expr]]:
    is_unnamed = prefix is None or types.is_tuple(struct.type)
    for name, value in zip(struct.type.names, fields(struct), strict=True):
        name = (prefix or "") + name
        if depth > 1 and types.is_struct(value.type):
            yield from _spread(value, depth - 1, prefix if is_unnamed else f"{name}.")
        else:
            yield name, value
