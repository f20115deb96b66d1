"""Aggregates and windows."""

from collections.abc import Sequence
from enum import StrEnum
from typing import get_args

from dfschema._runs import ColumnList, ColumnSet
from dfschema.expr.aggregates import state_type
from dfschema.expr.nodes import ColumnRef, Ordering, SortKey
from dfschema.expr.templates import Definition, Slot
from dfschema.logical import nodes as logical
from dfschema.physical.lowering import Planner
from dfschema.physical.nodes.base import Enforcer, Lowering, PhysicalPlan
from dfschema.physical.nodes.rows import DataSourceExec, FilterExec, ProjectionExec
from dfschema.physical.properties import Properties, Requirement, grouped_by
from dfschema.plan import shapes
from dfschema.plan.base import NO_COLUMNS, Fields, Plan, ids_of, show_ids, show_ordering
from dfschema.schema import views
from dfschema.sources.protocol import Statistic
from dfschema.tree.node import node


class AggregateMode(StrEnum):
    PARTIAL = "Partial"
    """Rows to states: one for each key in each partition."""
    PARTIAL_REDUCE = "PartialReduce"
    """States to states: one for each key in each partition."""
    FINAL = "Final"
    """States to results."""
    SINGLE = "Single"
    """Rows to results, where they are hashed on the keys already."""

    @property
    def gives_results(self) -> bool:
        return self in (AggregateMode.FINAL, AggregateMode.SINGLE)


@node("input")
class AggregateExec(shapes.AggregateBase, PhysicalPlan):
    """One step of an aggregation. `states` has an id for each result, in their order.

    It finds groups in a hash table or, given an `ordering` by all its keys, as runs of its input.
    """

    input: PhysicalPlan
    mode: AggregateMode
    keys: ColumnSet
    aggregates: tuple[Definition, ...]
    states: ColumnSet
    ordering: Ordering = ()
    adaptive: bool = False
    """For PartialReduce: pass the states on as they are if the first show that few merge."""
    carried: ColumnSet = NO_COLUMNS

    def __post_init__(self) -> None:
        partitions, rows, hash_keys, _, facts = self.input.properties
        rows = rows if self.keys else partitions
        properties = Properties(partitions, rows, hash_keys, self.ordering, facts).within(self.keys)
        self._derive(self.kept | self.outputs, properties, self.input)

    @property
    def outputs(self) -> ColumnSet:
        """The ids that it gives besides its keys."""
        return ColumnSet(self.defines()) if self.mode.gives_results else self.states

    def requirements(self) -> Sequence[Requirement]:
        if self.mode.gives_results:
            return [grouped_by(self.keys, self.ordering)]
        # Dealing the rows out would lose the order of a subquery.
        parallel = self.mode is AggregateMode.PARTIAL and not self.sees_input_order()
        return [Requirement(ordering=self.ordering, parallel=parallel and not self.asks_source)]

    @property
    def asks_source(self) -> bool:
        """Whether it takes only counts and extremes of a whole table, whose files may know them."""
        scan = self.input
        if self.keys or type(scan) is not DataSourceExec or scan.limit is not None:
            return False
        return scan.table.source.has_summaries and all(
            call.name in get_args(Statistic)
            and not call.distinct
            and not call.filtered
            and all(type(each) in (ColumnRef, Slot) for each in call.operands)
            for _, call in self.aggregates
        )

    def arguments(self) -> ColumnSet:
        """The ids that it reads besides its keys."""
        takes_rows = self.mode in (AggregateMode.PARTIAL, AggregateMode.SINGLE)
        return shapes.read_by(self.aggregates) if takes_rows else self.states

    def reads(self) -> ColumnSet:
        return self.kept | self.arguments()

    def _origins(self) -> Sequence[Fields]:
        if self.mode.gives_results:
            return shapes.AggregateBase._origins(self)
        fields = [
            views.retyped(column.fields, state_type(call))
            if isinstance(column, Slot)
            else views.from_columns([column.name], [state_type(call)])
            for column, call in self.aggregates
        ]
        return [Fields(self.states, views.concat(fields)), *Plan._origins(self)]

    def details(self) -> str:
        text = f"mode={self.mode} keys={show_ids(self.keys, self)}"
        if self.adaptive:
            text += " adaptive"
        if self.ordering:
            text += f" sorted={show_ordering(self.ordering)}"
        return text + self._show_computed()


@node("input")
class ExpandExec(shapes.ExpandBase, PhysicalPlan):
    """Gives each row once for each grouping set. Its NULLs void all that was known of the rows."""

    input: PhysicalPlan
    sets: tuple[ColumnSet, ...]
    set_number: ColumnRef
    is_row: ColumnRef | None = None

    def __post_init__(self) -> None:
        given = self.input.properties
        properties = Properties(given.partitions, given.rows * len(self.sets))
        self._derive(self.input.columns | self._added().ids, properties, self.input)


class _OverWindow(PhysicalPlan):
    __slots__ = ()

    window: shapes.WindowKeys

    def requirements(self) -> Sequence[Requirement]:
        keys = ColumnList([column.id for column in self.window.partition_by])
        return [grouped_by(keys, self.window.ordering)]


@node("input")
class WindowExec(shapes.WindowBase, _OverWindow):
    input: PhysicalPlan
    window: shapes.WindowKeys
    calls: tuple[Definition, ...]

    def __post_init__(self) -> None:
        self._derive(
            self.input.columns | ColumnSet(self.defines()), self.input.properties, self.input
        )


@node("input")
class WindowGroupLimitExec(_OverWindow):
    """Keeps the rows of each window partition whose rank is at most `limit.most`."""

    input: PhysicalPlan
    window: shapes.WindowKeys
    limit: shapes.RankLimit

    def __post_init__(self) -> None:
        self._derive(self.input.columns, self.input.properties, self.input)

    def reads(self) -> ColumnSet:
        return self.window.columns

    def details(self) -> str:
        return f"{self.window} keep={self.limit}"


@node("input")
class GroupTopExec(Enforcer):
    """Drops rows that a `WindowGroupLimitExec` above will, before they are moved and sorted."""

    input: PhysicalPlan
    window: shapes.WindowKeys
    limit: shapes.RankLimit

    inserted = True

    def __post_init__(self) -> None:
        self._derive(self.input.columns, self.input.properties, self.input)

    def reads(self) -> ColumnSet:
        return self.window.columns

    def details(self) -> str:
        return f"{self.window} keep={self.limit}"


def _lower_expand(
    plan: logical.Expand, inputs: list[PhysicalPlan], planner: Planner
) -> PhysicalPlan:
    return ExpandExec(inputs[0], plan.sets, plan.set_number, plan.is_row)


def _lower_window(
    plan: logical.Window, inputs: list[PhysicalPlan], planner: Planner
) -> PhysicalPlan:
    (input,) = inputs
    if plan.limit is not None:
        input = WindowGroupLimitExec(input, plan.window, plan.limit)
    return WindowExec(input, plan.window, plan.calls)


def _lower_aggregate(
    plan: logical.Aggregate, inputs: list[PhysicalPlan], planner: Planner
) -> PhysicalPlan:
    (input,) = inputs
    ordering = _group_ordering(plan, input, planner)
    states = planner.ids.take(len(plan.defines()))
    for mode in (AggregateMode.PARTIAL, AggregateMode.FINAL):
        input = AggregateExec(
            input,
            mode,
            plan.keys,
            plan.aggregates,
            states,
            ordering,
            False,
            plan.carried,
        )
    return input


def _group_ordering(plan: logical.Aggregate, input: PhysicalPlan, planner: Planner) -> Ordering:
    """The order of a sort-based aggregate, which goes on from any that its input will have."""
    if not plan.keys:
        return ()
    given = input.properties.within(plan.keys).ordering
    if not planner.config.prefer_sort_aggregate:
        return given if ids_of(given) == plan.keys else ()
    beneath = input
    while not given and type(beneath) in (ProjectionExec, FilterExec):
        beneath = beneath.children[0]
    if type(beneath) is WindowExec:
        windowed = beneath.properties._replace(ordering=beneath.requirements()[0].ordering)
        given = windowed.within(plan.keys).ordering
    return (*given, *(SortKey(input.ref(id)) for id in plan.keys - ids_of(given)))


LOWERINGS: dict[type, Lowering] = {
    logical.Expand: _lower_expand,
    logical.Window: _lower_window,
    logical.Aggregate: _lower_aggregate,
}
