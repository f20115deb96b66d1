"""Keeps a result from declaring NOT NULL a column that can hold NULL."""

from dataclasses import replace
from typing import Any, TypeVar

from dfschema._runs import ColumnSet
from dfschema.plan.base import Plan
from dfschema.plan.shapes import OutputBase
from dfschema.schema import views

_Plan = TypeVar("_Plan", bound=Plan)


def with_true_nullability(root: _Plan) -> _Plan:
    """`root`, with its result nullable wherever its input is.

    The root's fields date from binding. A user who rewrites the plan beneath it, with a mask or an
    outer join, may bring NULLs into them.
    """
    if not isinstance(root, OutputBase):
        return root
    given = root.children[0].fields_at(root.ids)
    positions = ColumnSet.from_runs(views.lost_nullability(root.names, given))
    if not positions:
        return root
    node: Any = root
    widened: _Plan = replace(node, names=root.names.with_nullable(positions))
    return widened
