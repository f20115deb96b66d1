"""Binds `avg(COLUMNS(…))` as one aggregate for each type, and not one for each column."""

from typing import TYPE_CHECKING

import pyarrow as pa
from sqlglot import exp

from dfschema._runs import ColumnList
from dfschema.errors import PlanError
from dfschema.expr.aggregates import aggregate_call, is_aggregate
from dfschema.logical.shapes import AggregateFamily
from dfschema.schema import views
from dfschema.sql.calls import SPECIAL_CALLS, read_call
from dfschema.sql.expansion import blame, output_names
from dfschema.sql.scope import Scope
from dfschema.sql.selection import is_columns, select

if TYPE_CHECKING:
    from dfschema.sql.expressions import ExpressionBinder


def bind_summary(binder: "ExpressionBinder", node: exp.Expr, alias: str | None) -> Scope | None:
    """The results, or None if `node` is anything else, which is then bound column by column.

    So is a subquery's, since decorrelation rewrites aggregates one at a time.
    """
    is_call = type(node) is exp.Anonymous or type(node) in SPECIAL_CALLS
    if not (is_call and any(map(is_columns, node.iter_expressions()))) or binder.queries.outer:
        return None
    syntax = read_call(node)
    if not is_aggregate(syntax.name) or len(syntax.args) != 1:
        return None
    selection = select(binder, syntax.args[0])
    if selection.edits:
        return None
    given = binder.scope.select(selection.positions)
    names = output_names(binder, selection, alias)
    families: list[AggregateFamily] = []
    order: list[int] = []
    for places in _by_type(given):
        column = given.ref(places[0])
        try:
            call = aggregate_call(syntax.name, [column])
        except PlanError as error:
            raise blame(error, column) from None
        fields = views.from_columns([names[i] for i in places], [call.type] * len(places))
        results = binder.statement.ids.take(len(places))
        families.append(AggregateFamily(call, given.ids.take(places), results, fields))
        order += places
    binder.grouping.add_families(families)
    schema = views.concat([family.fields for family in families])
    whole = Scope(schema, ColumnList.concat(family.results for family in families))
    return whole.select(ColumnList(sorted(range(len(order)), key=order.__getitem__)))


def _by_type(scope: Scope) -> list[ColumnList]:
    """The positions of each type. Hashing a type is slow, and neighbours mostly share theirs."""
    found: dict[pa.DataType, list[int]] = {}
    previous: pa.DataType | None = None
    places: list[int] = []
    for position in range(len(scope.ids)):
        type = views.type_at(scope.schema, position)
        if previous is None or not type.equals(previous):
            previous, places = type, found.setdefault(type, [])
        places.append(position)
    return list(map(ColumnList, found.values()))
