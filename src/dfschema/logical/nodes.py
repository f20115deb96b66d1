"""The logical operators."""

from collections.abc import Sequence
from dataclasses import field

from dfschema._runs import ColumnList, ColumnSet
from dfschema.expr.display import describe
from dfschema.expr.nodes import Computed, Expr, Ordering
from dfschema.logical.plan import (
    NO_COLUMNS,
    Fields,
    Plan,
    fields_of,
    show_columns,
    show_computed,
    show_ids,
    show_ordering,
)
from dfschema.schema import DFSchema
from dfschema.sources.catalog import Table
from dfschema.text import printable
from dfschema.tree.node import node


class LogicalPlan(Plan):
    __slots__ = ()

    children: tuple["LogicalPlan", ...]

    def _derive(self, columns: ColumnSet, *children: "LogicalPlan") -> None:
        self.columns = columns
        self.children = children
        self._schema = None

    def reads(self) -> ColumnSet:
        """The columns of its inputs that it looks at, beyond those that it only passes on."""
        return NO_COLUMNS


@node()
class Scan(LogicalPlan):
    """Reads `columns`, which are among `ids`: one id for each column of the table."""

    table: Table
    ids: ColumnSet
    columns: ColumnSet

    def __post_init__(self) -> None:
        self._derive(self.columns)

    def _origins(self) -> Sequence[Fields]:
        return [Fields(self.ids, self.table.schema)]

    def details(self) -> str:
        return f"{printable(self.table.name)} {show_ids(self.columns, self)}"


@node()
class OneRow(LogicalPlan):
    """One row of no columns: the input of a SELECT without FROM."""

    def __post_init__(self) -> None:
        self._derive(NO_COLUMNS)


@node("input")
class Filter(LogicalPlan):
    input: LogicalPlan
    predicate: Expr

    def __post_init__(self) -> None:
        self._derive(self.input.columns, self.input)

    def reads(self) -> ColumnSet:
        return self.predicate.columns

    def details(self) -> str:
        return describe(self.predicate)


@node("input")
class Project(LogicalPlan):
    """Passes `kept` on as it is, and adds `computed`."""

    input: LogicalPlan
    kept: ColumnSet
    computed: tuple[Computed, ...] = ()

    def __post_init__(self) -> None:
        added = ColumnSet([column.id for column, _ in self.computed])
        self._derive(self.kept | added, self.input)

    def _origins(self) -> Sequence[Fields]:
        return [fields_of(column for column, _ in self.computed), *Plan._origins(self)]

    def reads(self) -> ColumnSet:
        return ColumnSet.concat([expr.columns for _, expr in self.computed])

    def details(self) -> str:
        computed = f" compute={show_computed(self.computed)}" if self.computed else ""
        return f"keep={show_ids(self.kept, self)}{computed}"


@node("input")
class Sort(LogicalPlan):
    input: LogicalPlan
    ordering: Ordering

    def __post_init__(self) -> None:
        self._derive(self.input.columns, self.input)

    def reads(self) -> ColumnSet:
        return ColumnSet([key.column.id for key in self.ordering])

    def details(self) -> str:
        return show_ordering(self.ordering)


@node("input")
class Limit(LogicalPlan):
    """Skips `offset` rows, then passes on at most `count`, or all the rest when that is None."""

    input: LogicalPlan
    count: int | None
    offset: int = 0

    def __post_init__(self) -> None:
        self._derive(self.input.columns, self.input)

    def details(self) -> str:
        return f"count={'all' if self.count is None else self.count} offset={self.offset}"


@node("input")
class Output(LogicalPlan):
    """The root of a query: its columns in the order, and under the names, that the user sees."""

    input: LogicalPlan
    ids: ColumnList
    names: DFSchema = field(compare=False)

    def __post_init__(self) -> None:
        self._derive(ColumnSet(self.ids), self.input)

    def reads(self) -> ColumnSet:
        return self.columns

    def details(self) -> str:
        return show_columns(self.ids, self.names)
