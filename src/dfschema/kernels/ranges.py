"""Ranges of row numbers."""

from collections.abc import Iterator

import numpy as np

from dfschema.kernels.words import Words


def expand(starts: Words, counts: Words) -> tuple[Words, Words]:
    """For each number of each range, in order: the range that it is in, and the number."""
    owners = np.repeat(np.arange(len(counts)), counts)
    return owners, np.arange(len(owners)) + (starts - (np.cumsum(counts) - counts))[owners]


def chunks(counts: Words, size: int) -> Iterator[slice]:
    """Consecutive slices of the ranges, each of at most `size` numbers unless it is one range."""
    ends = np.cumsum(counts)
    start = 0
    while start < len(counts):
        before = ends[start] - counts[start]
        stop = max(start + 1, int(np.searchsorted(ends, before + size, side="right")))
        yield slice(start, stop)
        start = stop
