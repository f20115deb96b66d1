"""Binds a call with OVER."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from dfschema import types
from dfschema.errors import PlanError, UnsupportedError
from dfschema.expr import aggregates, build
from dfschema.expr.aggregate_nodes import Bound, Frame, FrameOffset, OrderKey, frame_name
from dfschema.expr.nodes import Expr, Literal
from dfschema.functions.window.registry import WINDOW_FUNCTIONS
from dfschema.functions.window.series import is_on_a_line
from dfschema.sql.bind.context import Clause
from dfschema.sql.bind.expansion import arguments, condition
from dfschema.sql.bind.keys import OrderTerm
from dfschema.sql.bind.results import require_single
from dfschema.sql.bind.windowing import Over
from dfschema.sql.syntax import tree
from dfschema.text import fold_case, quoted

_NEGATIVE = "a frame's offset cannot be negative or NULL"


def bind_window(clause: Clause, node: tree.Call, args: Sequence[tree.Expression]) -> Expr:
    assert node.over is not None
    window = clause.block.windows.completed(node.over)
    partition_by = clause.bind_all(window.partition_by)
    order_by = [
        OrderTerm(clause.bind(term.key), term.descending, term.nulls_first, term)
        for term in window.order_by
        if term.key is not None
    ]
    given = arguments(clause, _in_order(node.name, args))
    frame, offsets = _frame(clause, window.frame, order_by) if window.frame else (Frame(), [])
    exclude = window.frame.exclude if window.frame else None
    function = WINDOW_FUNCTIONS.get(node.name)
    has_itself = (frame.start.rows or 0) <= 0 <= (frame.end.rows or 0) and exclude in (None, "TIES")
    if function and node.order_by and not (function.reads_frame or has_itself):
        raise UnsupportedError(
            f"ORDER BY inside {quoted(node.name)} is supported only if each row is in its frame"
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
    if function and (function.reads_key or function.is_running):
        if node.order_by and (order_by or window.frame):
            raise UnsupportedError(f"{node.name} takes ORDER BY inside it or in OVER, not in both")
        if function.is_running and exclude:
            raise PlanError(f"{node.name} takes no EXCLUDE")
        if function.reads_key:
            require_one_key(node.name, [*call.order_by, *(term.value for term in order_by)])
    if exclude or offsets:
        require_single(offsets)
        call = replace(call.with_offsets(offsets), exclude=exclude)
    over = Over(call, partition_by, order_by, node)
    name = _name(over, clause.block.name_of)
    varies = any(term.value.width > 1 for term in order_by)
    is_plain = not (exclude or offsets or node.order_by)
    if varies and function and is_plain and (frame.is_unbounded or not function.reads_frame):
        over = _with_order_inside(over)
    require_single([*partition_by, *(term.value for term in over.order_by)])
    return clause.block.windows.add(over, name)


def require_one_key(name: str, keys: Sequence[Expr]) -> None:
    if len(keys) != 1 or not is_on_a_line(keys[0].type):
        raise PlanError(f"{name} needs one ORDER BY key, which is a number, a date or a time")


def _in_order(name: str, args: Sequence[tree.Expression]) -> Sequence[tree.Expression]:
    """`lag` and `lead` take their arguments by name too."""
    named = {fold_case(each.name): each.value for each in args if type(each) is tree.Named}
    if not named or name not in ("lag", "lead"):
        return args
    defaults = {"col": None, "offset": tree.Number("1"), "default": tree.Constant(None)}
    placed = [each for each in args if type(each) is not tree.Named]
    rest = [named.pop(key, value) for key, value in list(defaults.items())[len(placed) :]]
    if named or None in rest:
        raise PlanError(f"{name} takes col, offset and default, each once")
    return [*placed, *(each.at(args[0]) for each in rest if each)]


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
    keys: list[OrderKey] = []
    for term in node.order_by:
        values = arguments(clause, node.args if term.key is None else [term.key])
        keys += (OrderKey(each, term.descending, term.nulls_first) for each in values)
    return keys


def _name(over: Over, name_of: Callable[[Expr], str]) -> str:
    call, partition_by, order_by, _ = over
    clauses = []
    if partition_by:
        clauses.append("PARTITION BY " + ", ".join(map(name_of, partition_by[:8])))
    if order_by:
        terms = (name_of(term.value) + " DESC" * term.descending for term in order_by[:8])
        clauses.append("ORDER BY " + ", ".join(terms))
    if call.frame != Frame() or call.exclude:
        clauses.append(frame_name(call))
    return f"{name_of(call)} OVER ({' '.join(clauses)})"


def _frame(
    clause: Clause, node: tree.Frame, order_by: list[OrderTerm]
) -> tuple[Frame, list[FrameOffset]]:
    unit, bounds, offsets = node.unit.lower(), [], []
    for is_end, end in enumerate((node.first, node.last)):
        if end.offset is None:
            bounds.append(Bound() if end.direction else Bound(0))
            continue
        amount = clause.bind(end.offset)
        if amount.columns or amount.correlated or amount.volatile:
            value = _varying(unit, amount, end.direction, order_by)
            offsets.append(FrameOffset(value, bool(is_end)))
            bounds.append(Bound(end.direction))
        else:
            constant = clause.constant(end.offset, "a frame's offset")
            bounds.append(_offset(unit, constant, end.direction, order_by))
    return Frame(unit, *bounds), offsets


def _varying(unit: str, amount: Expr, sign: int, order_by: list[OrderTerm]) -> Expr:
    if unit != "range":
        amount = build.coerce(amount, types.BIGINT)
    zero = build.literal("0 days" if types.is_interval(amount.type) else 0)
    checked = build.case([(build.call(">=", amount, zero), amount)], build.call("error", _NEGATIVE))
    return _limit(checked, sign, order_by) if unit == "range" else build.call("*", checked, sign)


def _offset(unit: str, amount: Literal, sign: int, order_by: list[OrderTerm]) -> Bound:
    is_number = types.is_numeric(amount.type)
    parts = amount.value if types.is_interval(amount.type) else [amount.value] * is_number
    if amount.value is None or not all(part >= 0 for part in parts):
        raise PlanError(_NEGATIVE)
    if unit == "range":
        return Bound(value=_limit(amount, sign, order_by))
    if not types.is_integer(amount.type):
        raise PlanError(f"the offset of a {unit.upper()} frame must be an integer")
    return Bound(sign * amount.value)


def _limit(amount: Expr, sign: int, order_by: list[OrderTerm]) -> Expr:
    """The value of the key at an end of a RANGE."""
    if len(order_by) != 1:
        raise PlanError("a RANGE frame with an offset needs exactly one ORDER BY key")
    key, descending = order_by[0].value, order_by[0].descending
    if types.is_time(key.type):
        if key.type.unit == "ns":
            raise UnsupportedError("a RANGE frame with an offset is not supported over TIME_NS")
        # A time would wrap at midnight, so the limit is an instant on or around the epoch's day.
        key = build.call("+", Literal(0, types.DATE), key)
    return build.call("+" if (sign > 0) != descending else "-", key, amount)
