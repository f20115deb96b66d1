"""Binds a function of all the values in a row, with no argument for each column and no list."""

from collections.abc import Sequence

from dfschema._runs import ColumnList
from dfschema.expr import build
from dfschema.expr.aggregates import aggregate_call
from dfschema.expr.nodes import Expr
from dfschema.expr.templates import Across, member
from dfschema.sql.bind.context import Clause
from dfschema.sql.bind.expansion import FEWEST_ACROSS, expand_item
from dfschema.sql.bind.results import require_single
from dfschema.sql.syntax import tree
from dfschema.types import is_ordered
from dfschema.types.coercion import common_type

# The aggregate that each function is, of a row's values.
_OF_ARGUMENTS = {"greatest": "max", "least": "min", "coalesce": "any_value"}
_OF_A_LIST = {
    f"list_{name}": name
    for name in (
        "sum",
        "avg",
        "min",
        "max",
        "count",
        "stddev_samp",
        "stddev_pop",
        "var_samp",
        "var_pop",
    )
}


def bind_row_wise(clause: Clause, name: str, args: Sequence[tree.Expression]) -> Expr | None:
    """None unless it is such a function, and is given the values as such."""
    if name in _OF_ARGUMENTS and any(type(each) is tree.Unpack for each in args):
        values, count = _values(clause, args, keep_order=name == "coalesce")
        common = common_type(values)
        if count < FEWEST_ACROSS or not is_ordered(common):
            values = [member(v, place) for v in values for place in range(max(v.width, 1))]
            return build.coalesce(values) if name == "coalesce" else build.call(name, *values)
        return Across(
            _OF_ARGUMENTS[name], tuple(build.coerce(v, common) for v in values), common, name
        )
    match args:
        case [tree.List([_, *_] as items) | tree.Call("list_value", [_, *_] as items, ())] if (
            name in _OF_A_LIST
        ):
            values, _ = _values(clause, items, keep_order=False)
            element = common_type(values)
            values = [build.coerce(each, element) for each in values]
            call = aggregate_call(_OF_A_LIST[name], values[:1])
            taken = tuple(build.coerce(each, call.args[0].type) for each in values)
            return Across(call.name, taken, call.type, name)
    return None


def _values(
    clause: Clause, nodes: Sequence[tree.Expression], keep_order: bool
) -> tuple[list[Expr], int]:
    """Templates and single values, and how many columns they are in all."""
    values: list[Expr] = []
    for node in nodes:
        if type(node) is not tree.Unpack:
            values.append(clause.bind(node))
            require_single(values[-1:])
            continue
        expanded = expand_item(clause, node.operand)
        is_in_order = len(ColumnList.concat(part.places for part in expanded.parts).runs()) == 1
        has_all = all(max(expr.width, 1) == len(places) for places, expr in expanded.parts)
        if has_all and (is_in_order or not (keep_order or expanded.width < FEWEST_ACROSS)):
            values += [part.expr for part in expanded.parts]
        else:
            values += expanded.each()
    return values, sum(max(each.width, 1) for each in values)
