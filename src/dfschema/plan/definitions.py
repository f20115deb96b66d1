"""How an operator's templates look to users' rules: as a plain definition for each column."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias, overload

from dfschema._runs import ColumnList, ColumnSet
from dfschema.expr.aggregate_nodes import AggregateCall
from dfschema.expr.nodes import Cast, ColumnRef, Computed, Expr
from dfschema.expr.templates import (
    Definition,
    Slot,
    Template,
    define,
    defined_ids,
    each_column,
    member,
)
from dfschema.schema import DFSchema, views
from dfschema.tree.walk import transform

Columns: TypeAlias = Sequence[Any]
"""A field that may be given a `Template` among its `Computed`, and that shows only the latter."""


class EachColumn(Sequence[Computed[Any]]):
    """Acts as a tuple of `Computed`, which it makes when it is first read.

    An operator that is built from one gets its templates back.
    """

    def __init__(self, definitions: tuple[Definition, ...]) -> None:
        self.definitions = definitions

    @cached_property
    def _columns(self) -> tuple[Computed[Any], ...]:
        return tuple(each_column(self.definitions))

    def __len__(self) -> int:
        return len(defined_ids(self.definitions))

    def __iter__(self) -> Iterator[Computed[Any]]:
        return iter(self._columns)

    @overload
    def __getitem__(self, index: int) -> Computed[Any]: ...
    @overload
    def __getitem__(self, index: slice) -> tuple[Computed[Any], ...]: ...
    def __getitem__(self, index: int | slice) -> Any:
        return self._columns[index]

    def __add__(self, other: Sequence[Definition]) -> "EachColumn":
        return EachColumn((*self.definitions, *packed(other)))

    def __radd__(self, other: Sequence[Definition]) -> "EachColumn":
        return EachColumn((*other, *self.definitions))

    def __eq__(self, other: object) -> bool:
        if type(other) is EachColumn:
            return self.definitions == other.definitions
        return isinstance(other, tuple) and self._columns == other

    def __hash__(self) -> int:
        return hash(self._columns)

    def __reduce__(self) -> tuple[Any, ...]:
        return EachColumn, (self.definitions,)

    def __repr__(self) -> str:
        return f"<the definitions of {len(self):,} columns>"


def packed(columns: Sequence[Definition]) -> Sequence[Definition]:
    return columns.definitions if type(columns) is EachColumn else columns


def unpacked(definitions: Sequence[Definition]) -> Columns:
    if type(definitions) is not EachColumn:
        for column, expr in definitions:
            if expr.width or column.width:
                return EachColumn(tuple(definitions))
    return definitions


class AggregateFamily(NamedTuple):
    """A template that is one aggregate of each of its sources, as `avg(COLUMNS(*))` is."""

    call: AggregateCall
    """That of the first source."""
    sources: ColumnList
    results: ColumnSet
    fields: DFSchema
    """Of `results`, which are named after their sources."""

    @staticmethod
    def of(definition: Definition) -> "AggregateFamily | None":
        match definition:
            case Template(
                results,
                AggregateCall(
                    _, (Slot() as slot,) | (Cast(Slot() as slot, implicit=True),)
                ) as call,
            ) if not (call.distinct or call.filtered):
                return AggregateFamily(member(call, 0), slot.ids, results.columns, results.fields)
        return None

    def definition(self) -> Definition:
        places = ColumnList(range(len(self.sources)))

        def widened(each: Expr) -> Expr:
            if type(each) is not ColumnRef:
                return each
            return Slot(self.sources, each.type, views.retyped(self.fields, each.type)).at(places)

        first: Expr = self.call
        results = Slot(self.results, self.call.type, self.fields).at(places)
        return define(results, transform(first, widened))
