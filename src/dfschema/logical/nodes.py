"""The logical operators."""

from collections.abc import Callable, Sequence
from dataclasses import field, replace
from operator import is_
from typing import Any

from dfschema._runs import ColumnList, ColumnSet
from dfschema.catalog.table import Table
from dfschema.expr.display import describe
from dfschema.expr.nodes import TRUE, AggregateCall, ColumnRef, Computed, Expr, Ordering
from dfschema.plan import shapes
from dfschema.plan.base import (
    NO_COLUMNS,
    Fields,
    Plan,
    defined_by,
    fields_of,
    ids_of,
    show_computed,
    show_ids,
    show_ordering,
)
from dfschema.plan.shapes import JoinKind, RankLimit, WindowCalls, WindowKeys
from dfschema.schema import DFSchema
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

    def expressions(self) -> Sequence[Expr]:
        """Those that it evaluates itself."""
        return ()

    def with_expressions(self, exprs: Sequence[Any]) -> "LogicalPlan":
        return self

    def map_expressions(self, rewrite: Callable[[Expr], Expr]) -> "LogicalPlan":
        old = self.expressions()
        new = list(map(rewrite, old))
        return self if all(map(is_, old, new)) else self.with_expressions(new)


def _definitions(computed: Sequence[Computed[Any]]) -> list[Expr]:
    return [expr for _, expr in computed]


def _redefined(
    computed: Sequence[Computed[Any]], exprs: Sequence[Any]
) -> tuple[Computed[Any], ...]:
    return tuple(Computed(each.column, expr) for each, expr in zip(computed, exprs, strict=True))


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

    def expressions(self) -> Sequence[Expr]:
        return (self.predicate,)

    def with_expressions(self, exprs: Sequence[Any]) -> LogicalPlan:
        return Filter(self.input, *exprs)


@node("input")
class Project(shapes.Projecting, LogicalPlan):
    """Passes `kept` on as it is, and adds `computed`."""

    input: LogicalPlan
    kept: ColumnSet
    computed: tuple[Computed, ...] = ()

    def __post_init__(self) -> None:
        self._derive(self._projected(), self.input)

    def expressions(self) -> Sequence[Expr]:
        return _definitions(self.computed)

    def with_expressions(self, exprs: Sequence[Any]) -> LogicalPlan:
        return Project(self.input, self.kept, _redefined(self.computed, exprs))


@node("left", "right")
class Join(shapes.Joining, LogicalPlan):
    left: LogicalPlan
    right: LogicalPlan
    kind: JoinKind
    condition: Expr = TRUE
    mark: ColumnRef | None = None
    test: Expr | None = None
    """For IN: `left value = right value`. The mark is its three-valued OR over the matches."""

    def __post_init__(self) -> None:
        self._derive(self._joined(), self.left, self.right)

    def reads(self) -> ColumnSet:
        return self.condition.columns | (NO_COLUMNS if self.test is None else self.test.columns)

    def expressions(self) -> Sequence[Expr]:
        return (self.condition, *(() if self.test is None else self.test.children))

    def with_expressions(self, exprs: Sequence[Any]) -> LogicalPlan:
        test = self.test and self.test.with_children(exprs[1:])
        return Join(self.left, self.right, self.kind, exprs[0], self.mark, test)

    def details(self) -> str:
        return f"{self.kind} on={describe(self.condition)}{_show_mark(self.mark, self.test)}"


def _show_mark(mark: ColumnRef | None, test: Expr | None) -> str:
    shown = {"mark": mark, "test": test}
    return "".join(f" {name}={describe(expr)}" for name, expr in shown.items() if expr is not None)


@node("input", "subquery")
class Apply(LogicalPlan):
    """Adds to each row what `subquery` gives for it, whose `OuterRef`s read that row.

    That is either `results`, from the subquery's only row, or a `mark` as in a join.
    """

    input: LogicalPlan
    subquery: LogicalPlan
    results: tuple[Computed, ...] = ()
    mark: ColumnRef | None = None
    test: Expr | None = None

    def __post_init__(self) -> None:
        self._derive(self.input.columns | self._added().ids, self.input, self.subquery)

    def defines(self) -> ColumnList:
        return defined_by(self.results) if self.mark is None else ColumnList([self.mark.id])

    def _added(self) -> Fields:
        return fields_of(self.results if self.mark is None else [Computed(self.mark, self.mark)])

    def _origins(self) -> Sequence[Fields]:
        return [self._added(), *Plan._origins(self)]

    def reads(self) -> ColumnSet:
        return shapes.read_by(self.results) if self.test is None else self.test.columns

    def expressions(self) -> Sequence[Expr]:
        """The operands of the test, which must stay an equality."""
        return () if self.test is None else self.test.children

    def with_expressions(self, exprs: Sequence[Any]) -> LogicalPlan:
        return self if self.test is None else replace(self, test=self.test.with_children(exprs))

    def details(self) -> str:
        return _show_mark(self.mark, self.test).lstrip() or f"compute={show_computed(self.results)}"


@node("input")
class Expand(shapes.Expanding, LogicalPlan):
    """Gives each row once for each grouping set."""

    input: LogicalPlan
    sets: tuple[ColumnSet, ...]
    set_number: ColumnRef
    is_row: ColumnRef | None = None

    def __post_init__(self) -> None:
        self._derive(self.input.columns | self._added().ids, self.input)


@node("input")
class Unpivot(shapes.Unpivoting, LogicalPlan):
    """Gives each row once for each label, with other columns of it as the values."""

    input: LogicalPlan
    kept: ColumnSet
    name: ColumnRef
    labels: tuple[str, ...]
    values: tuple[ColumnRef, ...]
    sources: tuple[ColumnList, ...]

    def __post_init__(self) -> None:
        self._derive(self.kept | self._added().ids, self.input)


@node("input")
class Aggregate(shapes.Aggregating, LogicalPlan):
    """One row for each value of `keys`, which keep their ids. Without keys, exactly one row."""

    input: LogicalPlan
    keys: ColumnSet
    aggregates: tuple[Computed[AggregateCall], ...] = ()
    families: tuple[shapes.AggregateFamily, ...] = ()

    def __post_init__(self) -> None:
        self._derive(self.keys | self._results(), self.input)

    def reads(self) -> ColumnSet:
        return self.keys | self._aggregated()

    def expressions(self) -> Sequence[Expr]:
        return _definitions(self.aggregates)

    def with_expressions(self, exprs: Sequence[Any]) -> LogicalPlan:
        return replace(self, aggregates=_redefined(self.aggregates, exprs))

    def details(self) -> str:
        return f"keys={show_ids(self.keys, self)}{self._show_computed()}"


@node("input")
class Window(shapes.Windowing, LogicalPlan):
    """Adds `calls`, all over one window. With a `limit`, it drops the rows that rank lower."""

    input: LogicalPlan
    window: WindowKeys
    calls: WindowCalls
    limit: RankLimit | None = None

    def __post_init__(self) -> None:
        self._derive(self.input.columns | ids_of(self.calls), self.input)

    def expressions(self) -> Sequence[Expr]:
        return _definitions(self.calls)

    def with_expressions(self, exprs: Sequence[Any]) -> LogicalPlan:
        return Window(self.input, self.window, _redefined(self.calls, exprs), self.limit)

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


_OPERATORS = (
    *(Scan, OneRow, Filter, Project, Join, Apply, Expand, Unpivot, Aggregate),
    *(Window, Union, Sort, Limit, Reuse, Output),
)
KINDS: dict[type[LogicalPlan], int] = {kind: 1 << bit for bit, kind in enumerate(_OPERATORS)}
