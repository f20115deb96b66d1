"""Runs a whole plan as one task, on local threads."""

import math
import secrets
from collections.abc import Iterator
from typing import TypeVar

import pyarrow as pa

from dfschema.errors import ExecutionError
from dfschema.execution.memory import Budget
from dfschema.execution.operators import EXECUTORS
from dfschema.execution.operators.exchanges import feeding_exchange
from dfschema.execution.partition import Observer, Partition, Run, Stream
from dfschema.execution.threads import ThreadGroup
from dfschema.memory_limits import available_cores, default_memory_limit
from dfschema.physical.check_plan import check_plan
from dfschema.physical.nodes import OutputExec, PhysicalPlan
from dfschema.plan.base import NO_COLUMNS
from dfschema.text import printable

_Item = TypeVar("_Item")

BATCHES_AHEAD = 4


def result_schema(plan: PhysicalPlan) -> pa.Schema:
    return (plan.names if type(plan) is OutputExec else plan.schema).to_arrow()


def result_batches(
    plan: PhysicalPlan, stream: Stream, schema: pa.Schema
) -> Iterator[pa.RecordBatch]:
    ids = plan.ids if type(plan) is OutputExec else plan.columns
    return (batch.to_arrow(ids, schema) for batch in stream)


def to_batches(
    plan: PhysicalPlan,
    observer: Observer | None = None,
    ahead: float = BATCHES_AHEAD,
    budget: Budget | None = None,
) -> Iterator[pa.RecordBatch]:
    """The partitions one after another, computed in parallel as they are consumed."""
    check_plan(plan)
    threads, budget = ThreadGroup(available_cores()), budget or Budget(default_memory_limit())
    run = Run(plan, EXECUTORS, threads, budget, secrets.randbits(64), observer)
    schema = result_schema(plan)
    # A result that is kept whole need not be cut.
    partitions = Partition(run, 0).read_all(plan, None if ahead < math.inf else NO_COLUMNS)
    streams = [result_batches(plan, each, schema) for each in partitions]
    # Rows that have been through an exchange have no order to keep.
    may_mix = ahead < math.inf and feeding_exchange(plan, run) is not None
    batches = streams[0] if len(streams) == 1 else threads.gather(streams, ahead, may_mix)
    return supervised(threads, budget, run.until_done(batches))


def supervised(threads: ThreadGroup, budget: Budget, items: Iterator[_Item]) -> Iterator[_Item]:
    try:
        yield from threads.supervise(items)
    except (pa.ArrowException, MemoryError, OverflowError) as error:
        raise ExecutionError(printable(str(error), 300) or "out of memory") from error
    except RecursionError as error:
        raise ExecutionError("the plan is too deep for the threads that could start") from error
    finally:
        if threads.have_ended:
            budget.close()
