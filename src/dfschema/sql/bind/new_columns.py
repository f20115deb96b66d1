"""Gives ids to the columns of templates, for a projection or an aggregate that the binder adds."""

from dfschema._runs import ColumnList
from dfschema.expr.nodes import ColumnRef, Expr
from dfschema.expr.templates import Definition, Slot, define
from dfschema.logical.ids import ColumnIds
from dfschema.logical.nodes import LogicalPlan, Project
from dfschema.schema import DFSchema, views


class NewColumns:
    def __init__(self, ids: ColumnIds) -> None:
        self._ids = ids
        self.definitions: list[Definition] = []

    def add(self, expr: Expr, names: DFSchema) -> ColumnRef | Slot:
        """A column for each of `names`. If `expr` has no slot, they are all equal."""
        columns: ColumnRef | Slot
        if len(names) == 1:
            columns = self._ids.column(expr.type, views.name_at(names, 0))
        else:
            columns = Slot(self._ids.take(len(names)), expr.type, views.retyped(names, expr.type))
        self.definitions.append(define(columns, expr))
        return columns

    def ids_of(self, expr: Expr, names: DFSchema) -> ColumnList:
        """As `add`, but columns that exist already will do."""
        if type(expr) is Slot:
            return expr.ids
        return (
            expr if type(expr) is ColumnRef and len(names) == 1 else self.add(expr, names)
        ).columns

    def add_to(self, plan: LogicalPlan) -> LogicalPlan:
        return Project(plan, plan.columns, tuple(self.definitions)) if self.definitions else plan
