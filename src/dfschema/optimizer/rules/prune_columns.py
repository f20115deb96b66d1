"""Drops the columns that nothing reads, down to the scans. Runs last."""

from functools import partial

from dfschema._runs import ColumnSet
from dfschema.logical import demand as demands
from dfschema.logical.keys import KnownKeys
from dfschema.logical.nodes import Join, LogicalPlan, Output, Project, Sort
from dfschema.logical.nodes.base import KEYED
from dfschema.plan.shapes import SIDES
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
        inputs = []
        for child in plan.children:
            given = narrowed[key := id(child)]
            if plan.holds_input:
                given = trimmed[key] = trimmed.get(key) or _only(given, demand[key])
            elif type(plan) is Output and type(given) is Project and not given.computed:
                given = given.input
            inputs.append(given)
        narrowed[id(old)] = _unless_idle(plan.with_children(inputs))
    return narrowed[id(root)]


def _pruned(known: KnownKeys, plan: LogicalPlan, needed: ColumnSet) -> LogicalPlan:
    """An outer join to a key neither drops nor repeats a row, so it goes if nothing reads it."""
    if type(plan) is Join and plan.kinds & KEYED:
        for side in SIDES:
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
