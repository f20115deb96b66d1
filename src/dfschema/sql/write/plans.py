"""Writes a plan as one query. The operators that have several inputs are here."""

from collections import Counter
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import replace
from typing import Any

from dfschema import types
from dfschema._runs import ColumnList, ColumnSet
from dfschema.catalog.declared import DeclaredTable
from dfschema.errors import UnsupportedError
from dfschema.expr import build
from dfschema.expr.nodes import TRUE, Call, ColumnRef, Computed, Expr
from dfschema.expr.rewrite import conjuncts, equated
from dfschema.logical import nodes
from dfschema.logical.barriers import may_leak
from dfschema.logical.correlation import correlations, outer_refs
from dfschema.logical.demand import narrowed
from dfschema.logical.nodes import LogicalPlan
from dfschema.plan.base import NO_COLUMNS
from dfschema.plan.shapes import JoinKind, Side
from dfschema.schema import DFSchema, views
from dfschema.sql.engines import dialect_named, target_named
from dfschema.sql.write import reshaping, rows
from dfschema.sql.write.collation import group_key
from dfschema.sql.write.select import OrderTerm, Select, Source, conjunction
from dfschema.sql.write.tables import write_scan
from dfschema.sql.write.text import LINE, Level, Text, indented, name
from dfschema.sql.write.writer import Writer, distinct_names, of_names, with_distinct_names
from dfschema.tree.walk import Recursion, post_order, run

_OF_ONE_INPUT: dict[type, Callable[[Writer, Any, Select], Select]] = {
    nodes.Aggregate: rows.write_aggregate,
    nodes.Expand: reshaping.write_expand,
    nodes.Filter: rows.write_filter,
    nodes.Limit: rows.write_limit,
    nodes.Project: rows.write_projection,
    nodes.Sort: rows.write_sort,
    nodes.Unnest: reshaping.write_unnest,
    nodes.Unpivot: reshaping.write_unpivot,
    nodes.Window: rows.write_window,
}


def write_sql(root: nodes.Output, dialect: str, source: str) -> str:
    """`source` is the dialect whose meaning the plan's query had."""
    if not root.ids:
        raise UnsupportedError("SQL cannot have a result of no columns")
    target = target_named(dialect)
    if target is dialect_named(source):
        target = replace(target, is_source=True)
    plans: list[LogicalPlan] = post_order(root)
    scanned = [e.table for e in plans if type(e) is nodes.Scan and e.table.is_registered]
    if target.is_source and all(type(each) is DeclaredTable for each in scanned):
        # The tables of a dump have their own collations.
        target = replace(target, collation=None)
    tables = (each.table.name.rpartition(".")[2] for each in plans if type(each) is nodes.Scan)
    writer = Writer(target, tables, root.starred)
    select = run(_Plans(writer, root, plans).write(root.input))
    sql = writer.finish(select, root.ids, root.names, is_ordered=True)
    if writer.ctes:
        sql = f"WITH {'RECURSIVE ' * writer.is_recursive}{', '.join(writer.ctes)}{LINE}{sql}"
    sql = sql.replace(LINE, "\n")
    if target.is_duckdb:
        return sql
    from dfschema.sql.dialects.generation import generate

    return generate(sql, dialect, target.has("BOOLEAN"))


class _Plans:
    def __init__(self, writer: Writer, root: LogicalPlan, plans: list[LogicalPlan]) -> None:
        self._writer = writer
        self._needs_fences = bool(root.kinds & nodes.Barrier.bit) and may_leak(root)
        refs = (ref for plan in plans for expr in plan.evaluated() for ref in outer_refs(expr))
        self._narrowed, self._demand = narrowed(plans, ColumnSet([ref.id for ref in refs]))
        self._correlations = correlations(root)
        self._readers = Counter(id(each.input) for each in plans if type(each) is nodes.Reuse)
        self._shared: dict[int, tuple[str, ColumnList, DFSchema, list[OrderTerm]]] = {}

    def write(self, given: LogicalPlan) -> Recursion[Select]:
        writer, plan = self._writer, self._narrowed[id(given)]
        select: Select
        if type(plan) is nodes.Aggregate and plan.carried:
            plan = replace(plan, keys=plan.kept, carried=NO_COLUMNS)
        match plan:
            case nodes.Scan():
                select = write_scan(writer, plan)
            case nodes.Barrier(input):
                select = yield self.write(input)
                select = rows.fenced(writer, select) if self._needs_fences else select
            case nodes.OneRow():
                select = Select()
            case nodes.Aggregate(nodes.Expand() as sets) if reshaping.has_grouping_sets(
                writer, plan, sets
            ):
                select = reshaping.write_grouping_sets(
                    writer, plan, sets, (yield self.write(sets.input))
                )
            case _ if type(plan) in _OF_ONE_INPUT:
                select = _OF_ONE_INPUT[type(plan)](
                    writer, plan, (yield self.write(plan.children[0]))
                )
            case (
                nodes.Join(kind=JoinKind.SEMI | JoinKind.ANTI | JoinKind.MARK | JoinKind.SINGLE)
                | nodes.Apply()
            ):
                select = yield from self._subquery(plan, self._demand[id(given)])
            case nodes.Lateral(kind=JoinKind.SEMI | JoinKind.ANTI):
                select = yield from self._subquery(plan, self._demand[id(given)])
            case nodes.Join() | nodes.Lateral() | nodes.AsofJoin():
                select = yield from self._join(plan)
            case nodes.Union():
                select = yield from self._union(plan)
            case nodes.Reuse():
                select = yield from self._reuse(plan)
            case nodes.Recursive():
                select = yield from self._recursive(plan)
            case nodes.WorkingTable():
                table, ids, names = writer.loops[plan.loop]
                select = self._reader(table, ids, names, plan.source, plan.columns)
            case _:
                raise UnsupportedError(
                    f"the operator {type(plan).__name__} cannot be written as SQL"
                )
        if not select.is_distinct:
            select.columns = self._demand[id(given)]
        return select

    # Joins

    def _side(
        self, select: Select, keeps_filter: bool, keeps_values: bool, read: ColumnSet
    ) -> Select:
        is_computed = not select.columns.isdisjoint(select.computed)
        is_allowed = bool(select.first) and select.is_rows and (keeps_filter or not select.where)
        is_allowed &= not is_computed or (keeps_values and not select.has_subquery)
        return self._writer.ready(select, read, is_allowed)

    def _join(self, plan: nodes.Join | nodes.Lateral | nodes.AsofJoin) -> Recursion[Select]:
        writer, kind, read = self._writer, plan.kind, plan.reads()
        is_plain, pads_left, pads_right = type(plan) is nodes.Join, *map(kind.pads, Side)
        if kind is JoinKind.FULL:
            writer.target.require("FULL JOIN")
            sides = plan.left.columns, plan.right.columns
            keys = (e for e in conjuncts(plan.condition) if getattr(e, "name", "") == "=")
            if writer.target.name == "postgres" and not any(equated(e, *sides) for e in keys):
                raise writer.target.lacks("FULL JOIN without an equality")
        left: Select = yield self.write(plan.left)
        left.order = left.order if left.limit else []
        left = self._side(left, not pads_left, is_plain and not pads_left, read)
        if type(plan) is nodes.Lateral:
            writer.target.require("LATERAL")
            with writer.inside(left):
                right = yield self.write(plan.right)
                right.order = right.order if right.limit else []
                right = writer.wrapped(right)
            right.first = f"LATERAL {right.first}"
        else:
            right = yield self.write(plan.right)
            right.order = right.order if right.limit else []
            moves_filter = is_plain and not (pads_right and (pads_left or right.has_subquery))
            right = self._side(right, moves_filter, is_plain and not pads_right, read)
        left.absorb(right)
        terms = [] if plan.condition == TRUE else conjuncts(plan.condition)
        words = "JOIN" if kind is JoinKind.INNER else f"{kind.upper()} JOIN"
        if type(plan) is nodes.AsofJoin:
            writer.target.require("ASOF JOIN")
            words, terms = (
                f"ASOF {words}",
                [*terms, build.call(plan.comparison, plan.left_value, plan.right_value)],
            )
        on = [writer.text(left, each) for each in terms]
        (on if pads_right else left.where).extend(right.where)
        if not on and kind is JoinKind.INNER and not right.joins:
            left.joins.append(("CROSS JOIN", right.first))
        else:
            for source in right.sources if right.joins and writer.target.name == "sqlite" else ():
                # It renames the columns of a star there.
                source.starred = NO_COLUMNS
            table = f"({right.tables(has_commas=False)})" if right.joins else right.first
            left.joins.append((words, f"{table} ON {conjunction(on) if on else '1 = 1'}"))
        return left

    def _subquery(
        self, plan: nodes.Join | nodes.Lateral | nodes.Apply, needed: ColumnSet
    ) -> Recursion[Select]:
        """A join that gives each left row at most once is a subquery in an expression."""
        writer, (input, subquery) = self._writer, plan.children
        condition, mark, test = (
            getattr(plan, "condition", TRUE),
            plan.mark,
            getattr(plan, "test", None),
        )
        is_filter = getattr(plan, "kind", None) in (JoinKind.SEMI, JoinKind.ANTI)
        if type(plan) is nodes.Join and (membership := _membership(plan)):
            condition, test = TRUE, membership
        if (
            test
            and writer.target.is_source
            and not writer.target.is_duckdb
            and getattr(test.children[0], "name", "") == "row"
            and type(test.children[0]) is Call
        ):
            # Only `(a, b) IN (…)` gives this, and it has left out the rows that have a NULL.
            fields = zip(*(each.children for each in test.children), strict=True)
            condition, test = build.conjoin(build.call("=", *each) for each in fields), None
        results = self._results(plan, needed)
        left: Select = yield self.write(input)
        if not (is_filter or results or (mark and mark.id in needed)):
            return left
        outer = ColumnSet([ref.id for ref in self._correlations[id(subquery)]]) | condition.columns
        outer &= input.columns
        is_allowed = not (left.is_distinct or left.group_by == []) and not (
            is_filter and left.picks_rows
        )
        is_allowed &= not outer or (left.group_by is None and outer.isdisjoint(left.computed))
        left = rows.ready_for(
            writer, left, [test] if test else [], is_allowed and not left.is_volatile
        )
        with writer.inside(left):
            right = yield self.write(subquery)
            if condition != TRUE:
                right = rows.filtered(writer, right, condition)
            right.order = right.order if right.limit else []
            if test is not None:
                member = group_key(test.children[1], writer.target)
                results = [Computed(writer.ids.column(member.type, "value"), member)]
            is_limited = test is not None and right.limit and writer.target.name == "mysql"
            if is_limited or (len(results) > 1 and not right.is_rows):
                right = writer.wrapped(right)
            queries = [self._one_column(right, each) for each in results]
            queries = queries or [indented(writer.finish(right, ColumnList(), of_names([]), False))]
        left.has_subquery, left.branches = True, []
        if test is not None:
            value = Text(f"{self._probe(left, test.children[0])} IN {queries[0]}", Level.TEST)
        else:
            value = Text(f"EXISTS {queries[0]}")
        if is_filter:
            is_anti = plan.kind is JoinKind.ANTI  # type: ignore[union-attr]
            (left.having if left.group_by else left.where).append(
                Text(f"NOT {value.sql}", Level.NOT) if is_anti else value
            )
        elif mark is not None:
            left.define(mark.id, value, "matches")
        else:
            for (column, _), query in zip(results, queries, strict=True):
                left.define(column.id, Text(query), column.name)
        left.is_volatile |= any(
            e.volatile for each in post_order(subquery) for e in each.evaluated()
        )
        return left

    def _results(self, plan: LogicalPlan, needed: ColumnSet) -> list[Computed]:
        if type(plan) is nodes.Apply:
            return [each for each in plan.results if each.column.id in needed]
        columns = map(plan.children[1].ref, plan.children[1].columns & needed)
        return [Computed(each, each) for each in columns]

    def _probe(self, select: Select, value: Expr) -> str:
        """DuckDB would compare `row(a, b)` field by field."""
        text = self._writer.text(select, group_key(value, self._writer.target))
        is_row = type(value) is Call and value.name == "row"
        return f"coalesce({text.sql}, NULL)" if is_row else text.within(Level.SUM)

    def _one_column(self, select: Select, result: Computed) -> str:
        writer, (column, value) = self._writer, result
        if type(value) is not ColumnRef:
            project = nodes.Project(nodes.OneRow(), ColumnSet(), (result,))
            select, value = rows.write_projection(writer, project, select), column
        names = distinct_names([], [value.name])
        return indented(writer.finish(select, value.columns, names, is_ordered=False))

    # Unions and CTEs

    def _branch(self, plan: LogicalPlan, ids: ColumnList, names: DFSchema) -> Recursion[Any]:
        select = yield self.write(plan)
        select.order = select.order if select.limit else []
        if select.limit or (select.branches and (select.is_distinct or self._writer.loops)):
            select = self._writer.wrapped(select)
        return self._writer.finish(select, ids, names, is_ordered=False), select.depth

    def _union(self, plan: nodes.Union) -> Recursion[Select]:
        writer, branches, depth = self._writer, [], 0
        names = with_distinct_names(plan.fields)
        for input, ids in zip(plan.inputs, plan.sources, strict=True):
            sql, nesting = yield from self._branch(input, ids, names)
            branches.append(sql)
            depth = max(depth, nesting + 1)
        alias = writer.unique("u")
        table = f"{indented(f'{LINE}UNION ALL{LINE}'.join(branches))} AS {alias}"
        select = writer.reading(table, Source(alias, names), plan.columns)
        select.spans[0].source.starred = plan.columns.positions_in(writer.starred)
        select.branches, select.depth = branches, depth
        return select

    def _is_self_contained(self, plan: LogicalPlan) -> bool:
        loops = self._writer.loops
        inside = post_order(plan, lambda each: loops and each.kinds & nodes.WorkingTable.bit)
        in_loop = any(type(each) is nodes.WorkingTable and each.loop in loops for each in inside)
        return not (in_loop or self._correlations[id(plan)])

    def _reader(
        self, table: str, ids: ColumnList, names: DFSchema, source: ColumnSet, columns: ColumnSet
    ) -> Select:
        """Reads a table whose columns have `ids`, and gives `source` the ids of `columns`."""
        writer = self._writer
        is_named = not table.startswith("(")
        alias = writer.reader_of(table) if is_named else writer.unique("q")
        select = writer.reading(
            table if alias == table else f"{table} AS {alias}", Source(alias, names), ids
        )
        (span,) = select.spans
        select.spans = [span := span._replace(ids=columns, positions=span.positions_of(source))]
        span.source.starred = ColumnSet(span.positions_of(columns & writer.starred))
        return select

    def _reuse(self, plan: nodes.Reuse) -> Recursion[Select]:
        writer, key = self._writer, id(plan.input)
        is_cte = self._is_self_contained(plan.input) and (self._readers[key] > 1 or bool(plan.name))
        if key not in self._shared:
            with writer.alone() if is_cte else nullcontext():
                select: Select = yield self.write(plan.input)
                is_inlined = not is_cte or type(plan.input) is nodes.Recursive
                if is_inlined and self._readers[key] == 1 and plan.source == plan.columns:
                    return select
                ids, names = writer.exported(select)
                table = indented(writer.finish(select, ids, names, is_ordered=False))
            if is_cte:
                writer.ctes.append(f"{(cte := writer.unique(plan.name or 'shared'))} AS {table}")
                self._shared[key] = cte, ids, names, select.order
        table, ids, names, order = self._shared.get(key) or (table, ids, names, select.order)
        result = self._reader(table, ids, names, plan.source, plan.columns)
        for _, direction, column in order:
            value = Text(result.sources[0].column(ids.index(column)))
            own = plan.columns[plan.source.index(column)] if column in plan.source else -1
            result.order.append(OrderTerm(value, direction, own))
        return result

    def _recursive(self, plan: nodes.Recursive) -> Recursion[Select]:
        writer, names = self._writer, with_distinct_names(plan.fields)
        writer.target.require("WITH RECURSIVE")
        if sum(type(each) is nodes.WorkingTable for each in post_order(plan.step)) > 1:
            writer.target.require("a recursive CTE that reads itself twice")
        is_cte = self._is_self_contained(plan)
        qualifier = views.qualifier_at(plan.fields, 0)
        table = writer.unique(qualifier.table if qualifier else "loop")
        with writer.alone() if is_cte else nullcontext():
            writer.loops[plan.columns[0]] = table, plan.columns, names
            anchor, _ = yield from self._branch(plan.anchor, plan.sources[0], names)
            step, _ = yield from self._branch(plan.step, plan.sources[1], names)
            del writer.loops[plan.columns[0]]
        if plan.distinct and rows.exact_keys(writer, plan, plan.columns):
            raise writer.target.lacks("a recursive UNION of text")
        is_sized = writer.target.name == "mysql" and not writer.target.is_source
        if is_sized and any(types.is_string(plan.ref(id).type) for id in plan.columns):
            # Its width would be that of the first row's text.
            raise writer.target.lacks("a recursive CTE of text")
        body = indented(f"{anchor}{LINE}UNION{' ALL' * (not plan.distinct)}{LINE}{step}")
        cte = f"{table}({', '.join(map(name, names.names))}) AS {body}"
        if is_cte:
            writer.ctes.append(cte)
            writer.is_recursive = True
        else:
            table = indented(f"WITH RECURSIVE {cte}{LINE}SELECT * FROM {table}")
        return self._reader(table, plan.columns, names, plan.columns, plan.columns)


def _membership(join: nodes.Join) -> Expr | None:
    """The test of a semi join that IN can say, which spares an engine a correlated subquery."""
    operands = equated(join.condition, join.left.columns, join.right.columns)
    if join.kind is not JoinKind.SEMI or operands is None or join.condition.volatile:
        return None
    is_plain = getattr(join.condition, "name", "") == "=" and not operands[0].type.num_fields
    return join.condition.with_children(operands) if is_plain else None
