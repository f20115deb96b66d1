"""Opens a CTE that is read only once to the other rules. Runs first."""

from collections import Counter

from dfschema.logical.nodes import LogicalPlan, Reuse
from dfschema.tree.walk import post_order

_REUSE = Reuse.bit


def inline_single_readers(root: LogicalPlan) -> LogicalPlan:
    """Reuse(x) becomes x.

    Declines when `x` has another reader, or when the reader gave it new ids.
    """
    order = post_order(root, lambda plan: plan.kinds & _REUSE)
    readers = Counter(id(plan.input) for plan in order if type(plan) is Reuse)
    done: dict[int, LogicalPlan] = {}
    for plan in order:
        inputs = [done.get(id(child), child) for child in plan.children]
        if type(plan) is Reuse and readers[id(plan.input)] == 1 and plan.source == plan.columns:
            done[id(plan)] = inputs[0]
        else:
            done[id(plan)] = plan.with_children(inputs)
    return done.get(id(root), root)
