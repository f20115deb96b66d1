"""Physical plans: how a query runs, over which partitions and in which order."""

from dfschema.physical.check_plan import check_plan
from dfschema.physical.ensure_requirements import ensure_requirements
from dfschema.physical.nodes import (
    CoalescePartitionsExec,
    GlobalLimitExec,
    LocalLimitExec,
    OrderByExec,
    PhysicalPlan,
    RepartitionExec,
    SortExec,
    SortPreservingMergeExec,
)
from dfschema.physical.push_down_local_sort import push_down_local_sort

__all__ = [
    "CoalescePartitionsExec",
    "GlobalLimitExec",
    "LocalLimitExec",
    "OrderByExec",
    "PhysicalPlan",
    "RepartitionExec",
    "SortExec",
    "SortPreservingMergeExec",
    "check_plan",
    "ensure_requirements",
    "push_down_local_sort",
]
