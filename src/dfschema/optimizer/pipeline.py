"""The rules, in the order in which they run."""

from dfschema.logical.nodes import LogicalPlan
from dfschema.optimizer.rules.prune_columns import prune_columns


def optimize(plan: LogicalPlan) -> LogicalPlan:
    return prune_columns(plan)
