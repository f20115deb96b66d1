"""The bytes that values take, and how to hold more of them than 32-bit offsets can reach."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from dfschema.expr.nodes import Call, Expr, Literal
from dfschema.kernels.offsets import LARGE_TYPES, with_large_offsets
from dfschema.kernels.words import Words
from dfschema.tree.walk import post_order
from dfschema.types.buffers import to_numpy

BATCH_BYTES = 1 << 26
"""For the strings and nested values of a batch. Expressions can grow them 32-fold within 2 GB."""

_OFFSETS = dict.fromkeys(LARGE_TYPES, "i4") | {type.id: "i8" for type in LARGE_TYPES.values()}
_VIEWS = (pa.string_view().id, pa.binary_view().id)
_LIST_ITEM_BYTES = 8
_WORK_BYTES_AN_ELEMENT = 96
_SMALL_TYPES = frozenset(
    getattr(pa.lib, f"Type_{name}")
    for name in (
        *("NA", "BOOL", "INT8", "INT16", "INT32", "INT64", "UINT8", "UINT16", "UINT32", "UINT64"),
        *("FLOAT", "DOUBLE", "DECIMAL128", "DATE32", "TIME32", "TIME64", "TIMESTAMP"),
    )
)


def is_long(type: pa.DataType) -> bool:
    """Whether a value of this type can take many bytes."""
    return type.id not in _SMALL_TYPES


def value_bytes(array: pa.Array) -> Words | None:
    """About what each value takes once decoded, or None for a type of small, fixed width."""
    type, length = array.type, len(array)
    if not length:
        return None
    if type.id in _OFFSETS:
        offsets = np.frombuffer(array.buffers()[1], _OFFSETS[type.id], array.offset + length + 1)
        return np.diff(offsets[array.offset :]).astype(np.int64, copy=False)
    if type.id in _VIEWS:
        views = np.frombuffer(array.buffers()[1], np.int32, 4 * (array.offset + length))
        return views[4 * array.offset :: 4].astype(np.int64)
    if isinstance(type, pa.BaseExtensionType):
        return value_bytes(array.storage)
    if pa.types.is_fixed_size_binary(type):
        return np.full(length, type.byte_width)
    if pa.types.is_dictionary(type):
        sizes = value_bytes(array.dictionary)
        return None if sizes is None else sizes.take(to_numpy(array.indices), mode="clip")
    if pa.types.is_run_end_encoded(type):
        sizes = value_bytes(array.values)
        rows = np.arange(array.offset, array.offset + length)
        runs = np.searchsorted(to_numpy(array.run_ends), rows, side="right")
        return None if sizes is None else sizes[runs]
    if pa.types.is_struct(type):
        return row_bytes(map(array.field, range(type.num_fields)), length)
    return _list_bytes(array) if hasattr(array, "values") else None


def _list_bytes(array: pa.Array) -> Words:
    if pa.types.is_fixed_size_list(array.type):
        starts = (np.arange(len(array)) + array.offset) * array.type.list_size
        stops = starts + array.type.list_size
    else:
        offsets = to_numpy(array.offsets).astype(np.int64)
        starts = offsets[: len(array)]
        stops = starts + to_numpy(array.sizes) if hasattr(array, "sizes") else offsets[1:]
    sizes: Words = (stops - starts) * _LIST_ITEM_BYTES
    first = int(starts.min())
    items = value_bytes(array.values[first : int(stops.max())])
    if items is not None:
        before = np.append(0, np.cumsum(items))
        sizes += before[stops - first] - before[starts - first]
    return sizes


def row_bytes(blocks: Iterable[pa.Array], length: int) -> Words | None:
    """The sum of `value_bytes` over columns of this length, or blocks of them."""
    total = None
    for sizes in map(value_bytes, blocks):
        if sizes is not None:
            by_row = sizes if len(sizes) == length else sizes.reshape(-1, length).sum(axis=0)
            total = by_row if total is None else total + by_row
    return total


def widest_row(blocks: Iterable[pa.Array], length: int = 0) -> int:
    """A bound on `row_bytes` that decodes no dictionary. Without a length, each is one column."""
    widest = 0
    for block in blocks:
        sizes = value_bytes(block.dictionary if type(block) is pa.DictionaryArray else block)
        if sizes is not None:
            widest += int(sizes.max()) * (len(block) // length if length else 1)
    return widest


def constant_bytes(exprs: Iterable[Expr]) -> int:
    """What the constants of `exprs` can add to each row."""
    repeated: list[Expr] = []
    for root in exprs:
        repeated.append(root)
        for each in post_order(root, _varies):
            if type(each) is not Call or each.function.repeats_constants:
                repeated += each.children
    constants = (each for each in repeated if is_long(each.type) and not _varies(each))
    parts = (part for each in constants for part in post_order(each))
    return sum(_constant_size(each.value) for each in parts if type(each) is Literal)


def _varies(expr: Expr) -> bool:
    return bool(expr.columns or expr.volatile or expr.correlated)


def _constant_size(value: object) -> int:
    """A function that repeats a list also numbers its elements, several times over."""
    if isinstance(value, tuple):
        return _WORK_BYTES_AN_ELEMENT * len(value) + sum(map(_constant_size, value))
    return len(value) if isinstance(value, str | bytes) else 0


class Oversized(NamedTuple):
    """A column that is held with 64-bit offsets. Rows that are read from it have its own type."""

    array: pa.Array
    type: pa.DataType

    def narrowed(self, rows: pa.Array) -> pa.Array:
        # A slice keeps its offsets, which may be past 32 bits, and a copy starts them at zero.
        return pa.concat_arrays([rows]).cast(self.type)


def concatenated(arrays: Sequence[pa.Array]) -> "pa.Array | Oversized":
    try:
        return pa.concat_arrays(arrays)
    except (pa.ArrowInvalid, pa.ArrowCapacityError):
        return Oversized(pa.concat_arrays(list(map(with_large_offsets, arrays))), arrays[0].type)
