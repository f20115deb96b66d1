"""Runs tasks on local threads, one stage after another, within one budget."""

from collections import Counter
from collections.abc import Container, Iterator
from itertools import groupby
from typing import Any

from dfschema.execution.memory.budget import Budget
from dfschema.execution.memory.spool import Spool
from dfschema.execution.runtime.threads import ThreadGroup
from dfschema.execution.schedulers.run import Form, result_batches
from dfschema.execution.schedulers.task import Job, OnReport, Report
from dfschema.memory_limits import available_cores
from dfschema.stages.tasks import Piece, Task


class LocalScheduler:
    """It must be run under the supervision of its `threads`."""

    def __init__(self, seed: int, budget: Budget, form: Form[Any]) -> None:
        self._form = form
        self.threads = ThreadGroup(available_cores())
        self._seed, self._budget = seed, budget
        self._held: dict[Piece, Spool] = {}

    def run(
        self, tasks: list[Task], kept: Container[int], on_report: OnReport | None
    ) -> Iterator[Any]:
        readers = Counter(piece for task in tasks for piece in _pieces(task))
        for stage, group in groupby(tasks, lambda task: task.stage):
            running = list(map(self._run, group))
            for task, spools, report in self.threads.gather(running, self.threads.width):
                if on_report:
                    on_report(task, report)
                for piece in _pieces(task):
                    readers[piece] -= 1
                    if not readers[piece] and piece.stage not in kept:
                        self._held.pop(piece, None)
                if stage.boundary is not None:
                    self._held |= {Piece(stage.number, n): each for n, each in spools.items()}
                    continue
                for spool in spools.values():
                    yield from result_batches(stage.fragment, spool.drain(), self._form)

    def _run(self, task: Task) -> Iterator[tuple[Task, dict[int, Spool], Report]]:
        received = {piece: self._held[piece] for piece in _pieces(task) if piece in self._held}
        job = Job.of(task, self._seed)
        yield (
            task,
            *job.run(received, self.threads, self._budget, lambda rows, store: Spool(store, rows)),
        )

    def close(self) -> None:
        self._held = {}


def _pieces(task: Task) -> list[Piece]:
    return [piece for share in task.needs.values() for piece in share]
