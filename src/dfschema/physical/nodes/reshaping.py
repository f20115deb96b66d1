"""The operators that turn a row into several."""

from dataclasses import replace

from dfschema._runs import ColumnList, ColumnSet
from dfschema.expr import build
from dfschema.expr.nodes import ColumnRef, Computed, Expr
from dfschema.expr.rewrite import conjuncts
from dfschema.logical import nodes as logical
from dfschema.logical.nodes.reshaping import ELEMENTS_A_LIST
from dfschema.physical.lowering import Planner
from dfschema.physical.nodes.base import Lowering, PhysicalPlan
from dfschema.plan.reshaping import UnnestBase, UnpivotBase
from dfschema.tree.node import node


@node("input")
class UnpivotExec(UnpivotBase, PhysicalPlan):
    """Gives each row once for each label."""

    input: PhysicalPlan
    kept: ColumnSet
    name: ColumnRef
    labels: tuple[str, ...]
    values: tuple[ColumnRef, ...]
    sources: tuple[ColumnList, ...]
    keeps_order: bool = True
    gives_name: bool = True
    drops_nulls: bool = False
    """A hint from the filter above: rows with a NULL value may go, which is cheapest in a block."""

    def __post_init__(self) -> None:
        given = self.input.properties.within(self.kept)
        ordering = given.ordering if self.keeps_order else ()
        properties = given._replace(rows=given.rows * len(self.labels), ordering=ordering)
        self._derive(self.kept | self._added().ids, properties, self.input)


@node("input")
class UnnestExec(UnnestBase, PhysicalPlan):
    """Gives each row once for each element of its lists, in its place."""

    input: PhysicalPlan
    kept: ColumnSet
    lists: tuple[Computed, ...]
    position: ColumnRef | None = None

    def __post_init__(self) -> None:
        given = self.input.properties.within(self.kept)
        properties = given._replace(rows=given.rows * ELEMENTS_A_LIST)
        self._derive(self.kept | ColumnSet(self.defines()), properties, self.input)


def hinted_by(predicate: Expr, input: PhysicalPlan) -> PhysicalPlan:
    """The input of a filter."""
    if type(input) is UnpivotExec and input.values:
        terms = conjuncts(predicate)
        if all(build.call("is_not_null", each) in terms for each in input.values):
            return replace(input, drops_nulls=True)
    return input


def _lower_unpivot(
    plan: logical.Unpivot, inputs: list[PhysicalPlan], planner: Planner
) -> PhysicalPlan:
    return UnpivotExec(
        inputs[0],
        plan.kept,
        plan.name,
        plan.labels,
        plan.values,
        plan.sources,
        plan.keeps_order,
        plan.gives_name,
    )


def _lower_unnest(
    plan: logical.Unnest, inputs: list[PhysicalPlan], planner: Planner
) -> PhysicalPlan:
    return UnnestExec(inputs[0], plan.kept, plan.lists, plan.position)


LOWERINGS: dict[type, Lowering] = {
    logical.Unnest: _lower_unnest,
    logical.Unpivot: _lower_unpivot,
}
