"""Binds the clauses of one SELECT, in the order in which they take effect."""

from sqlglot import exp

from dfschema._runs import ColumnSet
from dfschema.errors import GroupingError, PlanError, UnsupportedError
from dfschema.expr.nodes import ColumnRef, Computed, Expr, SortKey
from dfschema.expr.rewrite import replace
from dfschema.logical.nodes import Aggregate, Filter, LogicalPlan, Project, Sort
from dfschema.logical.plan import ids_of
from dfschema.sql.expressions import ExpressionBinder
from dfschema.sql.keys import KeyColumns
from dfschema.sql.ordering import limited, order_terms, output_position
from dfschema.sql.scope import Relation
from dfschema.sql.select_list import SelectList
from dfschema.sql.statement import Statement
from dfschema.sql.syntax import allow_only, without_parentheses
from dfschema.sql.windows import OrderTerm

SELECT_CLAUSES = frozenset(
    {"distinct", "expressions", "where", "group", "having", "windows", "qualify"}
)


def bind_select(
    statement: Statement, node: exp.Expr, items: list[exp.Expr], source: Relation
) -> Relation:
    """`items` and the clauses of `node`, over `source`, which its FROM clause gave."""
    return _Block(statement, node, items, source).relation()


class _Block:
    """Binds every expression first, since any of them may add an aggregate or a window."""

    def __init__(
        self, statement: Statement, node: exp.Expr, items: list[exp.Expr], source: Relation
    ) -> None:
        self._statement = statement
        self._node = node
        self._source = source.plan
        binder = self._binder = ExpressionBinder(
            statement, source.scope, node.args.get("windows") or ()
        )
        self._outputs = SelectList(binder, items)
        self._is_grouped = False

    def relation(self) -> Relation:
        binder, clauses = self._binder, self._node.args
        plan = self._source
        if where := clauses.get("where"):
            plan = Filter(plan, binder.plain_predicate(where.this, "WHERE"))
        if group := clauses.get("group"):
            self._bind_group_by(group)
        having = self._bind_having(clauses.get("having"))
        qualify = binder.predicate(clauses["qualify"].this) if clauses.get("qualify") else None
        order = clauses.get("order")
        terms = list(order_terms(order, binder, self._outputs.scope)) if order else []

        # GROUP BY ALL may find no key, and then by itself groups nothing.
        has_groups = bool(binder.grouping.keys or (group and group.expressions))
        self._is_grouped = has_groups or having is not None or binder.grouping.has_aggregates
        if self._is_grouped:
            plan = binder.grouping.plan(plan)
        if having is not None:
            plan = Filter(plan, self._prepare(having, clauses["having"]))
        if binder.windows:
            plan = binder.windows.plan(plan, self._prepare)
        if qualify is not None:
            if not binder.windows:
                error = PlanError("QUALIFY needs a window function, in itself or the select list")
                raise self._statement.locate(error, clauses["qualify"])
            plan = Filter(plan, self._prepare(qualify, clauses["qualify"]))
        plan = self._select_and_sort(plan, terms)
        return Relation(limited(plan, self._node, self._statement), self._outputs.scope)

    def _bind_group_by(self, group: exp.Expr) -> None:
        allow_only(group, ("expressions", "all"))
        binder, outputs = self._binder, self._outputs
        if group.args.get("all"):
            for key in map(outputs.expr, range(len(outputs.scope.ids))):
                if key.columns and not binder.grouping.is_aggregated(key):
                    binder.require_plain(key, "GROUP BY")
                    binder.grouping.add_key(key)
        for item in map(without_parentheses, group.expressions):
            for node in item.expressions if type(item) is exp.Tuple else [item]:
                try:
                    position = output_position(node, outputs.scope, "GROUP BY")
                    key = binder.bind(node) if position is None else outputs.expr(position)
                    binder.require_plain(key, "GROUP BY")
                    binder.grouping.add_key(key)
                except PlanError as error:
                    raise self._statement.locate(error, node) from None

    def _bind_having(self, clause: exp.Expr | None) -> Expr | None:
        if clause is None:
            return None
        binder = self._binder
        binder.prefers_aliases = True
        predicate = binder.predicate(clause.this)
        binder.prefers_aliases = False
        if binder.windows.is_windowed(predicate):
            error = GroupingError("a window function is not allowed in HAVING")
            raise self._statement.locate(error, clause)
        return predicate

    def _prepare(self, expr: Expr, node: exp.Expr) -> Expr:
        """`expr` as it is computed after any grouping."""
        if self._is_grouped:
            grouping = self._binder.grouping
            expr = grouping.lift(expr)
            grouping.require_grouped(expr.columns, self._source, node)
        return expr

    def _select_and_sort(self, plan: LogicalPlan, terms: list[OrderTerm]) -> LogicalPlan:
        node, outputs = self._node, ColumnSet(self._outputs.scope.ids)
        computed = [
            Computed(column, self._prepare(expr, node))
            for column, expr in self._outputs.computed.values()
        ]
        if self._is_grouped:
            self._binder.grouping.require_grouped(outputs, self._source, node)
        values = [self._prepare(term.value, node.args["order"]) for term in terms]
        if distinct := node.args.get("distinct"):
            allow_only(distinct, ())
            plan = self._distinct(_project(plan, outputs, computed))
            values = [_over_outputs(value, computed, outputs) for value in values]
            computed = []

        keys = KeyColumns(self._statement.ids, "ORDER BY")
        ordering = tuple(
            SortKey(keys.column(v), *t[1:]) for v, t in zip(values, terms, strict=True)
        )
        computed += [Computed(column, key) for key, column in keys.computed.items()]
        plan = _project(plan, outputs | ids_of(ordering), computed)
        return Sort(plan, ordering) if ordering else plan

    def _distinct(self, plan: LogicalPlan) -> LogicalPlan:
        keys = KeyColumns(self._statement.ids, "DISTINCT")
        scope = self._outputs.scope
        for position in range(len(scope.ids)):
            keys.column(scope.ref(position))
        return Aggregate(plan, plan.columns)


def _project(plan: LogicalPlan, needed: ColumnSet, computed: list[Computed]) -> LogicalPlan:
    return plan if needed == plan.columns else Project(plan, needed & plan.columns, tuple(computed))


def _over_outputs(key: Expr, computed: list[Computed], outputs: ColumnSet) -> Expr:
    """After DISTINCT, a sort key has only the outputs to go by."""
    columns: dict[Expr, ColumnRef] = {expr: column for column, expr in computed if expr.columns}
    key = key if key.columns.issubset(outputs) else replace(key, columns)
    if not key.columns.issubset(outputs):
        raise UnsupportedError("with DISTINCT, ORDER BY is supported only on the selected values")
    return key
