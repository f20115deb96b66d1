"""Aggregation: by a hash table of the keys, or by their runs in sorted input."""

import functools
from collections.abc import Callable
from itertools import chain, islice

import numpy as np

from dfschema._runs import ColumnList, ColumnSet
from dfschema.execution import sizes
from dfschema.execution.aggregate_calls import Aggregates, Reduced
from dfschema.execution.batch import Batch
from dfschema.execution.partition import Executor, Partition, Stream
from dfschema.execution.streams import enlarged, row_count, whole_runs, with_room_for
from dfschema.execution.strips import Strips, repeated
from dfschema.expr.templates import Slot
from dfschema.kernels.buckets import Groups
from dfschema.kernels.keys import KeyTable, Numbers, run_starts
from dfschema.kernels.runs import numbers_of
from dfschema.kernels.words import Words
from dfschema.physical.nodes import AggregateExec, AggregateMode, DataSourceExec, RepartitionExec
from dfschema.sources.wide import Summarizing

_UNMERGED_BYTES = 1 << 20
_SAMPLE_ROWS = 2_000
_WORTHWHILE_SHARE = 0.8
"""PartialReduce goes on if it leaves at most this share of the sampled states."""


def aggregate(plan: AggregateExec, partition: Partition) -> Stream:
    if plan.adaptive:
        yield from _reduce_if_worthwhile(plan, partition)
        return
    step, input = _Step(plan, partition), plan.input
    if plan.mode is not AggregateMode.FINAL:
        known = _known_states(plan, partition.number) if plan.asks_source else None
        yield from step.reduce(partition.read(input)) if known is None else step.merged(known)
        return
    results: Stream
    if type(input) is not AggregateExec or input.keys != plan.keys:
        results = map(step.finish, step.reduce(partition.read(input)))
    elif input.mode is not AggregateMode.PARTIAL or input.asks_source or partition.run.is_observed:
        results = map(step.finish, partition.read(input))
    else:
        # Directly above its partial step, the two work as one unless each is being measured.
        results = _Step(input, partition).results(partition.read(input.input))
    found = False
    for batch in results:
        found = True
        yield batch
    if not found and not plan.keys:
        yield step.finish(step.of_no_rows())


def _known_states(plan: AggregateExec, number: int) -> list[Batch] | None:
    """A state for each piece of a scan's part, if the part has them all."""
    scan = plan.input
    assert type(scan) is DataSourceExec
    source, columns, done = scan.parts[number], [], 0
    if not isinstance(source, Summarizing):
        return None
    for results, call in plan.definitions:
        states = ColumnSet(plan.states[done : (done := done + max(results.width, 1))])
        ids = ColumnList.concat(e.ids if type(e) is Slot else e.columns for e in call.operands)
        if ids and len(ids) != len(states):
            return None
        blocks = source.summary(call.name, numbers_of(scan.ids.positions_of(ids)))
        if blocks is None:
            return None
        if not ids:
            blocks = [repeated(each, len(states)) for each in blocks]
        columns.append([Batch.of_block(states, each, len(each) // len(states)) for each in blocks])
    return [functools.reduce(Batch.beside, piece) for piece in zip(*columns, strict=True)] or None


def _reduce_if_worthwhile(plan: AggregateExec, partition: Partition) -> Stream:
    """The task's first partitions are a fair sample of its keys, and decide for all the others."""
    run, exchange = partition.run, plan.input
    assert type(exchange) is RepartitionExec
    first = partition.number - partition.number % exchange.count

    def given(number: int) -> list[Batch]:
        return run.once((id(plan), "given", number), lambda: list(run.open(exchange, number)))

    def reduced(number: int) -> list[Batch]:
        return list(_Step(plan, partition).reduce(iter(given(number))))

    def sample() -> tuple[dict[int, list[Batch]], bool]:
        sampled = {}
        before = after = 0
        for number in range(first, first + exchange.count):
            sampled[number] = reduced(number)
            before += row_count(given(number))
            after += row_count(sampled[number])
            if before >= _SAMPLE_ROWS:
                break
        return sampled, after <= before * _WORTHWHILE_SHARE

    # Before waiting for the decision, this thread helps to fill the exchange.
    states = given(partition.number)
    sampled, is_worthwhile = run.once((id(plan), "sample", first), sample)
    if partition.number in sampled:
        yield from sampled.pop(partition.number)
    else:
        yield from reduced(partition.number) if is_worthwhile else states
    states.clear()


class _Step:
    """Turns rows or states into one state for each key."""

    def __init__(self, plan: AggregateExec, partition: Partition) -> None:
        self._plan = plan
        self._calls = [call for _, call in plan.definitions]
        self._aggregates = Aggregates(plan.definitions, plan.states, Strips(plan, partition))

    def reduce(self, batches: Stream) -> Stream:
        if self._plan.ordering:
            return self._by_runs(batches, self._states)
        return self._by_hash(self._enlarged(batches))

    def results(self, rows: Stream) -> Stream:
        """Where all the rows of a group are in one batch, no state need be kept."""
        if self._plan.ordering:
            yield from self._by_runs(rows, self._aggregates.compute)
            return
        batches = self._enlarged(rows)
        held = list(islice(batches, 2))
        if len(held) != 1:
            yield from map(self.finish, self._by_hash(chain(held, batches)))
            return
        numbers, firsts = self._number(KeyTable(), held[0], is_first=True)
        computed = self._aggregates.compute(Groups(numbers, len(firsts)), held[0])
        yield held[0].select(self._plan.kept).take(firsts).beside(computed.columns)

    def _enlarged(self, batches: Stream) -> Stream:
        read = self._plan.reads()
        return with_room_for(self._calls, enlarged(batch.select(read) for batch in batches))

    def _by_runs(self, batches: Stream, reduce: Callable[[Groups, Batch], Reduced]) -> Stream:
        keys = self._plan.keys
        for batch in whole_runs(enlarged(batches), list(keys)):
            starts = run_starts([batch[id] for id in keys], batch.length)
            firsts = np.flatnonzero(starts)
            groups = Groups.of_runs(np.append(firsts, batch.length))
            yield batch.select(self._plan.kept).take(firsts).beside(reduce(groups, batch).columns)

    def _by_hash(self, batches: Stream) -> Stream:
        """Reducing costs time for every group, so rows wait until there are as many of them."""
        table = KeyTable()
        found: list[Batch] = []
        waiting: list[tuple[Numbers, Batch]] = []
        states = _States(self._aggregates)
        count = waiting_rows = waiting_bytes = 0
        added = sizes.constant_bytes(self._calls)
        for batch in batches:
            numbers, firsts = self._number(table, batch, is_first=not count)
            if len(firsts):
                found.append(batch.select(self._plan.kept).take(firsts).compact())
                count += len(firsts)
            if self._plan.states:
                waiting.append((numbers, batch))
                waiting_rows += batch.length
                is_due = waiting_rows >= 2 * count * self._aggregates.cells_a_group
                waiting_bytes += 0 if is_due else batch.weight() + added * batch.length
                if is_due or waiting_bytes >= sizes.BATCH_BYTES:
                    states.add(self._states_of(waiting, count))
                    waiting, waiting_rows, waiting_bytes = [], 0, 0
        if waiting:
            states.add(self._states_of(waiting, count))
        if found:
            yield from Batch.concat(found).beside(states.merged().columns).split()

    def _number(self, table: KeyTable, batch: Batch, is_first: bool) -> tuple[Numbers, Words]:
        if self._plan.keys:
            return table.insert(list(map(batch.encoded, self._plan.keys)))
        return np.broadcast_to(np.int32(0), batch.length), np.zeros(int(is_first), np.int64)

    def _states_of(self, waiting: list[tuple[Numbers, Batch]], count: int) -> Reduced:
        if len(waiting) == 1:
            return self._states(Groups(waiting[0][0], count), waiting[0][1])
        numbers = np.concatenate([numbers for numbers, _ in waiting])
        read = self._plan.arguments()
        return self._states(
            Groups(numbers, count), Batch.concat([b.select(read) for _, b in waiting])
        )

    def _states(self, groups: Groups, batch: Batch) -> Reduced:
        if self._plan.mode is AggregateMode.PARTIAL:
            return self._aggregates.start(groups, batch)
        return self._aggregates.merge(groups, batch)

    def merged(self, states: list[Batch]) -> Stream:
        """Those of the one group that an aggregate without keys has."""
        batch = Batch.concat(states)
        yield self._aggregates.merge(Groups(np.zeros(batch.length, np.int32), 1), batch).columns

    def of_no_rows(self) -> Batch:
        """The states of the one group that an aggregate without keys has, even over no rows."""
        states = self._plan.states
        nothing = Batch.nulls(states, self._plan.input.fields_at(states), 0)
        return self._aggregates.merge(Groups(np.empty(0, np.int32), 1), nothing).columns

    def finish(self, batch: Batch) -> Batch:
        return batch.select(self._plan.kept).beside(self._aggregates.finish(batch))


class _States:
    """Layers of states, each for the groups that were known when it was made.

    They are merged when the later ones outweigh the first, which keeps the work linear.
    """

    def __init__(self, aggregates: Aggregates) -> None:
        self._aggregates = aggregates
        self._layers: list[Reduced] = []
        self._room = 0

    def add(self, layer: Reduced) -> None:
        self._layers.append(layer)
        self._room -= layer.bytes
        if self._room < 0:
            self._room = max(_UNMERGED_BYTES, 2 * self.merged().bytes)

    def merged(self) -> Reduced:
        if len(self._layers) > 1:
            batches = [layer.columns for layer in self._layers]
            numbers = np.concatenate([np.arange(each.length, dtype=np.int32) for each in batches])
            groups = Groups(numbers, batches[-1].length)
            self._layers = [self._aggregates.merge(groups, Batch.concat(batches))]
        return self._layers[0] if self._layers else Reduced(Batch([], 0), 0)


EXECUTORS: dict[type, Executor] = {AggregateExec: aggregate}
