"""Hands out the column ids of one query."""

import pyarrow as pa

from dfschema._runs import ColumnSet
from dfschema.catalog.table import Table
from dfschema.expr.nodes import ColumnRef
from dfschema.plan.base import Plan
from dfschema.plan.shapes import ScanBase
from dfschema.tree.walk import post_order

_PLANNED = ColumnSet(range(10**10))


class ColumnIds:
    __slots__ = ("_next",)

    def __init__(self, first: int = 0) -> None:
        self._next = first

    @staticmethod
    def after(root: Plan) -> "ColumnIds":
        """Hands out ids that `root` does not use."""
        used = [p.ids if isinstance(p, ScanBase) else p.columns for p in post_order(root)]
        return ColumnIds(max([own[-1] + 1 for ids in used if (own := ids & _PLANNED)], default=0))

    def take(self, count: int) -> ColumnSet:
        """A contiguous range of fresh ids."""
        first, self._next = self._next, self._next + count
        return ColumnSet(range(first, first + count))

    def of_table(self, table: Table) -> ColumnSet:
        ids = self.take(len(table.schema) + len(table.hidden))
        return ids - ColumnSet(ids.take(table.hidden)) if table.hidden else ids

    def column(self, type: pa.DataType, name: str) -> ColumnRef:
        id, self._next = self._next, self._next + 1
        return ColumnRef(id, type, name)


BY_HAND = ColumnIds(len(_PLANNED))
"""For plans and rules that users write. No query counts that far, so these clash with none."""


def new_column(type: pa.DataType, name: str) -> ColumnRef:
    """A column that no plan has yet, for a rule or an operator to compute."""
    return BY_HAND.column(type, name)
