"""Binds select items that repeat one shape as templates, one for each combination of types."""

from collections.abc import Sequence
from dataclasses import replace

from dfschema._runs import ColumnList, ColumnSet
from dfschema.errors import PlanError
from dfschema.expr.display import default_names
from dfschema.expr.nodes import Expr
from dfschema.sql.bind.context import Clause, Selected
from dfschema.sql.bind.expansion import Part
from dfschema.sql.bind.faults import Faults
from dfschema.sql.bind.results import NoTemplate
from dfschema.sql.bind.scope import Scope, qualifier_of
from dfschema.sql.syntax import tree

_BOUND_APART = (tree.Columns, tree.Comprehension, tree.Lambda, tree.Named, tree.Query, tree.Star)


def source_positions(scope: Scope, column: tree.Column, names: list[str]) -> ColumnList | None:
    """None unless each name, in the place of the column's own, means one column of `scope`."""
    return (
        scope.find_all(names, qualifier_of(column.parts[:-1])) if len(column.parts) <= 4 else None
    )


def bind_repeat(clause: Clause, repeat: tree.Repeat) -> list[tuple[Part, Sequence[str]]] | None:
    """Each part, with the names of its outputs. None if anything is in doubt or wrong.

    The items are then bound one by one, which gives each fault its own place.
    """
    node = repeat.first.value
    if any(isinstance(each, _BOUND_APART) or _names_things(each) for each in tree.walk(node)):
        return None
    varying: dict[tree.Node, Scope] = {}
    for column, names in zip(repeat.slots, repeat.names, strict=True):
        is_constant = names.count(names[0]) == len(names)
        positions = source_positions(clause.scope, column, names[:1] if is_constant else names)
        if positions is None:
            return None
        if not is_constant:
            varying[column] = clause.scope.select(positions)
            clause.statement.listed.append(varying[column].ids)
    if not varying:
        return None
    if clause.statement.is_check:
        clause = clause._replace(statement=replace(clause.statement, faults=Faults()))
    try:
        return [
            _part(clause, repeat, varying, places) for places in _by_types(list(varying.values()))
        ]
    except (PlanError, NoTemplate):
        return None


def _names_things(node: tree.Node) -> bool:
    """Whether a column's name in it may be that of a parameter or of a field."""
    if type(node) is tree.Call:
        return node.name.startswith("struct_") or node.name in ("unnest", "unlist")
    return type(node) is tree.Binary and node.operator == "->"


def _by_types(scopes: list[Scope]) -> list[ColumnSet]:
    """The places at which all the scopes have the same types."""
    groups = scopes[0].by_type()
    for scope in scopes[1:]:
        groups = [both for one in scope.by_type() for other in groups if (both := one & other)]
    return groups


def _part(
    clause: Clause, repeat: tree.Repeat, varying: dict[tree.Node, Scope], places: ColumnSet
) -> tuple[Part, Sequence[str]]:
    marks = {node: f"_{number}_varying_column_" for number, node in enumerate(varying)}
    values: dict[tree.Node, Expr] = {
        node: scope.slot(places, marks[node]) for node, scope in varying.items()
    }
    expr = clause._replace(selected=Selected(values, {})).bind(repeat.first.value)
    if expr.volatile:
        raise NoTemplate
    if repeat.aliases:
        whole = len(places) == len(repeat.aliases)
        return Part(places, expr), repeat.aliases if whole else [repeat.aliases[i] for i in places]
    name = clause.block.name_of(expr)
    if len(places) == 1:
        return Part(places, expr), [name]
    if "…" in name:
        raise NoTemplate
    columns = {marks[node]: scope.select(places).schema.names for node, scope in varying.items()}
    return Part(places, expr), default_names(name, columns)
