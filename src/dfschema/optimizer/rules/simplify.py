"""Simplifies every expression of a plan."""

from operator import is_

from dfschema.expr.nodes import TRUE
from dfschema.expr.simplify import simplify_all
from dfschema.logical.nodes import Filter, LogicalPlan
from dfschema.tree.walk import transform


def simplify(root: LogicalPlan) -> LogicalPlan:
    """`x > 1 + 1 AND TRUE` becomes `x > 2`, and `(a AND b) OR (a AND c)` becomes `a AND (b OR c)`.

    Every rewrite holds in three-valued logic. Declines to fold what fails, which may be guarded.
    """
    return transform(root, _simplify_operator)


def _simplify_operator(plan: LogicalPlan) -> LogicalPlan:
    if not (old := plan.evaluated()):
        return plan
    if not all(map(is_, old, new := simplify_all(old))):
        plan = plan.with_expressions(new)
    return plan.input if type(plan) is Filter and plan.predicate == TRUE else plan
