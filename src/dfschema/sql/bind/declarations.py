"""Binds CREATE and DROP. A table that is created has a schema and no data, so only a check may."""

from collections.abc import Iterable
from dataclasses import replace

import pyarrow as pa

from dfschema.catalog.catalog import View
from dfschema.catalog.table import Table
from dfschema.errors import PlanError, UnsupportedError
from dfschema.sources.memory import SchemaSource
from dfschema.sql.bind.context import Context
from dfschema.sql.bind.statement import Statement
from dfschema.sql.bind.types import arrow_type
from dfschema.sql.syntax import tree
from dfschema.text import quoted


def create(context: Context, node: tree.Create) -> None:
    statement = context.statement
    _check_allowed(statement, "CREATE", node.kind)
    name = ".".join(node.parts)
    existing = statement.catalog.find(name)
    if existing is not None and node.if_not_exists:
        return
    is_replaceable = node.kind == "TABLE" or isinstance(existing, View)
    if existing is not None and not (node.or_replace and is_replaceable):
        raise PlanError(f"{quoted(existing.name)} exists already")
    created = (_view if node.kind == "VIEW" else _table)(context, node, name)
    if existing is not None:
        statement.catalog.remove(existing)
    statement.catalog.add(created)


def drop(statement: Statement, node: tree.Drop) -> None:
    _check_allowed(statement, "DROP", node.kind)
    if node.cascade:
        raise UnsupportedError("CASCADE is not supported in DROP")
    catalog = statement.catalog
    for name in (".".join(each.parts) for each in node.names):
        found = catalog.find(name) if node.if_exists else catalog.lookup(name)
        if isinstance(found, View if node.kind == "VIEW" else Table):
            catalog.remove(found)
        elif found is not None:
            raise PlanError(f"{quoted(name)} is a {type(found).__name__.lower()}")


def _check_allowed(statement: Statement, verb: str, kind: str) -> None:
    if kind == "TABLE" and statement.errors is None:
        raise UnsupportedError(f"{verb} TABLE is not supported")


def _view(context: Context, node: tree.Create, name: str) -> View:
    """Bound here only to refuse it if it is wrong. Each query that reads it binds it anew."""
    assert node.query is not None
    columns = [column.name for column in node.columns]
    without_parameters = context._replace(statement=replace(context.statement, parameters={}))
    without_parameters.bind(node.query).scope.aliased(name, columns)
    return View(name, columns, (node.query, context.statement.origin))


def _table(context: Context, node: tree.Create, name: str) -> Table:
    if node.query is not None:
        scope = context.bind(node.query).scope
        schema = scope.aliased(name, [column.name for column in node.columns]).schema.to_arrow()
    else:
        schema = pa.schema(_fields(node.columns))
    return Table(name, SchemaSource(name, schema))


def _fields(members: Iterable[tree.Member]) -> list[tuple[str, pa.DataType]]:
    return [(each.name, _declared_type(each.type)) for each in members]


def _declared_type(node: tree.Type | None) -> pa.DataType:
    """A type that we lack is taken for that of NULL, which goes with anything."""
    match node:
        case None:
            return pa.null()
        case tree.ArrayType(element):
            return pa.list_(_declared_type(element))
        case tree.TypeName("struct", _, members):
            return pa.struct(_fields(members))
    try:
        return arrow_type(node)
    except UnsupportedError:
        return pa.null()
