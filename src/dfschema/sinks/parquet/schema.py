"""A flat schema as a Parquet footer has it, in Thrift's compact protocol."""

import base64
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from dfschema import types
from dfschema.kernels.runs import numbers_of
from dfschema.schema import DFSchema, views
from dfschema.sources.formats.parquet.footer import Physical

_UNITS = {"ms": 1, "us": 2, "ns": 3}
_REQUIRED, _OPTIONAL = 0, 1


class Long(int):
    """Thrift's i64. A plain int is an i32."""


class Byte(int):
    """Thrift's i8."""


class Structs(NamedTuple):
    """A list of so many, already encoded."""

    size: int
    encoded: bytes


def varint(value: int) -> bytes:
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + varint(value >> 7)


def fields(values: Mapping[int, Any], last_id: int = 0) -> bytes:
    """Those of a struct, without its end. A dict is a struct. No number is negative."""
    parts = []
    for id, value in values.items():
        match value:
            case bool():
                type, body = 2 - value, b""
            case Byte():
                type, body = 3, bytes([value])
            case int():
                type, body = 5 + isinstance(value, Long), varint(2 * value)
            case bytes():
                type, body = 8, varint(len(value)) + value
            case Structs(size, encoded):
                type, body = 9, list_header(size) + encoded
            case _:
                type, body = 12, fields(value) + b"\0"
        parts += [bytes([id - last_id << 4 | type]), body]
        last_id = id
    return b"".join(parts)


def list_header(structs: int) -> bytes:
    return bytes([structs << 4 | 12]) if structs < 15 else b"\xfc" + varint(structs)


def _stored(type: pa.DataType) -> tuple[int, int, dict[int, Any]] | None:
    """The physical type, its fixed size, and the fields of its converted and logical type."""
    if pa.types.is_integer(type):
        bits, is_signed = type.bit_width, pa.types.is_signed_integer(type)
        meaning = {
            6: 7 + bits.bit_length() + 4 * is_signed,
            10: {10: {1: Byte(bits), 2: is_signed}},
        }
        physical = Physical.INT64 if bits == 64 else Physical.INT32
        return physical, 0, {} if is_signed and bits >= 32 else meaning
    if pa.types.is_decimal128(type) and 0 <= type.scale <= type.precision:
        size = ((10**type.precision).bit_length() + 8) // 8
        logical = {5: {1: type.scale, 2: type.precision}}
        return Physical.FIXED_BYTES, size, {6: 5, 7: type.scale, 8: type.precision, 10: logical}
    if (pa.types.is_timestamp(type) or pa.types.is_time64(type)) and type.unit in _UNITS:
        unit, is_zoned = _UNITS[type.unit], getattr(type, "tz", None) is not None
        meaning = {6: 8 + unit} if is_zoned and unit < 3 else {}
        logical = {7 + pa.types.is_timestamp(type): {1: is_zoned, 2: {unit: {}}}}
        return Physical.INT64, 0, meaning | {10: logical}
    plain: dict[pa.DataType, tuple[int, int, dict[int, Any]]] = {
        types.BOOLEAN: (Physical.BOOLEAN, 0, {}),
        types.FLOAT: (Physical.FLOAT, 0, {}),
        types.DOUBLE: (Physical.DOUBLE, 0, {}),
        types.VARCHAR: (Physical.BYTE_ARRAY, 0, {6: 0, 10: {1: {}}}),
        pa.large_string(): (Physical.BYTE_ARRAY, 0, {6: 0, 10: {1: {}}}),
        types.DATE: (Physical.INT32, 0, {6: 6, 10: {6: {}}}),
        types.NULL_TYPE: (Physical.INT32, 0, {10: {11: {}}}),
    }
    return None if isinstance(type, pa.BaseExtensionType) else plain.get(type)


class FlatSchema(NamedTuple):
    leaves: NDArray[np.int32]
    """As `EncodedColumns` takes them."""
    elements: Structs
    entries: Structs

    @staticmethod
    def of(schema: DFSchema, names: list[str]) -> "FlatSchema | None":
        """None unless we can encode every column."""
        leaves, kinds = np.zeros((len(names), 3), np.int32), np.zeros(len(names), np.int64)
        ends: list[tuple[bytes, bytes]] = []
        required, needs_arrow = views.constraints(schema)
        leaves[numbers_of(required), 2] = 1
        for type, own in views.positions_by_type(schema, types.HUGEINT):
            if (stored := _stored(type)) is None:
                return None
            (physical, size, meaning), at = stored, numbers_of(own)
            leaves[at, :2], kinds[at] = (physical, size), len(ends) + leaves[at, 2]
            for repetition in _OPTIONAL, _REQUIRED:
                start = fields({1: int(physical), **({2: size} if size else {}), 3: repetition})
                ends.append((start + b"\x18", fields(meaning, 4) + b"\0"))
            needs_arrow |= (
                getattr(type, "tz", None) not in (None, "UTC") or type == pa.large_string()
            )
        elements = bytearray(fields({3: _REQUIRED, 4: b"schema", 5: len(names)}) + b"\0")
        for name, kind in zip(map(str.encode, names), kinds.tolist(), strict=True):
            elements += ends[kind][0] + varint(len(name)) + name + ends[kind][1]
        entries = schema.metadata
        if needs_arrow:  # Parquet has no place for a zone, the size of offsets, or a label.
            arrow = pa.schema(map(pa.Field.with_name, schema.to_arrow(), names), entries or None)
            entries[b"ARROW:schema"] = base64.b64encode(arrow.serialize())
        pairs = b"".join(fields({1: key, 2: value}) + b"\0" for key, value in entries.items())
        return FlatSchema(
            leaves, Structs(len(names) + 1, bytes(elements)), Structs(len(entries), pairs)
        )
