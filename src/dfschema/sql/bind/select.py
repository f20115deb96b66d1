"""Binds the clauses of one SELECT, in the order in which they take effect."""

from collections.abc import Iterable, Sequence
from functools import partial

from dfschema._runs import ColumnList, ColumnSet
from dfschema.errors import GroupingError, PlanError, UnsupportedError
from dfschema.expr import build
from dfschema.expr.aggregate_nodes import Frame
from dfschema.expr.aggregates import window_call
from dfschema.expr.nodes import TRUE, Call, Computed, Expr, SortKey
from dfschema.expr.rewrite import conjuncts, replace
from dfschema.expr.templates import (
    Definition,
    define,
    defined_ids,
    each_column,
    expand_overlapping,
    written_out,
)
from dfschema.logical.correlation import correlation
from dfschema.logical.nodes import (
    Aggregate,
    Apply,
    Filter,
    LogicalPlan,
    Project,
    Scan,
    Sort,
    Window,
)
from dfschema.plan.base import NO_COLUMNS
from dfschema.plan.shapes import WindowKeys
from dfschema.schema.views import as_nullable
from dfschema.sql.bind.context import Clause, Context
from dfschema.sql.bind.dialect.collation import note_labels, require_distinct_labels, sort_key
from dfschema.sql.bind.expansion import condition
from dfschema.sql.bind.grouping_sets import grouping_sets
from dfschema.sql.bind.keys import KeyColumns, OrderTerm
from dfschema.sql.bind.limits import sampled
from dfschema.sql.bind.ordering import order_terms, output_or_input, output_position
from dfschema.sql.bind.scope import Relation, Scope, qualifier_of
from dfschema.sql.bind.select_list import SelectList
from dfschema.sql.bind.set_operations import distinct
from dfschema.sql.bind.statement import Statement
from dfschema.sql.syntax import tree
from dfschema.tree.walk import post_order


def bind_select(
    context: Context, node: tree.Select, source: Relation, order_by: Sequence[tree.OrderTerm]
) -> Relation:
    """The clauses of `node` over `source`, which its FROM clause gave."""
    if node.sample is not None:
        source = sampled(context, source, node.sample)
    if source.scope.order is not None:
        source = Relation(source.plan, _for_stars(context.statement, source.scope, node))
    clause = context.clause(source.scope)
    for window in node.windows:
        clause.block.windows.define(window)
    # After DISTINCT, ORDER BY finds its aggregates among the outputs by their definitions.
    outputs = SelectList(clause, node, in_bulk=not (node.distinct and order_by))
    if context.statement.origin.by_record and context.statement.origin.rules.folds_constants:
        note_labels(context.statement, outputs.definitions)
    if not (order_by or _has_clauses(node) or clause.block.has_operators):
        plan = _project(source.plan, ColumnSet(outputs.scope.ids), outputs.definitions)
        return Relation(plan, outputs.scope, partial(_spelled, node, outputs.scope))
    plan = _Planner(node, order_by, outputs).plan(source.plan)
    scope = clause.block.grouping.padded(outputs.scope)
    return Relation(plan, scope, partial(_spelled, node, scope))


def _for_stars(statement: Statement, scope: Scope, node: tree.Select) -> Scope:
    """Outside Spark, `t.*` keeps the order of `t`, whatever USING has done to that of `*`."""
    if statement.origin.rules.name == "spark":
        return scope.reordered()
    values = [each.value for each in node.items if type(each) is tree.Item]
    stars = {bool(each.qualifier) for each in values if type(each) is tree.Star}
    if len(stars) > 1:
        statement.faults.cannot_run(UnsupportedError("* beside t.* is not supported after USING"))
    return scope if True in stars else scope.reordered()


def _has_clauses(node: tree.Select) -> bool:
    picks_rows = node.where or node.having or node.qualify or node.distinct or node.distinct_on
    return bool(picks_rows or node.group_by or node.group_by_all)


def _spelled(select: tree.Select, outputs: Scope, key: tree.Expression) -> int | None:
    if type(key) is tree.Column and len(key.parts) <= 4:
        found = outputs.matches(key.parts[-1], qualifier_of(key.parts[:-1]))
        if len(found) == 1:
            return found[0]
    items = [each for each in select.items if type(each) is tree.Item]
    if not len(items) == len(select.items) == len(outputs.ids):
        return None
    return next((i for i, each in enumerate(items) if repr(each.value) == repr(key)), None)


class _Planner:
    """Binds every expression first, since any of them may add an aggregate or a window."""

    def __init__(
        self, node: tree.Select, order_by: Sequence[tree.OrderTerm], outputs: SelectList
    ) -> None:
        self._node = node
        self._order_by = order_by
        self._outputs = outputs
        self._clause = outputs.clause
        self._block = outputs.clause.block
        self._statement = outputs.clause.statement
        self._knows_keys = True
        self._ungrouped: LogicalPlan | None = None
        """In a block that groups, once it has: the rows that it grouped."""

    def plan(self, plan: LogicalPlan) -> LogicalPlan:
        node, clause, outputs = self._node, self._clause, self._outputs.scope
        grouping, windows, applies = self._block.grouping, self._block.windows, self._block.applies
        unnests, origin = self._block.unnests, self._statement.origin
        if node.where is not None:
            where = clause.plain(condition(clause, node.where), node.where, "WHERE")
            plan = applies.filter(plan, where)
            # A check goes on past an aggregate in WHERE, which is no sign that the query groups.
            self._knows_keys = not grouping.is_aggregated(where)
        if node.group_by or node.group_by_all:
            faults = self._statement.faults.count
            self._bind_group_by()
            self._knows_keys = self._statement.faults.count == faults
        having = None if node.having is None else self._bind_having(node.having)
        qualify = None if node.qualify is None else self._in("QUALIFY").predicate(node.qualify)
        terms = (
            list(order_terms(self._in("ORDER BY"), self._order_by, outputs))
            if self._order_by
            else []
        )
        if origin.by_record and origin.rules.folds_constants:
            terms = self._collated(terms)
        distinct_on: list[Expr] = []
        for key in node.distinct_on:
            distinct_on += output_or_input(clause, key, outputs, "DISTINCT ON")

        # GROUP BY ALL may find no key, and then by itself groups nothing.
        is_where = origin.rules.filters_by_having and (origin.by_record or self._statement.is_check)
        if grouping.keys or grouping.sets or grouping.has_aggregates or (having and not is_where):
            if unnests:
                plan = unnests.plan(plan, self._prepare_lists, only_for=grouping.expressions())
            above = [*(t.value for t in terms), *distinct_on, having or TRUE, qualify or TRUE]
            self._allow_ungrouped(plan, above)
            self._ungrouped = applies.apply_to(plan, grouping.expressions())
            plan = grouping.plan(self._ungrouped)
        if having is not None:
            plan = self._filter(plan, having, node.having or node)
        if windows:
            if any(map(unnests.is_awaited_by, windows.expressions())):
                raise PlanError("unnest is not allowed in a window function")
            plan = windows.plan(self._with_subqueries(plan, windows.expressions()), self._prepare)
        if qualify is not None:
            if not windows and not self._statement.faults.count:
                error = PlanError("QUALIFY needs a window function, in itself or the select list")
                self._statement.report(error, node.qualify or node)
            plan = self._filter(plan, qualify, node.qualify or node)
        if unnests:
            if any(map(unnests.is_awaited_by, (having or TRUE, qualify or TRUE))):
                raise PlanError("unnest is not allowed in HAVING or QUALIFY")
            plan = unnests.plan(plan, self._prepare_lists)
        return self._select_and_sort(plan, terms, distinct_on)

    def _collated(self, terms: list[OrderTerm]) -> list[OrderTerm]:
        if self._node.distinct or self._node.group_by:
            require_distinct_labels(self._statement, self._outputs.scope.ids)
        defined: dict[Expr, Expr] = {
            e.column: e.expr for e in self._outputs.definitions if type(e) is Computed
        }
        keys = (sort_key(self._clause, replace(e.value, defined), e.node) for e in terms)
        return [
            term._replace(value=key or term.value) for term, key in zip(terms, keys, strict=True)
        ]

    def _in(self, place: str) -> Clause:
        origin, clause = self._statement.origin, self._clause
        if origin.rules.outputs_settle_names:
            clause = clause._replace(find_output=self._outputs.find_output)
        if place in (origin.rules.aliases_first if origin.follows_dialect else ("HAVING",)):
            return clause._replace(prefers_aliases=place)
        return clause

    def _allow_ungrouped(self, plan: LogicalPlan, above: list[Expr]) -> None:
        """Gives a value in each group to the columns that are read after grouping, if they may."""
        block, allowed = self._block, self._statement.origin.rules.ungrouped
        has_keys = self._statement.has_keyed_table or plan.kinds & Aggregate.bit
        is_lenient = self._statement.is_check and not self._statement.origin.rules.is_duckdb
        if allowed == "none" or not (has_keys or allowed == "any" or is_lenient):
            return
        scope = self._outputs.scope
        above += [*(expr for _, expr in self._outputs.definitions), *block.windows.expressions()]
        read = ColumnSet.concat([scope.ids, *(block.grouping.lift(e).columns for e in above)])
        ungrouped = ((read | block.applies.reads()) & plan.columns) - block.grouping.keys
        if ungrouped and has_keys:
            block.grouping.add_determined(ungrouped, plan)
        if ungrouped and is_lenient and len(block.grouping.sets) <= 1:
            block.grouping.keys |= ungrouped & _fixed_as_written(
                self._statement, plan, block.grouping.keys
            )
        if allowed == "any" and (bare := ungrouped - block.grouping.keys):
            ids = {id: block.grouping.add_bare(plan.ref(id)).columns[0] for id in bare}
            renumbered = ColumnList([ids.get(id, id) for id in scope.ids])
            self._outputs.scope = Scope(
                as_nullable(scope.schema), renumbered, unknown=scope.unknown
            )

    def _prepare_lists(
        self, plan: LogicalPlan, lists: list[Expr]
    ) -> tuple[LogicalPlan, list[Expr]]:
        lists = [written_out(self._prepare(each, self._node)) for each in lists]
        return self._with_subqueries(plan, lists), lists

    def _bind_group_by(self) -> None:
        block, outputs = self._block, self._outputs

        def add_key(key: Expr) -> ColumnSet:
            block.require_plain(key, "GROUP BY")
            return block.grouping.add_key(key)

        def bind_key(node: tree.Expression) -> ColumnSet:
            try:
                clause = self._in("GROUP BY")
                position = output_position(clause, node, outputs.scope, "GROUP BY")
                return add_key(clause.bind(node) if position is None else outputs.expr(position))
            except PlanError as error:
                self._statement.report(error, node)
                return NO_COLUMNS

        if not self._node.group_by_all:
            block.grouping.sets = grouping_sets(self._node.group_by, bind_key)
            return
        templates = [
            each for each in outputs.definitions if block.grouping.is_aggregated(each.expr)
        ]
        aggregated = block.grouping.results.in_templates | ColumnSet(defined_ids(templates))
        ids = outputs.scope.ids
        for key in map(outputs.expr, ColumnSet(range(len(ids))) - ids.positions_in(aggregated)):
            if key.columns and not block.grouping.is_aggregated(key):
                add_key(key)

    def _bind_having(self, node: tree.Expression) -> Expr:
        predicate = self._in("HAVING").predicate(node)
        if self._block.windows.is_windowed(predicate):
            self._statement.report(
                GroupingError("a window function is not allowed in HAVING"), node
            )
        return predicate

    def _prepare(self, expr: Expr, node: tree.Node) -> Expr:
        """`expr` as it is computed after any grouping."""
        if self._ungrouped is not None:
            expr = self._block.grouping.lift(expr)
            self._require_grouped(expr.columns, node)
        return expr

    def _require_grouped(self, columns: ColumnSet, node: tree.Node) -> None:
        if self._ungrouped is not None and self._knows_keys:
            self._block.grouping.require_grouped(columns, self._ungrouped, node)

    def _prepare_subquery(self, apply: Apply) -> Apply:
        if self._ungrouped is None:
            return apply
        apply = apply.with_children(
            [apply.input, self._block.grouping.lift_subquery(apply.subquery)]
        )
        outer = ColumnSet([ref.id for ref in correlation(apply.subquery)])
        self._require_grouped(outer, self._node)
        if apply.test is None:
            return apply
        probe, value = apply.test.children
        test = apply.test.with_children([self._prepare(probe, self._node), value])
        return Apply(apply.input, apply.subquery, apply.results, apply.mark, test)

    def _with_subqueries(self, plan: LogicalPlan, exprs: Iterable[Expr]) -> LogicalPlan:
        return self._block.applies.apply_to(plan, exprs, self._prepare_subquery)

    def _filter(self, plan: LogicalPlan, predicate: Expr, node: tree.Node) -> LogicalPlan:
        predicate = self._prepare(predicate, node)
        return self._block.applies.filter(plan, predicate, self._prepare_subquery)

    def _select_and_sort(
        self, plan: LogicalPlan, terms: list[OrderTerm], distinct_on: list[Expr]
    ) -> LogicalPlan:
        node, scope, ids = self._node, self._outputs.scope, self._statement.ids
        outputs = ColumnSet(scope.ids)
        self._require_grouped(outputs, node)
        computed = self._outputs.definitions
        if self._ungrouped is not None:
            grouping = self._block.grouping
            # A key may be a whole `Across`, which would not be found once it is written out.
            whole = (define(c, grouping.lift(e) if e.width else e) for c, e in computed)
            lifted = expand_overlapping(whole, grouping.read_by_keys)
            computed = [define(column, self._prepare(expr, node)) for column, expr in lifted]
        values = [self._prepare(term.value, term.node) for term in terms]
        distinct_on = [self._prepare(key, node) for key in distinct_on]
        used = (*self._outputs.named, *(expr for _, expr in computed), *values, *distinct_on)
        plan = self._with_subqueries(plan, used)
        if node.distinct and not distinct_on:
            selected = [_over_outputs(value, computed, outputs) for value in values]
            if all(each.columns.issubset(outputs) for each in selected):
                rows = Relation(_project(plan, outputs, computed), scope)
                plan, values, computed = distinct(rows, ids, "DISTINCT").plan, selected, []
            else:
                # Of equal rows, the first in the order stands for all.
                distinct_on = list(map(scope.ref, range(len(scope.ids))))
        if not terms and not distinct_on:
            return _project(plan, outputs, computed)

        keys = KeyColumns(ids, "ORDER BY")
        ordering = tuple(
            SortKey(keys.column(v), t.descending, t.nulls_first)
            for v, t in zip(values, terms, strict=True)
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


def _fixed_as_written(statement: Statement, plan: LogicalPlan, keys: ColumnSet) -> ColumnSet:
    """Engines accept a table whose key is grouped, however it is joined. MySQL knows WHERE too."""
    fixed = NO_COLUMNS
    for each in post_order(plan):
        if type(each) is Scan:
            own = (ColumnSet(each.ids.take(key)) for key in each.table.keys)
            fixed |= each.columns if any(key.issubset(keys) for key in own) else NO_COLUMNS
    if type(plan) is Filter and statement.origin.rules.filters_by_having:
        for term in conjuncts(plan.predicate):
            if type(term) is Call and term.name == "=" and len(term.columns - keys) == 1:
                fixed |= term.columns
    return fixed


def _project(plan: LogicalPlan, needed: ColumnSet, computed: list[Definition]) -> LogicalPlan:
    return plan if needed == plan.columns else Project(plan, needed & plan.columns, tuple(computed))


def _over_outputs(key: Expr, computed: list[Definition], outputs: ColumnSet) -> Expr:
    """A sort key, with the parts that are outputs read from those."""
    if key.columns.issubset(outputs):
        return key
    columns = {expr: column for column, expr in each_column(computed) if expr.columns}
    return replace(written_out(key), columns)
