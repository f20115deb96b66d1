"""The partitions, peers and frame edges of rows that are sorted and hold whole partitions."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from dfschema.kernels import _windows
from dfschema.kernels.keys import KeyTable
from dfschema.kernels.sorting import SortColumn, row_codes
from dfschema.kernels.words import Words
from dfschema.types import BIGINT, TIME, TIMESTAMP, is_time
from dfschema.types.buffers import Mask, from_numpy, to_numpy, validity
from dfschema.types.casts import cast_array


class Picked(NamedTuple):
    """The `rows` of `values`, or all of them. A long value that many rows share is not copied."""

    values: pa.Array
    rows: Words | None
    """Row -1 is NULL."""

    def indices(self) -> pa.Array:
        assert self.rows is not None
        found = self.rows >= 0
        return from_numpy(self.rows, BIGINT, None if found.all() else found)

    def gathered(self) -> pa.Array:
        values, rows = self
        if rows is None:
            return values
        if not pa.types.is_primitive(values.type) or not _is_word(values.type):
            return values.take(self.indices())
        words = to_numpy(values, f"u{values.type.byte_width}")
        into = np.empty(len(rows), words.dtype)
        valid = _windows.gather(words, validity([values]), rows, into)
        return from_numpy(into, values.type, None if valid.all() else valid)


def _is_word(type: pa.DataType) -> bool:
    return not pa.types.is_null(type) and type.bit_width in (8, 16, 32, 64)


class Runs:
    """Consecutive rows that belong together: partitions, or peers."""

    def __init__(self, starts: Mask) -> None:
        self.starts = starts

    @cached_property
    def numbers(self) -> Words:
        return np.cumsum(self.starts) - 1

    @cached_property
    def bounds(self) -> Words:
        return np.append(np.flatnonzero(self.starts), len(self.starts))

    @cached_property
    def first(self) -> Words:
        """For each row, the first of its run."""
        return _windows.run_edges(self.starts, ends=False)

    @cached_property
    def end(self) -> Words:
        """For each row, the one after the last of its run."""
        return _windows.run_edges(self.starts, ends=True)


class Window:
    """Peers are found from the window's own keys, whatever longer order the rows are in."""

    def __init__(self, partitions: Runs, key_changes: Callable[[], Mask]) -> None:
        self.length = len(partitions.starts)
        self.partitions = partitions
        self._key_changes = key_changes
        self._blocks: dict[int, Window] = {}

    def repeated(self, columns: int) -> "Window":
        """The window of a block, in which the column is a leading partition key."""
        if columns == 1:
            return self
        if columns not in self._blocks:
            partitions, peers = np.tile(self.partitions.starts, columns), self._key_changes
            self._blocks[columns] = Window(Runs(partitions), lambda: np.tile(peers(), columns))
        return self._blocks[columns]

    @cached_property
    def rows(self) -> Words:
        return np.arange(self.length)

    @cached_property
    def peers(self) -> Runs:
        return Runs(self.partitions.starts | self._key_changes())

    def counts(self, counts: pa.Array | None = None, sign: int = 1) -> tuple[Words, Mask | None]:
        """Cut to what can matter, so that sums of them cannot overflow. A NULL reads as 1."""
        if counts is None:
            return np.broadcast_to(np.int64(sign), self.length), None
        most = self.length + 1
        cut = np.clip(to_numpy(counts.fill_null(1) if counts.null_count else counts), -most, most)
        return cut if sign == 1 else cut * sign, validity([counts])

    def first_uses(self, args: Sequence[pa.Array], mask: Mask | None, from_end: bool) -> Mask:
        """The rows that are the first in their partition to have their values."""
        rows = self.rows if mask is None else np.flatnonzero(mask)
        rows = rows[::-1].copy() if from_end else rows
        uses = np.zeros(self.length, np.bool_)
        if len(rows):
            keys = [each.take(rows) for each in (pa.array(self.partitions.numbers), *args)]
            uses[rows[KeyTable().insert(keys)[1]]] = True
        return uses

    def edge(self, offset: int | Words | None, in_rows: bool, is_end: bool) -> Words:
        """So many rows, or groups of peers, after each row. None is the end of the partition."""
        if offset is None:
            return self.partitions.end if is_end else self.partitions.first
        step = offset if isinstance(offset, np.ndarray) else max(-(2**62), min(offset, 2**62))
        step = np.clip(step, -self.length - 1, self.length) + is_end
        if in_rows:
            edges = self.rows + step
        else:
            edges = self.peers.bounds.take(self.peers.numbers + step, mode="clip")
        within: Words = np.clip(edges, self.partitions.first, self.partitions.end)
        return within

    def range_edge(self, key: SortColumn, limits: pa.Array, is_end: bool) -> Words:
        """Where each row's limit falls among the keys of its partition. A NULL falls on NULLs."""
        keys, length = key.array, self.length
        if is_time(keys.type):
            keys = cast_array(keys, TIME).view(TIMESTAMP)
        keys = cast_array(keys, limits.type)
        columns = [
            SortColumn(pa.array(np.tile(self.partitions.numbers, 2))),
            key._replace(array=pa.concat_arrays([keys, limits])),
        ]
        codes = row_codes(columns, 2 * length).values
        return np.searchsorted(codes[:length], codes[length:], "right" if is_end else "left")
