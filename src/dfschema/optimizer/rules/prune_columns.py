"""Drops the columns that nothing reads, down to the scans."""

from dfschema._runs import ColumnSet
from dfschema.logical.nodes import LogicalPlan, Project, Scan
from dfschema.logical.plan import NO_COLUMNS
from dfschema.tree.walk import post_order


def prune_columns(root: LogicalPlan) -> LogicalPlan:
    """Project([a], Scan(a, b, c)) becomes Scan(a).

    Demand flows down: an operator needs of its inputs what its readers need of it, and what it
    reads itself. Ids outlive pruning, so no expression changes.
    """
    order = post_order(root)
    demand = {id(root): root.columns}
    narrowed = {}
    for plan in reversed(order):
        needed = demand[id(plan)]
        narrow = narrowed[id(plan)] = _narrow(plan, needed)
        needed |= narrow.reads()
        for child in plan.children:
            demand[id(child)] = demand.get(id(child), NO_COLUMNS) | (needed & child.columns)

    for plan in order:
        children = [narrowed[id(child)] for child in plan.children]
        narrowed[id(plan)] = _unless_idle(narrowed[id(plan)].with_children(children))
    return narrowed[id(root)]


def _narrow(plan: LogicalPlan, needed: ColumnSet) -> LogicalPlan:
    """`plan`, over the same inputs, without the work that only unneeded columns take."""
    if needed == plan.columns:
        return plan
    match plan:
        case Scan(table, ids):
            return Scan(table, ids, needed)
        case Project(input, kept, computed):
            return Project(
                input, kept & needed, tuple(c for c in computed if c.column.id in needed)
            )
    return plan


def _unless_idle(plan: LogicalPlan) -> LogicalPlan:
    if type(plan) is Project and plan.columns == plan.input.columns:
        return plan.input
    return plan
