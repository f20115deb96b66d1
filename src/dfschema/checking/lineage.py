"""Which source columns a query's outputs come from."""

from collections.abc import Iterable

from dfschema._runs import ColumnSet
from dfschema.catalog.table import Table
from dfschema.expr.aggregate_nodes import AggregateCall
from dfschema.expr.nodes import Expr
from dfschema.logical import nodes
from dfschema.logical.correlation import outer_refs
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
        return _columns(self._trace(ColumnSet([self._output.ids[output]]), with_indirect=False))

    def indirect(self) -> set[Column]:
        """The source columns that only filter, join, group or order: no output is made of them."""
        shown = self._trace(self._output.columns, with_indirect=False)
        used = self._trace(self._output.columns, with_indirect=True)
        return _columns({table: ids - shown.get(table, NO_COLUMNS) for table, ids in used.items()})

    def _trace(self, wanted: ColumnSet, with_indirect: bool) -> dict[Table, ColumnSet]:
        """The positions in each table that `wanted` leads to."""
        looped = NO_COLUMNS
        while True:
            found, fed = self._trace_once(wanted, looped, with_indirect)
            if fed.issubset(looped):
                return found
            looped |= fed

    def _trace_once(
        self, wanted: ColumnSet, looped: ColumnSet, with_indirect: bool
    ) -> tuple[dict[Table, ColumnSet], ColumnSet]:
        """Also gives what the steps of recursive CTEs read of them, for the next round."""
        found: dict[Table, ColumnSet] = {}
        demand = {id(self._output.input): wanted}
        # What subqueries read of their enclosing queries, whose operators come later.
        outer, fed = looped, NO_COLUMNS
        for plan in self._parents_first:
            needed = (demand.get(id(plan), NO_COLUMNS) | outer) & plan.columns
            if type(plan) is nodes.Scan and plan.table.is_registered:
                positions = ColumnSet(plan.ids.positions_of(needed))
                found[plan.table] = found.get(plan.table, NO_COLUMNS) | positions
            needed, exprs, keys, conditions = plan.lineage(needed)
            if type(plan) is nodes.WorkingTable:
                fed |= needed
            if with_indirect:
                exprs, needed = [*exprs, *conditions, *_filters_and_keys(exprs)], needed | keys
            for expr in exprs:
                for each in expr.args if isinstance(expr, AggregateCall) else (expr,):
                    needed |= each.columns
                    outer |= ColumnSet([ref.id for ref in outer_refs(each)])
            for child in plan.children:
                demand[id(child)] = demand.get(id(child), NO_COLUMNS) | (needed & child.columns)
        return found, fed


def _filters_and_keys(values: Iterable[Expr]) -> list[Expr]:
    calls = (each for each in values if isinstance(each, AggregateCall))
    return [part for call in calls for part in call.operands[len(call.args) :]]


def _columns(positions: dict[Table, ColumnSet]) -> set[Column]:
    return {
        Column(table.name, views.name_at(table.schema, position))
        for table, ids in positions.items()
        for position in ids
    }
