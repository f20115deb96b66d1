"""Widens 32-bit offsets, for arrays that may outgrow them."""

import pyarrow as pa

from dfschema import compute as pc

LARGE_TYPES = {pa.string().id: pa.large_string(), pa.binary().id: pa.large_binary()}


def with_large_offsets(array: pa.Array) -> pa.Array:
    if type(array) is pa.DictionaryArray:
        return pc.take(with_large_offsets(array.dictionary), array.indices)
    return array.cast(_large_type(array.type))


def _large_type(type: pa.DataType) -> pa.DataType:
    def large(field: pa.Field) -> pa.Field:
        return field.with_type(_large_type(field.type))

    if isinstance(type, pa.BaseExtensionType):
        return _large_type(type.storage_type)
    if pa.types.is_map(type):
        return pa.map_(large(type.key_field), large(type.item_field), type.keys_sorted)
    if pa.types.is_list(type) or pa.types.is_large_list(type):
        return pa.large_list(large(type.value_field))
    if pa.types.is_fixed_size_list(type):
        return pa.list_(large(type.value_field), type.list_size)
    if pa.types.is_struct(type):
        return pa.struct(map(large, type))
    return LARGE_TYPES.get(type.id, type)
