"""The type in which the files of a table meet, and exact conversion to it.

Stricter than SQL's coercion: nobody wrote a query that mixes these types, so no value may change.
"""

from collections.abc import Sequence
from functools import reduce

import numpy as np
import pyarrow as pa

from dfschema import compute as pc
from dfschema import types
from dfschema.sources.folders.matching import RepeatedName, match_names
from dfschema.sources.leaves import map_leaves
from dfschema.sources.protocol import ColumnFilter
from dfschema.types.buffers import from_mask, to_numpy
from dfschema.types.casts import infinity
from dfschema.types.coercion import union_type, wider_number
from dfschema.types.conform import conform

_LISTS = (
    pa.ListType,
    pa.LargeListType,
    pa.FixedSizeListType,
    pa.ListViewType,
    pa.LargeListViewType,
)


class Inexact(Exception):
    """`type` cannot hold `value`."""

    def __init__(self, value: str, type: pa.DataType) -> None:
        self.value, self.type = value, type


def widest(given: Sequence[pa.DataType]) -> pa.DataType | None:
    """The type for a column that has all of these SQL types, or None if they conflict."""
    found = [each for each in given if not types.is_null(each)] or [types.NULL_TYPE]
    if all(each == found[0] for each in found):
        return found[0]
    if all(map(types.is_integer, found)):
        return reduce(wider_number, found)
    if all(types.is_float(each) or types.is_integer(each) for each in found):
        return types.DOUBLE
    if all(map(types.is_exact, found)):
        whole, scale = map(max, zip(*map(types.decimal_shape, found), strict=True))
        return pa.decimal128(min(whole + scale, types.MAX_PRECISION), scale)
    if all(types.is_timestamp(each) or types.is_date(each) for each in found):
        # A local time is no instant, so without a zone it does not meet one that has a zone.
        is_instant = {getattr(each, "tz", None) is not None for each in found}
        return reduce(union_type, found) if len(is_instant) == 1 else None
    for is_kind in (types.is_string, types.is_binary, types.is_time, types.is_duration):
        if all(map(is_kind, found)):
            return reduce(union_type, found)
    return _widest_nested(found)


def _widest_nested(found: list[pa.DataType]) -> pa.DataType | None:
    if all(map(pa.types.is_struct, found)):
        return _widest_struct(found)
    if all(map(pa.types.is_map, found)):
        key = widest([types.sql_type(each.key_type) for each in found])
        item = widest([types.sql_type(each.item_type) for each in found])
        return None if key is None or item is None else pa.map_(key, item)
    if all(isinstance(each, _LISTS) and not pa.types.is_map(each) for each in found):
        item = widest([types.sql_type(each.value_type) for each in found])
        kind = pa.large_list if any(map(pa.types.is_large_list, found)) else pa.list_
        return None if item is None else kind(item)
    return None


def _widest_struct(found: list[pa.DataType]) -> pa.DataType | None:
    try:
        names, positions = match_names([each.names for each in found])
    except RepeatedName:
        return None
    members: list[list[pa.DataType]] = [[] for _ in names]
    for struct, places in zip(found, positions, strict=True):
        for field, place in zip(struct, places, strict=True):
            members[place].append(types.sql_type(field.type))
    wide = list(map(widest, members))
    return None if any(each is None for each in wide) else pa.struct(zip(names, wide, strict=True))


def without_nanoseconds(type: pa.DataType) -> pa.DataType:
    """With microseconds for each local timestamp in it that has nanoseconds."""

    def coarser(leaf: pa.Array) -> pa.Array:
        return leaf.cast(types.TIMESTAMP) if leaf.type == pa.timestamp("ns") else leaf

    return map_leaves(pa.nulls(0, type), coarser).type


def widened(array: pa.Array, type: pa.DataType) -> pa.Array:
    """`array` as `type`, which `widest` gave for its own. Raises `Inexact`, and never rounds."""
    array = conform(array, types.sql_type(array.type))
    if array.type == type:
        return array
    if types.is_null(array.type):
        return pa.nulls(len(array), type)
    if not pa.types.is_nested(type):
        wide = _exactly(array, type)
        if wide is None:
            raise Inexact(_first_inexact(array, type), type)
        return wide
    nulls = array.is_null() if array.null_count else None
    if pa.types.is_struct(type):
        _, (_, places) = match_names([type.names, array.type.names])
        members = dict(zip(places, array.flatten(), strict=True))
        absent = pa.nulls(len(array))
        children = [widened(members.get(n, absent), each.type) for n, each in enumerate(type)]
        return pa.StructArray.from_arrays(children, fields=list(type), mask=nulls)
    if pa.types.is_map(type):
        array = array.cast(pa.list_(array.type.field(0)))
    lengths = to_numpy(pc.list_value_length(array).fill_null(0))
    offsets = pa.array(np.concatenate([[0], np.cumsum(lengths)]))
    items = array.flatten()
    if pa.types.is_map(type):
        keys, values = map(widened, items.flatten(), (type.key_type, type.item_type))
        return pa.MapArray.from_arrays(offsets, keys, values, type, mask=nulls)
    kind = pa.LargeListArray if pa.types.is_large_list(type) else pa.ListArray
    return kind.from_arrays(offsets, widened(items, type.value_type), type, mask=nulls)


def _exactly(array: pa.Array, type: pa.DataType) -> pa.Array | None:
    if types.is_integer(array.type) and types.is_float(type):
        # A safe cast refuses all past 2**53, though a double holds some of those.
        wide = array.cast(type, safe=False)
        overflows = pc.greater_equal(wide, float(types.INTEGER_RANGES[array.type.id].stop))
        differs = pc.not_equal(wide.cast(array.type, safe=False), array)
        return None if pc.any(pc.or_(overflows, differs)).as_py() else wide
    if (signs := infinity.signs(array)) is not None:
        finite = _exactly(pc.if_else(from_mask(signs == 0), array, None), type)
        return None if finite is None else infinity.restore(finite, signs)
    try:
        if types.is_exact(array.type) and types.is_decimal(type):
            # Through a type with room to spare, so that the values decide, and none can wrap.
            array = array.cast(pa.decimal256(2 * types.MAX_PRECISION, type.scale))
        return array.cast(type)
    except pa.ArrowInvalid:
        return None


def _first_inexact(array: pa.Array, type: pa.DataType) -> str:
    while len(array) > 1:
        half = len(array) // 2
        array = array[:half] if _exactly(array[:half], type) is None else array[half:]
    return str(array.cast(pa.string())[0])


def narrowed(filter: ColumnFilter, type: pa.DataType) -> ColumnFilter | None:
    """The same test for a file that stores the column as `type`, if that holds its values."""
    given = filter.value
    if given is None or given.type == type:
        return filter
    try:
        value = given.cast(type, safe=False)
        is_exact = value.cast(given.type).equals(given)
    except pa.ArrowException:
        return None
    return filter._replace(value=value) if is_exact else None
