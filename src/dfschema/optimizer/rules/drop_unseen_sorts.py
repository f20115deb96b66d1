"""Drops the ORDER BY of a subquery when nothing could notice it."""

from dataclasses import replace

from dfschema.logical.nodes import Sort, Unpivot
from dfschema.logical.nodes.base import InputOrder, LogicalPlan
from dfschema.tree.walk import transform

_ORDERING = Sort.bit | Unpivot.bit


def drop_unseen_sorts(root: LogicalPlan) -> LogicalPlan:
    """Sort[a](Project(Sort[b](x))) becomes Sort[a](Project(x)). An Unpivot there may mix its rows.

    Sorts, joins, aggregates and ordered windows promise nothing that depends on the order of their
    input. Declines at a limit, which picks its rows by that order, at an aggregate that depends on
    it, and at a volatile expression.
    """
    return transform(root, _without_input_order, lambda plan: plan.kinds & _ORDERING)


def _without_input_order(plan: LogicalPlan) -> LogicalPlan:
    if plan.input_order() is InputOrder.IGNORED:
        return plan.with_children(list(map(_unordered, plan.children)))
    return plan


def _unordered(plan: LogicalPlan) -> LogicalPlan:
    above = []
    while plan.kinds & _ORDERING and plan.input_order() is InputOrder.KEPT:
        above.append(plan)
        plan = plan.children[0]
    if type(plan) is Sort:
        plan = plan.input
    for operator in reversed(above):
        plan = operator.with_children([plan, *operator.children[1:]])
        if type(plan) is Unpivot and plan.keeps_order:
            plan = replace(plan, keeps_order=False)
    return plan
