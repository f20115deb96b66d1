"""Converts single values while planning. They are held as literals hold them."""

import re
from datetime import date
from decimal import Context, Decimal
from typing import Any

import pyarrow as pa

from dfschema import types
from dfschema.errors import ExecutionError
from dfschema.types import DOUBLE, INTEGER_RANGES, MAX_PRECISION
from dfschema.types.arguments import Constant
from dfschema.types.buffers import stored, to_numpy
from dfschema.types.casts import cast_array
from dfschema.types.casts.temporal import MICROS_PER_DAY

_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d", re.ASCII)
_EPOCH = date(1970, 1, 1).toordinal()
# The thread's own context would round to 28 digits.
_EXACT = Context(prec=2 * MAX_PRECISION)


def value_of(single: pa.Array) -> Any:
    """The one value of an array, as a literal holds it."""
    if single.null_count:
        return None
    if types.is_interval(single.type):
        return tuple(single[0].as_py())
    if types.is_temporal(single.type):
        return to_numpy(single).item()
    return stored(single)[0].as_py()


def cast_value(value: Any, source: pa.DataType, type: pa.DataType) -> Any:
    """A value that is not NULL, cast to `type`. None when that fails."""
    converted = _cast_quickly(value, source, type)
    if converted is not None:
        return converted
    try:
        return value_of(cast_array(pa.repeat(pa.scalar(value, source), 1), type))
    except ExecutionError:
        return None


def _cast_quickly(value: Any, source: pa.DataType, type: pa.DataType) -> Any:
    """The usual conversions, where they are exact and need no kernel. Otherwise None."""
    if types.is_exact(source):
        if types.is_exact(type):
            return exact_value(value, type)
        if type == DOUBLE:
            # A Decimal may be a negative zero, which SQL's decimals lack.
            return float(value) + 0.0
    elif types.is_date(source):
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


def exact_value(value: int | Decimal, type: pa.DataType) -> int | Decimal | None:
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


def compares_alike(source: Constant, common: pa.DataType, narrow: pa.DataType) -> bool:
    """Whether comparing with the literal as `narrow` gives the same answers as in `common`."""
    if source.value is None:
        return True
    if types.is_exact(common):
        return (
            types.is_exact(source.type)
            and types.is_exact(narrow)
            and exact_value(source.value, narrow) is not None
        )
    if not (types.is_temporal(common) and types.is_temporal(narrow)):
        return False
    wide, direct = (cast_value(source.value, source.type, each) for each in (common, narrow))
    return direct is not None and wide is not None and cast_value(direct, narrow, common) == wide
