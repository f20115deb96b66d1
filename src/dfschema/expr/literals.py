"""Makes literals from SQL text and Python values, and converts them while planning."""

import re
from datetime import date
from decimal import Context, Decimal
from typing import Any

import numpy as np
import pyarrow as pa

from dfschema.errors import DFSchemaError, ExecutionError, PlanError, SQLSyntaxError
from dfschema.expr import types
from dfschema.expr.buffers import stored, to_numpy
from dfschema.expr.casts import cast_array
from dfschema.expr.casts.temporal import MICROS_PER_DAY
from dfschema.expr.nodes import FALSE, NULL, TRUE, Expr, Literal
from dfschema.expr.types import BIGINT, DOUBLE, HUGEINT, INTEGER, INTEGER_RANGES, MAX_PRECISION
from dfschema.text import printable, quoted

_NUMBER = re.compile(r"-?(?=\.?\d)(\d*)(?:\.(\d*))?([eE][+-]?\d+)?", re.ASCII)
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d", re.ASCII)
_EPOCH = date(1970, 1, 1).toordinal()
# The thread's own context would round to 28 digits.
_EXACT = Context(prec=2 * MAX_PRECISION)


def number(text: str) -> Literal:
    """A numeric literal: INTEGER, BIGINT, a decimal of the digits written, or else DOUBLE."""
    if len(text) < 10 and text.isdecimal():
        return Literal(int(text), INTEGER)
    plain = text.replace("_", "")
    parts = _NUMBER.fullmatch(plain)
    if parts is None:
        raise SQLSyntaxError(f"{quoted(text)} is not a number")
    whole, fraction, exponent = parts.groups()
    if exponent is None and fraction is None:
        if len(whole.lstrip("0")) > MAX_PRECISION:
            raise _too_long(text)
        return _integer(int(Decimal(plain)))
    if exponent is None and len(whole) + len(fraction) <= MAX_PRECISION:
        return Literal(Decimal(plain), pa.decimal128(len(whole) + len(fraction), len(fraction)))
    return Literal(float(plain), DOUBLE)


def _integer(value: int) -> Literal:
    size = abs(value)
    if size < 2**31:
        return Literal(value, INTEGER)
    if -(2**63) <= value < 2**63:
        return Literal(value, BIGINT)
    if size < 10**MAX_PRECISION:
        return Literal(Decimal(value), HUGEINT)
    raise _too_long(f"{Decimal(value):.3e}")


def _too_long(text: str) -> PlanError:
    return PlanError(f"The integer {printable(text)} has more than {MAX_PRECISION} digits")


def literal(value: object) -> Literal:
    """A Python, numpy or pyarrow scalar as a literal."""
    if value is None:
        return NULL
    if isinstance(value, bool):
        return TRUE if value else FALSE
    if isinstance(value, int):
        return _integer(int(value))
    if isinstance(value, float):
        return Literal(float(value), DOUBLE)
    if isinstance(value, str):
        if not value.isascii() and re.search("[\ud800-\udfff]", value):
            raise PlanError(f"The string {quoted(value)} is not valid Unicode")
        return Literal(str.__str__(value), types.VARCHAR)
    if isinstance(value, Decimal):
        return _decimal(value)
    try:
        array = _single(value)
        array = types.conform(array, types.sql_type(array.type))
        if not types.is_opaque(array.type):
            plain = Literal(value_of(array), array.type)
            # The caller chose this type, so it does not adapt.
            return Literal(plain.value, plain.type, written=plain)
    except (pa.ArrowException, DFSchemaError, OverflowError, TypeError, ValueError):
        pass
    raise PlanError(f"This value of type {printable(type(value).__name__)} has no SQL equivalent")


def _decimal(value: Decimal) -> Literal:
    _, digits, exponent = value.as_tuple()
    if isinstance(exponent, int):
        scale = max(-exponent, 0)
        precision = max(len(digits) + exponent, 0) + scale
        if precision <= MAX_PRECISION:
            return Literal(value, pa.decimal128(precision, scale))
    return Literal(float("nan" if value.is_nan() else value), DOUBLE)


def _single(value: Any) -> pa.Array:
    if isinstance(value, pa.Scalar):
        return pa.repeat(value, 1)
    if isinstance(value, np.datetime64 | np.timedelta64):
        return pa.array(np.array([value]))
    if getattr(value, "nanosecond", 0) or getattr(value, "nanoseconds", 0):
        # pyarrow would read pandas' scalars as the datetime classes they extend, in microseconds.
        array = _single(value.to_numpy())
        return array.view(pa.timestamp("ns", "UTC")) if getattr(value, "tzinfo", None) else array
    array = pa.array([value])
    if types.is_time(array.type) and value.tzinfo is not None:
        raise ValueError("Arrow has no time with a zone")
    return array


def value_of(single: pa.Array) -> Any:
    """The one value of an array, as a literal holds it."""
    if single.null_count:
        return None
    if types.is_interval(single.type):
        return tuple(single[0].as_py())
    if types.is_temporal(single.type):
        return to_numpy(single).item()
    return stored(single)[0].as_py()


def convert(source: Literal, type: pa.DataType, written: Expr) -> Literal | None:
    """The literal cast to `type`, or None when that fails."""
    if source.value is None:
        return Literal(None, type, written)
    value = _convert_quickly(source, type)
    if value is None:
        try:
            value = value_of(cast_array(pa.repeat(pa.scalar(source.value, source.type), 1), type))
        except ExecutionError:
            return None
    return Literal(value, type, written)


def _convert_quickly(source: Literal, type: pa.DataType) -> Any:
    """The usual conversions, where they are exact and need no kernel. Otherwise None."""
    value = source.value
    if types.is_exact(source.type):
        if types.is_exact(type):
            return exactly(value, type)
        if type == DOUBLE:
            # A Decimal may be a negative zero, which SQL's decimals lack.
            return float(value) + 0.0
    elif types.is_date(source.type):
        if type == types.TIMESTAMP and abs(value) < 2**63 // MICROS_PER_DAY:
            return value * MICROS_PER_DAY
    elif isinstance(value, str):
        if types.is_string(type):
            return value
        if types.is_date(type) and _ISO_DATE.fullmatch(value):
            try:
                return date.fromisoformat(value).toordinal() - _EPOCH
            except ValueError:
                return None
    return None


def exactly(value: int | Decimal, type: pa.DataType) -> int | Decimal | None:
    """A number as a value of an integer or decimal type, or None if the type lacks it."""
    values = INTEGER_RANGES.get(type.id)
    if values is not None:
        whole = int(value)
        return whole if whole == value and whole in values else None
    numerator, denominator = value.as_integer_ratio()
    unscaled, rest = divmod(numerator * 10**type.scale, denominator)
    if rest or abs(unscaled) >= 10**type.precision:
        return None
    return Decimal(unscaled).scaleb(-type.scale, _EXACT)


def survives(source: Literal, common: pa.DataType, narrow: pa.DataType) -> bool:
    """Whether comparing with the literal as `narrow` gives the same answers as in `common`."""
    if source.value is None:
        return True
    if types.is_exact(common):
        return (
            types.is_exact(source.type)
            and types.is_exact(narrow)
            and exactly(source.value, narrow) is not None
        )
    if not (types.is_temporal(common) and types.is_temporal(narrow)):
        return False
    wide, direct = convert(source, common, source), convert(source, narrow, source)
    return direct is not None and wide is not None and convert(direct, common, source) == wide
