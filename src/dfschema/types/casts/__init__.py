"""CAST and TRY_CAST.

A conversion gives NULL for each value that it cannot convert. That is TRY_CAST already, and CAST
has failed if the result has more NULLs than the argument.
"""

from collections.abc import Callable
from functools import partial
from itertools import starmap
from typing import TypeAlias

import pyarrow as pa

from dfschema import compute as pc
from dfschema import types
from dfschema.errors import ExecutionError
from dfschema.text import printable
from dfschema.types import decimals, enums, type_name
from dfschema.types.casts import (
    interval_text,
    intervals,
    json_text,
    nested,
    numeric,
    parsing,
    printing,
    temporal,
    uuids,
)
from dfschema.types.coercion import wider_number

Conversion: TypeAlias = Callable[[pa.Array, pa.DataType], pa.Array]
_Family: TypeAlias = Callable[[pa.DataType], bool]


def _nulls(array: pa.Array, type: pa.DataType) -> pa.Array:
    return pa.nulls(len(array), type)


def _unchecked(array: pa.Array, type: pa.DataType) -> pa.Array:
    return array.cast(type, safe=False)


def _by_members(array: pa.Array, type: pa.DataType, null_on_error: bool = False) -> pa.Array:
    return nested.convert(array, type, partial(cast_array, null_on_error=null_on_error))


_CONVERSIONS: tuple[tuple[_Family, _Family, Conversion], ...] = (
    (types.is_integer, types.is_integer, numeric.integer_to_integer),
    (types.is_integer, types.is_float, _unchecked),
    (types.is_integer, types.is_decimal, decimals.from_integer),
    (types.is_decimal, types.is_decimal, decimals.rescale),
    (types.is_decimal, types.is_float, decimals.to_float),
    (types.is_decimal, types.is_integer, decimals.to_integer),
    (types.is_float, types.is_float, numeric.float_to_float),
    (types.is_float, types.is_integer, numeric.float_to_integer),
    (types.is_float, types.is_decimal, decimals.from_float),
    (types.is_numeric, types.is_boolean, numeric.to_boolean),
    (types.is_boolean, types.is_numeric, numeric.from_boolean),
    (types.is_string, types.is_string, _unchecked),
    (types.is_string, types.is_date, parsing.to_date),
    (types.is_string, types.is_timestamp, parsing.to_timestamp),
    (types.is_string, types.is_time, parsing.to_time),
    (types.is_string, types.is_interval, interval_text.parse),
    (types.is_string, types.is_duration, interval_text.parse),
    (types.is_string, types.is_integer, parsing.to_integer),
    (types.is_string, types.is_decimal, parsing.to_decimal),
    (types.is_string, types.is_float, parsing.to_float),
    (types.is_string, types.is_boolean, parsing.to_boolean),
    (types.is_string, types.is_binary, parsing.to_binary),
    (types.is_boolean, types.is_string, _unchecked),
    (types.is_integer, types.is_string, _unchecked),
    (types.is_decimal, types.is_string, printing.from_decimal),
    (types.is_float, types.is_string, printing.from_float),
    (types.is_binary, types.is_string, printing.from_binary),
    (types.is_date, types.is_string, printing.from_date),
    (types.is_time, types.is_string, printing.from_time),
    (types.is_timestamp, types.is_string, printing.from_timestamp),
    (types.is_duration, types.is_string, printing.from_time),
    (types.is_interval, types.is_string, printing.from_interval),
    (types.is_binary, types.is_binary, _unchecked),
    (types.is_date, types.is_timestamp, temporal.change_unit),
    (types.is_timestamp, types.is_timestamp, temporal.change_unit),
    (types.is_timestamp, types.is_date, temporal.timestamp_to_date),
    (types.is_timestamp, types.is_time, temporal.timestamp_to_time),
    (types.is_time, types.is_time, temporal.change_unit),
    (types.is_duration, types.is_duration, temporal.change_unit),
    (types.is_duration, types.is_interval, intervals.from_duration),
    (types.is_interval, types.is_duration, intervals.to_duration),
    (types.is_uuid, types.is_string, uuids.to_text),
    (types.is_string, types.is_uuid, uuids.from_text),
    (types.is_uuid, types.is_binary, uuids.to_blob),
    (types.is_binary, types.is_uuid, uuids.from_blob),
    (types.is_enum, types.is_string, enums.to_text),
    (types.is_string, types.is_enum, enums.from_text),
    (types.is_json, types.is_string, json_text.to_text),
    (types.is_string, types.is_json, json_text.from_text),
    (types.is_json, types.is_json, json_text.from_plain),
    (types.is_integer, types.is_json, json_text.from_plain),
    (types.is_boolean, types.is_json, json_text.from_plain),
)


def find_conversion(source: pa.DataType, target: pa.DataType) -> Conversion | None:
    if types.is_null(source) or types.is_foreign(source) or types.is_foreign(target):
        return _nulls
    if source == target:
        return _unchecked
    if types.is_nested(source) or types.is_nested(target):
        members = nested.member_casts(source, target)
        return (
            _by_members if members is not None and all(starmap(find_conversion, members)) else None
        )
    for is_source, is_target, conversion in _CONVERSIONS:
        if is_source(source) and is_target(target):
            return conversion
    return find_conversion(types.VARCHAR, target) if _unwraps(source, target) else None


def _unwraps(source: pa.DataType, target: pa.DataType) -> bool:
    """Whether the cast goes by way of the text in JSON, an ENUM or a database's own type."""
    if isinstance(source, pa.OpaqueType):
        return types.is_string(source.storage_type) and not types.is_nested(target)
    is_text = types.is_string(target) or types.is_json(target)
    return (types.is_json(source) or types.is_enum(source)) and not (
        is_text or types.is_nested(target)
    )


def _unwrapped(array: pa.Array) -> pa.Array:
    if types.is_json(array.type):
        return json_text.scalars(array)
    return enums.to_text(array, types.VARCHAR) if types.is_enum(array.type) else array.storage


def can_fail(source: pa.DataType, target: pa.DataType) -> bool:
    """False when every value of `source` is known to convert."""
    if types.is_null(source) or types.is_string(target) or source == target:
        return False
    if types.is_nested(source) and not (types.is_array(target) or types.is_map(target)):
        return any(starmap(can_fail, nested.member_casts(source, target) or ()))
    if types.is_integer(source) and types.is_integer(target):
        return bool(wider_number(target, source) != target)
    if types.is_exact(source) and types.is_decimal(target):
        whole, scale = types.decimal_shape(source)
        carry = scale > target.scale
        return bool(whole + carry > target.precision - target.scale)
    if types.is_numeric(source) and types.is_float(target):
        return bool(source == types.DOUBLE)
    if types.is_boolean(source):
        return types.is_decimal(target)
    return not (types.is_numeric(source) and types.is_boolean(target))


def cast_array(array: pa.Array, type: pa.DataType, *, null_on_error: bool = False) -> pa.Array:
    """Converts between two types that `find_conversion` accepts."""
    if array.type == type:
        return array
    if _unwraps(array.type, type):
        return cast_array(_unwrapped(array), type, null_on_error=null_on_error)
    if array.null_count == len(array):
        return _nulls(array, type)
    conversion = find_conversion(array.type, type)
    if conversion is None:
        raise ExecutionError(f"Cannot cast {type_name(array.type)} to {type_name(type)}")
    if conversion is _by_members:
        conversion = partial(_by_members, null_on_error=null_on_error)
    result = conversion(array, type)
    if result.null_count > array.null_count and not null_on_error:
        row = pc.index(pc.and_(result.is_null(), array.is_valid()), True).as_py()
        raise ExecutionError(
            f"Cannot cast {value_text(array[row])} from {type_name(array.type)}"
            f" to {type_name(type)}"
        )
    return result


def value_text(value: pa.Scalar) -> str:
    """A value as plans and errors show it: short, and quoted unless it is a number or boolean."""
    text = printable(cast_array(pa.repeat(value, 1), types.VARCHAR)[0].as_py())
    bare = types.is_numeric(value.type) or types.is_boolean(value.type)
    return text if bare else "'" + text.replace("'", "''") + "'"
