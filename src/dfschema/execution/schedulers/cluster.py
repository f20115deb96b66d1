"""Runs tasks on a Dask cluster. Dask does the scheduling, transfer, retry and spilling."""

import pickle
import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from dataclasses import replace
from typing import Any

import cloudpickle
import pyarrow as pa
from dask.task_spec import Task as DaskTask
from dask.task_spec import TaskRef
from distributed import Client, Reschedule, as_completed, get_worker

from dfschema.errors import DFSchemaError, ExecutionError, SourceError
from dfschema.execution.operators.scan import record_batches
from dfschema.execution.run import supervised
from dfschema.execution.task import Job, Report, detached
from dfschema.execution.threads import ThreadGroup
from dfschema.physical.nodes import DataSourceExec, PhysicalPlan
from dfschema.sources.memory import MemorySource, SchemaSource
from dfschema.sources.protocol import TableSource
from dfschema.sources.selected import SelectedSource
from dfschema.stages.tasks import Piece, Task
from dfschema.text import printable
from dfschema.tree.walk import transform

_THREAD_EXIT_SECONDS = 0.02
"""Only the main thread can release the heap of another, and only a moment after that has ended."""

# Plain containers of tables: Dask cannot see the size of anything else, and so would not spill it.
Result = tuple[dict[int, pa.Table], Report]


def run_tasks(
    client: Client, tasks: list[Task], seed: int, on_report: Callable[[Task, Report], None] | None
) -> Iterator[pa.RecordBatch]:
    """However it ends, its futures are cancelled, and with them Dask drops all that it holds."""
    graph = _Graph(tasks, seed)
    results = [task for task in tasks if task.stage.boundary is None]
    keys = [graph.keys[task] for task in results]
    reported = tasks if on_report else []
    keys += [graph.extract(task, _report) for task in reported]
    futures = []
    try:
        futures = client.get(graph.tasks, keys, sync=False)
        del graph
        pending = dict(zip(futures[len(results) :], reported, strict=True))
        unread = list(reversed(futures[: len(results)]))
        finished = set()
        # Watching all of them brings a failure here at once, whichever result is due.
        for future in as_completed(futures, loop=client.loop):
            if future.status != "finished":
                future.result()
            if on_report and future in pending:
                on_report(pending[future], future.result())
                future.release()
            finished.add(future.key)
            while unread and unread[-1].key in finished:
                tables, _ = unread[-1].result()
                unread.pop().release()
                for table in tables.values():
                    yield from table.to_batches()
    except DFSchemaError:
        raise
    except (Exception, CancelledError) as error:
        cause = printable(f"{type(error).__name__}: {error}", 400)
        raise ExecutionError(f"the query failed on the cluster: {cause}") from error
    finally:
        if client.status == "running":
            client.cancel(futures)


class _Graph:
    def __init__(self, tasks: list[Task], seed: int) -> None:
        self.tasks: dict[Any, DaskTask] = {}
        self.keys: dict[Task, Any] = {}
        token = uuid.uuid4().hex
        for task in tasks:
            shares = [
                TaskRef(self.extract(producer, _share, [tuple(piece) for piece in pieces]))
                for producer, pieces in task.needs.items()
            ]
            key = self.keys[task] = (f"dfschema-{token}-{task.stage.number}", task.partitions[0])
            self.tasks[key] = DaskTask(key, _run_on_worker, _shipped(task, seed), *shares)

    def extract(self, task: Task, part: Callable[..., object], *arguments: object) -> Any:
        """Adds a task that takes a part of a result, on the worker that holds it.

        Dask never steals a task of this name, and never places a group of one without regard to
        its input. Otherwise the whole result might travel, and not just the part.
        """
        key = (f"split-shuffle-{uuid.uuid4().hex}", 0)
        self.tasks[key] = DaskTask(key, part, TaskRef(self.keys[task]), *arguments)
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
        if getattr(part, "is_portable", True):
            return SelectedSource(part, positions, unread.schema)
        batches = record_batches(scan, part)
        if not positions:
            return MemorySource(pa.table({"": pa.nulls(sum(map(len, batches)))}))
        return MemorySource(detached(batches) or unread.schema.empty_table())

    parts = tuple(shippable(n) if n in read else unread for n in range(scan.partitions))
    table = scan.table.narrowed(unread, positions)
    return DataSourceExec(table, scan.columns, scan.columns, parts, scan.limit, scan.predicate)


def _run_on_worker(job: bytes, *shares: dict[tuple[int, int], pa.Table]) -> Result:
    worker = get_worker()
    state = worker.state.tasks[worker.get_current_task()]
    received = {Piece(*piece): table for share in shares for piece, table in share.items()}
    # Dask cannot interrupt a running task, so the task looks for itself whether it is still wanted.
    threads = ThreadGroup(worker.state.nthreads, is_cancelled=lambda: state.state == "cancelled")
    outcomes = list(
        supervised(threads, (pickle.loads(job).run(received, threads) for _ in range(1)))
    )
    # Memory that the allocator keeps would count against the worker's limit, and cannot be spilled.
    release = pa.default_memory_pool().release_unused
    worker.loop.add_callback(worker.loop.call_later, _THREAD_EXIT_SECONDS, release)
    if not outcomes:
        raise Reschedule
    return outcomes[0].tables, outcomes[0].report
