"""Finds which columns each operator of a plan has to give."""

from collections.abc import Callable, Sequence

from dfschema._runs import ColumnSet
from dfschema.logical.nodes import LogicalPlan
from dfschema.plan.base import NO_COLUMNS


def narrowed(
    inputs_first: Sequence[LogicalPlan],
    outer: ColumnSet = NO_COLUMNS,
    prune: Callable[[LogicalPlan, ColumnSet], LogicalPlan] = lambda plan, ids: plan.pruned(ids),
) -> tuple[dict[int, LogicalPlan], dict[int, ColumnSet]]:
    """By `id`: each operator without needless work, over its old inputs, and what is needed of it.

    Demand flows down: an operator needs of its inputs what its readers need of it, and what it
    reads itself. A shared input serves all its readers. `outer` is what subqueries read.
    An input that `prune` drops is left out.
    """
    root = inputs_first[-1]
    demand = {id(root): root.columns}
    narrow: dict[int, LogicalPlan] = {}
    for plan in reversed(inputs_first):
        if (needed := demand.get(id(plan))) is None:
            continue
        pruned = narrow[id(plan)] = plan if needed == plan.columns else prune(plan, needed)
        needed = pruned.input_demand(needed) | outer
        for child in pruned.children:
            demand[id(child)] = demand.get(id(child), NO_COLUMNS) | (needed & child.columns)
    return narrow, demand
