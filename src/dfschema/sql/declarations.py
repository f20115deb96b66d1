"""Reads CREATE TABLE, which gives a check the schema of a table that has no data."""

import pyarrow as pa
from sqlglot import exp

from dfschema.errors import PlanError, UnsupportedError
from dfschema.sources.catalog import Table
from dfschema.sources.memory import SchemaSource
from dfschema.sql.binder import QueryBinder, table_name
from dfschema.sql.statement import Statement
from dfschema.sql.syntax import identifier
from dfschema.sql.types import arrow_type
from dfschema.text import quoted


def declare_table(node: exp.Expr, statement: Statement) -> None:
    """Constraints, defaults and options say nothing of what a query may do, and are passed over."""
    target, catalog = node.this, statement.catalog
    if type(target) is exp.Schema and node.expression is None:
        if any(isinstance(each, exp.Identifier | exp.LikeProperty) for each in target.expressions):
            raise UnsupportedError("CREATE TABLE is supported only with a type for each column")
        columns = [each for each in target.expressions if type(each) is exp.ColumnDef]
        schema, target = _schema(columns), target.this
    elif type(target) is exp.Table and node.expression is not None:
        schema = QueryBinder(statement).query(node.expression).scope.schema.to_arrow()
    else:
        raise UnsupportedError("CREATE TABLE is supported with a list of columns, or with a query")
    name = table_name(target)
    existing = catalog.find(name)
    if existing is not None:
        if node.args.get("exists"):
            return
        if not node.args.get("replace"):
            raise PlanError(f"{quoted(existing.name)} exists already")
        catalog.remove(existing)
    catalog.add(Table(name, SchemaSource(name, schema)))


def _schema(columns: list[exp.ColumnDef]) -> pa.Schema:
    return pa.schema([(identifier(each.this), _declared_type(each.kind)) for each in columns])


def _declared_type(node: exp.DataType | None) -> pa.DataType:
    """A type that we lack is taken for that of NULL, which goes with anything."""
    if node is None:
        return pa.null()
    if node.this is exp.DType.ARRAY and node.expressions:
        return pa.list_(_declared_type(node.expressions[0]))
    if node.this is exp.DType.STRUCT:
        return pa.struct(
            _schema([each for each in node.expressions if type(each) is exp.ColumnDef])
        )
    try:
        return arrow_type(node)
    except UnsupportedError:
        return pa.null()
