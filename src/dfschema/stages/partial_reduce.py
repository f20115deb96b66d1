"""Merges a task's aggregate states before it sends them. The rule is datafusion-distributed's."""

from dfschema._runs import ColumnSet
from dfschema.config import SessionConfig
from dfschema.physical.nodes import (
    AggregateExec,
    AggregateMode,
    NetworkShuffleExec,
    PhysicalPlan,
    RepartitionExec,
)
from dfschema.tree.walk import transform


def partial_reduce(plan: PhysicalPlan, config: SessionConfig) -> PhysicalPlan:
    """Shuffle(Repartition(Partial)) becomes Shuffle(PartialReduce(Repartition(Partial))).

    Each of a task's partitions has its own state for a key. The task's repartition brings those
    together, so above it they merge into one, and no row changes its partition.

    Declines when a task has only one partition, when the exchange is not by the aggregate's keys,
    and when it promises an order. Its own result does not match, so it is idempotent.
    """
    mode = config.partial_reduce
    if mode == "off" or not config.has_tasks:
        return plan
    return transform(plan, lambda each: _reduce_beneath(each, adaptive=mode == "auto"))


def _reduce_beneath(shuffle: PhysicalPlan, adaptive: bool) -> PhysicalPlan:
    match shuffle:
        case NetworkShuffleExec(
            RepartitionExec(AggregateExec(mode=AggregateMode.PARTIAL) as partial) as exchange,
            ordering=(),
        ) if (
            exchange.keys
            and ColumnSet(exchange.keys).issubset(partial.keys)
            and len(exchange.sources(0)) > 1
        ):
            reducer = AggregateExec(
                exchange,
                AggregateMode.PARTIAL_REDUCE,
                partial.keys,
                partial.aggregates,
                partial.states,
                adaptive=adaptive,
                carried=partial.carried,
            )
            return shuffle.with_children([reducer])
    return shuffle
