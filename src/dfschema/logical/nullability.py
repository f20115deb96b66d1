"""Keeps a result from declaring NOT NULL a column that can hold NULL."""

from dataclasses import replace
from typing import Any, TypeVar

from dfschema._runs import ColumnList, ColumnSet
from dfschema.plan.base import Plan
from dfschema.plan.shapes import Presenting
from dfschema.schema import DFSchema, views

_Plan = TypeVar("_Plan", bound=Plan)


def nullable_at(schema: DFSchema, positions: ColumnSet) -> DFSchema:
    """`schema` with the fields at `positions` nullable. Costs their runs."""
    width = len(schema)
    runs = [(start, stop, 0) for start, stop in (ColumnSet(range(width)) - positions).runs()]
    runs += [(start, stop, width) for start, stop in positions.runs()]
    chosen = ColumnList.from_runs((start + by, stop + by) for start, stop, by in sorted(runs))
    return views.select_runs(views.concat([schema, views.as_nullable(schema)]), chosen.runs())


def with_true_nullability(root: _Plan) -> _Plan:
    """`root`, with its result nullable wherever its input is.

    The root's fields date from binding. A user who rewrites the plan beneath it, with a mask or an
    outer join, may bring NULLs into them.
    """
    if not isinstance(root, Presenting):
        return root
    given = root.children[0].fields_at(root.ids)
    positions = ColumnSet.from_runs(views.lost_nullability(root.names, given))
    if not positions:
        return root
    node: Any = root
    widened: _Plan = replace(node, names=nullable_at(root.names, positions))
    return widened
