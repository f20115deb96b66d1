"""Makes lists, and picks their elements by position. Positions count from 1, or from -1 back."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pyarrow as pa

from dfschema import compute as pc
from dfschema import types
from dfschema.errors import ExecutionError, UnsupportedError
from dfschema.functions.scalar import _text
from dfschema.functions.scalar.entry import ScalarFunction
from dfschema.functions.scalar.loops import integers, list_rows, row_count, run_loop
from dfschema.functions.scalar.signatures import (
    Takes,
    element_of,
    list_of,
    on_list,
)
from dfschema.functions.signature import Signature
from dfschema.types import BIGINT, BOOLEAN, VARCHAR
from dfschema.types.arguments import Argument, Constant, OfType
from dfschema.types.buffers import Rows, Value, from_numpy, rows_equal_to, to_array, validity
from dfschema.types.coercion import common_type
from dfschema.types.nested import Lists, cells, make_lists, make_structs, take

_FAR = 1 << 40
"""Past the end of any list, and far from an overflow."""


def _positions(value: Value, rows: int) -> Rows:
    return np.clip(integers(value, rows), -_FAR, _FAR)


# Making


def _listed(is_array: bool, args: Sequence[Argument]) -> Signature | None:
    element = common_type(args)
    type = pa.list_(element, len(args) if is_array else -1)
    return Signature([element] * len(args), type) if args or not is_array else None


def _list_value(args: Sequence[Value], type: pa.DataType) -> Value:
    if not args:
        return pa.array([[]], type)
    rows = row_count(args)
    values = pa.concat_arrays([to_array(each, rows) for each in args])
    owners, places = cells(sizes := np.full(rows, len(args)))
    return make_lists(sizes, take(values, places * rows + owners), None, type)


def _joinable(args: Sequence[Argument]) -> Signature | None:
    elements = list(map(element_of, args))
    if not args or any(each is None for each in elements):
        return None
    if all(types.is_null(each.type) for each in args):
        return Signature([each.type for each in args], args[0].type)
    element = common_type(list(map(OfType, elements)))
    return Signature([list_of(each, element) for each in args], pa.list_(element))


def _concat(args: Sequence[Value], type: pa.DataType) -> Value:
    """A NULL is an empty list."""
    if types.is_null(type):
        return args[0]
    return joined([Lists.of(each, row_count(args)) for each in args], type)


def joined(pieces: Sequence[Lists], type: pa.DataType) -> pa.Array:
    """Each row of the result is that row of every piece, end to end."""
    firsts = np.cumsum([0, *(len(each.values) for each in pieces[:-1])])
    starts = np.stack([each.starts for each in pieces], axis=1) + firsts
    sizes = np.stack([each.sizes for each in pieces], axis=1)
    values = pa.concat_arrays([each.values for each in pieces])
    flat = Lists(starts.ravel(), sizes.ravel(), values, None).flat()
    return make_lists(sizes.sum(axis=1), flat, None, type)


def _concat_unless_null(args: Sequence[Value], type: pa.DataType) -> Value:
    lists = Lists.of(_concat(args, type))
    valid = validity(args)
    return make_lists(lists.sizes, lists.values, valid, type)


def _flattenable(args: Sequence[Argument]) -> Signature | None:
    inner = element_of(args[0]) if len(args) == 1 else None
    element = None if inner is None else element_of(OfType(inner))
    if element is None:
        return None
    return Signature([list_of(args[0], list_of(OfType(inner), element))], pa.list_(element))


def _flatten(args: Sequence[Value], type: pa.DataType) -> Value:
    outer = Lists.of(args[0])
    inner = Lists.of(outer.flat())
    before = np.append(0, np.cumsum(inner.sizes))[np.append(0, np.cumsum(outer.sizes))]
    return make_lists(np.diff(before), inner.flat(), outer.valid, type)


def _resizable(args: Sequence[Argument]) -> Signature | None:
    element = element_of(args[0]) if len(args) in (2, 3) else None
    if element is None or not (types.is_numeric(args[1].type) or types.is_null(args[1].type)):
        return None
    if types.is_null(element) and len(args) == 3:
        element = args[2].type
    return Signature([list_of(args[0], element), BIGINT, element][: len(args)], pa.list_(element))


def _resize(args: Sequence[Value], type: pa.DataType) -> Value:
    rows = row_count(args)
    lists, sizes = Lists.of(args[0], rows), integers(args[1], rows)
    if (sizes < 0).any():
        raise ExecutionError("list_resize cannot make a list of a negative size")
    sizes = sizes if lists.valid is None else sizes * lists.valid
    owners, places = cells(sizes)
    fills = to_array(args[2], rows) if args[2:] else pa.nulls(rows, lists.values.type)
    sources = np.where(places < lists.sizes[owners], lists.starts[owners] + places + rows, owners)
    values = take(pa.concat_arrays([fills, lists.values]), sources)
    return make_lists(sizes, values, lists.valid, type)


def _repeat(args: Sequence[Value], type: pa.DataType) -> Value:
    rows = row_count(args)
    lists = Lists.of(args[0], rows)
    sizes = lists.sizes * np.clip(integers(args[1], rows), 0, 2**31)
    owners, places = cells(sizes)
    return make_lists(sizes, lists.at(owners, places % lists.sizes[owners]), validity(args), type)


def _zippable(args: Sequence[Argument]) -> Signature | None:
    """A last BOOLEAN says whether to stop at the shortest list."""
    flags = [BOOLEAN] * (len(args) > 1 and types.is_boolean(args[-1].type))
    elements = list(map(element_of, args[: len(args) - len(flags)]))
    if not elements or any(each is None for each in elements):
        return None
    return Signature([*map(list_of, args, elements), *flags], pa.list_(types.tuple_of(elements)))


def _zip(args: Sequence[Value], type: pa.DataType) -> Value:
    rows, count = row_count(args), len(type.value_type)
    lists = [Lists.of(each, rows) for each in args[:count]]
    all_sizes = np.stack([each.sizes for each in lists])
    sizes = all_sizes.max(axis=0)
    if args[count:]:
        sizes = np.where(rows_equal_to(True, args[-1], rows), all_sizes.min(axis=0), sizes)
    owners, places = cells(sizes)
    fields = [each.at(owners, places) for each in lists]
    return make_lists(sizes, make_structs(fields, len(owners), None, type.value_type), None, type)


# Picking


def _measurable(args: Sequence[Argument]) -> Signature | None:
    if len(args) == 2 and not (isinstance(args[1], Constant) and args[1].value == 1):
        raise UnsupportedError("array_length is supported only for the first dimension")
    return on_list(BIGINT, result=lambda _: BIGINT, optional=1)(args)


def length(args: Sequence[Value], type: pa.DataType) -> Value:
    lists = Lists.of(args[0])
    return from_numpy(lists.sizes, type, lists.valid)


def _extractable(args: Sequence[Argument]) -> Signature | None:
    return on_list(BIGINT, result=lambda each: each)(args) or Takes((VARCHAR, BIGINT), VARCHAR)(
        args
    )


def _extract(args: Sequence[Value], type: pa.DataType) -> Value:
    if types.is_string(args[0].type):
        return run_loop(_text.substring, [*args, pa.scalar(1)], type)
    rows = list_rows(args)
    lists, positions = Lists.of(args[0], len(rows)), _positions(args[1], len(rows))
    return lists.at(rows, np.where(positions < 0, lists.sizes[rows] + positions, positions - 1))


def _sliceable(args: Sequence[Argument]) -> Signature | None:
    if args and types.is_string(args[0].type) and len(args) == 4:
        raise UnsupportedError("A slice of a string is not supported with a step")
    of_text = Takes((VARCHAR, BIGINT, BIGINT), VARCHAR)
    return on_list(BIGINT, BIGINT, BIGINT, optional=1)(args) or of_text(args)


def _slice(args: Sequence[Value], type: pa.DataType) -> Value:
    """Both ends are in it. With a negative step, the first is the later one."""
    rows, valid = row_count(args), validity(args)
    first, last = (_positions(each, rows) for each in args[1:3])
    if types.is_string(type):
        lengths = integers(pc.utf8_length(args[0]), rows)
        start, count = _stretch(first, last, lengths)
        bounds = from_numpy(start + 1, BIGINT, valid), from_numpy(count, BIGINT)
        return run_loop(_text.substring, [args[0], *bounds], type)
    lists = Lists.of(args[0], rows)
    steps = _positions(args[3], rows) if args[3:] else np.ones(rows, np.int64)
    steps = steps if valid is None else np.where(valid, steps, 1)
    if not steps.all():
        raise ExecutionError("The step of a slice cannot be zero")
    back = steps < 0
    start, count = _stretch(np.where(back, last, first), np.where(back, first, last), lists.sizes)
    sizes = -(-count // np.abs(steps)) * (1 if valid is None else valid)
    owners, places = cells(sizes)
    places = np.where(back, start + count - 1, start)[owners] + places * steps[owners]
    return make_lists(sizes, lists.at(owners, places), valid, type)


def _stretch(first: Rows, last: Rows, sizes: Rows) -> tuple[Rows, Rows]:
    """Where it starts, from zero, and how long it is."""
    start = np.maximum(np.where(first < 0, sizes + first, first - 1), 0)
    stop = np.minimum(np.where(last < 0, sizes + last + 1, last), sizes)
    return start, np.maximum(stop - start, 0)


def _select(args: Sequence[Value], type: pa.DataType) -> Value:
    """By a list of positions, or of a BOOLEAN for each."""
    rows = row_count(args)
    lists, choices = (Lists.of(each, rows) for each in args)
    (owners, places), chosen = cells(choices.sizes), choices.flat()
    if types.is_boolean(chosen.type):
        if chosen.null_count:
            raise ExecutionError("The mask of list_where cannot have a NULL")
        kept = integers(chosen, len(chosen)) > 0
        owners, places = owners[kept], places[kept]
    else:
        places = _positions(chosen, len(chosen)) - 1
    sizes = np.bincount(owners, minlength=rows)
    return make_lists(sizes, lists.at(owners, places), validity(args), type)


FUNCTIONS = (
    ScalarFunction(
        "list_value", partial(_listed, False), _list_value, strict=False, aliases=("list_pack",)
    ),
    ScalarFunction("array_value", partial(_listed, True), _list_value, strict=False),
    ScalarFunction(
        "list_concat",
        _joinable,
        _concat,
        strict=False,
        aliases=("list_cat", "array_concat", "array_cat"),
    ),
    ScalarFunction("list ||", _joinable, _concat_unless_null),
    ScalarFunction("list repeat", on_list(BIGINT), _repeat, fallible=True),
    ScalarFunction("flatten", _flattenable, _flatten),
    ScalarFunction(
        "list_resize", _resizable, _resize, strict=False, fallible=True, aliases=("array_resize",)
    ),
    ScalarFunction("list_zip", _zippable, _zip, strict=False, aliases=("array_zip",)),
    ScalarFunction("array_length", _measurable, length),
    ScalarFunction(
        "list_extract",
        _extractable,
        _extract,
        repeats_constants=False,
        shares_lists=True,
        aliases=("list_element", "array_extract"),
    ),
    ScalarFunction("list_slice", _sliceable, _slice, fallible=True, aliases=("array_slice",)),
    ScalarFunction("list_select", on_list(pa.list_(BIGINT)), _select, aliases=("array_select",)),
    ScalarFunction(
        "list_where", on_list(pa.list_(BOOLEAN)), _select, fallible=True, aliases=("array_where",)
    ),
)
