"""Runs a whole plan as one task, on local threads."""

import math
import secrets
from collections.abc import Callable, Iterator
from typing import Any, Generic, NamedTuple, TypeVar

import pyarrow as pa

from dfschema._runs import ColumnList
from dfschema.errors import ExecutionError
from dfschema.execution.batches.batch import Batch
from dfschema.execution.memory.budget import Budget
from dfschema.execution.operators import EXECUTORS
from dfschema.execution.operators.exchanges import feeding_exchange
from dfschema.execution.runtime.partition import Observer, Partition, Run, Stream
from dfschema.execution.runtime.threads import ThreadGroup
from dfschema.kernels._columns import Columns
from dfschema.memory_limits import available_cores, default_memory_limit
from dfschema.physical.check_plan import check_plan
from dfschema.physical.nodes import OutputExec, PhysicalPlan
from dfschema.plan.base import NO_COLUMNS
from dfschema.text import printable

_Item = TypeVar("_Item")

BATCHES_AHEAD = 4


def result_schema(plan: PhysicalPlan) -> pa.Schema:
    return (plan.names if type(plan) is OutputExec else plan.schema).to_arrow()


class Form(NamedTuple, Generic[_Item]):
    """How a result's batches are given: from those of an operator, and from those of a cluster."""

    of_batch: Callable[[Batch, ColumnList, pa.Schema], _Item]
    of_record: Callable[[pa.RecordBatch], _Item]


RECORDS: Form[pa.RecordBatch] = Form(Batch.to_arrow, lambda record: record)
BLOCKS: Form[Columns] = Form(lambda batch, ids, _: batch.columns(ids), Columns.of_record)


def result_batches(plan: PhysicalPlan, stream: Stream, form: Form[_Item]) -> Iterator[_Item]:
    ids = plan.ids if type(plan) is OutputExec else plan.columns
    schema = result_schema(plan) if form is RECORDS else None
    return (form.of_batch(batch, ids, schema) for batch in stream)


def to_batches(
    plan: PhysicalPlan,
    observer: Observer | None = None,
    ahead: float = BATCHES_AHEAD,
    budget: Budget | None = None,
    form: Form[Any] = RECORDS,
) -> Iterator[Any]:
    """The partitions one after another, computed in parallel as they are consumed."""
    check_plan(plan)
    threads, budget = ThreadGroup(available_cores()), budget or Budget(default_memory_limit())
    run = Run(plan, EXECUTORS, threads, budget, secrets.randbits(64), observer)
    # A result that is kept whole need not be cut.
    partitions = Partition(run, 0).read_all(plan, None if ahead < math.inf else NO_COLUMNS)
    streams = [result_batches(plan, each, form) for each in partitions]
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
