"""Computes a window call: finds its frames, and runs its function's kernel on them."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from dfschema.expr.aggregate_nodes import Bound, Frame, WindowCall
from dfschema.expr.nodes import Expr
from dfschema.functions.aggregate.entry import Aggregator
from dfschema.functions.window.entry import WindowInput
from dfschema.functions.window.registry import WINDOW_FUNCTIONS
from dfschema.kernels.buckets import Frames, Groups
from dfschema.kernels.keys import run_starts
from dfschema.kernels.ranges import chunks, expand
from dfschema.kernels.windows import Picked, Runs, Window
from dfschema.kernels.words import Words
from dfschema.types.buffers import Mask, rows_equal_to, validity

_EXPANDED_ROWS = 1 << 20


class WindowEvaluator:
    def __init__(
        self, window: Window, evaluate: Callable[[Expr], pa.Array], check: Callable[[], None]
    ) -> None:
        self._window = window
        self._evaluate = evaluate
        self._check = check
        """Raises if the run has been stopped."""

    def compute(self, call: WindowCall) -> Picked:
        function = WINDOW_FUNCTIONS.get(call.name)
        if function is None:
            return self._aggregate(call)
        args = list(map(self._evaluate, call.args))
        given = WindowInput(args, lambda: self._frames(call.frame), call.ignore_nulls)
        return function.kernel(self._window, given)

    def _aggregate(self, call: WindowCall) -> Picked:
        """Computes each frame once, however many rows in a row have it."""
        length = len(self._window.rows)
        inputs = list(map(self._evaluate, call.inputs))
        mask = None
        if call.filter is not None:
            mask = rows_equal_to(True, self._evaluate(call.filter), length)
        if call.ignore_nulls:
            mask = validity(inputs[:1], mask)
        frames = self._frames(call.frame)
        runs = Runs(run_starts([pa.array(frames.starts), pa.array(frames.stops)], length))
        firsts = runs.bounds[:-1]
        frames = Frames(frames.starts[firsts], frames.stops[firsts])
        if call.distinct and _reaches_an_end(call):
            # Such a frame has a value if it has the value's nearest use.
            mask = self._window.first_uses(inputs, mask, from_end=call.frame.start != Bound())
            call = replace(call, distinct=False)
        kernel = call.aggregator()
        if kernel.takes_frames:
            results = kernel.compute(frames, inputs, mask, call.type)
        else:
            results = self._as_groups(kernel, frames, inputs, mask, call.type)
        return Picked(results, None if len(firsts) == length else runs.numbers)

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
            return self._window.range_edge(self._evaluate(bound.value), is_end)
        return self._window.edge(bound.rows, unit == "rows", is_end)


def _reaches_an_end(call: WindowCall) -> bool:
    """Keeping each value's last use would reorder the values, so that end serves fewer calls."""
    _, start, end = call.frame
    return start == Bound() or (end == Bound() and not call.function.depends_on_order)
