"""Binds an expression that holds `COLUMNS(…)` as a template, once for each type of column."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import product
from typing import NamedTuple, TypeAlias

from dfschema._runs import ColumnList, ColumnSet
from dfschema.errors import PlanError
from dfschema.expr import build
from dfschema.expr.aggregates import aggregate_call
from dfschema.expr.nodes import FALSE, NULL, Expr
from dfschema.expr.templates import CONJUNCTION, Across, member, sliced
from dfschema.schema import views
from dfschema.sql.bind.context import Clause, Selected, SelectedRow, selectors
from dfschema.sql.bind.pairing import output_fields, paired, rewritten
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
    found = list(selectors(clause, node)) if clause.statement.origin.may_select else None
    if not found:
        return Expanded([Part(_ONLY, bind(clause, node))])
    faults = clause.statement.faults.count
    selection, row = select_row(clause, found)
    parts: list[Part] = []
    for selected in row.parts:
        bound = bind_template(clause, selected, lambda own: [bind(own, node)])
        parts += (Part(places, expr) for places, (expr,) in bound)
        if clause.statement.faults.count > faults:
            break
    return Expanded(parts, selection)


def select_row(clause: Clause, found: Sequence[tree.Columns]) -> tuple[Selection, SelectedRow]:
    """The columns of the first selector, each with its partner in the others."""
    clause, selector = clause._replace(selected=None), found[0]
    subqueries: dict[int, Expr] = {}
    try:
        selection = select(clause, selector)
        row = SelectedRow({}, [])
        spellings = list(map(repr, found)) if found[1:] else [""]
        parts = [Selected({}, subqueries, ColumnSet(range(len(selection.positions))), row)]
        for spelling in dict.fromkeys(spellings):
            same = [each for each, own in zip(found, spellings, strict=True) if own == spelling]
            partners, selector = selection, same[0]
            if selector is not found[0]:
                partners = paired(clause.scope, selection, select(clause, selector))
            row.fields.update(dict.fromkeys(same, output_fields(clause.scope, partners)))
            parts = list(_with_values(parts, same, _values(clause, partners)))
    except PlanError as error:
        clause.statement.report(error, selector)
        # Only a check comes this far, and the rest may have faults of its own.
        selection = Selection(clause.scope.star())
        row = SelectedRow(dict.fromkeys(found, views.from_columns([""], [NULL.type])), [])
        parts = [Selected(dict.fromkeys(found, NULL), subqueries, _ONLY, row)]
    row.parts.extend(sorted(parts, key=lambda part: part.places[0]))
    return selection, row


def _with_values(
    parts: Sequence[Selected], nodes: Sequence[tree.Columns], values: Sequence[Part]
) -> Iterator[Selected]:
    """`parts`, divided so that the selectors `nodes` have one of `values` in each."""
    for part, (places, value) in product(parts, values):
        if both := part.places & places:
            own = part if both == part.places else part.at(part.places.positions_in(both))
            value = value if both == places else sliced(value, places.positions_of(both))
            yield own._replace(values={**own.values, **dict.fromkeys(nodes, value)})


def bind_template(
    clause: Clause, selected: Selected, bind: Callable[[Clause], list[Expr]]
) -> list[tuple[ColumnSet, list[Expr]]]:
    """What `bind` gives for all the places or, where no template can hold it, for each."""
    try:
        exprs = bind(clause._replace(selected=selected))
        if len(selected.places) == 1 or not any(each.volatile for each in exprs):
            return [(selected.places, exprs)]
    except NoTemplate:
        pass
    parts, faults = [], clause.statement.faults.count
    for one in selected.each():
        parts.append((one.places, bind(clause._replace(selected=one))))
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
    if clause.selected and any(each in clause.selected.values for each in selectors(clause, node)):
        # Its selectors are paired with those of the aggregate.
        return clause.predicate(node)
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
    calls = [
        (places, aggregate_call("bool_and", [build.coalesce([expr, FALSE])]))
        for places, expr in expanded.parts
    ]
    return [Across.of(calls, CONJUNCTION)]


def _values(clause: Clause, selection: Selection) -> list[Part]:
    """A slot for each type, and the value of each column that is replaced."""
    positions, parts = selection.positions, []
    for position, edit in selection.edits.items():
        if edit.value is not None:
            parts.append(Part(ColumnSet([positions.index(position)]), clause.bind(edit.value)))
    parts += replacements(clause, selection)
    scope = (selection.fields or clause.scope).select(positions)
    others = ColumnSet.concat(part.places for part in parts)
    for places in scope.by_type():
        if places := places - others:
            parts.append(Part(places, scope.slot(places)))
    return sorted(parts, key=lambda part: part.places[0])


def replacements(clause: Clause, selection: Selection) -> Iterator[Part]:
    """The values that `REPLACE (COLUMNS(…) …)` gives some of the selected columns."""
    for positions, node in selection.replaced:
        parts, sources = expand(clause, node)
        assert sources is not None
        for places, expr in parts:
            own = sources.positions.take(places)
            wanted = selection.positions.positions_in(ColumnSet(own) & positions)
            numbers = own.places_in_order().take(
                ColumnSet(own).positions_of(selection.positions.take(wanted))
            )
            if wanted:
                yield Part(wanted, sliced(expr, numbers))


def in_order(places: Sequence[ColumnList], values: Sequence[Iterable[int]]) -> ColumnList:
    """The numbers in `values`, in the order of the places beside them. Costs the runs."""
    joined = ColumnList.concat(values)
    return joined if len(places) == 1 else joined.take(ColumnList.concat(places).places_in_order())


def output_names(scope: Scope, selection: Selection, alias: str | None) -> list[str]:
    r"""The columns' own, or `alias` with `\0` as that name and `\1` to `\9` as its groups."""
    names = output_fields(scope, selection).names
    if alias is None:
        return names
    for code in _BACKSLASH_CODE.findall(alias):
        if code not in ("\\", *("0" if selection.pattern is None else "0123456789")):
            raise PlanError(
                rf"in the alias {quoted(alias)}, a backslash must come before another, "
                "before 0, or before the number of a group in the pattern of COLUMNS"
            )
    renamed = rewritten(names, selection.pattern, alias)
    if renamed is None:
        raise PlanError(f"the alias {quoted(alias)} names a group that the pattern lacks")
    return [new or old for new, old in zip(renamed, names, strict=True)]
