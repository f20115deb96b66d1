"""The operators that give a row for each column of their input."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import pyarrow as pa

from dfschema._runs import ColumnList, ColumnSet
from dfschema.errors import UnsupportedError
from dfschema.expr.nodes import ColumnRef
from dfschema.kernels.runs import numbers_of
from dfschema.logical.nodes.base import Dependencies, Estimator, InputOrder, LogicalPlan
from dfschema.plan.base import NO_COLUMNS
from dfschema.plan.matrices import MatrixBase, PairMatrixBase, TransposeBase
from dfschema.schema import DFSchema, views
from dfschema.tree.node import node


class _Matrix(MatrixBase, LogicalPlan):
    __slots__ = ()

    def __post_init__(self: Any) -> None:
        self._derive(self.defines(), self.input)

    def estimate_rows(self, estimator: Estimator) -> float:
        return len(self.labels)

    def lineage(self, needed: ColumnSet) -> Dependencies:
        if needed.isdisjoint(self.results):
            return Dependencies(NO_COLUMNS)
        return Dependencies(ColumnSet(self.sources), keys=self.reads())

    def _keeping(self: Any, places: ColumnSet, **changes: object) -> Any:
        results, fields = self.results.take(places), views.select_runs(self.fields, places)
        return replace(self, results=ColumnSet(results), fields=fields, **changes)

    def filterable_columns(self) -> ColumnSet | None:
        return None

    def input_order(self) -> InputOrder:
        return InputOrder.IGNORED

    def per_outer_value(self, copies: Sequence[ColumnRef]) -> LogicalPlan:
        raise UnsupportedError(
            "a matrix of rows that depend on an enclosing query is not supported"
        )


@node("input")
class Transpose(TransposeBase, _Matrix):
    """Gives a column for each row that `texts` names."""

    input: LogicalPlan
    sources: ColumnList
    labels: tuple[str, ...]
    name: ColumnRef
    results: ColumnSet
    fields: DFSchema
    key: ColumnRef
    texts: pa.Array

    def pruned(self, needed: ColumnSet) -> LogicalPlan:
        places = self.results.positions_in(needed)
        kept: LogicalPlan = self._keeping(places, texts=self.texts.take(numbers_of(places)))
        return kept


@node("input")
class PairMatrix(PairMatrixBase, _Matrix):
    """Gives a statistic of each pair of columns, over the rows in which neither is NULL."""

    input: LogicalPlan
    sources: ColumnList
    labels: tuple[str, ...]
    name: ColumnRef
    results: ColumnSet
    fields: DFSchema
    function: str
    partners: ColumnList

    def pruned(self, needed: ColumnSet) -> LogicalPlan:
        places = self.results.positions_in(needed)
        kept: LogicalPlan = self._keeping(places, partners=self.partners.take(places))
        return kept
