"""Runs a plan a few stages at a time, and plans the rest again from their real sizes."""

from collections.abc import Mapping, Sequence

from dfschema.config import SessionConfig
from dfschema.physical.nodes import (
    Boundary,
    FinishedStageExec,
    JoinExec,
    NetworkShuffleExec,
    PhysicalPlan,
)
from dfschema.physical.planner import PHYSICAL_RULES
from dfschema.stages.adaptations import adapt_join, may_broadcast, with_small_partitions_merged
from dfschema.stages.partial_reduce import partial_reduce
from dfschema.stages.split import split_into_stages
from dfschema.tree.walk import post_order, transform


class AdaptivePlan:
    def __init__(self, plan: PhysicalPlan, config: SessionConfig) -> None:
        self._rest = plan
        self._config = config
        self._finished: set[int] = set()
        self._started: dict[int, Boundary] = {}
        self.notes: dict[int, list[str]] = {}
        """By stage: what its size changed."""

    def whole(self) -> PhysicalPlan:
        """The stages that have run as they did, and the rest as it is planned now."""
        return _opened(self._rest)

    def start_stages(self) -> list[Boundary]:
        """The stages to run next. Empty if no shuffle is left to learn from, or adaptive is off."""
        operators = post_order(self._rest)
        if not self._config.adaptive or NetworkShuffleExec not in map(type, operators):
            return []
        unfinished, deferred = _unfinished(operators), set()
        for join in operators:
            # The likely smaller side goes first, and may spare the other its shuffle.
            if isinstance(join, JoinExec) and may_broadcast(join, join.build, self._config):
                streamed = join.children[join.build.other]
                if (
                    id(join.children[join.build]) in unfinished
                    and type(streamed) is NetworkShuffleExec
                ):
                    deferred.add(id(streamed))
        self._started = {
            each.stage: each.with_children([_opened(each.input)])
            for each in operators
            if isinstance(each, Boundary)
            and id(each.input) not in unfinished
            and id(each) not in deferred
        }
        return list(self._started.values())

    def tasks_left(self) -> int:
        return sum(each.tasks for each in post_order(self._rest) if isinstance(each, Boundary))

    def stages_still_read(self) -> set[int]:
        """Once the stages that were started have ended."""
        operators = post_order(self._rest, lambda each: not self._is_started(each))
        finished = (each.boundary.stage for each in operators if type(each) is FinishedStageExec)
        return {*self._started, *finished}

    def finish_stages(self, sizes: Mapping[int, Sequence[int]]) -> None:
        """`sizes` has the rows of each partition of each stage that was started."""

        def finished(plan: PhysicalPlan) -> PhysicalPlan:
            if isinstance(plan, Boundary) and plan.stage in self._started:
                return FinishedStageExec(self._started[plan.stage], tuple(sizes[plan.stage]))
            return adapt_join(plan, self._config, self._note)

        self._finished |= self._started.keys()
        plan = self._planned(transform(self._rest, finished))
        merged = self._merged(plan)
        self._rest = plan if merged is plan else self._planned(merged)

    def _is_started(self, plan: PhysicalPlan) -> bool:
        return isinstance(plan, Boundary) and plan.stage in self._started

    def _note(self, stage: int, change: str) -> None:
        self.notes.setdefault(stage, []).append(change)

    def _planned(self, plan: PhysicalPlan) -> PhysicalPlan:
        for rule in PHYSICAL_RULES:
            plan = rule(plan, self._config)
        return partial_reduce(split_into_stages(plan, self._config, self._finished), self._config)

    def _merged(self, root: PhysicalPlan) -> PhysicalPlan:
        unfinished = _unfinished(post_order(root))

        def merge(top: PhysicalPlan) -> PhysicalPlan:
            return with_small_partitions_merged(top, self._config, self._note)

        def in_ready_stage(plan: PhysicalPlan) -> PhysicalPlan:
            is_ready = isinstance(plan, Boundary) and id(plan) in ready
            return plan.with_children([merge(plan.children[0])]) if is_ready else plan

        if id(root) not in unfinished:
            return merge(root)
        ready = {
            id(e) for e in post_order(root) if e.children and id(e.children[0]) not in unfinished
        }
        return transform(root, in_ready_stage)


def _unfinished(inputs_first: Sequence[PhysicalPlan]) -> set[int]:
    """The `id` of each operator that is, or waits for, a stage that has not run."""
    found: set[int] = set()
    for plan in inputs_first:
        if isinstance(plan, Boundary) or any(id(child) in found for child in plan.children):
            found.add(id(plan))
    return found


def _opened(plan: PhysicalPlan) -> PhysicalPlan:
    return transform(plan, lambda each: each.boundary if type(each) is FinishedStageExec else each)
