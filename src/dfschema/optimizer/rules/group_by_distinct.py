"""Finds the distinct values of a large input in parallel, and where they can spill."""

from dataclasses import replace

from dfschema.expr.nodes import ColumnRef, Computed
from dfschema.logical.nodes import Aggregate, LogicalPlan
from dfschema.optimizer.estimates import Estimates
from dfschema.tree.walk import transform

_FEW_VALUES = 500_000
"""For each group. One state holds so many at ease."""


def group_by_distinct(root: LogicalPlan) -> LogicalPlan:
    """Aggregate[k; count(DISTINCT x)] becomes Aggregate[k; count(x)] over Aggregate[k, x].

    Declines unless every call is DISTINCT in that one column, and takes no notice of order.
    """
    estimates = Estimates()
    return transform(root, lambda plan: _split(plan, estimates), lambda e: e.kinds & Aggregate.bit)


def _split(plan: LogicalPlan, estimates: Estimates) -> LogicalPlan:
    if type(plan) is not Aggregate or not plan.definitions or plan.sees_input_order():
        return plan
    calls = [call for _, call in plan.definitions]
    if not all(each.distinct and each.operands == calls[0].operands for each in calls):
        return plan
    value, *others = calls[0].operands
    if others or type(value) is not ColumnRef:
        return plan
    values = estimates.origin(value.id, plan.input).distinct or estimates.rows(plan.input)
    if min(values, estimates.rows(plan.input) / estimates.rows(plan)) <= _FEW_VALUES:
        return plan
    distinct = Aggregate(plan.input, plan.kept | value.columns)
    plain = tuple(
        Computed(column, replace(call, distinct=False)) for column, call in plan.aggregates
    )
    return replace(plan, input=distinct, aggregates=plain)
