"""Windows over a piece of a partition at a time, for calls that need only the rows nearby.

Each piece is computed together with the rows that its frames reach. Ranks and running aggregates
reach all the way back, so they carry a number or a state from piece to piece.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from dfschema.execution.batches.batch import Batch
from dfschema.execution.batches.sizes import is_long
from dfschema.execution.memory.spool import Store
from dfschema.execution.operators.window.calls import WindowEvaluator
from dfschema.expr.aggregate_nodes import Bound, WindowCall
from dfschema.expr.nodes import Literal
from dfschema.functions.window.registry import WINDOW_FUNCTIONS
from dfschema.kernels.buckets import Frames, Groups
from dfschema.plan.shapes import WindowKeys
from dfschema.types import BIGINT
from dfschema.types.buffers import from_numpy, to_numpy

_AS_AGGREGATES = {"first_value": "first", "last_value": "last"}


class Reach(NamedTuple):
    behind: int = 1
    ahead: int = 0
    needs_peers: bool = False


class Piece(NamedTuple):
    """The rows of `batch` from `start` to `stop`. The others are there for their sake."""

    batch: Batch
    rows: WindowEvaluator
    start: int
    stop: int

    @property
    def continued(self) -> int:
        """How many of them are in the partition in which the last piece ended."""
        if not self.start:
            return 0
        bounds = self.rows.window.partitions.bounds
        return min(int(bounds[bounds.searchsorted(self.start)]), self.stop) - self.start


def is_rank(call: WindowCall) -> bool:
    function = WINDOW_FUNCTIONS.get(call.name)
    return function is not None and function.is_rank and not call.order_by


def as_running(call: WindowCall) -> WindowCall | None:
    """An aggregate whose frames start with the partition, and that gives what `call` does."""
    unit, start, end = call.frame
    if start != Bound() or not (end == Bound(0) or (unit == "rows" and end.rows is not None)):
        return None
    if call.distinct or call.order_by or call.exclude or call.offsets:
        return None
    # A state for each row would copy a long value for each.
    if call.name in _AS_AGGREGATES and not is_long(call.type):
        call = replace(call, name=_AS_AGGREGATES[call.name])
    if call.name in WINDOW_FUNCTIONS:
        return None
    aggregator = call.aggregator()
    return call if aggregator.takes_frames and not aggregator.direct else None


def reach_of(calls: Iterable[WindowCall], window: WindowKeys) -> Reach | None:
    """None if some call needs its whole partition."""
    reaches = [Reach()]
    for call in calls:
        if (own := _reach(call, window)) is None:
            return None
        reaches.append(own)
    return Reach(*map(max, zip(*reaches, strict=True)))


def _reach(call: WindowCall, window: WindowKeys) -> Reach | None:
    function, (unit, start, end) = WINDOW_FUNCTIONS.get(call.name), call.frame
    if call.volatile or call.offsets:
        return None
    if is_rank(call):
        return Reach()
    if as_running(call):
        can_carry, rows = call.width < 2 and (unit == "rows" or window.order_by), end.rows or 0
        return Reach(-rows, rows, needs_peers=unit != "rows") if can_carry else None
    if function is None or function.reads_frame:
        if unit != "rows" or call.exclude not in (None, "CURRENT ROW"):
            return None
        if start.rows is None or end.rows is None:
            return None
        return Reach(-start.rows, end.rows)
    if function.is_navigation and not (call.ignore_nulls or call.order_by):
        steps = call.args[1] if call.args[1:] else Literal(1, BIGINT)
        if type(steps) is Literal:
            return Reach(abs(steps.value or 0), abs(steps.value or 0))
    return None


def pieces(
    batches: Iterable[Batch],
    reach: Reach,
    evaluator: Callable[[Batch], WindowEvaluator],
    store: Store,
) -> Iterator[Piece]:
    """Rows wait until they outnumber those that are computed again, which keeps the work linear."""
    held: list[Batch] = []
    start = length = again = size = 0
    for batch in batches:
        if length > 2 * max(again, reach.behind + reach.ahead):
            whole = Batch.concat(held)
            rows, stop = evaluator(whole), length - reach.ahead
            if reach.needs_peers:
                stop = int(rows.window.peers.first[min(stop, length - 1)])
            if (stop := max(start, stop)) > start:
                yield Piece(whole, rows, start, stop)
            first = max(stop - reach.behind, 0)
            held, start = [whole.slice(first).compact()], stop - first
            length = again = length - first
            size = store.layout.bytes(held[0])
        elif held:
            size += store.layout.bytes(held[-1])
        store.memory.require(size, "the rows of one frame")
        held.append(batch)
        length += batch.length
    if length > start:
        whole = Batch.concat(held)
        held.clear()
        yield Piece(whole, evaluator(whole), start, length)


class Rank:
    def __init__(self, call: WindowCall) -> None:
        self._call = call
        self._last = self._row_number = 0

    def compute(self, piece: Piece) -> pa.Array:
        _, rows, start, stop = piece
        local = to_numpy(rows.compute(self._call).values)
        ranks, continued = local[start:stop].copy(), piece.continued
        firsts = rows.window.partitions.first
        if continued:
            own, before = ranks[:continued], local[start - 1]
            # Only `rank` counts the peers that are no longer at hand.
            unseen = self._row_number - (start - firsts[start - 1])
            shift = unseen if self._call.name == "rank" else self._last - before
            own[:] = np.where(own == before, self._last, own + shift)
        is_unended = continued == stop - start
        self._row_number = self._row_number + continued if is_unended else stop - firsts[stop - 1]
        self._last = ranks[-1]
        return from_numpy(ranks, BIGINT)


class RunningAggregate:
    def __init__(self, call: WindowCall) -> None:
        self._call, self._aggregator = call, call.aggregator()
        self._state: pa.Array | None = None

    def compute(self, piece: Piece) -> pa.Array:
        frames, count = piece.rows.frames(self._call), piece.continued
        starts, stops = (each[piece.start : piece.stop] for each in (frames.starts, frames.stops))
        # The state that is carried has the rows up to the end of the last frame.
        starts = np.concatenate([np.full(count, frames.stops[piece.start - 1]), starts[count:]])
        states = piece.rows.states(self._call, Frames(starts, stops, piece.batch.length))
        if self._state is not None and count:
            earlier = self._state.take(np.zeros(count, np.int64))
            pairs = pa.concat_arrays([earlier, states[:count]])
            merged = self._aggregator.merge(Groups.by_row(count, 2), pairs)
            states = pa.concat_arrays([merged, states[count:]])
        self._state = states[-1:]
        return self._aggregator.finish(states, self._call.type)
