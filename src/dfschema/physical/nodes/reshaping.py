"""The operators that turn a row into several."""

from dfschema._runs import ColumnList, ColumnSet
from dfschema.expr.nodes import ColumnRef
from dfschema.logical import nodes as logical
from dfschema.physical.lowering import Planner
from dfschema.physical.nodes.base import Lowering, PhysicalPlan
from dfschema.plan import shapes
from dfschema.tree.node import node


@node("input")
class UnpivotExec(shapes.Unpivoting, PhysicalPlan):
    """Gives each row once for each label. The copies of a row stay together, and in its place."""

    input: PhysicalPlan
    kept: ColumnSet
    name: ColumnRef
    labels: tuple[str, ...]
    values: tuple[ColumnRef, ...]
    sources: tuple[ColumnList, ...]

    def __post_init__(self) -> None:
        given = self.input.properties.within(self.kept)
        properties = given._replace(rows=given.rows * len(self.labels))
        self._derive(self.kept | self._added().ids, properties, self.input)


def _lower_unpivot(
    plan: logical.Unpivot, inputs: list[PhysicalPlan], planner: Planner
) -> PhysicalPlan:
    return UnpivotExec(inputs[0], plan.kept, plan.name, plan.labels, plan.values, plan.sources)


LOWERINGS: dict[type, Lowering] = {
    logical.Unpivot: _lower_unpivot,
}
