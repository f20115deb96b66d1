"""Binds a call with OVER."""

from collections.abc import Callable, Sequence

from dfschema import types
from dfschema.errors import PlanError, UnsupportedError
from dfschema.expr import aggregates, build
from dfschema.expr.aggregate_nodes import Bound, Frame, OrderKey, frame_name
from dfschema.expr.nodes import Expr, Literal
from dfschema.functions.window.registry import WINDOW_FUNCTIONS
from dfschema.sql.bind.context import Clause
from dfschema.sql.bind.expansion import arguments, condition
from dfschema.sql.bind.keys import OrderTerm
from dfschema.sql.bind.results import require_single
from dfschema.sql.bind.windowing import Over
from dfschema.sql.syntax import tree
from dfschema.text import quoted


def bind_window(clause: Clause, node: tree.Call, args: Sequence[tree.Expression]) -> Expr:
    assert node.over is not None
    window = clause.block.windows.completed(node.over)
    partition_by = clause.bind_all(window.partition_by)
    order_by = [
        OrderTerm(clause.bind(term.key), term.descending, term.nulls_first, term)
        for term in window.order_by
        if term.key is not None
    ]
    given = arguments(clause, args)
    frame = Frame() if window.frame is None else _frame(clause, window.frame, order_by)
    function = WINDOW_FUNCTIONS.get(node.name)
    if function and node.order_by and (order_by or not (frame == Frame() or frame.is_unbounded)):
        raise UnsupportedError(
            f"ORDER BY inside {quoted(node.name)} is supported only in a window that has "
            "no ORDER BY and no frame"
        )
    call = aggregates.window_call(
        node.name,
        given,
        frame,
        distinct=node.distinct,
        where=None if node.filter is None else condition(clause, node.filter),
        order_by=order_keys(clause, node),
        ignore_nulls=node.ignore_nulls,
    )
    over = Over(call, partition_by, order_by, node)
    name = _name(over, clause.block.name_of)
    varies = any(term.value.width > 1 for term in order_by)
    if varies and function and (frame.is_unbounded or not function.reads_frame):
        over = _with_order_inside(over)
    require_single([*partition_by, *(term.value for term in over.order_by)])
    return clause.block.windows.add(over, name)


def _with_order_inside(over: Over) -> Over:
    """`rank() OVER (ORDER BY x)` as `rank(ORDER BY x) OVER ()`: one window for every `x`."""
    call = over.call
    keys = [OrderKey(term.value, term.descending, term.nulls_first) for term in over.order_by]
    call = aggregates.window_call(
        call.name, call.args, Frame(), order_by=keys, ignore_nulls=call.ignore_nulls
    )
    return over._replace(call=call, order_by=[])


def order_keys(clause: Clause, node: tree.Call) -> list[OrderKey]:
    """The ORDER BY among a call's arguments. A number there is a constant, and no position."""
    keys = []
    for term in node.order_by:
        if term.key is None:
            raise UnsupportedError("ORDER BY ALL is not supported inside a call")
        keys.append(OrderKey(clause.bind(term.key), term.descending, term.nulls_first))
    return keys


def _name(over: Over, name_of: Callable[[Expr], str]) -> str:
    call, partition_by, order_by, _ = over
    clauses = []
    if partition_by:
        clauses.append("PARTITION BY " + ", ".join(map(name_of, partition_by[:8])))
    if order_by:
        terms = (name_of(term.value) + " DESC" * term.descending for term in order_by[:8])
        clauses.append("ORDER BY " + ", ".join(terms))
    if call.frame != Frame():
        clauses.append(frame_name(call.frame))
    return f"{name_of(call)} OVER ({' '.join(clauses)})"


def _frame(clause: Clause, node: tree.Frame, order_by: list[OrderTerm]) -> Frame:
    if node.exclude is not None:
        raise UnsupportedError("EXCLUDE is not supported in a window frame")
    unit, bounds = node.unit.lower(), []
    for end in node.first, node.last:
        if end.offset is None:
            bounds.append(Bound() if end.direction else Bound(0))
        else:
            amount = clause.constant(end.offset, "a frame's offset")
            bounds.append(_offset(unit, amount, end.direction, order_by))
    return Frame(unit, *bounds)


def _offset(unit: str, amount: Literal, sign: int, order_by: list[OrderTerm]) -> Bound:
    is_number = types.is_numeric(amount.type)
    parts = amount.value if types.is_interval(amount.type) else [amount.value] * is_number
    if amount.value is None or not all(part >= 0 for part in parts):
        raise PlanError("a frame's offset cannot be negative or NULL")
    if unit != "range":
        if not types.is_integer(amount.type):
            raise PlanError(f"the offset of a {unit.upper()} frame must be an integer")
        return Bound(sign * amount.value)
    if len(order_by) != 1:
        raise PlanError("a RANGE frame with an offset needs exactly one ORDER BY key")
    key, descending = order_by[0].value, order_by[0].descending
    if types.is_time(key.type):
        if key.type.unit == "ns":
            raise UnsupportedError("a RANGE frame with an offset is not supported over TIME_NS")
        # A time would wrap at midnight, so the limit is an instant on or around the epoch's day.
        key = build.call("+", Literal(0, types.DATE), key)
    return Bound(value=build.call("+" if (sign > 0) != descending else "-", key, amount))
