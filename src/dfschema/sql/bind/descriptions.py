"""Binds DESCRIBE, SHOW and SUMMARIZE, which give a row for each column of a query."""

from collections.abc import Callable
from decimal import Decimal

import pyarrow as pa

from dfschema import types
from dfschema._runs import ColumnList, ColumnSet
from dfschema.errors import TypeMismatchError, UnsupportedError
from dfschema.expr import build
from dfschema.expr.aggregates import aggregate_call
from dfschema.expr.nodes import NULL, Expr, Literal
from dfschema.logical.nodes import Aggregate, Unpivot
from dfschema.plan.base import NO_COLUMNS
from dfschema.schema import views
from dfschema.sql.bind.context import Context
from dfschema.sql.bind.expansion import in_order
from dfschema.sql.bind.new_columns import NewColumns
from dfschema.sql.bind.scope import Relation, Scope
from dfschema.sql.bind.values import constant_table
from dfschema.sql.syntax import tree
from dfschema.types import BIGINT, DOUBLE, VARCHAR, declared_name

_QUARTILES = {"q25": 0.25, "q50": 0.5, "q75": 0.75}
_PERCENTAGE = pa.decimal128(9, 2)
_STATISTICS = {
    **dict.fromkeys(["column_type", "min", "max"], VARCHAR),
    "approx_unique": BIGINT,
    **dict.fromkeys(["avg", "std", *_QUARTILES], VARCHAR),
    "count": BIGINT,
    "null_percentage": _PERCENTAGE,
}


def bind_description(context: Context, node: tree.Describe) -> Relation:
    if node.query is None:
        raise UnsupportedError(f"{node.command} is supported only of a table or a query")
    relation = context.bind(node.query)
    if node.command != "SUMMARIZE":
        return constant_table(context, node.command, _described(relation.scope))
    if not relation.scope.ids:
        empty = pa.schema({"column_name": VARCHAR, **_STATISTICS}).empty_table()
        return constant_table(context, node.command, empty)
    return _summarized(context, relation)


def _described(scope: Scope) -> pa.Table:
    type_names = [""] * len(scope.ids)
    for type, positions in views.positions_by_type(scope.schema, types.HUGEINT):
        name = declared_name(type)
        for start, stop in positions.each_run():
            type_names[start:stop] = [name] * (stop - start)
    nullable = ["YES" if each.nullable else "NO" for each in scope.schema.to_arrow()]
    known = {"column_name": scope.schema.names, "column_type": type_names, "null": nullable}
    columns = {name: pa.array(values, VARCHAR) for name, values in known.items()}
    return pa.table(
        columns | dict.fromkeys(["key", "default", "extra"], pa.nulls(len(nullable), VARCHAR))
    )


def _summarized(context: Context, relation: Relation) -> Relation:
    """One row of aggregates, with a template for each type and statistic, which is unpivoted."""
    ids, scope = context.statement.ids, relation.scope
    aggregates, computed = NewColumns(ids), NewColumns(ids)
    rows = aggregates.add(aggregate_call("count", []), views.from_columns(["rows"], [BIGINT]))
    places = scope.by_type()
    sources: dict[str, list[ColumnList]] = {name: [] for name in _STATISTICS}
    for own in places:
        fields = scope.select(own).schema
        found = _statistics(scope.slot(own), rows, lambda call: aggregates.add(call, fields))  # noqa: B023
        for name, type in _STATISTICS.items():
            sources[name].append(computed.ids_of(build.coerce(found.get(name, NULL), type), fields))
    plan = computed.add_to(Aggregate(relation.plan, NO_COLUMNS, tuple(aggregates.definitions)))
    label = ids.column(VARCHAR, "column_name")
    values = tuple(ids.column(type, name) for name, type in _STATISTICS.items())
    ordered = tuple(in_order(places, each) for each in sources.values())
    unpivoted = Unpivot(plan, ColumnSet(), label, tuple(scope.schema.names), values, ordered)
    return Relation(unpivoted, Scope.of([label, *values]))


def _statistics(column: Expr, rows: Expr, add: Callable[[Expr], Expr]) -> dict[str, Expr]:
    """The statistics that the column's type has. `add` gives the result of an aggregate."""

    def of(name: str, *args: Expr, value: Expr = column, distinct: bool = False) -> Expr:
        try:
            return add(aggregate_call(name, [value, *args], distinct=distinct))
        except (TypeMismatchError, UnsupportedError):
            return NULL

    type = column.type
    missing = build.cast(build.call("-", rows, of("count")), DOUBLE)
    share = build.call("/", build.call("*", missing, 100), rows)
    found = {
        "column_type": Literal(declared_name(type), VARCHAR),
        "min": of("min"),
        "max": of("max"),
        "approx_unique": of("count", distinct=True),
        "count": rows,
        "null_percentage": build.cast(share, _PERCENTAGE, null_on_error=True),
    }
    if types.is_numeric(type) or types.is_temporal(type):
        # A double lacks some integers of 64 bits, and a point between instants is in microseconds.
        is_long = types.is_integer(type) and type.bit_width == 64
        exact = build.cast(column, pa.decimal128(22, 2)) if is_long else column
        is_too_fine = getattr(type, "unit", "") == "ns" or type == types.HUGEINT
        quantile = "quantile_disc" if is_too_fine else "quantile_cont"
        may_overflow = types.is_decimal(type) and type.precision > 28
        found["avg"] = of("avg", value=build.cast(column, DOUBLE) if may_overflow else column)
        for name, fraction in _QUARTILES.items():
            quartile = of(quantile, build.literal(Decimal(fraction)), value=exact)
            found[name] = build.cast(quartile, type, null_on_error=True)
    if types.is_numeric(type):
        found["std"] = of("stddev")
    return found
