"""The passes over a physical plan that depend on where it runs."""

from dfschema.config import SessionConfig
from dfschema.physical.nodes import PhysicalPlan
from dfschema.stages.partial_reduce import partial_reduce
from dfschema.stages.split import split_into_stages


def plan_stages(plan: PhysicalPlan, config: SessionConfig) -> PhysicalPlan:
    """Idempotent. Without a client or a task size, the plan is one task and stays as it is."""
    if not config.has_tasks:
        return plan
    return partial_reduce(split_into_stages(plan, config.task_size()), config.partial_reduce)
