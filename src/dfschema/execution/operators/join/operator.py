"""Joins. A build side that does not fit is joined a hash partition at a time."""

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import NamedTuple

import numpy as np

from dfschema.execution.batches.batch import Batch
from dfschema.execution.memory.budget import SMALL_BYTES, Reservation
from dfschema.execution.memory.spool import Spool, drained
from dfschema.execution.operators.exchanges import abandon
from dfschema.execution.operators.external import hash_partitions, merged_runs, spilled_run
from dfschema.execution.operators.join.joiner import Index, indexed, is_null, joined
from dfschema.execution.runtime.partition import Executor, Partition, Stream
from dfschema.kernels.keys import KeyTable
from dfschema.physical.nodes import (
    AsofJoinExec,
    CrossJoinExec,
    HashJoinExec,
    JoinExec,
    NestedLoopJoinExec,
    SortMergeJoinExec,
)
from dfschema.plan.shapes import Side
from dfschema.types.buffers import validity

_INDEX_BYTES_A_ROW = 40


class _InMemory(NamedTuple):
    built: Index
    memory: Reservation


class _OnDisk(NamedTuple):
    partitions: list[Spool]
    witnesses: list[Batch]
    """For IN: a row, and a row of NULL, which every partition must know of."""
    unmatched: Spool
    """The rows that a NULL key keeps from matching, if the join gives those."""


def join(plan: JoinExec, partition: Partition) -> Stream:
    run, work = partition.run, _Join(plan, partition)
    input, streamed = plan.children[plan.build], plan.children[plan.build.other]
    if plan.broadcast or id(plan) in run.lasting:
        held = run.once(id(plan), lambda: work.hold(run.open(input, 0)))
    else:
        held = work.hold(partition.read(input))
    if isinstance(held, _OnDisk):
        pieces = work.in_pieces(held, partition.read(streamed), 0)
        pieces = chain(pieces, work.unmatched(held.unmatched))
        if run.needs_order_of(plan):
            store, ordering = run.store(plan), plan.properties.ordering
            yield from merged_runs([spilled_run(each, store) for each in pieces], ordering, store)
        else:
            yield from chain.from_iterable(pieces)
    elif held.built[0].batch.length or plan.kind.keeps_unmatched(plan.build.other):
        rows = partition.read(streamed, plan.reads() & streamed.columns)
        yield from joined(plan, held.built, rows, partition)
    else:
        abandon(streamed, partition)


def _needed(size: int, rows: int) -> int:
    """The batches are there beside their concatenation for a moment."""
    return 2 * size + _INDEX_BYTES_A_ROW * rows


class _Join:
    def __init__(self, plan: JoinExec, partition: Partition) -> None:
        self._plan, self._partition, self._run = plan, partition, partition.run
        # A NULL on either side of IN concerns rows with any value. Unless a residual picks those
        # rows, one witness stands for them all.
        self._has_witnesses = plan.null_aware and len(plan.keys) == 1 and plan.residual is None
        self._keys = plan.keys[:-1] if plan.null_aware and not self._has_witnesses else plan.keys

    def hold(self, batches: Stream) -> _InMemory | _OnDisk:
        plan, memory = self._plan, self._run.reserve(self._plan)
        layout, held, size = self._run.layout(plan.children[plan.build]), [], 0
        for batch in map(Batch.compact, batches):
            held.append(batch)
            size += (own := layout.bytes(batch))
            if not memory.try_grow(_needed(own, batch.length)):
                witnesses: dict[bool, Batch] = {}
                rows = self._noting(chain(drained(held), batches), witnesses)
                nulls = Spool(self._run.store(plan, plan.children[plan.build]), on_disk=True)
                partitions = self._partitioned(self._matchable(rows, nulls), plan.build, 0)
                return _OnDisk(partitions, list(witnesses.values()), nulls)
        index = indexed(plan, drained(held))
        memory.resize(memory.held - size)
        return _InMemory(index, memory)

    def _noting(self, batches: Stream, witnesses: dict[bool, Batch]) -> Stream:
        for batch in batches:
            if self._has_witnesses and True not in witnesses:
                nulls = is_null(batch[self._keys[0].right.id])
                witnesses[bool(nulls.any())] = batch.take(np.argmax(nulls, keepdims=True)).compact()
            yield batch

    def _matchable(self, batches: Stream, others: Spool) -> Stream:
        """NULL keys would all fall into one partition."""
        plan = self._plan
        ids = [key.column(plan.build).id for key in self._keys if not key.nulls_match]
        for batch in batches:
            if (valid := validity([batch[id] for id in ids])) is None or valid.all():
                yield batch
                continue
            if plan.kind.keeps_unmatched(plan.build):
                others.append(batch.take(np.flatnonzero(~valid)))
            if valid.any():
                yield batch.take(np.flatnonzero(valid))

    def unmatched(self, build: Spool) -> Iterator[Stream]:
        return (self._joined(iter([batch]), ()) for batch in build)

    def _partitioned(self, batches: Stream, side: Side, depth: int) -> list[Spool]:
        store = self._run.store(self._plan, self._plan.children[side])
        return hash_partitions(batches, [key.column(side).id for key in self._keys], store, depth)

    def in_pieces(self, build: _OnDisk, batches: Stream, depth: int) -> Iterator[Stream]:
        """Each keeps the order of `batches`, and must be read before the next is asked for."""
        plan, total = self._plan, sum(each.rows for each in build.partitions)
        others = self._partitioned(batches, plan.build.other, depth)
        for own, other in zip(build.partitions, others, strict=True):
            if not (other.rows or plan.kind.stands_alone(plan.build)):
                continue
            self._run.threads.check()
            memory = self._run.reserve(plan)
            if own.bytes > SMALL_BYTES and not memory.try_grow(_needed(own.bytes, own.rows)):
                if own.rows < total:
                    smaller = self._partitioned(iter(own), plan.build, depth + 1)
                    yield from self.in_pieces(
                        build._replace(partitions=smaller), other.drain(), depth + 1
                    )
                    continue
                if self._reads_only_keys:
                    yield self._joined(chain(self._first_of_each_key(own), build.witnesses), other)
                    continue
                if not plan.kind.stands_alone(plan.build.other) and type(plan) is not AsofJoinExec:
                    yield from self._in_slices(own, other, memory)
                    continue
                memory.require(own.bytes, "the rows of one key" if self._keys else "its build side")
            yield self._joined(chain(own, build.witnesses), other)

    @property
    def _reads_only_keys(self) -> bool:
        """Whether one build row of each key will do, as in a semi join with no other condition."""
        plan = self._plan
        is_by_keys = self._keys == plan.keys and plan.residual is None and not plan.bounds
        return is_by_keys and not plan.kind.shows(plan.build)

    def _first_of_each_key(self, build: Spool) -> Stream:
        seen = KeyTable()
        for batch in build:
            if not self._keys:
                yield batch
                return
            _, firsts = seen.insert([batch[key.right.id] for key in self._keys])
            if len(firsts):
                yield batch.take(firsts).compact()

    def _in_slices(self, build: Spool, streamed: Spool, memory: Reservation) -> Iterator[Stream]:
        """Where no hash divides the build side, the streamed rows pass each slice of it."""
        held = []
        for batch in build:
            held.append(batch)
            size = memory.held + _needed(build.store.layout.bytes(batch), batch.length)
            if size <= SMALL_BYTES:
                memory.resize(size)
            elif not memory.try_resize(size):
                yield self._joined(drained(held), streamed)
                memory.resize(0)
        if held:
            yield self._joined(drained(held), streamed)

    def _joined(self, build: Stream, streamed: Iterable[Batch]) -> Stream:
        plan = self._plan
        for batch in joined(plan, indexed(plan, build), iter(streamed), self._partition):
            self._run.threads.check()
            if batch.length:
                yield batch


EXECUTORS: dict[type, Executor] = {
    AsofJoinExec: join,
    CrossJoinExec: join,
    HashJoinExec: join,
    NestedLoopJoinExec: join,
    SortMergeJoinExec: join,
}
