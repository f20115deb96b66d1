"""Makes maps and looks into them. The keys of a map are distinct, and never NULL."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pyarrow as pa

from dfschema import types
from dfschema.errors import ExecutionError
from dfschema.functions.scalar.entry import ScalarFunction
from dfschema.functions.scalar.list_search import first_uses
from dfschema.functions.scalar.lists import joined
from dfschema.functions.scalar.loops import row_count
from dfschema.functions.scalar.signatures import element_of, list_of
from dfschema.functions.signature import Signature
from dfschema.kernels.keys import KeyTable
from dfschema.types import BIGINT, NULL_TYPE
from dfschema.types.arguments import Argument
from dfschema.types.buffers import Mask, Rows, Value, from_numpy, to_array, validity
from dfschema.types.coercion import common_type
from dfschema.types.nested import (
    Lists,
    cells,
    fields_of,
    make_lists,
    make_structs,
    masked,
    take,
)

_EMPTY = types.map_of(NULL_TYPE, NULL_TYPE)


def _map_of(arg: Argument) -> pa.DataType | None:
    return _EMPTY if types.is_null(arg.type) else arg.type if types.is_map(arg.type) else None


def _checked(
    sizes: Rows, keys: pa.Array, values: pa.Array, valid: Mask | None, type: pa.DataType
) -> pa.Array:
    if keys.null_count:
        raise ExecutionError("The key of a map cannot be NULL")
    if len(first_uses(cells(sizes)[0], keys)) < len(keys):
        raise ExecutionError("The keys of a map must be distinct")
    entries = make_structs([keys, values], len(keys), None, type.field(0).type)
    return make_lists(sizes, entries, valid, type)


def _keys_and_values(args: Sequence[Argument]) -> Signature | None:
    if not args:
        return Signature((), _EMPTY)
    elements = list(map(element_of, args))
    if len(args) != 2 or any(each is None for each in elements):
        return None
    type = types.map_of(*elements)
    return Signature(list(map(list_of, args, types.member_types(type))), type)


def _map(args: Sequence[Value], type: pa.DataType) -> Value:
    if not args:
        return pa.array([[]], type)
    rows, valid = row_count(args), validity(args)
    keys, values = (Lists.of(masked(to_array(each, rows), valid)) for each in args)
    if (keys.sizes != values.sizes).any():
        raise ExecutionError("A map needs as many keys as values")
    return _checked(keys.sizes, keys.flat(), values.flat(), valid, type)


def _pairs(args: Sequence[Argument]) -> Signature | None:
    entry = element_of(args[0]) if len(args) == 1 else None
    if entry is not None and types.is_null(entry):
        entry = _EMPTY.field(0).type
    if entry is None or not types.is_struct(entry) or len(entry) != 2:
        return None
    type = types.map_of(*types.member_types(entry))
    entry = pa.struct(zip(entry.names, types.member_types(type), strict=True))
    return Signature([list_of(args[0], entry)], type)


def _from_entries(args: Sequence[Value], type: pa.DataType) -> Value:
    lists = Lists.of(args[0])
    keys, values = fields_of(lists.flat())
    return _checked(lists.sizes, keys, values, lists.valid, type)


def _part(place: int | None, args: Sequence[Argument]) -> Signature | None:
    type = _map_of(args[0]) if len(args) == 1 else None
    if type is None:
        return None
    key, value = members = types.member_types(type)
    element = pa.struct({"key": key, "value": value}) if place is None else members[place]
    return Signature([type], pa.list_(element))


def _listed(place: int | None, args: Sequence[Value], type: pa.DataType) -> Value:
    lists = Lists.of(args[0])
    fields = fields_of(lists.flat())
    whole = make_structs(fields, len(fields[0]), None, type.value_type) if place is None else None
    return make_lists(lists.sizes, fields[place] if place is not None else whole, lists.valid, type)


def _maps(args: Sequence[Argument]) -> Signature | None:
    if len(args) < 2 or any(_map_of(each) is None for each in args):
        return None
    type = common_type(args)
    type = _EMPTY if types.is_null(type) else type
    return Signature([type] * len(args), type)


def _concat(args: Sequence[Value], type: pa.DataType) -> Value:
    """A key stays in its first place, and takes its last value."""
    rows = row_count(args)
    pieces = [Lists.of(each, rows) for each in args]
    lists = Lists.of(joined(pieces, pa.list_(pieces[0].values.type)))
    (owners, _), (keys, values) = cells(lists.sizes), fields_of(lists.flat())
    firsts = lasts = owners
    if len(owners):
        numbers, firsts = KeyTable().insert([keys, from_numpy(owners, BIGINT)])
        lasts = firsts.copy()
        np.maximum.at(lasts, numbers, np.arange(len(owners)))
    valid = np.any([np.ones(rows) if e.valid is None else e.valid for e in pieces], axis=0)
    sizes = np.bincount(owners[firsts], minlength=rows)
    return _checked(sizes, take(keys, firsts), take(values, lasts), valid, type)


def _part_function(name: str, place: int | None) -> ScalarFunction:
    return ScalarFunction(name, partial(_part, place), partial(_listed, place))


FUNCTIONS = (
    ScalarFunction("map", _keys_and_values, _map, fallible=True, is_keyword=True),
    ScalarFunction("map_from_entries", _pairs, _from_entries, fallible=True),
    ScalarFunction("map_concat", _maps, _concat, strict=False),
    _part_function("map_keys", 0),
    _part_function("map_values", 1),
    _part_function("map_entries", None),
)
