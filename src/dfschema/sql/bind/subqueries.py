"""Binds a subquery in an expression: scalar, EXISTS, IN, ANY or ALL."""

from collections.abc import Callable
from functools import partial

from dfschema.errors import PlanError, UnsupportedError
from dfschema.expr import build
from dfschema.expr.aggregates import aggregate_call
from dfschema.expr.nodes import FALSE, NULL, ColumnRef, Computed, Expr
from dfschema.expr.templates import written_out
from dfschema.functions.scalar.registry import FUNCTIONS
from dfschema.logical.nodes import Aggregate, LogicalPlan
from dfschema.plan.base import NO_COLUMNS
from dfschema.sql.bind.context import Binders, Clause
from dfschema.sql.bind.results import require_single
from dfschema.sql.bind.statement import Consequence
from dfschema.sql.syntax import tree


def _once(
    bind: Callable[[Clause, tree.Query], Expr], clause: Clause, node: tree.Subquery | tree.Exists
) -> Expr:
    """However many columns a `COLUMNS(…)` beside it has."""
    bound = {} if clause.selected is None else clause.selected.subqueries
    if id(node) not in bound:
        bound[id(node)] = bind(clause, node.query)
    return bound[id(node)]


def _exists(clause: Clause, query: tree.Query) -> Expr:
    return clause.block.applies.add_mark(clause.subquery(query).plan, "EXISTS", None)


def _scalar(clause: Clause, query: tree.Query) -> Expr:
    plan, column = _one_column(clause, query)
    return clause.block.applies.add_values(plan, [column])[0]


def _quantified(clause: Clause, node: tree.Quantified) -> Expr:
    """`x < ALL q` is `NOT x >= ANY q`."""
    if type(node.values) is not tree.Subquery:
        raise UnsupportedError("ANY and ALL are supported only with a subquery")
    if type(node.operand) is tree.Row:
        raise UnsupportedError("a row value is not supported before a subquery")
    operator = FUNCTIONS[node.operator].negation if node.is_all else node.operator
    assert operator is not None
    probe = clause.bind(node.operand)
    require_single([probe])
    probe = written_out(probe)
    plan, column = _one_column(clause, node.values.query)
    test = build.call(operator, probe, column)
    if operator == "=":
        passes: Expr = (mark := clause.block.applies.add_mark(plan, "IN", test))
        clause.block.derive(mark, probe)
    else:
        passes = _any_by_extremes(clause, operator, plan, *test.children)
    return build.call("not", passes) if node.is_all else passes


def _any_by_extremes(
    clause: Clause, operator: str, plan: LogicalPlan, probe: Expr, value: Expr
) -> Expr:
    """If some value passes, the least or the greatest does. Else a NULL leaves it unknown."""
    ids = clause.statement.ids
    arguments = [("min", [value]), ("max", [value]), ("count", [value]), ("count", [])]
    calls = (aggregate_call(name, args) for name, args in arguments)
    computed = tuple(Computed(ids.column(call.type, call.name), call) for call in calls)
    summary = Aggregate(plan, NO_COLUMNS, computed)
    columns = [column for column, _ in computed]
    least, greatest, known, rows = clause.block.applies.add_values(summary, columns)
    extremes = {"<": [greatest], ">": [least]}.get(operator.rstrip("="), [least, greatest])
    passes = [build.call(operator, probe, extreme) for extreme in extremes]
    has_null = build.case([(build.call("<", known, rows), NULL)], FALSE)
    is_empty = build.call("=", rows, build.number("0"))
    return build.case([(is_empty, FALSE)], build.disjoin([*passes, has_null]))


def _one_column(clause: Clause, query: tree.Query) -> tuple[LogicalPlan, ColumnRef]:
    relation = clause.subquery(query)
    if relation.scope.unknown:
        raise Consequence
    if len(relation.scope.ids) != 1:
        raise PlanError(f"the subquery gives {len(relation.scope.ids)} columns, and not one")
    return relation.plan, relation.scope.ref(0)


BINDERS: Binders = {
    tree.Exists: partial(_once, _exists),
    tree.Quantified: _quantified,
    tree.Subquery: partial(_once, _scalar),
}
