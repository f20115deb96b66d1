"""The physical operators. Each states what it needs of its inputs and knows of its output."""

from dfschema.physical.nodes.base import Enforcer, PhysicalPlan
from dfschema.physical.nodes.custom import CustomExec, Operator
from dfschema.physical.nodes.enforcers import (
    CoalescePartitionsExec,
    RepartitionExec,
    SortExec,
    SortPreservingMergeExec,
)
from dfschema.physical.nodes.grouping import (
    AggregateExec,
    AggregateMode,
    ExpandExec,
    WindowExec,
    WindowGroupLimitExec,
)
from dfschema.physical.nodes.joins import (
    CrossJoinExec,
    HashJoinExec,
    JoinExec,
    JoinKey,
    NestedLoopJoinExec,
    SortMergeJoinExec,
)
from dfschema.physical.nodes.limits import GlobalLimitExec, LocalLimitExec, OrderByExec
from dfschema.physical.nodes.network import (
    Boundary,
    NetworkBroadcastExec,
    NetworkCoalesceExec,
    NetworkShuffleExec,
    StageInputExec,
)
from dfschema.physical.nodes.reshaping import UnpivotExec
from dfschema.physical.nodes.rows import (
    DataSourceExec,
    FilterExec,
    OutputExec,
    PlaceholderRowExec,
    ProjectionExec,
    ReuseExec,
    UnionExec,
)

__all__ = [
    "AggregateExec",
    "AggregateMode",
    "Boundary",
    "CoalescePartitionsExec",
    "CrossJoinExec",
    "CustomExec",
    "DataSourceExec",
    "Enforcer",
    "ExpandExec",
    "FilterExec",
    "GlobalLimitExec",
    "HashJoinExec",
    "JoinExec",
    "JoinKey",
    "LocalLimitExec",
    "NestedLoopJoinExec",
    "NetworkBroadcastExec",
    "NetworkCoalesceExec",
    "NetworkShuffleExec",
    "Operator",
    "OrderByExec",
    "OutputExec",
    "PhysicalPlan",
    "PlaceholderRowExec",
    "ProjectionExec",
    "RepartitionExec",
    "ReuseExec",
    "SortExec",
    "SortMergeJoinExec",
    "SortPreservingMergeExec",
    "StageInputExec",
    "UnionExec",
    "UnpivotExec",
    "WindowExec",
    "WindowGroupLimitExec",
]
