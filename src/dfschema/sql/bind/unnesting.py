"""Collects the calls of `unnest` in one query block, and makes their operators."""

from collections.abc import Callable, Iterable

from dfschema._runs import ColumnSet
from dfschema.expr.nodes import ColumnRef, Computed, Expr
from dfschema.logical.ids import ColumnIds
from dfschema.logical.nodes import LogicalPlan, Unnest
from dfschema.sql.bind.results import Results
from dfschema.types import element_type


class Unnests:
    """The calls go in step with each other. Of nested lists, the innermost levels do."""

    __slots__ = ("_columns", "_ids", "_pending", "results")

    def __init__(self, ids: ColumnIds) -> None:
        self._ids = ids
        self._columns: dict[tuple[int, Expr], ColumnRef] = {}
        self._pending: list[tuple[int, Computed]] = []
        self.results = Results()

    def __bool__(self) -> bool:
        return bool(self._pending)

    def add(self, lists: Expr, levels_left: int, name: str) -> ColumnRef:
        """The column of the elements, which are to be unnested so many more times."""
        if (levels_left, lists) not in self._columns:
            column = self._ids.column(element_type(lists.type), name)
            self._columns[levels_left, lists] = column
            self._pending.append((levels_left, Computed(column, lists)))
            self.results.add(column)
        return self._columns[levels_left, lists]

    def is_awaited_by(self, expr: Expr) -> bool:
        """Whether `expr` reads elements that are not yet in the plan."""
        return any(each.column.id in expr.columns for _, each in self._pending)

    def plan(
        self,
        plan: LogicalPlan,
        prepare: Callable[[LogicalPlan, list[Expr]], tuple[LogicalPlan, list[Expr]]],
        only_for: Iterable[Expr] | None = None,
    ) -> LogicalPlan:
        """`prepare` gives the input that some lists need, and the lists as computed over it."""
        due = self._pending
        if only_for is not None:
            needed, due = ColumnSet.concat([each.columns for each in only_for]), []
            for each in reversed(self._pending):
                if each[1].column.id in needed:
                    due.insert(0, each)
                    needed |= each[1].expr.columns
        self._pending = [each for each in self._pending if each not in due]
        for level in sorted({level for level, _ in due}, reverse=True):
            columns, lists = zip(*(each for own, each in due if own == level), strict=True)
            plan, prepared = prepare(plan, list(lists))
            plan = Unnest(plan, plan.columns, tuple(map(Computed, columns, prepared)))
        return plan
