"""Binds GROUP BY and the aggregates of one query block."""

from typing import TYPE_CHECKING

from sqlglot import exp

from dfschema._runs import ColumnSet
from dfschema.errors import GroupingError, PlanError
from dfschema.expr.aggregates import aggregate_call
from dfschema.expr.display import output_name
from dfschema.expr.nodes import AggregateCall, ColumnRef, Computed, Expr, Literal
from dfschema.expr.rewrite import replace
from dfschema.logical.nodes import Aggregate, LogicalPlan
from dfschema.logical.plan import NO_COLUMNS
from dfschema.sql.keys import KeyColumns
from dfschema.sql.statement import Statement
from dfschema.text import quoted

if TYPE_CHECKING:
    from dfschema.sql.calls import CallSyntax
    from dfschema.sql.expressions import ExpressionBinder


class Grouping:
    """An aggregate binds to the column that will hold its result. Equal ones share a column."""

    def __init__(self, statement: Statement) -> None:
        self._statement = statement
        self._aggregates: dict[AggregateCall, ColumnRef] = {}
        self._results: set[int] = set()
        self._keys = KeyColumns(statement.ids, "GROUP BY")
        self.keys = NO_COLUMNS
        self.depth = 0
        """How many aggregates the expression that is being bound is inside."""

    @property
    def has_aggregates(self) -> bool:
        return bool(self._aggregates)

    def bind_aggregate(self, call: "CallSyntax", binder: "ExpressionBinder") -> ColumnRef:
        if call.ignore_nulls:
            raise PlanError(f"{call.name} does not take IGNORE NULLS")
        self.depth += 1
        try:
            args = [binder.bind(arg) for arg in call.args]
            where = None if call.where is None else binder.predicate(call.where)
        finally:
            self.depth -= 1
        bound = aggregate_call(call.name, args, distinct=call.distinct, where=where)
        binder.require_plain(bound, "an aggregate")
        if bound not in self._aggregates:
            column = self._statement.ids.column(bound.type, output_name(bound))
            self._aggregates[bound] = column
            self._results.add(column.id)
        return self._aggregates[bound]

    def is_aggregated(self, expr: Expr) -> bool:
        return bool(self._results) and not self._results.isdisjoint(expr.columns)

    def add_key(self, expr: Expr) -> None:
        self.keys |= ColumnSet([self._keys.column(expr).id])

    def plan(self, input: LogicalPlan) -> LogicalPlan:
        aggregates = tuple(Computed(column, call) for call, column in self._aggregates.items())
        return Aggregate(self._keys.add_to(input), self.keys, aggregates)

    def lift(self, expr: Expr) -> Expr:
        """`expr` over the groups: each part that is a computed key becomes that key's column."""
        keys = self._keys.computed
        if expr in keys:
            return keys[expr]
        return replace(expr, {key: keys[key] for key in keys if type(key) is not Literal})

    def require_grouped(self, columns: ColumnSet, input: LogicalPlan, node: exp.Expr) -> None:
        """Raises if any of `columns` belongs to the rows of `input`, and is no key."""
        if ungrouped := (columns & input.columns) - self.keys:
            name = input.ref(ungrouped[0]).name
            error = GroupingError(f"column {quoted(name)} must be in GROUP BY or in an aggregate")
            raise self._statement.locate(error, _mention(node, name))


def _mention(node: exp.Expr, name: str) -> exp.Expr:
    """The first use of the column `name` in `node` that is outside any call, or else any use."""
    uses = [
        each
        for each in node.dfs()
        if type(each) is exp.Column and each.name.lower() == name.lower()
    ]
    return next(
        (each for each in uses if not each.find_ancestor(exp.Func)), uses[0] if uses else node
    )
