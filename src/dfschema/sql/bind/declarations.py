"""Binds CREATE and DROP. Only a check may create a table, but for a temporary one of a query."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from itertools import zip_longest
from typing import Any

import pyarrow as pa

from dfschema._runs import ColumnList, ColumnSet
from dfschema.catalog.catalog import Outline, View, last_part
from dfschema.catalog.declared import ANY_TABLE, FOREIGN_TYPE, DeclaredTable
from dfschema.catalog.table import Table
from dfschema.errors import DependencyError, PlanError, UnsupportedError
from dfschema.logical.nodes import Output, Scan
from dfschema.schema import DFSchema
from dfschema.sql.bind import dependents
from dfschema.sql.bind.context import Context
from dfschema.sql.bind.from_clause import bind_from
from dfschema.sql.bind.opaque import family_of
from dfschema.sql.bind.scope import Scope
from dfschema.sql.bind.statement import Statement, Write
from dfschema.sql.bind.types import arrow_type
from dfschema.sql.namespace import Namespace
from dfschema.sql.syntax import tree
from dfschema.sql.syntax.statements import Create, Drop, Key
from dfschema.text import quoted
from dfschema.tree.walk import post_order


def create(context: Context, node: Create) -> None:
    statement = context.statement
    is_kept = node.kind == "TABLE" and node.is_temporary and node.query and not statement.is_check
    if not is_kept:
        _check_allowed(statement, "CREATE", node.kind)
    name = created_name(statement, node)
    entries = statement.catalog.ending_as(name)
    names = [each for each in entries if not statement.heeds_case or each.endswith(node.parts[-1])]
    found = Namespace(statement.origin.rules).resolve((name,), names, guesses=False)
    # A temporary table hides one in a schema.
    existing = None if found is None or (node.is_temporary and "." in found) else entries[found]
    if existing is not None and node.if_not_exists:
        return
    is_replaceable = node.kind == "TABLE" or kind_of(existing) != "TABLE"
    if is_kept:
        is_replaceable = _is_temporary(existing)
    if existing is not None and not (node.or_replace and is_replaceable):
        raise PlanError(f"{quoted(existing.name)} exists already")
    is_view = node.kind == "VIEW" and statement.keeps_views
    make = _kept if is_kept else _view if is_view else _result if node.query else _table
    created = make(context, node, name)
    if type(existing) is DeclaredTable and type(created) is DeclaredTable:
        _check_replacement(statement, existing, created, node)
    if existing is not None:
        statement.catalog.remove(existing)
    statement.catalog.add(created)


def _check_replacement(
    statement: Statement, old: DeclaredTable, new: DeclaredTable, node: Create
) -> None:
    """PostgreSQL lets a view only gain columns. Elsewhere its readers may lose some."""
    if old.is_partial or new.is_partial:
        return
    if statement.origin.rules.views_follow != "everything":
        dependents.take_away(statement, old, None, node, verb="replacing")
        return
    for was, name in zip_longest(old.schema.names, new.schema.names[: len(old.schema)]):
        if was != name and was.isidentifier():
            message = f"replacing the view {quoted(old.name)} cannot drop or move {quoted(was)}"
            statement.report(DependencyError(message), node)
            return
    for field, other in zip(old.schema.to_arrow(), new.schema.to_arrow(), strict=False):
        if len({family_of(field.type), family_of(other.type)} - {None}) > 1:
            message = f"replacing the view {quoted(old.name)} cannot retype {quoted(field.name)}"
            statement.report(DependencyError(message), node)


def created_name(statement: Statement, node: Create) -> str:
    return node.parts[-1] if node.is_temporary else statement.origin.namespace.full_name(node.parts)


def kind_of(entry: Table | View | None) -> str:
    return "VIEW" if type(entry) is View else getattr(entry, "kind", "TABLE")


def drop(statement: Statement, node: Drop) -> None:
    if node.cascade:
        statement.faults.cannot_run(UnsupportedError("CASCADE is not supported in DROP"))
    dropped: list[tuple[tree.TableName, Table | View]] = []
    for each in {each.parts: each for each in node.names}.values():
        try:
            found = (statement.find_table if node.if_exists else statement.table)(each.parts)
        except PlanError as error:
            statement.report(error, each)
            continue
        if not (node.kind == "TABLE" and (found is None or _is_temporary(found))):
            _check_allowed(statement, "DROP", node.kind)
        if found is not None and (kind_of(found) == node.kind or _is_a_name_alone(found)):
            statement.catalog.remove(found)
            dropped.append((each, found))
        elif found is not None and (statement.origin.rules.has_strict_ddl or not node.if_exists):
            message = f"{quoted('.'.join(each.parts))} is a {kind_of(found).lower()}"
            statement.report(PlanError(message), each)
    for each, table in dropped:
        if statement.is_check and isinstance(table, Table):
            dependents.take_away(statement, table, None, each, node.cascade)
            heirs = dependents.declared(statement.catalog, lambda e: table.name in e.parents)  # noqa: B023
            dependents.remove(
                statement.catalog, (e for e in heirs if e.is_partition or node.cascade)
            )


def _is_a_name_alone(entry: Table | View) -> bool:
    """Its definition could not be read, so its kind is unknown too."""
    return type(entry) is DeclaredTable and entry.is_partial and not len(entry.schema)


def _check_allowed(statement: Statement, verb: str, kind: str) -> None:
    if kind != "VIEW":
        hint = ", but for CREATE TEMP TABLE … AS and its tables" * (kind == "TABLE")
        statement.faults.cannot_run(UnsupportedError(f"{verb} {kind} is not supported{hint}"))


def _is_temporary(entry: Table | View | None) -> bool:
    return isinstance(entry, Table) and entry.is_temporary


def _kept(context: Context, node: Create, name: str) -> Table:
    assert node.query is not None and context.statement.catalog.keep is not None
    if any(column.type for column in node.columns):
        raise UnsupportedError("CREATE TEMP TABLE … AS takes names for its columns, but no types")
    relation = context.bind(node.query)
    scope = relation.scope.aliased(name, [column.name for column in node.columns])
    table = context.statement.catalog.keep(Output(relation.plan, scope.ids, scope.schema), name)
    table.is_temporary = True
    return table


def _view(context: Context, node: Create, name: str) -> View:
    """Bound here only to refuse it if it is wrong. Each query that reads it binds it anew."""
    assert node.query is not None
    columns = [column.name for column in node.columns]
    statement, query, edition = context.statement, node.query, context.statement.catalog.edition

    def bound(**changes: Any) -> DFSchema:
        own = Context(replace(statement, parameters={}, **changes), context.binders, {})
        return own.bind(query).scope.aliased(name, columns).schema

    if not statement.is_check:
        # An outline has neither rows nor keys, so only the views themselves can refuse it.
        with suppress(PlanError):
            schema = bound(outlined=(depths := [0]), run=_without_rows)
            return View(
                name, columns, (query, statement.origin), Outline(schema, max(depths), edition)
            )
    bound()
    return View(name, columns, (query, statement.origin))


def _without_rows(plan: Output) -> pa.Table:
    raise PlanError("an outline has no rows")


def _result(context: Context, node: Create, name: str) -> Table:
    assert node.query is not None
    statement, faults = context.statement, context.statement.faults.count
    relation = context.bind(node.query)
    is_by_name = node.kind == "TABLE" and statement.origin.rules.creates_by_name
    try:
        scope = relation.scope.aliased(name, [e.name for e in node.columns if not is_by_name])
    except PlanError as error:
        statement.report(error, node)
        scope = relation.scope
    own = [each for each in node.columns if is_by_name and not scope.matches(each.name)]
    schema = _schema_of(own).join(scope.schema) if own else scope.schema
    if statement.origin.rules.refuses_repeated_names:
        report_repeats(statement, ((each, node) for each in schema.names))
    table = DeclaredTable(name, schema, node.kind, (), bool(scope.unknown))
    table.heeds_case = statement.heeds_case
    read = [each.table for each in post_order(relation.plan) if type(each) is Scan]
    table.copied = frozenset(e for each in read for e in (each.name, *getattr(each, "copied", ())))
    parts: list[tree.Node] = [node.query] if statement.catalog.declared else []
    for part in parts:
        parts += tree.children(part)  # Unlike `walk`, it does not write out repeated items.
    calls = {e.name for e in parts if type(e) is tree.Call and e.name in statement.catalog.declared}
    if statement.faults.count > faults or calls:
        table.copied |= {ANY_TABLE}
    if node.kind != "TABLE":
        table.reads, table.calls = (
            dependents.columns_read(statement, relation.plan),
            frozenset(calls),
        )
    plan = Output(relation.plan, scope.ids, scope.schema)
    statement.writes.append(Write(table, ColumnList(range(len(own), len(schema))), plan))
    return table


def _table(context: Context, node: Create, name: str) -> Table:
    statement, copied = context.statement, bind_from(context, node.like).scope
    own = [each for each in node.columns if not copied.matches(each.name)]
    schema = _schema_of(own)
    table = DeclaredTable(name, copied.schema.join(schema) if node.like else schema)
    table.is_partial = bool(copied.unknown) or not len(table.schema)
    table.heeds_case = statement.heeds_case and not table.is_partial
    table.generated = sum(each.is_generated for each in own)
    report_repeats(statement, ((each.name, each) for each in own))
    declare_keys(statement, table, node.keys)
    for parent in node.like if node.inherits else ():
        if (found := statement.find_table(parent.parts)) is not None:
            share_rows(found, table)
            table.parents |= {found.name}
    table.is_partition = node.is_partition
    return table


def report_repeats(statement: Statement, columns: Iterable[tuple[str, tree.Node]]) -> None:
    seen: set[str] = set()
    for name, node in columns:
        if name in seen:
            statement.report(PlanError(f"column {quoted(name)} is listed twice"), node)
        seen.add(name)


def share_rows(parent: object, child: object) -> None:
    """A query of a parent reads the rows of its partitions and heirs."""
    if type(parent) is DeclaredTable and type(child) is DeclaredTable:
        parent.copied |= {child.name}
        child.copied |= {parent.name}


def declare_keys(statement: Statement, table: DeclaredTable, keys: Iterable[Key]) -> None:
    for key in keys:
        if (positions := positions_in(statement, table, key.columns)) is not None:
            count = len(table.keys)
            table.declare_key(ColumnSet(positions), key.is_primary)
            # PostgreSQL's names for those that have none.
            parts = ["pkey"] if key.is_primary else [*(e.parts[-1] for e in key.columns), "key"]
            name = key.name or "_".join([last_part(table.name), *parts])
            table.key_names += ("PRIMARY " * key.is_primary + name,) * (len(table.keys) - count)


def positions_in(
    statement: Statement, table: Table, columns: Iterable[tree.Column]
) -> ColumnList | None:
    """None if a check has found a name wrong."""
    scope, faults = (
        Scope(table.schema, ColumnList(range(len(table.schema)))),
        statement.faults.count,
    )
    scope.unknown = frozenset({""} if getattr(table, "is_partial", False) else ())
    positions = []
    for column in columns:
        try:
            # In `SET a.b = …`, `a` is the table unless it is a struct.
            name = next((e for e in column.parts if scope.matches(e)), column.parts[-1])
            positions.append(scope.resolve(name))
        except PlanError as error:
            statement.report(error, column)
    return ColumnList(positions) if statement.faults.count == faults else None


def _schema_of(members: Iterable[tree.Member]) -> DFSchema:
    return DFSchema.from_arrow(pa.schema(map(declared_field, members)))


def declared_field(member: tree.Member) -> pa.Field:
    type = _declared_type(member.type)
    if not pa.types.is_null(type):
        return pa.field(member.name, type, member.is_nullable)
    name = getattr(member.type, "name", "")
    return pa.field(member.name, type, metadata={FOREIGN_TYPE: name} if name else None)


def _declared_type(node: tree.Type | None) -> pa.DataType:
    """A type that we lack is taken for that of NULL, which goes with anything."""
    match node:
        case None:
            return pa.null()
        case tree.ArrayType(element):
            return pa.list_(_declared_type(element))
        case tree.TypeName("struct", _, members):
            return pa.struct(map(declared_field, members))
    try:
        return arrow_type(node)
    except UnsupportedError:
        return pa.null()
