"""The partitions, peers and frame edges of rows that are sorted and hold whole partitions."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from dfschema.kernels.keys import KeyTable, run_starts
from dfschema.kernels.sorting import SortColumn, row_codes
from dfschema.kernels.words import Words
from dfschema.types import TIME, TIMESTAMP, is_time
from dfschema.types.buffers import Mask, to_numpy, validity
from dfschema.types.casts import cast_array


class Picked(NamedTuple):
    """The `rows` of `values`, or all of them. A long value that many rows share is not copied."""

    values: pa.Array
    rows: "pa.Array | Words | None"


class Runs:
    """Consecutive rows that belong together: partitions, or peers."""

    def __init__(self, starts: Mask) -> None:
        self.starts = starts
        self.numbers: Words = np.cumsum(starts) - 1
        self.bounds: Words = np.append(np.flatnonzero(starts), len(starts))

    @cached_property
    def first(self) -> Words:
        """For each row, the first of its run."""
        return self.bounds[self.numbers]

    @cached_property
    def end(self) -> Words:
        """For each row, the one after the last of its run."""
        return self.bounds[1:][self.numbers]


class Window:
    """Peers are found from the window's own keys, whatever longer order the rows are in."""

    def __init__(
        self,
        length: int,
        partition_by: Sequence[pa.Array],
        order_by: Callable[[], Sequence[SortColumn]],
    ) -> None:
        self.rows = np.arange(length)
        self.partitions = Runs(run_starts(partition_by, length))
        self._order_by = order_by

    @cached_property
    def peers(self) -> Runs:
        keys = [column.array for column in self._order_by()]
        return Runs(self.partitions.starts | run_starts(keys, len(self.rows)))

    def counts(self, counts: pa.Array | None = None) -> tuple[Words, Mask | None]:
        """Cut to what can matter, so that sums of them cannot overflow. A NULL reads as 1."""
        if counts is None:
            return np.ones_like(self.rows), None
        most = len(self.rows) + 1
        return np.clip(to_numpy(counts.fill_null(1)), -most, most), validity([counts])

    def first_uses(self, args: Sequence[pa.Array], mask: Mask | None, from_end: bool) -> Mask:
        """The rows that are the first in their partition to have their values."""
        rows = self.rows if mask is None else np.flatnonzero(mask)
        rows = rows[::-1].copy() if from_end else rows
        uses = np.zeros(len(self.rows), np.bool_)
        if len(rows):
            keys = [each.take(rows) for each in (pa.array(self.partitions.numbers), *args)]
            uses[rows[KeyTable().insert(keys)[1]]] = True
        return uses

    def edge(self, offset: int | None, in_rows: bool, is_end: bool) -> Words:
        """So many rows, or groups of peers, after each row. None is the end of the partition."""
        if offset is None:
            return self.partitions.end if is_end else self.partitions.first
        step = max(-len(self.rows) - 1, min(offset, len(self.rows))) + is_end
        if in_rows:
            edges = self.rows + step
        else:
            edges = self.peers.bounds.take(self.peers.numbers + step, mode="clip")
        return np.clip(edges, self.partitions.first, self.partitions.end)

    def range_edge(self, limits: pa.Array, is_end: bool) -> Words:
        """Where each row's limit falls among the keys of its partition. A NULL falls on NULLs."""
        (key,), length = self._order_by(), len(self.rows)
        keys = key.array
        if is_time(keys.type):
            keys = cast_array(keys, TIME).view(TIMESTAMP)
        keys = cast_array(keys, limits.type)
        columns = [
            SortColumn(pa.array(np.tile(self.partitions.numbers, 2))),
            key._replace(array=pa.concat_arrays([keys, limits])),
        ]
        codes = row_codes(columns, 2 * length).values
        return np.searchsorted(codes[:length], codes[length:], "right" if is_end else "left")
