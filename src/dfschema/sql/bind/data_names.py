"""Reads the names of columns from data, while a statement is being bound."""

import pyarrow as pa

from dfschema._runs import ColumnList
from dfschema.errors import PlanError, UnsupportedError
from dfschema.expr import build
from dfschema.expr.nodes import Computed, Expr
from dfschema.logical.correlation import correlation
from dfschema.logical.nodes import LogicalPlan, Output, Project
from dfschema.plan.base import NO_COLUMNS
from dfschema.sql.bind.context import Clause
from dfschema.sql.bind.faults import FollowOnError
from dfschema.sql.syntax import tree
from dfschema.types import VARCHAR

COLUMN_LIMIT = 100_000
EMPTY_NAME = "''"
"""The name of the empty string's column."""


def read_texts(clause: Clause, plan: LogicalPlan, value: Expr) -> pa.Array:
    """Runs `plan` now, for the text of `value`. A check has no data, and knows no more."""
    if correlation(plan):
        raise UnsupportedError(
            "columns cannot be named by data that depends on an enclosing query: "
            "list the names, as PIVOT does after IN"
        )
    if clause.statement.run is None:
        raise FollowOnError
    text = clause.statement.ids.column(VARCHAR, "value")
    plan = Project(plan, NO_COLUMNS, (Computed(text, build.coerce(value, VARCHAR)),))
    table = clause.statement.run(Output(plan, ColumnList([text.id]), plan.schema))
    return table[0].combine_chunks()


def read_distinct(clause: Clause, query: tree.Query, place: str) -> pa.Array:
    """The values of a query's one column, in its order, without NULL and repeats."""
    relation = clause.context.bind(query)
    if relation.scope.unknown:
        raise FollowOnError
    if len(relation.scope.ids) != 1:
        raise PlanError(f"the query {place} must have one column")
    return read_texts(clause, relation.plan, relation.scope.ref(0)).unique().drop_null()
