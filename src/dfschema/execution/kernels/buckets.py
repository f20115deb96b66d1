"""The sets of rows that an aggregate is computed over: groups, or window frames."""

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from dfschema.execution.kernels import _reduce
from dfschema.execution.kernels.keys import Numbers
from dfschema.execution.kernels.words import Words
from dfschema.expr.buffers import Mask


@dataclass(slots=True)
class Groups:
    """Each row is in the group of its number."""

    numbers: Numbers
    size: int
    """How many groups there are. Some may have no rows."""
    _all_rows: Words | None = None

    def count(self, valid: Mask | None) -> Words:
        if valid is not None:
            return np.bincount(self.numbers[valid], minlength=self.size)
        if self._all_rows is None:
            self._all_rows = np.bincount(self.numbers, minlength=self.size)
        return self._all_rows

    def reduce(
        self, how: _reduce.Combiner, states: Words, valid: Mask | None
    ) -> tuple[Words, Mask]:
        return _reduce.by_group(how, states, valid, self.numbers, self.size)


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


Buckets: TypeAlias = Groups | Frames


def counts_before(mask: Mask) -> Words:
    """For each row, and for the end, how many earlier rows are set."""
    before = np.zeros(len(mask) + 1, np.int64)
    np.cumsum(mask, out=before[1:])
    return before
