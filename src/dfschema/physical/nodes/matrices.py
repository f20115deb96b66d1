"""The operators that give a row for each column of their input."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import pyarrow as pa

from dfschema._runs import ColumnList, ColumnSet
from dfschema.expr.nodes import ColumnRef
from dfschema.logical import nodes as logical
from dfschema.physical.lowering import Planner
from dfschema.physical.nodes.base import Lowering, PhysicalPlan
from dfschema.physical.properties import SINGLE, Properties, Requirement
from dfschema.plan.matrices import MatrixBase, PairMatrixBase, TransposeBase
from dfschema.schema import DFSchema
from dfschema.tree.node import node


class _MatrixExec(MatrixBase, PhysicalPlan):
    __slots__ = ()

    def __post_init__(self: Any) -> None:
        self._derive(self.defines(), Properties(1, len(self.labels)), self.input)

    def requirements(self) -> Sequence[Requirement]:
        return [SINGLE]


@node("input")
class TransposeExec(TransposeBase, _MatrixExec):
    """Transposes each batch into some of the result's columns."""

    input: PhysicalPlan
    sources: ColumnList
    labels: tuple[str, ...]
    name: ColumnRef
    results: ColumnSet
    fields: DFSchema
    key: ColumnRef
    texts: pa.Array


@node("input")
class PairMatrixExec(PairMatrixBase, _MatrixExec):
    """Multiplies the matrix of each batch by itself, and merges the moments."""

    input: PhysicalPlan
    sources: ColumnList
    labels: tuple[str, ...]
    name: ColumnRef
    results: ColumnSet
    fields: DFSchema
    function: str
    partners: ColumnList


def _lower(
    make: Any, plan: logical.LogicalPlan, inputs: list[PhysicalPlan], planner: Planner
) -> PhysicalPlan:
    lowered: PhysicalPlan = make(inputs[0], *type(plan)._arguments(plan)[1:])
    return lowered


LOWERINGS: dict[type, Lowering] = {
    logical.PairMatrix: partial(_lower, PairMatrixExec),
    logical.Transpose: partial(_lower, TransposeExec),
}
