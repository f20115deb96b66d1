"""Which source columns a query's outputs come from."""

from collections.abc import Iterable
from typing import Any

from dfschema._runs import ColumnSet
from dfschema.catalog.table import Table
from dfschema.expr.nodes import AggregateCall, Computed, Expr
from dfschema.logical import nodes
from dfschema.logical.correlation import outer_refs
from dfschema.logical.nodes import LogicalPlan
from dfschema.plan.base import NO_COLUMNS
from dfschema.schema import Column, views
from dfschema.tree.walk import post_order


class Lineage:
    """What `Query.lineage` returns. Each answer costs the query's size, and its own."""

    def __init__(self, plan: nodes.Output) -> None:
        self._output = plan
        self._parents_first = post_order(plan.input)[::-1]

    def direct(self, output: str | int) -> set[Column]:
        """The source columns that the output of this name or position is computed from."""
        if isinstance(output, str):
            output = self._output.names.resolve(output, case_sensitive=False)
        self._output.names.field(output)
        return _columns(self._trace(ColumnSet([self._output.ids[output]]), with_steering=False))

    def indirect(self) -> set[Column]:
        """The source columns that only filter, join, group or order: no output is made of them."""
        shown = self._trace(self._output.columns, with_steering=False)
        used = self._trace(self._output.columns, with_steering=True)
        return _columns({table: ids - shown.get(table, NO_COLUMNS) for table, ids in used.items()})

    def _trace(self, wanted: ColumnSet, with_steering: bool) -> dict[Table, ColumnSet]:
        """The positions in each table that `wanted` leads to."""
        found: dict[Table, ColumnSet] = {}
        demand = {id(self._output.input): wanted}
        # What subqueries read of their enclosing queries, whose operators come later.
        outer = NO_COLUMNS
        for plan in self._parents_first:
            needed = (demand.get(id(plan), NO_COLUMNS) | outer) & plan.columns
            if type(plan) is nodes.Scan and plan.table.is_registered:
                positions = ColumnSet(plan.ids.positions_of(needed))
                found[plan.table] = found.get(plan.table, NO_COLUMNS) | positions
            exprs = _values(plan, needed)
            needed = _passed(plan, needed)
            if with_steering:
                steering, keys = _steering(plan, exprs)
                exprs, needed = [*exprs, *steering], needed | keys
            for expr in exprs:
                for each in expr.args if isinstance(expr, AggregateCall) else (expr,):
                    needed |= each.columns
                    outer |= ColumnSet([ref.id for ref in outer_refs(each)])
            for child in plan.children:
                demand[id(child)] = demand.get(id(child), NO_COLUMNS) | (needed & child.columns)
        return found


def _passed(plan: LogicalPlan, needed: ColumnSet) -> ColumnSet:
    """The ids that the `needed` columns have in the inputs of `plan`."""
    match plan:
        case nodes.Union(_, sources, columns):
            return ColumnSet.concat(ids.take(columns.positions_of(needed)) for ids in sources)
        case nodes.Aggregate(families=families):
            return needed | ColumnSet.concat(family.among(needed).sources for family in families)
        case nodes.Unpivot(values=values, sources=sources):
            read = (ids for value, ids in zip(values, sources, strict=True) if value.id in needed)
            return needed | ColumnSet.concat(read)
        case nodes.Reuse(_, source, columns):
            return ColumnSet(source.take(columns.positions_of(needed)))
    return needed


def _values(plan: LogicalPlan, needed: ColumnSet) -> list[Expr]:
    """The definitions of those `needed` columns that `plan` computes."""
    computed: Iterable[Computed[Any]] = ()
    match plan:
        case nodes.Apply(mark=mark, test=test) | nodes.Join(mark=mark, test=test) if mark and test:
            computed = [Computed(mark, test)]
        case (
            nodes.Project(computed=computed)
            | nodes.Aggregate(aggregates=computed)
            | nodes.Window(calls=computed)
            | nodes.Apply(results=computed)
        ):
            pass
    return [expr for column, expr in computed if column.id in needed]


def _steering(plan: LogicalPlan, values: list[Expr]) -> tuple[list[Expr], ColumnSet]:
    """The conditions and the keys by which `plan` picks, matches, groups or orders rows."""
    filters = [e.operands[-1] for e in values if isinstance(e, AggregateCall) and e.filtered]
    match plan:
        case nodes.Filter(predicate=condition) | nodes.Join(condition=condition):
            return [condition], NO_COLUMNS
        case nodes.Aggregate(_, keys):
            return filters, keys
        case nodes.Window(_, window) if values:
            return filters, window.columns
        case nodes.Sort():
            return [], plan.reads()
    return [], NO_COLUMNS


def _columns(positions: dict[Table, ColumnSet]) -> set[Column]:
    return {
        Column(table.name, views.name_at(table.schema, position))
        for table, ids in positions.items()
        for position in ids
    }
