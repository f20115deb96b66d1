"""Operators that move rows between partitions."""

from collections.abc import Iterator
from itertools import chain, pairwise

from dfschema.execution.batch import BATCH_ROWS, Batch
from dfschema.execution.exchange import Deal, Exchange
from dfschema.execution.partition import Executor, Partition, Stream
from dfschema.execution.streams import enlarged, limited, merged
from dfschema.expr.nodes import Ordering
from dfschema.kernels._hashing import rows_by_number
from dfschema.kernels.keys import partition_numbers
from dfschema.physical.nodes import (
    CoalescePartitionsExec,
    NetworkCoalesceExec,
    NetworkShuffleExec,
    RepartitionExec,
    SortPreservingMergeExec,
    StageInputExec,
)

_BATCHES_AHEAD = 32


def coalesce(plan: CoalescePartitionsExec, partition: Partition) -> Stream:
    streams = partition.read_all(plan.input)
    if plan.fetch is None:
        # Columns are gathered by the threads that work in parallel, not by the one that reads them.
        streams = [map(Batch.compact, stream) for stream in streams]
        return partition.run.threads.gather(streams, _BATCHES_AHEAD)
    streams = [limited(stream, plan.fetch) for stream in streams]
    return limited(partition.run.threads.gather(streams, ahead=1), plan.fetch)


def merge(plan: SortPreservingMergeExec, partition: Partition) -> Stream:
    streams = [limited(stream, plan.fetch) for stream in partition.read_all(plan.input)]
    return limited(merged(streams, plan.ordering, partition.run.threads), plan.fetch)


def repartition(plan: RepartitionExec, partition: Partition) -> Stream:
    def connect() -> Exchange:
        deal = _by_hash if plan.keys else _in_turn
        return Exchange(run.threads, [deal(plan, n, run.open(plan.input, n)) for n in sources])

    run, sources = partition.run, plan.sources(partition.number)
    exchange = run.once((id(plan), sources), connect)
    return _combined(exchange.streams(partition.number % plan.count), plan.ordering)


def network_shuffle(plan: NetworkShuffleExec, partition: Partition) -> Stream:
    streams = [partition.run.open(plan.input, n) for n in plan.sources(partition.number)]
    return _combined(streams, plan.ordering)


def network_coalesce(plan: NetworkCoalesceExec, partition: Partition) -> Stream:
    return limited(partition.read(plan.input), plan.fetch)


def stage_input(plan: StageInputExec, partition: Partition) -> Stream:
    table = partition.run.received.get((plan.stage, partition.number))
    for data in () if table is None else table.to_batches():
        yield Batch.of_record(plan.columns, data)


def _combined(streams: list[Stream], ordering: Ordering) -> Stream:
    if ordering:
        return merged(list(map(enlarged, streams)), ordering)
    return enlarged(chain.from_iterable(streams))


def _by_hash(plan: RepartitionExec, input: int, batches: Stream) -> Iterator[Deal]:
    for batch in enlarged(batches):
        numbers = partition_numbers([batch[id] for id in plan.keys], plan.count)
        rows, starts = rows_by_number(numbers, plan.count)
        grouped = batch.take(rows).compact()
        bounds = enumerate(pairwise(starts.tolist()))
        yield [
            (output, grouped.slice(start, stop)) for output, (start, stop) in bounds if start < stop
        ]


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
