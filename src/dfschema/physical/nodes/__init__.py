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
    GroupTopExec,
    WindowExec,
    WindowGroupLimitExec,
)
from dfschema.physical.nodes.joins import (
    AsofJoinExec,
    CrossJoinExec,
    HashJoinExec,
    JoinExec,
    JoinKey,
    NestedLoopJoinExec,
    SortMergeJoinExec,
)
from dfschema.physical.nodes.limits import GlobalLimitExec, LocalLimitExec, OrderByExec
from dfschema.physical.nodes.matrices import PairMatrixExec, TransposeExec
from dfschema.physical.nodes.network import (
    Boundary,
    FinishedStageExec,
    NetworkBroadcastExec,
    NetworkCoalesceExec,
    NetworkShuffleExec,
    StageInputExec,
)
from dfschema.physical.nodes.recursion import LoopInputExec, RecursiveExec
from dfschema.physical.nodes.reshaping import UnnestExec, UnpivotExec
from dfschema.physical.nodes.rows import (
    DataSourceExec,
    FilterExec,
    NumberRowsExec,
    OutputExec,
    PlaceholderRowExec,
    ProjectionExec,
    ReuseExec,
    UnionExec,
)

__all__ = [
    "AggregateExec",
    "AggregateMode",
    "AsofJoinExec",
    "Boundary",
    "CoalescePartitionsExec",
    "CrossJoinExec",
    "CustomExec",
    "DataSourceExec",
    "Enforcer",
    "ExpandExec",
    "FilterExec",
    "FinishedStageExec",
    "GlobalLimitExec",
    "GroupTopExec",
    "HashJoinExec",
    "JoinExec",
    "JoinKey",
    "LocalLimitExec",
    "LoopInputExec",
    "NestedLoopJoinExec",
    "NetworkBroadcastExec",
    "NetworkCoalesceExec",
    "NetworkShuffleExec",
    "NumberRowsExec",
    "Operator",
    "OrderByExec",
    "OutputExec",
    "PairMatrixExec",
    "PhysicalPlan",
    "PlaceholderRowExec",
    "ProjectionExec",
    "RecursiveExec",
    "RepartitionExec",
    "ReuseExec",
    "SortExec",
    "SortMergeJoinExec",
    "SortPreservingMergeExec",
    "StageInputExec",
    "TransposeExec",
    "UnionExec",
    "UnnestExec",
    "UnpivotExec",
    "WindowExec",
    "WindowGroupLimitExec",
]
