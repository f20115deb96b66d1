"""The leaves of a nested column, in the order in which Parquet numbers them."""

from collections.abc import Callable

import pyarrow as pa

_LIST_TYPES = {
    pa.ListType: pa.list_,
    pa.LargeListType: pa.large_list,
    pa.ListViewType: pa.list_view,
    pa.LargeListViewType: pa.large_list_view,
}


def leaf_types(type: pa.DataType) -> list[pa.DataType]:
    if isinstance(type, pa.BaseExtensionType):
        type = type.storage_type
    return [leaf for i in range(type.num_fields) for leaf in leaf_types(type.field(i).type)] or [
        type
    ]


def leaves_of(array: pa.Array) -> list[pa.Array]:
    found: list[pa.Array] = []

    def note(leaf: pa.Array) -> pa.Array:
        found.append(leaf)
        return leaf

    map_leaves(array, note)
    return found


def map_leaves(array: pa.Array, convert: Callable[[pa.Array], pa.Array]) -> pa.Array:
    """The same nesting around converted leaves, each of which keeps its length."""
    type = array.type
    if isinstance(type, pa.BaseExtensionType):
        storage = map_leaves(array.storage, convert)
        return type.wrap_array(storage) if storage.type == type.storage_type else storage
    if not type.num_fields or pa.types.is_union(type) or pa.types.is_run_end_encoded(type):
        return convert(array)
    if pa.types.is_struct(type):
        children = [map_leaves(array.field(i), convert) for i in range(type.num_fields)]
        fields = [field.with_type(each.type) for field, each in zip(type, children, strict=True)]
        nulls = array.is_null() if array.null_count else None
        return pa.StructArray.from_arrays(children, fields=fields, mask=nulls)
    # A slice holds all of its parent's values, and a copy only its own.
    array = pa.concat_arrays([array])
    values = map_leaves(array.values, convert)
    buffers = array.buffers()[: type.num_buffers]
    return pa.Array.from_buffers(
        _list_of(type, values.type), len(array), buffers, children=[values]
    )


def _list_of(like: pa.DataType, item: pa.DataType) -> pa.DataType:
    if item == like.field(0).type:
        return like
    if pa.types.is_map(like):
        return pa.map_(item.field(0), item.field(1), like.keys_sorted)
    field = like.value_field.with_type(item)
    if pa.types.is_fixed_size_list(like):
        return pa.list_(field, like.list_size)
    return _LIST_TYPES[type(like)](field)
