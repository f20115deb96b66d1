"""Drops the ORDER BY of a subquery when nothing could notice it."""

from dfschema.logical.nodes import (
    KINDS,
    Aggregate,
    Filter,
    Join,
    LogicalPlan,
    Project,
    Sort,
    Window,
)
from dfschema.tree.walk import transform

_SORT = KINDS[Sort]


def drop_unseen_sorts(root: LogicalPlan) -> LogicalPlan:
    """Sort[a](Project(Sort[b](x))) becomes Sort[a](Project(x)).

    Sorts, joins, aggregates and ordered windows promise nothing that depends on the order of their
    input. Declines at a limit, which picks its rows by that order, at `any_value`, which
    people use so too, and at a volatile expression.
    """
    return transform(root, _without_input_order, lambda plan: plan.kinds & _SORT)


def _without_input_order(plan: LogicalPlan) -> LogicalPlan:
    match plan:
        case Aggregate(_, _, aggregates, families) if "any_value" in (
            *(call.name for _, call in aggregates),
            *(family.call.name for family in families),
        ):
            return plan
        case Sort() | Join() | Aggregate() | Window(window=(_, (_, *_))):
            return plan.with_children(list(map(_unordered, plan.children)))
    return plan


def _unordered(plan: LogicalPlan) -> LogicalPlan:
    above = []
    beneath = plan
    while beneath.kinds & _SORT and _ignores_order(beneath):
        above.append(beneath)
        beneath = beneath.children[0]
    if type(beneath) is not Sort:
        return plan
    plan = beneath.input
    for operator in reversed(above):
        plan = operator.with_children([plan])
    return plan


def _ignores_order(plan: LogicalPlan) -> bool:
    match plan:
        case Project(_, _, computed):
            return not any(expr.volatile for _, expr in computed)
        case Filter(_, predicate):
            return not predicate.volatile
    return False
