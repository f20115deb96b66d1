"""Which columns of enclosing queries a subquery reads."""

from dfschema._runs import ColumnSet
from dfschema.expr.nodes import ColumnRef, Expr, OuterRef
from dfschema.logical.nodes import Apply, Lateral, LogicalPlan
from dfschema.tree.walk import post_order, transform


def as_outer(expr: Expr) -> Expr:
    """`expr` for a subquery, to which its columns are those of an enclosing query."""
    return transform(expr, lambda e: OuterRef(e.id, e.type, e.name) if type(e) is ColumnRef else e)


def localize(expr: Expr, columns: ColumnSet) -> Expr:
    """`expr` for a place where those of its outer references that are in `columns` are at hand."""

    def plain(each: Expr) -> Expr:
        if type(each) is OuterRef and each.id in columns:
            return ColumnRef(each.id, each.type, each.name)
        return each

    return transform(expr, plain, lambda each: each.correlated)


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
        if type(plan) in (Apply, Lateral):
            refs = {ref for ref in refs if ref.id not in plan.children[0].columns}
        found[id(plan)] = refs
    return found


def correlation(plan: LogicalPlan) -> set[OuterRef]:
    return correlations(plan)[id(plan)]
