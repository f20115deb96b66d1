"""The expressions of one operator, which may share parts, as an alias that is read again does."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from dfschema.expr.nodes import Computed, Expr
from dfschema.tree.walk import post_order


class Forest(NamedTuple):
    """A root above them all, so that one walk visits a shared part once."""

    children: tuple[Any, ...]

    def with_children(self, children: Sequence[Any]) -> "Forest":
        return Forest(tuple(children))


def in_steps(definitions: Sequence[Computed[Expr]]) -> list[Computed[Expr]]:
    """In an order in which one that has another in it can read the other's column instead."""
    columns: dict[int, Expr] = {}
    defined: dict[int, list[Any]] = {}
    steps = []
    for column, expr in definitions:
        if expr.children and expr.columns and not expr.width:
            defined.setdefault(id(expr), []).append(column)
        else:
            steps.append(Computed(column, expr))
    roots = Forest(tuple(expr for _, expr in definitions if id(expr) in defined))
    parts: list[Any] = post_order(roots)
    for part in parts[:-1]:
        read = part.with_children([columns.get(id(each), each) for each in part.children])
        for column in defined.get(id(part), ()):
            steps.append(Computed(column, read))
            read = column
        columns[id(part)] = read
    return steps
