"""Checks that a plan, logical or physical, uses only the columns that it has."""

from collections.abc import Iterator
from itertools import chain
from typing import TypeVar

from dfschema._runs import ColumnSet
from dfschema.errors import PlanError
from dfschema.expr.aggregate_nodes import AggregateCall, WindowCall
from dfschema.expr.nodes import ColumnRef
from dfschema.expr.templates import Slot
from dfschema.logical.nodes import Apply, LogicalPlan, Window
from dfschema.plan.base import Plan
from dfschema.text import quoted
from dfschema.tree.walk import post_order

_Plan = TypeVar("_Plan", bound=Plan)


def validate(root: Plan) -> None:
    """Raises `PlanError` if an operator reads a column that its input lacks, or as another type."""
    for plan in post_order(root):
        validate_operator(plan)


def validate_operator(plan: _Plan) -> _Plan:
    for fault in chain(column_faults(plan), _expression_faults(plan), plan.argument_faults()):
        raise PlanError(f"invalid plan: {type(plan).__name__} {fault}")
    return plan


def _expression_faults(plan: Plan) -> Iterator[str]:
    if not isinstance(plan, LogicalPlan):
        return
    for expr in plan.evaluated():
        if isinstance(expr, AggregateCall) != plan.computes_aggregates:
            yield f"cannot compute {expr!r}"
        if isinstance(expr, AggregateCall) and (type(expr) is WindowCall) != (type(plan) is Window):
            yield f"cannot compute {expr!r}"
        if expr.width and not plan.defines():
            yield "cannot compute a template"
        for each in post_order(expr):
            if isinstance(each, AggregateCall) and each is not expr:
                yield f"cannot compute {expr!r}"
            if type(each) is Slot:
                each = each.ref(0)
            if type(each) is ColumnRef:
                child = next(child for child in plan.children if each.id in child.columns)
                if child.ref(each.id).type != each.type:
                    yield f"reads {each!r} as the wrong type"


def _definition_faults(plan: Plan, given: ColumnSet) -> Iterator[str]:
    """An id stands for one value. Were it defined again, a reader could get either."""
    defined = plan.defines()
    if not defined:
        return
    distinct = ColumnSet(defined)
    if len(distinct) < len(defined):
        yield "computes a column twice"
    # An Apply's results take the place of its subquery's columns.
    existing = plan.input.columns if isinstance(plan, Apply) else given
    if again := distinct & existing:
        owner = next(child for child in plan.children if again[0] in child.columns)
        yield (
            f"computes columns that exist already, such as {quoted(owner.ref(again[0]).name)}: "
            "make a column with new_column"
        )


def column_faults(plan: Plan) -> Iterator[str]:
    """What is wrong with the columns of this one operator, as predicates of its name."""
    given = ColumnSet.concat([child.columns for child in plan.children])
    if missing := (plan.reads() | plan.forwards()) - given:
        yield f"reads columns that its input lacks: {missing!r}"
    yield from _definition_faults(plan, given)
    yield from plan.column_faults()
