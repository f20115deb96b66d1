"""Each physical operator as a generator of the batches of one partition."""

from dfschema.execution.operators import (
    aggregate,
    custom,
    exchanges,
    join,
    rows,
    scan,
    sort,
    unpivot,
    window,
)
from dfschema.execution.partition import Operator
from dfschema.physical import nodes

OPERATORS: dict[type, Operator] = {
    nodes.AggregateExec: aggregate.aggregate,
    nodes.CoalescePartitionsExec: exchanges.coalesce,
    nodes.CrossJoinExec: join.join,
    nodes.CustomExec: custom.custom,
    nodes.DataSourceExec: scan.scan,
    nodes.ExpandExec: rows.expand,
    nodes.FilterExec: rows.filter_rows,
    nodes.GlobalLimitExec: rows.global_limit,
    nodes.HashJoinExec: join.join,
    nodes.LocalLimitExec: rows.local_limit,
    nodes.NestedLoopJoinExec: join.join,
    nodes.NetworkBroadcastExec: rows.pass_on,
    nodes.NetworkCoalesceExec: exchanges.network_coalesce,
    nodes.NetworkShuffleExec: exchanges.network_shuffle,
    nodes.OrderByExec: rows.pass_on,
    nodes.OutputExec: rows.pass_on,
    nodes.PlaceholderRowExec: rows.one_row,
    nodes.ProjectionExec: rows.project,
    nodes.RepartitionExec: exchanges.repartition,
    nodes.ReuseExec: rows.reuse,
    nodes.SortExec: sort.sort,
    nodes.SortMergeJoinExec: join.join,
    nodes.SortPreservingMergeExec: exchanges.merge,
    nodes.StageInputExec: exchanges.stage_input,
    nodes.UnionExec: rows.union,
    nodes.UnpivotExec: unpivot.unpivot,
    nodes.WindowExec: window.window,
    nodes.WindowGroupLimitExec: window.group_limit,
}
