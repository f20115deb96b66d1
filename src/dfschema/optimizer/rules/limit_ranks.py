"""Keeps only the top rows of each window partition when a filter wants no others."""

from dfschema.expr.nodes import Call, ColumnRef, Literal
from dfschema.expr.rewrite import conjuncts
from dfschema.expr.templates import each_column
from dfschema.functions.window.registry import WINDOW_FUNCTIONS
from dfschema.logical.nodes import Filter, LogicalPlan, Project, Window
from dfschema.plan.shapes import RankLimit


def limit_ranks(node: Filter) -> LogicalPlan:
    """Filter(rank <= 3, Window(x)) becomes the same over a Window that keeps rank <= 3.

    A rank depends only on earlier rows. Declines when the window has any other function, which
    may look at later ones, or a rank with an order of its own.
    """
    projections = []
    window = node.input
    while type(window) is Project and not window.volatile:
        projections.append(window)
        window = window.input
    if type(window) is not Window or window.limit or node.predicate.volatile:
        return node
    names = (call.name for _, call in window.calls)
    if not all(name in WINDOW_FUNCTIONS and WINDOW_FUNCTIONS[name].is_rank for name in names):
        return node
    if any(call.order_by for _, call in window.calls):
        return node
    functions = {column.id: call.name for column, call in each_column(window.calls)}

    limits = []
    for term in conjuncts(node.predicate):
        match term:
            case Call(sign, (ColumnRef(id), Literal(int(bound)))):
                pass
            case Call(_, (Literal(int(bound)), ColumnRef(id))):
                sign = term.function.mirror or ""
            case _:
                continue
        if id in functions and sign in ("<", "<=", "="):
            limits.append(RankLimit(functions[id], bound - (sign == "<")))
    if not limits:
        return node
    tightest = min(limits, key=lambda limit: limit.most)
    plan: LogicalPlan = Window(window.input, window.window, window.calls, tightest)
    for operator in (*reversed(projections), node):
        plan = operator.with_children([plan])
    return plan
