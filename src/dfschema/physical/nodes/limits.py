"""ORDER BY and LIMIT. Each owns its ordering, so that no sort or fetch carries any meaning."""

from collections.abc import Sequence

from dfschema._runs import ColumnSet
from dfschema.expr.nodes import Ordering
from dfschema.logical import nodes as logical
from dfschema.physical.lowering import Planner
from dfschema.physical.nodes.base import Lowering, PhysicalPlan, at_most
from dfschema.physical.properties import Requirement
from dfschema.plan.base import ids_of, show_ordering
from dfschema.tree.node import node


@node("input")
class OrderByExec(PhysicalPlan):
    """Does nothing but require its input in one sorted partition."""

    input: PhysicalPlan
    ordering: Ordering

    def __post_init__(self) -> None:
        self._derive(self.input.columns, self.input.properties, self.input)

    def requirements(self) -> Sequence[Requirement]:
        return [Requirement(single=True, ordering=self.ordering)]

    def reads(self) -> ColumnSet:
        return ids_of(self.ordering)

    def details(self) -> str:
        return show_ordering(self.ordering)


@node("input")
class GlobalLimitExec(PhysicalPlan):
    """Skips the first `offset` rows in `ordering`, and keeps `count`, or with None the rest."""

    input: PhysicalPlan
    count: int | None
    offset: int = 0
    ordering: Ordering = ()

    def __post_init__(self) -> None:
        self._derive(self.input.columns, at_most(self.input.properties, self.count), self.input)

    def requirements(self) -> Sequence[Requirement]:
        fetch = None if self.count is None else self.offset + self.count
        return [Requirement(single=True, ordering=self.ordering, fetch=fetch)]

    def reads(self) -> ColumnSet:
        return ids_of(self.ordering)

    def details(self) -> str:
        count = "all" if self.count is None else self.count
        return f"count={count} offset={self.offset}{_show_order(self.ordering)}"


@node("input")
class LocalLimitExec(PhysicalPlan):
    """Keeps the first `count` rows of each partition, in `ordering`."""

    input: PhysicalPlan
    count: int
    ordering: Ordering = ()

    def __post_init__(self) -> None:
        self._derive(self.input.columns, at_most(self.input.properties, self.count), self.input)

    def requirements(self) -> Sequence[Requirement]:
        return [Requirement(ordering=self.ordering, fetch=self.count)]

    def reads(self) -> ColumnSet:
        return ids_of(self.ordering)

    def details(self) -> str:
        return f"count={self.count}{_show_order(self.ordering)}"


def _show_order(ordering: Ordering) -> str:
    return f" order={show_ordering(ordering)}" if ordering else ""


def _lower_sort(plan: logical.Sort, inputs: list[PhysicalPlan], planner: Planner) -> PhysicalPlan:
    return OrderByExec(inputs[0], plan.ordering)


def _lower_limit(plan: logical.Limit, inputs: list[PhysicalPlan], planner: Planner) -> PhysicalPlan:
    (input,) = inputs
    if type(input) is OrderByExec:
        return GlobalLimitExec(input.input, plan.count, plan.offset, input.ordering)
    return GlobalLimitExec(input, plan.count, plan.offset)


LOWERINGS: dict[type, Lowering] = {
    logical.Sort: _lower_sort,
    logical.Limit: _lower_limit,
}
