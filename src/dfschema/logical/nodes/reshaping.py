"""The operators that turn a row into several."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from dfschema._runs import ColumnList, ColumnSet
from dfschema.expr.nodes import ColumnRef, Computed, Expr
from dfschema.expr.templates import prune
from dfschema.logical.nodes.base import (
    Dependencies,
    Estimator,
    InputOrder,
    LogicalPlan,
    expressions_of,
)
from dfschema.plan.reshaping import UnnestBase, UnpivotBase
from dfschema.tree.node import node

ELEMENTS_A_LIST = 10
"""A guess."""


@node("input")
class Unpivot(UnpivotBase, LogicalPlan):
    """Gives each row once for each label, with other columns of it as the values."""

    input: LogicalPlan
    kept: ColumnSet
    name: ColumnRef
    labels: tuple[str, ...]
    values: tuple[ColumnRef, ...]
    sources: tuple[ColumnList, ...]
    keeps_order: bool = True
    gives_name: bool = True

    def __post_init__(self) -> None:
        self._derive(self.kept | self._added().ids, self.input)

    def estimate_rows(self, estimator: Estimator) -> float:
        return estimator.rows(self.input) * len(self.labels)

    def lineage(self, needed: ColumnSet) -> Dependencies:
        read = (self.sources[place] for place in self._places_of(needed))
        return Dependencies(needed | ColumnSet.concat(read))

    def pruned(self, needed: ColumnSet) -> LogicalPlan:
        places = self._places_of(needed)
        values = tuple(self.values[place] for place in places)
        sources = tuple(self.sources[place] for place in places)
        kept, gives_name = self.kept & needed, self.name.id in needed
        return replace(self, kept=kept, values=values, sources=sources, gives_name=gives_name)

    def filterable_columns(self) -> ColumnSet | None:
        return self.kept

    def input_order(self) -> InputOrder:
        return InputOrder.KEPT

    def per_outer_value(self, copies: Sequence[ColumnRef]) -> LogicalPlan:
        return replace(self, kept=self.kept | ColumnSet([copy.id for copy in copies]))

    def _places_of(self, needed: ColumnSet) -> list[int]:
        return [place for place, value in enumerate(self.values) if value.id in needed]


@node("input")
class Unnest(UnnestBase, LogicalPlan):
    """Gives each row once for each element of the longest of its `lists`."""

    input: LogicalPlan
    kept: ColumnSet
    lists: tuple[Computed, ...]
    position: ColumnRef | None = None

    def __post_init__(self) -> None:
        self._derive(self.kept | ColumnSet(self.defines()), self.input)

    def evaluated(self) -> Sequence[Expr]:
        return expressions_of(self.lists)

    def with_expressions(self, exprs: Sequence[Any]) -> LogicalPlan:
        return replace(
            self, lists=tuple(map(Computed, (each.column for each in self.lists), exprs))
        )

    def estimate_rows(self, estimator: Estimator) -> float:
        return estimator.rows(self.input) * ELEMENTS_A_LIST

    def lineage(self, needed: ColumnSet) -> Dependencies:
        values = expressions_of(prune(self.lists, needed))
        return Dependencies(needed, values, conditions=self.evaluated())

    def pruned(self, needed: ColumnSet) -> LogicalPlan:
        """Every list stays, since any may be the longest."""
        return replace(self, kept=self.kept & needed)

    def filterable_columns(self) -> ColumnSet | None:
        return self.kept

    def input_order(self) -> InputOrder:
        is_volatile = any(each.volatile for each in self.evaluated())
        return InputOrder.OBSERVED if is_volatile else InputOrder.KEPT

    def per_outer_value(self, copies: Sequence[ColumnRef]) -> LogicalPlan:
        return replace(self, kept=self.kept | ColumnSet([copy.id for copy in copies]))
