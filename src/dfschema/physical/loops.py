"""Plans the step of a recursive CTE, and takes out of it what does not change."""

from dfschema.config import SessionConfig
from dfschema.logical import nodes as logical
from dfschema.physical.ensure_requirements import ensure_requirements
from dfschema.physical.lowering import Planner
from dfschema.physical.nodes import (
    CoalescePartitionsExec,
    LoopInputExec,
    PhysicalPlan,
    RecursiveExec,
)
from dfschema.physical.nodes.base import Lowering
from dfschema.tree.walk import post_order

_ONE_PARTITION = SessionConfig(target_partitions=1)


def _lower_recursive(
    plan: logical.Recursive, inputs: list[PhysicalPlan], planner: Planner
) -> PhysicalPlan:
    (anchor, step), loop = inputs, plan.columns[0]
    varying: set[int] = set()
    for each in post_order(step):
        is_own = type(each) is LoopInputExec and each.loop == loop
        if is_own or any(id(child) in varying for child in each.children):
            varying.add(id(each))
    hoisted = [anchor]
    changing = {id(step): step}

    def leaf(fixed: PhysicalPlan) -> PhysicalPlan:
        hoisted.append(fixed)
        return LoopInputExec(loop, len(hoisted) - 1, fixed.columns, fixed.columns, fixed.schema)

    for each in post_order(step, lambda each: id(each) in varying):
        children = [changing[id(c)] if id(c) in varying else leaf(c) for c in each.children]
        changing[id(each)] = each.with_children(children)
    step = changing[id(step)] if varying else leaf(step)
    step = ensure_requirements(step, _ONE_PARTITION)
    step = CoalescePartitionsExec(step) if step.partitions > 1 else step
    return RecursiveExec(
        tuple(hoisted), step, plan.sources, plan.columns, plan.fields, plan.distinct
    )


def _lower_working_table(
    plan: logical.WorkingTable, inputs: list[PhysicalPlan], planner: Planner
) -> PhysicalPlan:
    return LoopInputExec(plan.loop, 0, plan.source, plan.columns, plan.fields)


LOWERINGS: dict[type, Lowering] = {
    logical.Recursive: _lower_recursive,
    logical.WorkingTable: _lower_working_table,
}
