"""Binds ORDER BY, LIMIT and OFFSET."""

from collections.abc import Iterator

from sqlglot import exp

from dfschema.errors import ExecutionError, PlanError, UnsupportedError
from dfschema.expr import build
from dfschema.expr.display import output_name
from dfschema.expr.evaluate import Evaluator
from dfschema.expr.nodes import Expr, Literal
from dfschema.expr.types import BIGINT, is_ordered, type_name
from dfschema.logical.nodes import Limit, LogicalPlan
from dfschema.schema import views
from dfschema.sql.expressions import ExpressionBinder
from dfschema.sql.scope import EMPTY_SCOPE, Scope
from dfschema.sql.statement import Statement
from dfschema.sql.syntax import allow_only, identifier, without_parentheses
from dfschema.text import quoted


def order_terms(
    order: exp.Expr, binder: ExpressionBinder, outputs: Scope
) -> Iterator[tuple[Expr, bool, bool]]:
    """Each term's value, whether it descends, and whether NULLs come first."""
    allow_only(order, ("expressions",))
    for term in order.expressions:
        allow_only(term, ("this", "desc", "nulls_first"))
        direction = bool(term.args.get("desc")), bool(term.args.get("nulls_first"))
        node = without_parentheses(term.this)
        if type(node) is exp.Var and node.name.upper() == "ALL":
            yield from ((outputs.ref(i), *direction) for i in range(len(outputs.ids)))
            continue
        try:
            position = output_position(node, outputs, "ORDER BY")
            if position is None and type(node) is exp.Column and not node.args.get("table"):
                position = _output_named(identifier(node.this), outputs)
        except PlanError as error:
            raise binder.statement.locate(error, node) from None
        yield (binder.bind(node) if position is None else outputs.ref(position), *direction)


def require_ordered(key: Expr, clause: str) -> None:
    if not is_ordered(key.type):
        raise UnsupportedError(
            f"{clause} on {quoted(output_name(key))} of type {type_name(key.type)} is not supported"
        )


def _output_named(name: str, outputs: Scope) -> int | None:
    """A bare name means an output before it means an input, and an alias before any other."""
    positions = outputs.matches(name)
    if len(positions) <= 1:
        return positions[0] if positions else None
    aliases = [each for each in positions if views.qualifier_at(outputs.schema, each) is None]
    return aliases[-1] if aliases else None


def output_position(node: exp.Expr, outputs: Scope, clause: str) -> int | None:
    """The output that a number such as the 2 of `ORDER BY 2` stands for."""
    negative = type(node) is exp.Neg
    literal = node.this if negative else node
    if type(literal) is not exp.Literal:
        return None
    digits = literal.name
    if literal.is_string or not digits.isdecimal():
        raise PlanError(f"a constant in {clause} has no effect: give a column or its position")
    if negative or len(digits) > 18 or not 1 <= int(digits) <= len(outputs.ids):
        raise PlanError(f"a position in {clause} must be between 1 and {len(outputs.ids)}")
    return int(digits) - 1


def limited(plan: LogicalPlan, query: exp.Expr, statement: Statement) -> LogicalPlan:
    """`plan` under the LIMIT, FETCH and OFFSET of `query`."""
    limit, offset = query.args.get("limit"), query.args.get("offset")
    count = skipped = None
    if limit is not None:
        allow_only(limit, ("expression", "count", "direction", "limit_options"))
        if options := limit.args.get("limit_options"):
            allow_only(options, ("rows",))
        amount = limit.args.get("count") or limit.expression
        count = 1 if amount is None else _row_count(amount, statement, "LIMIT")
    if offset is not None:
        allow_only(offset, ("expression",))
        skipped = _row_count(offset.expression, statement, "OFFSET")
    return plan if count is None and not skipped else Limit(plan, count, skipped or 0)


def _row_count(node: exp.Expr, statement: Statement, clause: str) -> int | None:
    if type(node) is exp.Var and node.name.upper() == "ALL":
        return None
    try:
        expr = ExpressionBinder(statement, EMPTY_SCOPE).bind(node)
        if expr.volatile or expr.columns:
            raise UnsupportedError(f"{clause} is supported only with a constant")
        value: int | None
        if type(expr) is Literal and type(expr.value) is int and expr.value < 2**63:
            value = expr.value
        else:
            value = Evaluator().evaluate(build.cast(expr, BIGINT), {}, 1)[0].as_py()
        if value is not None and value < 0:
            raise PlanError(f"{clause} cannot be negative")
        return value
    except ExecutionError as error:
        raise statement.locate(PlanError(f"invalid {clause}: {error}"), node) from None
    except PlanError as error:
        raise statement.locate(error, node) from None
