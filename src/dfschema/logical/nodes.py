"""The logical operators."""

from collections.abc import Sequence
from dataclasses import field

from dfschema._runs import ColumnList, ColumnSet
from dfschema.expr.display import describe
from dfschema.expr.nodes import TRUE, AggregateCall, Computed, Expr, Ordering
from dfschema.logical import shapes
from dfschema.logical.plan import (
    NO_COLUMNS,
    Fields,
    Plan,
    fields_of,
    ids_of,
    show_computed,
    show_ids,
    show_ordering,
)
from dfschema.logical.shapes import JoinKind, RankLimit, WindowCalls, WindowKeys
from dfschema.schema import DFSchema
from dfschema.sources.catalog import Table
from dfschema.tree.node import node


class LogicalPlan(Plan):
    __slots__ = ("kinds",)

    children: tuple["LogicalPlan", ...]
    kinds: int
    """A bit for each kind of operator in it, so that a rule can skip what holds nothing for it."""

    def _derive(self, columns: ColumnSet, *children: "LogicalPlan") -> None:
        kinds = KINDS[type(self)]
        for child in children:
            kinds |= child.kinds
        self.kinds = kinds
        self.columns = columns
        self.children = children
        self._schema = None


@node()
class Scan(shapes.Scanning, LogicalPlan):
    """Reads `columns`, which are among `ids`: one id for each column of the table.

    `limit` is a hint that no more than so many rows are wanted.
    """

    table: Table
    ids: ColumnSet
    columns: ColumnSet
    limit: int | None = None

    def __post_init__(self) -> None:
        self._derive(self.columns)


@node()
class OneRow(LogicalPlan):
    """One row of no columns: the input of a SELECT without FROM."""

    def __post_init__(self) -> None:
        self._derive(NO_COLUMNS)


@node("input")
class Filter(shapes.Filtering, LogicalPlan):
    input: LogicalPlan
    predicate: Expr

    def __post_init__(self) -> None:
        self._derive(self.input.columns, self.input)


@node("input")
class Project(shapes.Projecting, LogicalPlan):
    """Passes `kept` on as it is, and adds `computed`."""

    input: LogicalPlan
    kept: ColumnSet
    computed: tuple[Computed, ...] = ()

    def __post_init__(self) -> None:
        self._derive(self._projected(), self.input)


@node("left", "right")
class Join(shapes.Joining, LogicalPlan):
    left: LogicalPlan
    right: LogicalPlan
    kind: JoinKind
    condition: Expr = TRUE

    def __post_init__(self) -> None:
        self._derive(self._joined(), self.left, self.right)

    def reads(self) -> ColumnSet:
        return self.condition.columns

    def details(self) -> str:
        return f"{self.kind} on={describe(self.condition)}"


@node("input")
class Aggregate(LogicalPlan):
    """One row for each value of `keys`, which keep their ids. Without keys, exactly one row."""

    input: LogicalPlan
    keys: ColumnSet
    aggregates: tuple[Computed[AggregateCall], ...] = ()

    def __post_init__(self) -> None:
        self._derive(self.keys | ids_of(self.aggregates), self.input)

    def _origins(self) -> Sequence[Fields]:
        return [fields_of(self.aggregates), *Plan._origins(self)]

    def reads(self) -> ColumnSet:
        return self.keys | shapes.read_by(self.aggregates)

    def details(self) -> str:
        computed = f" compute={show_computed(self.aggregates)}" if self.aggregates else ""
        return f"keys={show_ids(self.keys, self)}{computed}"


@node("input")
class Window(shapes.Windowing, LogicalPlan):
    """Adds `calls`, all over one window. With a `limit`, it drops the rows that rank lower."""

    input: LogicalPlan
    window: WindowKeys
    calls: WindowCalls
    limit: RankLimit | None = None

    def __post_init__(self) -> None:
        self._derive(self.input.columns | ids_of(self.calls), self.input)

    def details(self) -> str:
        return shapes.Windowing.details(self) + (f" keep={self.limit}" if self.limit else "")


@node("*inputs")
class Union(shapes.Uniting, LogicalPlan):
    """UNION ALL."""

    inputs: tuple[LogicalPlan, ...]
    sources: tuple[ColumnList, ...]
    columns: ColumnSet
    fields: DFSchema = field(compare=False)

    def __post_init__(self) -> None:
        self._derive(self.columns, *self.inputs)


@node("input")
class Sort(LogicalPlan):
    input: LogicalPlan
    ordering: Ordering

    def __post_init__(self) -> None:
        self._derive(self.input.columns, self.input)

    def reads(self) -> ColumnSet:
        return ids_of(self.ordering)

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
class Reuse(shapes.Reusing, LogicalPlan):
    """One reader of a plan that may have several, such as a CTE, under ids of its own.

    The readers hold the same object as `input`, and it is computed once. So no rule may move what
    one reader wants into that input.
    """

    input: LogicalPlan
    source: ColumnSet
    columns: ColumnSet

    def __post_init__(self) -> None:
        self._derive(self.columns, self.input)


@node("input")
class Output(shapes.Presenting, LogicalPlan):
    """The root of a query: its columns in the order, and under the names, that the user sees."""

    input: LogicalPlan
    ids: ColumnList
    names: DFSchema = field(compare=False)

    def __post_init__(self) -> None:
        self._derive(ColumnSet(self.ids), self.input)


KINDS: dict[type[LogicalPlan], int] = {
    kind: 1 << bit
    for bit, kind in enumerate(
        (Scan, OneRow, Filter, Project, Join, Aggregate, Window, Union, Sort, Limit, Reuse, Output)
    )
}
