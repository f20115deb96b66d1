"""Aggregation, in each of its modes."""

import functools
from dataclasses import replace

from dfschema._runs import ColumnList, ColumnSet
from dfschema.execution.batches.batch import Batch
from dfschema.execution.memory.spool import Spool
from dfschema.execution.operators.aggregate.steps import Step
from dfschema.execution.operators.strips import repeated
from dfschema.execution.runtime.partition import Executor, Partition, Stream
from dfschema.expr.templates import Slot
from dfschema.physical.nodes import AggregateExec, AggregateMode, DataSourceExec, RepartitionExec

_SAMPLE_ROWS = 2_000
_WORTHWHILE_SHARE = 0.8
"""PartialReduce goes on if it leaves at most this share of the sampled states."""


def aggregate(plan: AggregateExec, partition: Partition) -> Stream:
    if plan.adaptive:
        yield from _reduce_if_worthwhile(plan, partition)
        return
    input = plan.input
    if plan.mode is AggregateMode.SINGLE:
        partial = partition.run.once(id(plan), lambda: replace(plan, mode=AggregateMode.PARTIAL))
        yield from Step(partial, partition, holder=plan).results()
        return
    step = Step(plan, partition)
    if plan.mode is not AggregateMode.FINAL:
        known = _known_states(plan, partition.number) if plan.asks_source else None
        may_repeat = type(partition.run.reader(plan)) is not AggregateExec or step.collects
        yield from step.reduce(step.input(), may_repeat) if known is None else step.merged(known)
        return
    results: Stream
    if type(input) is not AggregateExec or input.keys != plan.keys:
        results = step.results()
    elif input.mode is not AggregateMode.PARTIAL or input.asks_source or partition.run.is_observed:
        results = step.results() if step.collects else map(step.finish, partition.read(input))
    else:
        # Directly above its partial step, the two work as one unless each is being measured.
        results = Step(input, partition).results()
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
    for results, call in plan.aggregates:
        states = ColumnSet(plan.states[done : (done := done + max(results.width, 1))])
        ids = ColumnList.concat(e.ids if type(e) is Slot else e.columns for e in call.operands)
        if ids and len(ids) != len(states):
            return None
        blocks = source.summary(call.name, list(scan.ids.positions_of(ids)))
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

    def given(number: int) -> Spool:
        store = run.store(plan, exchange)
        return run.once(
            (id(plan), "given", number), lambda: Spool(store, run.open(exchange, number))
        )

    def reduced(number: int) -> Stream:
        return Step(plan, partition).reduce(given(number).drain(), may_repeat=True)

    def sample() -> tuple[dict[int, Spool], bool]:
        sampled = {}
        before = after = 0
        for number in range(first, first + exchange.count):
            sampled[number] = Spool(run.store(plan), reduced(number))
            before += given(number).rows
            after += sampled[number].rows
            if before >= _SAMPLE_ROWS:
                break
        return sampled, after <= before * _WORTHWHILE_SHARE

    # Before waiting for the decision, this thread helps to fill the exchange.
    states = given(partition.number)
    sampled, is_worthwhile = run.once((id(plan), "sample", first), sample)
    if partition.number in sampled:
        yield from sampled[partition.number].drain()
    else:
        yield from reduced(partition.number) if is_worthwhile else states.drain()


EXECUTORS: dict[type, Executor] = {AggregateExec: aggregate}
