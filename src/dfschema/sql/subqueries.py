"""Binds the subqueries in the expressions of one query block."""

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, NamedTuple

from sqlglot import exp

from dfschema._runs import ColumnSet
from dfschema.errors import PlanError, UnsupportedError
from dfschema.expr import build
from dfschema.expr.aggregates import aggregate_call
from dfschema.expr.nodes import BOOLEAN, FALSE, NULL, ColumnRef, Computed, Expr
from dfschema.expr.rewrite import conjuncts, wants_guard
from dfschema.logical.nodes import Aggregate, Apply, Filter, LogicalPlan
from dfschema.logical.plan import NO_COLUMNS, ids_of
from dfschema.sql.statement import Consequence

if TYPE_CHECKING:
    from dfschema.sql.expressions import ExpressionBinder

_OPPOSITE = {"=": "<>", "<>": "=", "<": ">=", "<=": ">", ">": "<=", ">=": "<"}


def _unchanged(apply: Apply) -> Apply:
    return apply


class _Pending(NamedTuple):
    plan: LogicalPlan
    results: tuple[Computed, ...]
    mark: ColumnRef | None = None
    test: Expr | None = None


class Subqueries:
    """A subquery binds to the columns that will hold its result.

    Its `Apply` enters the plan just beneath the first operator that reads one of them.
    """

    def __init__(self, binder: "ExpressionBinder") -> None:
        self._binder = binder
        self._pending: dict[int, _Pending] = {}

    def exists(self, node: exp.Expr) -> Expr:
        plan = self._binder.subquery(node).plan
        return self._marked(plan, "EXISTS", None)

    def scalar(self, node: exp.Expr) -> Expr:
        plan, column = self._one_column(node)
        return self._values(plan, [column])[0]

    def any(self, operator: str, operand: exp.Expr, node: exp.Expr) -> Expr:
        """`operand operator ANY (node)`. IN is `= ANY`."""
        if type(operand) is exp.Tuple:
            raise UnsupportedError("a row value is not supported before a subquery")
        if operator not in _OPPOSITE:
            raise UnsupportedError("ANY and ALL are supported only after a comparison")
        probe = self._binder.bind(operand)
        plan, column = self._one_column(node)
        test = build.call(operator, probe, column)
        if operator != "=":
            return self._any_by_extremes(operator, plan, *test.children)
        mark = self._marked(plan, "IN", test)
        self._binder.derive(mark, probe)
        return mark

    def all(self, operator: str, operand: exp.Expr, node: exp.Expr) -> Expr:
        return build.call("not", self.any(_OPPOSITE.get(operator, ""), operand, node))

    def _any_by_extremes(self, operator: str, plan: LogicalPlan, probe: Expr, value: Expr) -> Expr:
        """If some value passes, the least or the greatest does. Else a NULL leaves it unknown."""
        ids = self._binder.statement.ids
        arguments = [("min", [value]), ("max", [value]), ("count", [value]), ("count", [])]
        calls = (aggregate_call(name, args) for name, args in arguments)
        computed = tuple(Computed(ids.column(call.type, call.name), call) for call in calls)
        summary = Aggregate(plan, NO_COLUMNS, computed)
        least, greatest, known, rows = self._values(summary, [column for column, _ in computed])
        extremes = {"<": [greatest], ">": [least]}.get(operator.rstrip("="), [least, greatest])
        passes = [build.call(operator, probe, extreme) for extreme in extremes]
        has_null = build.case([(build.call("<", known, rows), NULL)], FALSE)
        is_empty = build.call("=", rows, build.number("0"))
        return build.case([(is_empty, FALSE)], build.disjoin([*passes, has_null]))

    def _one_column(self, node: exp.Expr) -> tuple[LogicalPlan, ColumnRef]:
        relation = self._binder.subquery(node)
        if relation.scope.unknown:
            raise Consequence
        if len(relation.scope.ids) != 1:
            raise PlanError(f"the subquery gives {len(relation.scope.ids)} columns, and not one")
        return relation.plan, relation.scope.ref(0)

    def _values(self, plan: LogicalPlan, columns: list[ColumnRef]) -> list[ColumnRef]:
        ids = self._binder.statement.ids
        results = tuple(Computed(ids.column(each.type, each.name), each) for each in columns)
        self._pending[results[0].column.id] = _Pending(plan, results)
        return [column for column, _ in results]

    def _marked(self, plan: LogicalPlan, name: str, test: Expr | None) -> ColumnRef:
        mark = self._binder.statement.ids.column(BOOLEAN, name)
        self._pending[mark.id] = _Pending(plan, (), mark, test)
        return mark

    def reads_any(self, expr: Expr) -> bool:
        """Whether `expr` reads a subquery that is not yet in the plan."""
        return bool(self._pending) and not expr.columns.isdisjoint(self._results())

    def _results(self) -> ColumnSet:
        return ColumnSet.concat(map(_columns, self._pending.values()))

    def filter(
        self, plan: LogicalPlan, predicate: Expr, prepare: Callable[[Apply], Apply] = _unchanged
    ) -> LogicalPlan:
        """The terms without a subquery go beneath those with, to spare them rows."""
        if not self.reads_any(predicate):
            return Filter(plan, predicate)
        terms = conjuncts(predicate)
        earlier: list[Expr] = []
        later: list[Expr] = []
        for term in terms:
            waits = self.reads_any(term) or (later and wants_guard(term))
            (later if waits else earlier).append(term)
        if earlier:
            plan = Filter(plan, build.conjoin(earlier))
        for term in later:
            plan = Filter(self.apply_to(plan, [term], prepare), term)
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
