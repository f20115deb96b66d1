"""Lists, maps and structs as their offsets and child arrays, and back."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from dfschema import types
from dfschema.errors import ExecutionError
from dfschema.text import fold_case
from dfschema.types import BIGINT
from dfschema.types.buffers import (
    Mask,
    Rows,
    Value,
    bitmap,
    from_numpy,
    to_array,
    to_numpy,
    validity,
)
from dfschema.types.conform import conform

ELEMENT_LIMIT = 1 << 28
"""A function that would make more elements for one batch is refused before it asks for memory."""


class Lists(NamedTuple):
    """Row `i` is `sizes[i]` of the `values`, from `starts[i]` on. A NULL has none."""

    starts: Rows
    sizes: Rows
    values: pa.Array
    valid: Mask | None

    @staticmethod
    def of(value: Value, rows: int = 1) -> "Lists":
        """Takes lists or maps. The `rows` of a scalar share its values."""
        array = to_array(value)
        type, valid = array.type, validity([array])
        if types.is_array(type):
            starts = (np.arange(len(array)) + array.offset) * type.list_size
            sizes = np.full(len(array), type.list_size)
        elif len(array):
            offsets = to_numpy(array.offsets).astype(np.int64)
            starts = offsets[: len(array)]
            sizes = to_numpy(array.sizes) if hasattr(array, "sizes") else np.diff(offsets)
        else:
            starts = sizes = np.empty(0, np.int64)
        sizes = sizes.astype(np.int64) if valid is None else sizes * valid.astype(np.int64)
        values = conform(array.values, types.element_type(type))
        if isinstance(value, pa.Array):
            return Lists(starts, sizes, values, valid)
        valid = None if valid is None else np.zeros(rows, np.bool_)
        return Lists(starts.repeat(rows), sizes.repeat(rows), values, valid)

    def flat(self) -> pa.Array:
        """The elements of all the rows in order. They are copied only if they lie apart."""
        starts, sizes = self.starts[self.sizes > 0], self.sizes[self.sizes > 0]
        if (starts[1:] == starts[:-1] + sizes[:-1]).all():
            return self.values.slice(int(starts[0]) if len(starts) else 0, int(sizes.sum()))
        return self.at(*cells(self.sizes))

    def at(self, rows: Rows, places: Rows) -> pa.Array:
        """The element at each place, counted from zero, of each row. NULL if there is none."""
        found = (places >= 0) & (places < self.sizes[rows])
        return take(self.values, self.starts[rows] + places, found)


def cells(sizes: Rows) -> tuple[Rows, Rows]:
    """For each element of lists of these sizes, its row and its place in that."""
    if sizes.sum(dtype=np.float64) > ELEMENT_LIMIT:
        raise ExecutionError(f"The lists of one batch would have over {ELEMENT_LIMIT:,} elements")
    rows = np.repeat(np.arange(len(sizes)), sizes)
    return rows, np.arange(len(rows)) - (np.cumsum(sizes) - sizes)[rows]


def take(values: pa.Array, rows: Rows, found: Mask | None = None) -> pa.Array:
    valid = None if found is None or found.all() else found
    return values.take(from_numpy(np.ascontiguousarray(rows, np.int64), BIGINT, valid))


def masked(values: pa.Array, valid: Mask | None) -> pa.Array:
    """With NULL wherever `valid` is false."""
    return values if valid is None or valid.all() else take(values, np.arange(len(values)), valid)


def make_lists(sizes: Rows, values: pa.Array, valid: Mask | None, type: pa.DataType) -> pa.Array:
    """Lists or maps of consecutive `values`. Those of an array's NULL need not be among them."""
    offsets = np.append(0, np.cumsum(sizes, dtype=np.int64))
    if types.is_array(type):
        rows, places = cells(np.full(len(sizes), type.list_size))
        values = Lists(offsets[:-1], sizes, values, valid).at(rows, places)
        return pa.Array.from_buffers(type, len(sizes), [bitmap(valid)], children=[values])
    is_large = pa.types.is_large_list(type) or pa.types.is_large_list_view(type)
    if not is_large and offsets[-1] >= 2**31:
        raise ExecutionError("The lists of one batch have over 2,147,483,647 elements")
    parts = [offsets, sizes] if type.num_buffers == 3 else [offsets]
    buffers = [pa.py_buffer(each.astype("i8" if is_large else "i4")) for each in parts]
    if types.is_map(type):
        values = make_structs(fields_of(values), len(values), None, type.field(0).type)
    return pa.Array.from_buffers(type, len(sizes), [bitmap(valid), *buffers], children=[values])


def make_structs(
    fields: Sequence[pa.Array], rows: int, valid: Mask | None, type: pa.DataType
) -> pa.Array:
    return pa.Array.from_buffers(type, rows, [bitmap(valid)], children=list(fields))


def fields_of(structs: pa.Array) -> list[pa.Array]:
    """Each is NULL where its struct is."""
    return list(map(conform, structs.flatten(), types.member_types(structs.type)))


def matching_fields(source: pa.DataType, target: pa.DataType) -> list[int | None] | None:
    """For each field of `target`, that of `source` which gives it. None if they do not go together.

    Fields match by name, whatever its case, and those of a tuple by position.
    """
    if types.is_tuple(source) or types.is_tuple(target) or source.names == target.names:
        return list(range(len(source))) if len(source) == len(target) else None
    places = {fold_case(name): place for place, name in enumerate(source.names)}
    return [places.get(fold_case(name)) for name in target.names]
