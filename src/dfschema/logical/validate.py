"""Checks that a plan, logical or physical, uses only the columns that it has."""

from collections.abc import Iterator
from itertools import chain

from dfschema._runs import ColumnSet
from dfschema.errors import PlanError
from dfschema.expr.nodes import ColumnRef
from dfschema.logical import shapes
from dfschema.logical.nodes import LogicalPlan
from dfschema.logical.plan import Plan
from dfschema.tree.walk import post_order


def validate(root: LogicalPlan) -> None:
    """Raises `PlanError` if an operator reads a column that its input lacks, or as another type."""
    for plan in post_order(root):
        for fault in chain(column_faults(plan), _type_faults(plan)):
            raise PlanError(f"invalid plan: {type(plan).__name__} {fault}")


def _type_faults(plan: LogicalPlan) -> Iterator[str]:
    for expr in plan.expressions():
        for ref in (each for each in post_order(expr) if type(each) is ColumnRef):
            child = next(child for child in plan.children if ref.id in child.columns)
            if child.ref(ref.id).type != ref.type:
                yield f"reads {ref!r} as the wrong type"
    for column, expr in plan.computed if isinstance(plan, shapes.Projecting) else ():
        if column.type != expr.type:
            yield f"computes {column!r} as the wrong type"


def column_faults(plan: Plan) -> Iterator[str]:
    """What is wrong with the columns of this one operator, as predicates of its name."""
    given = ColumnSet.concat([child.columns for child in plan.children])
    needed = plan.reads() | plan.kept if isinstance(plan, shapes.Projecting) else plan.reads()
    if missing := needed - given:
        yield f"reads columns that its input lacks: {missing!r}"
    match plan:
        case shapes.Joining() if repeated := plan.left.columns & plan.right.columns:
            yield f"has the same columns on both sides: {repeated!r}"
        case shapes.Projecting() if redefined := (plan.columns - plan.kept) & given:
            yield f"computes columns that exist already: {redefined!r}"
        case shapes.Uniting():
            if len(plan.sources) != len(plan.children) or not all(
                len(ids) == len(plan.columns) and ColumnSet(ids).issubset(child.columns)
                for ids, child in zip(plan.sources, plan.children, strict=True)
            ):
                yield "has an input that does not give each of its columns"
