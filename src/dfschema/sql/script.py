"""Binds the statements of a text in order: queries, CREATE VIEW and DROP VIEW."""

from dataclasses import replace

from sqlglot import exp

from dfschema._runs import ColumnList
from dfschema.errors import PlanError, SQLSyntaxError, UnsupportedError
from dfschema.logical.nodes import Limit, OneRow, Output
from dfschema.schema import DFSchema
from dfschema.sources.catalog import Catalog, Table, View
from dfschema.sql.binder import QueryBinder, table_name
from dfschema.sql.declarations import declare_table
from dfschema.sql.parser import Parser
from dfschema.sql.statement import Parameters, Statement, by_name
from dfschema.sql.syntax import allow_only, identifier, too_deep
from dfschema.text import printable, quoted


def bind(text: str, parser: Parser, catalog: Catalog, parameters: Parameters | None) -> Output:
    """The last query, bound where it stands. The views change only if all the text is right."""
    if not isinstance(text, str):
        raise PlanError(f"SQL must be a string, not {type(text).__name__}")
    # If another thread takes one of the script's names meanwhile, the script comes after it.
    while (result := _try_bind(text, parser, catalog, parameters)) is None:
        pass
    return result


def _try_bind(
    text: str, parser: Parser, catalog: Catalog, parameters: Parameters | None
) -> Output | None:
    nodes = parser.parse(text)
    if not nodes:
        raise SQLSyntaxError("the SQL text has no statement").at(1, 1)
    changes_views = any(isinstance(node, exp.Create | exp.Drop) for node in nodes)
    statement = Statement(text, catalog.copy() if changes_views else catalog, by_name(parameters))
    result = None
    for node in nodes:
        try:
            result = bind_statement(node, statement) or result
            if node is nodes[-1]:
                statement.check_parameters_used()
        except RecursionError:
            raise too_deep().at(1, 1) from None
        except PlanError as error:
            raise statement.locate(error, node).at(1, 1) from None
    if changes_views and not catalog.commit(statement.catalog):
        return None
    return result or Output(Limit(OneRow(), 0), ColumnList(), DFSchema.empty())


def bind_statement(node: exp.Expr, statement: Statement) -> Output | None:
    if statement.errors is not None and _changes_no_schema(node):
        return None
    if isinstance(node, exp.Create | exp.Drop):
        kind = node.text("kind").upper()
        # A check needs only a table's schema. A session would need its rows.
        if kind != "VIEW" and (kind != "TABLE" or statement.errors is None):
            raise UnsupportedError(f"{node.key.upper()} {printable(kind)} is not supported")
        if isinstance(node, exp.Drop):
            _drop(node, View if kind == "VIEW" else Table, statement)
        else:
            (_create_view if kind == "VIEW" else declare_table)(node, statement)
        return None
    if isinstance(node, exp.Condition | exp.Alias) and not isinstance(node, exp.Query):
        raise SQLSyntaxError("syntax error: expected a query")
    relation = QueryBinder(statement).query(node)
    return Output(relation.plan, relation.scope.ids, relation.scope.schema)


def _changes_no_schema(node: exp.Expr) -> bool:
    """What a dump of a database's schema holds besides its tables and views."""
    is_index = isinstance(node, exp.Create) and node.text("kind").upper() == "INDEX"
    return is_index or isinstance(node, exp.Comment | exp.Commit | exp.Transaction)


def _create_view(node: exp.Expr, statement: Statement) -> None:
    allow_only(node, ("this", "kind", "expression", "replace", "exists", "properties"))
    properties = node.args["properties"].expressions if node.args.get("properties") else ()
    if not all(type(each) is exp.TemporaryProperty for each in properties):
        raise UnsupportedError("only TEMPORARY is supported as an option of a view")
    if node.expression is None:
        raise SQLSyntaxError("syntax error: a view needs AS and a query")
    target, columns = node.this, []
    if type(target) is exp.Schema:
        target, columns = target.this, list(map(identifier, target.expressions))
    view = View(table_name(target), columns, node.expression, statement.text)

    existing = statement.catalog.find(view.name)
    if existing is not None and node.args.get("exists"):
        return
    if existing is not None and not (node.args.get("replace") and isinstance(existing, View)):
        raise PlanError(f"{quoted(existing.name)} exists already")
    # Bound here only to refuse it if it is wrong. Each query that reads it binds it anew.
    bound = QueryBinder(replace(statement, parameters={})).query(view.query)
    bound.scope.aliased(view.name, columns)
    if existing is not None:
        statement.catalog.remove(existing)
    statement.catalog.add(view)


def _drop(node: exp.Expr, kind: type[Table | View], statement: Statement) -> None:
    allow_only(node, ("tables", "kind", "exists", "restrict"))
    catalog = statement.catalog
    for name in map(table_name, node.args["tables"]):
        found = catalog.find(name) if node.args.get("exists") else catalog.lookup(name)
        if isinstance(found, kind):
            catalog.remove(found)
        elif found is not None:
            raise PlanError(f"{quoted(name)} is a {type(found).__name__.lower()}")
