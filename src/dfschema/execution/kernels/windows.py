"""Window functions, over rows that are sorted and hold whole window partitions."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from dfschema.errors import ExecutionError
from dfschema.execution.kernels.aggregates import aggregator
from dfschema.execution.sizes import with_large_offsets
from dfschema.expr.nodes import Bound, Expr, Frame, WindowCall
from dfschema.kernels.buckets import Frames, Groups, counts_before
from dfschema.kernels.keys import KeyTable, run_starts
from dfschema.kernels.ranges import chunks, expand
from dfschema.kernels.sorting import SortColumn, row_codes
from dfschema.kernels.words import Words
from dfschema.types import BIGINT, DOUBLE, TIME, TIMESTAMP, is_time
from dfschema.types.buffers import Mask, from_numpy, rows_equal_to, to_numpy, validity
from dfschema.types.casts import cast_array

_EXPANDED_ROWS = 1 << 20


class Picked(NamedTuple):
    """The `rows` of `values`, or all of them. A long value that many rows share is not copied."""

    values: pa.Array
    rows: "pa.Array | Words | None"


class _Runs:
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
        evaluate: Callable[[Expr], pa.Array],
        check: Callable[[], None],
    ) -> None:
        self.rows = np.arange(length)
        self.partitions = _Runs(run_starts(partition_by, length))
        self._order_by = order_by
        self._evaluate = evaluate
        self._check = check
        """Raises if the run has been stopped."""

    @cached_property
    def peers(self) -> _Runs:
        keys = [column.array for column in self._order_by()]
        return _Runs(self.partitions.starts | run_starts(keys, len(self.rows)))

    def rank(self, function: str) -> Words:
        """Each row's row_number, rank or dense_rank."""
        first = self.partitions.first
        if function == "dense_rank":
            return self.peers.numbers - self.peers.numbers[first] + 1
        return (self.rows if function == "row_number" else self.peers.first) - first + 1

    def compute(self, call: WindowCall) -> Picked:
        args = [self._evaluate(each) for each in call.args]
        match call.name:
            case "lag" | "lead":
                return self._shift(call, *args)
            case "first_value" | "last_value" | "nth_value":
                return self._frame_value(call, *args)
        if (ranks := self._ranking(call.name, args)) is not None:
            return Picked(ranks, None)
        mask = None
        if call.filtered:
            mask = rows_equal_to(True, self._evaluate(call.operands[-1]), len(self.rows))
        return self._aggregate(call, args, mask)

    def _ranking(self, function: str, args: list[pa.Array]) -> pa.Array | None:
        partitions = self.partitions
        match function:
            case "row_number" | "rank" | "dense_rank":
                return from_numpy(self.rank(function), BIGINT)
            case "percent_rank":
                others = np.maximum(partitions.end - partitions.first - 1, 1)
                return from_numpy((self.rank("rank") - 1) / others, DOUBLE)
            case "cume_dist":
                sizes = partitions.end - partitions.first
                return from_numpy((self.peers.end - partitions.first) / sizes, DOUBLE)
            case "ntile":
                return self._ntile(*args)
        return None

    def _ntile(self, tiles: pa.Array) -> pa.Array:
        counts, valid = self._counts(tiles)
        if (counts <= 0).any():
            raise ExecutionError("ntile needs a number of tiles greater than zero")
        place = self.rows - self.partitions.first
        small, larger = np.divmod(self.partitions.end - self.partitions.first, counts)
        # The first `larger` tiles have one row more.
        tile = np.maximum(place // (small + 1), (place - larger) // np.maximum(small, 1))
        return from_numpy(tile + 1, BIGINT, valid)

    def _counts(self, counts: pa.Array | None) -> tuple[Words, Mask | None]:
        """Cut to what can matter, so that sums of them cannot overflow. A NULL reads as 1."""
        if counts is None:
            return np.ones_like(self.rows), None
        most = len(self.rows) + 1
        return np.clip(to_numpy(counts.fill_null(1)), -most, most), validity([counts])

    def _shift(
        self,
        call: WindowCall,
        values: pa.Array,
        offsets: pa.Array | None = None,
        default: pa.Array | None = None,
    ) -> Picked:
        steps, valid = self._counts(offsets)
        steps = -steps if call.name == "lag" else steps
        rows = self.rows + steps
        if call.ignore_nulls and (present := validity([values])) is not None:
            before = counts_before(present)
            nth = np.where(steps > 0, before[1:] + steps - 1, before[:-1] + steps)
            rows = np.where(steps == 0, self.rows, _nth_set(present, nth))
        found = (self.partitions.first <= rows) & (rows < self.partitions.end)
        if default is None:
            found = found if valid is None else found & valid
            return Picked(values, from_numpy(rows, BIGINT, found))
        if default.type != values.type:
            values, default = with_large_offsets(values), with_large_offsets(default)
        rows = np.where(found, rows, self.rows + len(values))
        return Picked(pa.concat_arrays([values, default]), from_numpy(rows, BIGINT, valid))

    def _frame_value(
        self, call: WindowCall, values: pa.Array, nth: pa.Array | None = None
    ) -> Picked:
        frames = self._frames(call.frame)
        starts, stops = frames.starts, frames.stops
        present = validity([values]) if call.ignore_nulls else None
        if present is not None:
            before = counts_before(present)
            starts, stops = before[starts], before[stops]
        places, valid = self._counts(nth)
        rows = stops - 1 if call.name == "last_value" else starts + places - 1
        found = (starts <= rows) & (rows < stops)
        if present is not None:
            rows = _nth_set(present, rows)
        return Picked(values, from_numpy(rows, BIGINT, found if valid is None else found & valid))

    def _aggregate(self, call: WindowCall, args: list[pa.Array], mask: Mask | None) -> Picked:
        """Computes each frame once, however many rows in a row have it."""
        frames = self._frames(call.frame)
        distinct = _Runs(
            run_starts([pa.array(frames.starts), pa.array(frames.stops)], len(self.rows))
        )
        firsts = distinct.bounds[:-1]
        frames = Frames(frames.starts[firsts], frames.stops[firsts])
        if call.distinct and Bound() in (call.frame.start, call.frame.end):
            # A frame that reaches an end of the partition has a value if it has its nearest use.
            mask = self._first_uses(args, mask, from_end=call.frame.start != Bound())
            call = replace(call, distinct=False)
        kernel = aggregator(call)
        if not call.distinct:
            results = kernel.compute(frames, args, mask, call.type)
        else:
            # Sets do not slide, so each frame's rows are listed.
            pieces, sizes = [], frames.count(None)
            for chunk in chunks(sizes, _EXPANDED_ROWS):
                self._check()
                owners, rows = expand(frames.starts[chunk], sizes[chunk])
                groups = Groups(owners.astype(np.int32), chunk.stop - chunk.start)
                listed = [each.take(rows) for each in args]
                passing = None if mask is None else mask[rows]
                pieces.append(kernel.compute(groups, listed, passing, call.type))
            results = pa.concat_arrays(pieces)
        return Picked(results, None if len(firsts) == len(self.rows) else distinct.numbers)

    def _first_uses(self, args: list[pa.Array], mask: Mask | None, from_end: bool) -> Mask:
        rows = self.rows if mask is None else np.flatnonzero(mask)
        rows = rows[::-1].copy() if from_end else rows
        uses = np.zeros(len(self.rows), np.bool_)
        if len(rows):
            keys = [each.take(rows) for each in (pa.array(self.partitions.numbers), *args)]
            uses[rows[KeyTable().insert(keys)[1]]] = True
        return uses

    def _frames(self, frame: Frame) -> Frames:
        starts = self._edge(frame.unit, frame.start, is_end=False)
        return Frames(starts, np.maximum(starts, self._edge(frame.unit, frame.end, is_end=True)))

    def _edge(self, unit: str, bound: Bound, is_end: bool) -> Words:
        if bound.value is not None:
            return self._search(self._evaluate(bound.value), is_end)
        if bound.rows is None:
            return self.partitions.end if is_end else self.partitions.first
        step = max(-len(self.rows) - 1, min(bound.rows, len(self.rows))) + is_end
        if unit == "rows":
            edges = self.rows + step
        else:
            edges = self.peers.bounds.take(self.peers.numbers + step, mode="clip")
        return np.clip(edges, self.partitions.first, self.partitions.end)

    def _search(self, limits: pa.Array, is_end: bool) -> Words:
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


def _nth_set(mask: Mask, nth: Words) -> Words:
    """The row of the `nth` set flag, from zero, or -1 where there is no such flag."""
    rows = np.append(np.flatnonzero(mask), -1)
    return rows[np.clip(nth, -1, len(rows) - 1)]
