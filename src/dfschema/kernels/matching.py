"""Finds, for each streamed row of a join, the build rows with its key.

Every method gives them as one range of the build rows in some order, so the join's kind and its
residual condition are handled once, for all.
"""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np
import pyarrow as pa

from dfschema.kernels._hashing import rows_by_number
from dfschema.kernels.keys import KeyTable, Numbers
from dfschema.kernels.sorting import SortColumn, order_key, row_codes
from dfschema.kernels.words import Words, has_bytes, to_words
from dfschema.types.buffers import validity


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


class Limit(NamedTuple):
    """How a value of each build row must compare with one of the streamed row."""

    values: pa.Array
    is_upper: bool
    is_inclusive: bool


class _Ranks:
    """Places values among the distinct values of the build side."""

    def __init__(self, values: pa.Array) -> None:
        keys, firsts, self.of_rows = np.unique(order_key(values), True, True)
        self.count = len(keys)
        self._distinct = values.take(firsts)
        is_one_word = not has_bytes(values.type) and len(to_words(values[:1])) == 1
        self._words = keys if is_one_word else None

    def before(self, values: pa.Array, with_equal: bool) -> Words:
        if self._words is None:
            joint = order_key(pa.concat_arrays([self._distinct, values.cast(self._distinct.type)]))
            known, sought = joint[: self.count], joint[self.count :]
        else:
            known, sought = self._words, order_key(values)
        return known.searchsorted(sought, "right" if with_equal else "left")


class Sorted:
    """For inequalities. Rows with equal keys are sorted by the first limit, which is then exact.

    Another rules out the rows before the first that meets it, or after the last. With
    `nearest_first` there is one, and a range starts at the row that is nearest to it.
    """

    def __init__(
        self, keys: Sequence[pa.Array], limits: Sequence[Limit], nearest_first: bool
    ) -> None:
        valid = validity([each.values for each in limits])
        live = np.arange(len(limits[0].values)) if valid is None else np.flatnonzero(valid)
        self._limits, self._key_count = limits, len(keys)
        self._is_reversed = nearest_first and limits[0].is_upper
        self._table, groups = KeyTable(), np.zeros(len(live), np.int64)
        self.rows: Words | None = live
        if not len(live):
            return
        if keys:
            groups += self._table.insert([each.take(live) for each in keys])[0]
        self._ranks = [_Ranks(each.values.take(live)) for each in limits]
        codes = [self._codes(groups, each.of_rows, each) for each in self._ranks]
        order = np.argsort(codes[0], kind="stable")
        self.rows = live[order]
        self._starts = groups[order].searchsorted(np.arange(groups.max() + 2))
        self._envelopes = [
            np.minimum.accumulate(each[order][::-1])[::-1].copy()
            if limit.is_upper
            else np.maximum.accumulate(each[order])
            for each, limit in zip(codes, limits, strict=True)
        ]

    def _codes(self, groups: Words, places: Words, ranks: _Ranks) -> Words:
        return groups * (ranks.count + 1) + (
            ranks.count - 1 - places if self._is_reversed else places
        )

    def ranges(self, keys: Sequence[pa.Array], length: int) -> tuple[Words, Words]:
        """`keys` end with a value for each limit."""
        keys, values = keys[: self._key_count], keys[self._key_count :]
        groups = np.zeros(length, np.int64)
        if self.rows is None or not len(self.rows):
            return groups, groups.copy()
        if keys:
            groups += self._table.find(keys)
        starts, stops = self._starts[groups], self._starts[groups + 1]
        for limit, ranks, envelope, given in zip(
            self._limits, self._ranks, self._envelopes, values, strict=True
        ):
            before = ranks.before(given, limit.is_upper == limit.is_inclusive)
            edges = envelope.searchsorted(self._codes(groups, before - self._is_reversed, ranks))
            if limit.is_upper and not self._is_reversed:
                stops = np.minimum(stops, edges)
            else:
                starts = np.maximum(starts, edges)
        return starts, np.maximum(stops - starts, 0) * validity(values, groups >= 0)
