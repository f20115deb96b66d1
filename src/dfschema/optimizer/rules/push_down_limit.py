"""Moves a limit toward the rows that it spares."""

from dfschema.logical.nodes import Limit, LogicalPlan, Project, Scan, Union


def push_down_limit(limit: Limit) -> LogicalPlan:
    """Limit(Project(x)) becomes Project(Limit(x)), and a scan or a union beneath it learns of it.

    A projection gives one row for each, in order. Declines at a volatile one, whose values would
    then fall on other rows.
    """
    crossed = []
    plan = limit.input
    while plan.passes_limit():
        crossed.append(plan)
        plan = plan.children[0]
    if type(plan) is Scan and plan.limit is None and limit.count is not None:
        plan = Scan(plan.table, plan.ids, plan.columns, limit.offset + limit.count)
    elif type(plan) is Union and limit.count is not None:
        most = limit.offset + limit.count
        plan = plan.with_children([_at_most(branch, most) for branch in plan.inputs])
    plan = limit.with_children([plan])
    for operator in reversed(crossed):
        plan = operator.with_children([plan])
    return plan


def _at_most(branch: LogicalPlan, count: int) -> LogicalPlan:
    """Only a branch that can then stop reading early gains from a limit of its own."""
    source = branch
    while type(source) is Project:
        source = source.input
    return push_down_limit(Limit(branch, count)) if type(source) is Scan else branch
