"""Hands out the column ids of one query."""

import pyarrow as pa

from dfschema._runs import ColumnSet
from dfschema.expr.nodes import ColumnRef


class ColumnIds:
    __slots__ = ("_next",)

    def __init__(self, first: int = 0) -> None:
        self._next = first

    def take(self, count: int) -> ColumnSet:
        """A contiguous range of fresh ids."""
        self._next += count
        return ColumnSet(range(self._next - count, self._next))

    def column(self, type: pa.DataType, name: str) -> ColumnRef:
        self._next += 1
        return ColumnRef(self._next - 1, type, name)
