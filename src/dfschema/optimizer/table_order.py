"""Gives a query's rows in the order of its one table, for results that are used by position."""

from dataclasses import replace

from dfschema.expr.nodes import SortKey
from dfschema.logical.ids import new_column
from dfschema.logical.nodes import (
    Apply,
    Filter,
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
from dfschema.optimizer.rules.inline_single_readers import inline_single_readers
from dfschema.types import BIGINT


def in_table_order(root: Output) -> Output:
    """Output(Window(Scan)) becomes Output(Sort[n](Window(NumberRows[n](Scan)))).

    A limit above the windows then keeps the table's first rows. Declines if nothing may move a row,
    or if the query does more than filter, project, window and limit one table.
    """
    if not root.kinds & (Window.bit | Apply.bit):
        return root
    chain: list[LogicalPlan] = [inline_single_readers(root)]
    while type(chain[-1]) in (Output, Limit, Filter, Project, Window, Apply, Reuse):
        chain.append(chain[-1].children[0])
    moving = [each for each in chain if _moves_rows(each)]
    if not moving or type(chain[-1]) is not Scan:
        return root
    number = new_column(BIGINT, "table_order")
    # Whatever lies beneath the first operator that moves rows has kept their order.
    first = next(at for at, each in enumerate(chain) if each is moving[-1])
    plan: LogicalPlan = NumberRows(chain[first + 1], number)
    is_in_order = True
    for each in reversed(chain[: first + 1]):
        if type(each) in (Limit, Output) and not is_in_order:
            plan = Sort(plan, (SortKey(number),))
        if type(each) is Project:
            each = replace(each, kept=each.kept | number.columns)
        if type(each) is Reuse:
            each = replace(
                each, source=each.source | number.columns, columns=each.columns | number.columns
            )
        plan = each.with_children([plan, *each.children[1:]])
        is_in_order = type(each) is Limit or (is_in_order and not _moves_rows(each))
    assert type(plan) is Output
    return plan


def _moves_rows(plan: LogicalPlan) -> bool:
    return type(plan) is Apply or (type(plan) is Window and any(plan.window))
