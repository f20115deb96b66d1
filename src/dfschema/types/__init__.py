"""The Arrow types that plans use, tests for kinds of them, and their SQL names.

Everything here is on the planning path, so it tests `DataType.id` and never hashes a type.
"""

from collections.abc import Callable, Iterable

import pyarrow as pa

from dfschema.text import listing, printable
from dfschema.types.enums import EnumType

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
FOREIGN = pa.opaque(pa.null(), "FOREIGN", "dfschema")
"""The type of what only another engine can compute. Any type that meets it becomes it."""
_ORDERED_EXTENSIONS = pa.UuidType, pa.JsonType, EnumType
JSON = pa.json_()

TICKS_PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}

SIGNED = {bits: pa.type_for_alias(f"int{bits}") for bits in (8, 16, 32, 64)}
_UNSIGNED = {bits: pa.type_for_alias(f"uint{bits}") for bits in (8, 16, 32, 64)}

INTEGER_RANGES: dict[int, range] = {
    **{each.id: range(-(2 ** (bits - 1)), 2 ** (bits - 1)) for bits, each in SIGNED.items()},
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
_NESTED = frozenset({*_LISTS, _ids.Type_FIXED_SIZE_LIST, _ids.Type_STRUCT, _ids.Type_MAP})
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


def is_enum(type: pa.DataType) -> bool:
    return isinstance(type, EnumType)


def is_json(type: pa.DataType) -> bool:
    return isinstance(type, pa.JsonType)


def is_list(type: pa.DataType) -> bool:
    """Whether it is a list of any layout, or an array of fixed size."""
    return type.id in _LISTS or is_array(type)


def is_array(type: pa.DataType) -> bool:
    return bool(type.id == _ids.Type_FIXED_SIZE_LIST)


def is_struct(type: pa.DataType) -> bool:
    return bool(type.id == _ids.Type_STRUCT)


def is_tuple(type: pa.DataType) -> bool:
    """Whether it is a struct whose fields go by position. Arrow names them as `tuple_of` does."""
    return is_struct(type) and all(
        type.field(place).name == f"element{place + 1}" for place in range(type.num_fields)
    )


def tuple_of(members: Iterable[pa.DataType]) -> pa.DataType:
    return pa.struct((f"element{number}", each) for number, each in enumerate(members, 1))


def is_map(type: pa.DataType) -> bool:
    return bool(type.id == _ids.Type_MAP)


def map_of(key: pa.DataType, value: pa.DataType) -> pa.DataType:
    """Arrow's keys cannot have the null type, so those of an empty map are integers."""
    return pa.map_(INTEGER if is_null(key) else key, value)


def is_nested(type: pa.DataType) -> bool:
    return type.id in _NESTED


def element_type(type: pa.DataType) -> pa.DataType:
    """The type of a list's elements. A map's is a struct of its key and its value."""
    return sql_type(type.field(0).type)


def member_types(type: pa.DataType) -> list[pa.DataType]:
    """The types of a struct's fields, of a map's keys and values, or of a list's elements."""
    return [sql_type(each.type) for each in _members(type)]


def _members(type: pa.DataType) -> list[pa.Field]:
    if is_map(type):
        return [type.key_field, type.item_field]
    return [type.field(position) for position in range(type.num_fields)]


def has_bounds(type: pa.DataType) -> bool:
    """Whether pyarrow orders its values too, so that a source may know the least and greatest."""
    return type.id in _ORDERED or is_decimal(type)


def is_ordered(type: pa.DataType) -> bool:
    """Whether its values can be compared, and so sorted, grouped and joined on."""
    if type.id in _NESTED:
        return all(map(is_ordered, member_types(type)))
    return (
        has_bounds(type)
        or is_interval(type)
        or isinstance(type, _ORDERED_EXTENSIONS)
        or is_foreign(type)
    )


def is_foreign(type: pa.DataType) -> bool:
    return isinstance(type, pa.OpaqueType) and bool(type == FOREIGN)


def is_opaque(type: pa.DataType) -> bool:
    """Whether its values can only be carried and tested for NULL, as those of unions can."""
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


def without_enums(type: pa.DataType) -> pa.DataType:
    """With text for each ENUM, at any depth."""
    return VARCHAR if is_enum(type) else _with_members(type, without_enums)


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
    return _with_members(type, _plain)


def _with_members(type: pa.DataType, convert: Callable[[pa.DataType], pa.DataType]) -> pa.DataType:
    id, fields = type.id, _members(type)
    plain = [each.with_type(convert(each.type)) for each in fields]
    if plain == fields:
        return type
    if id in _LISTS:
        return _LISTS[id](*plain)
    if id == _ids.Type_FIXED_SIZE_LIST:
        return pa.list_(*plain, type.list_size)
    if id == _ids.Type_MAP:
        return pa.map_(*plain, type.keys_sorted)
    return pa.struct(plain) if id == _ids.Type_STRUCT else type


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


def declared_name(type: pa.DataType) -> str:
    """Its whole name, as `typeof` and DESCRIBE give it."""
    return "HUGEINT" if type is HUGEINT else _name(type, depth=-1)


def _name(type: pa.DataType, depth: int) -> str:
    """With a negative `depth`, nothing is left out."""
    if not type.num_fields or type.id == _ids.Type_RUN_END_ENCODED:
        type = sql_type(type)
    id = type.id
    if id in _NAMES:
        return '"NULL"' if depth < 0 and is_null(type) else _NAMES[id]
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
    if is_foreign(type):
        return "FOREIGN"
    if is_enum(type):
        names = (f"'{printable(each.as_py())}'" for each in type.categories)
        return f"ENUM({listing(names, len(type.categories))})"
    if not depth:
        return "…"
    if id in _LISTS:
        return f"{_name(type.value_type, depth - 1)}[]"
    if id == _ids.Type_FIXED_SIZE_LIST:
        return f"{_name(type.value_type, depth - 1)}[{type.list_size}]"
    if id == _ids.Type_MAP:
        return f"MAP({_name(type.key_type, depth - 1)}, {_name(type.item_type, depth - 1)})"
    if id == _ids.Type_STRUCT:
        return _struct_name(type, depth)
    return str(type)


def _struct_name(type: pa.DataType, depth: int) -> str:
    def field(each: pa.Field) -> str:
        name = each.name if depth < 0 else printable(each.name, 20)
        if depth < 0 and not name.isidentifier():
            name = '"' + name.replace('"', '""') + '"'
        return f"{name} " * (kind == "STRUCT") + _name(each.type, depth - 1)

    kind = "TUPLE" if is_tuple(type) else "STRUCT"
    if not type.num_fields:
        return kind
    limit = type.num_fields if depth < 0 else 4
    return f"{kind}({listing(map(field, type), type.num_fields, limit=limit)})"


def decimal_shape(type: pa.DataType) -> tuple[int, int]:
    """The digits before and after the point that the values of an integer or decimal type need."""
    digits = _INTEGER_DIGITS.get(type.id)
    return (type.precision - type.scale, type.scale) if digits is None else (digits, 0)
