"""The passes over a physical plan that depend on where it runs."""

from dfschema.config import SessionConfig
from dfschema.physical.nodes import PhysicalPlan
from dfschema.stages.partial_reduce import partial_reduce
from dfschema.stages.split import split_into_stages

STAGE_RULES = (split_into_stages, partial_reduce)


def plan_stages(plan: PhysicalPlan, config: SessionConfig) -> PhysicalPlan:
    """Idempotent. Without a client or a task size, the plan is one task and stays as it is."""
    for rule in STAGE_RULES:
        plan = rule(plan, config)
    return plan
