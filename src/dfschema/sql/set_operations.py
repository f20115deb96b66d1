"""Binds UNION."""

from collections.abc import Sequence
from functools import reduce

import pyarrow as pa

from dfschema._runs import ColumnSet
from dfschema.errors import SetArityError
from dfschema.expr import build
from dfschema.expr.nodes import Computed
from dfschema.expr.types import union_type
from dfschema.logical.ids import ColumnIds
from dfschema.logical.nodes import Project, Union
from dfschema.schema import views
from dfschema.sql.scope import Relation, Scope


def union_all(branches: Sequence[Relation], ids: ColumnIds) -> Relation:
    """Takes its names from the first branch."""
    branches = _with_common_types(branches, ids)
    schema = views.as_nullable(branches[0].scope.schema)
    columns = ids.take(len(schema))
    sources = tuple(branch.scope.ids for branch in branches)
    plan = Union(tuple(branch.plan for branch in branches), sources, columns, schema)
    return Relation(plan, Scope(schema, columns))


def _with_common_types(branches: Sequence[Relation], ids: ColumnIds) -> Sequence[Relation]:
    """Costs the width only if the schemas differ."""
    first = branches[0].scope.schema
    schemas = [branch.scope.schema for branch in branches]
    for schema in schemas:
        if len(schema) != len(first):
            raise SetArityError(
                f"the sides of a set operation have {len(first)} and {len(schema)} columns"
            )
    if all(views.same_types(first, schema) for schema in schemas):
        return branches
    types = [
        reduce(union_type, (views.type_at(schema, position) for schema in schemas))
        for position in range(len(first))
    ]
    return [_converted(branch, types, ids) for branch in branches]


def _converted(branch: Relation, types: list[pa.DataType], ids: ColumnIds) -> Relation:
    columns, computed = [], []
    for position, type in enumerate(types):
        column = branch.scope.ref(position)
        if column.type != type:
            computed.append(Computed(ids.column(type, column.name), build.coerce(column, type)))
            column = computed[-1].column
        columns.append(column)
    if not computed:
        return branch
    scope = Scope.of(columns)
    kept = ColumnSet(scope.ids) & branch.plan.columns
    return Relation(Project(branch.plan, kept, tuple(computed)), scope)
