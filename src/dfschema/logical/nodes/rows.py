"""The operators that read rows, or treat each by itself."""

from collections.abc import Sequence
from dataclasses import field, replace
from typing import Any

from dfschema._runs import ColumnList, ColumnSet
from dfschema.catalog.table import Table
from dfschema.expr.nodes import ColumnRef, Expr
from dfschema.expr.templates import Definition, prune, redefined
from dfschema.logical.nodes.base import (
    ENUMS,
    KEYED,
    UNSHOWN,
    ColumnOrigin,
    Dependencies,
    Estimator,
    InputOrder,
    LogicalPlan,
    RowPreserving,
    expressions_of,
)
from dfschema.logical.nodes.keys import Dependency, KeyFacts, equalities
from dfschema.plan import shapes
from dfschema.plan.base import NO_COLUMNS
from dfschema.schema import DFSchema
from dfschema.tree.node import node


@node()
class Scan(shapes.ScanBase, LogicalPlan):
    """Reads `columns`, which are among `ids`: one id for each column of the table.

    `limit` is a hint that no more than so many rows are wanted.
    """

    table: Table
    ids: ColumnSet
    columns: ColumnSet
    limit: int | None = None

    def __post_init__(self) -> None:
        self._derive(self.columns)
        if self.table.keys:
            self.kinds |= KEYED
        if self.table.has_enums:
            self.kinds |= ENUMS

    def estimate_rows(self, estimator: Estimator) -> float:
        return self.table.estimated_rows

    def column_origin(self, id: int) -> ColumnOrigin:
        table = self.table
        return ColumnOrigin(max(table.estimated_rows, 1), table.statistics(self.ids.index(id)))

    def lineage(self, needed: ColumnSet) -> Dependencies:
        return Dependencies(NO_COLUMNS)

    def key_facts(self, inputs: Sequence[KeyFacts]) -> KeyFacts:
        keys = [ColumnSet(self.ids.take(key)) for key in self.table.keys]
        return KeyFacts.of(keys, (Dependency(key, self.ids, True) for key in keys))

    def pruned(self, needed: ColumnSet) -> LogicalPlan:
        return Scan(self.table, self.ids, needed, self.limit)

    def filterable_columns(self) -> ColumnSet | None:
        return None

    def input_order(self) -> InputOrder:
        return InputOrder.IGNORED


@node()
class OneRow(LogicalPlan):
    """One row of no columns: the input of a SELECT without FROM."""

    def __post_init__(self) -> None:
        self._derive(NO_COLUMNS)

    def estimate_rows(self, estimator: Estimator) -> float:
        return 1

    def lineage(self, needed: ColumnSet) -> Dependencies:
        return Dependencies(NO_COLUMNS)

    def key_facts(self, inputs: Sequence[KeyFacts]) -> KeyFacts:
        return KeyFacts((NO_COLUMNS,))

    def pruned(self, needed: ColumnSet) -> LogicalPlan:
        return self

    def filterable_columns(self) -> ColumnSet | None:
        return None

    def input_order(self) -> InputOrder:
        return InputOrder.IGNORED


@node("input")
class Filter(shapes.FilterBase, LogicalPlan):
    input: LogicalPlan
    predicate: Expr
    share: float | None = field(default=None, compare=False)
    """The share of a sample that passed."""

    def __post_init__(self) -> None:
        self._derive(self.input.columns, self.input)

    def evaluated(self) -> Sequence[Expr]:
        return (self.predicate,)

    def with_expressions(self, exprs: Sequence[Any]) -> LogicalPlan:
        return Filter(self.input, *exprs)

    def estimate_rows(self, estimator: Estimator) -> float:
        share = self.share or estimator.selectivity(self.predicate, self.input)
        return estimator.rows(self.input) * share

    def lineage(self, needed: ColumnSet) -> Dependencies:
        return Dependencies(needed, conditions=[self.predicate])

    def key_facts(self, inputs: Sequence[KeyFacts]) -> KeyFacts:
        keys, determinations = inputs[0]
        return KeyFacts.of(keys, (*determinations, *equalities(self.predicate)))

    def pruned(self, needed: ColumnSet) -> LogicalPlan:
        return self

    def filterable_columns(self) -> ColumnSet | None:
        return self.columns

    def input_order(self) -> InputOrder:
        return InputOrder.OBSERVED if self.predicate.volatile else InputOrder.KEPT

    def per_outer_value(self, copies: Sequence[ColumnRef]) -> LogicalPlan:
        return self


@node("input")
class Barrier(RowPreserving):
    """Passes its rows on. Nothing that could tell of a row is evaluated beneath it."""

    input: LogicalPlan

    def __post_init__(self) -> None:
        self._derive(self.input.columns, self.input)

    def lineage(self, needed: ColumnSet) -> Dependencies:
        return Dependencies(needed)

    def filterable_columns(self) -> ColumnSet | None:
        return None

    def passes_limit(self) -> bool:
        return True

    def input_order(self) -> InputOrder:
        return InputOrder.KEPT

    def per_outer_value(self, copies: Sequence[ColumnRef]) -> LogicalPlan:
        return self


@node("input")
class Project(shapes.ProjectBase, LogicalPlan):
    """Passes `kept` on as it is, and adds `computed`."""

    input: LogicalPlan
    kept: ColumnSet
    computed: tuple[Definition, ...] = ()

    def __post_init__(self) -> None:
        self._derive(self._projected(), self.input)

    def evaluated(self) -> Sequence[Expr]:
        return expressions_of(self.computed)

    def with_expressions(self, exprs: Sequence[Any]) -> LogicalPlan:
        return Project(self.input, self.kept, redefined(self.computed, exprs))

    def estimate_rows(self, estimator: Estimator) -> float:
        return estimator.rows(self.input)

    def lineage(self, needed: ColumnSet) -> Dependencies:
        return Dependencies(needed, expressions_of(prune(self.computed, needed)))

    def key_facts(self, inputs: Sequence[KeyFacts]) -> KeyFacts:
        keys, determinations = inputs[0]
        copies = [(c.columns, e.columns) for c, e in self.computed if type(e) is ColumnRef]
        both_ways = [Dependency(*pair) for copy in copies for pair in (copy, copy[::-1])]
        return KeyFacts.of(keys, (*both_ways, *determinations))

    def pruned(self, needed: ColumnSet) -> LogicalPlan:
        return Project(self.input, self.kept & needed, prune(self.computed, needed))

    def filterable_columns(self) -> ColumnSet | None:
        return self.kept

    def passes_limit(self) -> bool:
        """Not if it is volatile: its values would then fall on other rows."""
        return not self.volatile

    def input_order(self) -> InputOrder:
        return InputOrder.OBSERVED if self.volatile else InputOrder.KEPT

    def per_outer_value(self, copies: Sequence[ColumnRef]) -> LogicalPlan:
        return replace(self, kept=self.kept | ColumnSet([copy.id for copy in copies]))


@node("input")
class Output(shapes.OutputBase, RowPreserving):
    """The root of a query: its columns in the order, and under the names, that the user sees."""

    input: LogicalPlan
    ids: ColumnList
    names: DFSchema = field(compare=False)
    starred: ColumnSet = field(default=NO_COLUMNS, compare=False)
    """The columns that a star selected and that nothing listed. Written SQL lists the others."""

    def __post_init__(self) -> None:
        self._derive(ColumnSet(self.ids), self.input)
        if self.columns != self.input.columns:
            self.kinds |= UNSHOWN

    def lineage(self, needed: ColumnSet) -> Dependencies:
        return Dependencies(needed)

    def filterable_columns(self) -> ColumnSet | None:
        return None

    def input_order(self) -> InputOrder:
        return InputOrder.OBSERVED
