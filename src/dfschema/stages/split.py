"""Puts a network boundary wherever rows cross from some tasks to others."""

from collections.abc import Callable, Container
from itertools import count
from typing import TypeAlias

from dfschema.config import SessionConfig
from dfschema.physical.nodes import (
    Boundary,
    CoalescePartitionsExec,
    FinishedStageExec,
    JoinExec,
    NetworkBroadcastExec,
    NetworkCoalesceExec,
    NetworkShuffleExec,
    PhysicalPlan,
    RepartitionExec,
    ReuseExec,
    SortPreservingMergeExec,
)
from dfschema.tree.walk import post_order, transform

TaskSize: TypeAlias = Callable[[int], int]
"""How many partitions a task runs, in a stage of so many."""


def split_into_stages(
    plan: PhysicalPlan, config: SessionConfig, taken: Container[int] = ()
) -> PhysicalPlan:
    """Declines when the plan has its boundaries already, or fits in one task.

    `taken` are the numbers of the stages that have run. Any task can read those.
    """
    if not config.has_tasks:
        return plan
    task_size = config.task_size()
    operators = post_order(plan)
    if any(isinstance(each, Boundary) for each in operators):
        return plan
    if all(each.partitions <= task_size(each.partitions) for each in operators):
        return plan
    return transform(plan, _Splitter(task_size, taken).cut)


class _Splitter:
    def __init__(self, task_size: TaskSize, taken: Container[int]) -> None:
        self._task_size = task_size
        self._stages = (number for number in count(1) if number not in taken)
        self._shared: dict[int, PhysicalPlan] = {}

    def cut(self, plan: PhysicalPlan) -> PhysicalPlan:
        match plan:
            case RepartitionExec(input, partitions, keys, ordering):
                if not keys and input.partitions == 1 and partitions <= self._task_size(partitions):
                    # This only spreads one partition over the threads of its task.
                    return plan
                size = self._task_size(input.partitions)
                local = RepartitionExec(input, partitions, keys, ordering, plan.inserted, size)
                return NetworkShuffleExec(local, next(self._stages), partitions, keys, ordering)
            case CoalescePartitionsExec(input) | SortPreservingMergeExec(input):
                if input.partitions > 1:
                    return plan.with_children([self._send(input, plan.fetch)])
            case JoinExec(broadcast=True) if plan.partitions > 1:
                inputs = list(plan.children)
                if type(inputs[plan.build]) is not FinishedStageExec:
                    inputs[plan.build] = NetworkBroadcastExec(
                        inputs[plan.build], next(self._stages)
                    )
                return plan.with_children(inputs)
            case ReuseExec(input):
                if id(input) not in self._shared:
                    self._shared[id(input)] = self._send(input, None)
                return plan.with_children([self._shared[id(input)]])
        return plan

    def _send(self, plan: PhysicalPlan, fetch: int | None) -> PhysicalPlan:
        if type(plan) is FinishedStageExec:
            return plan
        return NetworkCoalesceExec(
            plan, next(self._stages), self._task_size(plan.partitions), fetch
        )
