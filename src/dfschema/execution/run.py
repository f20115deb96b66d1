"""Runs a plan on local threads."""

import math
import secrets
from collections.abc import Iterator
from typing import TypeVar

import pyarrow as pa

from dfschema.config import available_cores
from dfschema.errors import ExecutionError
from dfschema.execution.operators import OPERATORS
from dfschema.execution.partition import Observer, Partition, Run
from dfschema.execution.threads import Crew
from dfschema.physical.check_plan import check_plan
from dfschema.physical.nodes import OutputExec, PhysicalPlan
from dfschema.text import printable

_Item = TypeVar("_Item")

_BATCHES_AHEAD = 8


def result_schema(plan: PhysicalPlan) -> pa.Schema:
    return (plan.names if type(plan) is OutputExec else plan.schema).to_arrow()


def to_table(plan: PhysicalPlan, observer: Observer | None = None) -> pa.Table:
    return pa.Table.from_batches(to_batches(plan, observer, math.inf), result_schema(plan))


def to_batches(
    plan: PhysicalPlan, observer: Observer | None = None, ahead: float = _BATCHES_AHEAD
) -> Iterator[pa.RecordBatch]:
    """The partitions one after another, computed in parallel as they are consumed."""
    check_plan(plan)
    crew = Crew(available_cores())
    run = Run(plan, OPERATORS, crew, secrets.randbits(64), observer)
    ids = plan.ids if type(plan) is OutputExec else plan.columns
    schema = result_schema(plan)
    streams = [
        (batch.to_arrow(ids, schema) for batch in stream)
        for stream in Partition(run, 0).read_all(plan)
    ]
    return supervised(crew, streams[0] if len(streams) == 1 else crew.gather(streams, ahead))


def supervised(crew: Crew, items: Iterator[_Item]) -> Iterator[_Item]:
    try:
        yield from crew.lead(items)
    except (pa.ArrowException, MemoryError, OverflowError) as error:
        raise ExecutionError(printable(str(error), 300) or "out of memory") from error
