"""Binds a function across the values of a row: OVER ROW, and the functions that are cases of it."""

from collections.abc import Callable, Iterable, Sequence
from typing import TypeAlias

from dfschema._runs import ColumnSet
from dfschema.errors import PlanError, TypeMismatchError, UnsupportedError
from dfschema.expr import build
from dfschema.expr.aggregate_nodes import AggregateCall, Bound, Frame, OrderKey
from dfschema.expr.aggregates import aggregate_call, window_call
from dfschema.expr.nodes import ColumnRef, Expr, Literal, Spelling
from dfschema.expr.templates import Across, Elements, Names, member
from dfschema.functions.scalar.list_aggregates import LIST_AGGREGATES
from dfschema.functions.window.registry import WINDOW_FUNCTIONS
from dfschema.sql.bind.context import Clause, SelectedRow, blame, selectors
from dfschema.sql.bind.expansion import FEWEST_ACROSS, bind_template, expand_item, select_row
from dfschema.sql.bind.opaque import is_unknown, opaque
from dfschema.sql.bind.results import NoTemplate, require_single
from dfschema.sql.bind.windows import require_one_key
from dfschema.sql.syntax import tree
from dfschema.types import VARCHAR, is_numeric, is_ordered
from dfschema.types.coercion import common_type

_Parts: TypeAlias = list[tuple[ColumnSet, list[Expr]]]
"""Some places in the row, and the template of each operand there."""

# The aggregate that each function is, of a row's values.
_OF_ARGUMENTS = {"greatest": "max", "least": "min", "coalesce": "any_value"}
_OF_A_LIST = {f"list_{name}": name for name in LIST_AGGREGATES}
_WHOLE_ROW = Frame("rows", Bound(), Bound())


def bind_over_row(clause: Clause, node: tree.Call, args: Sequence[tree.Expression]) -> Expr:
    """An aggregate gives one value. A window function gives one for each column."""
    keys = [each for term in node.order_by for each in (args if term.key is None else [term.key])]
    nodes = [*args, *keys, *filter(None, [node.filter])]
    found = [each for operand in nodes for each in selectors(clause, operand)]
    if not found:
        raise PlanError(f"{node.name} OVER ROW needs a COLUMNS(…) among its arguments")
    text, selected = f"{node.name}(COLUMNS) OVER ROW", clause.selected
    if node.name not in WINDOW_FUNCTIONS:
        row = select_row(clause, found)[1]
        return clause.block.spelled(_over_row(clause, node, nodes, len(args), row), text)
    if selected is None or selected.row is None:
        raise PlanError(f"{node.name} OVER ROW gives several columns, which is not allowed here")
    if id(node) not in selected.subqueries:
        clause = clause.outside_lambdas()
        selected.subqueries[id(node)] = _over_row(clause, node, nodes, len(args), selected.row)
    results = selected.subqueries[id(node)]
    if type(results) is not Across:
        return results
    fields = next(iter(selected.row.fields.values()))
    return Elements(results, ColumnSet(range(len(fields))), fields).at(selected.places)


def _over_row(
    clause: Clause, node: tree.Call, nodes: Sequence[tree.Expression], arity: int, row: SelectedRow
) -> Expr:
    def operands(own: Clause) -> list[Expr]:
        return [own.predicate(each) if each is node.filter else own.bind(each) for each in nodes]

    def call(exprs: list[Expr]) -> AggregateCall:
        where = None if node.filter is None else exprs.pop()
        if where is not None:
            exprs = [build.case([(where, e)]) if e.fallible and e.columns else e for e in exprs]
        terms = [term for term in node.order_by for _ in range(1 if term.key else arity)]
        keys = zip(exprs[arity:], terms, strict=True)
        order_by = [OrderKey(key, term.descending, term.nulls_first) for key, term in keys]
        function = WINDOW_FUNCTIONS.get(node.name)
        if function and function.reads_key and order_by:
            require_one_key(node.name, order_by)
        return window_call(
            node.name,
            exprs[:arity],
            Frame() if function and function.is_running else _WHOLE_ROW,
            distinct=node.distinct,
            where=where,
            order_by=order_by,
            ignore_nulls=node.ignore_nulls,
        )

    parts: _Parts = []
    for selected in row.parts:
        parts += bind_template(clause, selected._replace(is_in_row=True), operands)
    exprs = [each for _, own in parts for each in own]
    if any(map(is_unknown, exprs)) and clause.statement.is_check:
        return opaque(exprs, node.name)
    return _across(parts, call)


def bind_row_wise(clause: Clause, name: str, args: Sequence[tree.Expression]) -> Expr | None:
    """None unless it is a function of a row's values, and is given them as such."""
    if name in _OF_A_LIST:
        match args:
            case [tree.List([_, *_] as items) | tree.Call("list_value", [_, *_] as items, ())]:
                parts = _listed(clause, items)
                return _across(parts, lambda own: aggregate_call(_OF_A_LIST[name], own), name)
    if name not in _OF_ARGUMENTS or tree.Unpack not in map(type, args):
        return None
    parts = _listed(clause, args)
    is_few = sum(len(places) for places, _ in parts) < FEWEST_ACROSS
    if is_few or not is_ordered(common_type([each for _, (each,) in parts])):
        found = {e: member(own, i) for places, (own,) in parts for i, e in enumerate(places)}
        values = [found[place] for place in sorted(found)]
        return build.coalesce(values) if name == "coalesce" else build.call(name, *values)
    return _across(parts, lambda own: aggregate_call(_OF_ARGUMENTS[name], own), name)


def _listed(clause: Clause, nodes: Iterable[tree.Expression]) -> _Parts:
    parts: _Parts = []
    width = 0
    for node in nodes:
        if type(node) is tree.Unpack:
            expanded = expand_item(clause, node.operand)
            places = ColumnSet(range(width, width := width + expanded.width))
            parts += ((ColumnSet(places.take(own)), [expr]) for own, expr in expanded.parts)
        else:
            parts.append((ColumnSet(range(width, width := width + 1)), [clause.bind(node)]))
            require_single(parts[-1][1])
    return parts


def _across(parts: _Parts, call: Callable[[list[Expr]], AggregateCall], written: str = "") -> Expr:
    """Each operand meets in one type over all the columns."""
    try:
        types = [common_type(each) for each in zip(*(own for _, own in parts), strict=True)]
        calls = [(places, call(list(map(build.coerce, own, types)))) for places, own in parts]
    except TypeMismatchError as error:
        columns = [member(each, 0) for _, own in parts for each in own]
        odd = next((each for each in columns if not is_numeric(each.type)), columns[0])
        raise blame(error, odd) from None
    if any(own.settings != calls[0][1].settings for _, own in calls):
        raise PlanError(f"{calls[0][1].name} OVER ROW needs one setting for all the columns")
    # So few are added from left to right, as other engines do.
    across = Across.of(calls, written, sum(len(places) for places, _ in parts) < FEWEST_ACROSS)
    if across.columns or across.correlated:
        return across
    return Across(
        across.call, tuple(across.each_argument()), (1,) * sum(across.widths), None, written
    )


def bind_alias(clause: Clause, nodes: Sequence[tree.Expression]) -> Expr:
    """The name of the selected column, or of a plain one."""
    if len(nodes) != 1:
        raise PlanError("alias takes one argument")
    expr, selected = clause.bind(nodes[0]), clause.selected
    if selected and selected.row and (selector := next(selectors(clause, nodes[0]), None)):
        if len(selected.places) > 1 and not selected.is_in_row:
            raise NoTemplate
        return Names(selected.row.fields[selector]).at(selected.places)
    require_single([expr])
    if type(nodes[0]) is not tree.Column or type(expr) is not ColumnRef:
        raise UnsupportedError("alias is supported only of a column or a selector")
    return Literal(expr.name, VARCHAR, Spelling(f"alias({expr.name})", VARCHAR))
