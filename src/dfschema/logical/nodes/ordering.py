"""The operators that order rows, or pick them by their order."""

from collections.abc import Iterator, Sequence

from dfschema._runs import ColumnSet
from dfschema.expr.nodes import ColumnRef, Ordering
from dfschema.logical.nodes.base import (
    Dependencies,
    Estimator,
    InputOrder,
    LogicalPlan,
    RowPreserving,
)
from dfschema.logical.nodes.keys import KeyFacts
from dfschema.plan import shapes
from dfschema.plan.base import NO_COLUMNS, ids_of, show_ordering
from dfschema.tree.node import node


@node("input")
class Sort(RowPreserving):
    input: LogicalPlan
    ordering: Ordering

    holds_input = True

    def __post_init__(self) -> None:
        self._derive(self.input.columns, self.input)

    def reads(self) -> ColumnSet:
        return ids_of(self.ordering)

    def details(self) -> str:
        return show_ordering(self.ordering)

    def lineage(self, needed: ColumnSet) -> Dependencies:
        return Dependencies(needed, keys=self.reads())

    def filterable_columns(self) -> ColumnSet | None:
        return self.columns

    def input_order(self) -> InputOrder:
        return InputOrder.IGNORED

    def per_outer_value(self, copies: Sequence[ColumnRef]) -> LogicalPlan:
        return self


@node("input")
class NumberRows(shapes.NumberRowsBase, RowPreserving):
    """Adds a number that ascends in the order of a scan's rows."""

    input: LogicalPlan
    number: ColumnRef

    def __post_init__(self) -> None:
        self._derive(self.input.columns | self.number.columns, self.input)

    def lineage(self, needed: ColumnSet) -> Dependencies:
        return Dependencies(needed)

    def filterable_columns(self) -> ColumnSet | None:
        return self.input.columns

    def input_order(self) -> InputOrder:
        return InputOrder.OBSERVED


@node("input")
class Limit(LogicalPlan):
    """Skips `offset` rows, then passes on at most `count`, or all the rest when that is None."""

    input: LogicalPlan
    count: int | None
    offset: int = 0

    holds_input = True

    def __post_init__(self) -> None:
        self._derive(self.input.columns, self.input)

    def details(self) -> str:
        return f"count={'all' if self.count is None else self.count} offset={self.offset}"

    def estimate_rows(self, estimator: Estimator) -> float:
        rows = estimator.rows(self.input)
        return rows if self.count is None else min(rows, self.count)

    def lineage(self, needed: ColumnSet) -> Dependencies:
        return Dependencies(needed)

    def key_facts(self, inputs: Sequence[KeyFacts]) -> KeyFacts:
        return inputs[0]._replace(keys=(NO_COLUMNS,)) if self.count in (0, 1) else inputs[0]

    def pruned(self, needed: ColumnSet) -> LogicalPlan:
        return self

    def filterable_columns(self) -> ColumnSet | None:
        return None

    def input_order(self) -> InputOrder:
        return InputOrder.OBSERVED

    def argument_faults(self) -> Iterator[str]:
        if min(self.count or 0, self.offset) < 0:
            yield "has a negative count or offset"
