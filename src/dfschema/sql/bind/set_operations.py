"""Binds UNION, INTERSECT and EXCEPT."""

from collections.abc import Sequence
from functools import partial, reduce
from typing import NamedTuple

import pyarrow as pa

from dfschema._runs import ColumnList, ColumnSet
from dfschema.expr import build
from dfschema.expr.aggregate_nodes import Frame
from dfschema.expr.aggregates import window_call
from dfschema.expr.nodes import NULL, ColumnRef, Computed
from dfschema.logical.ids import ColumnIds
from dfschema.logical.nodes import Aggregate, Join, LogicalPlan, Project, Union, Window
from dfschema.plan.shapes import JoinKind, WindowKeys
from dfschema.schema import views
from dfschema.sql.bind.keys import KeyColumns
from dfschema.sql.bind.scope import Relation, Scope
from dfschema.sql.syntax import tree
from dfschema.types.coercion import union_type


class SetOperator(NamedTuple):
    name: str
    distinct: bool
    by_name: bool

    @staticmethod
    def of(step: tree.SetStep) -> "SetOperator":
        return SetOperator(step.operator, step.distinct, step.by_name)


def combine(operator: SetOperator, branches: Sequence[Relation], ids: ColumnIds) -> Relation:
    """`branches`, from the left, with one operator between each two. The first gives the names."""
    if operator.name != "UNION":
        return reduce(partial(_compared, operator, ids), branches)
    union = union_all(_by_name(branches, ids) if operator.by_name else branches, ids)
    return distinct(union, ids, "UNION") if operator.distinct else union


def union_all(branches: Sequence[Relation], ids: ColumnIds) -> Relation:
    branches = _with_common_types(branches, ids)
    schema = views.as_nullable(branches[0].scope.schema)
    columns = ids.take(len(schema))
    sources = tuple(branch.scope.ids for branch in branches)
    plan = Union(tuple(branch.plan for branch in branches), sources, columns, schema)
    return Relation(plan, Scope(schema, columns))


def distinct(relation: Relation, ids: ColumnIds, clause: str) -> Relation:
    require_keys(relation.scope, ids, clause)
    return Relation(Aggregate(relation.plan, ColumnSet(relation.scope.ids)), relation.scope)


def require_keys(scope: Scope, ids: ColumnIds, clause: str) -> None:
    """Raises unless rows can be grouped by all its columns."""
    _keys(scope.select(ColumnList([each[0] for each in scope.by_type()])), ids, clause)


def _keys(scope: Scope, ids: ColumnIds, clause: str) -> list[ColumnRef]:
    keys = KeyColumns(ids, clause)
    return [keys.column(scope.ref(position)) for position in range(len(scope.ids))]


def _compared(operator: SetOperator, ids: ColumnIds, left: Relation, right: Relation) -> Relation:
    """A semi or an anti join. With ALL, the copies of a row are numbered, and match by that."""
    sides = _with_common_types([left, right], ids)
    plans: list[LogicalPlan] = [side.plan for side in sides]
    keys = [_keys(side.scope, ids, operator.name) for side in sides]
    if not operator.distinct:
        call = window_call("row_number", [], Frame())
        for side, columns in enumerate(keys):
            copy = ids.column(call.type, "copy")
            plans[side] = Window(
                plans[side], WindowKeys(tuple(columns), ()), (Computed(copy, call),)
            )
            columns.append(copy)
    condition = build.conjoin(map(partial(build.call, "is_not_distinct_from"), *keys))
    kind = JoinKind.SEMI if operator.name == "INTERSECT" else JoinKind.ANTI
    plan: LogicalPlan = Join(plans[0], plans[1], kind, condition)
    scope = sides[0].scope
    return Relation(Aggregate(plan, ColumnSet(scope.ids)) if operator.distinct else plan, scope)


def _by_name(branches: Sequence[Relation], ids: ColumnIds) -> list[Relation]:
    """Each branch with all the columns of any, in the order in which they first appear."""
    everything = branches[0].scope
    if all(views.same_names(branch.scope.schema, everything.schema) for branch in branches):
        return list(branches)
    for branch in branches[1:]:
        names = enumerate(branch.scope.schema.names)
        new = [position for position, name in names if not everything.matches(name)]
        everything = everything.beside(branch.scope.select(ColumnList(new)))
    return [_arranged(branch, everything, ids) for branch in branches]


def _arranged(branch: Relation, everything: Scope, ids: ColumnIds) -> Relation:
    columns: dict[int, ColumnRef] = {}
    for position, name in enumerate(branch.scope.schema.names):
        place = everything.resolve(name)
        if place in columns:
            raise views.ambiguous(branch.scope.schema, name, branch.scope.matches(name))
        columns[place] = branch.scope.ref(position)
    missing = []
    for place, name in enumerate(everything.schema.names):
        if place not in columns:
            columns[place] = ids.column(NULL.type, name)
            missing.append(Computed(columns[place], NULL))
    plan = Project(branch.plan, branch.plan.columns, tuple(missing)) if missing else branch.plan
    return Relation(plan, Scope.of([columns[place] for place in sorted(columns)]))


def _with_common_types(branches: Sequence[Relation], ids: ColumnIds) -> Sequence[Relation]:
    """Costs the width only if the schemas differ."""
    first = branches[0].scope.schema
    schemas = [branch.scope.schema for branch in branches]
    if all(views.same_types(first, schema) for schema in schemas):
        return branches
    types = [
        reduce(union_type, (views.type_at(schema, position) for schema in schemas))
        for position in range(len(first))
    ]
    return [converted(branch, types, ids) for branch in branches]


def converted(branch: Relation, types: list[pa.DataType], ids: ColumnIds) -> Relation:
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
