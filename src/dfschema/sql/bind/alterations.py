"""Binds ALTER TABLE and the like, which only a check may."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import compress

import pyarrow as pa

from dfschema._runs import ColumnList, ColumnSet
from dfschema.catalog.catalog import View
from dfschema.catalog.declared import DeclaredTable, foreign_type
from dfschema.catalog.table import Table
from dfschema.errors import PlanError
from dfschema.logical.nodes import Output
from dfschema.schema import DFSchema, views
from dfschema.sql.bind import dependents
from dfschema.sql.bind.declarations import (
    declare_keys,
    declared_field,
    kind_of,
    positions_in,
    share_rows,
)
from dfschema.sql.bind.from_clause import scanned
from dfschema.sql.bind.statement import Statement, Write
from dfschema.sql.syntax import tree
from dfschema.sql.syntax.statements import Alter, ColumnChange, DropOwner
from dfschema.text import fold_case, quoted

_INDEX_OR_SEQUENCE = re.compile(r"_(?:seq|idx|index|p?key)\d*$|^i(?:dx|ndex|x)_", re.IGNORECASE)
_KEY = re.compile(r"(?:^|_)(?:(pkey|pk|primary)|key|uq|uk|unique)\d*(?:_|$)", re.IGNORECASE)


def alter(statement: Statement, node: Alter) -> None:
    """The altered table is a new object. Costs its width for each column that changes."""
    if node.relation:
        _relate(statement, node.table, *node.relation)
    if not (node.adds_or_changes or node.constraints or node.needs_table):
        return
    # PostgreSQL renames indexes and sequences with it, which we do not keep.
    may_be_other = not (node.changes or node.keys or node.constraints)
    may_be_other &= _INDEX_OR_SEQUENCE.search(node.table.parts[-1]) is not None
    try:
        find = statement.find_table if node.if_exists or may_be_other else statement.table
        old = find(node.table.parts)
    except PlanError as error:
        raise statement.locate(error, node.table) from None
    if old is None or isinstance(old, View):
        return
    if statement.origin.rules.views_follow == "everything":
        _check_strictly(old, node)
    table = replace(old) if type(old) is DeclaredTable else DeclaredTable(old.name, old.schema)
    for name, new_name in node.constraints:
        _change_constraint(table, name, new_name)
    for change in node.changes:
        table = _changed(statement, table, change)
    declare_keys(statement, table, node.keys)
    statement.catalog.add(table)
    _pass_to_heirs(statement, table, node.changes)
    if node.new_name:
        outer = old.name.split(".")[: -len(node.new_name)]
        _rename(statement, table, ".".join([*outer, *node.new_name]), node)


def _check_strictly(table: Table, node: Alter) -> None:
    if node.kind not in ("TABLE", kind_of(table)) and not getattr(table, "is_partial", False):
        raise PlanError(f"{quoted(table.name)} is a {kind_of(table).lower()}")
    renamings = [
        (e.old.parts, (e.new.name,)) for e in node.changes if e.is_renaming and e.old and e.new
    ]
    for old, new in (node.table.parts[-1:], node.new_name), *renamings:
        if old == new:
            raise PlanError(f"{quoted(new[0])} exists already")


def drop_owner(statement: Statement, node: DropOwner) -> None:
    catalog, rules, owner = statement.catalog, statement.origin.rules, fold_case(node.name)

    if node.kind in ("TYPE", "DOMAIN"):
        _drop_columns_of_type(statement, node)
        return

    def owns(table: DeclaredTable) -> bool:
        if node.kind == "FUNCTION":
            return owner in table.calls
        outer = fold_case(table.name).split(".")[:-1] or [rules.default_schema]
        return owner == outer[0 if node.kind == "DATABASE" else -1]

    tables = dependents.declared(catalog, owns)
    if node.new_name is None:
        dependents.remove(catalog, tables)
    for name in (each.name for each in tables if node.new_name):
        *outer, last = name.split(".")
        table = catalog.ending_as(name)[name]
        assert type(table) is DeclaredTable
        _rename(statement, table, ".".join([*outer[:-1], str(node.new_name), last]), node)


def _drop_columns_of_type(statement: Statement, node: DropOwner) -> None:
    for table in dependents.declared(statement.catalog, lambda each: each.kind == "TABLE"):
        for field in table.schema.to_arrow():
            if foreign_type(field).rpartition(".")[2] == fold_case(node.name):
                column = tree.Column((field.name,)).at(node)
                table = _changed(
                    statement, table, ColumnChange(column, None, cascade=True).at(node)
                )
                statement.catalog.add(table)


def _rename(statement: Statement, old: DeclaredTable, name: str, node: tree.Node) -> None:
    catalog, new = statement.catalog, replace(old, name=name)
    other = statement.find_table(tuple(name.split(".")))
    if other is not None and other is not old and other.name.count(".") == name.count("."):
        if not getattr(node, "if_exists", False):
            statement.report(PlanError(f"{quoted(other.name)} exists already"), node)
        return
    if statement.origin.rules.views_follow == "nothing":
        dependents.take_away(statement, old, None, node, verb="renaming")
    else:
        dependents.follow(catalog, old.name, lambda positions: {name: positions})
    for heir in dependents.declared(catalog, lambda each: old.name in each.parents):
        catalog.add(replace(heir, parents=heir.parents - {old.name} | {name}))
    _note_renaming(statement, old, ColumnList(range(len(old.schema))), new)
    catalog.remove(old)
    catalog.add(new)


def _relate(statement: Statement, own: tree.TableName, verb: str, other: tree.TableName) -> None:
    parent, heir = (statement.find_table(each.parts) for each in (own, other))
    if verb in ("INHERIT", "NO"):
        parent, heir = heir, parent
    if parent is not None and type(heir) is DeclaredTable:
        share_rows(parent, heir)
        is_tied = verb in ("ATTACH", "INHERIT")
        parents = heir.parents | {parent.name} if is_tied else heir.parents - {parent.name}
        statement.catalog.add(replace(heir, parents=parents, is_partition=verb == "ATTACH"))


def _pass_to_heirs(statement: Statement, table: Table, changes: Sequence[ColumnChange]) -> None:
    pending, seen = [table.name] * bool(changes), {table.name}
    for parent in pending:
        for heir in dependents.declared(statement.catalog, lambda e: parent in e.parents):  # noqa: B023
            if heir.name not in seen:
                seen.add(heir.name)
                pending.append(heir.name)
                for change in changes:
                    heir = _changed(statement, heir, replace(change, is_optional=True).at(change))
                statement.catalog.add(heir)


def _change_constraint(table: DeclaredTable, name: str, new_name: str | None) -> None:
    """A key is trusted, so one goes if the name is not known and only looks like a key's."""
    names = [*table.key_names, *[""] * (len(table.keys) - len(table.key_names))]
    meant = [fold_case(each.removeprefix("PRIMARY ")) == fold_case(name) for each in names]
    if not any(meant) and (looks := _KEY.search(name)):
        meant = [each.startswith("PRIMARY ") == bool(looks[1]) or not each for each in names]
    if new_name is None:
        _keep_keys(table, [not each for each in meant])
    else:
        renamed = ("PRIMARY " * each.startswith("PRIMARY ") + new_name for each in names)
        table.key_names = tuple(
            n if m else e for e, n, m in zip(names, renamed, meant, strict=True)
        )


def _keep_keys(table: DeclaredTable, kept: Sequence[bool]) -> None:
    table.keys, table.key_names = (
        tuple(compress(table.keys, kept)),
        tuple(compress(table.key_names, kept)),
    )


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
    table, follows = replace(table), statement.origin.rules.views_follow
    if new is None:

        def closed_up(positions: ColumnSet) -> ColumnSet:
            runs = (positions - ColumnSet([place])).each_run()
            return ColumnSet.from_runs((a - (a > place), b - (b > place)) for a, b in runs)

        dependents.take_away(statement, table, place, old, change.cascade)
        dependents.follow(statement.catalog, table.name, lambda own: {table.name: closed_up(own)})
        _keep_keys(table, [place not in key for key in table.keys])
        kept = schema[:place].join(schema[place + 1 :])
        return replace(table, schema=kept, keys=tuple(map(closed_up, table.keys)))
    is_renamed = new.name != old.parts[0]
    if is_renamed and has(new.name) and fold_case(new.name) != fold_case(old.parts[0]):
        if not change.is_optional:
            statement.report(PlanError(f"column {quoted(new.name)} exists already"), new)
        return table
    if (new.type and follows == "everything") or (is_renamed and follows == "nothing"):
        dependents.take_away(
            statement, table, place, old, verb="renaming" if is_renamed else "retyping"
        )
    field = declared_field(new) if new.type else schema.field(place).with_name(new.name)
    if change.is_nullable is not None:
        field = field.with_nullable(change.is_nullable or pa.types.is_null(field.type))
    if change.is_nullable:
        _keep_keys(table, [place not in key for key in table.keys])
    changed = replace(table, schema=schema[:place].join(_of_one(field)).join(schema[place + 1 :]))
    if is_renamed:
        _note_renaming(statement, table, positions, changed)
    return changed


def _of_one(field: pa.Field) -> DFSchema:
    return DFSchema([(None, field)])


def _note_renaming(statement: Statement, old: Table, positions: ColumnList, new: Table) -> None:
    """Lineage goes both ways, since what read the old name now reads the new one."""
    for source, target in (old, new), (new, old):
        relation = scanned(statement, source)
        scope = relation.scope.select(positions)
        plan = Output(relation.plan, scope.ids, scope.schema)
        statement.writes.append(Write(target, positions, plan, is_former=target is old))
