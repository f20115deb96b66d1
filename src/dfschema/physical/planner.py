"""Chooses a physical operator for each logical one.

The choices that depend on estimates are all made here, so that EnsureRequirements has none to make.
"""

from dataclasses import replace
from functools import cached_property

from dfschema.config import SessionConfig
from dfschema.expr.build import conjoin
from dfschema.expr.display import output_name
from dfschema.expr.nodes import Call, ColumnRef, Computed, Expr, Ordering, SortKey
from dfschema.expr.rewrite import conjuncts, equated
from dfschema.logical import nodes as logical
from dfschema.logical.ids import ColumnIds
from dfschema.optimizer.estimates import Estimates
from dfschema.physical import nodes as physical
from dfschema.physical.ensure_requirements import ensure_requirements
from dfschema.physical.nodes import AggregateMode, JoinKey, PhysicalPlan
from dfschema.physical.push_down_local_sort import push_down_local_sort
from dfschema.plan.base import ids_of
from dfschema.plan.shapes import JoinKind, Side
from dfschema.tree.walk import fold

PHYSICAL_RULES = (ensure_requirements, push_down_local_sort)
"""Idempotent as a whole, so they can be run again over a plan that has changed."""


def choose_operators(plan: logical.LogicalPlan, config: SessionConfig) -> PhysicalPlan:
    """The skeleton: a physical plan that has no exchanges or sorts yet."""
    return fold(plan, _Planner(plan, config).lower)


class _Planner:
    def __init__(self, root: logical.LogicalPlan, config: SessionConfig) -> None:
        self._root = root
        self._config = config
        self._estimates = Estimates()

    @cached_property
    def _ids(self) -> ColumnIds:
        return ColumnIds.after(self._root)

    def lower(self, plan: logical.LogicalPlan, inputs: list[PhysicalPlan]) -> PhysicalPlan:
        match plan:
            case logical.Scan(table, ids, columns, limit):
                rows = table.estimated_rows if limit is None else min(limit, table.estimated_rows)
                parts = table.parts(self._config.partitions_for(rows))
                return physical.DataSourceExec(table, ids, columns, parts, limit)
            case logical.Project(_, kept, computed):
                return physical.ProjectionExec(inputs[0], kept, computed)
            case logical.Filter(_, predicate):
                input = inputs[0]
                if type(input) is physical.DataSourceExec:
                    input = replace(input, predicate=predicate)
                return physical.FilterExec(input, predicate)
            case logical.Output(_, ids, names):
                return physical.OutputExec(inputs[0], ids, names)
            case logical.Join():
                return self._join(plan, inputs)
            case logical.Aggregate():
                return self._aggregate(plan, inputs[0])
            case logical.Sort(_, ordering):
                return physical.OrderByExec(inputs[0], ordering)
            case logical.Limit(_, count, offset):
                input = inputs[0]
                if type(input) is physical.OrderByExec:
                    return physical.GlobalLimitExec(input.input, count, offset, input.ordering)
                return physical.GlobalLimitExec(input, count, offset)
            case logical.Window(_, window, calls, limit):
                input = inputs[0]
                if limit is not None:
                    input = physical.WindowGroupLimitExec(input, window, limit)
                return physical.WindowExec(input, window, calls)
            case logical.Expand(_, sets, set_number, is_row):
                return physical.ExpandExec(inputs[0], sets, set_number, is_row)
            case logical.Unpivot(_, kept, name, labels, values, sources):
                return physical.UnpivotExec(inputs[0], kept, name, labels, values, sources)
            case logical.Union(_, sources, columns, fields):
                return physical.UnionExec(tuple(inputs), sources, columns, fields)
            case logical.Reuse(_, source, columns):
                return physical.ReuseExec(inputs[0], source, columns)
            case logical.OneRow():
                return physical.PlaceholderRowExec()
        raise TypeError(f"{type(plan).__name__} is not a logical operator")

    def _aggregate(self, plan: logical.Aggregate, input: PhysicalPlan) -> PhysicalPlan:
        ordering = self._group_ordering(plan, input)
        states = self._ids.take(len(plan.aggregates) + len(plan.families))
        for mode in (AggregateMode.PARTIAL, AggregateMode.FINAL):
            input = physical.AggregateExec(
                input, mode, plan.keys, plan.aggregates, states, ordering, families=plan.families
            )
        return input

    def _group_ordering(self, plan: logical.Aggregate, input: PhysicalPlan) -> Ordering:
        """The order of a sort-based aggregate, which goes on from any that its input will have."""
        if not plan.keys:
            return ()
        given = input.properties.within(plan.keys).ordering
        if not self._config.prefer_sort_aggregate:
            return given if ids_of(given) == plan.keys else ()
        beneath = input
        while not given and type(beneath) in (physical.ProjectionExec, physical.FilterExec):
            beneath = beneath.children[0]
        if type(beneath) is physical.WindowExec:
            windowed = beneath.properties._replace(ordering=beneath.requirements()[0].ordering)
            given = windowed.within(plan.keys).ordering
        return (*given, *(SortKey(input.ref(id)) for id in plan.keys - ids_of(given)))

    def _join(self, plan: logical.Join, inputs: list[PhysicalPlan]) -> PhysicalPlan:
        computed: tuple[list[Computed], list[Computed]] = [], []
        keys, rest = [], []
        for term in conjuncts(plan.condition):
            operands = equated(term, plan.left.columns, plan.right.columns)
            if operands is None:
                rest.append(term)
            else:
                one, other = map(self._as_column, operands, computed)
                keys.append(
                    JoinKey(one, other, nulls_match=type(term) is Call and term.name != "=")
                )
        if plan.test is not None:
            one, other = map(self._as_column, plan.test.children, computed)
            keys.append(JoinKey(one, other))
        left, right = (
            physical.ProjectionExec(input, input.columns, tuple(added)) if added else input
            for input, added in zip(inputs, computed, strict=True)
        )
        operator, build, broadcast = self._join_strategy(plan, bool(keys), bool(rest))
        residual = conjoin(rest) if rest else None
        return operator(
            left,
            right,
            plan.kind,
            tuple(keys),
            residual,
            build,
            broadcast,
            plan.mark,
            plan.test is not None,
        )

    def _as_column(self, expr: Expr, computed: list[Computed]) -> ColumnRef:
        """Keys are computed beneath the exchange: the hash of `k` says nothing of `CAST(k)`."""
        if type(expr) is ColumnRef:
            return expr
        computed.append(Computed(self._ids.column(expr.type, output_name(expr)), expr))
        return computed[-1].column

    def _join_strategy(
        self, plan: logical.Join, has_keys: bool, has_residual: bool
    ) -> tuple[type[physical.JoinExec], Side, bool]:
        """The operator, the side to build, and whether to broadcast it."""
        if plan.test is not None:
            # Whether a row is NOT IN depends on the NULLs of the whole subquery.
            return physical.HashJoinExec, Side.RIGHT, True
        if has_keys and self._config.prefer_sort_merge_join:
            build = Side.LEFT if plan.kind is JoinKind.RIGHT else Side.RIGHT
            return physical.SortMergeJoinExec, build, False
        rows = [self._estimates.rows(each) for each in plan.children]
        smaller = Side.LEFT if rows[Side.LEFT] < rows[Side.RIGHT] else Side.RIGHT
        if plan.kind in (JoinKind.MARK, JoinKind.SINGLE):
            smaller = Side.RIGHT
        copyable = [side for side in (smaller, smaller.other) if not plan.kind.stands_alone(side)]
        if not has_keys:
            is_cross = plan.kind is JoinKind.INNER and not has_residual
            operator = physical.CrossJoinExec if is_cross else physical.NestedLoopJoinExec
            return (operator, copyable[0], True) if copyable else (operator, smaller, False)
        most = self._config.broadcast_join_rows
        if most and copyable and rows[copyable[0]] <= most:
            return physical.HashJoinExec, copyable[0], True
        return physical.HashJoinExec, smaller, False
