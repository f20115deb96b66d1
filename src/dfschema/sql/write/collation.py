"""Makes an engine compare text by its bytes, as we do, whatever its collation."""

from collections.abc import Sequence

from dfschema import types
from dfschema.expr.defined import Body, defined_call
from dfschema.expr.nodes import Call, ColumnRef, Expr, Literal
from dfschema.sql.engines.record import Dialect
from dfschema.text import word_set
from dfschema.tree.walk import post_order

_ORDERINGS = frozenset({"<", "<=", ">", ">="})
_EQUALITIES = frozenset({"=", "<>", "is_distinct_from", "is_not_distinct_from"})
_EXTREMES = frozenset({"greatest", "least", "min", "max"})
_BLIND = word_set(
    """|| concat concat_ws is_null is_not_null length lower upper substring left right reverse
    repeat md5 count lag lead first_value last_value nth_value string_agg"""
)
"""These compare no text."""


def in_form(form: str, expr: Expr, target: Dialect) -> Expr:
    """The value of `expr`, written so."""
    column = ColumnRef(0, expr.type, "")
    return defined_call("collated", Body(column, (column,), target.name, form), [expr], None)


def order_key(expr: Expr, target: Dialect) -> Expr:
    if target.collation is None or not types.is_string(expr.type):
        return expr
    return in_form(target.collation.key, expr, target)


def group_key(expr: Expr, target: Dialect) -> Expr:
    return (
        order_key(expr, target) if target.collation and target.collation.changes_equality else expr
    )


def collated_arguments(name: str, args: Sequence[Expr], target: Dialect) -> list[Expr]:
    if (collation := target.collation) is None or name in _BLIND:
        return list(args)
    if not (collation.changes_equality or name in _ORDERINGS or name in _EXTREMES):
        return list(args)
    form = collation.key if name in _ORDERINGS or name in _EQUALITIES else collation.value
    texts = [each for each in args if types.is_string(each.type)]
    # A constant takes the collation of its neighbour.
    varying = [each for each in texts if type(each) is not Literal or form != collation.value]
    chosen = set(map(id, varying or texts))
    return [in_form(form, each, target) if id(each) in chosen else each for each in args]


def ignores_case(call: Call, body: Body, target: Dialect) -> bool:
    """Whether a dialect's call is of text that no table holds, so keeps the engine's collation."""
    names = (each.name for each in (call, *post_order(body.expr)) if type(each) is Call)
    return target.folds_constants and (not call.columns or any("_folded" in e for e in names))


def result_form(name: str, result: Expr, target: Dialect) -> str:
    is_collated = target.collation and name in _EXTREMES and types.is_string(result.type)
    return target.collation.usual if target.collation and is_collated else "{0}"


def is_indexable(test: Expr, target: Dialect) -> bool:
    """Whether the engine's looser equality should stand beside ours, so that it uses an index."""
    args = test.children
    is_equality = type(test) is not Call or test.name == "="
    is_plain = is_equality and all(type(e) is Literal or not e.children for e in args)
    return is_plain and group_key(args[0], target) is not args[0]
