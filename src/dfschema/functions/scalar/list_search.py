"""Finds, compares and sorts the elements of lists."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pyarrow as pa

from dfschema import types
from dfschema.errors import ExecutionError, UnsupportedError
from dfschema.functions.scalar.entry import ScalarFunction, infix
from dfschema.functions.scalar.loops import list_rows, per_setting, row_count
from dfschema.functions.scalar.signatures import element_of, list_of, on_list
from dfschema.functions.signature import Signature
from dfschema.kernels.keys import KeyTable
from dfschema.kernels.sorting import SortColumn, sort_rows
from dfschema.text import quoted
from dfschema.types import BIGINT, BOOLEAN, INTEGER, VARCHAR
from dfschema.types.arguments import Argument, OfType
from dfschema.types.buffers import Mask, Rows, Value, from_mask, from_numpy, to_array, validity
from dfschema.types.coercion import common_type, comparison_type
from dfschema.types.nested import Lists, cells, make_lists, take


def places_in(lists: Lists, rows: Rows, sought: pa.Array) -> Rows:
    """Where the list at each of `rows` first has its `sought` value, or -1. NULL finds NULL.

    One list alone serves for all the rows.
    """
    (owners, places), elements = cells(lists.sizes), lists.flat()
    if not (len(elements) and len(sought)):
        return np.full(len(sought), -1)
    table, is_shared = KeyTable(), len(lists.sizes) == 1
    _, firsts = table.insert([elements, from_numpy(owners, BIGINT)][: 2 - is_shared])
    numbers = table.find([sought, from_numpy(rows, BIGINT)][: 2 - is_shared])
    return np.where(numbers < 0, -1, places[firsts][numbers])


def first_uses(owners: Rows, elements: pa.Array) -> Rows:
    """The elements that no equal one comes before in their list."""
    return KeyTable().insert([elements, from_numpy(owners, BIGINT)])[1] if len(owners) else owners


def _present(values: pa.Array) -> Mask:
    return validity([values], np.ones(len(values), np.bool_))  # type: ignore[return-value]


def _searchable(result: pa.DataType, args: Sequence[Argument]) -> Signature | None:
    element = element_of(args[0]) if len(args) == 2 else None
    if element is None:
        return None
    common = comparison_type([OfType(element), args[1]], equality=True)
    return Signature((list_of(args[0], common), common), result)


def _search(args: Sequence[Value]) -> Rows:
    rows = list_rows(args)
    return places_in(Lists.of(args[0]), rows, to_array(args[1], len(rows)))


def _contains(args: Sequence[Value], type: pa.DataType) -> Value:
    """Not even NULL is in an empty list."""
    rows = list_rows(args)
    lists, sought = Lists.of(args[0], len(rows)), to_array(args[1], len(rows))
    is_known = _present(sought) | (lists.sizes[rows] == 0)
    if lists.valid is not None:
        is_known &= lists.valid[rows]
    return from_mask(_search(args) >= 0, is_known)


def _position(args: Sequence[Value], type: pa.DataType) -> Value:
    places = _search(args)
    return from_numpy((places + 1).astype(np.int32), type, places >= 0)


def _two_lists(result: pa.DataType | None, args: Sequence[Argument]) -> Signature | None:
    elements = list(map(element_of, args))
    if len(args) != 2 or any(each is None for each in elements):
        return None
    common = _ordered(common_type(list(map(OfType, elements))))
    type = pa.list_(common) if result is None else result
    return Signature([list_of(each, common) for each in args], type)


def _ordered(element: pa.DataType) -> pa.DataType:
    if not types.is_ordered(element):
        raise UnsupportedError(f"Comparing {types.type_name(element)} is not supported")
    return element


def _listed_as(result: pa.DataType | None, element: pa.DataType) -> pa.DataType:
    return pa.list_(_ordered(element) if result is None else result)


def _found(own: Value, other: Value, rows: int) -> tuple[Rows, pa.Array, Mask]:
    """The elements of `own` that are not NULL, with their rows and whether `other` has them."""
    lists = Lists.of(own, rows)
    kept = np.flatnonzero(_present(elements := lists.flat()))
    owners, elements = cells(lists.sizes)[0][kept], take(elements, kept)
    return owners, elements, places_in(Lists.of(other), owners, elements) >= 0


def _has_any(args: Sequence[Value], type: pa.DataType) -> Value:
    own, other = args if isinstance(args[0], pa.Array) else args[::-1]
    owners, _, found = _found(own, other, len(own))
    return from_mask(np.bincount(owners[found], minlength=len(own)) > 0, validity(args))


def _has_all(args: Sequence[Value], type: pa.DataType) -> Value:
    rows = row_count(args)
    if isinstance(args[1], pa.Scalar):
        type_ = pa.list_(types.element_type(args[0].type))
        wanted = len(Lists.of(_distinct([to_array(args[1])], type_)).flat())
        return from_mask(Lists.of(_distinct(args, type_)).sizes == wanted, validity(args))
    owners, _, found = _found(args[1], args[0], rows)
    return from_mask(np.bincount(owners[~found], minlength=rows) == 0, validity(args))


def _distinct(args: Sequence[Value], type: pa.DataType) -> Value:
    """The elements of the first list that are in the last, once each and without NULL."""
    rows = row_count(args)
    is_constant = isinstance(args[0], pa.Scalar)
    own, other = (args[-1], args[0]) if is_constant else (args[0], args[-1])
    owners, elements, found = _found(own, other, rows)
    kept = first_uses(owners, elements)
    kept = kept[found[kept]]
    if is_constant:
        kept = kept[np.lexsort((places_in(Lists.of(other), owners, elements)[kept], owners[kept]))]
    sizes = np.bincount(owners[kept], minlength=rows)
    return make_lists(sizes, take(elements, kept), validity(args), type)


def _sorted(
    gives_positions: bool, array: pa.Array, order: str = "ASC", nulls: str = "NULLS LAST"
) -> pa.Array:
    order, nulls = order.upper(), " ".join(nulls.upper().split())
    if order not in ("ASC", "DESC") or nulls not in ("NULLS FIRST", "NULLS LAST"):
        given = quoted(f"{order} {nulls}")
        raise ExecutionError(f"A list is sorted ASC or DESC, and NULLS FIRST or LAST, not {given}")
    lists = Lists.of(array)
    (owners, places), elements = cells(lists.sizes), lists.flat()
    key = SortColumn(elements, order == "DESC", nulls == "NULLS FIRST")
    rows = sort_rows([SortColumn(from_numpy(owners, BIGINT)), key], len(owners))
    values = from_numpy(places[rows] + 1, BIGINT) if gives_positions else take(elements, rows)
    return make_lists(lists.sizes, values, lists.valid, pa.list_(values.type))


def _sort(name: str, *aliases: str, gives_positions: bool = False) -> ScalarFunction:
    result = partial(_listed_as, BIGINT if gives_positions else None)
    resolve = on_list(VARCHAR, VARCHAR, result=result, optional=2)
    kernel = partial(per_setting, partial(_sorted, gives_positions))
    return ScalarFunction(name, resolve, kernel, fallible=True, aliases=aliases)


_TWO_LISTS_TEST = partial(_two_lists, BOOLEAN)

FUNCTIONS = (
    ScalarFunction(
        "list_contains",
        partial(_searchable, BOOLEAN),
        _contains,
        strict=False,
        repeats_constants=False,
        shares_lists=True,
        aliases=("list_has", "array_contains", "array_has"),
    ),
    ScalarFunction(
        "list_position",
        partial(_searchable, INTEGER),
        _position,
        strict=False,
        repeats_constants=False,
        shares_lists=True,
        aliases=("list_indexof", "array_position", "array_indexof"),
    ),
    ScalarFunction(
        "list_has_any",
        _TWO_LISTS_TEST,
        _has_any,
        repeats_constants=False,
        aliases=("array_has_any",),
    ),
    ScalarFunction(
        "list_has_all",
        _TWO_LISTS_TEST,
        _has_all,
        repeats_constants=False,
        aliases=("array_has_all",),
    ),
    ScalarFunction("&&", _TWO_LISTS_TEST, _has_any, repeats_constants=False, notation=infix("&&")),
    ScalarFunction("@>", _TWO_LISTS_TEST, _has_all, repeats_constants=False, notation=infix("@>")),
    ScalarFunction(
        "list_intersect",
        partial(_two_lists, None),
        _distinct,
        repeats_constants=False,
        aliases=("array_intersect",),
    ),
    ScalarFunction(
        "list_distinct",
        on_list(result=partial(_listed_as, None)),
        _distinct,
        aliases=("array_distinct",),
    ),
    _sort("list_sort", "array_sort"),
    _sort("list_grade_up", "array_grade_up", "grade_up", gives_positions=True),
)
