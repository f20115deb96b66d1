"""Converts single values while planning. They are held as literals hold them."""

import re
from collections.abc import Sequence
from datetime import date
from decimal import Context, Decimal
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa

from dfschema import types
from dfschema.errors import ExecutionError
from dfschema.types import DOUBLE, INTEGER_RANGES, MAX_PRECISION
from dfschema.types.arguments import Constant
from dfschema.types.buffers import dtype_of, from_numpy, from_strings, stored, to_numpy, validity
from dfschema.types.casts import cast_array
from dfschema.types.casts.temporal import MICROS_PER_DAY
from dfschema.types.nested import Lists, fields_of, make_lists, make_structs

_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d", re.ASCII)
_EPOCH = date(1970, 1, 1).toordinal()
# The thread's own context would round to 28 digits.
_EXACT = Context(prec=2 * MAX_PRECISION)


def value_of(single: pa.Array) -> Any:
    """The one value of an array, as a literal holds it."""
    if single.null_count:
        return None
    if types.is_nested(single.type):
        return _values_of(single)[0]
    if types.is_interval(single.type):
        return tuple(single[0].as_py())
    if types.is_temporal(single.type):
        return to_numpy(single).item()
    return stored(single)[0].as_py()


def _values_of(array: pa.Array) -> list[Any]:
    """A list or a struct is a tuple, and a map a tuple of pairs."""
    values: list[Any]
    if types.is_struct(array.type):
        values = list(zip(*map(_values_of, fields_of(array)), strict=True)) or [()] * len(array)
    elif types.is_nested(array.type):
        lists = Lists.of(array)
        elements = iter(_values_of(lists.flat()))
        values = [tuple(islice(elements, size)) for size in lists.sizes.tolist()]
    elif types.is_interval(array.type):
        return [each and tuple(each) for each in array.to_pylist()]
    else:
        values = (
            to_numpy(array).tolist() if types.is_temporal(array.type) else stored(array).to_pylist()
        )
    valid = validity([array])
    return (
        values
        if valid is None
        else [v if ok else None for v, ok in zip(values, valid, strict=True)]
    )


def array_of(values: Sequence[Any], type: pa.DataType) -> pa.Array:
    """From values as literals hold them. pyarrow converts none to a nested extension type."""
    if len(values) == 1 and _is_exact_number(values[0], type):
        return from_numpy(np.array(values, dtype_of(type)), type)
    if len(values) == 1 and isinstance(values[0], str) and type == types.VARCHAR:
        return from_strings(values)
    if not types.is_nested(type):
        return pa.array(values, type)
    valid = np.array([each is not None for each in values], np.bool_)
    if types.is_struct(type):
        fields = [array_of([v and v[i] for v in values], each.type) for i, each in enumerate(type)]
        return make_structs(fields, len(values), valid, type)
    sizes = np.array([len(each or ()) for each in values], np.int64)
    elements = array_of([e for each in values for e in each or ()], type.field(0).type)
    return make_lists(sizes, elements, valid, type)


def scalar_of(value: Any, type: pa.DataType) -> pa.Scalar:
    return array_of([value], type)[0]


def _is_exact_number(value: object, type: pa.DataType) -> bool:
    """Such a constant needs none of pyarrow's conversions, the first of which imports pandas."""
    if value.__class__ is float and types.is_float(type):
        return type == types.DOUBLE or abs(value) < 1e38
    if value.__class__ is not int or not types.is_integer(type):
        return False
    limits = np.iinfo(dtype_of(type))
    return limits.min <= value <= limits.max


def cast_value(value: Any, source: pa.DataType, type: pa.DataType) -> Any:
    """A value that is not NULL, cast to `type`. None when that fails."""
    converted = _cast_quickly(value, source, type)
    if converted is not None:
        return converted
    try:
        return value_of(cast_array(array_of([value], source), type))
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
    elif source == types.TIMESTAMP:
        if types.is_date(type) and not value % MICROS_PER_DAY:
            return value // MICROS_PER_DAY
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
