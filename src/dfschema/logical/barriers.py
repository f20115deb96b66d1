"""Keeps the rows that a rule drops from whatever could tell of them.

This follows PostgreSQL's security barriers, which only leakproof conditions cross.
"""

from dfschema import types
from dfschema._runs import ColumnSet
from dfschema.expr import build
from dfschema.expr.aggregate_nodes import AggregateCall, OrderKey
from dfschema.expr.nodes import (
    And,
    Call,
    Case,
    Cast,
    Coalesce,
    Expr,
    InList,
    Literal,
    Or,
)
from dfschema.expr.rewrite import conjuncts
from dfschema.logical.nodes import Apply, Barrier, Filter, Limit, LogicalPlan, Output, Project, Scan
from dfschema.plan.shapes import JoinBase, JoinKind
from dfschema.tree.walk import fold, post_order

_TESTS = frozenset(
    {"=", "<>", "<", "<=", ">", ">=", "is_distinct_from", "is_not_distinct_from"}
    | {"is_null", "is_not_null", "not"}
)
_CONNECTIVES = (And, Or, Case, Coalesce, InList, AggregateCall, OrderKey)


def is_leakproof(expr: Expr) -> bool:
    """Whether no row can make it fail, here or in any engine. They fail on more than we do."""
    return all(map(_cannot_fail, post_order(expr)))


def _cannot_fail(part: Expr) -> bool:
    match part:
        case _ if types.is_foreign(part.type):
            return False
        case Cast(arg, type):
            pair = arg.type, type
            return not part.fallible and all(map(types.is_integer, pair))
        case Call("~~" | "~~*", (_, Literal(str(pattern)))):
            return "\\" not in pattern
        case Call(name):
            return name in _TESTS or not (part.columns or part.correlated or part.volatile)
    return isinstance(part, _CONNECTIVES) or not part.children


def with_barriers(given: LogicalPlan, rewritten: LogicalPlan) -> LogicalPlan:
    """`rewritten`, with a barrier above each filter and join that `given` lacks."""
    if rewritten is given:
        return given
    plans = post_order(given)
    terms = {id(term) for each in plans for expr in each.evaluated() for term in conjuncts(expr)}
    scanned = ColumnSet.concat([each.ids for each in plans if type(each) is Scan])
    is_new: dict[int, bool] = {}

    def guarded(plan: LogicalPlan, inputs: list[LogicalPlan]) -> LogicalPlan:
        are_new = [is_new[id(each)] for each in plan.children]
        is_new[id(plan)] = plan.ids.isdisjoint(scanned) if type(plan) is Scan else all(are_new)
        plan = plan.with_children(inputs)
        if type(plan) is Filter:
            added = [each for each in conjuncts(plan.predicate) if id(each) not in terms]
            own = [each for each in conjuncts(plan.predicate) if id(each) in terms]
            if not added:
                return plan
            beneath = Barrier(Filter(plan.input, build.conjoin(added)) if own else plan)
            return Filter(beneath, build.conjoin(own)) if own else beneath
        if isinstance(plan, JoinBase):
            is_added = any(id(e) not in terms for expr in plan.evaluated() for e in conjuncts(expr))
            return Barrier(plan) if is_added or any(are_new) else plan
        return plan

    return fold(rewritten, guarded)


def _is_outside(plan: LogicalPlan) -> bool:
    """What lies between two barriers is outside the lower one."""
    return type(plan) is not Barrier or bool(plan.input.kinds & Barrier.bit)


def may_leak(root: LogicalPlan) -> bool:
    """Whether anything outside its barriers could fail before the last select list."""
    while type(root) in (Output, Limit):
        (root,) = root.children
    root = root.input if type(root) is Project else root
    return any(
        (type(plan) is Apply and plan.mark is None)
        or getattr(plan, "kind", None) is JoinKind.SINGLE
        or not all(map(is_leakproof, plan.evaluated()))
        for plan in post_order(root, _is_outside)
    )
