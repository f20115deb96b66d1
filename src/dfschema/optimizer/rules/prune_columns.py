"""Drops the columns that nothing reads, down to the scans. Runs last."""

from dfschema._runs import ColumnSet
from dfschema.logical.nodes import LogicalPlan, Project, Sort
from dfschema.plan.base import NO_COLUMNS
from dfschema.tree.walk import post_order


def prune_columns(root: LogicalPlan) -> LogicalPlan:
    """Project([a], Scan(a, b, c)) becomes Scan(a).

    Demand flows down: an operator needs of its inputs what its readers need of it, and what it
    reads itself. A shared input serves all its readers. Ids outlive pruning, so no expression
    changes.
    """
    order = post_order(root)
    demand = {id(root): root.columns}
    narrowed: dict[int, LogicalPlan] = {}
    for plan in reversed(order):
        needed = demand[id(plan)]
        narrow = narrowed[id(plan)] = plan if needed == plan.columns else plan.pruned(needed)
        needed = narrow.input_demand(needed)
        for child in plan.children:
            demand[id(child)] = demand.get(id(child), NO_COLUMNS) | (needed & child.columns)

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
