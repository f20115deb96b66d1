"""Takes expressions apart and rebuilds them."""

from collections.abc import Mapping

from dfschema.expr.nodes import TRUE, And, ColumnRef, Expr
from dfschema.tree.walk import transform


def conjuncts(expr: Expr) -> tuple[Expr, ...]:
    """The terms that must all be true, in order, through nested ANDs. TRUE has none."""
    terms = []
    pending = [expr]
    opened = set()
    while pending:
        term = pending.pop()
        if type(term) is not And:
            if term != TRUE:
                terms.append(term)
        elif id(term) not in opened:
            opened.add(id(term))
            pending.extend(reversed(term.args))
    return tuple(terms)


def substitute(expr: Expr, replacements: Mapping[int, Expr]) -> Expr:
    """`expr` with columns replaced, by id, with expressions of the same types.

    The replacements are not searched in turn. What is unchanged keeps its identity.
    """

    def replace(each: Expr) -> Expr:
        return replacements.get(each.id, each) if type(each) is ColumnRef else each

    return transform(expr, replace) if replacements else expr
