"""Moves each term of a filter as near to its scan as it can go, and orders joins on the way.

It runs after `decorrelate`.
"""

from collections.abc import Callable, Iterable
from dataclasses import replace
from operator import attrgetter
from typing import TypeAlias

from dfschema._runs import ColumnSet
from dfschema.expr.build import conjoin
from dfschema.expr.nodes import FALSE, TRUE, Call, ColumnRef, Computed, Expr, Literal
from dfschema.expr.rewrite import casts_string, conjuncts, equated, needs_guard, substitute
from dfschema.expr.simplify import simplify_expression
from dfschema.expr.templates import Slot, each_column, prune
from dfschema.logical import nodes
from dfschema.logical.barriers import is_leakproof
from dfschema.logical.nodes import Filter, Join, LogicalPlan, Project
from dfschema.optimizer.estimates import Estimates
from dfschema.optimizer.joins.graph import JoinGraph, is_movable
from dfschema.optimizer.joins.order import ordered
from dfschema.optimizer.predicates import implied_within, rejects_nulls
from dfschema.plan.shapes import SIDES, JoinKind, Side
from dfschema.tree.walk import Recursion, post_order, run

Terms: TypeAlias = list[Expr]

_is_volatile = attrgetter("volatile")
_HAS_TERMS = Filter.bit | Join.bit
_WITHOUT_PADDING = {
    (JoinKind.FULL, Side.LEFT): JoinKind.LEFT,
    (JoinKind.FULL, Side.RIGHT): JoinKind.RIGHT,
    (JoinKind.RIGHT, Side.LEFT): JoinKind.INNER,
    (JoinKind.LEFT, Side.RIGHT): JoinKind.INNER,
}


def push_down_filters(root: LogicalPlan) -> LogicalPlan:
    """Filter(x.a > 1 AND x.k = y.k, Join(x, y)) becomes Join(Filter(x.a > 1, x), y) on x.k = y.k.

    A term crosses an operator that treats alike the rows that it keeps and drops. On the way it
    makes a cross join inner, an outer join inner if it rejects the padding, and a mark join semi or
    anti. Terms keep their order. They stop at limits, shared plans and anything volatile, and one
    that can fail stays behind whatever may be guarding it.
    """
    return run(_Pass().push(root, []))


def _has_terms_to_move(plan: LogicalPlan) -> bool:
    if type(plan) is Join:
        left, right = plan.children
        return (
            Join in (type(left), type(right))
            or Filter in (type(left), type(right))
            or not equated(plan.condition, left.columns, right.columns)
        )
    return type(plan) in (Filter, nodes.Reuse)


def _filtered(plan: LogicalPlan, terms: Iterable[Expr]) -> LogicalPlan:
    unique = dict.fromkeys(terms)
    return Filter(plan, conjoin(unique)) if unique else plan


def _split(terms: Terms, can_cross: Callable[[Expr], object]) -> tuple[Terms, Terms]:
    """The terms that cross, and those that stay."""
    crossing: Terms = []
    staying: Terms = []
    for term in terms:
        crosses = can_cross(term) and not (staying and needs_guard(term))
        (crossing if crosses else staying).append(term)
    return crossing, staying


def _within(columns: ColumnSet) -> Callable[[Expr], bool]:
    return lambda term: term.columns.issubset(columns)


class _Pass:
    def __init__(self) -> None:
        self._shared: dict[int, LogicalPlan] = {}
        self._estimates = Estimates()

    def push(self, plan: LogicalPlan, terms: Terms) -> Recursion[LogicalPlan]:
        """`plan` without the rows that fail `terms`."""
        if not plan.kinds & _HAS_TERMS and not (terms and plan.children):
            return _filtered(plan, terms)
        if not terms and type(plan) is Filter and not plan.input.children:
            return plan
        staying = terms = list(dict.fromkeys(terms))
        crossing: Terms = []
        match plan:
            case _ if not (terms or _has_terms_to_move(plan)) or any(
                map(_is_volatile, plan.evaluated())
            ):
                pass
            case Filter(input, predicate):
                return (yield self.push(input, [*conjuncts(predicate), *terms]))  # type: ignore[no-any-return]
            case Join() if is_movable(plan):
                graph = JoinGraph(plan, terms)
                for each in graph.relations:
                    each.plan = yield self.push(each.plan, each.filters)
                return ordered(graph, self._estimates)
            case Join():
                return (yield from self._join(plan, terms))
            case nodes.Union():
                return (yield from self._union(plan, terms))
            case nodes.Reuse(input):
                if id(input) not in self._shared:
                    self._shared[id(input)] = yield self.push(input, [])
                return _filtered(plan.with_children([self._shared[id(input)]]), terms)
            case nodes.Barrier():
                crossing, staying = _split(terms, is_leakproof)
            case Project(input):
                crossing, staying = _split(_over_input(plan, terms), _within(input.columns))
                if staying:
                    plan = replace(plan, kept=plan.kept | (_read_by(staying) & input.columns))
            case _ if (columns := plan.filterable_columns()) is not None:
                crossing, staying = _split(terms, _within(columns))
        inputs: list[LogicalPlan] = []
        for place, child in enumerate(plan.children):
            inputs.append((yield self.push(child, [] if place else crossing)))
        return _filtered(plan.with_children(inputs), staying)

    def _union(self, plan: nodes.Union, terms: Terms) -> Recursion[LogicalPlan]:
        refs = {e for term in terms for e in post_order(term) if type(e) is ColumnRef}
        inputs = []
        for branch, ids in zip(plan.inputs, plan.sources, strict=True):
            renamed = {r.id: ColumnRef(ids[plan.columns.index(r.id)], r.type, r.name) for r in refs}
            inputs.append((yield self.push(branch, [substitute(t, renamed) for t in terms])))
        return plan.with_children(inputs)

    def _join(self, plan: Join, terms: Terms) -> Recursion[LogicalPlan]:
        """One that must stay where it is, unless the terms make it another kind."""
        if plan.mark is not None and (decided := _decide_mark(plan, terms)) is not None:
            return (yield self.push(*decided))  # type: ignore[no-any-return]
        kind = plan.kind
        for side, child in zip(SIDES, plan.children, strict=True):
            if (kind, side) in _WITHOUT_PADDING and any(
                rejects_nulls(t, child.columns) for t in terms
            ):
                kind = _WITHOUT_PADDING[kind, side]

        if kind is not plan.kind:
            return (yield self.push(replace(plan, kind=kind), terms))  # type: ignore[no-any-return]
        condition = list(conjuncts(plan.condition))
        # A filter holds of the rows of a side that is never padded, and a condition may drop those
        # of a side whose unmatched rows are dropped anyway.
        pushed: list[Terms] = [[], []]
        for side, child in zip(SIDES, plan.children, strict=True):
            if not kind.keeps_unmatched(side):
                pushed[side], condition = _split_for(child, condition)
            if terms and kind.shows(side) and not kind.pads(side):
                guards = condition if kind in (JoinKind.SEMI, JoinKind.ANTI) else []
                from_above, terms = _split_for(child, terms, guards)
                pushed[side] += from_above

        left = yield self.push(plan.left, pushed[Side.LEFT])
        right = yield self.push(plan.right, pushed[Side.RIGHT])
        if condition == [plan.condition]:
            return _filtered(plan.with_children([left, right]), terms)
        joined = Join(left, right, kind, conjoin(dict.fromkeys(condition)), plan.mark, plan.test)
        return _filtered(joined, terms)


def _split_for(side: LogicalPlan, terms: Terms, guards: Iterable[Expr] = ()) -> tuple[Terms, Terms]:
    """The terms for one side of a join, with what the others imply of it, and those others.

    Here only an earlier term on the same columns counts as a guard, or hardly any would cross.
    """
    crossing: Terms = []
    staying: Terms = []
    for term in terms:
        crosses = term.columns.issubset(side.columns) and not casts_string(term)
        if crosses and needs_guard(term):
            crosses = all(
                term.columns.isdisjoint(earlier.columns) for earlier in (*guards, *staying)
            )
        (crossing if crosses else staying).append(term)
    for term in staying:
        if (implied := implied_within(term, side.columns)) and not casts_string(term):
            crossing.append(implied)
    return crossing, staying


def _decide_mark(join: Join, terms: Terms) -> tuple[LogicalPlan, Terms] | None:
    """A filter on the mark makes a semi or an anti join. NOT IN must still tell NULL from false."""
    assert join.mark is not None
    for position, term in enumerate(terms):
        match term:
            case ColumnRef(join.mark.id):
                kind, mark = JoinKind.SEMI, TRUE
            case Call("not", (ColumnRef(join.mark.id),)) if join.test is None:
                kind, mark = JoinKind.ANTI, FALSE
            case _:
                continue
        condition = conjoin([*conjuncts(join.condition), *filter(None, [join.test])])
        decided = Join(join.left, join.right, kind, condition)
        rest = terms[:position] + terms[position + 1 :]
        return Project(decided, decided.columns, (Computed(join.mark, mark),)), rest
    return None


def _over_input(plan: Project, terms: Terms) -> Terms:
    """Only copies and constants are put in their columns' places, so nothing is computed twice."""
    read = prune(plan.computed, _read_by(terms))
    copies = [each for each in read if isinstance(each.expr, ColumnRef | Literal | Slot)]
    simple = {column.id: expr for column, expr in each_column(copies)}
    if not simple:
        return terms
    rewritten: Terms = []
    for term in terms:
        changed = substitute(term, simple)
        rewritten += [term] if changed is term else conjuncts(simplify_expression(changed))
    return rewritten


def _read_by(terms: Terms) -> ColumnSet:
    return ColumnSet.concat([term.columns for term in terms])
