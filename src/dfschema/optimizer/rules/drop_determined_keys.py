"""Groups and sorts by no more than it must. Runs once conditions have reached their joins."""

from dataclasses import replace

from dfschema._runs import ColumnSet
from dfschema.expr.aggregate_nodes import AggregateCall
from dfschema.expr.nodes import ColumnRef, Expr
from dfschema.logical.keys import KnownKeys
from dfschema.logical.nodes import Aggregate, LogicalPlan, Project, Sort
from dfschema.logical.nodes.base import KEYED
from dfschema.logical.nodes.keys import KeyFacts
from dfschema.plan.base import NO_COLUMNS
from dfschema.tree.walk import transform


def drop_determined_keys(root: LogicalPlan) -> LogicalPlan:
    """Over a table whose key is `id`, `GROUP BY id, a` and `ORDER BY id, a` compare `id` alone.

    A DISTINCT of rows, or of values, that hold a key disappears.
    """
    known = KnownKeys()

    def rewrite(plan: LogicalPlan) -> LogicalPlan:
        if type(plan) is Aggregate and plan.input.kinds & KEYED:
            return _grouping(plan, known.of(plan.input))
        if type(plan) is Sort and len(plan.ordering) > 1:
            return _sorting(plan, known.of(plan.input))
        return plan

    return transform(root, rewrite, lambda plan: plan.kinds & KEYED)


def _grouping(plan: Aggregate, facts: KeyFacts) -> LogicalPlan:
    if plan.keys and not plan.aggregates and facts.has_key_in(plan.keys):
        return Project(plan.input, plan.kept)

    def without_distinct(call: Expr) -> Expr:
        match call:
            case AggregateCall(distinct=True, args=(ColumnRef() as value,)):
                if facts.has_key_in(plan.keys | value.columns):
                    return replace(call, distinct=False)
        return call

    keys = facts.reduced(plan.keys)
    reduced = plan if keys == plan.keys else replace(plan, keys=keys, carried=plan.kept - keys)
    return reduced.map_expressions(without_distinct)


def _sorting(plan: Sort, facts: KeyFacts) -> LogicalPlan:
    earlier, ordering = NO_COLUMNS, []
    for key in plan.ordering:
        column = ColumnSet([key.column.id])
        if not (earlier and facts.determined(earlier, column)):
            ordering.append(key)
            earlier |= column
    return plan if len(ordering) == len(plan.ordering) else Sort(plan.input, tuple(ordering))
