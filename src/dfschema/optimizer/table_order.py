"""Gives a query's rows in the order of its one table, for results that are used by position."""

from dataclasses import replace

from dfschema.expr.nodes import SortKey
from dfschema.logical.ids import new_column
from dfschema.logical.nodes import (
    Apply,
    Filter,
    Join,
    Limit,
    LogicalPlan,
    NumberRows,
    Output,
    Project,
    Reuse,
    Scan,
    Sort,
    Window,
)
from dfschema.optimizer.estimates import Estimates
from dfschema.optimizer.rules.inline_single_readers import inline_single_readers
from dfschema.plan.shapes import JoinKind
from dfschema.types import BIGINT


def in_table_order(root: Output) -> Output:
    """Output(Window(Scan)) becomes Output(Sort[n](Window(NumberRows[n](Scan)))).

    A limit above the windows then keeps the table's first rows. Declines if nothing may move a row,
    or if the query does more than filter, project, window and limit one table or one sorted result.
    """
    if not root.kinds & (Window.bit | Apply.bit | Join.bit):
        return root
    chain: list[tuple[LogicalPlan, int]] = []
    plan, estimates = inline_single_readers(root), Estimates()
    while (side := _main_input(plan, estimates)) is not None:
        chain.append((plan, side))
        plan = plan.children[side]
    if type(plan) not in (Scan, Sort):
        return root
    # Whatever lies beneath the first operator that moves rows has kept their order.
    while chain and not _moves_rows(chain[-1][0]):
        plan = chain.pop()[0]
    if not chain:
        return root
    number = new_column(BIGINT, "table_order")
    plan, is_in_order, added = NumberRows(plan, number), True, number.columns
    for each, side in reversed(chain):
        if type(each) in (Limit, Output) and not is_in_order:
            plan = Sort(plan, (SortKey(number),))
        if type(each) is Project:
            each = replace(each, kept=each.kept | added)
        elif type(each) is Reuse:
            each = replace(each, source=each.source | added, columns=each.columns | added)
        plan = each.with_children([*each.children[:side], plan, *each.children[side + 1 :]])
        is_in_order = type(each) is Limit or (is_in_order and not _moves_rows(each))
    assert type(plan) is Output
    return plan


def _main_input(plan: LogicalPlan, estimates: Estimates) -> int | None:
    """The input whose rows it gives. A join with one row, such as of means, only adds columns."""
    if type(plan) is Join and plan.kind in (JoinKind.INNER, JoinKind.LEFT):
        sides = (0, 1) if plan.kind is JoinKind.INNER else (0,)
        return next((e for e in sides if estimates.rows(plan.children[1 - e]) <= 1), None)
    return 0 if type(plan) in (Output, Limit, Filter, Project, Window, Apply, Reuse) else None


def _moves_rows(plan: LogicalPlan) -> bool:
    return type(plan) in (Apply, Join) or (type(plan) is Window and any(plan.window))
