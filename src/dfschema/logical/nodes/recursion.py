"""A recursive CTE, and what its step reads of it."""

from dataclasses import field

from dfschema._runs import ColumnList, ColumnSet
from dfschema.expr.display import show_columns
from dfschema.logical.nodes.base import Dependencies, Estimator, InputOrder, LogicalPlan
from dfschema.logical.nodes.renumbering import Reuse
from dfschema.logical.nodes.rows import Project
from dfschema.plan import shapes
from dfschema.plan.base import Fields
from dfschema.schema import DFSchema
from dfschema.tree.node import node

ITERATIONS = 10
"""A guess."""
_WORKING_ROWS = 1e9
"""So many that joins build their other side, which all the iterations can then share."""


@node("anchor", "step")
class Recursive(shapes.UnionBase, LogicalPlan):
    """The rows of `anchor`, and then those of `step` over the rows that came last, until none do.

    If `distinct`, a row that has come before does not come again.
    """

    anchor: LogicalPlan
    step: LogicalPlan
    sources: tuple[ColumnList, ...]
    columns: ColumnSet
    fields: DFSchema = field(compare=False)
    distinct: bool = False

    def __post_init__(self) -> None:
        self._derive(self.columns, self.anchor, self.step)

    def details(self) -> str:
        return shapes.UnionBase.details(self) + " distinct" * self.distinct

    @property
    def rounds(self) -> float:
        """A step that drops no row never ends, and a join must not wait for all of it."""
        return ITERATIONS if self.distinct or self.step.kinds & ~_KEEPING_ROWS else _WORKING_ROWS

    def estimate_rows(self, estimator: Estimator) -> float:
        return estimator.rows(self.anchor) * self.rounds

    def column_origin(self, id: int) -> None:
        return None

    def lineage(self, needed: ColumnSet) -> Dependencies:
        positions = self.columns.positions_of(needed)
        return Dependencies(ColumnSet.concat([ids.take(positions) for ids in self.sources]))

    def pruned(self, needed: ColumnSet) -> LogicalPlan:
        return self

    def filterable_columns(self) -> ColumnSet | None:
        return None

    def input_order(self) -> InputOrder:
        return InputOrder.OBSERVED


@node()
class WorkingTable(LogicalPlan):
    """In the step of a `Recursive`, the rows that came last."""

    loop: int
    """The first column of that operator."""
    source: ColumnSet
    """Its column for each of `columns`."""
    columns: ColumnSet
    fields: DFSchema = field(compare=False)

    def __post_init__(self) -> None:
        self._derive(self.columns)

    def _origins(self) -> list[Fields]:
        return [Fields(self.columns, self.fields)]

    def details(self) -> str:
        return (
            f"{show_columns(self.source, self.fields)} as {show_columns(self.columns, self.fields)}"
        )

    def estimate_rows(self, estimator: Estimator) -> float:
        return _WORKING_ROWS

    def lineage(self, needed: ColumnSet) -> Dependencies:
        return Dependencies(ColumnSet(self.source.take(self.columns.positions_of(needed))))

    def pruned(self, needed: ColumnSet) -> LogicalPlan:
        return WorkingTable(self.loop, self.lineage(needed).columns, needed, self.fields_at(needed))

    def filterable_columns(self) -> ColumnSet | None:
        return None

    def input_order(self) -> InputOrder:
        return InputOrder.IGNORED


_KEEPING_ROWS = Project.bit | Reuse.bit | WorkingTable.bit
