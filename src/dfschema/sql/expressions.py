"""Binds scalar expressions."""

from collections.abc import Callable, Iterator, Sequence
from functools import reduce
from typing import TYPE_CHECKING, Any

import pyarrow as pa
from sqlglot import exp

from dfschema._runs import ColumnSet
from dfschema.errors import (
    ExecutionError,
    GroupingError,
    PlanError,
    TypeMismatchError,
    UnsupportedError,
)
from dfschema.expr import build
from dfschema.expr.display import output_name
from dfschema.expr.evaluate import evaluate_constant
from dfschema.expr.nodes import (
    BOOLEAN,
    FALSE,
    NULL,
    TRUE,
    ColumnRef,
    Expr,
    Literal,
    OuterRef,
    Spelling,
)
from dfschema.schema import TableReference
from dfschema.sql import function_syntax, temporal_syntax
from dfschema.sql.calls import SPECIAL_CALLS, bind_call
from dfschema.sql.expansion import Expansion, blame
from dfschema.sql.grouping import Grouping
from dfschema.sql.scope import Enclosing, Relation, Scope
from dfschema.sql.selection import is_columns
from dfschema.sql.statement import Consequence
from dfschema.sql.subqueries import Subqueries
from dfschema.sql.syntax import (
    allow_only,
    identifier,
    qualifier_of,
    unsupported,
    without_parentheses,
)
from dfschema.sql.types import arrow_type
from dfschema.sql.windows import Windows
from dfschema.tree.walk import transform

if TYPE_CHECKING:
    from dfschema.sql.binder import QueryBinder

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
        self, queries: "QueryBinder", scope: Scope, named_windows: Sequence[exp.Expr] = ()
    ) -> None:
        self.queries = queries
        statement = self.statement = queries.statement
        self.subqueries = Subqueries(self)
        self.expansion = Expansion(self)
        self.scope = scope
        self.grouping = Grouping(statement)
        self.windows = Windows(statement, named_windows)
        self.prefers_aliases = False
        """In HAVING an alias comes before a column, unless that is a key or is in an aggregate."""
        self.find_alias: Callable[[str], Expr | None] = lambda name: None
        """Looks among the select list's aliases, for a name that no column has."""

    def bind(self, node: exp.Expr) -> Expr:
        faults = self.statement.faults
        try:
            node = without_parentheses(node)
            handler = _HANDLERS.get(type(node))
            if handler is None:
                raise unsupported(node)
            return handler(self, node)
        except PlanError as error:
            return self._stand_in(error, node, faults)

    def _stand_in(self, error: PlanError, node: exp.Expr, faults_before: int) -> Expr:
        """Raises. A check goes on with NULL, which goes with any type, and blames no type on it."""
        column = self.expansion.column
        if column is not None and error.line is None and any(map(is_columns, node.walk())):
            blame(error, column)
        has_stand_in = self.statement.faults > faults_before
        is_about_types = isinstance(error, TypeMismatchError | UnsupportedError)
        self.statement.report(Consequence() if has_stand_in and is_about_types else error, node)
        return NULL

    def predicate(self, node: exp.Expr) -> Expr:
        faults = self.statement.faults
        try:
            return build.predicate(self.bind(node))
        except PlanError as error:
            return build.predicate(self._stand_in(error, node, faults))

    def plain_predicate(self, node: exp.Expr, clause: str) -> Expr:
        """A condition on single rows."""
        predicate = self.condition(node) if clause == "WHERE" else self.predicate(node)
        try:
            self.require_plain(predicate, clause)
        except PlanError as error:
            self.statement.report(error, node)
        return predicate

    def condition(self, node: exp.Expr) -> Expr:
        """That of a WHERE, in which a term with COLUMNS must hold of each of them."""
        terms = _operands(node, exp.And)
        return build.conjoin(
            e for term in terms for e in self.expansion.apart(term, self.predicate)
        )

    def require_plain(self, expr: Expr, place: str) -> None:
        if self.grouping.is_aggregated(expr):
            raise GroupingError(f"an aggregate is not allowed in {place}")
        if self.windows.is_windowed(expr):
            raise GroupingError(f"a window function is not allowed in {place}")

    def derive(self, column: ColumnRef, operand: Expr) -> None:
        """Notes that `column` can be computed no earlier than `operand`."""
        if self.grouping.is_aggregated(operand):
            self.grouping.results.add(column.id)
        if self.windows.is_windowed(operand):
            self.windows.results.add(column.id)

    def name_of(self, expr: Expr) -> str:
        """Its default name, in which an aggregate is spelled out, and not quoted as a column is."""

        def spelled(each: Expr) -> Expr:
            if type(each) is ColumnRef and any(each.id in ids for ids in results):
                return Spelling(each.name, each.type)
            return each

        results = self.grouping.results, self.windows.results
        return output_name(transform(expr, spelled) if expr.children and any(results) else expr)

    def constant(self, node: exp.Expr, what: str, as_type: pa.DataType | None = None) -> Literal:
        try:
            expr = self.bind(node)
            if expr.volatile or expr.columns or expr.correlated:
                raise UnsupportedError(f"{what} is supported only as a constant")
            return evaluate_constant(expr if as_type is None else build.cast(expr, as_type))
        except ExecutionError as error:
            raise self.statement.locate(PlanError(f"invalid {what}: {error}"), node) from None
        except PlanError as error:
            raise self.statement.locate(error, node) from None

    def _column(self, node: exp.Column) -> Expr:
        if type(node.this) is exp.Star:
            return self._star(node)
        name, qualifier = identifier(node.this), qualifier_of(node)
        if (found := self._named(name, qualifier)) is not None:
            return found
        # In `a.b.c`, the longest prefix that names a column does, and the rest are its fields.
        parts = list(map(identifier, node.parts))
        for size in range(len(parts) - 1, 0, -1):
            table = TableReference(*reversed(parts[: size - 1])) if size > 1 else None
            found = self._named(parts[size - 1], table)
            if found is not None and pa.types.is_struct(found.type):
                return reduce(_field, parts[size:], found)
        if any(each.scope.may_have(qualifier) for each in self.queries.outer):
            raise Consequence
        raise self.scope.not_found(name, qualifier)

    def _named(self, name: str, qualifier: TableReference | None) -> Expr | None:
        position = self.scope.find(name, qualifier)
        may_be_alias = qualifier is None and (position is None or self._yields_to_alias(position))
        if may_be_alias and (aliased := self.find_alias(name)) is not None:
            return aliased
        if position is not None:
            return self.scope.ref(position)
        for scope, find_alias, is_lateral in self.queries.outer:
            if is_lateral and scope.matches(name, qualifier):
                raise UnsupportedError(
                    "LATERAL is not supported: this reads an earlier item of FROM"
                )
            if (position := scope.find(name, qualifier)) is not None:
                return _from_outside(scope.ref(position))
            if qualifier is None and (aliased := find_alias(name)) is not None:
                if not aliased.columns.issubset(ColumnSet(scope.ids)):
                    raise UnsupportedError(
                        "in a subquery, the alias of an aggregate or a window is not supported"
                    )
                return transform(aliased, _from_outside)
        return None

    def subquery(self, node: exp.Expr) -> Relation:
        return self.queries.inside(Enclosing(self.scope, self.find_alias)).query(node)

    def _dot(self, node: exp.Dot) -> Expr:
        if type(node.expression) is not exp.Identifier:
            raise UnsupportedError("only the name of a field is supported after a dot")
        return _field(self.bind(node.this), identifier(node.expression))

    def _bracket(self, node: exp.Bracket) -> Expr:
        subject, keys = self.bind(node.this), node.expressions
        if not (pa.types.is_struct(subject.type) and len(keys) == 1 and keys[0].is_string):
            raise UnsupportedError("a subscript is supported only as struct['field']")
        return _field(subject, keys[0].name)

    def _call(self, node: exp.Anonymous) -> Expr:
        name = node.name.lower()
        if name in ("grouping", "grouping_id"):
            return self.grouping.bind_indicator([self.bind(each) for each in node.expressions])
        if name == "columns":
            return self.expansion.current(node)
        if name == "unpack":
            raise PlanError("*COLUMNS and UNPACK belong among a function's arguments, or after IN")
        if name == "exists" and len(node.expressions) == 1:
            return self.subqueries.exists(node.expressions[0])
        return bind_call(self, node)

    def _yields_to_alias(self, position: int) -> bool:
        grouping = self.grouping
        return (
            self.prefers_aliases
            and not grouping.depth
            and self.scope.ids[position] not in grouping.keys
        )

    def _star(self, node: exp.Expr) -> Expr:
        raise UnsupportedError("* is not supported inside an expression: write COLUMNS(*)")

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
        if quantifier := _quantifier(node.expression):
            query = node.expression.expressions or [node.expression.this]
            if len(query) > 1 or not isinstance(query[0], exp.Query | exp.Values):
                raise UnsupportedError("ANY and ALL are supported only with a subquery")
            bind = self.subqueries.all if quantifier == "all" else self.subqueries.any
            return bind(_OPERATORS[type(node)], node.this, query[0])
        chain, faults = [], self.statement.faults
        while type(node) in _OPERATORS and not _quantifier(node.expression):
            chain.append(node)
            node = without_parentheses(node.this)
        result = self.bind(node)
        for link in reversed(chain):
            operand = self.bind(link.expression)
            try:
                result = build.call(_OPERATORS[type(link)], result, operand)
            except PlanError as error:
                result = self._stand_in(error, link, faults)
        return result

    def _connective(self, node: exp.Connector) -> Expr:
        operands = list(map(self.predicate, _operands(node, type(node))))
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
        allow_only(node, ("this", "expressions", "query"))
        listed = node.expressions
        is_values = len(listed) == 1 and type(listed[0]) is exp.Values
        if query := listed[0] if is_values else node.args.get("query"):
            return self.subqueries.any("=", node.this, query)
        if not node.expressions:
            raise UnsupportedError("IN is not supported with an empty list")
        return build.in_list(self.bind(node.this), self.expansion.arguments(listed))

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


def _operands(node: exp.Expr, connective: type[exp.Expr]) -> Iterator[exp.Expr]:
    pending = [node]
    while pending:
        operand = without_parentheses(pending.pop())
        if type(operand) is connective:
            pending += (operand.expression, operand.this)
        else:
            yield operand


def _from_outside(expr: Expr) -> Expr:
    return OuterRef(expr.id, expr.type, expr.name) if type(expr) is ColumnRef else expr


def _quantifier(node: exp.Expr) -> str | None:
    """sqlglot takes one for a function when its subquery starts with a parenthesis."""
    name = node.name.lower() if type(node) is exp.Anonymous else node.key
    return name if name in ("all", "any", "some") else None


def _field(struct: Expr, name: str) -> Expr:
    return build.call("struct_extract", struct, build.literal(name))


def _negated(predicate: Expr) -> Expr:
    return build.call("not", predicate)


_HANDLERS: dict[type[exp.Expr], Callable[[ExpressionBinder, Any], Expr]] = {
    **dict.fromkeys(_OPERATORS, ExpressionBinder._operator),
    **dict.fromkeys((*SPECIAL_CALLS, exp.Filter, exp.IgnoreNulls), bind_call),
    **function_syntax.HANDLERS,
    **temporal_syntax.HANDLERS,
    exp.And: ExpressionBinder._connective,
    exp.Anonymous: ExpressionBinder._call,
    exp.Between: ExpressionBinder._between,
    exp.Boolean: lambda _, node: TRUE if node.this else FALSE,
    exp.ByteString: lambda _, node: build.literal(node.this),
    exp.Bracket: ExpressionBinder._bracket,
    exp.Case: ExpressionBinder._case,
    exp.Cast: ExpressionBinder._cast,
    exp.Column: ExpressionBinder._column,
    exp.Dot: ExpressionBinder._dot,
    exp.Exists: lambda binder, node: binder.expansion.subquery(node.this, binder.subqueries.exists),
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
    exp.Subquery: lambda binder, node: binder.expansion.subquery(node, binder.subqueries.scalar),
    exp.TryCast: ExpressionBinder._cast,
    exp.Window: lambda binder, node: binder.windows.bind(node, binder),
}
