"""Refuses a plan that only another engine could run."""

from copy import copy

from dfschema.catalog.declared import DeclaredTable
from dfschema.errors import UnsupportedError
from dfschema.expr.defined import body_of
from dfschema.logical.nodes import LogicalPlan, Scan
from dfschema.text import quoted
from dfschema.tree.walk import post_order


def require_runnable(root: LogicalPlan) -> None:
    plans = post_order(root)
    for part in (part for plan in plans for expr in plan.evaluated() for part in post_order(expr)):
        if (body := body_of(part)) and body.refusal:
            raise copy(body.refusal)
    for plan in plans:
        if type(plan) is Scan and type(plan.table) is DeclaredTable:
            name = quoted(plan.table.name)
            raise UnsupportedError(f"table {name} has no data here: use to_sql, or register it")
