"""Makes literals from SQL text and Python values, and converts them while planning."""

import re
from decimal import Decimal
from typing import Any

import numpy as np
import pyarrow as pa

from dfschema import types
from dfschema.errors import DFSchemaError, PlanError, SQLSyntaxError
from dfschema.expr.nodes import FALSE, NULL, TRUE, Expr, Literal
from dfschema.text import printable, quoted
from dfschema.types import BIGINT, DOUBLE, HUGEINT, INTEGER, MAX_PRECISION, is_foreign
from dfschema.types.conform import conform
from dfschema.types.constants import cast_value, value_of

_NUMBER = re.compile(r"-?(?=\.?\d)(\d*)(?:\.(\d*))?([eE][+-]?\d+)?", re.ASCII)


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
        array = conform(array, types.sql_type(array.type))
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


def convert(source: Literal, type: pa.DataType, written: Expr) -> Literal | None:
    """The literal cast to `type`, or None when that fails."""
    if source.value is None:
        return Literal(None, type, written)
    if is_foreign(type):
        return None
    value = cast_value(source.value, source.type, type)
    return None if value is None else Literal(value, type, written)
