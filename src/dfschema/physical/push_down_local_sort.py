"""Lets one sort do the work of two. The rule is Spark's."""

from dfschema.config import SessionConfig
from dfschema.errors import PlanError
from dfschema.expr.nodes import Ordering
from dfschema.physical.nodes import (
    FilterExec,
    GroupTopExec,
    PhysicalPlan,
    ProjectionExec,
    SortExec,
    WindowExec,
    WindowGroupLimitExec,
)
from dfschema.tree.walk import transform


def push_down_local_sort(plan: PhysicalPlan, config: SessionConfig) -> PhysicalPlan:
    """Sort[a, b, c] over Window over Sort[a, b] becomes Window over Sort[a, b, c].

    Rows sorted by the longer keys are sorted by the shorter, and what lies between keeps their
    order. Only ties move, among which SQL promises no order.

    Declines when either sort is global or has a fetch, and at any operator that could tell the
    difference or does not keep the order. Filters and per-group limits are crossed only on request,
    since the costlier sort would then see rows that they discard.
    """
    if not isinstance(plan, PhysicalPlan):
        raise PlanError(f"push_down_local_sort takes a physical plan, not {type(plan).__name__}")
    if not config.push_down_local_sort or plan.sorts < 2:
        return plan
    through_reducers = config.push_down_local_sort_through_reducers
    # From the leaves up, so that a third sort finds the two beneath it merged already.
    return transform(plan, lambda each: _merge_into_lower_sort(each, through_reducers))


def _merge_into_lower_sort(upper: PhysicalPlan, through_reducers: bool) -> PhysicalPlan:
    if type(upper) is not SortExec or not _is_plain_local(upper):
        return upper
    crossed = []
    plan, ordering = upper.input, upper.ordering
    while type(plan) is not SortExec:
        beneath = _ordering_beneath(plan, ordering, through_reducers)
        if beneath is None:
            return upper
        crossed.append(plan)
        plan, ordering = plan.children[0], beneath

    shorter = plan.ordering
    if not (_is_plain_local(plan) and len(shorter) < len(ordering)):
        return upper
    if ordering[: len(shorter)] != shorter:
        return upper
    # The order of a sort that was placed by hand must outlive the next run of EnsureRequirements.
    if plan.inserted and not upper.inserted:
        return upper
    plan = SortExec(plan.input, ordering, None, True, plan.presorted, plan.inserted)
    for operator in reversed(crossed):
        if not plan.properties.is_sorted_by(operator.requirements()[0].ordering):
            return upper
        plan = operator.with_children([plan])
    return plan


def _is_plain_local(sort: SortExec) -> bool:
    return sort.local and sort.fetch is None


def _ordering_beneath(
    plan: PhysicalPlan, ordering: Ordering, through_reducers: bool
) -> Ordering | None:
    """`ordering` over the input of `plan`, or None if a sort may not cross `plan`."""
    match plan:
        case ProjectionExec() if not plan.volatile:
            return plan.ordering_beneath(ordering)
        case WindowExec(input) if not any(call.volatile for _, call in plan.calls):
            return ordering if all(key.column.id in input.columns for key in ordering) else None
        case FilterExec(_, predicate) if through_reducers and not predicate.volatile:
            return ordering
        case WindowGroupLimitExec() | GroupTopExec() if through_reducers:
            return ordering
    return None
