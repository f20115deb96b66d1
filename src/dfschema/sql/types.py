"""SQL type names as Arrow types."""

import re
from itertools import islice

import pyarrow as pa
from sqlglot import exp
from sqlglot.errors import ParseError, SqlglotError

from dfschema.errors import PlanError, UnsupportedError
from dfschema.expr.type_families import FAMILIES, TypeTest, type_test
from dfschema.expr.types import HUGEINT, JSON, UUID, type_name
from dfschema.text import printable, quoted

_PRINTED_NODES = 50
_PLAIN_TYPE = re.compile(r"[\w ]{1,40}(\([\d, ]{1,10}\))?")

_T = exp.DType
_STRINGS = (_T.CHAR, _T.NCHAR, _T.NVARCHAR, _T.TEXT, _T.VARCHAR, _T.BPCHAR)
_TYPES = {
    _T.BOOLEAN: pa.bool_(),
    _T.TINYINT: pa.int8(),
    _T.SMALLINT: pa.int16(),
    _T.INT: pa.int32(),
    _T.BIGINT: pa.int64(),
    _T.INT128: HUGEINT,
    _T.UUID: UUID,
    _T.JSON: JSON,
    _T.UTINYINT: pa.uint8(),
    _T.USMALLINT: pa.uint16(),
    _T.UINT: pa.uint32(),
    _T.UBIGINT: pa.uint64(),
    _T.FLOAT: pa.float32(),
    _T.DOUBLE: pa.float64(),
    _T.DECIMAL: pa.decimal128(18, 3),
    **dict.fromkeys(_STRINGS, pa.string()),
    **dict.fromkeys((_T.BINARY, _T.BLOB, _T.VARBINARY), pa.binary()),
    _T.DATE: pa.date32(),
    _T.TIME: pa.time64("us"),
    _T.TIME_NS: pa.time64("ns"),
    **dict.fromkeys((_T.DATETIME, _T.TIMESTAMP, _T.TIMESTAMPNTZ), pa.timestamp("us")),
    _T.TIMESTAMP_S: pa.timestamp("s"),
    _T.TIMESTAMP_MS: pa.timestamp("ms"),
    _T.TIMESTAMP_NS: pa.timestamp("ns"),
    _T.TIMESTAMPTZ: pa.timestamp("us", "UTC"),
    _T.INTERVAL: pa.month_day_nano_interval(),
}


def arrow_type(node: exp.Expr) -> pa.DataType:
    kind = node.this
    parameters = [_parameter(each) for each in node.expressions]
    if kind is _T.DECIMAL and parameters:
        return _decimal(parameters)
    # As in DuckDB, the length of a string type is no limit.
    if isinstance(kind, _T) and kind in _TYPES and (not parameters or kind in _STRINGS):
        return _TYPES[kind]
    raise UnsupportedError(f"type {_spelling(node)} is not supported")


def types_named(name: str) -> TypeTest:
    """The test of a family of types, such as `numeric`, or of one type by its name in SQL."""
    if family := type_test(name):
        return family
    try:
        if not _PLAIN_TYPE.fullmatch(name):
            raise ParseError(name)
        wanted = type_name(arrow_type(exp.DataType.build(name, dialect="duckdb")))
    except (SqlglotError, PlanError):
        raise PlanError(
            f"{quoted(name)} is neither a SQL type nor one of {', '.join(FAMILIES)}"
        ) from None
    return lambda type: type_name(type) == wanted


def _parameter(node: exp.Expr) -> str:
    return node.this.name if type(node.this) is exp.Literal else ""


def _spelling(node: exp.Expr) -> str:
    # sqlglot prints by recursion on the C stack, which a deep enough type would overflow.
    if any(islice(node.walk(), _PRINTED_NODES, None)):
        return str(getattr(node.this, "name", "INTERVAL"))
    return printable(node.sql("duckdb", comments=False))


def _decimal(parameters: list[str]) -> pa.DataType:
    if len(parameters) <= 2 and all(each.isdecimal() and len(each) < 5 for each in parameters):
        precision, scale = map(int, [*parameters, "0"][:2])
        if 1 <= precision <= 38 and scale <= precision:
            return pa.decimal128(precision, scale)
    raise PlanError("DECIMAL takes a precision from 1 to 38, and a scale no greater than it")
