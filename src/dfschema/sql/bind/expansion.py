"""Binds an expression that holds `COLUMNS(…)` once for each of those columns."""

import re
from collections.abc import Callable, Iterable
from typing import NamedTuple, TypeAlias

import pyarrow as pa

from dfschema import compute as pc
from dfschema.errors import PlanError
from dfschema.expr import build
from dfschema.expr.nodes import NULL, Expr
from dfschema.sql.bind.context import Clause, Selected, selectors
from dfschema.sql.bind.scope import Scope
from dfschema.sql.bind.selection import Selection, is_selector, select
from dfschema.sql.syntax import tree
from dfschema.text import quoted

Bind: TypeAlias = Callable[[Clause, tree.Expression], Expr]

_BACKSLASH_CODE = re.compile(r"\\(.?)", re.DOTALL)


class Expanded(NamedTuple):
    exprs: list[Expr]
    selection: Selection | None = None
    """None for an expression without COLUMNS, which has one value."""


def expand_item(clause: Clause, node: tree.Expression) -> Expanded:
    """As `expand`, where a star may stand on its own too."""
    if not is_selector(node):
        return expand(clause, node)
    selection = select(clause, node)
    return Expanded(_values(clause, selection), selection)


def expand(clause: Clause, node: tree.Expression, bind: Bind = Clause.bind) -> Expanded:
    """`node` for each column of its selector, which has nothing to do with any around it."""
    found = list(selectors(node)) if clause.statement.origin.may_select else None
    if not found:
        return Expanded([bind(clause, node)])
    statement, clause = clause.statement, clause._replace(selected=None)
    faults, selector = statement.faults, found[0]
    try:
        selection = select(clause, selector)
        values = _values(clause, selection)
        for selector in found[1:]:
            if _values(clause, select(clause, selector)) != values:
                raise PlanError("every COLUMNS in one expression must select the same columns")
    except PlanError as error:
        statement.report(error, selector)
        # Only a check comes this far, and the rest may have faults of its own.
        selection, values = Selection(clause.scope.star()), [NULL]
    exprs: list[Expr] = []
    subqueries: dict[int, Expr] = {}
    for value in values:
        exprs.append(bind(clause._replace(selected=Selected(value, subqueries)), node))
        if statement.faults > faults:
            break
    return Expanded(exprs, selection)


def selected_column(clause: Clause, node: tree.Columns) -> Expr:
    if clause.selected is None:
        raise PlanError(
            "COLUMNS is allowed only in SELECT, WHERE, ORDER BY, DISTINCT ON and UNPIVOT, "
            "and not inside another"
        )
    if clause.selected.value is NULL:
        clause.statement.faults += 1
    return clause.selected.value


def arguments(clause: Clause, nodes: Iterable[tree.Expression]) -> list[Expr]:
    """Binds a list, in which `*COLUMNS(…)` or `UNPACK(COLUMNS(…))` is all of its columns."""
    exprs: list[Expr] = []
    for node in nodes:
        if type(node) is tree.Unpack:
            exprs += expand_item(clause, node.operand).exprs
        else:
            exprs.append(clause.bind(node))
    return exprs


def condition(clause: Clause, node: tree.Expression) -> Expr:
    """That of a WHERE or a FILTER, in which a term with COLUMNS must hold of each of them."""
    terms: list[Expr] = []
    pending = [node]
    while pending:
        match pending.pop():
            case tree.Logical("AND", operands):
                pending += reversed(operands)
            case term:
                terms += expand(clause, term, Clause.predicate).exprs
    return build.conjoin(terms)


def _values(clause: Clause, selection: Selection) -> list[Expr]:
    values: list[Expr] = list(clause.scope.refs(selection.positions))
    for position, edit in selection.edits.items():
        if edit.value is not None:
            values[selection.positions.index(position)] = clause.bind(edit.value)
    return values


def output_names(scope: Scope, selection: Selection, alias: str | None) -> list[str]:
    r"""The columns' own, or `alias` with `\0` as that name and `\1` to `\9` as its groups."""
    names = scope.select(selection.positions).schema.names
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
