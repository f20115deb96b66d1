"""Operators that move rows between partitions."""

from collections.abc import Iterator
from functools import partial
from itertools import chain

from dfschema.execution.batches.batch import BATCH_ROWS, Batch
from dfschema.execution.memory.spool import Layout
from dfschema.execution.operators.streams import by_hash, enlarged, limited, merged
from dfschema.execution.runtime.exchange import ArrivalOrder, Deal, Exchange
from dfschema.execution.runtime.partition import Executor, Partition, Run, Stream
from dfschema.expr.nodes import Ordering
from dfschema.physical.nodes import (
    AggregateExec,
    CoalescePartitionsExec,
    JoinExec,
    NetworkCoalesceExec,
    NetworkShuffleExec,
    PhysicalPlan,
    RepartitionExec,
    SortPreservingMergeExec,
    StageInputExec,
)
from dfschema.plan.base import NO_COLUMNS

_BATCHES_AHEAD = 32
_FULL_BATCHES_AHEAD = 4
_INPUTS_A_THREAD = 4


def coalesce(plan: CoalescePartitionsExec, partition: Partition) -> Stream:
    def weigh(batch: Batch) -> float:
        size = layout.row_bytes * batch.length + batch.weight(layout.batch_bytes)
        return max(1, _BATCHES_AHEAD / _FULL_BATCHES_AHEAD * size / layout.batch_bytes)

    streams = partition.read_all(plan.input, None if plan.fetch is None else NO_COLUMNS)
    if plan.fetch is None:
        layout = partition.run.layout(plan)
        # Columns are gathered by the threads that work in parallel, not by the one that reads them.
        streams = [map(Batch.compact, stream) for stream in streams]
        return partition.run.threads.gather(streams, _BATCHES_AHEAD, weigh=weigh)
    streams = [limited(stream, plan.fetch) for stream in streams]
    return limited(partition.run.threads.gather(streams, ahead=1), plan.fetch)


def merge(plan: SortPreservingMergeExec, partition: Partition) -> Stream:
    streams = [limited(stream, plan.fetch) for stream in partition.read_all(plan.input)]
    rows = _merged_rows(partition.run.layout(plan))
    return limited(merged(streams, plan.ordering, partition.run.threads, rows), plan.fetch)


def repartition(plan: RepartitionExec, partition: Partition) -> Stream:
    exchange, output = _exchange(plan, partition), partition.number % plan.count
    return _combined(exchange.streams(output), plan.ordering, partition.run.layout(plan))


def abandon(plan: PhysicalPlan, partition: Partition) -> None:
    """Says that this partition of `plan` will not be read, so that no rows queue up for it."""
    if exchange := feeding_exchange(plan, partition.run):
        _exchange(exchange, partition).close(partition.number % exchange.count)


def feeding_exchange(plan: PhysicalPlan, run: Run) -> RepartitionExec | None:
    """The one whose partitions stream into those of `plan`, and nowhere else."""
    while not run.is_shared(plan):
        if type(plan) is RepartitionExec:
            return plan
        if isinstance(plan, JoinExec):
            plan = plan.children[plan.build.other]
        elif len(plan.children) == 1 and plan.children[0].partitions == plan.partitions > 1:
            plan = plan.children[0]
        else:
            break
    return None


def _exchange(plan: RepartitionExec, partition: Partition) -> Exchange:
    def deal(input: int, batches: Stream) -> Iterator[Deal]:
        if plan.keys:
            return _by_hash(plan, batches, run.layout(plan))
        return _in_turn(plan, input, batches)

    def connect() -> Exchange:
        # Each batch is cut into a piece for every output, so many small inputs are dealt as one.
        is_apart = plan.ordering or not plan.keys or run.budget.shares
        step = 1 if is_apart else -(-len(sources) // (_INPUTS_A_THREAD * run.threads.width))
        inputs = [
            deal(sources[n], chain.from_iterable(map(read, sources[n : n + step])))
            for n in range(0, len(sources), step)
        ]
        reader = run.reader(plan)
        is_streamed = isinstance(reader, JoinExec) and reader.children[reader.build] is not plan
        return Exchange(
            run.threads,
            inputs,
            _arrival(plan, reader),
            run.store(plan),
            is_streamed or not plan.keys,
        )

    run, sources = partition.run, plan.sources(partition.number)
    read = partial(run.open, plan.input)
    return run.once((id(plan), sources), connect)


def _arrival(plan: RepartitionExec, reader: PhysicalPlan | None) -> ArrivalOrder:
    if plan.ordering:
        return ArrivalOrder.APART
    is_aggregate = type(reader) is AggregateExec and not reader.sees_input_order()
    return (
        ArrivalOrder.IN_TURN
        if is_aggregate or isinstance(reader, JoinExec)
        else ArrivalOrder.IN_ORDER
    )


def network_shuffle(plan: NetworkShuffleExec, partition: Partition) -> Stream:
    streams = [partition.run.open(plan.input, n) for n in plan.sources(partition.number)]
    return _combined(streams, plan.ordering, partition.run.layout(plan))


def network_coalesce(plan: NetworkCoalesceExec, partition: Partition) -> Stream:
    return limited(partition.read(plan.input), plan.fetch)


def stage_input(plan: StageInputExec, partition: Partition) -> Stream:
    return iter(partition.run.received.get((plan.stage, partition.number), ()))


def _combined(streams: list[Stream], ordering: Ordering, layout: Layout) -> Stream:
    if ordering:
        streams = [enlarged(each, layout) for each in streams]
        return merged(streams, ordering, rows=_merged_rows(layout))
    return enlarged(chain.from_iterable(streams), layout)


def _merged_rows(layout: Layout) -> int:
    """How many a merge holds of each stream."""
    return min(BATCH_ROWS // 4, -(-layout.batch_rows() // 2))


def _by_hash(plan: RepartitionExec, batches: Stream, layout: Layout) -> Iterator[Deal]:
    return (by_hash(batch, plan.keys, plan.count) for batch in enlarged(batches, layout))


def _in_turn(plan: RepartitionExec, input: int, batches: Stream) -> Iterator[Deal]:
    """Cuts up the first batch if it is small, so that even a small input is spread."""
    turn = input
    for batch in batches:
        size = -(-batch.length // plan.count) if turn == input else BATCH_ROWS
        deal = list(enumerate(batch.split(size), turn))
        turn += len(deal)
        yield [(output % plan.count, piece) for output, piece in deal]


EXECUTORS: dict[type, Executor] = {
    CoalescePartitionsExec: coalesce,
    NetworkCoalesceExec: network_coalesce,
    NetworkShuffleExec: network_shuffle,
    RepartitionExec: repartition,
    SortPreservingMergeExec: merge,
    StageInputExec: stage_input,
}
