"""Checks that a plan, logical or physical, uses only the columns that it has."""

from collections.abc import Iterator
from itertools import chain
from typing import TypeVar

from dfschema._runs import ColumnSet
from dfschema.errors import PlanError
from dfschema.expr.nodes import AggregateCall, ColumnRef
from dfschema.expr.types import is_boolean
from dfschema.logical.nodes import Aggregate, Apply, Join, Limit, LogicalPlan, Window
from dfschema.plan import shapes
from dfschema.plan.base import Plan
from dfschema.text import quoted
from dfschema.tree.walk import post_order

_Plan = TypeVar("_Plan", bound=Plan)


def validate(root: Plan) -> None:
    """Raises `PlanError` if an operator reads a column that its input lacks, or as another type."""
    for plan in post_order(root):
        validate_operator(plan)


def validate_operator(plan: _Plan) -> _Plan:
    for fault in chain(column_faults(plan), _expression_faults(plan)):
        raise PlanError(f"invalid plan: {type(plan).__name__} {fault}")
    return plan


def _expression_faults(plan: Plan) -> Iterator[str]:
    exprs = plan.expressions() if isinstance(plan, LogicalPlan) else ()
    for expr in exprs:
        if isinstance(expr, AggregateCall) != isinstance(plan, Aggregate | Window):
            yield f"cannot compute {expr!r}"
        for each in post_order(expr):
            if isinstance(each, AggregateCall) and each is not expr:
                yield f"cannot compute {expr!r}"
            if type(each) is ColumnRef:
                child = next(child for child in plan.children if each.id in child.columns)
                if child.ref(each.id).type != each.type:
                    yield f"reads {each!r} as the wrong type"
    match plan:
        case shapes.Filtering(predicate=condition) | Join(condition=condition):
            if not is_boolean(condition.type):
                yield "has a condition that is not BOOLEAN"
        case shapes.Projecting(computed=computed):
            yield from (
                f"computes {c!r} as the wrong type" for c, e in computed if c.type != e.type
            )
        case Limit(_, count, offset) if min(count or 0, offset) < 0:
            yield "has a negative count or offset"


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
    needed = plan.reads()
    if isinstance(plan, shapes.Projecting | shapes.Unpivoting):
        needed |= plan.kept
    if missing := needed - given:
        yield f"reads columns that its input lacks: {missing!r}"
    yield from _definition_faults(plan, given)
    match plan:
        case shapes.Joining() if repeated := plan.left.columns & plan.right.columns:
            yield f"has the same columns on both sides: {repeated!r}"
        case shapes.Scanning(table=table, ids=ids):
            if len(ids) != len(table.schema) or not plan.columns.issubset(ids):
                yield "needs an id for each column of its table, and can read no others"
        case shapes.Presenting(ids=listed, names=names) if len(listed) != len(names):
            yield f"has {len(listed)} columns and {len(names)} names"
        case shapes.Unpivoting(labels=labels, values=values, sources=sources):
            if not labels or list(map(len, sources)) != [len(labels)] * len(values):
                yield "lacks a source for some label and value"
        case shapes.Uniting():
            if len(plan.sources) != len(plan.children) or not all(
                len(ids) == len(plan.columns) and ColumnSet(ids).issubset(child.columns)
                for ids, child in zip(plan.sources, plan.children, strict=True)
            ):
                yield "has an input that does not give each of its columns"
