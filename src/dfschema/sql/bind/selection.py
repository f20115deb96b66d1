"""Which columns a star or a `COLUMNS(…)` stands for.

A star costs its edits. Whatever goes by names or types has to look at each column once.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from types import MappingProxyType
from typing import NamedTuple

import pyarrow as pa

from dfschema._runs import ColumnList, ColumnSet
from dfschema.errors import (
    ExecutionError,
    FieldNotFoundError,
    PlanError,
    TypeMismatchError,
    UnsupportedError,
)
from dfschema.expr import build
from dfschema.expr.evaluate import Evaluator
from dfschema.expr.nodes import Expr
from dfschema.kernels.runs import runs_of
from dfschema.schema import TableReference, views
from dfschema.sql.bind.context import Clause, selectors
from dfschema.sql.bind.data_names import read_distinct
from dfschema.sql.bind.faults import FollowOnError
from dfschema.sql.bind.names import find_column
from dfschema.sql.bind.opaque import Bound, is_unknown
from dfschema.sql.bind.scope import Scope, qualifier_of
from dfschema.sql.bind.types import types_named
from dfschema.sql.syntax import tree
from dfschema.text import fold_case, quoted
from dfschema.types import VARCHAR, is_list, is_string, sql_type, type_name
from dfschema.types.buffers import from_strings, to_numpy

_TAKES_STRINGS = "COLUMNS takes its patterns, names and types as strings"


class Edit(NamedTuple):
    """An entry of REPLACE, or without a value of RENAME."""

    name: str
    value: tree.Expression | None = None


class Selection(NamedTuple):
    positions: ColumnList
    """They ascend, unless a subquery or a partner has given the order."""
    edits: Mapping[int, Edit] = MappingProxyType({})
    pattern: str | None = None
    """The regular expression that found them, whose groups an alias may refer to."""
    fields: Scope | None = None
    """For a struct's star, what the positions are in. Each then has an edit with its value."""
    replaced: Sequence[tuple[ColumnSet, tree.Expression]] = ()
    """Each entry of REPLACE that has a COLUMNS, and the positions that it replaces."""


def is_selector(node: tree.Expression) -> bool:
    return type(node) is tree.Star or type(node) is tree.Columns or _star_match(node) is not None


def _star_match(node: tree.Expression) -> tree.Match | None:
    """`* LIKE 'a%'` or its kin, if `node` is that or its negation."""
    if type(node) is tree.Unary and node.operator == "NOT":
        node = node.operand
    return node if type(node) is tree.Match and type(node.operand) is tree.Star else None


def select(clause: Clause, node: tree.Expression) -> Selection:
    """The columns of the clause's scope that a selector stands for."""
    try:
        is_bare_star = type(node) is tree.Star and not node.qualifier
        if not is_bare_star and (struct := _struct_of(clause, node)) is not None:
            return _select_fields(clause, node, *struct)
        selection = _columns(clause, node) if type(node) is tree.Columns else _picked(clause, node)
        parts = node.args if type(node) is tree.Columns else [node]
        is_star = all(type(each) is tree.Star for each in parts)
        noted = clause.statement.starred if is_star else clause.statement.listed
        noted.append(clause.scope.ids.take(selection.positions))
        if type(node) is tree.Star:
            return selection
        if clause.scope.unknown:
            raise FollowOnError
        if not selection.positions:
            raise _no_match(selection)
        return selection
    except PlanError as error:
        raise clause.statement.locate(error, node) from None


def _struct_of(clause: Clause, node: tree.Expression) -> tuple[TableReference, Expr] | None:
    """The `s` of a selector's `s.*` and its value, if that is a struct. A table comes first."""
    if type(node) is tree.Columns and node.args:
        node = node.args[0]
    if (match := _star_match(node)) is not None:
        node = match.operand
    if type(node) is not tree.Star or (qualifier := qualifier_of(node.qualifier)) is None:
        return None
    if views.qualifier_runs(clause.scope.schema, qualifier) or clause.scope.may_have(qualifier):
        return None
    found = clause.bind(node.operand) if node.operand else find_column(clause, node.qualifier)
    if found is not None and pa.types.is_struct(found.type) and found.type.num_fields:
        return qualifier, found
    if clause.statement.is_check and found is not None and is_unknown(found):
        raise FollowOnError
    if clause.statement.origin.rules.has_dotted_fields and clause.scope.may_start(node.qualifier):
        raise FollowOnError
    if found is not None and node.operand:
        raise TypeMismatchError(f".* needs a struct, not {type_name(found.type)}")
    return None


def _select_fields(
    clause: Clause, node: tree.Expression, qualifier: TableReference, struct: Expr
) -> Selection:
    """Selects among a struct's fields as among the columns of a table of its name."""
    types = [sql_type(each.type) for each in struct.type]
    schema = views.from_columns(struct.type.names, types, qualifier)
    fields = Scope(schema, clause.statement.ids.take(len(types)))
    positions, given, pattern, _, replaced = select(clause._replace(scope=fields), node)
    if replaced:
        raise UnsupportedError("COLUMNS in REPLACE is not supported for a struct's fields")
    edits, column = {}, Bound(struct).at(node)
    for position in positions:
        own = views.name_at(schema, position)
        name, value = given.get(position, Edit(own))
        edits[position] = Edit(
            name, value or tree.Subscript(column, tree.String(own).at(node)).at(node)
        )
    return Selection(positions, edits, pattern, fields)


def _star(clause: Clause, star: tree.Star) -> Selection:
    scope, qualifier = clause.scope, qualifier_of(star.qualifier)
    if not scope.ids and not scope.unknown:
        raise PlanError("* needs a FROM clause with at least one column")
    positions = scope.star(qualifier)
    if not (star.exclude or star.replace or star.rename):
        return Selection(positions)
    for each in star.exclude:
        if type(each) is tree.Columns:
            positions -= _among(clause, each, positions)
    edits: dict[int, Edit | None] = {}
    for column, edit in _entries(star):
        try:
            found = _edited(scope, column, edit, positions, qualifier)
        except PlanError as error:
            clause.statement.report(error, column)
            continue
        for position in found:
            if position in edits:
                raise _named_twice(scope, position)
            edits[position] = edit
    kept = {position: edit for position, edit in edits.items() if edit is not None}
    positions -= ColumnSet(edits.keys() - kept)
    replaced, edited = [], ColumnSet(kept)
    for entry in star.replace:
        if entry.alias is None:
            first = next(selectors(clause, entry.value), None)
            if first is None:
                raise PlanError("an entry of REPLACE that gives one column needs AS and its name")
            own = _among(clause, first, positions)
            if twice := own & edited:
                raise _named_twice(scope, twice[0])
            replaced.append((own, entry.value))
            edited |= own
    return Selection(positions, kept, replaced=replaced)


def _among(clause: Clause, node: tree.Columns, positions: ColumnSet) -> ColumnSet:
    """The columns of a star that a selector in its EXCLUDE or REPLACE means."""
    selection = _columns(clause, node)
    found = ColumnSet(selection.positions) & positions
    if not found:
        raise FollowOnError() if clause.scope.unknown else _no_match(selection)
    return found


def _no_match(selection: Selection) -> PlanError:
    pattern = selection.pattern
    return FieldNotFoundError(
        f"no column matches {'the selector' if pattern is None else quoted(pattern)}"
    )


def _named_twice(scope: Scope, position: int) -> PlanError:
    name = quoted(views.name_at(scope.schema, position))
    return PlanError(f"{name} is named twice in EXCLUDE, REPLACE and RENAME")


def _entries(star: tree.Star) -> Iterator[tuple[tree.Column, Edit | None]]:
    """Each column that the star names, and what becomes of it unless it is excluded."""
    yield from ((column, None) for column in star.exclude if type(column) is tree.Column)
    for entry in star.replace:
        if entry.alias is not None:
            yield tree.Column((entry.alias,)).at(entry), Edit(entry.alias, entry.value)
    for entry in star.rename:
        assert entry.alias is not None and type(entry.value) is tree.Column
        yield entry.value, Edit(entry.alias)


def _edited(
    scope: Scope,
    column: tree.Column,
    edit: Edit | None,
    positions: ColumnSet,
    qualifier: TableReference | None,
) -> list[int]:
    """The positions that an entry of EXCLUDE, REPLACE or RENAME names."""
    *table, name = column.parts
    if qualifier is None and table and scope.is_merged(name):
        raise UnsupportedError(f"name the USING column {quoted(name)} without a table")
    found = _named(scope, name, positions, qualifier_of(table) or qualifier)
    spellings = {views.name_at(scope.schema, position) for position in found}
    if len(found) > 1 and ((edit and edit.value) or name not in spellings):
        raise views.ambiguous(scope.schema, name, found)
    return found


def _named(
    scope: Scope, name: str, positions: ColumnSet, qualifier: TableReference | None = None
) -> list[int]:
    found = [each for each in scope.matches(name, qualifier) if each in positions]
    if not found:
        raise scope.select(positions).not_found(name, qualifier)
    return found


def _columns(clause: Clause, node: tree.Columns) -> Selection:
    """`COLUMNS(which)`, `COLUMNS(type := …)`, or both."""
    match node.args:
        case [*which, tree.Named(option, names)] if len(which) <= 1:
            if fold_case(option) != "type":
                raise PlanError(f"COLUMNS has no option {quoted(option)}, only type")
            selection = _picked(clause, which[0] if which else tree.Star().at(node))
            return _of_types(clause, selection, names)
        case [only]:
            return _picked(clause, only)
    raise PlanError("COLUMNS takes one selector, such as a star or a pattern, and type := …")


def _picked(clause: Clause, node: tree.Expression) -> Selection:
    if type(node) is tree.Star:
        return _star(clause, node)
    if (match := _star_match(node)) is not None:
        return _matching(clause, match, negated=match is not node)
    scope, everything = clause.scope, clause.scope.star()
    if type(node) is tree.ColumnRange:
        return Selection(_range(clause, node))
    if type(node) is tree.Subquery:
        given = _queried(clause, node)
        found = scope.find_all(given, None) or ColumnList.concat(
            _named(scope, name, everything) for name in given
        )
        is_repeated = len(ColumnSet(found)) < len(found)
        return Selection(ColumnList(list(dict.fromkeys(found))) if is_repeated else found)
    if (names := _listed(clause, node)) is not None:
        if (only := scope.find_all(names, None)) is not None:
            return Selection(ColumnSet(only))
        return Selection(ColumnSet.concat(_named(scope, name, everything) for name in names))
    if (function := tree.as_lambda(node)) is not None:
        if len(function.parameters) != 1:
            raise PlanError("a lambda in COLUMNS takes one parameter: the name of a column")
        return Selection(_passing(clause, everything, function.parameters[0], function.body))
    (pattern,) = _strings(clause, node)
    name = clause.statement.ids.column(VARCHAR, "name")
    test = build.call("regexp_matches", name, pattern)
    return Selection(_where(scope, everything, name.id, test), pattern=pattern)


def _range(clause: Clause, node: tree.ColumnRange) -> ColumnSet:
    scope, ends = clause.scope, []
    for each in (node.first, node.last):
        *table, name = each.parts if type(each) is tree.Column else _constants(clause, [each])
        ends.append(scope.resolve(name, qualifier_of(table)))
    if ends[0] > ends[1]:
        first, last = (quoted(views.name_at(scope.schema, each)) for each in ends)
        raise PlanError(f"a range of columns cannot run backwards: {first} comes after {last}")
    return ColumnSet(range(ends[0], ends[1] + 1)) & (scope.star() | ColumnSet(ends))


def _queried(clause: Clause, node: tree.Subquery) -> list[str]:
    """The names that a query gives. It runs now, and only once however often this is bound."""
    known = clause.statement.queried_names
    if node not in known:
        known[node] = read_distinct(clause, node.query, "in COLUMNS").to_pylist()
    return known[node]


def _strings(clause: Clause, node: tree.Expression) -> list[str]:
    """The strings of a constant, or of a list of them."""
    listed = _listed(clause, node)
    return _constants(clause, [node]) if listed is None else listed


def _listed(clause: Clause, node: tree.Expression) -> list[str] | None:
    """The strings of a list, written out or given as a parameter. None for anything else."""
    if type(node) is tree.List:
        return _constants(clause, node.items)
    if type(node) is tree.Comprehension and type(node.source) is tree.Star:
        names = clause.scope.select(_star(clause, node.source).positions).schema.names
        source = tree.List([tree.String(name).at(node) for name in names]).at(node)
        node = replace(node, source=source).at(node)
    if type(node) in (tree.Call, tree.Comprehension):
        constant = clause.constant(node, "the argument of COLUMNS")
        if is_list(constant.type) and all(isinstance(e, str) for e in constant.value or [None]):
            return list(constant.value)
    items = clause.statement.list_parameter(node.name) if type(node) is tree.Parameter else None
    try:
        return None if items is None else list(map(str.__str__, items))
    except TypeError:
        raise PlanError(_TAKES_STRINGS) from None


def _constants(clause: Clause, nodes: Sequence[tree.Expression]) -> list[str]:
    constants = [clause.constant(each, "the argument of COLUMNS") for each in nodes]
    if not all(is_string(each.type) and each.value is not None for each in constants):
        raise PlanError(_TAKES_STRINGS)
    return [each.value for each in constants]


def _of_types(clause: Clause, selection: Selection, names: tree.Expression) -> Selection:
    tests, schema = list(map(types_named, _strings(clause, names))), clause.scope.schema
    given = selection.positions
    passing = ColumnSet.concat(
        [each for each in given if test(views.type_at(schema, each))] for test in tests
    )
    edits = {each: edit for each, edit in selection.edits.items() if each in passing}
    return selection._replace(positions=given.take(given.positions_in(passing)), edits=edits)


def _matching(clause: Clause, match: tree.Match, negated: bool) -> Selection:
    assert type(match.operand) is tree.Star
    star = _star(clause, match.operand)
    positions = ColumnSet(star.positions)
    if star.edits or star.replaced:
        raise PlanError("a star with a pattern takes no REPLACE or RENAME")
    test = replace(match, operand=tree.Column(("*",)).at(match)).at(match)
    positions = _passing(
        clause, positions, "*", tree.Unary("NOT", test).at(match) if negated else test
    )
    if match.operator == "SIMILAR TO" and type(match.pattern) is tree.String and not negated:
        return Selection(positions, pattern=rf"\A(?:{match.pattern.value})\z")
    return Selection(positions)


def _passing(
    clause: Clause, positions: ColumnSet, parameter: str, condition: tree.Expression
) -> ColumnSet:
    """The columns whose names, put for `parameter`, make `condition` true."""
    name = clause.statement.ids.column(VARCHAR, parameter)
    test = clause.context.clause(Scope.of([name])).predicate(condition)
    if test.volatile or test.correlated or not test.columns.issubset(name.columns):
        raise PlanError("a test of column names can use only the name and constants")
    return _where(clause.scope, positions, name.id, test)


def _where(scope: Scope, positions: ColumnSet, name_id: int, test: Expr) -> ColumnSet:
    names = from_strings(scope.select(positions).schema.names)
    try:
        rows = Evaluator().select(test, {name_id: names}, len(names))
    except ExecutionError as error:
        raise PlanError(str(error)) from None
    if rows is None:
        return positions
    return ColumnSet(positions.take(runs_of(to_numpy(rows))))
