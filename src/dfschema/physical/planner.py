"""Chooses a physical operator for each logical one.

The choices that depend on estimates are all made in this step, so that EnsureRequirements has none
to make. Each family's file has the choices for its operators.
"""

from dfschema.config import SessionConfig
from dfschema.errors import PlanError
from dfschema.logical.nodes import LogicalPlan
from dfschema.physical import join_filters, loops
from dfschema.physical.ensure_requirements import ensure_requirements
from dfschema.physical.lowering import Planner
from dfschema.physical.nodes import PhysicalPlan, grouping, joins, limits, matrices, reshaping, rows
from dfschema.physical.nodes.base import Lowering
from dfschema.physical.push_down_local_sort import push_down_local_sort
from dfschema.tree.walk import fold

PHYSICAL_RULES = (ensure_requirements, push_down_local_sort)
"""Idempotent as a whole, so they can be run again over a plan that has changed."""

LOWERINGS: dict[type, Lowering] = {
    **grouping.LOWERINGS,
    **joins.LOWERINGS,
    **join_filters.LOWERINGS,
    **limits.LOWERINGS,
    **loops.LOWERINGS,
    **matrices.LOWERINGS,
    **reshaping.LOWERINGS,
    **rows.LOWERINGS,
}


def choose_operators(root: LogicalPlan, config: SessionConfig) -> PhysicalPlan:
    """The skeleton: a physical plan that has no exchanges or sorts yet."""
    planner = Planner(root, config)

    def lower(plan: LogicalPlan, inputs: list[PhysicalPlan]) -> PhysicalPlan:
        if type(plan) not in LOWERINGS:
            raise PlanError(f"operator {type(plan).__name__} has no physical form")
        return LOWERINGS[type(plan)](plan, inputs, planner)

    return fold(root, lower)
