"""Finds, for each streamed row of a join, the build rows with its key.

Every method gives them as one range of the build rows in some order, so the join's kind and its
residual condition are handled once, for all.
"""

from collections.abc import Sequence
from typing import Protocol

import numpy as np
import pyarrow as pa

from dfschema.kernels._hashing import rows_by_number
from dfschema.kernels.keys import KeyTable, Numbers
from dfschema.kernels.sorting import SortColumn, row_codes
from dfschema.kernels.words import Words


class Matcher(Protocol):
    rows: Words | None
    """The order of the build rows that ranges refer to, or None for their own."""

    def ranges(self, keys: Sequence[pa.Array], length: int) -> tuple[Words, Words]:
        """Each streamed row's first match, and how many it has. NULL matches NULL."""
        ...


class EveryRow:
    def __init__(self, length: int) -> None:
        self.rows: Words | None = None
        self._length = length

    def ranges(self, keys: Sequence[pa.Array], length: int) -> tuple[Words, Words]:
        return np.zeros(length, np.int64), np.full(length, self._length)


class Hashed:
    def __init__(self, keys: Sequence[pa.Array]) -> None:
        self._table = KeyTable()
        numbers, _ = self._table.insert(keys)
        self.rows: Words | None = None
        if self._table.count < len(numbers):
            self.rows, self._starts = rows_by_number(numbers, self._table.count)
            # The last count is that of number -1.
            self._counts = np.append(np.diff(self._starts), 0)

    def numbers(self, keys: Sequence[pa.Array]) -> Numbers:
        return self._table.find(keys)

    def ranges(self, keys: Sequence[pa.Array], length: int) -> tuple[Words, Words]:
        numbers = self.numbers(keys).astype(np.int64)
        if self.rows is None:
            return numbers, (numbers >= 0).astype(np.int64)
        return self._starts[numbers], self._counts[numbers]


class Merged:
    """For two inputs in ascending order of their keys. It only ever moves forward."""

    def __init__(self, keys: Sequence[pa.Array]) -> None:
        self.rows: Words | None = None
        self._keys = keys
        self._passed = 0

    def ranges(self, keys: Sequence[pa.Array], length: int) -> tuple[Words, Words]:
        start, size = self._passed, length
        while True:
            ahead = [each.slice(start, size) for each in self._keys]
            columns = [SortColumn(pa.concat_arrays(pair)) for pair in zip(keys, ahead, strict=True)]
            codes = row_codes(columns, length + len(ahead[0])).values
            streamed, built = codes[:length], codes[length:]
            if len(built) < size or built[-1] > streamed[-1]:
                break
            size *= 2
        firsts = np.searchsorted(built, streamed, "left")
        self._passed += int(firsts[-1])
        return firsts + start, np.searchsorted(built, streamed, "right") - firsts
