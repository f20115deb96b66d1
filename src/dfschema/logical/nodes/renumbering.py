"""The operators that give their inputs' columns under ids of their own."""

from collections.abc import Sequence
from dataclasses import field

from dfschema._runs import ColumnList, ColumnSet
from dfschema.logical.nodes.base import Dependencies, Estimator, InputOrder, LogicalPlan
from dfschema.logical.nodes.keys import Dependency, KeyFacts
from dfschema.plan import shapes
from dfschema.schema import DFSchema
from dfschema.tree.node import node


@node("*inputs")
class Union(shapes.UnionBase, LogicalPlan):
    """UNION ALL."""

    inputs: tuple[LogicalPlan, ...]
    sources: tuple[ColumnList, ...]
    columns: ColumnSet
    fields: DFSchema = field(compare=False)

    def __post_init__(self) -> None:
        self._derive(self.columns, *self.inputs)

    def estimate_rows(self, estimator: Estimator) -> float:
        return sum(map(estimator.rows, self.inputs))

    def column_origin(self, id: int) -> tuple[int, LogicalPlan]:
        return self.sources[0][self.columns.index(id)], self.inputs[0]

    def lineage(self, needed: ColumnSet) -> Dependencies:
        return Dependencies(ColumnSet.concat(self._sources_of(needed)))

    def pruned(self, needed: ColumnSet) -> LogicalPlan:
        return Union(self.inputs, self._sources_of(needed), needed, self.fields_at(needed))

    def filterable_columns(self) -> ColumnSet | None:
        return None

    def input_order(self) -> InputOrder:
        return InputOrder.OBSERVED

    def _sources_of(self, needed: ColumnSet) -> tuple[ColumnList, ...]:
        positions = self.columns.positions_of(needed)
        return tuple(ids.take(positions) for ids in self.sources)


@node("input")
class Reuse(shapes.ReuseBase, LogicalPlan):
    """One reader of a plan that may have several, such as a CTE, under ids of its own.

    The readers hold the same object as `input`, and it is computed once. So no rule may move what
    one reader wants into that input.
    """

    input: LogicalPlan
    source: ColumnSet
    columns: ColumnSet
    name: str = field(default="", compare=False)
    """The name of the CTE or the view."""

    holds_input = True

    def __post_init__(self) -> None:
        self._derive(self.columns, self.input)

    def estimate_rows(self, estimator: Estimator) -> float:
        return estimator.rows(self.input)

    def column_origin(self, id: int) -> tuple[int, LogicalPlan]:
        return self.source[self.columns.index(id)], self.input

    def lineage(self, needed: ColumnSet) -> Dependencies:
        return Dependencies(self.input_demand(needed))

    def key_facts(self, inputs: Sequence[KeyFacts]) -> KeyFacts:
        source, facts = self.source, inputs[0]

        def renumbered(ids: ColumnSet) -> ColumnSet:
            return ColumnSet(self.columns.take(source.positions_of(ids)))

        determinations = []
        for ids, dependents, never_null in facts.determinations:
            if ids.issubset(source):
                # What follows through other facts may not hold beside padded rows.
                direct, implied = dependents & source, facts.determined(ids, source)
                determinations.append(Dependency(renumbered(ids), renumbered(direct), never_null))
                if implied != direct:
                    determinations.append(Dependency(renumbered(ids), renumbered(implied)))
        return KeyFacts.of(
            (renumbered(e) for e in facts.keys if e.issubset(source)), determinations
        )

    def pruned(self, needed: ColumnSet) -> LogicalPlan:
        return Reuse(self.input, self.input_demand(needed), needed, self.name)

    def input_demand(self, needed: ColumnSet) -> ColumnSet:
        return ColumnSet(self.source.take(self.columns.positions_of(needed)))

    def filterable_columns(self) -> ColumnSet | None:
        return None

    def input_order(self) -> InputOrder:
        return InputOrder.OBSERVED
