"""Builds calls of aggregates and window functions, checked against their entries."""

from collections.abc import Iterable, Sequence
from typing import Any

import pyarrow as pa

from dfschema import types
from dfschema.errors import FunctionNotFoundError, PlanError, TypeMismatchError, UnsupportedError
from dfschema.expr import build
from dfschema.expr.aggregate_nodes import (
    AggregateCall,
    Bound,
    Frame,
    OrderKey,
    WindowCall,
    written_name,
)
from dfschema.expr.build import coerce, enums_as_text, takes_narrower
from dfschema.expr.defined import is_defined_cast
from dfschema.expr.evaluate import Evaluator
from dfschema.expr.nodes import NULL, Cast, Expr, Literal
from dfschema.expr.rewrite import replace
from dfschema.functions.aggregate.entry import AggregateFunction, Aggregator, Setting
from dfschema.functions.aggregate.registry import AGGREGATES
from dfschema.functions.window.entry import WindowFunction
from dfschema.functions.window.registry import WINDOW_FUNCTIONS
from dfschema.text import listing, quoted
from dfschema.types import DOUBLE, type_name
from dfschema.types.constants import value_of


def is_aggregate(name: str) -> bool:
    return name in AGGREGATES


def state_type(call: AggregateCall) -> pa.DataType:
    return call.aggregator().state([each.type for each in call.inputs])


def collects(call: AggregateCall) -> bool:
    """Whether its state lists values, and so grows with the rows of its group."""
    return bool(pa.types.is_large_list(state_type(call)))


def aggregate_call(
    name: str,
    args: Sequence[Expr],
    *,
    distinct: bool = False,
    where: Expr | None = None,
    order_by: Sequence[OrderKey] = (),
) -> AggregateCall:
    function, args = AGGREGATES.get(name), list(map(build.as_expr, args))
    if function is None:
        raise FunctionNotFoundError(f"no aggregate named {quoted(name)}")
    if function.with_setting:
        other = AGGREGATES[function.with_setting]
        function = other if other.setting and len(args) > other.setting.place else function
    name = function.name
    operands, type = _typed(function, args)
    if function.setting and len(operands) > function.setting.place:
        operands = *operands[:-1], _constant(written_name(name), function.setting, operands[-1])
    if (
        function.setting
        and function.setting.name == "fraction"
        and order_by
        and order_by[0].descending
    ):
        operands = operands[0], _from_the_top(operands[1])
    # Different values have different texts.
    texts = (
        e for e in args if types.is_string(e.type) and (isinstance(e, Cast) or is_defined_cast(e))
    )
    known = [*args, *(each.children[0] for each in texts)] if distinct else []
    if (
        distinct
        and name != "foreign aggregate"
        and not all(_follows_from(key.value, known) for key in order_by)
    ):
        raise PlanError(f"with DISTINCT, the ORDER BY keys of {name} must be among its arguments")
    distinct = distinct and not function.ignores_repeats
    if distinct and not (args and all(types.is_ordered(each.type) for each in args)):
        raise UnsupportedError(f"{name}(DISTINCT {_names(args) or '*'}) is not supported")
    # The order in which floats are added decides how they round.
    if function.depends_on_order or (name in ("sum", "avg") and types.is_float(operands[0].type)):
        operands += tuple(map(_sortable, order_by))
    if where is not None:
        operands += (where,)
    return AggregateCall(name, operands, type, distinct, filtered=where is not None)


def _from_the_top(fractions: Any) -> Literal:
    """A fraction counts from the greatest value if it is negative, as -0.0 is."""
    if types.is_list(fractions.type):
        return Literal(tuple(-float(each) for each in fractions.value), pa.list_(types.DOUBLE))
    return Literal(-float(fractions.value), types.DOUBLE)


def _follows_from(key: Expr, args: Sequence[Expr]) -> bool:
    return not (key.volatile or replace(key, dict.fromkeys(args, NULL)).columns)


def _sortable(key: OrderKey) -> OrderKey:
    if not types.is_ordered(key.type):
        raise UnsupportedError(f"ORDER BY a value of type {type_name(key.type)} is not supported")
    return key


def _constant(name: str, setting: Setting, given: Expr) -> Literal:
    if given.columns or given.volatile or given.correlated:
        error = UnsupportedError if setting.name == "count" else PlanError
        raise error(f"the {setting.name} of {name} must be a constant")
    if type(given) is not Literal:
        given = Literal(value_of(Evaluator().evaluate(given, {}, 1)), given.type, written=given)
    setting.check(name, given.value)
    return given


def window_call(
    name: str,
    args: Sequence[Expr] = (),
    frame: Frame = Frame(),  # noqa: B008
    *,
    rows: tuple[int | None, int | None] | None = None,
    distinct: bool = False,
    where: Expr | None = None,
    order_by: Sequence[OrderKey] = (),
    ignore_nulls: bool = False,
) -> WindowCall:
    """`rows` is a frame of ROWS: how far each end is after the current row, or None for no end."""
    if rows is not None:
        if len(rows) != 2 or not all(isinstance(each, int | None) for each in rows):
            raise PlanError("rows must be two ends, each an integer or None")
        frame = Frame("rows", *map(Bound, rows))
    function, args = WINDOW_FUNCTIONS.get(name), list(map(build.as_expr, args))
    if function is None:
        call = aggregate_call(name, args, distinct=distinct, where=where, order_by=order_by)
        if call.order_by and not (call.function.depends_on_order or frame.is_unbounded):
            # It would decide only how floats round, at the price of a sort for each frame.
            call = aggregate_call(name, args, distinct=distinct, where=where)
        if ignore_nulls and call.function.ignores_nulls:
            raise PlanError(f"{name} does not take IGNORE NULLS")
        return WindowCall(
            call.name, call.operands, call.type, call.distinct, call.filtered, frame, ignore_nulls
        )
    if ignore_nulls and not function.is_navigation:
        raise PlanError(f"{name} does not take IGNORE NULLS")
    if distinct or where is not None:
        raise PlanError(f"{name} takes neither DISTINCT nor FILTER")
    operands, type = _typed(function, args)
    if function.setting:
        operands = *operands[:-1], _constant(name, function.setting, operands[-1])
    if function.is_running and frame[1:] != Frame()[1:]:
        raise PlanError(f"{name} reads every row up to the current one, and takes no other frame")
    operands += tuple(map(_sortable, order_by))
    return WindowCall(function.name, operands, type, frame=frame, ignore_nulls=ignore_nulls)


def _typed(
    function: AggregateFunction | WindowFunction, args: Sequence[Expr]
) -> tuple[tuple[Expr, ...], pa.DataType]:
    given = [each.type for each in args]
    signature = function.resolve(given)
    if signature is None and (texts := enums_as_text(args)):
        return _typed(function, texts)
    if signature is not None:
        return tuple(map(coerce, args, signature.arguments)), signature.result
    is_too_wide = takes_narrower(lambda each: function.resolve([e.type for e in each]), args)
    if is_too_wide or (isinstance(function, AggregateFunction) and function.unsupported(given)):
        raise UnsupportedError(f"{function.name}({_names(args)}) is not supported")
    raise TypeMismatchError(f"{quoted(function.name)} does not take ({_names(args)})")


def _names(args: Sequence[Expr]) -> str:
    return listing((type_name(each.type) for each in args), len(args), limit=4)


def inputs_for(kernel: Aggregator, inputs: Iterable[Expr]) -> list[Expr]:
    """Without the casts that the kernel makes as it reads."""
    return [
        each.arg
        if type(each) is Cast and each.type == DOUBLE and kernel.widens(each.arg.type)
        else each
        for each in inputs
    ]
