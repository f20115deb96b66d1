"""Collects the window functions of one query block, and makes their operators."""

from collections.abc import Callable, Iterator
from dataclasses import replace as replace_fields
from typing import NamedTuple

from dfschema.errors import GroupingError, PlanError
from dfschema.expr.aggregate_nodes import Bound, Frame, WindowCall
from dfschema.expr.nodes import ColumnRef, Expr, SortKey
from dfschema.expr.rewrite import replace
from dfschema.expr.templates import Definition, Slot, define
from dfschema.logical.nodes import LogicalPlan, Window
from dfschema.plan.shapes import WindowKeys
from dfschema.sql.bind.keys import KeyColumns, OrderTerm
from dfschema.sql.bind.results import Results
from dfschema.sql.bind.statement import Statement
from dfschema.sql.syntax import tree
from dfschema.text import fold_case, quoted


class Over(NamedTuple):
    """One call with its OVER clause, before its keys have columns."""

    call: WindowCall
    partition_by: list[Expr]
    order_by: list[OrderTerm]
    node: tree.Node

    def expressions(self) -> list[Expr]:
        return [self.call, *self.partition_by, *(term.value for term in self.order_by)]


class WindowBinder:
    __slots__ = ("_named", "_statement", "_uses", "results")

    def __init__(self, statement: Statement) -> None:
        self._statement = statement
        self._uses: list[tuple[ColumnRef | Slot, Over]] = []
        self._named: dict[str, tree.Window] = {}
        self.results = Results()

    def __bool__(self) -> bool:
        return bool(self._uses)

    def define(self, node: tree.NamedWindow) -> None:
        if fold_case(node.name) in self._named:
            error = PlanError(f"window {quoted(node.name)} is defined twice")
            raise self._statement.locate(error, node)
        self._named[fold_case(node.name)] = self.completed(node.window)

    def is_named(self, name: str) -> bool:
        return name in self._named

    def completed(self, window: tree.Window) -> tree.Window:
        """With the parts of the named window that it builds on."""
        if window.base is None:
            return window
        base = self._named.get(fold_case(window.base))
        if base is None:
            raise PlanError(f"no window named {quoted(window.base)}")
        if (
            (base.partition_by and window.partition_by)
            or (base.order_by and window.order_by)
            or (base.frame and window.frame)
        ):
            raise PlanError(
                f"a window can add to {quoted(window.base)}, but not replace a part of it"
            )
        return tree.Window(
            None,
            base.partition_by or window.partition_by,
            base.order_by or window.order_by,
            base.frame or window.frame,
        ).at(window)

    def add(self, over: Over, name: str) -> Expr:
        if any(map(self.is_windowed, over.expressions())):
            raise GroupingError("window functions cannot be nested")
        result = self.results.new(self._statement.ids, over.call, name)
        self._uses.append((result, over))
        return result

    def expressions(self) -> Iterator[Expr]:
        for _, over in self._uses:
            yield from over.expressions()

    def is_windowed(self, expr: Expr) -> bool:
        return self.results.are_read_by(expr)

    def plan(self, input: LogicalPlan, prepare: Callable[[Expr, tree.Node], Expr]) -> LogicalPlan:
        """One operator for each distinct window, in the order of the text.

        `OVER ()` comes first, so that it sees the rows before another window has sorted them.
        """
        keys = KeyColumns(self._statement.ids, "A window")
        windows: dict[WindowKeys, list[Definition]] = {}
        partitionings: dict[frozenset[ColumnRef], tuple[ColumnRef, ...]] = {}
        for result, (call, partition_by, order_by, node) in self._uses:
            listed = dict.fromkeys(keys.column(prepare(key, node)) for key in partition_by)
            # PARTITION BY a, b and b, a can share a sort.
            columns = partitionings.setdefault(frozenset(listed), tuple(listed))
            ordering = tuple(
                SortKey(keys.column(prepare(key, node)), descending, nulls_first)
                for key, descending, nulls_first, _ in order_by
            )
            call = call.with_children([prepare(operand, node) for operand in call.children])
            if ordering:
                frame = _over_key(call.frame, order_by[0].value, ordering[0].column)
                call = replace_fields(call, frame=frame)
            windows.setdefault(WindowKeys(columns, ordering), []).append(define(result, call))
        plan = keys.add_to(input)
        for window in sorted(windows, key=any):
            plan = Window(plan, window, tuple(windows[window]))
        return plan


def _over_key(frame: Frame, key: Expr, column: ColumnRef) -> Frame:
    """`frame`, with the limits of its RANGE computed from the column that now holds `key`."""
    start, end = (
        bound if bound.value is None else Bound(value=replace(bound.value, {key: column}))
        for bound in (frame.start, frame.end)
    )
    return Frame(frame.unit, start, end)
