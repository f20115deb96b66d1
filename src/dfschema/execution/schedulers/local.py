"""Runs tasks on local threads, one stage after another."""

from collections import Counter
from collections.abc import Callable, Iterator
from itertools import groupby

import pyarrow as pa

from dfschema.config import available_cores
from dfschema.execution.run import supervised
from dfschema.execution.task import Job, Outcome, Report
from dfschema.execution.threads import ThreadGroup
from dfschema.stages.tasks import Piece, Task


def run_tasks(
    tasks: list[Task], seed: int, on_report: Callable[[Task, Report], None]
) -> Iterator[pa.RecordBatch]:
    threads = ThreadGroup(available_cores())
    held: dict[Piece, pa.Table] = {}
    readers = Counter(piece for task in tasks for piece in _pieces(task))

    def run(task: Task) -> Iterator[tuple[Task, Outcome]]:
        received = {piece: held[piece] for piece in _pieces(task) if piece in held}
        yield task, Job.of(task, seed).run(received, threads)

    def run_stages() -> Iterator[pa.RecordBatch]:
        for stage, group in groupby(tasks, lambda task: task.stage):
            for task, (tables, report) in threads.gather(list(map(run, group)), threads.width):
                on_report(task, report)
                for piece in _pieces(task):
                    readers[piece] -= 1
                    if not readers[piece]:
                        held.pop(piece, None)
                for number, table in tables.items():
                    if stage.boundary is None:
                        yield from table.to_batches()
                    else:
                        held[Piece(stage.number, number)] = table

    return supervised(threads, run_stages())


def _pieces(task: Task) -> list[Piece]:
    return [piece for share in task.needs.values() for piece in share]
