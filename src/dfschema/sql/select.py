"""Binds the clauses of one SELECT, in the order in which they take effect."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from sqlglot import exp

from dfschema._runs import ColumnSet
from dfschema.errors import GroupingError, PlanError, UnsupportedError
from dfschema.expr import build
from dfschema.expr.aggregates import window_call
from dfschema.expr.nodes import TRUE, ColumnRef, Computed, Expr, Frame, SortKey
from dfschema.expr.rewrite import replace
from dfschema.logical.correlation import correlation
from dfschema.logical.nodes import Apply, Filter, LogicalPlan, Project, Sort, Window
from dfschema.logical.plan import NO_COLUMNS
from dfschema.logical.shapes import WindowKeys
from dfschema.sql.expressions import ExpressionBinder
from dfschema.sql.grouping_sets import grouping_sets
from dfschema.sql.keys import KeyColumns
from dfschema.sql.ordering import limited, order_terms, output_or_input, output_position
from dfschema.sql.scope import Relation
from dfschema.sql.select_list import SelectList
from dfschema.sql.set_operations import distinct
from dfschema.sql.syntax import allow_only, without_parentheses
from dfschema.sql.windows import OrderTerm

if TYPE_CHECKING:
    from dfschema.sql.binder import QueryBinder

SELECT_CLAUSES = frozenset(
    {"distinct", "expressions", "where", "group", "having", "windows", "qualify"}
)


def bind_select(
    queries: "QueryBinder", node: exp.Expr, items: list[exp.Expr], source: Relation
) -> Relation:
    """`items` and the clauses of `node`, over `source`, which its FROM clause gave."""
    binder = ExpressionBinder(queries, source.scope, node.args.get("windows") or ())
    outputs = SelectList(binder, items, is_distinct=bool(node.args.get("distinct")))
    plan = _Block(binder, node, outputs).plan(source.plan)
    return Relation(limited(plan, node, queries), binder.grouping.padded(outputs.scope))


class _Block:
    """Binds every expression first, since any of them may add an aggregate or a window."""

    def __init__(self, binder: ExpressionBinder, node: exp.Expr, outputs: SelectList) -> None:
        self._binder = binder
        self._statement = binder.statement
        self._node = node
        self._outputs = outputs
        # A set operation has a flag of the same name.
        self._distinct = node.args.get("distinct") if type(node) is exp.Select else None
        self._knows_keys = True
        self._ungrouped: LogicalPlan | None = None
        """In a block that groups, once it has: the rows that it grouped."""

    def plan(self, plan: LogicalPlan) -> LogicalPlan:
        binder, clauses = self._binder, self._node.args
        grouping, subqueries = binder.grouping, binder.subqueries
        condition: Expr = TRUE
        if where := clauses.get("where"):
            condition = binder.plain_predicate(where.this, "WHERE")
            plan = subqueries.filter(plan, condition)
        # A check goes on past an aggregate in WHERE, which is no sign that the query groups.
        self._knows_keys = bool(clauses.get("group")) or not grouping.is_aggregated(condition)
        if group := clauses.get("group"):
            faults = self._statement.faults
            self._bind_group_by(group)
            self._knows_keys = self._statement.faults == faults
        having = self._bind_having(clauses.get("having"))
        qualify = binder.predicate(clauses["qualify"].this) if clauses.get("qualify") else None
        order = clauses.get("order")
        terms = list(order_terms(order, binder, self._outputs.scope)) if order else []
        distinct_on = self._bind_distinct_on(self._distinct)

        # GROUP BY ALL may find no key, and then by itself groups nothing.
        if grouping.keys or grouping.sets or having is not None or grouping.has_aggregates:
            self._ungrouped = subqueries.apply_to(plan, grouping.expressions())
            plan = grouping.plan(self._ungrouped)
        if having is not None:
            plan = self._filter(plan, having, clauses["having"])
        if binder.windows:
            plan = self._with_subqueries(plan, binder.windows.expressions())
            plan = binder.windows.plan(plan, self._prepare)
        if qualify is not None:
            if not binder.windows and not self._statement.faults:
                error = PlanError("QUALIFY needs a window function, in itself or the select list")
                self._statement.report(error, clauses["qualify"])
            plan = self._filter(plan, qualify, clauses["qualify"])
        return self._select_and_sort(plan, terms, distinct_on)

    def _bind_group_by(self, group: exp.Expr) -> None:
        allow_only(group, ("expressions", "all"))
        if group.args.get("all") is False:
            raise UnsupportedError("GROUP BY DISTINCT is not supported")
        binder, outputs = self._binder, self._outputs

        def add_key(key: Expr) -> ColumnSet:
            binder.require_plain(key, "GROUP BY")
            return binder.grouping.add_key(key)

        def bind_key(node: exp.Expr) -> ColumnSet:
            try:
                position = output_position(node, outputs.scope, "GROUP BY")
                return add_key(binder.bind(node) if position is None else outputs.expr(position))
            except PlanError as error:
                self._statement.report(error, node)
                return NO_COLUMNS

        if not group.args.get("all"):
            binder.grouping.sets = grouping_sets(group.expressions, bind_key)
            return
        allow_only(group, ("all",))
        for key in map(outputs.expr, range(len(outputs.scope.ids))):
            if key.columns and not binder.grouping.is_aggregated(key):
                add_key(key)

    def _bind_having(self, clause: exp.Expr | None) -> Expr | None:
        if clause is None:
            return None
        binder = self._binder
        binder.prefers_aliases = True
        predicate = binder.predicate(clause.this)
        binder.prefers_aliases = False
        if binder.windows.is_windowed(predicate):
            error = GroupingError("a window function is not allowed in HAVING")
            self._statement.report(error, clause)
        return predicate

    def _bind_distinct_on(self, clause: exp.Expr | None) -> list[Expr]:
        if clause is None:
            return []
        allow_only(clause, ("on",))
        nodes = map(
            without_parentheses, clause.args["on"].expressions if clause.args.get("on") else ()
        )
        binder, outputs = self._binder, self._outputs.scope
        return [key for n in nodes for key in output_or_input(n, binder, outputs, "DISTINCT ON")]

    def _prepare(self, expr: Expr, node: exp.Expr) -> Expr:
        """`expr` as it is computed after any grouping."""
        if self._ungrouped is not None:
            expr = self._binder.grouping.lift(expr)
            self._require_grouped(expr.columns, node)
        return expr

    def _require_grouped(self, columns: ColumnSet, node: exp.Expr) -> None:
        if self._ungrouped is not None and self._knows_keys:
            self._binder.grouping.require_grouped(columns, self._ungrouped, node)

    def _prepare_subquery(self, apply: Apply) -> Apply:
        if self._ungrouped is None:
            return apply
        outer = ColumnSet([ref.id for ref in correlation(apply.subquery)])
        self._require_grouped(outer, self._node)
        if apply.test is None:
            return apply
        probe, value = apply.test.children
        test = apply.test.with_children([self._prepare(probe, self._node), value])
        return Apply(apply.input, apply.subquery, apply.results, apply.mark, test)

    def _with_subqueries(self, plan: LogicalPlan, exprs: Iterable[Expr]) -> LogicalPlan:
        return self._binder.subqueries.apply_to(plan, exprs, self._prepare_subquery)

    def _filter(self, plan: LogicalPlan, predicate: Expr, node: exp.Expr) -> LogicalPlan:
        predicate = self._prepare(predicate, node)
        return self._binder.subqueries.filter(plan, predicate, self._prepare_subquery)

    def _select_and_sort(
        self, plan: LogicalPlan, terms: list[OrderTerm], distinct_on: list[Expr]
    ) -> LogicalPlan:
        node, scope, ids = self._node, self._outputs.scope, self._statement.ids
        outputs = ColumnSet(scope.ids)
        self._require_grouped(outputs, node)
        computed = [
            Computed(column, self._prepare(expr, node))
            for column, expr in self._outputs.computed.values()
        ]
        values = [self._prepare(term.value, node.args["order"]) for term in terms]
        distinct_on = [self._prepare(key, node) for key in distinct_on]
        used = (*self._outputs.named, *(expr for _, expr in computed), *values, *distinct_on)
        plan = self._with_subqueries(plan, used)
        if self._distinct and not distinct_on:
            plan = distinct(
                Relation(_project(plan, outputs, computed), scope), ids, "DISTINCT"
            ).plan
            values = [_over_outputs(value, computed, outputs) for value in values]
            computed = []
        if not terms and not distinct_on:
            return _project(plan, outputs, computed)

        keys = KeyColumns(ids, "ORDER BY")
        ordering = tuple(
            SortKey(keys.column(v), *t[1:]) for v, t in zip(values, terms, strict=True)
        )
        window = WindowKeys(tuple(map(keys.column, distinct_on)), ordering)
        computed += [Computed(column, key) for key, column in keys.computed.items()]
        plan = _project(plan, outputs | window.columns, computed)
        if distinct_on:
            plan = self._first_of_each(plan, window)
        return Sort(plan, ordering) if ordering else plan

    def _first_of_each(self, plan: LogicalPlan, window: WindowKeys) -> LogicalPlan:
        call = window_call("row_number", [], Frame())
        number = self._statement.ids.column(call.type, call.name)
        numbered = Window(plan, window, (Computed(number, call),))
        return Filter(numbered, build.call("=", number, build.number("1")))


def _project(plan: LogicalPlan, needed: ColumnSet, computed: list[Computed]) -> LogicalPlan:
    return plan if needed == plan.columns else Project(plan, needed & plan.columns, tuple(computed))


def _over_outputs(key: Expr, computed: list[Computed], outputs: ColumnSet) -> Expr:
    """After DISTINCT, a sort key has only the outputs to go by."""
    columns: dict[Expr, ColumnRef] = {expr: column for column, expr in computed if expr.columns}
    key = key if key.columns.issubset(outputs) else replace(key, columns)
    if not key.columns.issubset(outputs):
        raise UnsupportedError("with DISTINCT, ORDER BY is supported only on the selected values")
    return key
