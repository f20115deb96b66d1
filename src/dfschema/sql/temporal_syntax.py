"""Binds the syntax that is particular to dates and times: INTERVAL and EXTRACT."""

import re
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from sqlglot import exp

from dfschema.errors import SQLSyntaxError, UnsupportedError
from dfschema.expr import build
from dfschema.expr.casts.units import PARTS, UNITS
from dfschema.expr.functions.intervals import interval_literal, interval_of
from dfschema.expr.nodes import Expr
from dfschema.expr.types import DOUBLE, INTERVAL
from dfschema.text import quoted

if TYPE_CHECKING:
    from dfschema.sql.expressions import ExpressionBinder

_WHOLE_NUMBER = re.compile(r"-?\d{1,18}", re.ASCII)


def _interval(binder: "ExpressionBinder", node: exp.Interval) -> Expr:
    count, unit_node = node.this, node.args.get("unit")
    if count is None:
        raise SQLSyntaxError("syntax error: INTERVAL needs a value")
    if unit_node is None:
        return build.cast(binder.bind(count), INTERVAL)
    if type(unit_node) is exp.IntervalSpan:
        raise UnsupportedError("an INTERVAL with a range of units is not supported")
    unit = PARTS.get(unit_node.name.lower())
    if unit is None or unit not in UNITS:
        raise SQLSyntaxError(f"{quoted(unit_node.name)} is not a unit of an interval")
    if type(count) is exp.Literal:
        # sqlglot takes '1.5 days' apart, though it is half a day more than '1.5' DAYS.
        if node.args.get("fraction_in_string"):
            return build.cast(build.literal(f"{count.this} {unit}"), INTERVAL)
        if _WHOLE_NUMBER.fullmatch(count.this):
            constant = interval_literal(int(count.this), unit)
            if constant is not None:
                return constant
    return interval_of(build.coerce(binder.bind(count), DOUBLE), unit)


def _extract(binder: "ExpressionBinder", node: exp.Extract) -> Expr:
    if type(node.this) not in (exp.Var, exp.Literal):
        raise SQLSyntaxError("syntax error: EXTRACT takes the name of a part before FROM")
    return build.call("date_part", build.literal(node.name.lower()), binder.bind(node.expression))


HANDLERS: dict[type[exp.Expr], Callable[["ExpressionBinder", Any], Expr]] = {
    exp.Extract: _extract,
    exp.Interval: _interval,
}
