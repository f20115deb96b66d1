"""Binds statements, queries and FROM clauses."""

from collections import ChainMap
from dataclasses import dataclass
from functools import reduce
from typing import TypeAlias

from sqlglot import exp

from dfschema._runs import ColumnSet
from dfschema.errors import PlanError, SQLSyntaxError, UnsupportedError
from dfschema.logical.nodes import OneRow, Output, Reuse, Scan
from dfschema.sources.catalog import Catalog, fold_case
from dfschema.sql.joins import bind_join, cross_join, is_comma
from dfschema.sql.parser import Parser
from dfschema.sql.scope import EMPTY_SCOPE, Relation, Scope
from dfschema.sql.select import SELECT_CLAUSES, bind_select
from dfschema.sql.set_operations import union_all
from dfschema.sql.statement import Parameters, Statement, by_name
from dfschema.sql.syntax import allow_only, identifier, too_deep, unsupported
from dfschema.text import quoted


@dataclass(slots=True)
class Cte:
    relation: Relation
    is_read: bool = False


Ctes: TypeAlias = ChainMap[str, Cte]

_MODIFIERS = ("order", "limit", "offset")
_SELECT_PARTS = SELECT_CLAUSES | {"with_", "from_", "joins", *_MODIFIERS}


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
        statement.check_parameters_used()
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
                allow_only(node, _SELECT_PARTS)
                source = Relation(OneRow(), EMPTY_SCOPE)
                if clause := node.args.get("from_"):
                    source = self._joined(self._table(clause.this, ctes), node, ctes)
                elif node.args.get("joins"):
                    raise SQLSyntaxError("syntax error: JOIN without FROM")
                return bind_select(self._statement, node, node.expressions, source)
            if type(node) is exp.Subquery:
                allow_only(node, ("this", "alias", "joins", "with_", *_MODIFIERS))
                if type(node.this) is exp.Select and not any(map(node.this.args.get, _MODIFIERS)):
                    # In `(SELECT a FROM t) ORDER BY b`, the parentheses hide no column.
                    for key in filter(node.args.get, _MODIFIERS):
                        node.this.set(key, node.args.pop(key))
                inner = self.query(node.this, ctes)
            elif type(node) is exp.Union:
                inner = self._union(node, ctes)
            else:
                raise unsupported(node)
            if any(map(node.args.get, _MODIFIERS)):
                return bind_select(self._statement, node, [exp.Star()], inner)
            return inner
        except PlanError as error:
            raise self._statement.locate(error, node) from None

    def _union(self, node: exp.Expr, ctes: Ctes) -> Relation:
        """Loops down the left branches: a long union is a tree as deep as it is long."""
        allow_only(node, ("this", "expression", "with_", *_MODIFIERS))
        branches = [node.expression]
        left = node.this
        while type(left) is exp.Union and not any(map(left.args.get, ("with_", *_MODIFIERS))):
            allow_only(left, ("this", "expression"))
            branches.append(left.expression)
            left = left.this
        bound = [self.query(branch, ctes) for branch in (left, *reversed(branches))]
        return union_all(bound, self._statement.ids)

    def _with(self, clause: exp.Expr, outer: Ctes) -> Ctes:
        allow_only(clause, ("expressions",))
        ctes = outer.new_child()
        for cte in clause.expressions:
            allow_only(cte, ("this", "alias", "materialized"))
            name = cte.alias
            if fold_case(name) in ctes.maps[0]:
                error = PlanError(f"WITH defines {quoted(name)} twice")
                raise self._statement.locate(error, cte)
            ctes[fold_case(name)] = Cte(self._aliased(self.query(cte.this, ctes), cte))
        return ctes

    def _joined(self, first: Relation, node: exp.Expr, ctes: Ctes) -> Relation:
        """`first` with the joins of `node`. A comma binds less tightly than any JOIN."""
        items = [first]
        for join in node.args.get("joins") or ():
            right = self._table(join.this, ctes)
            if is_comma(join):
                items.append(right)
                continue
            try:
                items[-1] = bind_join(self._statement, join, items[-1], right)
            except PlanError as error:
                raise self._statement.locate(error, join) from None
        return reduce(cross_join, items)

    def _table(self, node: exp.Expr, ctes: Ctes) -> Relation:
        try:
            if type(node) is exp.Table:
                relation = self._aliased(self._named_table(node, ctes), node)
            elif type(node) is exp.Subquery and _is_from_item(node.this):
                allow_only(node, ("this", "alias", "joins"))
                relation = self._aliased(self._table(node.this, ctes), node)
            else:
                relation = self._aliased(self.query(node, ctes), node, default="unnamed_subquery")
            return self._joined(relation, node, ctes)
        except PlanError as error:
            raise self._statement.locate(error, node) from None

    def _named_table(self, node: exp.Table, ctes: Ctes) -> Relation:
        allow_only(node, ("this", "alias", "db", "catalog", "joins"))
        if type(node.this) is not exp.Identifier:
            raise UnsupportedError("table functions are not supported")
        name = identifier(node.this)
        if node.args.get("db"):
            # Tables live in one namespace, so `s.t` is the table registered as "s.t".
            return self._scan(".".join(map(identifier, node.parts)), alias=name)
        cte = ctes.get(fold_case(name))
        return self._scan(name) if cte is None else self._read(cte)

    def _scan(self, name: str, alias: str | None = None) -> Relation:
        table = self._statement.catalog.lookup(name)
        ids = self._statement.ids.take(len(table.schema))
        scope = Scope(table.schema, ids)
        return Relation(Scan(table, ids, ids), scope.aliased(alias, []) if alias else scope)

    def _read(self, cte: Cte) -> Relation:
        """The first reader keeps the ids, so that if it is the only one the CTE can be inlined."""
        plan, scope = cte.relation.plan, cte.relation.scope
        source = ColumnSet(scope.ids)
        columns = self._statement.ids.take(len(source)) if cte.is_read else source
        cte.is_read = True
        ids = columns.take(source.positions_of(scope.ids))
        return Relation(Reuse(plan, source, columns), Scope(scope.schema, ids))

    def _aliased(self, relation: Relation, node: exp.Expr, default: str = "") -> Relation:
        alias = node.args.get("alias")
        if not alias and not default:
            return relation
        columns = [identifier(column) for column in alias.columns] if alias else []
        if type(node) is exp.CTE:
            # As in DuckDB, a CTE may list more names than it has columns.
            del columns[len(relation.scope.ids) :]
        return Relation(relation.plan, relation.scope.aliased(node.alias or default, columns))


def _is_from_item(node: exp.Expr) -> bool:
    """Whether parentheses around `node` hold tables and joins, and not a query."""
    while type(node) is exp.Subquery and not (node.args.get("joins") or node.args.get("alias")):
        node = node.this
    return type(node) in (exp.Table, exp.Subquery)
