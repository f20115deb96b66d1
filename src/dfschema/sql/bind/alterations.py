"""Binds ALTER TABLE, which only a check may."""

from dataclasses import replace

import pyarrow as pa

from dfschema._runs import ColumnList, ColumnSet
from dfschema.catalog.catalog import View
from dfschema.catalog.declared import DeclaredTable
from dfschema.catalog.table import Table
from dfschema.errors import PlanError
from dfschema.logical.nodes import Output
from dfschema.schema import DFSchema, views
from dfschema.sql.bind.declarations import declare_keys, declared_field, positions_in, share_rows
from dfschema.sql.bind.from_clause import scanned
from dfschema.sql.bind.statement import Statement, Write
from dfschema.sql.syntax.statements import Alter, ColumnChange
from dfschema.text import quoted


def alter(statement: Statement, node: Alter) -> None:
    """The altered table is a new object. Costs its width for each column that changes."""
    if node.relative:
        share_rows(*(statement.find_table(each.parts) for each in (node.table, node.relative)))
    # pg_dump gives a sequence its owner with ALTER TABLE too.
    if not (node.changes or node.keys or node.new_name or node.drops_keys):
        return
    try:
        old = (statement.find_table if node.if_exists else statement.table)(node.table.parts)
    except PlanError as error:
        raise statement.locate(error, node.table) from None
    if old is None or isinstance(old, View):
        return
    table = replace(old) if type(old) is DeclaredTable else DeclaredTable(old.name, old.schema)
    table.keys = () if node.drops_keys else old.keys
    if node.new_name:
        schema = old.name.split(".")[: -len(node.new_name)]
        table = replace(table, name=".".join([*schema, *node.new_name]))
        _note_renaming(statement, old, ColumnList(range(len(old.schema))), table)
    for change in node.changes:
        table = _changed(statement, table, change)
    declare_keys(statement, table, node.keys)
    statement.catalog.remove(old)
    statement.catalog.add(table)


def _changed(statement: Statement, table: DeclaredTable, change: ColumnChange) -> DeclaredTable:
    schema, old, new = table.schema, change.old, change.new

    def has(name: str) -> bool:
        return bool(views.identifier_matches(schema, name, None))

    if old is None:
        assert new is not None
        if has(new.name):
            if not change.is_optional:
                statement.report(PlanError(f"column {quoted(new.name)} exists already"), new)
            return table
        table = replace(table, schema=schema.join(_of_one(declared_field(new))))
        table.generated += new.is_generated
        return table
    is_excused = change.is_optional and not has(old.parts[0])
    positions = None if is_excused else positions_in(statement, table, [old])
    if positions is None:
        return table
    (place,) = positions
    if new is None:
        keys = [[at - (at > place) for at in key] for key in table.keys if place not in key]
        kept = schema[:place].join(schema[place + 1 :])
        return replace(table, schema=kept, keys=tuple(map(ColumnSet, keys)))
    field = declared_field(new) if new.type else schema.field(place).with_name(new.name)
    changed = replace(table, schema=schema[:place].join(_of_one(field)).join(schema[place + 1 :]))
    if new.name != old.parts[0]:
        _note_renaming(statement, table, positions, changed)
    return changed


def _of_one(field: pa.Field) -> DFSchema:
    return DFSchema([(None, field)])


def _note_renaming(statement: Statement, old: Table, positions: ColumnList, new: Table) -> None:
    relation = scanned(statement, old)
    scope = relation.scope.select(positions)
    statement.writes.append(Write(new, positions, Output(relation.plan, scope.ids, scope.schema)))
