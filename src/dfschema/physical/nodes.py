"""The physical operators."""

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


class PhysicalPlan(Plan):
    __slots__ = ()

    children: tuple["PhysicalPlan", ...]

    def _derive(self, columns: ColumnSet, *children: "PhysicalPlan") -> None:
        self.columns = columns
        self.children = children
        self._schema = None


@node()
class DataSourceExec(PhysicalPlan):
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
class PlaceholderRowExec(PhysicalPlan):
    def __post_init__(self) -> None:
        self._derive(NO_COLUMNS)


@node("input")
class FilterExec(PhysicalPlan):
    input: PhysicalPlan
    predicate: Expr

    def __post_init__(self) -> None:
        self._derive(self.input.columns, self.input)

    def details(self) -> str:
        return describe(self.predicate)


@node("input")
class ProjectionExec(PhysicalPlan):
    input: PhysicalPlan
    kept: ColumnSet
    computed: tuple[Computed, ...] = ()

    def __post_init__(self) -> None:
        added = ColumnSet([column.id for column, _ in self.computed])
        self._derive(self.kept | added, self.input)

    def _origins(self) -> Sequence[Fields]:
        return [fields_of(column for column, _ in self.computed), *Plan._origins(self)]

    def details(self) -> str:
        computed = f" compute={show_computed(self.computed)}" if self.computed else ""
        return f"keep={show_ids(self.kept, self)}{computed}"


@node("input")
class SortExec(PhysicalPlan):
    input: PhysicalPlan
    ordering: Ordering
    fetch: int | None = None

    def __post_init__(self) -> None:
        self._derive(self.input.columns, self.input)

    def details(self) -> str:
        return show_ordering(self.ordering) + ("" if self.fetch is None else f" fetch={self.fetch}")


@node("input")
class GlobalLimitExec(PhysicalPlan):
    input: PhysicalPlan
    count: int | None
    offset: int = 0

    def __post_init__(self) -> None:
        self._derive(self.input.columns, self.input)

    def details(self) -> str:
        return f"count={'all' if self.count is None else self.count} offset={self.offset}"


@node("input")
class OutputExec(PhysicalPlan):
    input: PhysicalPlan
    ids: ColumnList
    names: DFSchema = field(compare=False)

    def __post_init__(self) -> None:
        self._derive(ColumnSet(self.ids), self.input)

    def details(self) -> str:
        return show_columns(self.ids, self.names)
