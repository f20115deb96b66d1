"""Lets the small side of a join filter the other, before that is grouped or shuffled.

This is a semi-join reduction. It is made of ordinary operators, so it spills and runs as tasks.
"""

from dataclasses import replace

from dfschema._runs import ColumnSet
from dfschema.expr.nodes import ColumnRef
from dfschema.logical import nodes as logical
from dfschema.physical.lowering import Planner
from dfschema.physical.nodes import (
    AggregateExec,
    FilterExec,
    HashJoinExec,
    JoinKey,
    PhysicalPlan,
    ProjectionExec,
    ReuseExec,
)
from dfschema.physical.nodes.base import Lowering
from dfschema.physical.nodes.joins import lower_join
from dfschema.plan.shapes import SIDES, JoinKind, Side

_WORTHWHILE_RATIO = 5
"""The ratio of the rows that are filtered to those that filter them."""


def _lower_join(plan: logical.Join, inputs: list[PhysicalPlan], planner: Planner) -> PhysicalPlan:
    """Join(s, Aggregate(x)) becomes Join(s, Aggregate(Semi(x, s))), in which `s` is computed once.

    The groups that go could not have matched. Declines for a side whose unmatched rows are output,
    and for an `s` that recurses: a limit above may be all that ends it.
    """
    join = lower_join(plan, inputs, planner)
    if type(join) is not HashJoinExec or join.null_aware:
        return join
    for side in SIDES:
        target = join.children[side]
        if target.properties.rows < planner.config.min_partition_rows:
            continue
        path = _path_to_grouping(target, ColumnSet(join.key_ids(side)))
        if join.kind.keeps_unmatched(side) or (join.broadcast and not path):
            continue
        if plan.children[side.other].kinds & logical.Recursive.bit:
            continue
        small, estimate = join.children[side.other], planner.estimates.rows
        rows, joined = estimate(plan.children[side.other]), estimate(plan.children[side])
        beneath = path[-1].children[0] if path else target
        filtered = beneath.properties.rows if path else joined
        if rows <= min(planner.config.broadcast_join_rows, joined, filtered / _WORTHWHILE_RATIO):
            reduced = _semi_join(beneath, small, join, side, planner)
            for operator in reversed(path):
                reduced = operator.with_children([reduced])
            children = [reduced, ReuseExec(small, small.columns, small.columns)]
            return join.with_children(children[::-1] if side else children)
    return join


def _path_to_grouping(plan: PhysicalPlan, keys: ColumnSet) -> list[PhysicalPlan]:
    """The operators that a filter on `keys` may cross, down to the lowest aggregate."""
    path: list[PhysicalPlan] = []
    length = 0
    while True:
        match plan:
            case AggregateExec() if keys.issubset(plan.keys):
                length = len(path) + 1
            case FilterExec(_, predicate) if not predicate.volatile:
                pass
            case ProjectionExec(_, kept) if keys.issubset(kept) and not plan.volatile:
                pass
            case _:
                return path[:length]
        path.append(plan)
        plan = plan.children[0]


def _semi_join(
    input: PhysicalPlan, small: PhysicalPlan, join: HashJoinExec, side: Side, planner: Planner
) -> PhysicalPlan:
    source = ColumnSet(join.key_ids(side.other))
    copies = planner.ids.take(len(source))

    def copy(column: ColumnRef) -> ColumnRef:
        return replace(column, id=copies[source.index(column.id)])

    keys = (JoinKey(e.column(side), copy(e.column(side.other)), e.nulls_match) for e in join.keys)
    reader = ReuseExec(small, source, copies)
    return HashJoinExec(input, reader, JoinKind.SEMI, tuple(keys), broadcast=True)


LOWERINGS: dict[type, Lowering] = {logical.Join: _lower_join}
