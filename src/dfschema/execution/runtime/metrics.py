"""Measures the operators of a run."""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from time import perf_counter
from typing import TypeAlias

from dfschema.execution.runtime.partition import Partition, Run, Stream
from dfschema.physical.nodes import DataSourceExec, PhysicalPlan
from dfschema.tree.walk import post_order

Progress: TypeAlias = Callable[[float], None]
"""Is told, from any thread, which share of the work is done."""


@dataclass(slots=True)
class Cost:
    rows: int = 0
    seconds: float = 0.0
    peak_bytes: int = 0
    spilled_bytes: int = 0


class Meter:
    """Adds up the rows and the time of each operator of one plan, in post-order."""

    def __init__(self, root: PhysicalPlan, progress: Progress | None = None) -> None:
        operators = post_order(root)
        self.costs = [Cost() for _ in operators]
        self._cost_of = dict(zip(map(id, operators), self.costs, strict=True))
        self._lock = threading.Lock()
        self._progress = progress
        self._scanned = 0
        self._to_scan = sum(op.properties.rows for op in operators if type(op) is DataSourceExec)

    def observe(self, plan: PhysicalPlan, partition: Partition, stream: Stream) -> Stream:
        """To its reader, an operator's whole time counts as time spent waiting."""
        clock, cost = partition.run.threads.clock, self._cost_of[id(plan)]
        while True:
            began, waited = perf_counter(), clock.waited
            batch = next(stream, None)
            elapsed = perf_counter() - began
            rows = 0 if batch is None else batch.length
            with self._lock:
                cost.seconds += elapsed - (clock.waited - waited)
                cost.rows += rows
                self.note_usage(partition.run, plan)
                if self._progress is not None and type(plan) is DataSourceExec:
                    self._scanned += rows
                    self._progress(self._scanned / max(self._to_scan, self._scanned, 1))
            clock.waited = waited + elapsed
            if batch is None:
                return
            yield batch

    def note_usage(self, run: Run, plan: PhysicalPlan) -> None:
        if usage := run.usage.get(id(plan)):
            cost = self._cost_of[id(plan)]
            cost.peak_bytes, cost.spilled_bytes = usage.peak, usage.spilled
