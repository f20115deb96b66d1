"""Turns every subquery into a join. No plan runs without it; `simplify` first helps it."""

from dataclasses import replace

from dfschema.expr import build
from dfschema.expr.aggregate_nodes import Frame
from dfschema.expr.aggregates import window_call
from dfschema.expr.nodes import FALSE, TRUE, ColumnRef, Computed, Expr, OuterRef
from dfschema.expr.rewrite import substitute
from dfschema.logical.correlation import correlations, localize
from dfschema.logical.ids import ColumnIds
from dfschema.logical.nodes import (
    Aggregate,
    Apply,
    Filter,
    Join,
    Lateral,
    Limit,
    LogicalPlan,
    OneRow,
    Project,
    Reuse,
    Sort,
    Unnest,
    Window,
)
from dfschema.optimizer.dependent_join import DependentJoin, same_values
from dfschema.optimizer.pull_up import PulledUp, pull_up
from dfschema.plan.shapes import JoinKind, WindowKeys
from dfschema.tree.walk import post_order, transform
from dfschema.types import BIGINT

_APPLY = Apply.bit | Lateral.bit


def decorrelate(root: LogicalPlan) -> LogicalPlan:
    """Apply(x, Filter(y.a = outer x.a, y)) becomes Join(x, y) on y.a = x.a.

    Where the correlation lies only in filters, they become the join's condition. Otherwise the
    subquery is computed for all the distinct outer values at once, and joined on those. Inner
    subqueries go first. It never declines.
    """
    if not root.kinds & _APPLY:
        return root
    ids = ColumnIds.after(root)

    def rewrite(plan: LogicalPlan) -> LogicalPlan:
        if type(plan) is Lateral:
            return _lateral(plan, ids)
        return _join(plan, ids) if type(plan) is Apply else plan

    return transform(root, rewrite, lambda plan: plan.kinds & _APPLY)


def _dependence(subquery: LogicalPlan, left: LogicalPlan) -> tuple[list[OuterRef], set[int]]:
    """What it reads of `left`, and the `id` of each operator that does, itself or beneath it."""
    # What it reads of queries further out is as good as constant until their turn comes.
    found = correlations(subquery)
    outer = [ref for ref in found[id(subquery)] if ref.id in left.columns]
    outer.sort(key=lambda ref: ref.id)
    return outer, {key for key, refs in found.items() if not refs.isdisjoint(outer)}


def _lateral(plan: Lateral, ids: ColumnIds) -> LogicalPlan:
    left, right, kind, condition = plan.left, plan.right, plan.kind, plan.condition
    if kind is JoinKind.INNER and (grafted := _grafted(right, left)) is not None:
        return grafted if condition == TRUE else Filter(grafted, condition)
    outer, dependent = _dependence(right, left)
    pulled = pull_up(right, left.columns, dependent, ids)
    if pulled is not None and pulled.survives is None:
        right, values = pulled.plan, pulled.values
        condition = build.conjoin([*pulled.conditions, substitute(condition, values)])
        shown = [Computed(plan.right.ref(id), v) for id, v in values.items() if id in plan.columns]
        if shown and kind is JoinKind.LEFT:
            matched = ids.column(TRUE.type, "matched")
            right = Project(right, right.columns, (Computed(matched, TRUE),))
            shown = [Computed(column, _where(matched, expr, None)) for column, expr in shown]
        joined = Join(left, right, kind, condition)
        return Project(joined, plan.columns & joined.columns, tuple(shown))
    left, outer = _told_apart(left, outer, right, ids)
    right, copies = DependentJoin(left, outer, dependent, ids).compute(right)
    same = same_values([localize(ref, left.columns) for ref in outer], copies)
    left = Reuse(left, left.columns, left.columns)
    return Project(Join(left, right, kind, build.conjoin([same, condition])), plan.columns)


def _grafted(subquery: LogicalPlan, left: LogicalPlan) -> LogicalPlan | None:
    """A subquery without FROM that treats each row by itself can run on the left rows."""
    spine = []
    while isinstance(subquery, Filter | Project | Unnest):
        spine.append(subquery)
        subquery = subquery.input
    if type(subquery) is not OneRow:
        return None
    plan = left
    for each in reversed(spine):
        plan = each.map_expressions(lambda e: localize(e, left.columns)).with_children([plan])
        if isinstance(plan, Project | Unnest):
            plan = replace(plan, kept=plan.kept | left.columns)
    return plan


def _join(apply: Apply, ids: ColumnIds) -> LogicalPlan:
    left, subquery = apply.input, apply.subquery
    if apply.mark is not None and apply.test is None:
        subquery = _only_whether_empty(subquery)
    outer, dependent = _dependence(subquery, left)
    pulled = pull_up(subquery, left.columns, dependent, ids)
    if pulled is not None and (joined := _join_pulled_up(apply, pulled, ids)) is not None:
        return joined
    left, outer = _told_apart(left, outer, subquery, ids)
    left = Reuse(left, left.columns, left.columns)
    right, copies = DependentJoin(left.input, outer, dependent, ids).compute(subquery)
    condition = same_values([localize(ref, left.columns) for ref in outer], copies)
    joined = _join_pulled_up(
        apply.with_children([left, subquery]), PulledUp(right, (condition,)), ids
    )
    assert joined is not None
    return joined if left.input is apply.input else Project(joined, apply.columns)


def _told_apart(
    left: LogicalPlan, outer: list[OuterRef], subquery: LogicalPlan, ids: ColumnIds
) -> tuple[LogicalPlan, list[OuterRef]]:
    """With a number for each row, if equal rows must not share the subquery's volatile values."""
    if not (outer and any(e.volatile for each in post_order(subquery) for e in each.evaluated())):
        return left, outer
    number = ids.column(BIGINT, "row_number")
    call = Computed(number, window_call("row_number", [], Frame()))
    return Window(left, WindowKeys((), ()), (call,)), [
        *outer,
        OuterRef(number.id, BIGINT, number.name),
    ]


def _only_whether_empty(plan: LogicalPlan) -> LogicalPlan:
    while True:
        match plan:
            case Project(input) | Sort(input):
                plan = input
            case Aggregate(input, keys) if keys:
                plan = input
            case Limit(input, count, 0) if count != 0:
                plan = input
            case _:
                return plan


def _join_pulled_up(apply: Apply, pulled: PulledUp, ids: ColumnIds) -> LogicalPlan | None:
    left, right = apply.input, pulled.plan
    condition = build.conjoin(pulled.conditions)
    values = [Computed(column, substitute(expr, pulled.values)) for column, expr in apply.results]
    test = None if apply.test is None else substitute(apply.test, pulled.values)

    if pulled.survives is not None or (not pulled.conditions and _has_one_row(right)):
        # There is one row for each outer row, though a HAVING may then drop it.
        survives = pulled.survives or TRUE
        if apply.mark is not None:
            values = [Computed(apply.mark, _where(survives, test or TRUE, FALSE))]
        else:
            values = [Computed(column, _where(survives, expr, None)) for column, expr in values]
        kind = JoinKind.INNER if pulled.survives is None else JoinKind.LEFT
        return Project(Join(left, right, kind, condition), left.columns, tuple(values))

    if apply.mark is not None:
        if test is not None:
            probe, value = test.children
            if not value.columns.issubset(right.columns):
                return None
            if value.correlated:
                # What it reads from further out must later come to it through the right side.
                column = ids.column(value.type, "value")
                right = Project(right, right.columns, (Computed(column, value),))
                test = test.with_children([probe, column])
        return Join(left, right, JoinKind.MARK, condition, apply.mark, test)

    if all(type(expr) is ColumnRef and expr.id in right.columns for _, expr in values):
        return Project(Join(left, right, JoinKind.SINGLE, condition), left.columns, tuple(values))
    # Computed above the join, a value sees no row of the subquery that the join discards.
    matched = ids.column(TRUE.type, "matched")
    right = Project(right, right.columns, (Computed(matched, TRUE),))
    values = [Computed(column, _where(matched, expr, None)) for column, expr in values]
    return Project(Join(left, right, JoinKind.SINGLE, condition), left.columns, tuple(values))


def _where(condition: Expr, value: Expr, otherwise: Expr | None) -> Expr:
    if condition is TRUE:
        return value
    return build.coerce(build.case([(condition, value)], otherwise), value.type)


def _has_one_row(plan: LogicalPlan) -> bool:
    while type(plan) is Project:
        plan = plan.input
    return type(plan) is OneRow or (type(plan) is Aggregate and not plan.keys)
