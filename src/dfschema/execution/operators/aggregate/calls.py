"""Runs an operator's aggregates on a batch. A template's states and results are blocks."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np
import pyarrow as pa

from dfschema._runs import ColumnList, ColumnSet
from dfschema.execution.batches.batch import Batch
from dfschema.execution.operators.aggregate.pivot import PivotLookup
from dfschema.execution.operators.strips import Job, Strips
from dfschema.expr.aggregate_nodes import AggregateCall
from dfschema.expr.aggregates import inputs_for
from dfschema.expr.nodes import ColumnRef, Expr
from dfschema.expr.templates import Definition, Slot, each_column
from dfschema.functions.aggregate.entry import Aggregator, Start
from dfschema.kernels.buckets import Buckets, Groups
from dfschema.types import is_string
from dfschema.types.buffers import Mask, rows_equal_to

_Work: TypeAlias = Callable[[range], pa.Array]
"""Gives the block of a strip."""

_ONE_COLUMN = range(1)
_CELLS_A_STATE = 8
"""What a state weighs in a strip, beside a value that is only read."""


class _Aggregate(NamedTuple):
    """One definition, ready to run."""

    results: ColumnRef | Slot
    states: ColumnList
    call: AggregateCall
    kernel: Aggregator
    pivoting: PivotLookup | None
    inputs: list[Expr]


class Reduced(NamedTuple):
    """A column for each state or result, with a row for each group."""

    columns: Batch
    bytes: int


class Aggregates:
    """The three steps of every aggregate. Each is the grouped kernel, on a strip at a time."""

    def __init__(
        self, definitions: Sequence[Definition], states: ColumnSet, strips: Strips
    ) -> None:
        self._strips = strips
        self._aggregates: list[_Aggregate] = []
        done = 0
        for (results, call), pivoting in _runnable(definitions):
            own = states[done : (done := done + max(results.width, 1))]
            kernel = call.aggregator()
            inputs = inputs_for(kernel, call.inputs)
            self._aggregates.append(_Aggregate(results, own, call, kernel, pivoting, inputs))
        self.cells_a_group = max([1, *(len(e.states) for e in self._aggregates if e.pivoting)])
        """How many states of a group its rows are shared among."""

    def start(self, groups: Groups, rows: Batch) -> Reduced:
        def starter(each: _Aggregate) -> _Work:
            return self._reader(each, groups, rows, each.kernel.start)

        return self._run(starter, rows, groups.size)

    def compute(self, groups: Groups, rows: Batch) -> Reduced:
        """The results of groups that have no other rows."""

        def computer(each: _Aggregate) -> _Work:
            def kernel(buckets: Buckets, args: Sequence[pa.Array], mask: Mask | None) -> pa.Array:
                return each.kernel.compute(buckets, args, mask, each.results.type)

            return self._reader(each, groups, rows, kernel)

        return self._run(computer, rows, groups.size, is_final=True)

    def merge(self, groups: Groups, states: Batch) -> Reduced:
        def merger(each: _Aggregate) -> _Work:
            return lambda strip: each.kernel.merge(
                groups.for_each_column(len(strip)), _states_in(states, each, strip)
            )

        return self._run(merger, states, groups.size)

    def finish(self, states: Batch) -> Batch:
        def finisher(each: _Aggregate) -> _Work:
            return lambda strip: each.kernel.finish(
                _states_in(states, each, strip), each.results.type
            )

        return self._run(finisher, states, states.length, is_final=True).columns

    def _run(
        self,
        work_of: Callable[[_Aggregate], _Work],
        given: Batch,
        length: int,
        is_final: bool = False,
    ) -> Reduced:
        """Turns `given` into columns of `length` rows."""
        singles: dict[int, pa.Array] = {}
        jobs, outputs = [], []
        for each in self._aggregates:
            results, work = each.results, work_of(each)
            if isinstance(results, Slot):
                jobs.append(Job(results, each.call, self._step(each, given, length), work))
                outputs.append(results.columns if is_final else ColumnSet(each.states))
            else:
                singles[results.id if is_final else each.states[0]] = work(_ONE_COLUMN)
        batch, arrays = Batch([], length), list(singles.values())
        for ids, blocks in zip(outputs, self._strips.run(jobs) if jobs else (), strict=True):
            batch = batch.beside(Batch.of_blocks(ids, blocks, length))
            arrays += blocks
        size = sum(each.get_total_buffer_size() for each in arrays)
        return Reduced(batch.beside(Batch.of(singles, length)), size)

    def _step(self, aggregate: _Aggregate, given: Batch, length: int) -> int:
        width, has_rows = len(aggregate.states), aggregate.states[0] not in given.ids
        rows = given.length // width if aggregate.pivoting and has_rows else given.length
        kernel, call = aggregate.kernel, aggregate.call
        if has_rows and call.distinct and is_string(aggregate.inputs[0].type):
            # Most strings are repeats, which are dropped where they lie.
            return self._strips.step(width, 2 * max(rows, length), call, in_place=True)
        is_plain = has_rows and kernel.takes_views and not (call.distinct or aggregate.pivoting)
        if is_plain and all(map(self._strips.is_in_place, aggregate.inputs)):
            return self._strips.step(width, max(rows, _CELLS_A_STATE * length), call, in_place=True)
        # Rounded up, the steps mostly cut alike, and so read whole blocks without a copy.
        cells = max(rows, length, _collected(given, aggregate))
        return self._strips.step(width, 1 << cells.bit_length(), call)

    def _reader(self, aggregate: _Aggregate, groups: Groups, batch: Batch, kernel: Start) -> _Work:
        """FILTER comes first, so that it guards the arguments."""
        if aggregate.pivoting:
            return self._pivoter(aggregate, groups, batch, kernel)
        if (filter := aggregate.call.filter) is not None:
            truths = self._strips.column(filter, batch)
            rows = np.flatnonzero(rows_equal_to(True, truths, batch.length))
            groups, batch = groups.of_rows(rows), batch.take(rows)
        if not isinstance(aggregate.results, Slot):
            columns = [self._strips.column(each, batch) for each in aggregate.inputs]
            return lambda _: kernel(groups, columns, None)
        in_place = aggregate.kernel.takes_views
        inputs = [self._values(each, batch, in_place) for each in aggregate.inputs]

        def start(strip: range) -> pa.Array:
            blocks = [values(strip) for values in inputs]
            return kernel(groups.for_each_column(len(strip)), blocks, None)

        return start

    def _pivoter(self, aggregate: _Aggregate, groups: Groups, batch: Batch, kernel: Start) -> _Work:
        """The rows are listed by their column, which then leads their group as a key."""
        assert aggregate.pivoting is not None
        places = aggregate.pivoting.places(batch, self._strips)
        rows, bounds = Groups(places + 1, len(aggregate.states) + 1).members(None)
        numbers, filter = groups.numbers, aggregate.pivoting.filter

        def start(strip: range) -> pa.Array:
            own = rows[bounds[strip.start + 1] : bounds[strip.stop + 1]]
            if filter is not None and len(own):
                own = own[
                    rows_equal_to(True, self._strips.column(filter, batch.take(own)), len(own))
                ]
            cells = (places[own] - np.int32(strip.start)) * np.int32(groups.size) + numbers[own]
            chosen = batch.take(own)
            columns = [self._strips.column(each, chosen) for each in aggregate.inputs]
            return kernel(Groups(cells, len(strip) * groups.size), columns, None)

        return start

    def _values(self, expr: Expr, batch: Batch, in_place: bool) -> _Work:
        if not batch.length:
            return lambda _: pa.nulls(0, expr.type)
        return self._strips.values(expr, batch, in_place)


def _runnable(definitions: Sequence[Definition]) -> Iterator[tuple[Definition, PivotLookup | None]]:
    """A block's columns have the same rows, or none in common. Any other FILTER is written out."""
    for each in definitions:
        filter = each.expr.filter
        if filter is None or not (filter.volatile or filter.width > 1):
            yield each, None
        elif pivoting := PivotLookup.of(each.expr):
            yield each, pivoting
        else:
            yield from ((column, None) for column in each_column([each]))


def _collected(batch: Batch, aggregate: _Aggregate) -> int:
    """If the batch has states that list their rows, about how many a column has."""
    states = aggregate.states
    if states[0] not in batch.ids or not pa.types.is_large_list(batch[states[0]].type):
        return 0
    sampled = (batch[id].offsets for id in (states[0], states[len(states) // 2], states[-1]))
    return max(int(offsets[-1].as_py() - offsets[0].as_py()) for offsets in sampled)


def _states_in(batch: Batch, aggregate: _Aggregate, strip: range) -> pa.Array:
    return batch.stacked(aggregate.states[strip.start : strip.stop])
