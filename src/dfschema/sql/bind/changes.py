"""Binds INSERT, UPDATE, DELETE and MERGE for a check, as queries of the values that they write."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from dfschema._runs import ColumnList
from dfschema.catalog.table import Table
from dfschema.errors import SetArityError, TypeMismatchError
from dfschema.logical.nodes import Output
from dfschema.schema import views
from dfschema.sql.bind.context import Context
from dfschema.sql.bind.declarations import positions_in, report_repeats
from dfschema.sql.bind.from_clause import bind_from
from dfschema.sql.bind.queries import with_ctes
from dfschema.sql.bind.scope import OuterScope, Relation
from dfschema.sql.bind.statement import Write
from dfschema.sql.bind.unsupported import unsupported
from dfschema.sql.syntax import tree
from dfschema.sql.syntax.statements import Action, Assignment, Change
from dfschema.text import fold_case, quoted
from dfschema.types import is_null, type_name
from dfschema.types.casts import find_conversion

_ASSIGNED = "assigned values"
_CONSTANTS = tree.Constant | tree.Number | tree.String


def bind_change(context: Context, node: Change) -> Relation:
    """Gives what it returns."""
    context.statement.faults.cannot_run(unsupported(node))
    return _Change(with_ctes(context, node), node).bind()


def _visible_name(table: tree.TableName) -> str:
    return table.alias.name if table.alias else table.parts[-1]


def _named_tables(tables: Sequence[tree.Table]) -> Iterator[tree.TableName]:
    for table in tables:
        if type(table) is tree.TableName:
            yield table
        elif type(table) is tree.Joined:
            joined = [each.right for each in table.steps if type(each) is tree.Join]
            yield from _named_tables([table.first, *joined])


def target_of(node: Change) -> tree.TableName:
    """MySQL and T-SQL may name one of the other tables."""
    if node.target.alias is None and node.verb != "MERGE":
        for table in _named_tables(node.others):
            if fold_case(_visible_name(table)) == fold_case(node.target.parts[-1]):
                return table
    return node.target


class _Change:
    def __init__(self, context: Context, node: Change) -> None:
        self._context, self._statement, self._node = context, context.statement, node
        self._target = target_of(node)
        self._tables = [*[self._target] * (self._target is node.target), *node.others]
        if node.using and node.others:
            join = tree.Join("INNER", None, node.others[0], using=node.using).at(node)
            self._tables = [tree.Joined(self._target, [join]).at(node)]
        bind_from(context, [self._target])
        found = self._statement.find_table(self._target.parts)
        self._table = found if isinstance(found, Table) else None

    def bind(self) -> Relation:
        node = self._node
        report_repeats(self._statement, ((".".join(each.parts), each) for each in node.columns))
        if node.rows is not None:
            self._insert(node.rows)
        if node.verb == "INSERT" and node.actions:
            if self._table is not None:
                positions_in(self._statement, self._table, node.using)
            refused = replace(self._target, alias=tree.Alias("excluded")).at(self._target)
            scope = bind_from(self._context, [refused]).scope
            body = node.rows and node.rows.body
            if self._statement.origin.rules.upserts_see_source and type(body) is tree.Select:
                assert node.rows is not None
                source = bind_from(with_ctes(self._context, node.rows), body.tables).scope
                self._context = self._context.inside(OuterScope(source))
            self._context = self._context.inside(OuterScope(scope))
        for action in node.actions:
            self._act(action)
        return self._select(node.returning, self._tables) if node.returning else Relation.unknown()

    def _select(
        self,
        items: Sequence[tree.Item | tree.Repeat | tree.Expression],
        tables: Sequence[tree.Table] = (),
        conditions: Sequence[tree.Expression] = (),
    ) -> Relation:
        listed = [_item(each) if isinstance(each, tree.Expression) else each for each in items]
        where = tree.Logical("AND", list(conditions)).at(conditions[0]) if conditions else None
        return self._context.bind(tree.Select(listed, tables, where=where).at(self._node))

    def _insert(self, rows: tree.Query) -> None:
        if type(rows.body) is not tree.Values or rows.ctes:
            self._fill(self._node.columns, self._context.bind(rows), rows, self._node.by_name)
            return
        width = None
        for row in rows.body.rows:
            # A dump has rows of constants by the thousand.
            if len(row) != width or not all(isinstance(each, _CONSTANTS) for each in row):
                self._fill(self._node.columns, self._select(row), row[0])
            width = len(row)

    def _act(self, action: Action) -> None:
        node, conditions = self._node, list(action.conditions)
        tables = {"source": node.others, "target": [self._target]}.get(action.sees, self._tables)
        if node.verb == "MERGE" and action.sees == "both" and action is not node.actions[0]:
            conditions += node.actions[0].conditions
        for assignment in action.assignments:
            self._assign(assignment, tables, conditions)
        if action.sees == "source" and not action.assignments:
            self._select([tree.Constant(None).at(action)], tables, conditions)
        elif not action.assignments:
            # Its conditions decide which rows every column has.
            kept = tree.Star((_visible_name(self._target),)).at(action)
            self._fill((), self._select([kept], tables, conditions), action)

    def _assign(
        self, node: Assignment, tables: Sequence[tree.Table], conditions: list[tree.Expression]
    ) -> None:
        columns, value = node.columns, node.value
        if type(value) is tree.Star:
            self._select([tree.Constant(None).at(node)], tables, conditions)
            self._fill((), self._select([value], self._node.others), node, by_name=True)
            return
        values: Sequence[tree.Expression] = [value]
        if type(value) is tree.Row and (len(columns) != 1 or len(value.items) == 1):
            values = value.items
        elif type(value) is tree.Subquery and len(columns) > 1:
            # Under names of their own, which cannot be mistaken for the table's.
            names = tuple(f"{_ASSIGNED} {place}" for place in range(len(columns)))
            alias = tree.Alias(_ASSIGNED, names).at(node)
            tables = [*tables, tree.DerivedTable(value.query, alias).at(node)]
            values = [tree.Star((_ASSIGNED,)).at(node)]
        relation = self._select(values, tables, conditions)
        if columns or type(value) is tree.Row:
            self._fill(columns, relation, node)

    def _fill(
        self, columns: Sequence[tree.Column], rows: Relation, node: tree.Node, by_name: bool = False
    ) -> None:
        """Notes that `rows` go into `columns`, or without any into the first columns."""
        statement, table, scope = self._statement, self._table, rows.scope
        if len(columns) == 1 and len(columns[0].parts) > 1:
            table = self._table_of(columns[0]) or table
        if by_name:
            columns = [tree.Column((name,)).at(node) for name in scope.schema.names]
        positions = None if table is None else positions_in(statement, table, columns)
        if table is None or positions is None or scope.unknown:
            return
        given, width = len(scope.ids), len(positions) or len(table.schema)
        if not columns and getattr(table, "is_partial", False):
            return
        spare = width if statement.origin.rules.inserts_fewer else getattr(table, "generated", 0)
        if not width - spare * (not columns) <= given <= width:
            statement.report(SetArityError(f"{given} values are given for {width} columns"), node)
            return
        positions = positions or ColumnList(range(given))
        if given == width and statement.origin.rules.is_duckdb:
            self._check_types(table, positions, rows, node)
        statement.writes.append(Write(table, positions, Output(rows.plan, scope.ids, scope.schema)))

    def _table_of(self, column: tree.Column) -> Table | None:
        """One UPDATE of MySQL may set the columns of several tables."""
        for each in _named_tables(self._tables):
            if fold_case(_visible_name(each)) == fold_case(column.parts[-2]):
                found = self._statement.find_table(each.parts)
                return found if isinstance(found, Table) else None
        return None

    def _check_types(
        self, table: Table, positions: ColumnList, rows: Relation, node: tree.Node
    ) -> None:
        for index, position in enumerate(positions):
            given, wanted = (
                views.type_at(rows.scope.schema, index),
                views.type_at(table.schema, position),
            )
            if not (given == wanted or is_null(wanted) or find_conversion(given, wanted)):
                name = quoted(views.name_at(table.schema, position))
                message = (
                    f"column {name} is {type_name(wanted)}, and cannot take {type_name(given)}"
                )
                self._statement.report(TypeMismatchError(message), node)


def _item(value: tree.Expression) -> tree.Item:
    is_default = type(value) is tree.Default
    return tree.Item(tree.Constant(None).at(value) if is_default else value).at(value)
