"""The sets of rows that an aggregate is computed over: groups, or window frames."""

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from dfschema.kernels import _reduce
from dfschema.kernels._hashing import rows_by_number
from dfschema.kernels.keys import Numbers
from dfschema.kernels.words import Words
from dfschema.types.buffers import Mask


@dataclass(slots=True)
class Groups:
    """Each row is in the group of its number."""

    numbers: Numbers
    size: int
    """How many groups there are. Some may have no rows."""
    _all_rows: Words | None = None

    def count(self, valid: Mask | None) -> Words:
        if self.size == 1:
            return np.array([len(self.numbers) if valid is None else np.count_nonzero(valid)])
        if valid is not None:
            return np.bincount(self.numbers[valid], minlength=self.size)
        if self._all_rows is None:
            self._all_rows = np.bincount(self.numbers, minlength=self.size)
        return self._all_rows

    def reduce(
        self, how: _reduce.Combiner, states: Words, valid: Mask | None
    ) -> tuple[Words, Mask]:
        return _reduce.by_group(how, states, valid, self.numbers, self.size)

    def nth(self, order: Words, places: Words, length: int) -> Words:
        """The row that comes `places[..., i]`-th among those of bucket `i`, in `order`.

        `order` lists some of the `length` rows, at least one. A place that the bucket lacks gives
        an arbitrary row.
        """
        grouped, offsets = rows_by_number(self.numbers[order], self.size)
        return order[grouped.take(offsets[:-1] + places, mode="clip")]


@dataclass(slots=True)
class Frames:
    """Frame `i` is the rows from `starts[i]` to before `stops[i]`, which is no less."""

    starts: Words
    stops: Words

    def count(self, valid: Mask | None) -> Words:
        if valid is None:
            return self.stops - self.starts
        before = counts_before(valid)
        return before[self.stops] - before[self.starts]

    def reduce(
        self, how: _reduce.Combiner, states: Words, valid: Mask | None
    ) -> tuple[Words, Mask]:
        return _reduce.by_frame(how, states, valid, self.starts, self.stops)

    def nth(self, order: Words, places: Words, length: int) -> Words:
        """As `Groups.nth`, in a pass over the rows for each bit of a rank, whatever the frames.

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
