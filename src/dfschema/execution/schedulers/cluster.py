"""Runs tasks on a Dask cluster. Dask does the scheduling, transfer, retry and spilling."""

import os
import pickle
import uuid
from collections.abc import Callable, Container, Iterable, Iterator
from concurrent.futures import CancelledError
from dataclasses import dataclass, field, replace
from typing import Any

import cloudpickle
import pyarrow as pa
from dask.task_spec import Task as DaskTask
from dask.task_spec import TaskRef
from distributed import Client, Future, Reschedule, as_completed, get_worker

from dfschema.errors import DFSchemaError, ExecutionError, SourceError
from dfschema.execution.batches.batch import Batch
from dfschema.execution.memory.budget import Budget, MemoryOptions
from dfschema.execution.operators.scan import source_batches
from dfschema.execution.runtime.threads import ThreadGroup, refuse_fork
from dfschema.execution.schedulers.run import supervised
from dfschema.execution.schedulers.shipping import ShippedRows
from dfschema.execution.schedulers.task import Job, OnReport, Report
from dfschema.memory_limits import default_memory_limit
from dfschema.physical.nodes import (
    AggregateExec,
    DataSourceExec,
    GroupTopExec,
    JoinExec,
    PhysicalPlan,
    RepartitionExec,
    SortExec,
    StageInputExec,
    WindowExec,
)
from dfschema.sources.memory import SchemaSource
from dfschema.sources.protocol import TableSource
from dfschema.stages.tasks import Piece, Task
from dfschema.text import printable
from dfschema.tree.walk import post_order, transform

_THREAD_EXIT_SECONDS = 0.02
"""Only the main thread can release the heap of another, and only a moment after that has ended."""
_WORKER_SHARE = 0.4
"""The share of a worker's limit that operators get. Dask keeps tasks' results in the rest."""
_HOLDERS = AggregateExec | GroupTopExec | JoinExec | RepartitionExec | SortExec | WindowExec

# Plain containers of tables: Dask cannot see the size of anything else, and so would not spill it.
Result = tuple[dict[int, pa.Table], Report]


class ClusterScheduler:
    """However a query ends, `close` cancels its futures, and Dask drops all that it holds."""

    def __init__(self, client: Client, seed: int, allowance: MemoryOptions) -> None:
        self._client, self._seed, self._allowance = client, seed, allowance
        self._token, self._process = uuid.uuid4().hex, os.getpid()
        self._kept: dict[Task, Future[Any]] = {}
        self._running: list[Future[Any]] = []

    def run(
        self, tasks: list[Task], kept: Container[int], on_report: OnReport | None
    ) -> Iterator[pa.RecordBatch]:
        graph = _Graph(self._token)
        for task in tasks:
            graph.add(task, _shipped(task, self._seed), self._allowance)
        try:
            yield from self._run(graph, tasks, kept, on_report)
        except DFSchemaError:
            raise
        except (Exception, CancelledError) as error:
            cause = printable(f"{type(error).__name__}: {error}", 400)
            raise ExecutionError(f"the query failed on the cluster: {cause}") from error
        # Dask remembers how a released result was made, for as long as a later one may be lost.
        for task in [task for task in self._kept if task.stage.number not in kept]:
            self._kept.pop(task).release()

    def _run(
        self, graph: "_Graph", tasks: list[Task], kept: Container[int], on_report: OnReport | None
    ) -> Iterator[pa.RecordBatch]:
        wanted = [
            each for each in tasks if each.stage.boundary is None or each.stage.number in kept
        ]
        reported = tasks if on_report else []
        keys = [*map(graph.key, wanted), *(graph.extract(task, _report) for task in reported)]
        futures = self._running = self._client.get(graph.tasks, keys, sync=False)
        graph.tasks = {}
        outputs = list(zip(wanted, futures, strict=False))
        self._kept |= {task: future for task, future in outputs if task.stage.boundary}
        pending = dict(zip(futures[len(wanted) :], reported, strict=True))
        unread = [future for task, future in reversed(outputs) if task.stage.boundary is None]
        finished = set()
        # Watching all of them brings a failure here at once, whichever result is due.
        for future in as_completed(futures, loop=self._client.loop):
            if future.status not in ("finished", "lost"):
                future.result()
            if on_report and future in pending:
                on_report(pending[future], future.result())
                future.release()
            finished.add(future.key)
            while unread and unread[-1].key in finished:
                tables, _ = unread[-1].result()
                unread.pop().release()
                for table in tables.values():
                    for batch in table.to_batches():
                        yield batch
                        refuse_fork(self._process)

    def close(self) -> None:
        if self._process == os.getpid() and self._client.status == "running":
            self._client.cancel([*self._running, *self._kept.values()])


@dataclass(frozen=True)
class _Pickled:
    """A job, known to Dask by its key. Dask would otherwise print all its bytes to hash them."""

    key: Any
    data: bytes = field(repr=False)

    def __dask_tokenize__(self) -> Any:
        return self.key


class _Graph:
    def __init__(self, token: str) -> None:
        self.tasks: dict[Any, DaskTask] = {}
        self._token = token

    def key(self, task: Task) -> Any:
        return f"dfschema-{self._token}-{task.stage.number}", task.partitions[0]

    def add(self, task: Task, job: bytes, allowance: MemoryOptions) -> None:
        shares = [
            TaskRef(self.extract(producer, _share, [tuple(piece) for piece in pieces]))
            for producer, pieces in task.needs.items()
        ]
        key = self.key(task)
        self.tasks[key] = DaskTask(key, _run_on_worker, _Pickled(key, job), *allowance, *shares)

    def extract(self, task: Task, part: Callable[..., object], *arguments: object) -> Any:
        """Adds a task that takes a part of a result, on the worker that holds it.

        Dask never steals a task of this name, and never places a group of one without regard to
        its input. Otherwise the whole result might travel, and not just the part.
        """
        key = (f"split-shuffle-{uuid.uuid4().hex}", 0)
        self.tasks[key] = DaskTask(key, part, TaskRef(self.key(task)), *arguments)
        return key


def _share(result: Result, pieces: list[tuple[int, int]]) -> dict[tuple[int, int], pa.Table]:
    tables, _ = result
    return {(stage, number): tables[number] for stage, number in pieces if number in tables}


def _report(result: Result) -> Report:
    return result[1]


def _shipped(task: Task, seed: int) -> bytes:
    """Pickled by us, so that whatever goes wrong in unpickling it does so inside the task."""

    def narrow(plan: PhysicalPlan) -> PhysicalPlan:
        return _narrowed(plan, task.scans[id(plan)]) if type(plan) is DataSourceExec else plan

    job = Job.of(task, seed)
    job = replace(job, fragment=transform(job.fragment, narrow))
    try:
        shipped: bytes = cloudpickle.dumps(job)
    except Exception as error:
        cause = printable(str(error), 300)
        raise SourceError(
            f"a source or a function cannot be sent to the workers: {cause}"
        ) from error
    return shipped


def _narrowed(scan: DataSourceExec, read: set[int]) -> DataSourceExec:
    """`scan` over a table of only its columns, with only the parts that one task reads."""
    positions = list(scan.ids.positions_of(scan.columns))
    unread = SchemaSource(scan.table.name, scan.schema.to_arrow())

    def shippable(number: int) -> TableSource:
        part = scan.parts[number]
        if part.is_portable:
            return part.select(positions, unread.schema)
        return ShippedRows(scan.schema, source_batches(scan, part))

    parts = tuple(shippable(n) if n in read else unread for n in range(scan.partitions))
    table = scan.table.narrowed(unread, positions)
    return DataSourceExec(table, scan.columns, scan.columns, parts, scan.limit, scan.predicate)


def _budget(job: Job, worker: Any, limit: int | None, directory: str | None) -> Budget:
    """Each holder has a fixed share, since a task that runs again must give the same rows."""
    most = (worker.memory_manager.memory_limit or default_memory_limit()) * _WORKER_SHARE
    share = int(min(most / worker.state.nthreads, limit or most))
    holders = sum(isinstance(each, _HOLDERS) for each in post_order(job.fragment))
    return Budget(share, directory, max(holders, 1) * len(job.partitions))


def _received(
    job: Job, shares: Iterable[dict[tuple[int, int], pa.Table]]
) -> dict[Piece, list[Batch]]:
    leaves = (each for each in post_order(job.fragment) if type(each) is StageInputExec)
    columns = {each.stage: each.columns for each in leaves}
    return {
        Piece(stage, number): [Batch.of_record(columns[stage], each) for each in table.to_batches()]
        for share in shares
        for (stage, number), table in share.items()
    }


def _run_on_worker(
    shipped: _Pickled,
    limit: int | None,
    directory: str | None,
    *shares: dict[tuple[int, int], pa.Table],
) -> Result:
    worker, job = get_worker(), pickle.loads(shipped.data)
    state = worker.state.tasks[worker.get_current_task()]
    # Dask cannot interrupt a running task, so the task looks for itself whether it is still wanted.
    threads = ThreadGroup(worker.state.nthreads, is_cancelled=lambda: state.state == "cancelled")
    budget = _budget(job, worker, limit, directory)

    def work() -> Iterator[Result]:
        yield job.run(_received(job, shares), threads, budget, lambda rows, _: job.to_table(rows))

    outcomes = list(supervised(threads, budget, work()))
    # Memory that the allocator keeps would count against the worker's limit, and cannot be spilled.
    release = pa.default_memory_pool().release_unused
    worker.loop.add_callback(worker.loop.call_later, _THREAD_EXIT_SECONDS, release)
    if not outcomes:
        raise Reschedule
    return outcomes[0]
