"""SQL type names as Arrow types."""

from collections.abc import Sequence

import pyarrow as pa

from dfschema import types
from dfschema.errors import PlanError, UnsupportedError
from dfschema.sql.syntax import tree
from dfschema.sql.syntax._parser import parse_type
from dfschema.text import fold_case, printable, quoted
from dfschema.types.families import FAMILIES, TypeTest, type_test

_SPELLINGS = {
    "boolean bool logical": types.BOOLEAN,
    "tinyint int1 byte": pa.int8(),
    "smallint int2 int16 short": pa.int16(),
    "integer int int4 int32 integral signed": types.INTEGER,
    "bigint int8 int64 long oid": types.BIGINT,
    "hugeint int128": types.HUGEINT,
    "utinyint uint8": pa.uint8(),
    "usmallint uint16": pa.uint16(),
    "uinteger uint uint32": pa.uint32(),
    "ubigint uint64": pa.uint64(),
    "float float4 real": types.FLOAT,
    "double float8": types.DOUBLE,
    "decimal dec numeric number fixed": pa.decimal128(18, 3),
    "varchar bpchar char character nchar nvarchar string text": types.VARCHAR,
    "clob longvarchar nvarchar2 str varchar2": types.VARCHAR,
    "blob binary bytea varbinary": types.BLOB,
    "date": types.DATE,
    "time": types.TIME,
    "time_ns": pa.time64("ns"),
    "timestamp datetime timestamp_us timestamp_ntz timestampntz": types.TIMESTAMP,
    "timestamp_s": pa.timestamp("s"),
    "timestamp_ms": pa.timestamp("ms"),
    "timestamp_ns": pa.timestamp("ns"),
    "timestamptz": types.TIMESTAMPTZ,
    "timestamptz_ns": pa.timestamp("ns", "UTC"),
    "interval": types.INTERVAL,
    "uuid guid": types.UUID,
    "json": types.JSON,
}
_TYPES = {name: type for names, type in _SPELLINGS.items() for name in names.split()}
_LONGEST_ARRAY = 100_000
_UNITS_BY_DIGITS = ("s", *["ms"] * 3, *["us"] * 3, *["ns"] * 3)


def arrow_type(node: tree.Type) -> pa.DataType:
    if isinstance(node, tree.ArrayType):
        if node.size is not None and not 0 < node.size <= _LONGEST_ARRAY:
            raise PlanError(f"the size of an array must be from 1 to {_LONGEST_ARRAY:,}")
        return pa.list_(arrow_type(node.element), node.size or -1)
    if node.members and node.name != "union":
        return _nested(node)
    type = _TYPES.get(node.name.removeprefix("pg_catalog."))
    # As in DuckDB, the length of a string type is no limit.
    if type is not None and (not node.parameters or types.is_string(type)):
        return type
    numbers = _numbers(node.parameters)
    if type is _TYPES["decimal"]:
        return _decimal(numbers)
    if node.name == "timestamp" and len(numbers) == 1 and numbers[0] < len(_UNITS_BY_DIGITS):
        return pa.timestamp(_UNITS_BY_DIGITS[numbers[0]])
    written = printable(node.name.upper()) + "(…)" * bool(node.parameters or node.members)
    raise UnsupportedError(f"type {written} is not supported")


def _nested(node: tree.TypeName) -> pa.DataType:
    members = [arrow_type(each.type) for each in node.members if each.type]
    names = [each.name for each in node.members]
    if node.name == "tuple":
        return types.tuple_of(members)
    if node.name == "map":
        if len(members) != 2:
            raise PlanError("MAP takes the types of its keys and of its values")
        return types.map_of(*members)
    if len(set(map(fold_case, names))) < len(names):
        raise PlanError("the fields of a struct must have different names")
    return pa.struct(zip(names, members, strict=True))


def types_named(name: str) -> TypeTest:
    """The test of a family of types, such as `numeric`, or of one type by its name in SQL."""
    if family := type_test(name):
        return family
    try:
        wanted = types.type_name(arrow_type(parse_type(name)))
    except PlanError:
        raise PlanError(
            f"{quoted(name)} is neither a SQL type nor one of {', '.join(FAMILIES)}"
        ) from None
    return lambda type: types.type_name(type) == wanted


def _numbers(parameters: Sequence[tree.Expression]) -> list[int]:
    """None at all, unless each is a small whole number."""
    texts = [each.text if type(each) is tree.Number else "" for each in parameters]
    return list(map(int, texts)) if all(t.isdecimal() and len(t) < 5 for t in texts) else []


def _decimal(numbers: list[int]) -> pa.DataType:
    if 1 <= len(numbers) <= 2:
        precision, scale = [*numbers, 0][:2]
        if 1 <= precision <= types.MAX_PRECISION and scale <= precision:
            return pa.decimal128(precision, scale)
    raise PlanError("DECIMAL takes a precision from 1 to 38, and a scale no greater than it")
