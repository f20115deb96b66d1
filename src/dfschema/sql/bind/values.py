"""Binds VALUES."""

import pyarrow as pa

from dfschema.catalog.table import Table
from dfschema.errors import PlanError
from dfschema.expr import build
from dfschema.expr.nodes import Computed, Expr, Literal
from dfschema.logical.nodes import OneRow, Project, Scan
from dfschema.plan.base import NO_COLUMNS
from dfschema.sources.memory import MemorySource
from dfschema.sql.bind.context import Context
from dfschema.sql.bind.dialect.entries import note_mixture
from dfschema.sql.bind.dialect.expressions import alike
from dfschema.sql.bind.scope import EMPTY_SCOPE, Relation, Scope
from dfschema.sql.bind.set_operations import union_all
from dfschema.sql.syntax import tree
from dfschema.types.coercion import common_type


def bind_values(context: Context, node: tree.Values) -> Relation:
    """Constants become a table in memory, and other rows a union."""
    clause, ids = context.clause(EMPTY_SCOPE), context.statement.ids
    rows = [clause.bind_all(row) for row in node.rows]
    if len({len(row) for row in rows}) != 1:
        raise PlanError("the rows of VALUES must all have the same number of values")
    statement, given = context.statement, list(map(list, zip(*rows, strict=True)))
    if statement.origin.by_record:
        given = [alike(clause, each, "VALUES") for each in given]
    columns = list(map(_in_one_type, given))
    for before, after in zip(given, columns, strict=True):
        note_mixture(clause, before, after[0])
    statement.heeds_case = False
    prefix, first = (
        statement.origin.rules.value_names if statement.origin.follows_dialect else ("col", 0)
    )
    names = [f"{prefix}{first + n}" for n in range(len(columns))]

    constants = [[each.value for each in column if type(each) is Literal] for column in columns]
    if all(len(values) == len(rows) for values in constants):
        arrays = [pa.array(v, column[0].type) for v, column in zip(constants, columns, strict=True)]
        return constant_table(context, "VALUES", pa.table(arrays, names))

    branches = []
    for row in zip(*columns, strict=True):
        for value in row:
            clause.block.require_plain(value, "VALUES")
        computed = [
            Computed(ids.column(v.type, name), v) for v, name in zip(row, names, strict=True)
        ]
        plan = Project(clause.block.applies.apply_to(OneRow(), row), NO_COLUMNS, tuple(computed))
        branches.append(Relation(plan, Scope.of([column for column, _ in computed])))
    return union_all(branches, ids) if len(branches) > 1 else branches[0]


def constant_table(context: Context, name: str, rows: pa.Table) -> Relation:
    table = Table(name, MemorySource(rows))
    table.is_registered = False
    ids = context.statement.ids.take(rows.num_columns)
    return Relation(Scan(table, ids, ids), Scope(table.schema, ids))


def _in_one_type(values: list[Expr]) -> list[Expr]:
    type = common_type(values)
    return [build.coerce(value, type) for value in values]
