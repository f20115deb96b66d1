"""Binds the syntax of dates and times: INTERVAL, EXTRACT, zones and the clock."""

import re
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import pyarrow as pa
from sqlglot import exp

from dfschema.errors import SQLSyntaxError, UnsupportedError
from dfschema.expr import build
from dfschema.expr.casts.units import PARTS, UNITS
from dfschema.expr.functions.intervals import interval_literal, interval_of
from dfschema.expr.nodes import Expr
from dfschema.expr.types import DATE, DOUBLE, INTERVAL, TIME, TIMESTAMP, TIMESTAMPTZ
from dfschema.sql.syntax import allow_only
from dfschema.text import quoted

if TYPE_CHECKING:
    from dfschema.sql.expressions import ExpressionBinder

_WHOLE_NUMBER = re.compile(r"-?\d{1,18}", re.ASCII)

_CLOCK_KEYWORDS: dict[type[exp.Expr], pa.DataType] = {
    exp.CurrentDate: DATE,
    exp.CurrentTimestamp: TIMESTAMPTZ,
    exp.Localtime: TIME,
    exp.Localtimestamp: TIMESTAMP,
}


def _interval(binder: "ExpressionBinder", node: exp.Interval) -> Expr:
    count, unit_node = node.this, node.args.get("unit")
    if count is None:
        raise SQLSyntaxError("syntax error: INTERVAL needs a value")
    if _lacks_its_keyword(node):
        raise UnsupportedError(
            "an interval is supported only with its own INTERVAL keyword and unit"
        )
    if unit_node is None:
        return build.cast(binder.bind(count), INTERVAL)
    if type(unit_node) is exp.IntervalSpan:
        raise UnsupportedError("an INTERVAL with a range of units is not supported")
    unit = PARTS.get(unit_node.name.lower())
    if unit is None or unit not in UNITS:
        raise SQLSyntaxError(f"{quoted(unit_node.name)} is not a unit of an interval")
    if type(count) is exp.Literal and _WHOLE_NUMBER.fullmatch(count.this):
        constant = interval_literal(int(count.this), unit)
        if constant is not None:
            return constant
    return interval_of(build.coerce(binder.bind(count), DOUBLE), unit)


def _lacks_its_keyword(node: exp.Interval) -> bool:
    """sqlglot takes any constant after an interval for another, and sums the two before all else.

    So `d - INTERVAL 1 DAY + '1 hour'` would subtract the hour, and `+ 2` would add two seconds.
    """
    count, sum = node.this, node.parent
    if type(count) is exp.Literal and not node.unit and count.meta_get("start") is None:
        return True
    if type(sum) is not exp.Add or type(sum.this) is not exp.Interval or sum.this is node:
        return False
    if type(sum.parent) in (exp.Add, exp.Sub):
        return sum.arg_key == "expression"
    return type(sum.parent) in (exp.Mul, exp.Div, exp.Neg)


def _extract(binder: "ExpressionBinder", node: exp.Extract) -> Expr:
    if type(node.this) not in (exp.Var, exp.Literal):
        raise SQLSyntaxError("syntax error: EXTRACT takes the name of a part before FROM")
    return build.call("date_part", build.literal(node.name.lower()), binder.bind(node.expression))


def _at_time_zone(binder: "ExpressionBinder", node: exp.AtTimeZone) -> Expr:
    return build.call("timezone", binder.bind(node.args["zone"]), binder.bind(node.this))


def _clock_keyword(binder: "ExpressionBinder", node: exp.Expr) -> Expr:
    allow_only(node, ())
    return binder.statement.now(_CLOCK_KEYWORDS[type(node)], node.sql("duckdb").lower())


HANDLERS: dict[type[exp.Expr], Callable[["ExpressionBinder", Any], Expr]] = {
    **dict.fromkeys(_CLOCK_KEYWORDS, _clock_keyword),
    exp.AtTimeZone: _at_time_zone,
    exp.Extract: _extract,
    exp.Interval: _interval,
}
