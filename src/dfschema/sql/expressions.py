"""Binds scalar expressions."""

from collections.abc import Callable, Sequence
from typing import Any

import pyarrow as pa
from sqlglot import exp

from dfschema.errors import ExecutionError, GroupingError, PlanError, UnsupportedError
from dfschema.expr import build
from dfschema.expr.evaluate import evaluate_constant
from dfschema.expr.nodes import BOOLEAN, FALSE, NULL, TRUE, Expr, Literal
from dfschema.schema import TableReference
from dfschema.sql import function_syntax, temporal_syntax
from dfschema.sql.calls import SPECIAL_CALLS, bind_call
from dfschema.sql.grouping import Grouping
from dfschema.sql.scope import Scope
from dfschema.sql.statement import Statement
from dfschema.sql.syntax import (
    allow_only,
    identifier,
    qualifier_of,
    unsupported,
    without_parentheses,
)
from dfschema.sql.types import arrow_type
from dfschema.sql.windows import Windows

_OPERATORS: dict[type[exp.Expr], str] = {
    exp.Add: "+",
    exp.Sub: "-",
    exp.Mul: "*",
    exp.Div: "/",
    exp.IntDiv: "//",
    exp.Mod: "%",
    exp.DPipe: "||",
    exp.EQ: "=",
    exp.NEQ: "<>",
    exp.LT: "<",
    exp.LTE: "<=",
    exp.GT: ">",
    exp.GTE: ">=",
    exp.NullSafeEQ: "is_not_distinct_from",
    exp.NullSafeNEQ: "is_distinct_from",
}


class ExpressionBinder:
    """Binds the expressions of one query block, against the scope of its FROM clause."""

    def __init__(
        self, statement: Statement, scope: Scope, named_windows: Sequence[exp.Expr] = ()
    ) -> None:
        self.statement = statement
        self.scope = scope
        self.grouping = Grouping(statement)
        self.windows = Windows(statement, named_windows)
        self.prefers_aliases = False
        """In HAVING an alias comes before a column, unless that is a key or is in an aggregate."""
        self.find_alias: Callable[[str], Expr | None] = lambda name: None
        """Looks among the select list's aliases, for a name that no column has."""

    def bind(self, node: exp.Expr) -> Expr:
        try:
            node = without_parentheses(node)
            handler = _HANDLERS.get(type(node))
            if handler is None:
                raise unsupported(node)
            return handler(self, node)
        except PlanError as error:
            raise self.statement.locate(error, node) from None

    def predicate(self, node: exp.Expr) -> Expr:
        try:
            return build.predicate(self.bind(node))
        except PlanError as error:
            raise self.statement.locate(error, node) from None

    def plain_predicate(self, node: exp.Expr, clause: str) -> Expr:
        """A condition on single rows."""
        predicate = self.predicate(node)
        try:
            self.require_plain(predicate, clause)
        except PlanError as error:
            raise self.statement.locate(error, node) from None
        return predicate

    def require_plain(self, expr: Expr, place: str) -> None:
        if self.grouping.is_aggregated(expr):
            raise GroupingError(f"an aggregate is not allowed in {place}")
        if self.windows.is_windowed(expr):
            raise GroupingError(f"a window function is not allowed in {place}")

    def constant(self, node: exp.Expr, what: str, as_type: pa.DataType | None = None) -> Literal:
        try:
            expr = self.bind(node)
            if expr.volatile or expr.columns:
                raise UnsupportedError(f"{what} is supported only as a constant")
            return evaluate_constant(expr if as_type is None else build.cast(expr, as_type))
        except ExecutionError as error:
            raise self.statement.locate(PlanError(f"invalid {what}: {error}"), node) from None
        except PlanError as error:
            raise self.statement.locate(error, node) from None

    def _column(self, node: exp.Column) -> Expr:
        if type(node.this) is exp.Star:
            return self._star(node)
        return self._named(identifier(node.this), qualifier_of(node))

    def _named(self, name: str, qualifier: TableReference | None) -> Expr:
        position = self.scope.find(name, qualifier)
        may_be_alias = qualifier is None and (position is None or self._yields_to_alias(position))
        if may_be_alias and (aliased := self.find_alias(name)) is not None:
            return aliased
        if position is not None:
            return self.scope.ref(position)
        if qualifier is not None and self.scope.matches(qualifier.table):
            raise UnsupportedError("access to the fields of a struct is not supported")
        raise self.scope.not_found(name, qualifier)

    def _yields_to_alias(self, position: int) -> bool:
        grouping = self.grouping
        return (
            self.prefers_aliases
            and not grouping.depth
            and self.scope.ids[position] not in grouping.keys
        )

    def _star(self, node: exp.Expr) -> Expr:
        raise UnsupportedError("* is not supported inside an expression")

    def _literal(self, node: exp.Literal) -> Expr:
        return build.literal(node.this) if node.args["is_string"] else build.number(node.this)

    def _parameter(self, node: exp.Expr) -> Expr:
        return self.statement.parameter(node.name)

    def _negate(self, node: exp.Neg) -> Expr:
        operand = node.this
        # The least integer of a type has no positive twin.
        if type(operand) is exp.Literal and not operand.args["is_string"]:
            return build.number(f"-{operand.this}")
        return build.call("negate", self.bind(operand))

    def _operator(self, node: exp.Expr) -> Expr:
        """Loops down the left operands: a long sum is a tree as deep as it is long."""
        chain = []
        while type(node) in _OPERATORS:
            chain.append(node)
            node = without_parentheses(node.this)
        result = self.bind(node)
        for link in reversed(chain):
            result = build.call(_OPERATORS[type(link)], result, self.bind(link.expression))
        return result

    def _connective(self, node: exp.Connector) -> Expr:
        operands = []
        pending: list[exp.Expr] = [node]
        while pending:
            operand = without_parentheses(pending.pop())
            if type(operand) is type(node):
                pending += (operand.expression, operand.this)
            else:
                operands.append(self.predicate(operand))
        return build.conjoin(operands) if type(node) is exp.And else build.disjoin(operands)

    def _not(self, node: exp.Not) -> Expr:
        if type(node.this) is exp.Is:
            return self._is(node.this, negated=True)
        return _negated(self.predicate(node.this))

    def _is(self, node: exp.Is, negated: bool = False) -> Expr:
        negated ^= bool(node.args.get("negate"))
        allow_only(node, ("this", "expression", "negate"))
        operand, tested = self.bind(node.this), node.expression
        if type(tested) is exp.Null:
            return build.call("is_not_null" if negated else "is_null", operand)
        if type(tested) is exp.Boolean:
            truth = build.cast(operand, BOOLEAN)
            result = build.call("is_not_distinct_from", truth, self.bind(tested))
        else:
            raise UnsupportedError("IS is supported only with NULL, TRUE, FALSE and DISTINCT FROM")
        return _negated(result) if negated else result

    def _between(self, node: exp.Between) -> Expr:
        allow_only(node, ("this", "low", "high"))
        operand, low, high = (self.bind(node.args[key]) for key in ("this", "low", "high"))
        return build.conjoin([build.call(">=", operand, low), build.call("<=", operand, high)])

    def _in(self, node: exp.In) -> Expr:
        allow_only(node, ("this", "expressions"))
        if not node.expressions:
            raise UnsupportedError("IN is not supported with an empty list")
        return build.in_list(self.bind(node.this), [self.bind(each) for each in node.expressions])

    def _case(self, node: exp.Case) -> Expr:
        subject = self._optional(node.this)
        branches = []
        for branch in node.args["ifs"]:
            if subject is None:
                condition = self.predicate(branch.this)
            else:
                condition = build.call("=", subject, self.bind(branch.this))
            branches.append((condition, self.bind(branch.args["true"])))
        return build.case(branches, self._optional(node.args.get("default")))

    def _if(self, node: exp.If) -> Expr:
        branch = self.predicate(node.this), self.bind(node.args["true"])
        return build.case([branch], self._optional(node.args.get("false")))

    def _cast(self, node: exp.Cast) -> Expr:
        allow_only(node, ("this", "to", "safe", "requires_string"))
        lenient = type(node) is exp.TryCast
        return build.cast(self.bind(node.this), arrow_type(node.to), null_on_error=lenient)

    def _optional(self, node: exp.Expr | None) -> Expr | None:
        return None if node is None else self.bind(node)


def _negated(predicate: Expr) -> Expr:
    return build.call("not", predicate)


_HANDLERS: dict[type[exp.Expr], Callable[[ExpressionBinder, Any], Expr]] = {
    **dict.fromkeys(_OPERATORS, ExpressionBinder._operator),
    **dict.fromkeys((*SPECIAL_CALLS, exp.Anonymous, exp.Filter, exp.IgnoreNulls), bind_call),
    **temporal_syntax.HANDLERS,
    **function_syntax.HANDLERS,
    exp.And: ExpressionBinder._connective,
    exp.Between: ExpressionBinder._between,
    exp.Boolean: lambda _, node: TRUE if node.this else FALSE,
    exp.ByteString: lambda _, node: build.literal(node.this),
    exp.Case: ExpressionBinder._case,
    exp.Cast: ExpressionBinder._cast,
    exp.Column: ExpressionBinder._column,
    exp.If: ExpressionBinder._if,
    exp.In: ExpressionBinder._in,
    exp.Is: ExpressionBinder._is,
    exp.Literal: ExpressionBinder._literal,
    exp.Neg: ExpressionBinder._negate,
    exp.Not: ExpressionBinder._not,
    exp.Null: lambda _, node: NULL,
    exp.Or: ExpressionBinder._connective,
    exp.Parameter: ExpressionBinder._parameter,
    exp.Placeholder: ExpressionBinder._parameter,
    exp.RawString: lambda _, node: build.literal(node.this),
    exp.Star: ExpressionBinder._star,
    exp.TryCast: ExpressionBinder._cast,
    exp.Window: lambda binder, node: binder.windows.bind(node, binder),
}
