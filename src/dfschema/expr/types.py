"""The Arrow types that plans use, their SQL names, and the type in which several of them meet.

Everything here is on the planning path, so it tests `DataType.id` and never hashes a type.
"""

from collections.abc import Sequence
from itertools import islice

import numpy as np
import pyarrow as pa

from dfschema.errors import ExecutionError, PlanError, TypeMismatchError, UnsupportedError
from dfschema.expr.buffers import from_numpy, to_numpy
from dfschema.expr.nodes import Expr, Literal
from dfschema.text import listing, printable

MAX_PRECISION = 38

NULL_TYPE = pa.null()
BOOLEAN = pa.bool_()
INTEGER = pa.int32()
BIGINT = pa.int64()
HUGEINT = pa.decimal128(MAX_PRECISION, 0)
"""Equal to DECIMAL(38,0). Only `is_whole` tells them apart, by this object's identity."""
FLOAT = pa.float32()
DOUBLE = pa.float64()
VARCHAR = pa.string()
BLOB = pa.binary()
DATE = pa.date32()
TIME = pa.time64("us")
TIMESTAMP = pa.timestamp("us")
TIMESTAMPTZ = pa.timestamp("us", "UTC")
INTERVAL = pa.month_day_nano_interval()
DURATION = pa.duration("us")
UUID = pa.uuid()
JSON = pa.json_()

TICKS_PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}

_SIGNED = {bits: pa.type_for_alias(f"int{bits}") for bits in (8, 16, 32, 64)}
_UNSIGNED = {bits: pa.type_for_alias(f"uint{bits}") for bits in (8, 16, 32, 64)}

INTEGER_RANGES: dict[int, range] = {
    **{each.id: range(-(2 ** (bits - 1)), 2 ** (bits - 1)) for bits, each in _SIGNED.items()},
    **{each.id: range(2**bits) for bits, each in _UNSIGNED.items()},
}
"""The values of each integer type, by type id."""

_INTEGER_DIGITS = {id: len(str(values[-1])) for id, values in INTEGER_RANGES.items()}

_ids = pa.lib
_FLOATS = frozenset({_ids.Type_FLOAT, _ids.Type_DOUBLE})
_STRINGS = frozenset({_ids.Type_STRING, _ids.Type_LARGE_STRING})
_BINARIES = frozenset({_ids.Type_BINARY, _ids.Type_LARGE_BINARY, _ids.Type_FIXED_SIZE_BINARY})
_TIMES = frozenset({_ids.Type_TIME32, _ids.Type_TIME64})
_TEMPORALS = _TIMES | {_ids.Type_DATE32, _ids.Type_TIMESTAMP, _ids.Type_DURATION}
_ORDERED = frozenset(
    {_ids.Type_NA, _ids.Type_BOOL, *INTEGER_RANGES, *_FLOATS, *_STRINGS, *_BINARIES, *_TEMPORALS}
)
_LISTS = {
    _ids.Type_LIST: pa.list_,
    _ids.Type_LARGE_LIST: pa.large_list,
    _ids.Type_LIST_VIEW: pa.list_view,
    _ids.Type_LARGE_LIST_VIEW: pa.large_list_view,
}
_LIST_VIEWS = frozenset({_ids.Type_LIST_VIEW, _ids.Type_LARGE_LIST_VIEW})
_VIEWS = {_ids.Type_STRING_VIEW: VARCHAR, _ids.Type_BINARY_VIEW: BLOB}
_ENCODED = frozenset({_ids.Type_DICTIONARY, _ids.Type_RUN_END_ENCODED})
_REPLACED = {**_VIEWS, _ids.Type_HALF_FLOAT: FLOAT, _ids.Type_DATE64: DATE}


def is_null(type: pa.DataType) -> bool:
    return bool(type.id == _ids.Type_NA)


def is_boolean(type: pa.DataType) -> bool:
    return bool(type.id == _ids.Type_BOOL)


def is_integer(type: pa.DataType) -> bool:
    return type.id in INTEGER_RANGES


def is_whole(type: pa.DataType) -> bool:
    """Whether it is an integer type or HUGEINT. A source's DECIMAL(38,0) is a decimal."""
    return type is HUGEINT or type.id in INTEGER_RANGES


def is_float(type: pa.DataType) -> bool:
    return type.id in _FLOATS


def is_decimal(type: pa.DataType) -> bool:
    """Whether it is a decimal that SQL can declare. Arrow also has wider ones, and any scale."""
    return bool(type.id == _ids.Type_DECIMAL128 and 0 <= type.scale <= type.precision)


def is_exact(type: pa.DataType) -> bool:
    return type.id in INTEGER_RANGES or is_decimal(type)


def is_numeric(type: pa.DataType) -> bool:
    return type.id in _FLOATS or is_exact(type)


def is_string(type: pa.DataType) -> bool:
    return type.id in _STRINGS


def is_binary(type: pa.DataType) -> bool:
    return type.id in _BINARIES


def is_date(type: pa.DataType) -> bool:
    return bool(type.id == _ids.Type_DATE32)


def is_time(type: pa.DataType) -> bool:
    return type.id in _TIMES


def is_timestamp(type: pa.DataType) -> bool:
    return bool(type.id == _ids.Type_TIMESTAMP)


def is_duration(type: pa.DataType) -> bool:
    return bool(type.id == _ids.Type_DURATION)


def is_interval(type: pa.DataType) -> bool:
    return bool(type.id == _ids.Type_INTERVAL_MONTH_DAY_NANO)


def is_temporal(type: pa.DataType) -> bool:
    """Whether it is a date, time, timestamp or duration: a count of ticks."""
    return type.id in _TEMPORALS


def is_uuid(type: pa.DataType) -> bool:
    return isinstance(type, pa.UuidType)


def is_json(type: pa.DataType) -> bool:
    return isinstance(type, pa.JsonType)


def has_bounds(type: pa.DataType) -> bool:
    """Whether pyarrow orders its values too, so that a source may know the least and greatest."""
    return type.id in _ORDERED or is_decimal(type)


def is_ordered(type: pa.DataType) -> bool:
    """Whether its values can be compared, and so sorted, grouped and joined on."""
    return has_bounds(type) or is_interval(type) or is_uuid(type) or is_json(type)


def is_opaque(type: pa.DataType) -> bool:
    """Whether its values can only be carried and tested for NULL, as lists and structs can."""
    return not is_ordered(type)


def sql_type(type: pa.DataType) -> pa.DataType:
    """The type that a source's column has inside plans."""
    id = type.id
    if id in _ORDERED:
        return type
    if id in _REPLACED:
        return _REPLACED[id]
    if id in _ENCODED:
        return sql_type(type.value_type)
    if id in (_ids.Type_DECIMAL32, _ids.Type_DECIMAL64):
        return pa.decimal128(type.precision, type.scale)
    return _plain(type)


def _plain(type: pa.DataType) -> pa.DataType:
    """The type without views or encodings at any depth.

    pyarrow cannot take rows from views, nor join chunks whose nested dictionaries differ.
    """
    id = type.id
    if id in _VIEWS:
        return _VIEWS[id]
    if id in _ENCODED:
        return _plain(type.value_type)
    if isinstance(type, pa.BaseExtensionType):
        storage = _plain(type.storage_type)
        if storage == type.storage_type:
            return type
        # There is no general way to give an extension type another storage.
        return pa.json_(storage) if isinstance(type, pa.JsonType) else sql_type(storage)
    if id == _ids.Type_MAP:
        fields = [type.key_field, type.item_field]
    else:
        fields = [type.field(position) for position in range(type.num_fields)]
    plain = [each.with_type(_plain(each.type)) for each in fields]
    if plain == fields:
        return type
    if id in _LISTS:
        return _LISTS[id](*plain)
    if id == _ids.Type_FIXED_SIZE_LIST:
        return pa.list_(*plain, type.list_size)
    if id == _ids.Type_MAP:
        return pa.map_(*plain, type.keys_sorted)
    return pa.struct(plain) if id == _ids.Type_STRUCT else type


def conform(array: pa.Array, type: pa.DataType) -> pa.Array:
    """A scanned array as `type`, which is the `sql_type` of its own."""
    source = array.type
    if source == type:
        return array
    try:
        if source.id == _ids.Type_DICTIONARY:
            return conform(array.dictionary, type).take(array.indices)
        if source.id == _ids.Type_RUN_END_ENCODED:
            rows = np.arange(array.offset, array.offset + len(array))
            runs = np.searchsorted(to_numpy(array.run_ends), rows, side="right")
            return conform(array.values, type).take(from_numpy(runs, BIGINT))
        if isinstance(source, pa.BaseExtensionType):
            if isinstance(type, pa.BaseExtensionType):
                return type.wrap_array(conform(array.storage, type.storage_type))
            return conform(array.storage, type)
        if source.num_fields:
            return _conform_children(array, type)
        # Writers leave times of day in date64, which a safe cast refuses to drop.
        return array.cast(type, safe=source.id != _ids.Type_DATE64)
    except pa.ArrowException as error:
        cause = printable(str(error), 200)
        raise ExecutionError(f"Cannot read a column as {type_name(type)}: {cause}") from error


def _conform_children(array: pa.Array, type: pa.DataType) -> pa.Array:
    """pyarrow's casts do not reach every encoding inside every nested type."""
    if type.id == _ids.Type_STRUCT:
        children = [conform(array.field(i), each.type) for i, each in enumerate(type)]
        nulls = array.is_null() if array.null_count else None
        return pa.StructArray.from_arrays(children, fields=list(type), mask=nulls)
    if len(array.values) > len(array) and type.id not in _LIST_VIEWS:
        # A slice holds all of its parent's values, and a copy only its own.
        array = pa.concat_arrays([array])
    values = conform(array.values, type.field(0).type)
    buffers = array.buffers()[: type.num_buffers]
    return pa.Array.from_buffers(type, len(array), buffers, offset=array.offset, children=[values])


_NAMES = {
    _ids.Type_NA: "NULL",
    _ids.Type_BOOL: "BOOLEAN",
    _ids.Type_INT8: "TINYINT",
    _ids.Type_INT16: "SMALLINT",
    _ids.Type_INT32: "INTEGER",
    _ids.Type_INT64: "BIGINT",
    _ids.Type_UINT8: "UTINYINT",
    _ids.Type_UINT16: "USMALLINT",
    _ids.Type_UINT32: "UINTEGER",
    _ids.Type_UINT64: "UBIGINT",
    _ids.Type_FLOAT: "FLOAT",
    _ids.Type_DOUBLE: "DOUBLE",
    _ids.Type_DATE32: "DATE",
    _ids.Type_DURATION: "INTERVAL",
    _ids.Type_INTERVAL_MONTH_DAY_NANO: "INTERVAL",
    **dict.fromkeys(_STRINGS, "VARCHAR"),
    **dict.fromkeys(_BINARIES, "BLOB"),
}


def type_name(type: pa.DataType) -> str:
    """Its name in SQL, on one short line."""
    return printable(_name(type, depth=3), 100)


def _name(type: pa.DataType, depth: int) -> str:
    if not type.num_fields or type.id == _ids.Type_RUN_END_ENCODED:
        type = sql_type(type)
    id = type.id
    if id in _NAMES:
        return _NAMES[id]
    if id in (_ids.Type_DECIMAL128, _ids.Type_DECIMAL256):
        return f"DECIMAL({type.precision},{type.scale})"
    if id in _TIMES:
        return "TIME_NS" if type.unit == "ns" else "TIME"
    if id == _ids.Type_TIMESTAMP:
        if type.tz is not None:
            return "TIMESTAMP WITH TIME ZONE"
        return "TIMESTAMP" if type.unit == "us" else f"TIMESTAMP_{type.unit.upper()}"
    if is_uuid(type) or is_json(type):
        return "UUID" if is_uuid(type) else "JSON"
    if not depth:
        return "…"
    if id in _LISTS:
        return f"{_name(type.value_type, depth - 1)}[]"
    if id == _ids.Type_FIXED_SIZE_LIST:
        return f"{_name(type.value_type, depth - 1)}[{type.list_size}]"
    if id == _ids.Type_MAP:
        return f"MAP({_name(type.key_type, depth - 1)}, {_name(type.item_type, depth - 1)})"
    if id == _ids.Type_STRUCT:
        fields = (f"{printable(each.name, 20)} {_name(each.type, depth - 1)}" for each in type)
        return f"STRUCT({listing(fields, type.num_fields, limit=4)})"
    return str(type)


def decimal_shape(type: pa.DataType) -> tuple[int, int]:
    """The digits before and after the point that the values of an integer or decimal type need."""
    digits = _INTEGER_DIGITS.get(type.id)
    return (type.precision - type.scale, type.scale) if digits is None else (digits, 0)


def is_bare(expr: Expr) -> bool:
    """Whether it is a literal as written. A bare string takes any type that its context wants."""
    return type(expr) is Literal and expr.written is None


def adapts_to(expr: Expr, target: pa.DataType) -> bool:
    """Whether it is an integer literal as written, and `target` an integer type that holds it."""
    if type(expr) is not Literal or expr.written is not None or expr.value is None:
        return False
    values = INTEGER_RANGES.get(target.id)
    return (
        values is not None
        and (expr.type.id in INTEGER_RANGES or expr.type == HUGEINT)
        and int(expr.value) in values
    )


def common_type(exprs: Sequence[Expr]) -> pa.DataType:
    """The type in which the results of a CASE, a COALESCE or a VALUES column meet."""
    return _meet(exprs, forced=False, keep_scale=False)


def comparison_type(exprs: Sequence[Expr], *, equality: bool) -> pa.DataType:
    """The type in which these are compared. Equality alone reads a string column as a number."""
    common = _meet(exprs, forced=equality, keep_scale=True)
    if is_json(common):
        return common.storage_type
    if is_interval(common):
        # A month equals 30 days, so it is their lengths that are compared, hashed and listed.
        return DURATION
    if not is_ordered(common):
        raise UnsupportedError(f"Comparing values of type {type_name(common)} is not supported")
    # pyarrow has no kernels for the null type, and any other gives the same answers.
    return INTEGER if is_null(common) else common


def union_type(left: pa.DataType, right: pa.DataType) -> pa.DataType:
    """The type of a set operation's column. Anything that meets a string becomes one."""
    common = _wider(left, right, keep_scale=False)
    if common is not None:
        return common
    for one, other in (left, right), (right, left):
        if is_string(one) and not is_opaque(other):
            return other if is_binary(other) and not pa.types.is_fixed_size_binary(other) else one
        if is_numeric(one) and is_boolean(other):
            return one
    raise _mismatch(left, right)


def _meet(exprs: Sequence[Expr], forced: bool, keep_scale: bool) -> pa.DataType:
    typed = [each for each in exprs if not (is_bare(each) and is_string(each.type))]
    if not typed:
        return VARCHAR if exprs else NULL_TYPE
    common = typed[0].type
    if len(typed) > 1 and not is_bare(typed[1]) and adapts_to(typed[0], typed[1].type):
        common = typed[1].type
    for each in islice(typed, 1, None):
        if not adapts_to(each, common):
            wider = _wider(common, each.type, keep_scale)
            if wider is None and forced:
                wider = _forced(common, each.type)
            if wider is None:
                raise _mismatch(common, each.type)
            common = wider
    return common if len(typed) == len(exprs) else _reading_strings(common)


def _reading_strings(type: pa.DataType) -> pa.DataType:
    """What a string beside `type` is read as. SQL lacks some of Arrow's narrower types."""
    if is_null(type):
        return VARCHAR
    if type.id == _ids.Type_FIXED_SIZE_BINARY:
        return BLOB
    if type.id == _ids.Type_TIME32:
        return TIME
    if is_timestamp(type) and type.tz is not None and type.unit in ("s", "ms"):
        return pa.timestamp("us", type.tz)
    return type


def _forced(left: pa.DataType, right: pa.DataType) -> pa.DataType | None:
    for one, other in (left, right), (right, left):
        if is_string(other) or is_json(other):
            return _reading_strings(one)
        if is_boolean(other) and is_numeric(one):
            return wider_number(one, pa.decimal128(1, 0))
    return None


def _wider(left: pa.DataType, right: pa.DataType, keep_scale: bool) -> pa.DataType | None:
    """The type that both convert to implicitly."""
    if left == right:
        return right if left is HUGEINT else left
    if is_null(right):
        return left
    if is_null(left):
        return right
    if is_numeric(left) and is_numeric(right):
        return wider_number(left, right, keep_scale)
    if is_string(left) and is_string(right):
        return pa.large_string()
    if is_json(left) and is_json(right):
        return pa.json_(pa.large_string())
    if is_binary(left) and is_binary(right):
        return pa.large_binary() if _ids.Type_LARGE_BINARY in (left.id, right.id) else BLOB
    if (is_time(left) and is_time(right)) or (is_duration(left) and is_duration(right)):
        return _finer(left, right)
    if is_timestamp(left) and is_timestamp(right):
        zones = {left.tz, right.tz} - {None}
        zone = "UTC" if len(zones) > 1 else next(iter(zones), None)
        return pa.timestamp(_finer(left, right).unit, zone)
    for one, other in (left, right), (right, left):
        if (
            (is_integer(one) and is_boolean(other))
            or (is_timestamp(one) and is_date(other))
            or (is_interval(one) and is_duration(other))
            or (is_string(one) and is_json(other))
        ):
            return one
    return None


def _finer(left: pa.DataType, right: pa.DataType) -> pa.DataType:
    return left if TICKS_PER_SECOND[left.unit] >= TICKS_PER_SECOND[right.unit] else right


def wider_number(left: pa.DataType, right: pa.DataType, keep_scale: bool = True) -> pa.DataType:
    """The numeric type that holds both.

    Where two decimals need over 38 digits, `keep_scale` gives up whole digits, so that large
    values fail. Otherwise it gives up scale, so that fractions round.
    """
    if left.id in _FLOATS or right.id in _FLOATS:
        return DOUBLE if _ids.Type_DOUBLE in (left.id, right.id) else FLOAT
    if is_integer(left) and is_integer(right):
        values, others = INTEGER_RANGES[left.id], INTEGER_RANGES[right.id]
        if values.start <= others.start and others.stop <= values.stop:
            return left
        if others.start <= values.start and values.stop <= others.stop:
            return right
        return _SIGNED.get(2 * max(left.bit_width, right.bit_width), HUGEINT)
    if is_whole(left) and is_whole(right):
        return HUGEINT
    whole, scale = map(max, decimal_shape(left), decimal_shape(right))
    if not (keep_scale or is_integer(left) or is_integer(right)):
        scale = min(scale, MAX_PRECISION - whole)
    return pa.decimal128(min(whole + scale, MAX_PRECISION), scale)


def _mismatch(left: pa.DataType, right: pa.DataType) -> PlanError:
    names = f"{type_name(left)} and {type_name(right)}"
    if all(is_opaque(each) or is_string(each) for each in (left, right)) or any(
        each.id in (_ids.Type_DECIMAL128, _ids.Type_DECIMAL256) and is_opaque(each)
        for each in (left, right)
    ):
        return UnsupportedError(f"Mixing values of types {names} is not supported")
    return TypeMismatchError(f"Cannot mix values of types {names} without a CAST")
