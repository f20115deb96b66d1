"""The sets of rows that an aggregate is computed over: groups, or window frames."""

from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from dfschema.kernels import _frames, _members, _reduce
from dfschema.kernels._hashing import rows_by_number
from dfschema.kernels.keys import Numbers
from dfschema.kernels.sorting import SortColumn, sort_rows
from dfschema.kernels.words import Words
from dfschema.types.buffers import Mask

Floats: TypeAlias = NDArray[np.float64]

_SORTED_FRAME_ROWS = 4096
"""A frame of up to so many rows is cheap to keep sorted as it slides."""


class Groups:
    """Which group each row of a column, or of a block, is in.

    It describes one column, by a number for each row or by the bounds of runs. The other columns
    of a block repeat that, each with groups of its own or all with the same ones.
    """

    __slots__ = ("_bounds", "_columns", "_count", "_known", "_numbers", "_shared")

    def __init__(self, numbers: Numbers, size: int) -> None:
        """Each row is in the group of its number. Some of the `size` groups may have no rows."""
        self._numbers = numbers
        self._bounds: Words | None = np.array([0, len(numbers)]) if size == 1 else None
        self._count = size
        self._columns = 1
        self._shared = False
        # What has been worked out about one column, for all the blocks that repeat it.
        self._known: dict[str, Any] = {}

    @staticmethod
    def of_runs(bounds: Words) -> "Groups":
        """Group `i` is the rows from `bounds[i]` to before `bounds[i + 1]`. They start at zero."""
        groups = Groups(np.empty(0, np.int32), len(bounds) - 1)
        groups._bounds = np.ascontiguousarray(bounds, np.int64)
        return groups

    @staticmethod
    def by_row(length: int, columns: int) -> "Groups":
        """Each row of a block is a group, which has a value from every column."""
        groups = Groups(np.arange(length, dtype=np.int32), length)
        groups._bounds, groups._columns, groups._shared = None, columns, True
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
        return self._count if self._shared else self._count * self._columns

    @property
    def numbers(self) -> Numbers:
        """The group of every row. Costs the whole block."""
        if self._bounds is not None:
            sizes = np.tile(np.diff(self._bounds), self._columns)
            return np.repeat(np.arange(self.size, dtype=np.int32), sizes)
        if self._columns == 1:
            return self._numbers
        firsts = np.arange(self._columns, dtype=np.int32) * (0 if self._shared else self._count)
        return np.add.outer(firsts, self._numbers).ravel()

    def of_rows(self, rows: Words) -> "Groups":
        """The same groups, for only these rows and in their order."""
        return Groups(self.numbers[rows], self.size)

    def count(self, valid: Mask | None) -> Words:
        if valid is None:
            sizes = self._sizes()
            return sizes * self._columns if self._shared else np.tile(sizes, self._columns)
        valid = np.ascontiguousarray(valid)
        if self._bounds is not None:
            return _reduce.count_by_run(valid, self._bounds, self._columns)
        return _reduce.count_by_group(
            valid, self._numbers, self._count, self._columns, self._shared
        )

    def _sizes(self) -> Words:
        if self._bounds is not None:
            return np.diff(self._bounds)
        if "sizes" not in self._known:
            self._known["sizes"] = _reduce.count_by_group(
                None, self._numbers, self._count, 1, False
            )
        sizes: Words = self._known["sizes"]
        return sizes

    def reduce(
        self, how: _reduce.Combiner, states: Words, valid: Mask | None, paired: Floats | None = None
    ) -> tuple[Words, Mask]:
        """Each group's state, and whether it has a valid row."""
        if self._bounds is not None:
            return _reduce.by_run(how, states, valid, self._bounds, self._columns, paired)
        return _reduce.by_group(
            how, states, valid, self._numbers, self._count, self._columns, self._shared, paired
        )

    def members(self, valid: Mask | None) -> tuple[Words, Words]:
        """The valid rows, group after group and ascending in each, and the groups' bounds there."""
        if self._shared:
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


@dataclass(slots=True)
class Frames:
    """Frame `i` is the rows from `starts[i]` to before `stops[i]`, which is no less."""

    starts: Words
    stops: Words

    def count(self, valid: Mask | None) -> Words:
        if valid is None:
            return self.stops - self.starts
        return _frames.count(self.starts, self.stops, np.ascontiguousarray(valid))

    def reduce(
        self, how: _reduce.Combiner, states: Words, valid: Mask | None, paired: Floats | None = None
    ) -> tuple[Words, Mask]:
        return _reduce.by_frame(how, states, valid, self.starts, self.stops, paired=paired)

    def nth(self, keys: Words, valid: Mask | None, places: Words) -> Words:
        """The row that comes `places[j, i]`-th by key among the valid ones of frame `i`.

        Some row is valid. A place that the frame lacks gives an arbitrary row.
        """
        if _frames.widest(self.starts, self.stops, len(keys)) <= _SORTED_FRAME_ROWS:
            return _frames.nth(self.starts, self.stops, keys, valid, places)
        order = sort_rows([SortColumn(pa.array(keys))], len(keys))
        return self._nth_in(order if valid is None else order[valid[order]], places, len(keys))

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
