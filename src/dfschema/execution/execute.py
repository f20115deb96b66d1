"""Runs a physical plan wherever the configuration says."""

import math
import secrets
from collections.abc import Iterator, Sequence

import pyarrow as pa

from dfschema.config import SessionConfig
from dfschema.execution import run
from dfschema.execution.metrics import Cost, Meter, Progress
from dfschema.execution.schedulers import local
from dfschema.execution.task import Report
from dfschema.physical.check_plan import check_plan
from dfschema.physical.nodes import DataSourceExec, PhysicalPlan
from dfschema.sources.folders.source import FolderSource
from dfschema.stages.pipeline import plan_stages
from dfschema.stages.tasks import Task, tasks_of
from dfschema.tree.walk import post_order


class Measurements:
    """Filled in by a run, and complete when that has ended."""

    def __init__(self, progress: Progress | None = None) -> None:
        self.progress = progress
        self.costs: dict[int, list[Cost]] = {}
        """By the `id` of an operator: one for each task that ran it."""
        self.reports: list[tuple[Task, Report]] = []

    def add(self, operators: Sequence[PhysicalPlan | None], costs: list[Cost]) -> None:
        for operator, cost in zip(operators, costs, strict=True):
            self.costs.setdefault(id(operator), []).append(cost)


def collect(plan: PhysicalPlan, config: SessionConfig) -> pa.Table:
    return pa.Table.from_batches(stream(plan, config, ahead=math.inf), run.result_schema(plan))


def stream(
    plan: PhysicalPlan,
    config: SessionConfig,
    measurements: Measurements | None = None,
    ahead: float = run.BATCHES_AHEAD,
) -> Iterator[pa.RecordBatch]:
    if config.has_tasks:
        return _as_tasks(plan, config, measurements)
    if measurements is None:
        return run.to_batches(plan, None, ahead)
    meter = Meter(plan, measurements.progress)
    measurements.add(post_order(plan), meter.costs)
    return run.to_batches(plan, meter.observe, ahead)


def _as_tasks(
    plan: PhysicalPlan, config: SessionConfig, measurements: Measurements | None
) -> Iterator[pa.RecordBatch]:
    check_plan(plan)
    plan = plan_stages(plan, config)
    tasks = tasks_of(plan, config.task_size()(plan.partitions))
    # One seed for all, so that a task that is run again gives the same rows.
    seed = secrets.randbits(64)

    def on_report(task: Task, report: Report) -> None:
        if measurements is not None:
            measurements.add(task.stage.originals, report.costs)
            measurements.reports.append((task, report))
            if measurements.progress is not None:
                measurements.progress(len(measurements.reports) / len(tasks))

    if config.client is None:
        return local.run_tasks(tasks, seed, on_report)
    from dfschema.execution.schedulers import cluster

    # A task sees only its own files, and by then another may have given rows.
    for scan in post_order(plan):
        if type(scan) is DataSourceExec and type(scan.table.source) is FolderSource:
            scan.table.source.check_unchanged(scan.request().filters)
    return cluster.run_tasks(config.client, tasks, seed, on_report if measurements else None)
