"""Gives every operator the distribution and the ordering that it needs, in one pass.

A plan is a skeleton, which holds all its meaning, and inserted enforcers, which hold none. Going
down, the pass drops the enforcers. Coming up, it inserts those that the skeleton needs, and decides
from the skeleton and the configuration alone. So a second run rebuilds the same plan.

The rule is DataFusion's; the single pass, with choices made at the operator that has the need,
follows Trino's AddExchanges.
"""

from collections.abc import Sequence
from dataclasses import replace
from operator import is_

from dfschema._runs import ColumnList, ColumnSet
from dfschema.config import SessionConfig
from dfschema.errors import PlanError
from dfschema.expr.nodes import Ordering, SortKey
from dfschema.physical.nodes import (
    AggregateExec,
    AggregateMode,
    CoalescePartitionsExec,
    Enforcer,
    FilterExec,
    GlobalLimitExec,
    GroupTopExec,
    JoinExec,
    JoinKey,
    LocalLimitExec,
    OrderByExec,
    PhysicalPlan,
    ProjectionExec,
    RecursiveExec,
    RepartitionExec,
    SortExec,
    SortPreservingMergeExec,
    UnionExec,
    WindowGroupLimitExec,
)
from dfschema.physical.properties import ANYTHING, Properties, Requirement
from dfschema.plan.base import NO_COLUMNS
from dfschema.plan.shapes import SIDES, Side
from dfschema.tree.walk import Recursion, run


def ensure_requirements(plan: PhysicalPlan, config: SessionConfig) -> PhysicalPlan:
    """`plan` with exactly the exchanges and sorts that its operators need."""
    if not isinstance(plan, PhysicalPlan):
        raise PlanError(f"ensure_requirements takes a physical plan, not {type(plan).__name__}")
    return run(_Pass(config).visit(plan, ANYTHING, NO_COLUMNS)) if plan.has_needs else plan


def _skeleton(plan: PhysicalPlan, need: Requirement) -> PhysicalPlan:
    """The topmost operator of `plan` that has a meaning, in the form in which it keeps it.

    A sort or an exchange that was placed by hand may have one: a global order is an ORDER BY, and a
    fetch is a limit at that very place. So may an inserted one that has lost its reader.
    """
    while _only_serves(plan, need):
        plan = plan.children[0]
    if not isinstance(plan, (Enforcer, AggregateExec)):
        return plan
    match plan:
        case RepartitionExec(input, count, keys, ordering, task_size=int()):
            return RepartitionExec(input, count, keys, ordering)
        case SortExec(input, ordering, int(fetch), local=True):
            return LocalLimitExec(input, fetch, ordering)
        case SortExec(input, ordering, fetch, local=False) | SortPreservingMergeExec(
            input, ordering, fetch
        ):
            if fetch is None:
                return OrderByExec(input, ordering)
            return GlobalLimitExec(input, fetch, 0, ordering)
        case CoalescePartitionsExec(input, int(fetch)):
            return GlobalLimitExec(input, fetch)
        case AggregateExec(mode=AggregateMode.SINGLE):
            partial = replace(plan, mode=AggregateMode.PARTIAL)
            return replace(plan, input=partial, mode=AggregateMode.FINAL)
    return plan


def _only_serves(plan: PhysicalPlan, need: Requirement) -> bool:
    """Whether `plan` was inserted, and does nothing that `need` would not bring back."""
    if type(plan) is AggregateExec:
        return plan.mode is AggregateMode.PARTIAL_REDUCE
    if not (isinstance(plan, Enforcer) and plan.inserted):
        return False
    if isinstance(plan, SortExec | SortPreservingMergeExec) and not need.ordering:
        return False
    return getattr(plan, "fetch", None) in (None, need.fetch)


def _beneath_reordering(plan: PhysicalPlan, need: Requirement) -> PhysicalPlan:
    """`plan` without the gathers and orders that its reader, which sorts all rows anew, undoes."""
    while type(top := _skeleton(plan, need)) in (CoalescePartitionsExec, OrderByExec):
        plan = top.children[0]
    return plan


class _Pass:
    def __init__(self, config: SessionConfig) -> None:
        self._config = config
        self._done: dict[int, tuple[PhysicalPlan, PhysicalPlan]] = {}
        """By the `id` of an input: its result, and itself, so that the id stays its own."""

    def visit(
        self, original: PhysicalPlan, wanted: Requirement, preferred: ColumnSet
    ) -> Recursion[PhysicalPlan]:
        """`wanted` is the nearest requirement above, whose sort may have sunk this far.

        A reader would be spared an exchange if the rows were hashed on some of `preferred`.
        """
        plan = _skeleton(original, wanted)
        needs = required = plan.requirements()
        if preferred:
            needs = [_narrowed(need, preferred) for need in required]
        inputs = []
        for child, need in zip(plan.children, needs, strict=True):
            if need.ordering and type(plan) in (OrderByExec, GlobalLimitExec):
                child = _beneath_reordering(child, need)
            if not child.has_needs:
                self._done[id(child)] = child, child
            elif id(child) not in self._done:
                lets_sorts_sink = isinstance(plan, ProjectionExec | UnionExec)
                keys = preferred if _keeps_partitions(plan, need) else ColumnSet(need.keys)
                done = yield self.visit(child, wanted if lets_sorts_sink else need, keys)
                self._done[id(child)] = done, child
            inputs.append(self._done[id(child)][0])

        if plan.is_passive:
            return plan.with_children(inputs)
        if type(plan) is WindowGroupLimitExec:
            inputs = [self._with_group_top(plan, inputs[0])]
        # Distribution comes first, because an exchange destroys order.
        if isinstance(plan, JoinExec) and plan.keys and not (plan.broadcast or plan.paired):
            if plan.needs_sorted_inputs:
                plan = _with_keys_in_order(plan, [each.properties for each in inputs])
                needs = plan.requirements()
            inputs = self._align(plan, inputs, needs, preferred)
        else:
            # Any layout that meets the requirement stays. Only a new one follows the preference.
            inputs = list(map(self._distribute, inputs, required, needs))
        return _in_one_step(plan.with_children(list(map(_order, inputs, needs))))

    def _with_group_top(self, limit: WindowGroupLimitExec, input: PhysicalPlan) -> PhysicalPlan:
        given = input.properties
        if (
            given.is_sorted_by(limit.window.ordering)
            or given.rows <= self._config.min_partition_rows
        ):
            return input
        return GroupTopExec(input, limit.window, limit.limit)

    def _distribute(self, plan: PhysicalPlan, need: Requirement, best: Requirement) -> PhysicalPlan:
        if plan.properties.is_distributed_for(need):
            return self._spread(plan) if need.parallel else plan
        if not need.single and self._config.target_partitions > 1:
            return _shuffle(plan, best.keys, self._config.target_partitions, need.ordering)
        return _gather(plan, need)

    def _spread(self, plan: PhysicalPlan) -> PhysicalPlan:
        """Deals out the rows of a lone partition, unless that could lose an order or a layout."""
        properties = plan.properties
        count = self._config.partitions_for(properties.rows)
        if properties.partitions > 1 or count == 1 or properties.ordering:
            return plan
        if isinstance(plan, Enforcer | OrderByExec | GlobalLimitExec | RecursiveExec):
            return plan
        # Only over the threads of one task: raw rows are not worth sending anywhere.
        count = min(count, self._config.task_size()(count))
        return plan if count == 1 else RepartitionExec(plan, count, inserted=True)

    def _align(
        self,
        join: JoinExec,
        inputs: list[PhysicalPlan],
        needs: Sequence[Requirement],
        preferred: ColumnSet,
    ) -> list[PhysicalPlan]:
        """Hashes both inputs alike. If one is hashed on some of the keys, only the other moves."""
        if join.is_aligned(inputs[0].properties, inputs[1].properties):
            return inputs
        count, moving = self._config.target_partitions, list(SIDES)
        pairs = [
            n
            for n, key in enumerate(join.keys)
            if key.left.id in preferred or key.right.id in preferred
        ]
        pairs = pairs or list(range(len(join.keys)))
        for side in sorted(SIDES, key=lambda side: -inputs[side].properties.rows):
            places = inputs[side].properties.hashed_as(join.key_ids(side))
            if places and inputs[side].partitions > 1:
                count, moving = inputs[side].partitions, [side.other]
                pairs = [first for first, *_ in places]
                break
        if count == 1:
            return list(map(_gather, inputs, needs))
        aligned = list(inputs)
        for side in moving:
            keys = ColumnList([join.keys[pair].column(side).id for pair in pairs])
            aligned[side] = _shuffle(inputs[side], keys, count, needs[side].ordering)
        return aligned


def _narrowed(need: Requirement, preferred: ColumnSet) -> Requirement:
    """Rows that are hashed on some of the keys are together on all of them."""
    shared = ColumnSet(need.keys) & preferred
    return need._replace(keys=shared) if shared and len(shared) < len(need.keys) else need


def _keeps_partitions(plan: PhysicalPlan, need: Requirement) -> bool:
    """Not a partial aggregate: its states are few, and its keys may be too few to spread work."""
    is_streamed = isinstance(plan, JoinExec) and plan.broadcast and not need.single
    return is_streamed or type(plan) in (FilterExec, ProjectionExec)


def _with_keys_in_order(join: JoinExec, inputs: list[Properties]) -> JoinExec:
    """A merge join whose keys start with those that one of its inputs is sorted by."""

    def sorted_keys(side: Side) -> list[JoinKey]:
        found: list[JoinKey] = []
        for _ in join.keys:
            for key in join.keys:
                ordering = tuple(SortKey(each.column(side)) for each in (*found, key))
                if key not in found and inputs[side].is_sorted_by(ordering):
                    found.append(key)
        return found

    leading = max(map(sorted_keys, SIDES), key=len)
    keys = (*leading, *(key for key in join.keys if key not in leading))
    return join if keys == join.keys or join.null_aware else replace(join, keys=keys)


def _in_one_step(plan: PhysicalPlan) -> PhysicalPlan:
    """Joins the steps of an aggregate, where the rows are hashed on its keys already."""
    if type(plan) is AggregateExec and plan.mode is AggregateMode.FINAL and plan.partitions > 1:
        match plan.input:
            case AggregateExec(rows, AggregateMode.PARTIAL):
                return replace(plan, input=rows, mode=AggregateMode.SINGLE)
    return plan


def _shuffle(plan: PhysicalPlan, keys: ColumnList, count: int, wanted: Ordering) -> PhysicalPlan:
    """A hash exchange, which keeps the order of its input if that saves a sort."""
    kept = wanted if plan.properties.is_sorted_by(wanted) else ()
    return RepartitionExec(plan, count, keys, kept, inserted=True)


def _gather(plan: PhysicalPlan, need: Requirement) -> PhysicalPlan:
    """One partition. Ordered rows are sorted in parallel first, and always merged."""
    if plan.partitions == 1:
        return plan
    if not need.ordering:
        return CoalescePartitionsExec(plan, need.fetch, inserted=True)
    return SortPreservingMergeExec(_order(plan, need), need.ordering, need.fetch, inserted=True)


def _order(plan: PhysicalPlan, need: Requirement) -> PhysicalPlan:
    if plan.properties.is_sorted_by(need.ordering):
        return plan
    return run(_sink_sort(plan, need.ordering, need.fetch)) or _sort(
        plan, need.ordering, need.fetch
    )


def _sort(plan: PhysicalPlan, ordering: Ordering, fetch: int | None) -> PhysicalPlan:
    presorted = plan.properties.presorted(ordering)
    if presorted == len(ordering):
        return plan
    return SortExec(plan, ordering, fetch, local=True, presorted=presorted, inserted=True)


def _sink_sort(
    plan: PhysicalPlan, ordering: Ordering, fetch: int | None
) -> Recursion[PhysicalPlan | None]:
    """`plan` with a local sort further down, or None if it is no cheaper there.

    It crosses only operators that keep each partition to itself, so the exchange above it stays
    right. It is cheaper beneath a projection that it spares rows, and beneath a union of which
    some input is sorted already.
    """
    match plan:
        case ProjectionExec(input) if not plan.volatile:
            beneath = plan.ordering_beneath(ordering)
            if beneath is None:
                return None
            sunk = yield _sink_sort(input, beneath, fetch)
            if sunk is None and fetch is not None and plan.computed:
                sunk = _sort(input, beneath, fetch)
            inputs = [sunk]
        case UnionExec():
            inputs = [
                _sort(each, plan.ordering_beneath(ordering, branch), None)
                for branch, each in enumerate(plan.inputs)
            ]
            if not any(map(is_, inputs, plan.inputs)):
                return None
        case _:
            return None
    if inputs[0] is None:
        return None
    rebuilt = plan.with_children(inputs)
    return rebuilt if rebuilt.properties.is_sorted_by(ordering) else None
