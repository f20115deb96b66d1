"""Binds an expression that holds `COLUMNS(…)` as a template, once for each type of column."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple, TypeAlias

import pyarrow as pa

from dfschema import compute as pc
from dfschema._runs import ColumnList, ColumnSet
from dfschema.errors import PlanError
from dfschema.expr import build
from dfschema.expr.nodes import FALSE, NULL, Expr
from dfschema.expr.templates import Across, member
from dfschema.sql.bind.context import Clause, Selected, selectors
from dfschema.sql.bind.results import NoTemplate
from dfschema.sql.bind.scope import Scope
from dfschema.sql.bind.selection import Selection, is_selector, select
from dfschema.sql.bind.statement import UNKNOWN
from dfschema.sql.syntax import tree
from dfschema.text import quoted

Bind: TypeAlias = Callable[[Clause, tree.Expression], Expr]

FEWEST_ACROSS = 8
"""Fewer columns than this are written out in a condition or a row-wise function.

Each term of a condition may then move to its own table, and rule out row groups there.
"""

_BACKSLASH_CODE = re.compile(r"\\(.?)", re.DOTALL)


class Part(NamedTuple):
    """The template of some of the columns, or the expression of one."""

    places: ColumnSet
    """Among all the columns that were selected."""
    expr: Expr


class Expanded(NamedTuple):
    parts: list[Part]
    selection: Selection | None = None
    """None for an expression without COLUMNS, which has one value."""

    @property
    def width(self) -> int:
        return sum(len(part.places) for part in self.parts)

    def each(self) -> list[Expr]:
        """The expression of each column, in order."""
        found = {
            place: member(expr, number)
            for places, expr in self.parts
            for number, place in enumerate(places)
        }
        return [found[place] for place in sorted(found)]


_ONLY = ColumnSet([0])


def expand_item(clause: Clause, node: tree.Expression) -> Expanded:
    """As `expand`, where a star may stand on its own too."""
    if not is_selector(node):
        return expand(clause, node)
    selection = select(clause, node)
    return Expanded(_values(clause, selection), selection)


def expand(clause: Clause, node: tree.Expression, bind: Bind = Clause.bind) -> Expanded:
    """`node` for the columns of its selector, which has nothing to do with any around it."""
    found = list(selectors(node)) if clause.statement.origin.may_select else None
    if not found:
        return Expanded([Part(_ONLY, bind(clause, node))])
    statement, clause = clause.statement, clause._replace(selected=None)
    faults, selector = statement.faults.count, found[0]
    try:
        selection = select(clause, selector)
        values = _values(clause, selection)
        for selector in found[1:]:
            is_same = repr(selector) == repr(found[0])
            if not is_same and _values(clause, select(clause, selector)) != values:
                raise PlanError("every COLUMNS in one expression must select the same columns")
    except PlanError as error:
        statement.report(error, selector)
        # Only a check comes this far, and the rest may have faults of its own.
        selection, values = Selection(clause.scope.star()), [Part(_ONLY, NULL)]
    parts: list[Part] = []
    subqueries: dict[int, Expr] = {}
    for places, value in values:
        selected = Selected(dict.fromkeys(found, value), subqueries)
        parts += bind_template(clause, node, places, selected, bind)
        if statement.faults.count > faults:
            break
    return Expanded(parts, selection)


def bind_template(
    clause: Clause,
    node: tree.Expression,
    places: ColumnSet,
    selected: Selected,
    bind: Bind = Clause.bind,
) -> list[Part]:
    """One part, or where no template can hold `node`, one for each column."""
    try:
        expr = bind(clause._replace(selected=selected), node)
        if not expr.volatile or len(places) == 1:
            return [Part(places, expr)]
    except NoTemplate:
        pass
    parts, faults = [], clause.statement.faults.count
    for number, place in enumerate(places):
        values: Mapping[tree.Node, Expr] = {
            key: member(value, number) for key, value in selected.values.items()
        }
        one = clause._replace(selected=selected._replace(values=values))
        parts.append(Part(ColumnSet([place]), bind(one, node)))
        if clause.statement.faults.count > faults:
            break
    return parts


def selected_column(clause: Clause, node: tree.Columns) -> Expr:
    if clause.selected is None or node not in clause.selected.values:
        raise PlanError(
            "COLUMNS is allowed only in SELECT, WHERE, ORDER BY, DISTINCT ON and UNPIVOT, "
            "and not inside another"
        )
    value = clause.selected.values[node]
    return UNKNOWN if value is NULL else value


def arguments(clause: Clause, nodes: Iterable[tree.Expression]) -> list[Expr]:
    """Binds a list, in which `*COLUMNS(…)` or `UNPACK(COLUMNS(…))` is all of its columns."""
    exprs: list[Expr] = []
    for node in nodes:
        if type(node) is tree.Unpack:
            exprs += expand_item(clause, node.operand).each()
        else:
            exprs.append(clause.bind(node))
    return exprs


def condition(clause: Clause, node: tree.Expression) -> Expr:
    """Binds a WHERE or a FILTER, in which a term with COLUMNS must hold of each column."""
    terms: list[Expr] = []
    pending = [node]
    while pending:
        match pending.pop():
            case tree.Logical("AND", operands):
                pending += reversed(operands)
            case term:
                terms += _terms(expand(clause, term, Clause.predicate))
    return build.conjoin(terms)


def _terms(expanded: Expanded) -> list[Expr]:
    if expanded.selection is None:
        return [expanded.parts[0].expr]
    if expanded.width < FEWEST_ACROSS:
        return expanded.each()
    decided = tuple(build.coalesce([expr, FALSE]) for _, expr in expanded.parts)
    return [Across("bool_and", decided, FALSE.type, "bool_and")]


def _values(clause: Clause, selection: Selection) -> list[Part]:
    """A slot for each type, and the value of each column that is replaced."""
    positions, replaced = selection.positions, {}
    for position, edit in selection.edits.items():
        if edit.value is not None:
            replaced[positions.index(position)] = clause.bind(edit.value)
    scope, others = (selection.fields or clause.scope).select(positions), ColumnSet(replaced)
    parts = [Part(ColumnSet([place]), value) for place, value in replaced.items()]
    for places in scope.by_type():
        if places := places - others:
            parts.append(Part(places, scope.slot(places)))
    return sorted(parts, key=lambda part: part.places[0])


def in_order(places: Sequence[ColumnList], values: Sequence[Iterable[int]]) -> ColumnList:
    """The numbers in `values`, in the order of the places beside them. Costs the runs."""
    joined = ColumnList.concat(values)
    return joined if len(places) == 1 else joined.take(ColumnList.concat(places).places_in_order())


def output_names(scope: Scope, selection: Selection, alias: str | None) -> list[str]:
    r"""The columns' own, or `alias` with `\0` as that name and `\1` to `\9` as its groups."""
    names = (selection.fields or scope).select(selection.positions).schema.names
    for position, edit in selection.edits.items():
        names[selection.positions.index(position)] = edit.name
    if alias is None:
        return names
    for code in _BACKSLASH_CODE.findall(alias):
        if code not in ("\\", *("0" if selection.pattern is None else "0123456789")):
            raise PlanError(
                rf"in the alias {quoted(alias)}, a backslash must come before another, "
                "before 0, or before the number of a group in the pattern of COLUMNS"
            )
    whole_name = rf"\A(?s:.*?)(?:{selection.pattern or ''})(?s:.*)\z"
    try:
        renamed = pc.replace_substring_regex(pa.array(names, pa.string()), whole_name, alias)
    except pa.ArrowInvalid:
        raise PlanError(f"the alias {quoted(alias)} names a group that the pattern lacks") from None
    return [new or old for new, old in zip(renamed.to_pylist(), names, strict=True)]
