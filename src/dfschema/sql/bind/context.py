"""Where a query or an expression stands. These values never change, and are passed down."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from types import MappingProxyType
from typing import Any, NamedTuple, TypeAlias

import pyarrow as pa

from dfschema._runs import ColumnList, ColumnSet
from dfschema.catalog.catalog import View
from dfschema.errors import ExecutionError, PlanError, TypeMismatchError, UnsupportedError
from dfschema.expr import build
from dfschema.expr.defined import Body, defined_call
from dfschema.expr.evaluate import evaluate_constant
from dfschema.expr.nodes import NULL, ColumnRef, Expr, Literal
from dfschema.expr.templates import member, sliced
from dfschema.functions.window.registry import WINDOW_FUNCTIONS
from dfschema.logical.ids import ColumnIds
from dfschema.logical.nodes import Reuse
from dfschema.schema import DFSchema
from dfschema.sql.bind.opaque import (
    Bound,
    is_aggregate,
    is_unknown,
    may_be_valid,
    opaque,
    operands,
    reads_unknown,
)
from dfschema.sql.bind.query_block import QueryBlock
from dfschema.sql.bind.scope import OuterScope, Relation, Scope
from dfschema.sql.bind.statement import UNKNOWN, Statement
from dfschema.sql.bind.unsupported import unsupported
from dfschema.sql.syntax import tree
from dfschema.text import fold_case, quoted
from dfschema.types import BOOLEAN, is_boolean, is_numeric, is_string

Binders: TypeAlias = Mapping[type[tree.Node], Callable[[Any, Any], Any]]
_GROUP = re.compile(r"(?<!\\)\((?!\?)")


class ByRecord(tree.Node):
    """Among the binders, the key of the one that comes first for an expression of a dialect."""


@dataclass(slots=True)
class Shared:
    """A CTE or a view, which is bound once however often it is read."""

    relation: Relation
    name: str = ""
    is_read: bool = False

    def read(self, ids: ColumnIds) -> Relation:
        """The first reader keeps the ids, so that if it is the only one the plan can be inlined."""
        plan, scope = self.relation.plan, self.relation.scope
        source = ColumnSet(scope.ids)
        if not self.is_read:
            self.is_read = True
            return Relation(Reuse(plan, source, source, self.name), scope)
        columns = ids.take(len(source))

        def renumbered(old: ColumnList) -> ColumnList:
            return columns.take(source.positions_of(old))

        hidden = ColumnSet(renumbered(scope.hidden))
        scope = Scope(scope.schema, renumbered(scope.ids), hidden, scope.unknown)
        return Relation(Reuse(plan, source, columns, self.name), scope)


class Context(NamedTuple):
    """What a query or a table can see."""

    statement: Statement
    binders: Binders
    """What binds each kind of node: a query to a `Relation`, and an expression to an `Expr`."""
    views: dict[View, Shared | None]
    """The views that the statement has read. None marks one that is being bound."""
    ctes: tuple[Mapping[str, Shared], ...] = ()
    """The CTEs of each enclosing WITH, the nearest first."""
    outer: tuple[OuterScope, ...] = ()
    """The scopes of the enclosing queries, the nearest first."""

    def bind(self, node: tree.Node) -> Relation:
        """In a check, a query that is wrong has columns of which nothing is known."""
        try:
            binder = self.binders.get(type(node))
            if binder is None:
                raise unsupported(node)
            relation: Relation = binder(self, node)
        except PlanError as error:
            self.statement.report(error, node)
            return Relation.unknown()
        return relation

    def inside(self, *scopes: OuterScope) -> "Context":
        return self._replace(outer=(*scopes, *self.outer))

    def clause(self, scope: Scope) -> "Clause":
        """For expressions over `scope`, in a query block of their own."""
        return Clause(self.statement, self, scope, QueryBlock(self.statement))


class Selected(NamedTuple):
    """What varies from column to column in the expression that is being bound."""

    values: Mapping[tree.Node, Expr]
    """For each `COLUMNS(…)`, or each name that varies in a repeat: a slot, or one column."""
    subqueries: dict[int, Expr]
    """They are the same for every column, and so are bound and computed once."""
    places: ColumnSet = ColumnSet()
    """Which they are among the columns of `row`."""
    row: "SelectedRow | None" = None
    is_in_row: bool = False
    """Whether the expression is an argument of a function OVER ROW."""

    def at(self, numbers: ColumnSet) -> "Selected":
        """For only some of its columns."""
        values = {node: sliced(value, numbers) for node, value in self.values.items()}
        return self._replace(values=values, places=ColumnSet(self.places.take(numbers)))

    def each(self) -> Iterator["Selected"]:
        return (self.at(ColumnSet([number])) for number in range(len(self.places)))


class SelectedRow(NamedTuple):
    """All the columns of an expression's selectors."""

    fields: dict[tree.Node, DFSchema]
    """Those of each selector, the first selector's first."""
    parts: list[Selected]
    """One for each combination of types."""


def _no_alias(name: str) -> None:
    return None


class Clause(NamedTuple):
    """What an expression can see, and the block that collects its aggregates and subqueries."""

    statement: Statement
    context: Context
    scope: Scope
    block: QueryBlock
    find_alias: Callable[[str], Expr | None] = _no_alias
    """Looks among the select list's aliases, for a name that no column has."""
    prefers_aliases: str = ""
    """The clause, if in it an alias comes before a column that is not in an aggregate."""
    find_output: Callable[[str], Expr | None] = _no_alias
    """Looks among the outputs, for a name that several columns have."""
    selected: Selected | None = None
    variables: Mapping[str, Expr] = MappingProxyType({})
    """The parameters of the enclosing lambdas, by their names in lower case."""
    is_translated: bool = False
    """Whether it is inside sqlglot's translation of a function."""

    def bind(self, node: tree.Expression) -> Expr:
        statement = self.statement
        try:
            binder = self.context.binders.get(type(node))
            if binder is None:
                raise unsupported(node)
            own = statement.origin.by_record and self.context.binders[ByRecord](self, node)
            expr: Expr = own or binder(self, node)
        except PlanError as error:
            expr = self.recover(error, node)
        if not statement.is_check:
            return expr
        has_own_type = is_boolean(expr.type) or isinstance(node, tree.Cast | tree.Subquery)
        if not (has_own_type or is_unknown(expr)) and reads_unknown(statement, node):
            expr = opaque([expr])
        statement.bound[node] = expr
        return expr

    def bind_all(self, nodes: Iterable[tree.Expression]) -> list[Expr]:
        return [self.bind(each) for each in nodes]

    def predicate(self, node: tree.Expression) -> Expr:
        expr = self.bind(node)
        try:
            if self.statement.origin.by_record and is_string(expr.type):
                refusal = UnsupportedError("text as a condition is not supported")
                body = Body(
                    Literal(None, BOOLEAN),
                    (expr,),
                    self.statement.origin.rules.name,
                    "{0}",
                    refusal,
                )
                return defined_call("condition", body, [expr], None)
            return build.predicate(expr)
        except PlanError as error:
            return build.predicate(self.recover(error, Bound(expr).at(node), [expr]))

    def plain(self, expr: Expr, node: tree.Node, place: str) -> Expr:
        """`expr`, which must be computed from single rows."""
        try:
            self.block.require_plain(expr, place)
        except PlanError as error:
            self.statement.report(error, node)
        return expr

    def constant(
        self, node: tree.Expression, what: str, as_type: pa.DataType | None = None
    ) -> Literal:
        try:
            if is_unknown(expr := self.bind(node)):
                return Literal(None, as_type or NULL.type)
            if expr.volatile or expr.columns or expr.correlated:
                raise UnsupportedError(f"{what} is supported only as a constant")
            return evaluate_constant(expr if as_type is None else build.cast(expr, as_type))
        except ExecutionError as error:
            raise self.statement.locate(PlanError(f"invalid {what}: {error}"), node) from None
        except PlanError as error:
            raise self.statement.locate(error, node) from None

    def subquery(self, node: tree.Query) -> Relation:
        around = OuterScope(self.scope, self.find_alias, self.block.add_aggregate)
        return self.context.inside(around).bind(node)

    def outside_lambdas(self) -> "Clause":
        """For the arguments of what an operator computes, which sees no lambda's parameters."""
        return self._replace(variables={}) if self.variables else self

    def recover(self, error: PlanError, node: tree.Node, args: list[Expr] | None = None) -> Expr:
        """Raises. A check goes on: with an opaque value, or with UNKNOWN if `node` is wrong."""
        statement = self.statement
        if self.selected is not None and error.line is None and any(selectors(self, node)):
            blame(error, member(next(iter(self.selected.values.values())), 0))
        if not statement.is_check:
            statement.report(error, node)
        is_about_types = isinstance(error, TypeMismatchError | UnsupportedError)
        if args is None:
            is_row = type(node) is tree.Call and is_over_row(self, node)
            args = [] if is_row else self.bind_operands(node)
        has_unknown_type = any(map(is_unknown, args)) or reads_unknown(statement, node)
        is_excused = is_about_types and (has_unknown_type or self.is_translated)
        if not (is_excused or may_be_valid(error, node, args, statement)):
            statement.report(error, node)
            return UNKNOWN
        if type(node) is not tree.Call or any(type(each) is Bound for each in node.args):
            return opaque(args)
        value = opaque(args, node.name)
        if is_over_row(self, node) or (node.over is None and not is_aggregate(statement, node)):
            return value
        # Any aggregate will do, to group its arguments and to keep their lineage.
        stand_in = tree.Call("first", [Bound(value).at(node)], filter=node.filter, over=node.over)
        stand_in.order_by = node.order_by
        return self.bind(stand_in.at(node))

    def bind_operands(self, node: tree.Node) -> list[Expr]:
        """In a check, those of an expression that has no meaning itself. None is bound twice."""
        args = []
        for each in operands(node):
            function = tree.as_lambda(each) if type(node) is tree.Call else None
            if function is not None and not isinstance(function.body, tree.String | tree.Number):
                variables = dict.fromkeys(map(fold_case, function.parameters), opaque([]))
                inside = self._replace(variables={**self.variables, **variables})
                args.append(inside.bind(function.body))
            else:
                args.append(self.statement.bound.get(each) or self.bind(each))
        return args


def is_over_row(clause: Clause, node: tree.Call) -> bool:
    """A window that is named `row` comes first."""
    window = node.over
    if window is None or window.base is None or fold_case(window.base) != "row":
        return False
    is_bare = not (window.partition_by or window.order_by or window.frame)
    return is_bare and not clause.block.windows.is_named("row")


def selectors(clause: Clause, node: tree.Node) -> Iterator[tree.Columns]:
    """Each `COLUMNS(…)` that repeats `node`.

    One in a subquery, a FILTER, an UNPACK or an aggregate OVER ROW repeats only that.
    """
    apart: set[tree.Node | None] = set()

    def enters(each: tree.Node) -> bool:
        if type(each) is tree.Call:
            if is_over_row(clause, each) and each.name not in WINDOW_FUNCTIONS:
                return False
            if not _has_paired_filter(each):
                apart.add(each.filter)
        return each not in apart and not isinstance(each, tree.Columns | tree.Query | tree.Unpack)

    return (e for e in tree.walk(node, enters) if type(e) is tree.Columns and e not in apart)


def _has_paired_filter(call: tree.Call) -> bool:
    """Whether its FILTER and its arguments have different patterns, each with a group."""

    def patterns(nodes: Iterable[tree.Node]) -> set[str]:
        found = (e for node in nodes for e in tree.walk(node) if type(e) is tree.Columns)
        texts = (getattr(each.args[0], "value", "") for each in found)
        return {each if _GROUP.search(str(each)) else "" for each in texts}

    own = patterns([call.filter]) if call.filter else set()
    return bool(own) and all(given := patterns(call.args)) and all(own) and bool(given - own)


def blame(error: PlanError, column: Expr) -> PlanError:
    """Tells an error of types which column it arose for, since the query does not name it."""
    if isinstance(error, TypeMismatchError | UnsupportedError) and type(column) is ColumnRef:
        message = f"{error.message}, for column {quoted(column.name)}"
        hint = ": COLUMNS(…, type := 'numeric') selects by type"
        error.args = (message if is_numeric(column.type) else message + hint,)
    return error
