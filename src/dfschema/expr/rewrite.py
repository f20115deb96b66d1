"""Takes expressions apart and rebuilds them."""

from collections.abc import Mapping

from dfschema._runs import ColumnSet
from dfschema.expr.nodes import TRUE, And, Call, Cast, ColumnRef, Expr, Literal
from dfschema.tree.walk import post_order, transform
from dfschema.types import is_string


def conjuncts(expr: Expr) -> tuple[Expr, ...]:
    """The terms that must all be true, in order, through nested ANDs. TRUE has none."""
    if type(expr) is Call:
        return (expr,)
    terms = []
    pending = [expr]
    opened = set()
    while pending:
        term = pending.pop()
        if type(term) is not And:
            if type(term) is not Literal or term != TRUE:
                terms.append(term)
        elif id(term) not in opened:
            opened.add(id(term))
            pending.extend(reversed(term.args))
    return tuple(terms)


def equated(term: Expr, left: ColumnSet, right: ColumnSet) -> tuple[Expr, Expr] | None:
    """The operands of an equality between `left` and `right`, in that order: a join key."""
    if type(term) is Call and term.name in ("=", "is_not_distinct_from"):
        return _across(term, left, right)
    return None


def compared(term: Expr, left: ColumnSet, right: ColumnSet) -> tuple[Expr, str, Expr] | None:
    """An inequality between `left` and `right`, written with the operand of `left` first."""
    if type(term) is not Call or term.name not in ("<", "<=", ">", ">="):
        return None
    if (operands := _across(term, left, right)) is None:
        return None
    sign = term.name if operands[0] is term.args[0] else str(term.function.mirror)
    return operands[0], sign, operands[1]


def _across(term: Call, left: ColumnSet, right: ColumnSet) -> tuple[Expr, Expr] | None:
    one, other = term.args
    if (first := one.columns) and (second := other.columns) and not term.volatile:
        if first.issubset(left) and second.issubset(right):
            return one, other
        if first.issubset(right) and second.issubset(left):
            return other, one
    return None


def replace(expr: Expr, replacements: Mapping[Expr, Expr]) -> Expr:
    """`expr` with the largest parts that equal a key of `replacements` replaced."""
    if not replacements or expr in replacements:
        return replacements.get(expr, expr)
    # Only parts as they were given are looked up: one that has been rewritten may equal a key too.
    done: dict[int, Expr] = {}
    for each in post_order(expr, lambda part: part not in replacements):
        parts = [done[id(e)] if id(e) in done else replacements[e] for e in each.children]
        done[id(each)] = each.with_children(parts)
    return done[id(expr)]


def substitute(expr: Expr, replacements: Mapping[int, Expr]) -> Expr:
    """`expr` with columns replaced, by id, with expressions of the same types.

    The replacements are not searched in turn. What is unchanged keeps its identity.
    """

    def replace_column(each: Expr) -> Expr:
        return replacements.get(each.id, each) if type(each) is ColumnRef else each

    return transform(expr, replace_column) if replacements else expr


def needs_guard(term: Expr) -> bool:
    """Whether it can fail on rows that an earlier term drops. A possible join key must go on."""
    is_key = type(term) is Call and term.name == "=" and all(each.columns for each in term.args)
    return term.fallible and (not is_key or casts_string(term))


def casts_string(expr: Expr) -> bool:
    """Whether it casts a string and may fail, which queries expect their other terms to guard."""
    return expr.fallible and any(
        type(each) is Cast and not each.null_on_error and is_string(each.arg.type)
        for each in post_order(expr, lambda each: each.fallible)
    )
