"""The operators that work on groups of rows."""

from collections.abc import Sequence
from dataclasses import replace
from math import prod
from typing import Any

from dfschema._runs import ColumnSet
from dfschema.expr.nodes import ColumnRef, Expr
from dfschema.expr.templates import Definition, prune, redefined
from dfschema.logical.nodes.base import (
    KEYED,
    Dependencies,
    Estimator,
    InputOrder,
    LogicalPlan,
    expressions_of,
)
from dfschema.logical.nodes.keys import KeyFacts
from dfschema.logical.nodes.rows import Project
from dfschema.plan import shapes
from dfschema.plan.base import NO_COLUMNS, show_ids
from dfschema.plan.shapes import RankLimit, WindowKeys
from dfschema.tree.node import node

_KEYS_ESTIMATED = 16


@node("input")
class Expand(shapes.ExpandBase, LogicalPlan):
    """Gives each row once for each grouping set."""

    input: LogicalPlan
    sets: tuple[ColumnSet, ...]
    set_number: ColumnRef
    is_row: ColumnRef | None = None

    holds_input = True

    def __post_init__(self) -> None:
        self._derive(self.input.columns | self._added().ids, self.input)

    def estimate_rows(self, estimator: Estimator) -> float:
        return estimator.rows(self.input) * len(self.sets)

    def lineage(self, needed: ColumnSet) -> Dependencies:
        return Dependencies(needed)

    def pruned(self, needed: ColumnSet) -> LogicalPlan:
        return self

    def filterable_columns(self) -> ColumnSet | None:
        return self.untouched if self.is_row is None else None

    def input_order(self) -> InputOrder:
        return InputOrder.OBSERVED

    def per_outer_value(self, copies: Sequence[ColumnRef]) -> LogicalPlan:
        """Only without an empty set, which needs a row for a value that has none."""
        assert self.is_row is None
        return self


@node("input")
class Aggregate(shapes.AggregateBase, LogicalPlan):
    """One row for each value of `keys`, which keep their ids. Without keys, exactly one row."""

    input: LogicalPlan
    keys: ColumnSet
    aggregates: tuple[Definition, ...] = ()
    carried: ColumnSet = NO_COLUMNS
    """Columns that the keys determine. They keep their ids too, but are never compared."""

    computes_aggregates = True

    def __post_init__(self) -> None:
        self._derive(self.kept | ColumnSet(self.defines()), self.input)
        if self.keys:
            self.kinds |= KEYED

    def reads(self) -> ColumnSet:
        return self.kept | shapes.read_by(self.aggregates)

    def evaluated(self) -> Sequence[Expr]:
        return expressions_of(self.aggregates)

    def with_expressions(self, exprs: Sequence[Any]) -> LogicalPlan:
        return Aggregate(self.input, self.keys, redefined(self.aggregates, exprs), self.carried)

    def details(self) -> str:
        return f"keys={show_ids(self.keys, self)}{self._show_computed()}"

    def estimate_rows(self, estimator: Estimator) -> float:
        origins = (estimator.origin(key, self.input) for key in self.keys[:_KEYS_ESTIMATED])
        groups = prod(each.distinct or each.rows / 4 for each in origins)
        return min(estimator.rows(self.input), groups)

    def lineage(self, needed: ColumnSet) -> Dependencies:
        return Dependencies(needed, expressions_of(prune(self.aggregates, needed)), self.keys)

    def key_facts(self, inputs: Sequence[KeyFacts]) -> KeyFacts:
        return KeyFacts((self.keys,), inputs[0].without_keys(self.input.columns))

    def pruned(self, needed: ColumnSet) -> LogicalPlan:
        definitions = prune(self.aggregates, needed)
        return Aggregate(self.input, self.keys, definitions, self.carried & needed)

    def filterable_columns(self) -> ColumnSet | None:
        return self.kept or None

    def input_order(self) -> InputOrder:
        return InputOrder.OBSERVED if self.sees_input_order() else InputOrder.IGNORED

    def per_outer_value(self, copies: Sequence[ColumnRef]) -> LogicalPlan:
        """Only with keys. Without, a value that has no rows needs a row too, and so a join."""
        assert self.keys
        return replace(self, keys=self.keys | ColumnSet([copy.id for copy in copies]))


@node("input")
class Window(shapes.WindowBase, LogicalPlan):
    """Adds `calls`, all over one window. With a `limit`, it drops the rows that rank lower."""

    input: LogicalPlan
    window: WindowKeys
    calls: tuple[Definition, ...]
    limit: RankLimit | None = None

    holds_input = True
    computes_aggregates = True

    def __post_init__(self) -> None:
        self._derive(self.input.columns | ColumnSet(self.defines()), self.input)

    def evaluated(self) -> Sequence[Expr]:
        return expressions_of(self.calls)

    def with_expressions(self, exprs: Sequence[Any]) -> LogicalPlan:
        return Window(self.input, self.window, redefined(self.calls, exprs), self.limit)

    def details(self) -> str:
        return shapes.WindowBase.details(self) + (f" keep={self.limit}" if self.limit else "")

    def estimate_rows(self, estimator: Estimator) -> float:
        return estimator.rows(self.input)

    def lineage(self, needed: ColumnSet) -> Dependencies:
        values = expressions_of(prune(self.calls, needed))
        return Dependencies(needed, values, self.window.columns if values else NO_COLUMNS)

    def key_facts(self, inputs: Sequence[KeyFacts]) -> KeyFacts:
        return inputs[0]

    def pruned(self, needed: ColumnSet) -> LogicalPlan:
        if self.limit is None and needed.issubset(self.input.columns):
            return Project(self.input, needed)
        return Window(self.input, self.window, prune(self.calls, needed), self.limit)

    def filterable_columns(self) -> ColumnSet | None:
        return ColumnSet([column.id for column in self.window.partition_by])

    def input_order(self) -> InputOrder:
        return InputOrder.IGNORED if self.window.order_by else InputOrder.OBSERVED

    def per_outer_value(self, copies: Sequence[ColumnRef]) -> LogicalPlan:
        partition_by, order_by = self.window
        return replace(self, window=WindowKeys((*copies, *partition_by), order_by))
