"""Drops the columns that nothing reads, down to the scans. Runs last."""

from dfschema._runs import ColumnSet
from dfschema.logical import demand as demands
from dfschema.logical.nodes import LogicalPlan, Project, Sort
from dfschema.tree.walk import post_order


def prune_columns(root: LogicalPlan) -> LogicalPlan:
    """Project([a], Scan(a, b, c)) becomes Scan(a).

    Ids outlive pruning, so no expression changes.
    """
    order = post_order(root)
    narrowed, demand = demands.narrowed(order)
    trimmed: dict[int, LogicalPlan] = {}
    for plan in order:
        inputs = [narrowed[id(child)] for child in plan.children]
        if plan.holds_input:
            for place, child in enumerate(plan.children):
                if id(child) not in trimmed:
                    trimmed[id(child)] = _only(inputs[place], demand[id(child)])
                inputs[place] = trimmed[id(child)]
        narrowed[id(plan)] = _unless_idle(narrowed[id(plan)].with_children(inputs))
    return narrowed[id(root)]


def _only(plan: LogicalPlan, needed: ColumnSet) -> LogicalPlan:
    """A sort stays directly beneath its limit, and needs its keys until then."""
    return plan if plan.columns == needed or type(plan) is Sort else Project(plan, needed)


def _unless_idle(plan: LogicalPlan) -> LogicalPlan:
    if type(plan) is Project and plan.columns == plan.input.columns:
        return plan.input
    return plan
