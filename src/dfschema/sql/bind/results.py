"""The columns that hold the results of aggregates, or of window functions."""

from collections.abc import Iterable

from dfschema._runs import ColumnSet
from dfschema.expr.nodes import ColumnRef, Expr
from dfschema.expr.templates import Slot, source_fields
from dfschema.logical.ids import ColumnIds
from dfschema.plan.base import NO_COLUMNS
from dfschema.schema import views


class NoTemplate(Exception):
    """A slot has reached a place that needs single columns, such as the key of a window."""


def require_single(exprs: Iterable[Expr]) -> None:
    if any(each.width > 1 for each in exprs):
        raise NoTemplate


class Results:
    __slots__ = ("_singles", "in_templates")

    def __init__(self) -> None:
        self._singles: set[int] = set()
        self.in_templates = NO_COLUMNS

    def __bool__(self) -> bool:
        return bool(self._singles or self.in_templates)

    def __contains__(self, id: int) -> bool:
        return id in self._singles or id in self.in_templates

    def add(self, column: ColumnRef) -> None:
        self._singles.add(column.id)

    def new(self, ids: ColumnIds, call: Expr, name: str) -> ColumnRef | Slot:
        """A template's results are named after its sources."""
        if call.width <= 1:
            column = ids.column(call.type, name)
            self.add(column)
            return column
        if call.volatile:
            raise NoTemplate
        results = ids.take(call.width)
        self.in_templates |= results
        return Slot(results, call.type, views.retyped(source_fields(call), call.type), name)

    def are_read_by(self, expr: Expr) -> bool:
        if not self:
            return False
        read = expr.columns
        if not read.isdisjoint(self.in_templates):
            return True
        if len(read) > len(self._singles):
            return not read.isdisjoint(ColumnSet(self._singles))
        return not self._singles.isdisjoint(read)
