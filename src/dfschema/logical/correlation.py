"""Which columns of enclosing queries a subquery reads."""

from dfschema.expr.nodes import Expr, OuterRef
from dfschema.logical.nodes import Apply, LogicalPlan
from dfschema.tree.walk import post_order


def outer_refs(expr: Expr) -> set[OuterRef]:
    if not expr.correlated:
        return set()
    return {e for e in post_order(expr, lambda each: each.correlated) if type(e) is OuterRef}


def correlations(root: LogicalPlan) -> dict[int, set[OuterRef]]:
    """For each operator, by `id`, what it and those beneath it read from outside."""
    found: dict[int, set[OuterRef]] = {}
    for plan in post_order(root):
        refs = set().union(*(found[id(child)] for child in plan.children))
        for expr in plan.evaluated():
            refs |= outer_refs(expr)
        if type(plan) is Apply:
            refs = {ref for ref in refs if ref.id not in plan.input.columns}
        found[id(plan)] = refs
    return found


def correlation(plan: LogicalPlan) -> set[OuterRef]:
    return correlations(plan)[id(plan)]
