"""Makes what a dump creates a part of a session's catalog."""

from dataclasses import replace

import pyarrow as pa

from dfschema import types
from dfschema.catalog.catalog import Catalog, View
from dfschema.catalog.declared import DeclaredTable
from dfschema.checking.diagnostics import analyze, read_script
from dfschema.errors import PlanError
from dfschema.schema import DFSchema
from dfschema.sql.bind.declarations import created_name
from dfschema.sql.bind.statement import Statement
from dfschema.sql.reading import Reader
from dfschema.sql.syntax.script import Parsed
from dfschema.sql.syntax.statements import Create


def load_schema(text: str, reader: Reader, catalog: Catalog) -> None:
    """It passes over what it cannot read, since a dump holds much that no query needs."""
    errors: list[PlanError] = []
    before, views = set(map(id, catalog.entries())), {}
    for parsed in read_script(text, reader, catalog, errors):
        node, origin = parsed
        analyze(parsed, catalog, errors)
        if type(node) is Create and node.kind == "VIEW" and node.query:
            views[created_name(Statement(origin, catalog, {}), node)] = node, origin
    created = [each for each in catalog.entries() if id(each) not in before]
    if errors and not created:
        raise errors[0]
    for table in created:
        if type(table) is DeclaredTable and table.kind == "VIEW" and table.name in views:
            node, origin = views[table.name]
            definition: object = origin.as_run() or (node.query, origin)
            if isinstance(definition, Parsed):
                definition = definition[0], definition[1]._replace(namespace=origin.namespace)
            catalog.add(View(table.name, [each.name for each in node.columns], definition))
        elif type(table) is DeclaredTable:
            schema = DFSchema.from_arrow(pa.schema(map(_typed, table.schema.to_arrow())))
            catalog.add(replace(table, schema=schema, is_partial=False, heeds_case=False))


def _typed(field: pa.Field) -> pa.Field:
    """A check gives the null type to what we lack."""
    element = field.type
    while types.is_list(element):
        element = element.value_type
    return field.with_type(types.FOREIGN) if types.is_null(element) else field
