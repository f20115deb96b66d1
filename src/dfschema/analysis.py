"""Rows and time for each operator of a run."""

import threading
from dataclasses import dataclass
from time import perf_counter

from dfschema.execution.partition import Partition, Stream
from dfschema.execution.run import to_batches
from dfschema.explain import render
from dfschema.logical.plan import outline
from dfschema.physical.nodes import PhysicalPlan


@dataclass(slots=True)
class OperatorMetrics:
    operator: PhysicalPlan
    rows: int = 0
    """How many it gave, over all its partitions."""
    seconds: float = 0.0
    """Its own time, summed over its threads: without its inputs' time, and without waiting."""


@dataclass(frozen=True, slots=True, repr=False)
class Analysis:
    """What `Query.analyze` measured. Its text is the plan, with the figures on each line."""

    plan: PhysicalPlan
    operators: tuple[OperatorMetrics, ...]
    """In the order of the plan's lines."""
    seconds: float

    @property
    def rows(self) -> int:
        return self.operators[0].rows

    def explain(self, format: str = "text") -> str:
        """As `Query.explain`, with each operator's figures."""
        notes = {
            id(each.operator): f"rows={each.rows:,} time={each.seconds * 1000:.2f}ms"
            for each in self.operators
        }
        return render(self.plan, format, notes)

    def __str__(self) -> str:
        return self.explain()

    __repr__ = __str__


def analyze(plan: PhysicalPlan) -> Analysis:
    meter = _Meter(plan)
    began = perf_counter()
    for _ in to_batches(plan, meter.observe):
        pass
    return Analysis(plan, tuple(meter.metrics.values()), perf_counter() - began)


class _Meter:
    def __init__(self, root: PhysicalPlan) -> None:
        self.metrics = {id(plan): OperatorMetrics(plan) for _, plan in outline(root)}
        self._lock = threading.Lock()

    def observe(self, plan: PhysicalPlan, partition: Partition, stream: Stream) -> Stream:
        """To its reader, an operator's whole time counts as time spent waiting."""
        clock, metrics = partition.run.crew.clock, self.metrics[id(plan)]
        while True:
            began, waited = perf_counter(), clock.waited
            batch = next(stream, None)
            elapsed = perf_counter() - began
            with self._lock:
                metrics.seconds += elapsed - (clock.waited - waited)
                metrics.rows += 0 if batch is None else batch.length
            clock.waited = waited + elapsed
            if batch is None:
                return
            yield batch
