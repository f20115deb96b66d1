"""The operators that need nothing of their inputs."""

from bisect import bisect_right
from dataclasses import field
from itertools import accumulate

from dfschema._runs import ColumnList, ColumnSet
from dfschema.catalog.table import Table
from dfschema.expr.display import describe
from dfschema.expr.nodes import Call, ColumnRef, Expr, Literal, Ordering, SortKey
from dfschema.expr.rewrite import conjuncts
from dfschema.expr.templates import Definition, each_column, prune
from dfschema.logical import nodes as logical
from dfschema.physical.equivalences import Equivalences
from dfschema.physical.lowering import Planner
from dfschema.physical.nodes.base import Lowering, PhysicalPlan, at_most
from dfschema.physical.nodes.reshaping import hinted_by
from dfschema.physical.properties import Properties
from dfschema.plan import shapes
from dfschema.plan.base import NO_COLUMNS, ids_of
from dfschema.schema import DFSchema
from dfschema.sources.filters import column_filters, testable_terms
from dfschema.sources.protocol import ScanRequest, TableSource
from dfschema.text import listing, printable
from dfschema.tree.node import node


@node()
class DataSourceExec(shapes.ScanBase, PhysicalPlan):
    """Reads each of `parts` as a partition. A part may stop once it has given `limit` rows."""

    table: Table
    ids: ColumnSet
    columns: ColumnSet
    parts: tuple[TableSource, ...]
    limit: int | None = None
    predicate: Expr | None = None
    """What an operator above keeps of the rows. A part may skip those that it knows to fail."""

    def __post_init__(self) -> None:
        properties = Properties(len(self.parts), self.table.estimated_rows)
        if self.table.sorted_by:
            properties = properties._replace(ordering=self.table.ordering(self.ids))
            properties = properties.within(self.columns)
        self._derive(self.columns, at_most(properties, self.limit))

    def request(self) -> ScanRequest:
        """A limit counts rows before the predicate does, so with one nothing may be skipped."""
        positions = list(self.ids.positions_of(self.columns))
        if self.predicate is None or self.limit is not None:
            return ScanRequest(positions, self.limit)
        return ScanRequest(positions, None, column_filters(self.predicate, self.columns, self.ids))

    def details(self) -> str:
        line = f"{shapes.ScanBase.details(self)} partitions={self.partitions}"
        if self.predicate is None or self.limit is not None:
            return line
        terms = testable_terms(self.predicate, self.columns)
        shown = listing((printable(describe(each), 60) for each in terms), len(terms), limit=3)
        return f"{line} hints=[{shown}]" if terms else line


@node()
class PlaceholderRowExec(PhysicalPlan):
    """One row of no columns."""

    def __post_init__(self) -> None:
        self._derive(NO_COLUMNS, Properties(1, 1))


@node("input")
class FilterExec(shapes.FilterBase, PhysicalPlan):
    input: PhysicalPlan
    predicate: Expr

    def __post_init__(self) -> None:
        given = self.input.properties
        properties = given._replace(equivalences=_learn(given.equivalences, self.predicate))
        self._derive(self.input.columns, properties, self.input)


def _learn(facts: Equivalences, predicate: Expr) -> Equivalences:
    pairs, constants = [], []
    for term in conjuncts(predicate):
        match term:
            case Call("=" | "is_not_distinct_from", operands):
                ids = [each.id for each in operands if type(each) is ColumnRef]
                if len(ids) == 2:
                    pairs.append((ids[0], ids[1]))
                elif Literal in map(type, operands):
                    constants += ids
            case Call("is_null", (ColumnRef(id),)):
                constants.append(id)
    return facts.adding(pairs, constants) if pairs or constants else facts


@node("input")
class ProjectionExec(shapes.ProjectBase, PhysicalPlan):
    """Passes `kept` on as it is, and adds `computed`."""

    input: PhysicalPlan
    kept: ColumnSet
    computed: tuple[Definition, ...] = ()

    def __post_init__(self) -> None:
        columns = self._projected()
        properties = self.input.properties
        copies, constants = [], []
        for column, expr in self.computed:
            if type(column) is ColumnRef and type(expr) is ColumnRef:
                copies.append((column.id, expr.id))
            elif type(column) is ColumnRef and type(expr) is Literal:
                constants.append(column.id)
        if copies or constants:
            facts = properties.equivalences.adding(copies, constants)
            properties = properties._replace(equivalences=facts)
        if len(self.kept) < len(self.input.columns):
            properties = properties.within(columns)
        self._derive(columns, properties, self.input)

    def ordering_beneath(self, ordering: Ordering) -> Ordering | None:
        """`ordering` over the input's columns, or None if a key is computed here."""
        copied = {
            column.id: expr for column, expr in each_column(prune(self.computed, ids_of(ordering)))
        }
        keys = []
        for key in ordering:
            source = copied.get(key.column.id, key.column)
            if type(source) is not ColumnRef:
                return None
            keys.append(key._replace(column=source))
        return tuple(keys)


@node("*inputs")
class UnionExec(shapes.UnionBase, PhysicalPlan):
    """The partitions of all its inputs, one input after another."""

    inputs: tuple[PhysicalPlan, ...]
    sources: tuple[ColumnList, ...]
    columns: ColumnSet
    fields: DFSchema = field(compare=False)
    _firsts: list[int] = field(init=False, compare=False)

    def __post_init__(self) -> None:
        self._firsts = list(accumulate((each.partitions for each in self.inputs), initial=0))
        properties = Properties(
            self._firsts[-1],
            sum(each.properties.rows for each in self.inputs),
            ordering=self._common_ordering(),
        )
        self._derive(self.columns, properties, *self.inputs)

    def origin(self, partition: int) -> tuple[int, int]:
        """The input that a partition comes from, and its number there."""
        branch = bisect_right(self._firsts, partition) - 1
        return branch, partition - self._firsts[branch]

    def ordering_beneath(self, ordering: Ordering, branch: int) -> Ordering:
        return _renumbered(ordering, self.columns, self.sources[branch])

    def _common_ordering(self) -> Ordering:
        """The longest ordering of any input, cut to what all have, each by its own equivalences."""
        orderings = [each.properties.ordering for each in self.inputs]
        best = max(range(len(orderings)), key=lambda branch: len(orderings[branch]))
        if not orderings[best]:
            return ()
        visible = self.inputs[best].properties.within(ColumnSet(self.sources[best])).ordering
        ordering = _renumbered(visible, self.sources[best], self.columns)
        for branch, each in enumerate(self.inputs):
            ordering = ordering[
                : each.properties.presorted(self.ordering_beneath(ordering, branch))
            ]
        return ordering


def _renumbered(ordering: Ordering, old: ColumnList, new: ColumnList) -> Ordering:
    return tuple(
        SortKey(ColumnRef(new[old.index(column.id)], column.type, column.name), *direction)
        for column, *direction in ordering
    )


@node("input")
class ReuseExec(shapes.ReuseBase, PhysicalPlan):
    """One reader of an input that several share, and that is computed once."""

    input: PhysicalPlan
    source: ColumnSet
    columns: ColumnSet

    def __post_init__(self) -> None:
        given = self.input.properties.within(self.source)
        properties = Properties(
            given.partitions,
            given.rows,
            self.columns.take(self.source.positions_of(given.hash_keys)),
            _renumbered(given.ordering, self.source, self.columns),
        )
        self._derive(self.columns, properties, self.input)


@node("input")
class NumberRowsExec(shapes.NumberRowsBase, PhysicalPlan):
    """Numbers the rows of each partition, after all those of earlier partitions."""

    input: PhysicalPlan
    number: ColumnRef

    def __post_init__(self) -> None:
        given = self.input.properties
        properties = given._replace(ordering=given.ordering or (SortKey(self.number),))
        self._derive(self.input.columns | self.number.columns, properties, self.input)


@node("input")
class OutputExec(shapes.OutputBase, PhysicalPlan):
    """The root: the columns in the order, and under the names, that the user sees."""

    input: PhysicalPlan
    ids: ColumnList
    names: DFSchema = field(compare=False)

    def __post_init__(self) -> None:
        columns = ColumnSet(self.ids)
        self._derive(columns, self.input.properties.within(columns), self.input)


def _lower_scan(plan: logical.Scan, inputs: list[PhysicalPlan], planner: Planner) -> PhysicalPlan:
    table, limit = plan.table, plan.limit
    rows = table.estimated_rows if limit is None else min(limit, table.estimated_rows)
    parts = table.parts(planner.config.partitions_for(rows))
    return DataSourceExec(table, plan.ids, plan.columns, parts, limit)


def _lower_one_row(
    plan: logical.OneRow, inputs: list[PhysicalPlan], planner: Planner
) -> PhysicalPlan:
    return PlaceholderRowExec()


def _lower_filter(
    plan: logical.Filter, inputs: list[PhysicalPlan], planner: Planner
) -> PhysicalPlan:
    (input,) = inputs
    if type(input) is DataSourceExec:
        table, ids, columns = input.table, input.ids, input.columns
        input = DataSourceExec(table, ids, columns, input.parts, input.limit, plan.predicate)
    return FilterExec(hinted_by(plan.predicate, input), plan.predicate)


def _lower_project(
    plan: logical.Project, inputs: list[PhysicalPlan], planner: Planner
) -> PhysicalPlan:
    return ProjectionExec(inputs[0], plan.kept, plan.computed)


def _lower_union(plan: logical.Union, inputs: list[PhysicalPlan], planner: Planner) -> PhysicalPlan:
    return UnionExec(tuple(inputs), plan.sources, plan.columns, plan.fields)


def _lower_reuse(plan: logical.Reuse, inputs: list[PhysicalPlan], planner: Planner) -> PhysicalPlan:
    return ReuseExec(inputs[0], plan.source, plan.columns)


def _lower_output(
    plan: logical.Output, inputs: list[PhysicalPlan], planner: Planner
) -> PhysicalPlan:
    return OutputExec(inputs[0], plan.ids, plan.names)


LOWERINGS: dict[type, Lowering] = {
    logical.Barrier: lambda plan, inputs, planner: inputs[0],
    logical.NumberRows: lambda plan, inputs, planner: NumberRowsExec(inputs[0], plan.number),
    logical.Scan: _lower_scan,
    logical.OneRow: _lower_one_row,
    logical.Filter: _lower_filter,
    logical.Project: _lower_project,
    logical.Union: _lower_union,
    logical.Reuse: _lower_reuse,
    logical.Output: _lower_output,
}
