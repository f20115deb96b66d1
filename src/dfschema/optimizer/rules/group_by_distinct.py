"""Finds the distinct values of a large input in parallel, and where they can spill."""

from dataclasses import replace
from functools import partial
from typing import TypeGuard

from dfschema.expr.display import output_name
from dfschema.expr.nodes import ColumnRef, Computed
from dfschema.expr.templates import define
from dfschema.logical.ids import ColumnIds
from dfschema.logical.nodes import Aggregate, LogicalPlan, Project
from dfschema.optimizer.estimates import Estimates
from dfschema.tree.walk import post_order, transform

_FEW_VALUES = 500_000
"""For each group. One state holds so many at ease."""


def group_by_distinct(root: LogicalPlan) -> LogicalPlan:
    """Aggregate[k; count(DISTINCT x)] becomes Aggregate[k; count(x)] over Aggregate[k, x].

    Declines unless every call is DISTINCT in that one value, and takes no notice of order.
    """
    if not any(map(_is_all_distinct, post_order(root, _has_aggregates))):
        return root
    return transform(root, partial(_split, Estimates(), ColumnIds.after(root)), _has_aggregates)


def _has_aggregates(plan: LogicalPlan) -> int:
    return plan.kinds & Aggregate.bit


def _is_all_distinct(plan: LogicalPlan) -> TypeGuard[Aggregate]:
    if type(plan) is not Aggregate:
        return False
    calls = [call for _, call in plan.aggregates]
    return bool(calls) and all(e.distinct and e.operands == calls[0].operands for e in calls)


def _split(estimates: Estimates, ids: ColumnIds, plan: LogicalPlan) -> LogicalPlan:
    if not _is_all_distinct(plan) or plan.sees_input_order():
        return plan
    value, *others = plan.aggregates[0][1].operands
    if others or value.width or value.volatile:
        return plan
    input, rows = plan.input, estimates.rows(plan.input)
    values = estimates.origin_of(value, input).distinct or rows
    if min(values, rows / estimates.rows(plan)) <= _FEW_VALUES:
        return plan
    if type(value) is not ColumnRef:
        computed = Computed(ids.column(value.type, output_name(value)), value)
        input, value = Project(input, plan.kept, (computed,)), computed.column
    plain = tuple(
        define(column, replace(call, operands=(value,), distinct=False))
        for column, call in plan.aggregates
    )
    return replace(plan, input=Aggregate(input, plan.kept | value.columns), aggregates=plain)
