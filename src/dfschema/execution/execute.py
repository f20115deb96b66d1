"""Runs a physical plan wherever the configuration says."""

import math
import secrets
from collections.abc import Iterator, Sequence
from contextlib import closing
from typing import Any

import pyarrow as pa

from dfschema.config import SessionConfig
from dfschema.execution.memory.budget import MemoryOptions
from dfschema.execution.runtime.metrics import Cost, Meter, Progress
from dfschema.execution.schedulers import run
from dfschema.execution.schedulers.local import LocalScheduler
from dfschema.execution.schedulers.task import Report, Scheduler
from dfschema.physical.check_plan import check_plan
from dfschema.physical.nodes import DataSourceExec, PhysicalPlan
from dfschema.stages.adaptive import AdaptivePlan
from dfschema.stages.pipeline import plan_stages
from dfschema.stages.tasks import Task, TaskGraph
from dfschema.tree.walk import post_order


class Measurements:
    """Filled in by a run, and complete when that has ended."""

    def __init__(self, progress: Progress | None = None) -> None:
        self.progress = progress
        self.costs: dict[int, list[Cost]] = {}
        """By the `id` of an operator: one for each task that ran it."""
        self.reports: list[tuple[Task, Report]] = []
        self.plan: PhysicalPlan | None = None
        """The one that ran, if it ran as tasks."""
        self.notes: dict[int, list[str]] = {}
        """By stage: what its size changed in that plan."""

    def add(self, operators: Sequence[PhysicalPlan | None], costs: list[Cost]) -> None:
        for operator, cost in zip(operators, costs, strict=True):
            self.costs.setdefault(id(operator), []).append(cost)


def collect(
    plan: PhysicalPlan, config: SessionConfig, progress: Progress | None = None
) -> pa.Table:
    batches = list(stream(plan, config, progress and Measurements(progress), math.inf))
    is_local = batches and not config.has_tasks
    return pa.Table.from_batches(batches, None if is_local else run.result_schema(plan))


def stream(
    plan: PhysicalPlan,
    config: SessionConfig,
    measurements: Measurements | None = None,
    ahead: float = run.BATCHES_AHEAD,
    form: run.Form[Any] = run.RECORDS,
) -> Iterator[Any]:
    if config.has_tasks:
        return _as_tasks(plan, config, measurements, form)
    budget = MemoryOptions.of(config).budget()
    if measurements is None:
        return run.to_batches(plan, None, ahead, budget, form)
    meter = Meter(plan, measurements.progress)
    measurements.add(post_order(plan), meter.costs)
    return run.to_batches(plan, meter.observe, ahead, budget, form)


def _as_tasks(
    plan: PhysicalPlan,
    config: SessionConfig,
    measurements: Measurements | None,
    form: run.Form[Any],
) -> Iterator[Any]:
    check_plan(plan)
    plan = plan_stages(plan, config)
    # One seed for all, so that a task that is run again gives the same rows.
    seed, allowance = secrets.randbits(64), MemoryOptions.of(config)
    if config.client is None:
        local = LocalScheduler(seed, budget := allowance.budget(), form)
        return run.supervised(local.threads, budget, _in_stages(plan, config, local, measurements))
    from dfschema.execution.schedulers.cluster import ClusterScheduler

    # A task sees only its own files, and by then another may have given rows.
    for scan in post_order(plan):
        if type(scan) is DataSourceExec:
            scan.table.source.check_unchanged(scan.request().filters)
    records = _in_stages(
        plan, config, ClusterScheduler(config.client, seed, allowance), measurements
    )
    return (form.of_record(each) for each in records)


def _in_stages(
    plan: PhysicalPlan, config: SessionConfig, scheduler: Scheduler, measured: Measurements | None
) -> Iterator[pa.RecordBatch]:
    adaptive, graph = AdaptivePlan(plan, config), TaskGraph()
    sizes: dict[int, list[int]] = {}
    done, share = 0.0, 0.0

    def on_report(task: Task, report: Report) -> None:
        nonlocal done
        rows = sizes.setdefault(task.stage.number, [0] * task.stage.fragment.partitions)
        rows[task.partitions.start : task.partitions.stop] = report.rows_sent
        if measured is not None:
            measured.add(task.stage.originals, report.costs)
            measured.reports.append((task, report))
            done += share
            if measured.progress is not None:
                measured.progress(min(round(done, 9), 1.0))

    with closing(scheduler):
        while boundaries := adaptive.start_stages():
            tasks = [task for each in boundaries for task in graph.add_stage(each)]
            share = (1 - done) / (adaptive.tasks_left() + 1)
            yield from scheduler.run(tasks, adaptive.stages_still_read(), on_report)
            adaptive.finish_stages(sizes)
        plan = adaptive.whole()
        if graph.stages:
            check_plan(plan)
        if measured is not None:
            measured.plan, measured.notes = plan, adaptive.notes
        tasks = graph.add_rest(plan, config.task_size()(plan.partitions))
        share = (1 - done) / len(tasks)
        yield from scheduler.run(tasks, (), on_report if measured else None)
