"""The tasks of a staged plan, and what each needs of the others."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from dfschema.physical.nodes import (
    Boundary,
    CoalescePartitionsExec,
    DataSourceExec,
    JoinExec,
    NetworkCoalesceExec,
    NetworkShuffleExec,
    PhysicalPlan,
    RepartitionExec,
    SortPreservingMergeExec,
    StageInputExec,
    UnionExec,
)
from dfschema.tree.walk import post_order


class Piece(NamedTuple):
    """One partition of a stage's output."""

    stage: int
    partition: int


@dataclass(frozen=True, slots=True, eq=False)
class Stage:
    number: int
    fragment: PhysicalPlan
    """Its operators, which end at a `StageInputExec` beneath each boundary."""
    originals: list[PhysicalPlan | None]
    """For each operator of `fragment` in post-order, the one of the whole plan that it copies."""
    boundary: Boundary | None
    """What reads it. The last stage has none, and gives the result."""

    @property
    def fetch(self) -> int | None:
        return self.boundary.fetch if type(self.boundary) is NetworkCoalesceExec else None


@dataclass(frozen=True, slots=True, eq=False)
class Task:
    stage: Stage
    partitions: range
    needs: dict["Task", list[Piece]]
    """Its share of each earlier task's output."""
    scans: dict[int, set[int]]
    """The partitions that it reads of each scan of the fragment, by the scan's `id`."""


class TaskGraph:
    """The tasks of one run, which are added as its stages are settled."""

    def __init__(self) -> None:
        self.stages: set[int] = set()
        self._producers: dict[Piece, Task] = {}

    def add_stage(self, boundary: Boundary) -> list[Task]:
        """The stages beneath it must have been added."""
        return self._add(_stage(boundary.stage, boundary.input, boundary), boundary.task_size)

    def add_rest(self, root: PhysicalPlan, root_task_size: int) -> list[Task]:
        """Each comes after those that it needs."""
        operators = post_order(
            root, lambda e: not isinstance(e, Boundary) or e.stage not in self.stages
        )
        tasks = [task for e in operators if isinstance(e, Boundary) for task in self.add_stage(e)]
        return tasks + self._add(
            _stage(max(self.stages, default=0) + 1, root, None), root_task_size
        )

    def _add(self, stage: Stage, size: int) -> list[Task]:
        partitions = range(stage.fragment.partitions)
        tasks = [
            _task(stage, partitions[n : n + size], self._producers) for n in partitions[::size]
        ]
        self._producers |= {Piece(stage.number, n): task for task in tasks for n in task.partitions}
        self.stages.add(stage.number)
        return tasks


def _stage(number: int, top: PhysicalPlan, boundary: Boundary | None) -> Stage:
    copies: dict[int, PhysicalPlan] = {}
    originals: dict[int, PhysicalPlan] = {}

    def copy_of(plan: PhysicalPlan) -> PhysicalPlan:
        if id(plan) not in copies:
            if isinstance(plan, Boundary):
                sent = plan.input
                leaf = StageInputExec(plan.stage, sent.columns, sent.schema, sent.properties)
                inputs: list[PhysicalPlan] = [leaf]
            else:
                inputs = list(map(copy_of, plan.children))
            copies[id(plan)] = plan.with_children(inputs)
            originals[id(copies[id(plan)])] = plan
        return copies[id(plan)]

    # From the leaves up, so that `copy_of` finds all but the boundaries made already.
    for plan in post_order(top, lambda each: not isinstance(each, Boundary)):
        copy_of(plan)
    fragment = copy_of(top)
    return Stage(number, fragment, [originals.get(id(op)) for op in post_order(fragment)], boundary)


def _task(stage: Stage, partitions: range, producers: dict[Piece, Task]) -> Task:
    wanted: dict[int, set[int]] = defaultdict(set, {id(stage.fragment): set(partitions)})
    needs: dict[Task, list[Piece]] = {}
    scans = {}
    for plan in reversed(post_order(stage.fragment)):
        for number in sorted(wanted[id(plan)]):
            if type(plan) is StageInputExec:
                piece = Piece(plan.stage, number)
                needs.setdefault(producers[piece], []).append(piece)
            for child, numbers in _partitions_read(plan, number):
                wanted[id(child)].update(numbers)
        if type(plan) is DataSourceExec:
            scans[id(plan)] = wanted[id(plan)]
    return Task(stage, partitions, needs, scans)


def _partitions_read(
    plan: PhysicalPlan, number: int
) -> Iterable[tuple[PhysicalPlan, Iterable[int]]]:
    """The partitions of its inputs that one partition of `plan` is computed from."""
    match plan:
        case RepartitionExec(input) | NetworkShuffleExec(input):
            return [(input, plan.sources(number))]
        case CoalescePartitionsExec(input) | SortPreservingMergeExec(input):
            return [(input, range(input.partitions))]
        case UnionExec(inputs):
            branch, origin = plan.origin(number)
            return [(inputs[branch], [origin])]
        case JoinExec(broadcast=True):
            return [(plan.children[plan.build], [0]), (plan.children[plan.build.other], [number])]
    return [(child, [number]) for child in plan.children]
