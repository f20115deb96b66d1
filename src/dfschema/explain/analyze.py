"""Rows, time and shuffled bytes of one run."""

from dataclasses import dataclass
from time import perf_counter

from dfschema.config import SessionConfig
from dfschema.execution.execute import Measurements, stream
from dfschema.explain import render
from dfschema.explain.estimates import RowEstimates
from dfschema.physical.nodes import Boundary, NetworkShuffleExec, PhysicalPlan
from dfschema.plan.base import outline
from dfschema.text import byte_size, html_lines


@dataclass(frozen=True, slots=True)
class OperatorMetrics:
    operator: PhysicalPlan
    rows: int
    """How many it gave, over all its partitions."""
    seconds: float
    """Its own time, summed over its threads: without its inputs' time, and without waiting."""
    peak_bytes: int = 0
    """The most that it had reserved at once. As tasks, the most in any one."""
    spilled_bytes: int = 0
    estimated_rows: int = 0


@dataclass(frozen=True, slots=True)
class StageMetrics:
    stage: int
    tasks: int
    shuffle_rows: int
    shuffle_bytes: int
    """The values that it sent into a network shuffle. Zero if it ends in anything else."""
    changes: tuple[str, ...] = ()
    """What was planned otherwise once its size was known."""


@dataclass(frozen=True, slots=True, repr=False)
class Analysis:
    """What `Query.analyze` measured. Its text is the plan, with the figures on each line."""

    plan: PhysicalPlan
    operators: tuple[OperatorMetrics, ...]
    """In the order of the plan's lines. The step of a recursive CTE counts as part of that."""
    stages: tuple[StageMetrics, ...]
    """In the order of their numbers. Empty when the plan did not run as tasks."""
    seconds: float

    @property
    def rows(self) -> int:
        return self.operators[0].rows

    @property
    def shuffle_rows(self) -> int:
        return sum(stage.shuffle_rows for stage in self.stages)

    @property
    def shuffle_bytes(self) -> int:
        return sum(stage.shuffle_bytes for stage in self.stages)

    @property
    def spilled_bytes(self) -> int:
        return sum(each.spilled_bytes for each in self.operators)

    def explain(self, format: str = "text") -> str:
        """As `Query.explain`, with each operator's figures."""
        stages = {each.stage: each for each in self.stages}
        notes = {}
        for each in self.operators:
            operator, note = each.operator, f"rows={each.rows:,} estimate={each.estimated_rows:,}"
            note += f" time={each.seconds * 1000:.2f}ms"
            for name, size in ("peak", each.peak_bytes), ("spilled", each.spilled_bytes):
                note += f" {name}={byte_size(size)}" if size else ""
            if type(operator) is NetworkShuffleExec:
                note += f" bytes={stages[operator.stage].shuffle_bytes:,}"
            if isinstance(operator, Boundary) and (changes := stages[operator.stage].changes):
                note += f" adaptive: {'; '.join(changes)}"
            notes[id(operator)] = note
        return render(self.plan, format, notes)

    def __str__(self) -> str:
        return self.explain()

    __repr__ = __str__

    def _repr_html_(self) -> str:
        return html_lines(self.explain().split("\n"))


def analyze(plan: PhysicalPlan, config: SessionConfig, estimates: RowEstimates) -> Analysis:
    measured = Measurements()
    began = perf_counter()
    for _ in stream(plan, config, measured):
        pass
    seconds = perf_counter() - began

    plan = measured.plan or plan
    operators, expected = [], estimates(plan)
    for operator in (each for _, each in outline(plan) if id(each) in expected):
        costs = measured.costs.get(id(operator), [])
        rows, own_seconds = sum(c.rows for c in costs), sum(c.seconds for c in costs)
        peak, spilled = (
            max([0, *(c.peak_bytes for c in costs)]),
            sum(c.spilled_bytes for c in costs),
        )
        operators.append(
            OperatorMetrics(operator, rows, own_seconds, peak, spilled, expected[id(operator)])
        )
    return Analysis(plan, tuple(operators), _stage_metrics(measured), seconds)


def _stage_metrics(measured: Measurements) -> tuple[StageMetrics, ...]:
    totals: dict[int, list[int]] = {}
    for task, report in measured.reports:
        total = totals.setdefault(task.stage.number, [0, 0, 0])
        total[0] += 1
        if type(task.stage.boundary) is NetworkShuffleExec:
            total[1] += sum(report.rows_sent)
            total[2] += report.bytes_sent
    return tuple(
        StageMetrics(number, tasks, rows, size, tuple(measured.notes.get(number, ())))
        for number, (tasks, rows, size) in sorted(totals.items())
    )
