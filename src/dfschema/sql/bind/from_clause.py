"""Binds FROM: tables, views, CTEs and derived tables, and the steps that join them."""

from collections.abc import Iterable
from dataclasses import replace

from dfschema.catalog.catalog import View, last_part
from dfschema.catalog.declared import DeclaredTable
from dfschema.catalog.table import Table
from dfschema.errors import FieldNotFoundError, PlanError, UnsupportedError
from dfschema.logical.nodes import OneRow, Scan
from dfschema.sql.bind.context import Context, Shared
from dfschema.sql.bind.dialect.collation import note_union
from dfschema.sql.bind.faults import FollowOnError
from dfschema.sql.bind.files import bind_file, file_alias, looks_like_file
from dfschema.sql.bind.joins import bind_join, cross_join
from dfschema.sql.bind.limits import sampled
from dfschema.sql.bind.matrices import bind_transpose
from dfschema.sql.bind.names import find_column
from dfschema.sql.bind.pivot import bind_pivot
from dfschema.sql.bind.scope import EMPTY_SCOPE, OuterScope, Relation, Scope
from dfschema.sql.bind.statement import Statement
from dfschema.sql.bind.table_functions import bind_table_function
from dfschema.sql.bind.unpivot import bind_unpivot
from dfschema.sql.namespace import is_system_table
from dfschema.sql.syntax import tree
from dfschema.sql.syntax.limits import NESTING_LIMIT, too_deep
from dfschema.text import fold_case, quoted

_UNNAMED = "unnamed_subquery"


def bind_from(context: Context, tables: Iterable[tree.Table]) -> Relation:
    relation = None
    for table in tables:
        if relation is None:
            relation = _table(context, table)
        else:
            relation = cross_join(relation, *_beside(context, relation, table))
    return relation or Relation(OneRow(), EMPTY_SCOPE)


def _beside(context: Context, earlier: Relation, table: tree.Table) -> tuple[Relation, bool]:
    """An item of FROM, which can see the earlier ones, and whether it reads them."""
    if type(table) is tree.TableName:
        return _table(context, table), False
    read: list[int] = []
    relation = _table(context.inside(OuterScope(earlier.scope, read=read)), table)
    return relation, bool(read)


def _table(context: Context, node: tree.Table) -> Relation:
    try:
        match node:
            case tree.TableName():
                if not (context.outer and _is_list(context, node.parts)):
                    return _aliased(_named_table(context, node), node.alias)
                call = tree.Call("unnest", [tree.Column(node.parts).at(node)]).at(node)
                return _table(context, tree.TableFunction(call, False, node.alias).at(node))
            case tree.TableFile(path):
                return _aliased(_named_table(context, tree.TableName((path,)), True), node.alias)
            case tree.DerivedTable():
                return _aliased(context.bind(node.query), node.alias or tree.Alias(_UNNAMED))
            case tree.TableFunction():
                context.statement.heeds_case = False
                return _aliased(bind_table_function(context, node), node.alias)
        return _aliased(_joined(context, node), node.alias)
    except PlanError as error:
        context.statement.report(error, node)
        if node.alias is None and type(node) is tree.TableName:
            name = ".".join(node.parts)
            return Relation.unknown(file_alias(name) if looks_like_file(name) else node.parts[-1])
        if node.alias is None and type(node) is tree.TableFile:
            return Relation.unknown(file_alias(node.path))
        return Relation.unknown(node.alias.name if node.alias else "")


def _is_list(context: Context, parts: tuple[str, ...]) -> bool:
    if not (context.statement.origin.rules.unnests_fields and parts[1:]):
        return False
    is_table = context.statement.find_table(parts) is not None
    return not is_table and find_column(context.clause(EMPTY_SCOPE), parts) is not None


def _joined(context: Context, node: tree.Joined) -> Relation:
    relation = _table(context, node.first)
    for step in node.steps:
        if type(step) is tree.Join:
            right, is_lateral = _beside(context, relation, step.right)
            try:
                relation = bind_join(context, step, relation, right, is_lateral)
            except PlanError as error:
                context.statement.report(error, step)
                relation = cross_join(relation, right, is_lateral)
            continue
        context.statement.heeds_case &= type(step) is tree.Sample
        alias = getattr(step, "alias", None) or tree.Alias(_UNNAMED)
        try:
            if type(step) is tree.Pivot:
                relation = _aliased(bind_pivot(context, step, relation), alias)
            elif type(step) is tree.Unpivot:
                relation = _aliased(bind_unpivot(context, step, relation), alias)
            elif type(step) is tree.Transpose:
                relation = _aliased(bind_transpose(context, step, relation), alias)
            elif type(step) is tree.Sample:
                relation = sampled(context, relation, step)
        except PlanError as error:
            context.statement.report(error, step)
            relation = Relation.unknown(alias.name)
    return relation


def _aliased(relation: Relation, alias: tree.Alias | None) -> Relation:
    if alias is None:
        return relation
    return Relation(relation.plan, relation.scope.aliased(alias.name, alias.columns))


def _named_table(context: Context, node: tree.TableName, is_string: bool = False) -> Relation:
    statement, name = context.statement, ".".join(node.parts)
    if node.version is not None:
        statement.faults.cannot_run(UnsupportedError("AT is not supported in FROM"))
    for ctes in context.ctes:
        if (cte := ctes.get(fold_case(name))) is not None:
            return _read(statement, cte)
    if (is_string or looks_like_file(name)) and statement.catalog.find(name) is None:
        statement.heeds_case = False
        return bind_file(statement, name)
    if statement.outlined is not None:
        statement.catalog.edition.add(last_part(name))
    found = statement.find_table(node.parts)
    if found is None and fold_case(name) == "dual" and not statement.origin.rules.is_duckdb:
        return Relation(OneRow(), EMPTY_SCOPE)
    if found is None and context.ctes and fold_case(name).startswith("recurring."):
        raise UnsupportedError("the table of all rows of a recursive CTE is not supported")
    if found is None and statement.is_check:
        is_sequence = statement.catalog.declared.get(last_part(name)) == "SEQUENCE"
        if is_sequence or is_system_table(node.parts):
            raise FollowOnError
    if found is None and fold_case(name).startswith(("information_schema.", "pg_catalog.")):
        raise UnsupportedError(f"the system table {quoted(name)} is not supported")
    found = found or statement.table(node.parts)
    statement.heeds_case &= type(found) is DeclaredTable and found.heeds_case
    if isinstance(found, View):
        relation = _read(statement, _view(context, found))
    else:
        relation = scanned(statement, found)
    is_named_so = len(node.parts) == 1 and "." not in found.name
    return relation if is_named_so else _aliased(relation, tree.Alias(node.parts[-1]))


def _read(statement: Statement, shared: Shared) -> Relation:
    relation = shared.read(statement.ids)
    if statement.labels:
        note_union(statement, relation.scope.ids, [shared.relation.scope.ids])
    return relation


def scanned(statement: Statement, table: Table) -> Relation:
    ids = statement.ids.of_table(table)
    scope = Scope(table.schema, ids)
    statement.has_keyed_table |= bool(table.keys)
    if type(table) is DeclaredTable and table.is_partial:
        scope.unknown = frozenset({last_part(table.name).lower()})
    return Relation(Scan(table, ids, ids), scope)


def _view(context: Context, view: View) -> Shared:
    """A view reads the tables as they are now, and sees nothing of the query that reads it."""
    views, reader, outline = context.views, context.statement, view.outline
    if reader.outlined is not None:
        is_current = outline is not None and outline.edition is reader.catalog.edition
        depth = reader.view_depth + 1 + (outline.depth if outline and is_current else 0)
        reader.outlined.append(depth)
        if outline and is_current and depth <= NESTING_LIMIT:
            return Shared(scanned(reader, DeclaredTable(view.name, outline.schema)))
    if view not in views:
        if reader.view_depth == NESTING_LIMIT:
            raise too_deep()
        if isinstance(view.definition, PlanError):
            raise UnsupportedError(
                f"view {quoted(view.name)} is not supported: {view.definition.message}"
            )
        views[view] = None
        query, origin = view.definition
        statement = replace(
            reader,
            origin=origin,
            parameters={},
            faults=reader.faults.muted(),
            bound={},
            view_depth=reader.view_depth + 1,
        )
        try:
            relation = Context(statement, context.binders, views).bind(query)
            views[view] = Shared(_aliased(relation, tree.Alias(view.name, view.columns)), view.name)
        except PlanError as error:
            is_hiding = any(getattr(each, "hidden", None) for each in reader.catalog.entries())
            if is_hiding and origin is not reader.origin and isinstance(error, FieldNotFoundError):
                raise PlanError(f"view {quoted(view.name)} reads a column that is gone") from None
            if origin is not reader.origin:
                error.line = error.column = None
            raise
    shared = views[view]
    if shared is None:
        raise PlanError(f"view {quoted(view.name)} reads itself")
    return shared
