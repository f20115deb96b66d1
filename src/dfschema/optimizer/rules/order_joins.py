"""Chooses the order of inner joins. Runs after `push_down_filters` has given them conditions."""

from dataclasses import dataclass

from dfschema.expr.build import conjoin
from dfschema.expr.nodes import Expr
from dfschema.expr.rewrite import conjuncts, equated
from dfschema.logical.nodes import Join, LogicalPlan
from dfschema.optimizer.estimates import Estimates
from dfschema.plan.shapes import JoinKind
from dfschema.tree.walk import Recursion, run

_JOIN = Join.bit


def order_joins(root: LogicalPlan) -> LogicalPlan:
    """Join(Join(a, b), c) becomes Join(Join(a, c), b), if a and c give fewer rows.

    Inner joins commute and associate. Of the inputs that a condition connects, the two with the
    smallest result are joined first, and so on: Fegaras' greedy operator ordering. Cross products
    come last. Declines to move a join whose condition is volatile.
    """
    return run(_Pass().visit(root))


def _is_movable(plan: LogicalPlan) -> bool:
    return type(plan) is Join and plan.kind is JoinKind.INNER and not plan.condition.volatile


class _Pass:
    def __init__(self) -> None:
        self._estimates = Estimates()
        self._done: dict[int, LogicalPlan] = {}

    def visit(self, plan: LogicalPlan) -> Recursion[LogicalPlan]:
        if not plan.kinds & _JOIN:
            return plan
        if id(plan) not in self._done:
            inputs, terms = _flatten(plan) if _is_movable(plan) else (list(plan.children), [])
            reorders = len(inputs) > len(plan.children)
            for position, input in enumerate(inputs):
                inputs[position] = yield self.visit(input)
            self._done[id(plan)] = (
                _greedy(inputs, terms, self._estimates) if reorders else plan.with_children(inputs)
            )
        return self._done[id(plan)]


def _flatten(root: LogicalPlan) -> tuple[list[LogicalPlan], list[Expr]]:
    """The inputs of a tree of inner joins, and its terms, the innermost first."""
    inputs, conditions, pending = [], [], [root]
    while pending:
        plan = pending.pop()
        if isinstance(plan, Join) and _is_movable(plan):
            conditions.append(plan.condition)
            pending += plan.right, plan.left
        else:
            inputs.append(plan)
    return inputs, [term for condition in reversed(conditions) for term in conjuncts(condition)]


@dataclass(slots=True, eq=False)
class _Part:
    plan: LogicalPlan
    rows: float


@dataclass(slots=True)
class _Link:
    """The terms between two parts, and what joining the parts would give and cost."""

    terms: list[Expr]
    rows: float
    cost: float


def _greedy(inputs: list[LogicalPlan], terms: list[Expr], estimates: Estimates) -> LogicalPlan:
    parts = [_Part(plan, estimates.rows(plan)) for plan in inputs]
    # The parts that each waiting term reads. One that pushdown held back waits for the last join.
    reads = {
        term: [part for part in parts if not term.columns.isdisjoint(part.plan.columns)]
        for term in terms
    }
    for read in reads.values():
        if len(read) < 2:
            read[:] = parts
    links: dict[tuple[_Part, _Part], _Link] = {}

    def link(one: _Part, other: _Part, between: list[Expr]) -> _Link:
        pairs = one.rows * other.rows
        rows = max(pairs * estimates.join_selectivity(between, one.plan, other.plan), 1)
        has_key = any(equated(term, one.plan.columns, other.plan.columns) for term in between)
        return _Link(between, rows, rows if has_key else pairs)

    while len(parts) > 1:
        ready: dict[tuple[_Part, _Part], list[Expr]] = {}
        for term, read in reads.items():
            if len(read) == 2:
                ready.setdefault((read[0], read[1]), []).append(term)
        if not ready:
            smallest = sorted(parts, key=lambda part: part.rows)[:2]
            one, other = (part for part in parts if part in smallest)
            ready[one, other] = []
        links = {pair: links.get(pair) or link(*pair, between) for pair, between in ready.items()}
        (one, other), best = min(links.items(), key=lambda item: item[1].cost)

        joined = _Part(Join(one.plan, other.plan, JoinKind.INNER, conjoin(best.terms)), best.rows)
        parts = [*(part for part in parts if part is not one and part is not other), joined]
        for term in best.terms:
            del reads[term]
        for read in reads.values():
            if one in read or other in read:
                read[:] = [
                    *(part for part in read if part is not one and part is not other),
                    joined,
                ]
    return parts[0].plan
