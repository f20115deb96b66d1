"""Functions that only the meanings of a dialect's entries can call."""

from collections.abc import Callable
from decimal import Decimal

import pyarrow as pa

from dfschema import types
from dfschema.errors import UnsupportedError
from dfschema.expr import build
from dfschema.expr.defined import Body, body_of, defined_call
from dfschema.expr.evaluate import evaluate_constant
from dfschema.expr.nodes import ColumnRef, Expr, Literal
from dfschema.functions.scalar.entry import Notation
from dfschema.sql.bind.dialect.kinds import declared_length

_DIGITS_BY_BITS = {8: 3, 16: 5, 32: 10, 64: 20}
_SHOWN = Notation()


def _scale(value: Expr) -> int:
    return getattr(value.type, "scale", 0)


def _precision(value: Expr) -> int:
    """A constant counts only its own digits."""
    if type(value) is Literal and value.value is not None and value.written is None:
        return max(len(Decimal(value.value).as_tuple().digits), _scale(value))
    return getattr(value.type, "precision", 0) or _DIGITS_BY_BITS[value.type.bit_width]


def _to_decimal(value: Expr, precision: Expr, scale: Expr) -> Expr:
    digits, places = (evaluate_constant(each).value for each in (precision, scale))
    if places is None or not 0 <= places <= min(digits, types.MAX_PRECISION):
        raise UnsupportedError("a DECIMAL of so many digits is not supported")
    return build.cast(value, pa.decimal128(min(digits, types.MAX_PRECISION), places))


def _quotient(dividend: Expr, divisor: Expr, scale: Expr) -> Expr:
    """Exact, and cut off after `scale` digits."""
    places = evaluate_constant(scale).value
    shift = places - _scale(dividend) + _scale(divisor)
    if max(places, abs(shift)) > 30:
        raise UnsupportedError("a quotient of so many digits is not supported")

    def unscaled(value: Expr, more: int) -> Expr:
        whole = build.call("unscaled decimal", value)
        return build.call("*", whole, 10**more) if more > 0 else whole

    whole = build.call("//", unscaled(dividend, shift), unscaled(divisor, -shift))
    return build.call("rescaled decimal", whole, Literal(None, pa.decimal128(38, places)))


def shown_as(value: Expr, shown: Expr, dialect: str) -> Expr:
    """MySQL computes with more digits than it shows. `unrounded` gives `value` back."""
    if not (pa.types.is_decimal(shown.type) and _scale(value) > _scale(shown)):
        return value
    column = ColumnRef(0, value.type, "")
    body = Body(build.cast(column, pa.decimal128(38, _scale(shown))), (column,), dialect, "{0}")
    return defined_call("shown", body, [value], _SHOWN)


def unrounded(value: Expr) -> Expr:
    source = value.written if type(value) is Literal and value.written else value
    is_shown = body_of(source) and source.function.notation == _SHOWN  # type: ignore[attr-defined]
    return source.children[0] if is_shown else value


HELPERS: dict[str, Callable[..., Expr]] = {
    "scale_of": lambda value: build.literal(_scale(value)),
    "precision_of": lambda value: build.literal(_precision(value)),
    "length_of": lambda text: build.literal(declared_length(text)),
    "to_decimal": _to_decimal,
    "quotient": _quotient,
    "shown": lambda value, scale: shown_as(value, _to_decimal(value, build.literal(38), scale), ""),
    "widened": lambda value: build.coerce(value, types.HUGEINT),
    "significant": lambda value: build.call("significant digits", value),
    "invalid": lambda what: build.call("invalid argument", what),
    "unsupported": lambda what: build.call("unsupported value", what),
}
