"""The cheap way to decorrelate: lifting a subquery's correlated filters out of it."""

from collections.abc import Container, Mapping
from typing import NamedTuple

from dfschema._runs import ColumnSet
from dfschema.expr import build
from dfschema.expr.nodes import TRUE, Call, ColumnRef, Computed, Expr
from dfschema.expr.rewrite import conjuncts, equated, substitute
from dfschema.expr.templates import each_column
from dfschema.logical.correlation import localize
from dfschema.logical.ids import ColumnIds
from dfschema.logical.nodes import Aggregate, Filter, LogicalPlan, Project
from dfschema.optimizer.dependent_join import over_no_rows


class PulledUp(NamedTuple):
    """For one outer row, the subquery's rows are those of `plan` that meet `conditions`."""

    plan: LogicalPlan
    conditions: tuple[Expr, ...] = ()
    values: Mapping[int, Expr] = {}
    """The subquery's columns that `plan` lacks, over the columns of both sides."""
    survives: Expr | None = None
    """Set for an aggregate without keys, which has a row even where none matches: its HAVING."""


def pull_up(
    subquery: LogicalPlan, outer: ColumnSet, dependent: Container[int], ids: ColumnIds
) -> PulledUp | None:
    """None unless only filters, projections and aggregates lie above the correlations.

    `dependent` has the `id` of each operator that reads `outer`, itself or beneath it.
    """
    spine = []
    while id(subquery) in dependent:
        if not isinstance(subquery, Filter | Project | Aggregate):
            return None
        spine.append(subquery)
        subquery = subquery.input
    pulled: PulledUp | None = PulledUp(subquery)
    for operator in reversed(spine):
        if pulled is None or any(expr.volatile for expr in operator.evaluated()):
            return None
        pulled = _through(operator, pulled, outer, ids)
    return pulled


def _through(
    operator: Filter | Project | Aggregate, pulled: PulledUp, outer: ColumnSet, ids: ColumnIds
) -> PulledUp | None:
    def lifted(expr: Expr) -> Expr:
        return substitute(localize(expr, outer), pulled.values)

    plan = pulled.plan
    match operator:
        case Project(_, _, computed):
            values = {column.id: lifted(expr) for column, expr in each_column(computed)}
            return pulled._replace(values={**pulled.values, **values})
        case Filter(_, predicate) if pulled.survives is not None:
            return pulled._replace(survives=build.conjoin([pulled.survives, lifted(predicate)]))
        case Filter(_, predicate):
            terms = conjuncts(lifted(predicate))
            local = [term for term in terms if term.columns.isdisjoint(outer)]
            correlated = (term for term in terms if not term.columns.isdisjoint(outer))
            plan = Filter(plan, build.conjoin(local)) if local else plan
            return pulled._replace(plan=plan, conditions=(*pulled.conditions, *correlated))
    assert type(operator) is Aggregate
    aggregates = tuple(Computed(c, lifted(call)) for c, call in each_column(operator.aggregates))
    return _through_aggregate(operator, aggregates, pulled, outer, ids)


def _through_aggregate(
    operator: Aggregate,
    aggregates: tuple[Computed, ...],
    pulled: PulledUp,
    outer: ColumnSet,
    ids: ColumnIds,
) -> PulledUp | None:
    """An equality with an outer value picks one group, if its inner operand is a key too."""
    plan = pulled.plan
    keys = [
        Computed(ColumnRef(id, value.type, "key"), value)
        for id, value in pulled.values.items()
        if id in operator.keys
    ]
    reads_outer = any(not expr.columns.isdisjoint(outer) for _, expr in (*aggregates, *keys))
    if reads_outer or pulled.survives is not None:
        return None
    key_ids, conditions = operator.keys, []
    for term in pulled.conditions:
        if not term.columns.isdisjoint(plan.columns):
            operands = equated(term, plan.columns, outer)
            if operands is None or type(term) is not Call:
                return None
            inner, value = operands
            if type(inner) is not ColumnRef:
                keys.append(Computed(ids.column(inner.type, "key"), inner))
                inner = keys[-1].column
            key_ids |= ColumnSet([inner.id])
            term = Call(term.function, (inner, value), term.type)
        conditions.append(term)
    if keys:
        plan = Project(plan, plan.columns, tuple(keys))
    grouped = Aggregate(plan, key_ids, aggregates)
    if operator.keys:
        return PulledUp(grouped, tuple(conditions))
    values = {
        column.id: over_no_rows(column, call) for column, call in each_column(operator.aggregates)
    }
    return PulledUp(grouped, tuple(conditions), values, survives=TRUE)
