"""What a logical operator and its physical twin share: their columns, fields and text."""

from collections.abc import Iterable, Iterator, Sequence
from enum import IntEnum, StrEnum
from typing import NamedTuple

from dfschema._runs import ColumnList, ColumnSet
from dfschema.catalog.table import Table
from dfschema.expr.display import describe, show_columns
from dfschema.expr.nodes import ColumnRef, Expr, Ordering, SortKey
from dfschema.expr.templates import Definition, Slot, Template, defined_ids, slots
from dfschema.plan.base import (
    Fields,
    Plan,
    fields_of,
    fields_of_columns,
    ids_of,
    show_computed,
    show_ids,
    show_ordering,
)
from dfschema.schema import DFSchema, views
from dfschema.text import listing, printable
from dfschema.types import is_boolean


def read_by(computed: Iterable[Definition]) -> ColumnSet:
    return ColumnSet.concat([expr.columns for _, expr in computed])


def _definition_faults(definitions: Iterable[Definition]) -> Iterator[str]:
    for each in definitions:
        results, expr = each
        if results.type != expr.type:
            yield f"computes {results!r} as the wrong type"
        if isinstance(each, Template) != isinstance(results, Slot):
            yield "needs a Template for the results of a Slot, and a Computed for one column"
        if expr.width > 1 and any(slot.width != results.width for slot in slots(expr)):
            yield f"computes {results!r} from a slot of another width"


class NumberRowsBase(Plan):
    __slots__ = ()

    number: ColumnRef

    def defines(self) -> ColumnList:
        return self.number.columns

    def _origins(self) -> Sequence[Fields]:
        return [fields_of_columns([self.number]), *Plan._origins(self)]

    def details(self) -> str:
        return repr(self.number)


class ScanBase(Plan):
    __slots__ = ()

    table: Table
    ids: ColumnSet
    limit: int | None

    def _origins(self) -> Sequence[Fields]:
        return [Fields(self.ids, self.table.schema)]

    def details(self) -> str:
        limit = "" if self.limit is None else f" limit={self.limit}"
        return f"{printable(self.table.name)} {show_ids(self.columns, self)}{limit}"

    def column_faults(self) -> Iterator[str]:
        if len(self.ids) != len(self.table.schema) or not self.columns.issubset(self.ids):
            yield "needs an id for each column of its table, and can read no others"


class FilterBase(Plan):
    __slots__ = ()

    predicate: Expr

    def reads(self) -> ColumnSet:
        return self.predicate.columns

    def details(self) -> str:
        return describe(self.predicate)

    def argument_faults(self) -> Iterator[str]:
        if not is_boolean(self.predicate.type):
            yield "has a condition that is not BOOLEAN"


class ProjectBase(Plan):
    __slots__ = ()

    kept: ColumnSet
    computed: tuple[Definition, ...]

    def defines(self) -> ColumnList:
        return defined_ids(self.computed)

    def _projected(self) -> ColumnSet:
        return self.kept | ColumnSet(self.defines()) if self.computed else self.kept

    def _origins(self) -> Sequence[Fields]:
        return [*fields_of(self.computed), *Plan._origins(self)]

    def reads(self) -> ColumnSet:
        return read_by(self.computed)

    def details(self) -> str:
        computed = f" compute={show_computed(self.computed)}" if self.computed else ""
        return f"keep={show_ids(self.kept, self)}{computed}"

    @property
    def volatile(self) -> bool:
        return any(expr.volatile for _, expr in self.computed)

    def forwards(self) -> ColumnSet:
        return self.kept

    def argument_faults(self) -> Iterator[str]:
        return _definition_faults(self.computed)


class UnionBase(Plan):
    __slots__ = ()

    sources: tuple[ColumnList, ...]
    """For each input, its column for each of `columns`."""
    fields: DFSchema

    def _origins(self) -> Sequence[Fields]:
        return [Fields(self.columns, self.fields)]

    def reads(self) -> ColumnSet:
        return ColumnSet.concat(self.sources)

    def details(self) -> str:
        return show_columns(self.columns, self.fields)

    def column_faults(self) -> Iterator[str]:
        if len(self.sources) != len(self.children) or not all(
            len(ids) == len(self.columns) and ColumnSet(ids).issubset(child.columns)
            for ids, child in zip(self.sources, self.children, strict=True)
        ):
            yield "has an input that does not give each of its columns"


class ReuseBase(Plan):
    __slots__ = ()

    source: ColumnSet
    """The input's column for each of `columns`."""

    def _origins(self) -> Sequence[Fields]:
        return [Fields(self.columns, self.children[0].fields_at(self.source))]

    def reads(self) -> ColumnSet:
        return self.source

    def details(self) -> str:
        if self.source == self.columns:
            return show_ids(self.columns, self)
        return f"{show_ids(self.source, self.children[0])} as {show_ids(self.columns, self)}"


class OutputBase(Plan):
    __slots__ = ()

    ids: ColumnList
    names: DFSchema

    def reads(self) -> ColumnSet:
        return self.columns

    def details(self) -> str:
        return show_columns(self.ids, self.names)

    def column_faults(self) -> Iterator[str]:
        if len(self.ids) != len(self.names):
            yield f"has {len(self.ids)} columns and {len(self.names)} names"


class Side(IntEnum):
    """An input of a join, by its place among the children."""

    LEFT = 0
    RIGHT = 1

    @property
    def other(self) -> "Side":
        return SIDES[1 - self]


SIDES = tuple(Side)
"""Quicker to go through than the enum is."""


class JoinKind(StrEnum):
    INNER = "inner"
    LEFT = "left"
    RIGHT = "right"
    FULL = "full"
    SEMI = "semi"
    """The left rows that have a match."""
    ANTI = "anti"
    """The left rows that have none."""
    MARK = "mark"
    """Every left row, with a column that says whether it has a match."""
    SINGLE = "single"
    """As LEFT, but a second match is an error."""

    def shows(self, side: Side) -> bool:
        """Whether the output has that side's columns."""
        return not side or self not in _FILTERING

    def pads(self, side: Side) -> bool:
        """Whether that side's columns are NULL beside the other's rows that have no match."""
        return self in _PADDING[side]

    def keeps_unmatched(self, side: Side) -> bool:
        return self in _PADDING[1 - side] or (not side and self in _KEEPING_LEFT)

    def stands_alone(self, side: Side) -> bool:
        """Whether that side's rows are ever output by themselves, which rules out a broadcast."""
        return self in _PADDING[1 - side] or (not side and self in _FILTERING)


_KEEPING_LEFT = JoinKind.ANTI, JoinKind.MARK
_FILTERING = JoinKind.SEMI, *_KEEPING_LEFT
_PADDING = (JoinKind.RIGHT, JoinKind.FULL), (JoinKind.LEFT, JoinKind.SINGLE, JoinKind.FULL)


class JoinBase(Plan):
    __slots__ = ()

    left: Plan
    right: Plan
    kind: JoinKind
    mark: ColumnRef | None

    def defines(self) -> ColumnList:
        return ColumnList([] if self.mark is None else [self.mark.id])

    def _joined(self) -> ColumnSet:
        left = self.left.columns
        if self.mark is not None:
            return left | ColumnSet([self.mark.id])
        return left | self.right.columns if self.kind.shows(Side.RIGHT) else left

    def _origins(self) -> Sequence[Fields]:
        if self.mark is not None:
            return [fields_of_columns([self.mark]), *Plan._origins(self)]
        return [
            Fields(
                each.columns,
                views.as_nullable(each.schema) if self.kind.pads(side) else each.schema,
            )
            for side, each in zip(SIDES, self.children, strict=True)
        ]

    def column_faults(self) -> Iterator[str]:
        if repeated := self.left.columns & self.right.columns:
            yield f"has the same columns on both sides: {repeated!r}"


class AggregateBase(Plan):
    __slots__ = ()

    keys: ColumnSet
    aggregates: tuple[Definition, ...]
    carried: ColumnSet

    @property
    def kept(self) -> ColumnSet:
        """The columns of its input that it passes on, from one row of each group."""
        return self.keys | self.carried if self.carried else self.keys

    def defines(self) -> ColumnList:
        return defined_ids(self.aggregates)

    def argument_faults(self) -> Iterator[str]:
        return _definition_faults(self.aggregates)

    def sees_input_order(self) -> bool:
        return any(call.sees_input_order for _, call in self.aggregates)

    def _origins(self) -> Sequence[Fields]:
        return [*fields_of(self.aggregates), *Plan._origins(self)]

    def _show_computed(self) -> str:
        text = f" carry={show_ids(self.carried, self)}" if self.carried else ""
        return f"{text} compute={show_computed(self.aggregates)}" if self.aggregates else text


class ExpandBase(Plan):
    __slots__ = ()

    sets: tuple[ColumnSet, ...]
    """For each copy of a row, the keys that it keeps. The keys of only other sets become NULL."""
    set_number: ColumnRef
    is_row: ColumnRef | None
    """An empty set has a group even without rows. This is false on the row that stands in."""

    @property
    def keys(self) -> ColumnSet:
        return ColumnSet.concat(self.sets)

    @property
    def untouched(self) -> ColumnSet:
        """The columns of its input that it makes NULL in no copy."""
        given: ColumnSet = self.children[0].columns
        return given - ColumnSet.concat(self.keys - each for each in self.sets)

    def defines(self) -> ColumnList:
        return ColumnList([c.id for c in (self.set_number, self.is_row) if c is not None])

    def _added(self) -> Fields:
        return fields_of_columns(c for c in (self.set_number, self.is_row) if c is not None)

    def _origins(self) -> Sequence[Fields]:
        (input,) = self.children
        return [self._added(), Fields(input.columns, views.as_nullable(input.schema))]

    def reads(self) -> ColumnSet:
        return self.keys

    def details(self) -> str:
        sets = listing((show_ids(each, self) for each in self.sets), len(self.sets))
        return f"sets=[{sets}] number={describe(self.set_number)}"


class WindowKeys(NamedTuple):
    partition_by: tuple[ColumnRef, ...]
    order_by: Ordering

    @property
    def columns(self) -> ColumnSet:
        return ColumnSet([column.id for column in self.partition_by]) | ids_of(self.order_by)

    @property
    def ordering(self) -> Ordering:
        """The partition keys, and then the order within a partition."""
        return (*map(SortKey, self.partition_by), *self.order_by)

    def __str__(self) -> str:
        partition_by = listing(map(describe, self.partition_by), len(self.partition_by))
        return f"partition=[{partition_by}] order={show_ordering(self.order_by)}"


class RankLimit(NamedTuple):
    """`function <= most`, for row_number, rank or dense_rank."""

    function: str
    most: int

    def __str__(self) -> str:
        return f"{self.function}<={self.most}"


class WindowBase(Plan):
    __slots__ = ()

    window: WindowKeys
    calls: tuple[Definition, ...]

    def defines(self) -> ColumnList:
        return defined_ids(self.calls)

    def _origins(self) -> Sequence[Fields]:
        return [*fields_of(self.calls), *Plan._origins(self)]

    def argument_faults(self) -> Iterator[str]:
        return _definition_faults(self.calls)

    def reads(self) -> ColumnSet:
        return self.window.columns | read_by(self.calls)

    def details(self) -> str:
        return f"{self.window} compute={show_computed(self.calls)}"
