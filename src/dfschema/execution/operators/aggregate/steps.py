"""One step of an aggregation: by a hash table of the keys, or by their runs in sorted input."""

from functools import cached_property
from itertools import chain, islice

import numpy as np

from dfschema._runs import ColumnSet
from dfschema.execution.batches import sizes
from dfschema.execution.batches.batch import Batch
from dfschema.execution.memory.budget import SMALL_BYTES, Reservation
from dfschema.execution.memory.spool import Spool, Store, drained
from dfschema.execution.memory.tiles import by_columns, strips_of
from dfschema.execution.operators.aggregate.calls import Aggregates, Reduced
from dfschema.execution.operators.external import hash_partitions, whole_runs
from dfschema.execution.operators.streams import enlarged, with_room_for
from dfschema.execution.operators.strips import Strips
from dfschema.execution.runtime.partition import Partition, Stream
from dfschema.expr.aggregates import collects
from dfschema.expr.templates import prune, slots
from dfschema.kernels.buckets import Groups
from dfschema.kernels.keys import KeyTable, Numbers, run_starts
from dfschema.kernels.words import Words
from dfschema.physical.nodes import (
    AggregateExec,
    AggregateMode,
    PhysicalPlan,
)

_UNMERGED_BYTES = 1 << 20
_COPIES = 4
"""Merging holds states, their concatenation, its result and the kernel's own work at once.

States that list their values count twice, since those are also numbered and put in order.
"""
_BYTES_A_KEY = 48
"""In a hash table that has room to grow."""
_MOST_SPLITS = 16
_CACHED_KEYS = 1 << 15
_RARE = 0.005


class Step:
    """Turns rows or states into one state for each key."""

    def __init__(
        self, plan: AggregateExec, partition: Partition, holder: AggregateExec | None = None
    ) -> None:
        """`holder` is the operator that its memory counts for, if that is not `plan`."""
        self._plan, self._run, self._holder = plan, partition.run, holder or plan
        self._partition = partition
        self._calls = [call for _, call in plan.aggregates]
        self._strips = Strips(plan, partition)
        self._aggregates = Aggregates(plan.aggregates, plan.states, self._strips)
        self._takes_rows = plan.mode is AggregateMode.PARTIAL
        self._of_states = plan if self._takes_rows else plan.input

    @cached_property
    def collects(self) -> bool:
        return any(map(collects, self._calls))

    def input(self) -> Stream:
        """A template reads a strip at a time, so its columns need not fit a batch together."""
        plan = self._plan
        if not self._takes_rows or self.collects or plan.ordering:
            return self._partition.read(plan.input)
        in_strips = (each.columns for e in self._calls if e.filter is None for each in slots(e))
        touched = plan.kept | (plan.arguments() - ColumnSet.concat(in_strips))
        batches = self._partition.read(plan.input, touched)
        return self._with_room_for_states(batches) if plan.keys else batches

    def _with_room_for_states(self, batches: Stream) -> Stream:
        plan, states = self._plan, self._run.layout(self._plan)
        for batch in batches:
            most = states.batch_rows()
            if batch.length > most and len(self._number(KeyTable(), batch, True)[1]) > most:
                yield from self._run.cut(plan.input, [batch], added=states.row_bytes)
            else:
                yield batch

    def reduce(self, batches: Stream, may_repeat: bool = False) -> Stream:
        """With `may_repeat`, states that outgrow the budget are passed on, and not spilled."""
        if self._plan.ordering:
            return self._by_runs(batches, may_repeat and self.collects)
        return self._by_hash(self._enlarged(batches), may_repeat)

    def results(self) -> Stream:
        """Aggregates the input. A group that lies in one batch needs no stored state."""
        if self._plan.ordering:
            yield from self._by_runs(self.input(), finishes=True)
            return
        batches = self._enlarged(self.input())
        held = list(islice(batches, 2 if self._takes_rows else 0))
        if len(held) != 1:
            yield from self._by_hash(chain(drained(held), batches), finishes=True)
            return
        numbers, firsts = self._number(KeyTable(), held[0], is_first=True)
        computed = self._aggregates.compute(Groups(numbers, len(firsts)), held[0])
        yield held[0].select(self._plan.kept).take(firsts).beside(computed.columns)

    def _enlarged(self, batches: Stream) -> Stream:
        read, run = self._plan.reads(), self._run
        joined = enlarged(
            (each.select(read) for each in batches), run.layout(self._plan.input, read)
        )
        return with_room_for(self._calls, joined, run.batch_bytes)

    def _by_runs(self, batches: Stream, may_repeat: bool = False, finishes: bool = False) -> Stream:
        """A group that does not fit comes by itself, and goes through states."""
        plan, store = self._plan, self._store(self._plan.input)
        for batch in whole_runs(enlarged(batches, store.layout), list(plan.keys), store):
            if not isinstance(batch, Batch):
                yield from self._by_hash(batch.drain(), may_repeat, finishes)
                continue
            starts = run_starts([batch[id] for id in plan.keys], batch.length)
            firsts = np.flatnonzero(starts)
            groups = Groups.of_runs(np.append(firsts, batch.length))
            keys = batch.select(plan.kept).take(firsts)
            if finishes and self._takes_rows:
                yield keys.beside(self._aggregates.compute(groups, batch).columns)
            else:
                states = keys.beside(self._states(groups, batch).columns)
                yield self.finish(states) if finishes else states

    def _store(self, source: PhysicalPlan, ids: ColumnSet | None = None) -> Store:
        return self._run.store(self._holder, source, ids)

    def _by_hash(
        self, batches: Stream, may_repeat: bool = False, finishes: bool = False, depth: int = 0
    ) -> Stream:
        """States that outgrow the budget go to hash partitions, each of which is merged in turn."""
        memory = self._run.reserve(self._holder)
        loaded, is_full = self._load(batches, memory, depth, may_repeat)

        def states(is_full: bool) -> Stream:
            while loaded:
                yield from loaded.pop().split()
                if is_full:
                    memory.clear()
                    loaded[:], is_full = self._load(batches, memory, depth, may_repeat)

        if may_repeat or not is_full:
            yield from map(self.finish, states(is_full)) if finishes else states(is_full)
            return
        keys, store = list(self._plan.keys), self._store(self._of_states)
        spools = [
            each for each in hash_partitions(states(is_full), keys, store, depth) if each.rows
        ]
        memory.clear()
        if len(spools) == 1 and self.collects and self._has_one_key(spools[0]):
            yield self._by_columns(spools[0])
            return
        for spool in spools:
            rows = enlarged(spool.drain(), store.layout)
            yield from self._by_hash(rows, finishes=finishes, depth=depth + 1)

    def _has_one_key(self, states: Spool) -> bool:
        table = KeyTable()
        for batch in states if self._plan.keys else ():
            self._number(table, batch, is_first=False)
        return table.count <= 1

    def _by_columns(self, states: Spool) -> Batch:
        """The results of one group whose states do not fit together, a strip of them at a time."""
        plan, defined = self._plan, self._plan.defines()
        result = next(iter(states)).select(plan.kept).slice(0, 1).compact()
        strips = strips_of(len(plan.states), states.bytes, self._run.in_flight)
        stores = [self._store(self._of_states, ColumnSet(plan.states[each])) for each in strips]
        for places, own in zip(strips, by_columns(states.drain(), stores), strict=True):
            self._run.threads.check()
            own.store.memory.require(own.bytes, "one group")
            definitions = prune(plan.aggregates, ColumnSet(defined[places]))
            aggregates = Aggregates(definitions, own.store.layout.ids, self._strips)
            one_group = Groups(np.zeros(own.rows, np.int32), 1)
            merged = aggregates.merge(one_group, Batch.concat(list(own.drain())))
            result = result.beside(aggregates.finish(merged.columns))
            own.store.memory.resize(0)
        return result

    def _load(
        self, batches: Stream, memory: Reservation, depth: int, may_repeat: bool
    ) -> tuple[list[Batch], bool]:
        """The states of as many batches as fit, in a list of one or none, and whether it is full.

        Reducing costs time for every group, so rows wait until there are as many of them.
        """
        plan, table, run = self._plan, KeyTable(), self._run
        reduce = self._aggregates.merge if depth else self._states
        source = self._of_states if depth else plan.input
        read = plan.states if depth else plan.arguments()
        found: list[Batch] = []
        waiting: list[tuple[Numbers, Batch]] = []
        states = _States(self._aggregates)
        count = key_bytes = waiting_rows = waiting_bytes = 0
        added, is_full = sizes.constant_bytes(self._calls), False

        def reduced() -> Reduced:
            numbers, rows = zip(*waiting, strict=True)
            waiting.clear()
            joined = numbers[0] if len(numbers) == 1 else np.concatenate(numbers)
            return reduce(Groups(joined, count), Batch.concat(rows))

        for batch in batches:
            numbers, firsts = self._number(table, batch, is_first=not count)
            # Keys that do not come again, as in sorted input, only make the table slow.
            is_futile = may_repeat and self._takes_rows and count > _CACHED_KEYS
            is_futile = is_futile and int((numbers < count).sum()) < _RARE * batch.length
            if len(firsts):
                found.append(batch.select(plan.kept).take(firsts).compact())
                count += len(firsts)
                key_bytes += run.layout(source, plan.kept).bytes(found[-1]) if plan.keys else 0
            if plan.states:
                if waiting and batch.large_unread:  # Joining it to others would read it whole.
                    states.add(reduced())
                    waiting_rows = waiting_bytes = 0
                waiting_rows += batch.length
                is_due = waiting_rows >= 2 * count * self._aggregates.cells_a_group
                waiting.append((numbers, batch.select(read) if waiting or not is_due else batch))
                if not is_due:
                    waiting_bytes += run.layout(source, read).bytes(batch) + added * batch.length
                if is_due or waiting_bytes >= min(run.batch_bytes, sizes.BATCH_BYTES):
                    states.add(reduced())
                    waiting_rows = waiting_bytes = 0
            size = _COPIES * (key_bytes + (1 + self.collects) * states.bytes + waiting_bytes)
            size += _BYTES_A_KEY * (count * len(plan.keys) + waiting_rows)
            can_divide = count > 1 or (len(plan.states) > 1 and self.collects)
            if not can_divide or depth == _MOST_SPLITS:
                memory.require(states.bytes, "one group")
            elif is_full := is_futile or not (
                memory.try_resize(size) or ((depth or count == 1) and size <= SMALL_BYTES)
            ):
                break
        if waiting:
            states.add(reduced())
        return [Batch.concat(found).beside(states.merged().columns)] if found else [], is_full

    def _number(self, table: KeyTable, batch: Batch, is_first: bool) -> tuple[Numbers, Words]:
        if self._plan.keys:
            return table.insert(list(map(batch.encoded, self._plan.keys)))
        return np.broadcast_to(np.int32(0), batch.length), np.zeros(int(is_first), np.int64)

    def _states(self, groups: Groups, batch: Batch) -> Reduced:
        if self._takes_rows:
            return self._aggregates.start(groups, batch)
        return self._aggregates.merge(groups, batch)

    def merged(self, states: list[Batch]) -> Stream:
        """The states of the one group that an aggregate without keys has."""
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

    @property
    def bytes(self) -> int:
        return sum(layer.bytes for layer in self._layers)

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
