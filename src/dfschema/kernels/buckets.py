"""The sets of rows that an aggregate is computed over: groups, or window frames."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from dfschema.kernels import _frames, _members, _reduce
from dfschema.kernels._hashing import rows_by_number
from dfschema.kernels._reduce import Combiner
from dfschema.kernels.blocks import Block, RowMajor, as_columns
from dfschema.kernels.keys import KeyTable, Numbers
from dfschema.kernels.sorting import SortColumn, sort_rows
from dfschema.kernels.words import Words
from dfschema.types import BIGINT
from dfschema.types.buffers import Mask, from_numpy

Floats: TypeAlias = NDArray[np.float64]

_SORTED_FRAME_ROWS = 4096
"""A frame of up to so many rows is cheap to keep sorted as it slides."""


class States(NamedTuple):
    """A row of words for each bucket, and how many rows went into it."""

    words: Words
    counts: Words

    def to_arrow(self, type: pa.DataType) -> pa.Array:
        """NULL for a bucket without rows."""
        has_rows = self.counts > 0
        return from_numpy(self.words, type, None if has_rows.all() else has_rows)


class Groups:
    """Which group each row of a column, or of a block, is in.

    It describes one column, by a number for each row or by the bounds of runs. The other columns
    of a block repeat that, each with groups of its own. Or a group is a row of several columns.
    """

    __slots__ = ("_bounds", "_columns", "_count", "_known", "_numbers", "_period")

    def __init__(self, numbers: Numbers, size: int) -> None:
        """Each row is in the group of its number. Some of the `size` groups may have no rows."""
        self._numbers = numbers
        self._bounds: Words | None = np.array([0, len(numbers)]) if size == 1 else None
        self._count = size
        self._columns = 1
        self._period = 0
        # What has been worked out about one column, for all the blocks that repeat it.
        self._known: dict[str, Any] = {}

    @staticmethod
    def of_runs(bounds: Words) -> "Groups":
        """Group `i` is the rows from `bounds[i]` to before `bounds[i + 1]`. They start at zero."""
        groups = Groups(np.empty(0, np.int32), len(bounds) - 1)
        groups._bounds = np.ascontiguousarray(bounds, np.int64)
        return groups

    @staticmethod
    def by_row(length: int, columns: int, period: int = 0) -> "Groups":
        """Each row of a block is a group, or else each row of every `period` columns."""
        groups = Groups(np.empty(0, np.int32), length)
        groups._bounds, groups._columns, groups._period = None, columns, period or columns
        return groups

    def for_each_column(self, columns: int) -> "Groups":
        """These groups of one column, for a block. The column is their leading key."""
        if columns == 1:
            return self
        groups = Groups(self._numbers, self._count)
        groups._bounds, groups._known, groups._columns = self._bounds, self._known, columns
        return groups

    @property
    def size(self) -> int:
        """How many groups there are in all."""
        return self._count * -(-self._columns // (self._period or 1))

    @property
    def numbers(self) -> Numbers:
        """The group of every row. Costs the whole block."""
        if self._bounds is not None:
            sizes = np.tile(np.diff(self._bounds), self._columns)
            return np.repeat(np.arange(self.size, dtype=np.int32), sizes)
        if self._columns == 1 and not self._period:
            return self._numbers
        firsts = (np.arange(self._columns) // (self._period or 1) * self._count).astype(np.int32)
        own = np.arange(self._count, dtype=np.int32) if self._period else self._numbers
        return np.add.outer(firsts, own).ravel()

    def of_rows(self, rows: Words) -> "Groups":
        """The same groups, for only these rows and in their order."""
        return Groups(self.numbers[rows], self.size)

    def with_fewer_repeats(self, values: Block) -> tuple["Groups", Block]:
        """Without NULLs and most repeats within a group, if the block has few different values."""
        if self._period or (self._bounds is not None and self._count > 1):
            return self, values
        columns = as_columns(values, self._columns)
        numbers = self._numbers if self._bounds is None else None
        if (cells := columns.contenders(numbers)) is None:
            return self, values
        places, rows = np.divmod(cells, columns.length)
        groups = places * self._count + (0 if numbers is None else numbers[rows])
        return Groups(groups.astype(np.int32), self.size), columns.cells(from_numpy(cells, BIGINT))

    def count(self, valid: Mask | None) -> Words:
        return self.reduce(Combiner.COUNT, [], valid).counts

    def reduce(self, how: Combiner, values: Sequence[Block], mask: Mask | None) -> States:
        """Combines the rows that are in the mask, and have no NULL argument."""
        width, bounds = self._columns, self._bounds
        if how == Combiner.FLOAT_SUM and type(values[0]) is RowMajor and mask is None:
            is_whole = self._period or self._count == 1
            if is_whole and (totals := _reduce.matrix_totals(values[0].values, self._period)):
                return States(*totals)
        given = [as_columns(each, width) for each in values]
        if self._period:
            return States(*_reduce.by_row(how, given, mask, self._period, width, self._count))
        if bounds is None:
            return States(*_reduce.by_group(how, given, mask, self._numbers, self._count, width))
        starts, stops = bounds[:-1], bounds[1:]
        return States(*_reduce.by_range(how, given, mask, starts, stops, False, width, bounds[-1]))

    def members(self, valid: Mask | None) -> tuple[Words, Words]:
        """The valid rows, group after group and ascending in each, and the groups' bounds there."""
        if self._period:
            return Groups(self.numbers, self.size).members(valid)
        if self._bounds is not None:
            order, bounds = np.arange(self._bounds[-1]), self._bounds
        else:
            if "members" not in self._known:
                self._known["members"] = rows_by_number(self._numbers, self._count)
            order, bounds = self._known["members"]
        if valid is None and self._columns == 1:
            return order, bounds
        return _members.listed(order, bounds, self._columns, valid)


class Frames:
    """Frame `i` is the rows from `starts[i]` to before `stops[i]`, which is no less.

    They are given for one column of `length` rows, and each column of a block repeats them.
    """

    def __init__(self, starts: Words, stops: Words, length: int, columns: int = 1) -> None:
        self._ends = np.ascontiguousarray(starts), np.ascontiguousarray(stops)
        self._length, self._columns = length, columns

    def for_each_column(self, columns: int) -> "Frames":
        return self if columns == 1 else Frames(*self._ends, self._length, columns)

    @cached_property
    def starts(self) -> Words:
        return self._in_block(self._ends[0])

    @cached_property
    def stops(self) -> Words:
        return self._in_block(self._ends[1])

    def _in_block(self, rows: Words) -> Words:
        firsts = np.arange(self._columns) * self._length
        return rows if self._columns == 1 else np.add.outer(firsts, rows).ravel()

    def count(self, valid: Mask | None) -> Words:
        return self.reduce(Combiner.COUNT, [], valid).counts

    def reduce(self, how: Combiner, values: Sequence[Block], mask: Mask | None) -> States:
        given, shape = [as_columns(e, self._columns) for e in values], (self._columns, self._length)
        return States(*_reduce.by_range(how, given, mask, *self._ends, True, *shape))

    def nth(self, keys: Words, valid: Mask | None, places: Words) -> Words:
        """The row that comes `places[j, i]`-th by key among the valid ones of frame `i`.

        Some row is valid. A place that the frame lacks gives an arbitrary row.
        """
        if _frames.widest(self.starts, self.stops, len(keys)) <= _SORTED_FRAME_ROWS:
            return _frames.nth(self.starts, self.stops, keys, valid, places)
        order = sort_rows([SortColumn(pa.array(keys))], len(keys))
        return self._nth_in(order if valid is None else order[valid[order]], places, len(keys))

    def tally(self, values: pa.Array, valid: Mask | None, most: int) -> tuple[Words, Floats, Words]:
        """Each frame's count of distinct values, their entropy, and the most frequent's rows."""
        codes = KeyTable().insert([values])[0].astype(np.int64) if len(values) else np.arange(0)
        if valid is not None:
            codes[~valid] = -1
        return _frames.tally(self.starts, self.stops, codes, most)

    def count_before(self, places: Words, limits: Words) -> Words:
        """How many rows of frame `i` come before `limits[j, i]`, in the order of `places`."""
        return _frames.count_before(self.starts, self.stops, places, limits)

    def _nth_in(self, order: Words, places: Words, length: int) -> Words:
        """In a pass over the rows for each bit of a rank, whatever the frames.

        This descends a wavelet matrix, of which it holds one level at a time. Each pass moves the
        ranks that lack a bit before those that have it. A frame so falls into two ranges, and the
        search goes on in the one that holds its place.
        """
        ranks = np.full(length, -1)
        ranks[order] = np.arange(len(order))
        before = counts_before(ranks >= 0)
        starts, stops, ranks = before[self.starts], before[self.stops], ranks[ranks >= 0]
        for bit in reversed(range((len(order) - 1).bit_length())):
            is_low = ranks & (1 << bit) == 0
            lows = counts_before(is_low)
            low_starts, low_stops = lows[starts], lows[stops]
            among_low = places < low_stops - low_starts
            places = np.where(among_low, places, places - (low_stops - low_starts))
            starts = np.where(among_low, low_starts, lows[-1] + starts - low_starts)
            stops = np.where(among_low, low_stops, lows[-1] + stops - low_stops)
            ranks = np.concatenate([ranks[is_low], ranks[~is_low]])
        found: Words = ranks.take(np.broadcast_to(starts, places.shape), mode="clip")
        return order[found]


Buckets: TypeAlias = Groups | Frames


def counts_before(mask: Mask) -> Words:
    """For each row, and for the end, how many earlier rows are set."""
    before = np.zeros(len(mask) + 1, np.int64)
    np.cumsum(mask, out=before[1:])
    return before
