"""Computes a window call: finds its frames, and runs its function's kernel on them."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple, TypeAlias

import numpy as np
import pyarrow as pa

from dfschema.expr.aggregate_nodes import Bound, Frame, WindowCall
from dfschema.expr.nodes import Expr
from dfschema.functions.aggregate.entry import Aggregator
from dfschema.functions.window.entry import WindowFunction, WindowInput
from dfschema.functions.window.registry import WINDOW_FUNCTIONS
from dfschema.kernels.buckets import Frames, Groups
from dfschema.kernels.keys import run_starts
from dfschema.kernels.partition_sort import sort_partitions
from dfschema.kernels.ranges import chunks, expand
from dfschema.kernels.sorting import SortColumn
from dfschema.kernels.windows import Picked, Runs, Window
from dfschema.kernels.words import Words
from dfschema.types.buffers import Mask, rows_equal_to, validity

Evaluate: TypeAlias = Callable[[Expr], pa.Array]

_EXPANDED_ROWS = 1 << 20


class Kernel(NamedTuple):
    """A call over some rows, with the work that all its columns share done once."""

    compute: Callable[[Evaluate, int], Picked]
    """The block of results, from the blocks of the operands and their number of columns."""
    spread: Words | None = None
    """Where rows share results: which of a column's results each row has."""


class WindowEvaluator:
    """Over sorted rows that hold whole partitions."""

    def __init__(
        self,
        window: Window,
        order_by: Callable[[], Sequence[SortColumn]],
        evaluate: Evaluate,
        check: Callable[[], None],
    ) -> None:
        self._window = window
        self._order_by = order_by
        self._evaluate = evaluate
        self._check = check
        """Raises if the run has been stopped."""

    def compute(self, call: WindowCall) -> Picked:
        """The results of one column."""
        compute, spread = self.kernel(call)
        picked = compute(self._evaluate, 1)
        return picked if spread is None else Picked(picked.gathered(), spread)

    def kernel(self, call: WindowCall) -> Kernel:
        if function := WINDOW_FUNCTIONS.get(call.name):
            return self._function(function, call)
        if self._is_whole_partition(call.frame):
            return self._by_partition(call)
        return self._by_frame(call)

    def _function(self, function: WindowFunction, call: WindowCall) -> Kernel:
        frames = _Repeats(lambda: self._frames(call.frame), self._window.length)

        def compute(evaluate: Evaluate, columns: int) -> Picked:
            window = self._window.repeated(columns)
            args = list(map(evaluate, call.args))
            given = WindowInput(args, lambda: frames.of(columns), call.ignore_nulls)
            if not call.order_by:
                return function.kernel(window, given)
            keys = [
                SortColumn(evaluate(key.value), key.descending, key.nulls_first)
                for key in call.order_by
            ]
            order, changes = sort_partitions(self._window.partitions, keys)
            given = given._replace(args=[Picked(each, order).gathered() for each in args])
            values, rows = function.kernel(Window(window.partitions, lambda: changes), given)
            restored = np.empty_like(order)
            restored[order] = window.rows if rows is None else rows
            return Picked(values, restored)

        return Kernel(compute)

    def _is_whole_partition(self, frame: Frame) -> bool:
        if frame.is_unbounded:
            return True
        # Without an order, the rows of a partition are all peers.
        ends = {frame.start, frame.end}
        return frame.unit != "rows" and ends <= {Bound(), Bound(0)} and not self._order_by()

    def _by_partition(self, call: WindowCall) -> Kernel:
        partitions, aggregator = self._window.partitions, call.aggregator()
        groups = Groups.of_runs(partitions.bounds)

        def compute(evaluate: Evaluate, columns: int) -> Picked:
            inputs, mask = _inputs(call, evaluate)
            each = groups.for_each_column(columns)
            return Picked(aggregator.compute(each, inputs, mask, call.type), None)

        return Kernel(compute, partitions.numbers)

    def _by_frame(self, call: WindowCall) -> Kernel:
        """Computes each frame once, however many rows in a row have it."""
        length, all_frames = self._window.length, self._frames(call.frame)
        runs = Runs(run_starts([pa.array(all_frames.starts), pa.array(all_frames.stops)], length))
        firsts = runs.bounds[:-1]
        distinct = Frames(all_frames.starts[firsts], all_frames.stops[firsts])
        frames = _Repeats(lambda: distinct, length)
        # Such a frame has a value if it has the value's nearest use.
        by_first_uses = call.distinct and _reaches_an_end(call)
        aggregator = (replace(call, distinct=False) if by_first_uses else call).aggregator()

        def compute(evaluate: Evaluate, columns: int) -> Picked:
            inputs, mask = _inputs(call, evaluate)
            if by_first_uses:
                from_end = call.frame.start != Bound()
                mask = self._window.repeated(columns).first_uses(inputs, mask, from_end)
            given = frames.of(columns), inputs, mask, call.type
            if aggregator.takes_frames:
                return Picked(aggregator.compute(*given), None)
            return Picked(self._as_groups(aggregator, *given), None)

        return Kernel(compute, None if len(firsts) == length else runs.numbers)

    def _as_groups(
        self,
        kernel: Aggregator,
        frames: Frames,
        inputs: Sequence[pa.Array],
        mask: Mask | None,
        type: pa.DataType,
    ) -> pa.Array:
        """Lists each frame's rows, for states that cannot slide."""
        pieces, sizes = [], frames.count(None)
        for chunk in chunks(sizes, _EXPANDED_ROWS):
            self._check()
            owners, rows = expand(frames.starts[chunk], sizes[chunk])
            groups = Groups(owners.astype(np.int32), chunk.stop - chunk.start)
            listed = [each.take(rows) for each in inputs]
            pieces.append(
                kernel.compute(groups, listed, None if mask is None else mask[rows], type)
            )
        return pa.concat_arrays(pieces)

    def _frames(self, frame: Frame) -> Frames:
        starts = self._edge(frame.unit, frame.start, is_end=False)
        return Frames(starts, np.maximum(starts, self._edge(frame.unit, frame.end, is_end=True)))

    def _edge(self, unit: str, bound: Bound, is_end: bool) -> Words:
        if bound.value is not None:
            (key,) = self._order_by()
            return self._window.range_edge(key, self._evaluate(bound.value), is_end)
        return self._window.edge(bound.rows, unit == "rows", is_end)


class _Repeats:
    """The frames of a column of `length` rows, and of blocks of such columns."""

    def __init__(self, find: Callable[[], Frames], length: int) -> None:
        self._find = find
        self._length = length
        self._known: dict[int, Frames] = {}

    def of(self, columns: int) -> Frames:
        if columns not in self._known:
            self._known[columns] = self._find() if columns == 1 else self._repeated(columns)
        return self._known[columns]

    def _repeated(self, columns: int) -> Frames:
        one, firsts = self.of(1), np.arange(columns) * self._length
        return Frames(*(np.add.outer(firsts, each).ravel() for each in (one.starts, one.stops)))


def _inputs(call: WindowCall, evaluate: Evaluate) -> tuple[list[pa.Array], Mask | None]:
    """What an aggregate reads, and the rows that count."""
    inputs, mask = list(map(evaluate, call.inputs)), None
    if call.filter is not None:
        passes = evaluate(call.filter)
        mask = rows_equal_to(True, passes, len(passes))
    return inputs, validity(inputs[:1], mask) if call.ignore_nulls else mask


def _reaches_an_end(call: WindowCall) -> bool:
    """Keeping each value's last use would reorder the values, so that end serves fewer calls."""
    _, start, end = call.frame
    return start == Bound() or (end == Bound() and not call.function.depends_on_order)
