"""Simplifies every expression of a plan."""

from dfschema.expr.nodes import TRUE
from dfschema.expr.simplify import simplify_expression
from dfschema.logical.nodes import Filter, LogicalPlan
from dfschema.tree.walk import transform


def simplify(root: LogicalPlan) -> LogicalPlan:
    """`x > 1 + 1 AND TRUE` becomes `x > 2`, and `(a AND b) OR (a AND c)` becomes `a AND (b OR c)`.

    Every rewrite holds in three-valued logic. Declines to fold what fails, which may be guarded.
    """
    return transform(root, _simplify_operator)


def _simplify_operator(plan: LogicalPlan) -> LogicalPlan:
    if not plan.evaluated():
        return plan
    plan = plan.map_expressions(simplify_expression)
    return plan.input if type(plan) is Filter and plan.predicate == TRUE else plan
