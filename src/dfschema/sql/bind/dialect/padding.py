"""Makes a plan group, match and sort text without the spaces at its end."""

from dataclasses import replace

from dfschema import types
from dfschema._runs import ColumnSet
from dfschema.expr import build
from dfschema.expr.aggregate_nodes import AggregateCall
from dfschema.expr.aggregates import aggregate_call
from dfschema.expr.defined import Body, defined_call
from dfschema.expr.nodes import Call, ColumnRef, Computed, Expr
from dfschema.logical.nodes import Aggregate, Join, LogicalPlan, Project, Sort, Window
from dfschema.plan.shapes import WindowKeys
from dfschema.sql.bind.keys import KeyColumns
from dfschema.sql.bind.statement import Statement
from dfschema.tree.walk import transform


def without_padding(statement: Statement, root: LogicalPlan) -> LogicalPlan:
    """A group shows the shortest of its texts. The engine may show any."""

    def trimmed(text: Expr) -> Expr:
        if not types.is_string(text.type):
            return text
        own = ColumnRef(0, text.type, "")
        body = Body(build.call("rtrim", own), (own,), statement.origin.rules.name, "{0}")
        return defined_call("rtrim", body, [text], None)

    def compared(expr: Expr) -> Expr:
        if type(expr) is Call and expr.name == "is_not_distinct_from":
            return expr.with_children(list(map(trimmed, expr.args)))
        if isinstance(expr, AggregateCall) and expr.distinct and expr.name == "count":
            return expr.with_children(list(map(trimmed, expr.operands)))
        return expr

    def rewritten(plan: LogicalPlan) -> LogicalPlan:
        keys = KeyColumns(statement.ids, "a key")

        def key(column: ColumnRef) -> ColumnRef:
            return keys.column(trimmed(column)) if types.is_string(column.type) else column

        if isinstance(plan, Join | Aggregate):
            plan = plan.map_expressions(lambda each: transform(each, compared))
        match plan:
            case Sort(input, ordering):
                ordering = tuple(each._replace(column=key(each.column)) for each in ordering)
                return Sort(keys.add_to(input), ordering)
            case Window(input, (partition_by, order_by)):
                order_by = tuple(each._replace(column=key(each.column)) for each in order_by)
                window = WindowKeys(tuple(map(key, partition_by)), order_by)
                return replace(plan, input=keys.add_to(input), window=window)
            case Aggregate(input):
                texts = [e for e in map(input.ref, plan.keys) if types.is_string(e.type)]
                if not texts:
                    return plan
                others = plan.keys - ColumnSet([each.id for each in texts])
                grouped = others | ColumnSet([key(each).id for each in texts])
                copies = [statement.ids.column(each.type, each.name) for each in texts]
                shown = map(Computed, copies, (aggregate_call("min", [each]) for each in texts))
                groups = Aggregate(keys.add_to(input), grouped, (*plan.aggregates, *shown))
                kept = others | ColumnSet(plan.defines())
                return Project(groups, kept, tuple(map(Computed, texts, copies)))
        return plan

    return transform(root, rewritten)
