"""Binds an aggregate of many columns once for each type, and not once for each column."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

import pyarrow as pa
from sqlglot import exp

from dfschema._runs import ColumnList
from dfschema.errors import PlanError
from dfschema.expr.aggregates import aggregate_call, is_aggregate
from dfschema.logical.ids import ColumnIds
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
    families, results = summarize([syntax.name] * len(names), given, names, binder.statement.ids)
    binder.grouping.add_families(families)
    return results


def summarize(
    functions: Sequence[str], given: Scope, names: Sequence[str], ids: ColumnIds
) -> tuple[list[AggregateFamily], Scope]:
    """For each column of `given` one of `functions`, whose result gets one of `names`."""
    families: list[AggregateFamily] = []
    order: list[int] = []
    for places in _alike(functions, given):
        column = given.ref(places[0])
        try:
            call = aggregate_call(functions[places[0]], [column])
        except PlanError as error:
            raise blame(error, column) from None
        fields = views.from_columns([names[i] for i in places], [call.type] * len(places))
        sources = given.ids.take(ColumnList(places))
        families.append(AggregateFamily(call, sources, ids.take(len(places)), fields))
        order += places
    schema = views.concat([family.fields for family in families])
    results = Scope(schema, ColumnList.concat(family.results for family in families))
    return families, results.select(ColumnList(sorted(range(len(order)), key=order.__getitem__)))


def _alike(functions: Sequence[str], scope: Scope) -> Iterable[list[int]]:
    """The positions for each function and type."""
    found: dict[tuple[str, int], list[int]] = {}
    numbers: dict[pa.DataType, int] = {}
    previous, number = None, 0
    for position, function in enumerate(functions):
        type = views.type_at(scope.schema, position)
        # Hashing a type is slow, and neighbours mostly share theirs.
        if previous is None or not type.equals(previous):
            previous, number = type, numbers.setdefault(type, len(numbers))
        found.setdefault((function, number), []).append(position)
    return found.values()
