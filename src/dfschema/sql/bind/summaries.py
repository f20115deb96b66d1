"""Binds an aggregate of many columns once for each type, and not once for each column."""

from collections.abc import Iterable, Sequence

import pyarrow as pa

from dfschema._runs import ColumnList
from dfschema.errors import PlanError
from dfschema.expr.aggregates import aggregate_call, is_aggregate
from dfschema.plan.shapes import AggregateFamily
from dfschema.schema import views
from dfschema.sql.bind.context import Clause, blame
from dfschema.sql.bind.scope import Scope
from dfschema.sql.syntax import tree


def summarized(clause: Clause, node: tree.Expression) -> tuple[str, tree.Expression] | None:
    """The name and the argument, if `node` is an aggregate of one that `summarize` can bind.

    A subquery's is not, since decorrelation rewrites aggregates one at a time.
    """
    match node:
        case tree.Call(name, [argument], (), False, (), False, (), None, False, None):
            is_shadowed = name in clause.statement.catalog.functions
            if is_aggregate(name) and not is_shadowed and not clause.context.outer:
                return name, argument
    return None


def summarize(clause: Clause, function: str, given: Scope, names: Sequence[str]) -> Scope:
    """The results of `function` for each column of `given`, under `names`."""
    families: list[AggregateFamily] = []
    order: list[int] = []
    for places in _by_type(given):
        column = given.ref(places[0])
        try:
            call = aggregate_call(function, [column])
        except PlanError as error:
            raise blame(error, column) from None
        fields = views.from_columns([names[i] for i in places], [call.type] * len(places))
        sources, results = (
            given.ids.take(ColumnList(places)),
            clause.statement.ids.take(len(places)),
        )
        families.append(AggregateFamily(call, sources, results, fields))
        order += places
    clause.block.grouping.add_families(families)
    schema = views.concat([family.fields for family in families])
    scope = Scope(schema, ColumnList.concat(family.results for family in families))
    return scope.select(ColumnList(sorted(range(len(order)), key=order.__getitem__)))


def _by_type(scope: Scope) -> Iterable[list[int]]:
    """The positions of each type."""
    found: dict[pa.DataType, list[int]] = {}
    previous = None
    for position in range(len(scope.ids)):
        type = views.type_at(scope.schema, position)
        # Hashing a type is slow, and neighbours mostly share theirs.
        if previous is None or not type.equals(previous):
            previous, places = type, found.setdefault(type, [])
        places.append(position)
    return found.values()
