"""Computes a window call: finds its frames, and runs its function's kernel on them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import NamedTuple, TypeAlias

import numpy as np
import pyarrow as pa

from dfschema.expr.aggregate_nodes import Bound, WindowCall
from dfschema.expr.aggregates import inputs_for
from dfschema.expr.nodes import Expr
from dfschema.functions.aggregate.entry import Aggregator
from dfschema.functions.window.entry import WindowFunction, WindowInput
from dfschema.functions.window.frame_order import in_frame_order
from dfschema.functions.window.registry import WINDOW_FUNCTIONS
from dfschema.kernels.blocks import as_array
from dfschema.kernels.buckets import Frames, Groups
from dfschema.kernels.keys import run_starts
from dfschema.kernels.ranges import chunks, expand
from dfschema.kernels.sorting import SortColumn, row_codes
from dfschema.kernels.windows import Picked, Runs, Window
from dfschema.kernels.words import Words
from dfschema.types import BIGINT
from dfschema.types.buffers import Mask, from_numpy, rows_equal_to, to_numpy, validity
from dfschema.types.nested import take

Evaluate: TypeAlias = Callable[[Expr], pa.Array]

_EXPANDED_ROWS = 1 << 20


class Kernel(NamedTuple):
    """A call over some rows, with the work that all its columns share done once."""

    compute: Callable[[Evaluate, int], Picked]
    """The block of results, from the blocks of the operands and their number of columns."""
    spread: Words | None = None
    """Where rows share results: which of a column's results each row has."""
    views: Sequence[Expr] = ()
    """The expressions that it reads, and whose blocks may be `Columns`, if it takes those."""


class WindowEvaluator:
    """Over sorted rows that hold whole partitions."""

    def __init__(
        self,
        window: Window,
        order_by: Callable[[], Sequence[SortColumn]],
        evaluate: Evaluate,
        check: Callable[[], None],
    ) -> None:
        self.window = window
        self._order_by = order_by
        self._evaluate = evaluate
        self._check = check
        """Raises if the run has been stopped."""

    def compute(self, call: WindowCall) -> Picked:
        """The results of one column."""
        compute, spread, _ = self.kernel(call)
        picked = compute(self._evaluate, 1)
        return picked if spread is None else Picked(picked.gathered(), spread)

    def states(self, call: WindowCall, frames: Frames) -> pa.Array:
        return call.aggregator().start(frames, *_inputs(call, self._evaluate))

    def kernel(self, call: WindowCall) -> Kernel:
        if function := WINDOW_FUNCTIONS.get(call.name):
            is_cut = function.reads_frame and call.exclude
            if not (is_cut or (call.order_by and not self._is_whole_partition(call))):
                return self._function(function, call)
            if call.exclude or call.name == "dense_rank":
                return self._in_each_frame(function, call)
            return self._by_places(function, call)
        if call.exclude or call.offsets:
            return self._by_pieces(call)
        if self._is_whole_partition(call):
            return self._by_partition(call)
        return self._by_frame(call)

    def _function(self, function: WindowFunction, call: WindowCall) -> Kernel:
        frames = cache(partial(self.frames, call))

        def compute(evaluate: Evaluate, columns: int) -> Picked:
            given = WindowInput(
                list(map(evaluate, call.input_args)),
                lambda: frames().for_each_column(columns),
                call.ignore_nulls,
                call.settings,
                lambda: self._order_by()[0].array,
            )
            return function.compute(self.window, columns, given, _sort_columns(call, evaluate))

        return Kernel(compute)

    def _by_places(self, function: WindowFunction, call: WindowCall) -> Kernel:
        """Under an ORDER BY of its own, from each row's place in the order of its frame."""
        one_column = self.frames(call)

        def compute(evaluate: Evaluate, columns: int) -> Picked:
            args, frames = list(map(evaluate, call.args)), one_column.for_each_column(columns)
            keys = _sort_columns(call, evaluate)
            return in_frame_order(function, frames, args, keys, call.ignore_nulls)

        return Kernel(compute)

    def _in_each_frame(self, function: WindowFunction, call: WindowCall) -> Kernel:
        """Lists each frame as a partition of its own, in the order that the call gives."""
        pieces = self._pieces(call)

        def compute(evaluate: Evaluate, columns: int) -> Picked:
            args, results = list(map(evaluate, call.args)), []
            places = row_codes(_sort_columns(call, evaluate), columns * self.window.length).values
            for chunk, owners, rows in self._listed([e.for_each_column(columns) for e in pieces]):
                count = chunk.stop - chunk.start
                if not len(rows):
                    results.append(pa.nulls(count, args[0].type if args else call.type))
                    continue
                rows = rows[np.lexsort((places[rows], owners))]
                changes = np.diff(places[rows], prepend=-1) != 0
                window = Window(Runs(np.diff(owners, prepend=-1) != 0), changes.copy)
                # Any argument but the value is that of the row whose frame it is.
                sources = [rows] * function.is_navigation + [owners + chunk.start] * len(args)
                whole = partial(Frames, window.partitions.first, window.partitions.end, len(rows))
                given = WindowInput(list(map(take, args, sources)), whole, call.ignore_nulls)
                own = np.flatnonzero(function.reads_frame | (rows == owners + chunk.start))
                chosen = np.full(count, -1)
                chosen[owners[own]] = own
                results.append(take(function.kernel(window, given).gathered(), chosen, chosen >= 0))
            return Picked(pa.concat_arrays(results), None)

        return Kernel(compute)

    def _is_whole_partition(self, call: WindowCall) -> bool:
        return is_whole_partition(call, self._order_by)

    def _by_partition(self, call: WindowCall) -> Kernel:
        partitions, aggregator = self.window.partitions, call.aggregator()
        groups, views = Groups.of_runs(partitions.bounds), _views(call, aggregator)

        def compute(evaluate: Evaluate, columns: int) -> Picked:
            inputs, mask = _inputs(call, evaluate, views)
            each = groups.for_each_column(columns)
            return Picked(aggregator.compute(each, inputs, mask, call.type), None)

        return Kernel(compute, partitions.numbers, views)

    def _by_frame(self, call: WindowCall) -> Kernel:
        """Computes each frame once, however many rows in a row have it."""
        length, all_frames = self.window.length, self.frames(call)
        ends = [from_numpy(each, BIGINT) for each in (all_frames.starts, all_frames.stops)]
        runs = Runs(run_starts(ends, length))
        firsts = runs.bounds[:-1]
        distinct = Frames(all_frames.starts[firsts], all_frames.stops[firsts], length)
        frames = cache(distinct.for_each_column)
        # Such a frame has a value if it has the value's nearest use.
        by_first_uses = call.distinct and _reaches_an_end(call)
        aggregator = (replace(call, distinct=False) if by_first_uses else call).aggregator()
        views = _views(call, aggregator)

        def compute(evaluate: Evaluate, columns: int) -> Picked:
            inputs, mask = _inputs(call, evaluate, views)
            if by_first_uses:
                from_end = call.frame.start != Bound()
                mask = self.window.repeated(columns).first_uses(inputs, mask, from_end)
            if aggregator.takes_frames:
                return Picked(aggregator.compute(frames(columns), inputs, mask, call.type), None)
            return self._as_groups(aggregator, [frames(columns)], inputs, mask, call.type)

        return Kernel(compute, None if len(firsts) == length else runs.numbers, views)

    def _by_pieces(self, call: WindowCall) -> Kernel:
        """For frames that have a gap, or whose ends may move back."""
        pieces, aggregator = self._pieces(call), call.aggregator()
        slides = aggregator.takes_frames and not (aggregator.direct or call.offsets)

        def compute(evaluate: Evaluate, columns: int) -> Picked:
            inputs, mask = _inputs(call, evaluate)
            frames = [each.for_each_column(columns) for each in pieces]
            if not slides:
                return self._as_groups(aggregator, frames, inputs, mask, call.type)
            states = pa.concat_arrays([aggregator.start(each, inputs, mask) for each in frames])
            rows = Groups.by_row(len(frames[0].starts), len(frames))
            return Picked(aggregator.finish(aggregator.merge(rows, states), call.type), None)

        return Kernel(compute)

    def _as_groups(
        self,
        kernel: Aggregator,
        pieces: Sequence[Frames],
        inputs: Sequence[pa.Array],
        mask: Mask | None,
        type: pa.DataType,
    ) -> Picked:
        """For states that cannot slide."""
        results = []
        for chunk, owners, rows in self._listed(pieces):
            groups = Groups(owners.astype(np.int32), chunk.stop - chunk.start)
            listed = [each.take(rows) for each in inputs]
            results.append(
                kernel.compute(groups, listed, None if mask is None else mask[rows], type)
            )
        return Picked(pa.concat_arrays(results), None)

    def _listed(self, pieces: Sequence[Frames]) -> Iterator[tuple[slice, Words, Words]]:
        """Some of the frames, and for each row in those its frame among them and its number."""
        starts = np.stack([each.starts for each in pieces], axis=1)
        sizes = np.stack([each.count(None) for each in pieces], axis=1)
        for chunk in chunks(sizes.sum(axis=1), _EXPANDED_ROWS):
            self._check()
            owners, rows = expand(starts[chunk].ravel(), sizes[chunk].ravel())
            yield chunk, owners // len(pieces), rows

    def _pieces(self, call: WindowCall) -> list[Frames]:
        """The frames as the ranges that EXCLUDE leaves of them, in order."""
        window, frames = self.window, self.frames(call)
        own = window.rows, window.rows + 1
        cuts = {
            None: (),
            "CURRENT ROW": own,
            "GROUP": (window.peers.first, window.peers.end),
            "TIES": (window.peers.first, *own, window.peers.end),
        }[call.exclude]
        ends = [
            frames.starts,
            *(np.clip(e, frames.starts, frames.stops) for e in cuts),
            frames.stops,
        ]
        pairs = zip(ends[::2], ends[1::2], strict=True)
        return [Frames(start, stop, window.length) for start, stop in pairs]

    def frames(self, call: WindowCall) -> Frames:
        starts = self._edge(call, call.frame.start, is_end=False)
        stops = np.maximum(starts, self._edge(call, call.frame.end, is_end=True))
        return Frames(starts, stops, self.window.length)

    def _edge(self, call: WindowCall, bound: Bound, is_end: bool) -> Words:
        unit, varying = call.frame.unit, call.offsets.get(is_end, bound.value)
        if varying is None:
            return self.window.edge(bound.rows, unit == "rows", is_end)
        if unit != "range":
            return self.window.edge(to_numpy(self._evaluate(varying)), unit == "rows", is_end)
        (key,) = self._order_by()
        return self.window.range_edge(key, self._evaluate(varying), is_end)


def is_whole_partition(call: WindowCall, order_by: Callable[[], Sequence[object]]) -> bool:
    frame = call.frame
    if call.exclude or frame.is_unbounded:
        return not call.exclude
    # Without an order, the rows of a partition are all peers.
    ends = {frame.start, frame.end}
    return frame.unit != "rows" and ends <= {Bound(), Bound(0)} and not order_by()


def _sort_columns(call: WindowCall, evaluate: Evaluate) -> list[SortColumn]:
    return [SortColumn(evaluate(k.value), k.descending, k.nulls_first) for k in call.order_by]


def _views(call: WindowCall, aggregator: Aggregator) -> Sequence[Expr]:
    is_plain = aggregator.takes_views and not (call.distinct or call.ignore_nulls)
    return inputs_for(aggregator, call.inputs) if is_plain else ()


def _inputs(
    call: WindowCall, evaluate: Evaluate, views: Sequence[Expr] = ()
) -> tuple[list[pa.Array], Mask | None]:
    """What an aggregate reads, and the rows that count."""
    inputs, mask = list(map(evaluate, views or call.inputs)), None
    if call.filter is not None:
        passes = as_array(evaluate(call.filter))
        mask = rows_equal_to(True, passes, len(passes))
    return inputs, validity(inputs[:1], mask) if call.ignore_nulls else mask


def _reaches_an_end(call: WindowCall) -> bool:
    """Keeping each value's last use would reorder the values, so that end serves fewer calls."""
    _, start, end = call.frame
    return start == Bound() or (end == Bound() and not call.function.depends_on_order)
