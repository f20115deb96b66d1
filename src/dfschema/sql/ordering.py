"""Binds ORDER BY, LIMIT and OFFSET."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from sqlglot import exp

from dfschema.errors import PlanError
from dfschema.expr.nodes import NULL, Expr
from dfschema.expr.types import BIGINT
from dfschema.logical.nodes import Limit, LogicalPlan
from dfschema.schema import views
from dfschema.sql.expressions import ExpressionBinder
from dfschema.sql.scope import EMPTY_SCOPE, Scope
from dfschema.sql.selection import is_columns, is_star
from dfschema.sql.statement import Consequence
from dfschema.sql.syntax import allow_only, identifier, without_parentheses
from dfschema.sql.windows import OrderTerm, direction_of

if TYPE_CHECKING:
    from dfschema.sql.binder import QueryBinder


def order_terms(order: exp.Expr, binder: ExpressionBinder, outputs: Scope) -> Iterator[OrderTerm]:
    allow_only(order, ("expressions",))
    for term in order.expressions:
        direction = direction_of(term)
        node = without_parentheses(term.this)
        if _is_keyword_all(term.this) or (len(order.expressions) == 1 and _is_whole_star(node)):
            yield from (OrderTerm(outputs.ref(i), *direction) for i in range(len(outputs.ids)))
            continue
        for value in output_or_input(node, binder, outputs, "ORDER BY"):
            yield OrderTerm(value, *direction)


def output_or_input(
    node: exp.Expr, binder: ExpressionBinder, outputs: Scope, clause: str
) -> list[Expr]:
    """One key, or with COLUMNS one for each of those."""
    try:
        position = output_position(node, outputs, clause)
        if position is None and type(node) is exp.Column and not node.args.get("table"):
            position = _output_named(identifier(node.this), outputs)
    except PlanError as error:
        binder.statement.report(error, node)
        return [NULL]
    return (
        binder.expansion.bind(node, binder.bind).exprs
        if position is None
        else [outputs.ref(position)]
    )


def _is_keyword_all(node: exp.Expr) -> bool:
    is_bare = type(node) is exp.Column and not node.args.get("table")
    return is_bare and node.name.upper() == "ALL" and not node.this.args.get("quoted")


def _is_whole_star(node: exp.Expr) -> bool:
    """As the only key, `*` or `COLUMNS(*)` is another spelling of ALL."""
    if is_columns(node) and len(node.expressions) == 1:
        (node,) = node.expressions
    return is_star(node) and not any((node.this or node).args.values())


def _output_named(name: str, outputs: Scope) -> int | None:
    """A bare name means an output before it means an input, and an alias before any other."""
    positions = outputs.matches(name)
    if len(positions) <= 1:
        return positions[0] if positions else None
    aliases = [each for each in positions if views.qualifier_at(outputs.schema, each) is None]
    return aliases[-1] if aliases else None


def output_position(node: exp.Expr, outputs: Scope, clause: str) -> int | None:
    """The output that a number such as the 2 of `ORDER BY 2` stands for."""
    if isinstance(node, exp.Placeholder | exp.Parameter):
        raise PlanError(f"a parameter in {clause} has no effect: give a column or its position")
    negative = type(node) is exp.Neg
    literal = node.this if negative else node
    if type(literal) is not exp.Literal:
        return None
    digits = literal.name
    if literal.is_string or not digits.isdecimal():
        raise PlanError(f"a constant in {clause} has no effect: give a column or its position")
    if outputs.unknown:
        raise Consequence
    if negative or len(digits) > 18 or not 1 <= int(digits) <= len(outputs.ids):
        raise PlanError(f"a position in {clause} must be between 1 and {len(outputs.ids)}")
    return int(digits) - 1


def limited(plan: LogicalPlan, query: exp.Expr, queries: "QueryBinder") -> LogicalPlan:
    """`plan` under the LIMIT, FETCH and OFFSET of `query`."""
    limit, offset = query.args.get("limit"), query.args.get("offset")
    count = skipped = None
    if limit is not None:
        allow_only(limit, ("expression", "count", "direction", "limit_options"))
        if options := limit.args.get("limit_options"):
            allow_only(options, ("rows",))
        amount = limit.args.get("count") or limit.expression
        count = 1 if amount is None else _row_count(amount, queries, "LIMIT")
    if offset is not None:
        allow_only(offset, ("expression",))
        skipped = _row_count(offset.expression, queries, "OFFSET")
    return plan if count is None and not skipped else Limit(plan, count, skipped or 0)


def _row_count(node: exp.Expr, queries: "QueryBinder", clause: str) -> int | None:
    if type(node) is exp.Var and node.name.upper() == "ALL":
        return None
    amount = ExpressionBinder(queries, EMPTY_SCOPE).constant(node, clause, BIGINT)
    count: int | None = amount.value
    if count is not None and count < 0:
        queries.statement.report(PlanError(f"{clause} cannot be negative"), node)
    return count
