"""Between arrays of positions and the runs that plans hold them as."""

from itertools import islice

import numpy as np
from numpy.typing import NDArray

from dfschema._runs import ColumnList


def runs_of(numbers: NDArray[np.integer]) -> list[tuple[int, int]]:
    """As half-open runs of consecutive numbers."""
    if not len(numbers):
        return []
    breaks = (numbers[1:] != numbers[:-1] + 1).nonzero()[0]
    starts = [int(numbers[0]), *numbers[breaks + 1].tolist()]
    return list(zip(starts, [*(numbers[breaks] + 1).tolist(), int(numbers[-1]) + 1], strict=True))


def numbers_of(listed: ColumnList) -> NDArray[np.intp]:
    runs = list(islice(listed.each_run(), 2))
    if len(runs) == 1:
        return np.arange(*runs[0])
    return np.fromiter(listed, np.intp, len(listed))


def places_in_order(listed: ColumnList) -> ColumnList:
    """The places of its numbers, from the least to the greatest. It has no number twice."""
    runs, done = [], 0
    for start, stop in listed.each_run():
        runs.append((start, done, done := done + stop - start))
    return ColumnList.from_runs(run[1:] for run in sorted(runs))
