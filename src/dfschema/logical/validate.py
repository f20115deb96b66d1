"""Checks that a plan, logical or physical, uses only the columns that it has."""

from collections.abc import Iterator

from dfschema._runs import ColumnSet
from dfschema.logical import shapes
from dfschema.logical.plan import Plan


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
