"""Keeps the rows that a rule drops from whatever could tell of them.

This follows PostgreSQL's security barriers, which only leakproof conditions cross.
"""

from dfschema import types
from dfschema._runs import ColumnSet
from dfschema.expr import build
from dfschema.expr.aggregate_nodes import AggregateCall, OrderKey
from dfschema.expr.defined import body_of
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
from dfschema.functions.scalar.entry import SHADOWING
from dfschema.logical.nodes import (
    Apply,
    Barrier,
    Filter,
    Join,
    Limit,
    LogicalPlan,
    Output,
    Project,
    Reuse,
    Scan,
)
from dfschema.plan.base import NO_COLUMNS
from dfschema.plan.shapes import JoinBase, JoinKind
from dfschema.tree.walk import Recursion, fold, post_order, run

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
            return name in _TESTS
        case Literal(written=Call(args=args) as call) if body_of(call):
            # It is written back as it came, and an engine may compute it only for some rows.
            return all(isinstance(each, Literal) and not each.written for each in args) and (
                not args or call.name.removeprefix(SHADOWING) in ("cast", "negate")
            )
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


def through_barriers(root: LogicalPlan) -> LogicalPlan:
    """With a copy of each leakproof term beneath the barriers, where an engine may use an index."""

    def visit(plan: LogicalPlan, terms: list[Expr]) -> Recursion[LogicalPlan]:
        if not plan.kinds & Barrier.bit or type(plan) is Reuse:
            return plan
        if type(plan) is Barrier and terms and not plan.input.kinds & Barrier.bit:
            return Barrier(Filter(plan.input, build.conjoin(terms)))
        is_inner = type(plan) is Join and plan.kind is JoinKind.INNER
        if is_inner or type(plan) is Filter:
            own = conjuncts(plan.evaluated()[0])
            terms = [*terms, *(e for e in own if is_leakproof(e) and not e.correlated)]
        is_open = is_inner or type(plan) in (Apply, Barrier)
        passed = plan.columns if is_open else plan.filterable_columns() or NO_COLUMNS
        inputs = []
        for place, child in enumerate(plan.children):
            columns = passed & child.columns if is_inner or not place else NO_COLUMNS
            inputs.append(
                (
                    yield visit(
                        child, [e for e in terms if e.columns and e.columns.issubset(columns)]
                    )
                )
            )
        return plan.with_children(inputs)

    return run(visit(root, []))
