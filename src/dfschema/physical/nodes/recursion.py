"""A recursive CTE."""

from collections.abc import Sequence
from dataclasses import field

from dfschema._runs import ColumnList, ColumnSet
from dfschema.expr.display import show_columns
from dfschema.logical.nodes.recursion import ITERATIONS
from dfschema.physical.nodes.base import PhysicalPlan
from dfschema.physical.properties import SINGLE, Properties, Requirement
from dfschema.plan.base import Fields
from dfschema.schema import DFSchema
from dfschema.tree.node import node


@node("*inputs")
class RecursiveExec(PhysicalPlan):
    """Runs `step` again and again, in one partition of one task.

    Its first input is the anchor. The others are the parts of the step that are the same in every
    iteration: they are computed once, and as widely spread as any other plan.
    """

    inputs: tuple[PhysicalPlan, ...]
    step: PhysicalPlan
    sources: tuple[ColumnList, ...]
    """The anchor's column, and the step's, for each of `columns`."""
    columns: ColumnSet
    fields: DFSchema = field(compare=False)
    distinct: bool = False

    def __post_init__(self) -> None:
        rows = self.inputs[0].properties.rows * ITERATIONS
        self._derive(self.columns, Properties(1, rows), *self.inputs)

    def requirements(self) -> Sequence[Requirement]:
        return [SINGLE] * len(self.inputs)

    def _origins(self) -> Sequence[Fields]:
        return [Fields(self.columns, self.fields)]

    def reads(self) -> ColumnSet:
        return ColumnSet(self.sources[0])

    def nested(self) -> Sequence[PhysicalPlan]:  # type: ignore[override]
        return [self.step]

    def details(self) -> str:
        return show_columns(self.columns, self.fields) + " distinct" * self.distinct


@node()
class LoopInputExec(PhysicalPlan):
    """In the step of a `RecursiveExec`: its input at `place`, or at 0 the rows that came last."""

    loop: int
    """The first column of that operator."""
    place: int
    source: ColumnSet
    columns: ColumnSet
    fields: DFSchema = field(compare=False)

    def __post_init__(self) -> None:
        self._derive(self.columns, Properties(1, 1))

    def _origins(self) -> Sequence[Fields]:
        return [Fields(self.columns, self.fields)]

    def details(self) -> str:
        given = f"input={self.place}" if self.place else "working table"
        return f"{given} {show_columns(self.columns, self.fields)}"
