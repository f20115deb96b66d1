"""Drops the columns that nothing reads, down to the scans. Runs last."""

from functools import partial

from dfschema._runs import ColumnSet
from dfschema.logical import demand as demands
from dfschema.logical.keys import KnownKeys
from dfschema.logical.nodes import Join, LogicalPlan, Project, Sort
from dfschema.plan.shapes import Side
from dfschema.tree.walk import post_order


def prune_columns(root: LogicalPlan) -> LogicalPlan:
    """Project([a], Scan(a, b, c)) becomes Scan(a).

    Ids outlive pruning, so no expression changes.
    """
    order = post_order(root)
    narrowed, demand = demands.narrowed(order, prune=partial(_pruned, KnownKeys()))
    trimmed: dict[int, LogicalPlan] = {}
    for old in order:
        if (plan := narrowed.get(id(old))) is None:
            continue
        inputs = [narrowed[id(child)] for child in plan.children]
        if plan.holds_input:
            for place, child in enumerate(plan.children):
                if id(child) not in trimmed:
                    trimmed[id(child)] = _only(inputs[place], demand[id(child)])
                inputs[place] = trimmed[id(child)]
        narrowed[id(old)] = _unless_idle(plan.with_children(inputs))
    return narrowed[id(root)]


def _pruned(known: KnownKeys, plan: LogicalPlan, needed: ColumnSet) -> LogicalPlan:
    """An outer join to a key neither drops nor repeats a row, so it goes if nothing reads it."""
    if type(plan) is Join:
        for side in Side:
            spare = plan.children[side]
            is_unread = plan.kind.pads(side) and needed.isdisjoint(spare.columns)
            if (
                is_unread
                and not plan.kind.pads(side.other)
                and plan.matches_once(side, known.of(spare))
            ):
                return Project(plan.children[side.other], needed)
    return plan.pruned(needed)


def _only(plan: LogicalPlan, needed: ColumnSet) -> LogicalPlan:
    """A sort stays directly beneath its limit, and needs its keys until then."""
    return plan if plan.columns == needed or type(plan) is Sort else Project(plan, needed)


def _unless_idle(plan: LogicalPlan) -> LogicalPlan:
    if type(plan) is Project and plan.columns == plan.input.columns:
        return plan.input
    return plan
