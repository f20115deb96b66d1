"""Refuses a physical plan that could give wrong rows."""

from collections.abc import Iterator

from dfschema.errors import PlanError
from dfschema.logical.validate import column_faults
from dfschema.physical.nodes import (
    AggregateExec,
    JoinExec,
    NetworkShuffleExec,
    PhysicalPlan,
    RepartitionExec,
)
from dfschema.plan.base import show_ids, show_ordering
from dfschema.plan.shapes import JoinKind, Side
from dfschema.tree.walk import post_order


def check_plan(plan: PhysicalPlan) -> None:
    """Raises `PlanError` for an unmet requirement, a misaligned join or a missing column."""
    if not isinstance(plan, PhysicalPlan):
        raise PlanError(f"expected a physical plan, not {type(plan).__name__}")
    for operator in post_order(plan):
        for fault in _faults(operator):
            raise PlanError(f"invalid plan: {type(operator).__name__} {fault}")


def _faults(plan: PhysicalPlan) -> Iterator[str]:
    yield from column_faults(plan)
    if plan.partitions < 1:
        yield "has no partitions"
    for name in ("count", "offset", "fetch"):
        if (getattr(plan, name, None) or 0) < 0:
            yield f"has a negative {name}"
    if isinstance(plan, JoinExec):
        yield from _join_faults(plan)
    if type(plan) is NetworkShuffleExec and not _completes_its_exchange(plan):
        yield "is not above a repartition of each task by the same keys"
    for child, need in zip(plan.children, plan.requirements(), strict=True):
        if not child.properties.is_distributed_for(need):
            if need.single:
                yield f"needs one partition, and its input has {child.partitions}"
            else:
                yield f"needs its input partitioned by {show_ids(need.keys, child)}"
        if not child.properties.is_sorted_by(need.ordering):
            yield f"needs its input sorted by {show_ordering(need.ordering)}"


def _completes_its_exchange(shuffle: NetworkShuffleExec) -> bool:
    exchange = shuffle.input.input if type(shuffle.input) is AggregateExec else shuffle.input
    if type(exchange) is not RepartitionExec:
        return False
    return (exchange.count, exchange.keys) == (shuffle.task_size, shuffle.keys)


def _join_faults(join: JoinExec) -> Iterator[str]:
    for key in join.keys:
        if key.left.id not in join.left.columns or key.right.id not in join.right.columns:
            yield f"has the sides of {key} the wrong way round"
        elif join.left.ref(key.left.id).type != join.right.ref(key.right.id).type:
            yield f"compares different types in {key}"
    if join.kind in (JoinKind.MARK, JoinKind.SINGLE) and join.build is not Side.RIGHT:
        yield f"must build the right side of a {join.kind} join"
    if not join.broadcast:
        if join.null_aware and join.partitions > 1:
            yield "needs the whole subquery of IN in every partition"
        if not join.is_aligned(join.left.properties, join.right.properties):
            yield "has inputs that are not partitioned alike"
    elif join.needs_sorted_inputs:
        yield "cannot broadcast"
    elif join.kind.stands_alone(join.build):
        yield f"cannot broadcast the {join.build.name.lower()} side of a {join.kind} join"
