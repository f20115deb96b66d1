"""Binds the clauses of one SELECT, in the order in which they take effect."""

from sqlglot import exp

from dfschema._runs import ColumnSet
from dfschema.expr.display import output_name
from dfschema.expr.nodes import ColumnRef, Computed, SortKey
from dfschema.logical.nodes import Filter, Project, Sort
from dfschema.sql.expressions import ExpressionBinder
from dfschema.sql.ordering import limited, order_terms, require_ordered
from dfschema.sql.scope import Relation
from dfschema.sql.select_list import SelectList
from dfschema.sql.statement import Statement


def bind_select(
    statement: Statement, node: exp.Expr, items: list[exp.Expr], source: Relation
) -> Relation:
    """`items` and the clauses of `node`, over `source`, which its FROM clause gave."""
    binder = ExpressionBinder(statement, source.scope)
    outputs = SelectList(binder, items)
    plan = source.plan
    if where := node.args.get("where"):
        plan = Filter(plan, binder.predicate(where.this))

    computed = list(outputs.computed.values())
    ordering = []
    if order := node.args.get("order"):
        for value, descending, nulls_first in order_terms(order, binder, outputs.scope):
            if type(value) is not ColumnRef:
                column = statement.ids.column(value.type, output_name(value))
                computed.append(Computed(column, value))
                value = column
            require_ordered(value, "ORDER BY")
            ordering.append(SortKey(value, descending, nulls_first))

    needed = ColumnSet(outputs.scope.ids) | ColumnSet([key.column.id for key in ordering])
    if needed != plan.columns:
        plan = Project(plan, needed & plan.columns, tuple(computed))
    if ordering:
        plan = Sort(plan, tuple(ordering))
    return Relation(limited(plan, node, statement), outputs.scope)
