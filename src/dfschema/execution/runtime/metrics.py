"""Measures the operators of a run."""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from time import perf_counter
from typing import TypeAlias

from dfschema.execution.runtime.partition import Partition, Run, Stream
from dfschema.physical.nodes import AggregateExec, PhysicalPlan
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
        self._operators = operators
        self._running = {id(each): each.partitions for each in operators}
        self._share = 0.0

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
                self._running[id(plan)] -= batch is None
                if self._progress is not None:
                    self._share = max(self._share, self._share_done())
                    self._progress(self._share)
            clock.waited = waited + elapsed
            if batch is None:
                return
            yield batch

    def _share_done(self) -> float:
        """Of the values that all the operators will give, as far as their rows so far tell."""
        shares: dict[int, float] = {}
        totals: dict[int, float] = {}
        done = whole = 0.0
        for plan, cost in zip(self._operators, self.costs, strict=True):
            fed = min((shares[id(each)] for each in plan.children), default=1)
            if self._running[id(plan)] <= 0:
                total, share = float(cost.rows), 1.0
            elif cost.rows and 0 < fed < 1:
                total, share = cost.rows / fed, fed
            else:
                # The planner's count, corrected by those of the inputs. Groups are taken to be few.
                errors = (totals[id(each)] / max(each.properties.rows, 1) for each in plan.children)
                expected = plan.properties.rows * max(errors, default=1)
                total = max(0 if type(plan) is AggregateExec else expected, cost.rows)
                share = fed * cost.rows / max(total, 1)
            shares[id(plan)], totals[id(plan)] = share, total
            values = total * max(len(plan.columns), 1)
            done, whole = done + share * values, whole + values
        return done / whole if whole else float(shares[id(self._operators[-1])])

    def note_usage(self, run: Run, plan: PhysicalPlan) -> None:
        if usage := run.usage.get(id(plan)):
            cost = self._cost_of[id(plan)]
            cost.peak_bytes, cost.spilled_bytes = usage.peak, usage.spilled
