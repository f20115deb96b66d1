"""Looser equalities of Arrow types than `==`, as DataFusion defines them."""

from collections.abc import Callable

import pyarrow as pa

_STRINGS = {pa.string().id, pa.string_view().id}
_ENCODINGS = (pa.DictionaryType, pa.RunEndEncodedType)


def semantically_equal(one: pa.DataType, other: pa.DataType) -> bool:
    """It ignores nullability, metadata, the digits of decimals and the names of list items."""
    if isinstance(one, pa.DictionaryType) and isinstance(other, pa.DictionaryType):
        same_indices = one.index_type == other.index_type
        return same_indices and semantically_equal(one.value_type, other.value_type)
    return _same_nesting(one, other, semantically_equal)


def logically_equal(one: pa.DataType, other: pa.DataType) -> bool:
    """It also ignores dictionary and run-end encodings, and takes a string view for a string."""
    if isinstance(one, _ENCODINGS):
        return logically_equal(one.value_type, other)
    if isinstance(other, _ENCODINGS):
        return logically_equal(one, other.value_type)
    return {one.id, other.id} <= _STRINGS or _same_nesting(one, other, logically_equal)


def _same_nesting(
    one: pa.DataType, other: pa.DataType, equal: Callable[[pa.DataType, pa.DataType], bool]
) -> bool:
    if one.id != other.id or one.num_fields != other.num_fields:
        return False
    if not one.num_fields:
        return pa.types.is_decimal(one) or bool(one == other)
    if pa.types.is_map(one):
        return equal(one.key_type, other.key_type) and equal(one.item_type, other.item_type)
    if any(getattr(one, e, 0) != getattr(other, e, 0) for e in ("list_size", "type_codes")):
        return False
    has_names = pa.types.is_struct(one) or pa.types.is_union(one)
    pairs = ((one.field(i), other.field(i)) for i in range(one.num_fields))
    return all(equal(a.type, b.type) and (a.name == b.name or not has_names) for a, b in pairs)
