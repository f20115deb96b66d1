"""Binds statements, queries and FROM clauses."""

from collections import ChainMap
from typing import TypeAlias

from sqlglot import exp

from dfschema.errors import PlanError, SQLSyntaxError, UnsupportedError
from dfschema.logical.nodes import OneRow, Output, Scan
from dfschema.sources.catalog import Catalog, fold_case
from dfschema.sql.parser import Parser
from dfschema.sql.scope import EMPTY_SCOPE, Relation, Scope
from dfschema.sql.select import bind_select
from dfschema.sql.statement import Parameters, Statement, by_name
from dfschema.sql.syntax import allow_only, identifier, too_deep, unsupported
from dfschema.text import quoted

Ctes: TypeAlias = ChainMap[str, Relation]

_MODIFIERS = ("with_", "order", "limit", "offset")
_SELECT_CLAUSES = frozenset({"expressions", "from_", "where", *_MODIFIERS})


def bind(text: str, parser: Parser, catalog: Catalog, parameters: Parameters | None) -> Output:
    if not isinstance(text, str):
        raise PlanError(f"SQL must be a string, not {type(text).__name__}")
    nodes = parser.parse(text)
    if not nodes:
        raise SQLSyntaxError("the SQL text has no statement").at(1, 1)
    if len(nodes) > 1:
        raise UnsupportedError("several statements in one text are not supported").at(1, 1)
    statement = Statement(text, catalog, by_name(parameters))
    try:
        if isinstance(nodes[0], exp.Condition | exp.Alias) and not isinstance(nodes[0], exp.Query):
            raise SQLSyntaxError("syntax error: expected a query")
        relation = QueryBinder(statement).query(nodes[0], ChainMap())
    except RecursionError:
        raise too_deep().at(1, 1) from None
    except PlanError as error:
        raise error.at(1, 1) from None
    return Output(relation.plan, relation.scope.ids, relation.scope.schema)


class QueryBinder:
    def __init__(self, statement: Statement) -> None:
        self._statement = statement

    def query(self, node: exp.Expr, ctes: Ctes) -> Relation:
        try:
            if clause := node.args.get("with_"):
                ctes = self._with(clause, ctes)
            if type(node) is exp.Select:
                allow_only(node, _SELECT_CLAUSES)
                clause = node.args.get("from_")
                source = (
                    self._table(clause.this, ctes) if clause else Relation(OneRow(), EMPTY_SCOPE)
                )
                return bind_select(self._statement, node, node.expressions, source)
            if type(node) is exp.Subquery:
                allow_only(node, ("this", "alias", *_MODIFIERS))
                inner = self.query(node.this, ctes)
                if any(map(node.args.get, _MODIFIERS)):
                    return bind_select(self._statement, node, [exp.Star()], inner)
                return inner
            raise unsupported(node)
        except PlanError as error:
            raise self._statement.locate(error, node) from None

    def _with(self, clause: exp.Expr, outer: Ctes) -> Ctes:
        allow_only(clause, ("expressions",))
        ctes = outer.new_child()
        for cte in clause.expressions:
            allow_only(cte, ("this", "alias", "materialized"))
            name = cte.alias
            if fold_case(name) in ctes.maps[0]:
                error = PlanError(f"WITH defines {quoted(name)} twice")
                raise self._statement.locate(error, cte)
            ctes[fold_case(name)] = self._aliased(self.query(cte.this, ctes), cte)
        return ctes

    def _table(self, node: exp.Expr, ctes: Ctes) -> Relation:
        try:
            if type(node) is exp.Table:
                return self._aliased(self._named_table(node, ctes), node)
            return self._aliased(self.query(node, ctes), node, default="unnamed_subquery")
        except PlanError as error:
            raise self._statement.locate(error, node) from None

    def _named_table(self, node: exp.Table, ctes: Ctes) -> Relation:
        allow_only(node, ("this", "alias", "db", "catalog"))
        if type(node.this) is not exp.Identifier:
            raise UnsupportedError("table functions are not supported")
        name = identifier(node.this)
        if node.args.get("db"):
            # Tables live in one namespace, so `s.t` is the table registered as "s.t".
            dotted = ".".join(map(identifier, node.parts))
            return self._scan(dotted, name)
        return ctes.get(fold_case(name)) or self._scan(name, None)

    def _scan(self, name: str, alias: str | None) -> Relation:
        table = self._statement.catalog.lookup(name)
        ids = self._statement.ids.take(len(table.schema))
        scope = Scope(table.schema, ids)
        return Relation(Scan(table, ids, ids), scope.aliased(alias, []) if alias else scope)

    def _aliased(self, relation: Relation, node: exp.Expr, default: str = "") -> Relation:
        alias = node.args.get("alias")
        if not alias and not default:
            return relation
        columns = [identifier(column) for column in alias.columns] if alias else []
        return Relation(relation.plan, relation.scope.aliased(node.alias or default, columns))
