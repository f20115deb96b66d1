"""Collects the subqueries in the expressions of one query block, and places their operators."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from dfschema._runs import ColumnSet
from dfschema.expr import build
from dfschema.expr.nodes import ColumnRef, Computed, Expr
from dfschema.expr.rewrite import conjuncts, needs_guard
from dfschema.logical.correlation import correlation
from dfschema.logical.ids import ColumnIds
from dfschema.logical.nodes import Apply, Filter, LogicalPlan, Project
from dfschema.plan.base import NO_COLUMNS, ids_of
from dfschema.types import BOOLEAN


def _unchanged(apply: Apply) -> Apply:
    return apply


class _Pending(NamedTuple):
    plan: LogicalPlan
    results: tuple[Computed, ...]
    mark: ColumnRef | None = None
    test: Expr | None = None


class Applies:
    """A subquery's `Apply` enters the plan just beneath the first operator that reads it."""

    __slots__ = ("_ids", "_pending")

    def __init__(self, ids: ColumnIds) -> None:
        self._ids = ids
        self._pending: dict[int, _Pending] = {}

    def __bool__(self) -> bool:
        return bool(self._pending)

    def add_values(self, plan: LogicalPlan, columns: list[ColumnRef]) -> list[ColumnRef]:
        """The columns that will hold those of the one row of `plan`."""
        results = tuple(Computed(self._ids.column(each.type, each.name), each) for each in columns)
        self._pending[results[0].column.id] = _Pending(plan, results)
        return [column for column, _ in results]

    def add_mark(self, plan: LogicalPlan, name: str, test: Expr | None) -> ColumnRef:
        """The column that will tell whether `plan` has a row that passes `test`."""
        mark = self._ids.column(BOOLEAN, name)
        self._pending[mark.id] = _Pending(plan, (), mark, test)
        return mark

    def reads_any(self, expr: Expr) -> bool:
        """Whether `expr` reads a subquery that is not yet in the plan."""
        return bool(self._pending) and not expr.columns.isdisjoint(self._results())

    def reads(self) -> ColumnSet:
        """All that the subqueries which are not yet in the plan read of the rows."""
        pending = self._pending.values()
        tests = (each.test.columns for each in pending if each.test is not None)
        outer = ColumnSet([ref.id for each in pending for ref in correlation(each.plan)])
        return ColumnSet.concat([outer, *tests])

    def _results(self) -> ColumnSet:
        return ColumnSet.concat(map(_columns, self._pending.values()))

    def filter(
        self, plan: LogicalPlan, predicate: Expr, prepare: Callable[[Apply], Apply] = _unchanged
    ) -> LogicalPlan:
        """The terms without a subquery go beneath those with, to spare them rows.

        So do those without a template, which a projection has to compute.
        """
        if not (predicate.width or self.reads_any(predicate)):
            return Filter(plan, predicate)
        terms = conjuncts(predicate)
        earlier: list[Expr] = []
        later: list[Expr] = []
        for term in terms:
            waits = term.width or self.reads_any(term) or (later and needs_guard(term))
            (later if waits else earlier).append(term)
        if earlier:
            plan = Filter(plan, build.conjoin(earlier))
        for term in later:
            plan = self.apply_to(plan, [term], prepare)
            if term.width:
                passes = Computed(self._ids.column(BOOLEAN, "passes"), term)
                plan, term = Project(plan, plan.columns, (passes,)), passes.column
            plan = Filter(plan, term)
        return plan

    def apply_to(
        self,
        plan: LogicalPlan,
        exprs: Iterable[Expr],
        prepare: Callable[[Apply], Apply] = _unchanged,
    ) -> LogicalPlan:
        """`plan` with the subqueries that `exprs` read, and those that their operands do."""
        if not self._pending:
            return plan
        needed = ColumnSet.concat([expr.columns for expr in exprs])
        due = []
        for key, pending in reversed(list(self._pending.items())):
            if not needed.isdisjoint(_columns(pending)):
                due.append(self._pending.pop(key))
                needed |= NO_COLUMNS if pending.test is None else pending.test.columns
        for pending in reversed(due):
            plan = prepare(Apply(plan, *pending))
        return plan


def _columns(pending: _Pending) -> ColumnSet:
    return ids_of(pending.results) if pending.mark is None else ColumnSet([pending.mark.id])
