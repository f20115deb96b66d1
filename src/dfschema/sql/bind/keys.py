"""Operators sort and group by columns, so a key that is an expression is computed first."""

from typing import NamedTuple

from dfschema.errors import UnsupportedError
from dfschema.expr.display import output_name
from dfschema.expr.nodes import ColumnRef, Computed, Expr
from dfschema.logical.ids import ColumnIds
from dfschema.logical.nodes import LogicalPlan, Project
from dfschema.sql.syntax import tree
from dfschema.text import quoted
from dfschema.types import is_ordered, type_name


class OrderTerm(NamedTuple):
    value: Expr
    descending: bool
    nulls_first: bool
    node: tree.OrderTerm


class KeyColumns:
    def __init__(self, ids: ColumnIds, clause: str) -> None:
        self._ids = ids
        self._clause = clause
        self.computed: dict[Expr, ColumnRef] = {}

    def column(self, key: Expr) -> ColumnRef:
        """Equal expressions get the same column."""
        if not is_ordered(key.type):
            described = f"{quoted(output_name(key))} of type {type_name(key.type)}"
            raise UnsupportedError(f"{self._clause} on {described} is not supported")
        if type(key) is ColumnRef:
            return key
        if key not in self.computed:
            self.computed[key] = self._ids.column(key.type, output_name(key))
        return self.computed[key]

    def add_to(self, plan: LogicalPlan) -> LogicalPlan:
        computed = tuple(Computed(column, key) for key, column in self.computed.items())
        return Project(plan, plan.columns, computed) if computed else plan
