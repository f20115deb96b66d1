"""Lets EXISTS and IN drop rows before inner joins multiply them. Runs after `order_joins`."""

from dfschema.logical.nodes import Join, LogicalPlan
from dfschema.optimizer.estimates import Estimates
from dfschema.plan.shapes import JoinKind
from dfschema.tree.walk import transform

_JOIN = Join.bit
# A join on a foreign key keeps all its rows, but its estimate may be a little off.
_SLACK = 1.25


def push_down_semi_joins(root: LogicalPlan) -> LogicalPlan:
    """Semi(Join(a, b), s) becomes Join(Semi(a, s), b), if its condition reads nothing of `b`.

    A semi or an anti join is a filter of its left side, and filters commute with inner joins.
    Declines where the inner join drops rows itself, and if a condition can fail or is volatile.
    """
    estimates = Estimates()
    return transform(root, lambda plan: _lowered(plan, estimates), lambda plan: plan.kinds & _JOIN)


def _lowered(semi: LogicalPlan, estimates: Estimates) -> LogicalPlan:
    if type(semi) is not Join or semi.kind not in (JoinKind.SEMI, JoinKind.ANTI):
        return semi
    if semi.condition.fallible or semi.condition.volatile:
        return semi
    read, crossed, plan = semi.reads() - semi.right.columns, [], semi.left
    while type(plan) is Join and plan.kind is JoinKind.INNER and not plan.condition.volatile:
        side = next((child for child in plan.children if read.issubset(child.columns)), None)
        if side is None or estimates.rows(side) > _SLACK * estimates.rows(plan):
            break
        crossed.append((plan, side))
        plan = side
    plan = semi.with_children([plan, semi.right])
    for join, side in reversed(crossed):
        plan = join.with_children([plan if child is side else child for child in join.children])
    return plan
