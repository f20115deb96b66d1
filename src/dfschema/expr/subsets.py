"""The rows that a guarded expression is evaluated on, and results that cover some rows."""

from collections.abc import Mapping

import numpy as np
import pyarrow as pa

from dfschema import compute as pc
from dfschema.expr.nodes import (
    Expr,
)
from dfschema.kernels._columns import Columns
from dfschema.types import BIGINT
from dfschema.types.buffers import (
    Rows,
    Value,
    decoded,
    from_numpy,
    to_array,
)


class Subset:
    """Some rows of the input, at least one. A column is copied only when it is read."""

    __slots__ = ("_columns", "_known", "_taken", "length", "rows")

    def __init__(
        self,
        columns: Mapping[int, pa.Array],
        length: int,
        rows: Rows | None = None,
        known: dict[int, tuple[Rows | None, Value]] | None = None,
    ) -> None:
        self._columns = columns
        self._taken: dict[int, pa.Array] = {}
        # Shared with every other subset of this input.
        self._known = {} if known is None else known
        self.length = length
        self.rows = rows
        """Their numbers in the input, or None when they are all of it."""

    def column(self, id: int) -> pa.Array:
        if self.rows is None:
            return self._columns[id]
        if id not in self._taken:
            self._taken[id] = decoded(self.encoded(id))
        return self._taken[id]

    def encoded(self, id: int) -> pa.Array:
        """The column, or if the input has them, its dictionary and indices."""
        if id in self._taken:
            return self._taken[id]
        array = getattr(self._columns, "encoded", self._columns.__getitem__)(id)
        if self.rows is not None:
            array = take_rows(array, self.rows)
            if type(array) is not pa.DictionaryArray:
                self._taken[id] = array
        return array

    @property
    def width(self) -> int:
        """How many columns of a template its rows are."""
        return getattr(self._columns, "width", 1) if self.rows is None else 1

    def views(self, id: int) -> Columns:
        """The column, or if the input is a strip, its columns where they lie."""
        if self.rows is None and hasattr(self._columns, "views"):
            return self._columns.views(id)  # type: ignore[no-any-return]
        return Columns.of_block(self.column(id), 1)

    def at(self, positions: Rows) -> "Subset":
        """The rows at these ascending positions."""
        if len(positions) == self.length:
            return self
        rows = positions if self.rows is None else self.rows[positions]
        return Subset(self._columns, len(rows), rows, self._known)

    def remember(self, expr: Expr, value: Value) -> None:
        self._known[id(expr)] = self.rows, value

    def recall(self, expr: Expr) -> "Value | None":
        """The value of `expr`, if it was remembered for rows that include these."""
        rows, value = self._known.get(id(expr), (None, None))
        if value is None or rows is self.rows:
            return value
        if self.rows is None:
            return None
        positions = self.rows
        if rows is not None:
            positions = np.searchsorted(rows, self.rows)
            if not np.array_equal(rows.take(positions, mode="clip"), self.rows):
                return None
        return take_rows(value, positions) if isinstance(value, pa.Array) else value


class PartialResult:
    """Assembles an array of any type from values that each cover some of its rows."""

    def __init__(self, length: int) -> None:
        self._length = length
        self._patches: list[tuple[Rows, Value]] = []

    def add(self, positions: Rows, value: Value) -> None:
        """A later patch covers an earlier one."""
        self._patches.append((positions, value))

    def finish(self) -> Value:
        positions, value = self._patches[-1]
        if len(positions) == self._length:
            return value
        sources = np.empty(self._length, np.int64)
        arrays, start = [], 0
        for positions, value in self._patches:
            array = to_array(value)
            sources[positions] = np.arange(start, start + len(array))
            arrays.append(array)
            start += len(array)
        return take_rows(pa.concat_arrays(arrays), sources)


def take_rows(array: pa.Array, rows: Rows) -> pa.Array:
    return pc.take(array, from_numpy(rows, BIGINT), boundscheck=False)
