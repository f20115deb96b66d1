"""Hands out the column ids of one query."""

import pyarrow as pa

from dfschema._runs import ColumnSet
from dfschema.expr.nodes import ColumnRef
from dfschema.logical.plan import Plan
from dfschema.logical.shapes import Scanning
from dfschema.tree.walk import post_order


class ColumnIds:
    __slots__ = ("_next",)

    def __init__(self, first: int = 0) -> None:
        self._next = first

    @staticmethod
    def after(root: Plan) -> "ColumnIds":
        """Hands out ids that `root` does not use."""
        used = (
            plan.ids if isinstance(plan, Scanning) else plan.columns for plan in post_order(root)
        )
        return ColumnIds(max((ids[-1] + 1 for ids in used if ids), default=0))

    def take(self, count: int) -> ColumnSet:
        """A contiguous range of fresh ids."""
        self._next += count
        return ColumnSet(range(self._next - count, self._next))

    def column(self, type: pa.DataType, name: str) -> ColumnRef:
        self._next += 1
        return ColumnRef(self._next - 1, type, name)
