"""The general way to decorrelate, after Neumann and Kemper's "UnnestBase Arbitrary Queries".

The distinct outer values are joined in at the bottom of the subquery. Each operator above is then
made to work for every value apart, and passes a copy of the values up.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import TypeAlias

from dfschema._runs import ColumnList, ColumnSet
from dfschema.errors import UnsupportedError
from dfschema.expr import build
from dfschema.expr.aggregate_nodes import AggregateCall, Frame
from dfschema.expr.aggregates import window_call
from dfschema.expr.nodes import FALSE, ColumnRef, Computed, Expr, Literal, Ordering, OuterRef
from dfschema.expr.templates import each_column
from dfschema.logical import nodes
from dfschema.logical.ids import ColumnIds
from dfschema.logical.nodes import LogicalPlan
from dfschema.plan.shapes import SIDES, JoinKind, Side, WindowKeys
from dfschema.schema import DFSchema, views
from dfschema.tree.walk import Recursion, post_order, run, transform
from dfschema.types import BIGINT, is_ordered, type_name

Copies: TypeAlias = list[ColumnRef]
"""The columns of a plan that hold the outer values, in the order of the outer references."""


def same_values(left: Sequence[Expr], right: Sequence[Expr]) -> Expr:
    pairs = zip(left, right, strict=True)
    return build.conjoin(build.call("is_not_distinct_from", *pair) for pair in pairs)


def over_no_rows(column: ColumnRef, call: AggregateCall) -> Expr:
    """An aggregate's result, where an outer join has put NULL for a group without rows."""
    value = call.function.over_no_rows
    return column if value is None else build.coalesce([column, build.literal(value)])


class DependentJoin:
    def __init__(
        self, left: LogicalPlan, outer: list[OuterRef], dependent: set[int], ids: ColumnIds
    ) -> None:
        for ref in outer:
            if not is_ordered(ref.type):
                raise UnsupportedError(
                    f"this subquery is not supported with an outer column of {type_name(ref.type)}"
                )
        self._outer = outer
        self._dependent = dependent
        self._ids = ids
        source, copies = ColumnSet([ref.id for ref in outer]), self._fresh()
        self._domain_ids = _ids(copies)
        self._domain = nodes.Aggregate(
            nodes.Reuse(left, source, self._domain_ids), self._domain_ids
        )
        self._looped: dict[int, Copies] = {}
        self._shared: dict[int, tuple[LogicalPlan, Copies]] = {}

    def compute(self, subquery: LogicalPlan) -> tuple[LogicalPlan, Copies]:
        """The subquery's rows for every outer value, each beside a copy of that value."""
        return run(self._push(subquery))

    def _fresh(self) -> Copies:
        return [self._ids.column(ref.type, ref.name) for ref in self._outer]

    def _values(self) -> tuple[LogicalPlan, Copies]:
        copies = self._fresh()
        return nodes.Reuse(self._domain, self._domain_ids, _ids(copies)), copies

    def _reading(self, copies: Copies, plan: LogicalPlan) -> LogicalPlan:
        """`plan`, with its own expressions reading `copies` in place of the outer columns."""
        replacements: dict[Expr, Expr] = dict(zip(self._outer, copies, strict=True))

        def rewrite(expr: Expr) -> Expr:
            return transform(expr, lambda e: replacements.get(e, e), lambda e: e.correlated)

        return plan.map_expressions(rewrite)

    def _push(self, plan: LogicalPlan) -> Recursion[tuple[LogicalPlan, Copies]]:
        if id(plan) not in self._dependent:
            values, copies = self._values()
            return nodes.Join(plan, values, JoinKind.INNER), copies
        match plan:
            case nodes.Recursive():
                return (yield from self._recursive(plan))
            case nodes.WorkingTable(loop, source, columns, fields):
                copies = self._fresh()
                source, fields = source | _ids(self._looped[loop]), _extended(fields, copies)
                return nodes.WorkingTable(loop, source, columns | _ids(copies), fields), copies
            case nodes.Join() | nodes.AsofJoin():
                return (yield from self._join(plan))
            case nodes.Union():
                return (yield from self._union(plan))
            case nodes.Reuse(input, source, columns):
                if id(input) not in self._shared:
                    self._shared[id(input)] = yield self._push(input)
                input, given = self._shared[id(input)]
                copies = self._fresh()
                return nodes.Reuse(input, source | _ids(given), columns | _ids(copies)), copies
            case nodes.Limit(nodes.Sort(input, ordering)):
                return self._limit(plan, ordering, *(yield self._push(input)))

        others = plan.children[1:]
        if not plan.children or any(id(other) in self._dependent for other in others):
            raise UnsupportedError(f"{type(plan).__name__} cannot read an outer column there")
        input, copies = yield self._push(plan.children[0])
        plan = self._reading(copies, plan).with_children([input, *others])
        match plan:
            case nodes.Limit():
                return self._limit(plan, (), input, copies)
            case nodes.Aggregate(_, keys) if not keys:
                return self._total(plan, copies)
            case nodes.Expand() if plan.is_row is not None:
                return self._with_empty_sets(plan, copies), copies
        return plan.per_outer_value(copies), copies

    def _total(self, plan: nodes.Aggregate, given: Copies) -> tuple[LogicalPlan, Copies]:
        """An aggregate without keys has a row even for an outer value that has no rows."""
        aggregates = list(each_column(plan.aggregates))
        inner = [Computed(self._ids.column(c.type, c.name), call) for c, call in aggregates]
        values, copies = self._values()
        grouped = nodes.Aggregate(plan.input, _ids(given), tuple(inner))
        joined = nodes.Join(values, grouped, JoinKind.LEFT, same_values(copies, given))
        results = (
            Computed(column, over_no_rows(*each))
            for (column, _), each in zip(aggregates, inner, strict=True)
        )
        return nodes.Project(joined, values.columns, tuple(results)), copies

    def _with_empty_sets(self, plan: nodes.Expand, given: Copies) -> LogicalPlan:
        """An empty grouping set has a group for every outer value, with rows or without."""
        assert plan.is_row is not None
        inputs: list[LogicalPlan] = [plan]
        sources: list[ColumnList] = [plan.columns]
        for number in (number for number, keys in enumerate(plan.sets) if not keys):
            values, copies = self._values()
            known: dict[Expr, Expr] = dict(zip(given, copies, strict=True))
            known |= {plan.set_number: Literal(number, BIGINT), plan.is_row: FALSE}
            exprs = (known.get(c, Literal(None, c.type)) for c in map(plan.ref, plan.columns))
            row = tuple(Computed(self._ids.column(each.type, "absent"), each) for each in exprs)
            inputs.append(nodes.Project(values, ColumnSet(), row))
            sources.append(inputs[-1].columns)
        return nodes.Union(tuple(inputs), tuple(sources), plan.columns, plan.schema)

    def _limit(
        self, limit: nodes.Limit, ordering: Ordering, input: LogicalPlan, copies: Copies
    ) -> tuple[LogicalPlan, Copies]:
        call = window_call("row_number", [], Frame())
        number = self._ids.column(call.type, call.name)
        numbered = nodes.Window(
            input, WindowKeys(tuple(copies), ordering), (Computed(number, call),)
        )
        bounds = [build.call(">", number, build.literal(limit.offset))]
        if limit.count is not None:
            bounds.append(build.call("<=", number, build.literal(limit.offset + limit.count)))
        return nodes.Filter(numbered, build.conjoin(bounds)), copies

    def _union(self, plan: nodes.Union) -> Recursion[tuple[LogicalPlan, Copies]]:
        inputs, sources = yield from self._branches(plan)
        copies = self._fresh()
        columns, fields = plan.columns | _ids(copies), _extended(plan.fields, copies)
        return nodes.Union(inputs, sources, columns, fields), copies

    def _recursive(self, plan: nodes.Recursive) -> Recursion[tuple[LogicalPlan, Copies]]:
        """The copies go round the loop with their rows."""
        loop = plan.columns[0]
        copies = self._looped[loop] = self._fresh()
        for each in post_order(plan.step):
            is_own = type(each) is nodes.WorkingTable and each.loop == loop
            if is_own or any(id(child) in self._dependent for child in each.children):
                self._dependent.add(id(each))
        (anchor, step), sources = yield from self._branches(plan)
        columns, fields = plan.columns | _ids(copies), _extended(plan.fields, copies)
        return nodes.Recursive(anchor, step, sources, columns, fields, plan.distinct), copies

    def _branches(
        self, plan: nodes.Union | nodes.Recursive
    ) -> Recursion[tuple[tuple[LogicalPlan, ...], tuple[ColumnList, ...]]]:
        inputs, sources = [], []
        for branch, ids in zip(plan.children, plan.sources, strict=True):
            input, given = yield self._push(branch)
            inputs.append(input)
            sources.append(ids + ColumnList([copy.id for copy in given]))
        return tuple(inputs), tuple(sources)

    def _join(self, plan: nodes.Join | nodes.AsofJoin) -> Recursion[tuple[LogicalPlan, Copies]]:
        """A side needs the values if it reads them, or if its rows can stand alone.

        In an ASOF join both do, since a row has a nearest match for each value.
        """
        sides = [
            side
            for side, child in zip(SIDES, plan.children, strict=True)
            if id(child) in self._dependent
            or plan.kind.stands_alone(side)
            or type(plan) is nodes.AsofJoin
        ] or [Side.LEFT]
        inputs, given = list(plan.children), {}
        for side in sides:
            inputs[side], given[side] = yield self._push(inputs[side])
        copies = given[Side.RIGHT if plan.kind is JoinKind.RIGHT else sides[0]]
        joined = self._reading(copies, plan).with_children(inputs)
        assert isinstance(joined, nodes.Join | nodes.AsofJoin)
        if len(sides) == 1:
            return joined, copies
        condition = build.conjoin([same_values(*given.values()), joined.condition])
        joined = replace(joined, condition=condition)
        if plan.kind is not JoinKind.FULL:
            return joined, copies
        copies = self._fresh()
        either = map(Computed, copies, map(build.coalesce, zip(*given.values(), strict=True)))
        return nodes.Project(joined, joined.columns, tuple(either)), copies


def _ids(copies: Copies) -> ColumnSet:
    return ColumnSet([copy.id for copy in copies])


def _extended(fields: DFSchema, copies: Copies) -> DFSchema:
    added = views.from_columns([c.name for c in copies], [c.type for c in copies])
    return views.concat([fields, added])
