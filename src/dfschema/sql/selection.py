"""Which columns a star or a `COLUMNS(…)` stands for.

A star costs its edits. Whatever goes by names or types has to look at each column once.
"""

from collections.abc import Iterator, Mapping
from types import MappingProxyType
from typing import TYPE_CHECKING, NamedTuple

import pyarrow as pa
from sqlglot import exp

from dfschema._runs import ColumnSet
from dfschema.errors import ExecutionError, FieldNotFoundError, PlanError, UnsupportedError
from dfschema.expr import build
from dfschema.expr.evaluate import Evaluator
from dfschema.expr.nodes import Expr
from dfschema.expr.types import VARCHAR, is_string
from dfschema.schema import TableReference, views
from dfschema.sql.scope import Scope
from dfschema.sql.statement import Consequence
from dfschema.sql.syntax import allow_only, identifier, qualifier_of
from dfschema.sql.types import types_named
from dfschema.text import quoted

if TYPE_CHECKING:
    from dfschema.sql.expressions import ExpressionBinder

_MATCHES = (exp.Like, exp.ILike, exp.SimilarTo, exp.RegexpFullMatch)
_AROUND_MATCHES = (exp.Not, exp.Escape)


class Selection(NamedTuple):
    positions: ColumnSet
    edits: Mapping[int, exp.Expr] = MappingProxyType({})
    """The REPLACE or RENAME entry for some of the positions."""
    pattern: str | None = None
    """The regular expression that found them, whose groups an alias may refer to."""


def is_star(node: exp.Expr) -> bool:
    return type(node) is exp.Star or (type(node) is exp.Column and type(node.this) is exp.Star)


def is_columns(node: exp.Expr) -> bool:
    return type(node) is exp.Anonymous and node.name.lower() == "columns"


def is_selector(node: exp.Expr) -> bool:
    return is_star(node) or is_columns(node) or _matched_star(node) is not None


def _matched_star(node: exp.Expr) -> exp.Expr | None:
    """The star of `* LIKE 'a%'` and its kin."""
    while type(node) in _AROUND_MATCHES:
        node = node.this
    return node.this if type(node) in _MATCHES and is_star(node.this) else None


def select(binder: "ExpressionBinder", node: exp.Expr) -> Selection:
    """The columns of the binder's scope that a selector stands for."""
    try:
        if is_star(node):
            return _star(binder, node)
        selection = _columns(binder, node) if is_columns(node) else _matching(binder, node)
        if binder.scope.unknown:
            raise Consequence
        if not selection.positions:
            pattern = selection.pattern
            raise FieldNotFoundError(
                f"no column matches {'the selector' if pattern is None else quoted(pattern)}"
            )
        return selection
    except PlanError as error:
        raise binder.statement.locate(error, node) from None


def _star(binder: "ExpressionBinder", node: exp.Expr) -> Selection:
    scope = binder.scope
    star, qualifier = (node, None) if type(node) is exp.Star else (node.this, qualifier_of(node))
    allow_only(star, ("except_", "replace", "rename"))
    if not scope.ids and not scope.unknown:
        raise PlanError("* needs a FROM clause with at least one column")
    positions = scope.star(qualifier)
    edits: dict[int, exp.Expr] = {}
    for entry in _entries(star):
        try:
            found = _edited(scope, entry, positions, qualifier)
        except PlanError as error:
            binder.statement.report(error, entry)
            continue
        for position in found:
            if edits.setdefault(position, entry) is not entry:
                name = quoted(views.name_at(scope.schema, position))
                raise PlanError(f"{name} is named twice in EXCLUDE, REPLACE and RENAME")
    if not edits:
        return Selection(positions)
    kept = {position: entry for position, entry in edits.items() if entry.arg_key != "except_"}
    return Selection(positions - ColumnSet(edits.keys() - kept), kept)


def _entries(star: exp.Expr) -> Iterator[exp.Expr]:
    for key in ("except_", "replace", "rename"):
        yield from star.args.get(key) or ()


def _edited(
    scope: Scope, entry: exp.Expr, positions: ColumnSet, qualifier: TableReference | None
) -> list[int]:
    """The positions that an entry of EXCLUDE, REPLACE or RENAME names."""
    if (type(entry) is exp.Alias) == (entry.arg_key == "except_"):
        raise PlanError("write EXCLUDE (name), REPLACE (x AS name) or RENAME (old AS new)")
    if entry.arg_key == "replace":
        name = identifier(entry.args["alias"])
    else:
        column = entry.unalias()
        if type(column) is not exp.Column:
            raise PlanError("EXCLUDE and RENAME take column names")
        name = identifier(column.this)
        if qualifier is None and qualifier_of(column) and scope.is_merged(name):
            raise UnsupportedError(f"name the USING column {quoted(name)} without a table")
        qualifier = qualifier_of(column) or qualifier
    found = _named(scope, name, positions, qualifier)
    spellings = {views.name_at(scope.schema, position) for position in found}
    if len(found) > 1 and (entry.arg_key == "replace" or name not in spellings):
        raise views.ambiguous(scope.schema, name, found)
    return found


def _named(
    scope: Scope, name: str, positions: ColumnSet, qualifier: TableReference | None = None
) -> list[int]:
    found = [each for each in scope.matches(name, qualifier) if each in positions]
    if not found:
        raise scope.select(positions).not_found(name, qualifier)
    return found


def _columns(binder: "ExpressionBinder", node: exp.Expr) -> Selection:
    """`COLUMNS(which)`, `COLUMNS(type := …)`, or both."""
    match node.expressions:
        case [*which, exp.PropertyEQ() | exp.Kwarg() as option] if len(which) <= 1:
            if option.name.lower() != "type":
                raise PlanError(f"COLUMNS has no option {quoted(option.name)}, only type")
            selection = _picked(binder, which[0] if which else exp.Star())
            return _of_types(binder, selection, option.expression)
        case [which]:
            return _picked(binder, which)
    raise PlanError("COLUMNS takes a star, a pattern, a list of names or a lambda, and type := …")


def _picked(binder: "ExpressionBinder", node: exp.Expr) -> Selection:
    if is_star(node):
        return _star(binder, node)
    if _matched_star(node):
        return _matching(binder, node)
    scope, everything = binder.scope, binder.scope.star()
    if type(node) is exp.Array:
        found = (_named(scope, name, everything) for name in _strings(binder, node))
        return Selection(ColumnSet.concat(found))
    if type(node) is exp.Lambda:
        return Selection(_passing(binder, everything, *_lambda(node)))
    (pattern,) = _strings(binder, node)
    name = binder.statement.ids.column(VARCHAR, "name")
    test = build.call("regexp_matches", name, pattern)
    return Selection(_where(scope, everything, name.id, test), pattern=pattern)


def _strings(binder: "ExpressionBinder", node: exp.Expr) -> list[str]:
    """Of a constant, or of a list of them."""
    nodes = node.expressions if type(node) is exp.Array else [node]
    constants = [binder.constant(each, "the argument of COLUMNS") for each in nodes]
    if not all(is_string(each.type) and each.value is not None for each in constants):
        raise PlanError("COLUMNS takes its patterns, names and types as strings")
    return [each.value for each in constants]


def _of_types(binder: "ExpressionBinder", selection: Selection, names: exp.Expr) -> Selection:
    tests, schema = list(map(types_named, _strings(binder, names))), binder.scope.schema
    positions = ColumnSet.concat(
        [each for each in selection.positions if test(views.type_at(schema, each))]
        for test in tests
    )
    edits = {each: entry for each, entry in selection.edits.items() if each in positions}
    return Selection(positions, edits, selection.pattern)


def _matching(binder: "ExpressionBinder", node: exp.Expr) -> Selection:
    condition = node.copy()
    star = _matched_star(condition)
    assert star is not None
    positions, edits, _ = _star(binder, star)
    if edits:
        raise PlanError("a star with a pattern takes no REPLACE or RENAME")
    star.replace(exp.column("*", quoted=True))
    positions = _passing(binder, positions, "*", condition)
    if type(node) is exp.SimilarTo and node.expression.is_string:
        return Selection(positions, pattern=rf"\A(?:{node.expression.name})\z")
    return Selection(positions)


def _lambda(node: exp.Expr) -> tuple[str, exp.Expr]:
    """The name of its parameter, and its body with that parameter as a column."""
    if len(node.expressions) != 1:
        raise PlanError("a lambda in COLUMNS takes one parameter: the name of a column")
    body = exp.Paren(this=node.this.copy())
    for each in list(body.find_all(exp.Identifier)):
        if type(each.parent) is not exp.Column:
            each.replace(exp.Column(this=each.copy()))
    return node.expressions[0].name, body


def _passing(
    binder: "ExpressionBinder", positions: ColumnSet, parameter: str, condition: exp.Expr
) -> ColumnSet:
    """Those whose names make `condition` true, each standing for the column `parameter`."""
    name = binder.statement.ids.column(VARCHAR, parameter)
    test = type(binder)(binder.queries, Scope.of([name])).predicate(condition)
    if test.volatile or test.correlated or not test.columns.issubset(name.columns):
        raise PlanError("a test of column names can use only the name and constants")
    return _where(binder.scope, positions, name.id, test)


def _where(scope: Scope, positions: ColumnSet, name_id: int, test: Expr) -> ColumnSet:
    names = pa.array(scope.select(positions).schema.names, VARCHAR)
    try:
        rows = Evaluator().select(test, {name_id: names}, len(names))
    except ExecutionError as error:
        raise PlanError(str(error)) from None
    return positions if rows is None else ColumnSet(positions.take(ColumnSet(rows.to_pylist())))
