"""The least and the greatest value, and the value beside them."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pyarrow as pa

from dfschema import compute as pc
from dfschema import types
from dfschema.functions.aggregate.entry import (
    AggregateFunction,
    Aggregator,
    Types,
    fixed,
    self_merging,
)
from dfschema.functions.aggregate.states import (
    extreme_rows,
    least_rows,
    one_unordered,
    record,
    record_type,
)
from dfschema.functions.signature import Signature, TypeRule
from dfschema.kernels._columns import Columns
from dfschema.kernels._reduce import Combiner
from dfschema.kernels.blocks import Block, RowMajor, as_array
from dfschema.kernels.buckets import Buckets
from dfschema.kernels.sorting import order_key
from dfschema.types import BIGINT, BOOLEAN
from dfschema.types.buffers import Mask, from_mask, from_numpy, validity


def _extreme_type(given: Types) -> Signature | None:
    return Signature(given, given[0]) if len(given) == 1 and types.is_ordered(given[0]) else None


def _logical_type(given: Types) -> Signature | None:
    takes = len(given) == 1 and (types.is_boolean(given[0]) or types.is_null(given[0]))
    return Signature([BOOLEAN], BOOLEAN) if takes else None


def _at_extreme_type(given: Types) -> Signature | None:
    return Signature(given, given[0]) if len(given) == 2 and types.is_ordered(given[1]) else None


def _extreme(
    greatest: bool, buckets: Buckets, args: Sequence[Block], mask: Mask | None
) -> pa.Array:
    values = _in_place(args[0], _is_own_key(args[0].type))
    if types.is_boolean(values.type):
        # Counting the true ones goes by whole words of bits.
        totals, counts = buckets.reduce(Combiner.INTEGER_SUM, [values], mask)
        return from_mask(totals[:, 0] > 0 if greatest else totals[:, 0] == counts, counts > 0)
    return _cells(values, _extreme_rows(greatest, buckets, values, mask))


def _in_place(values: Block, can_be_read: bool) -> Block:
    values = values.columns() if isinstance(values, RowMajor) else values
    return values if can_be_read else as_array(values)


def _cells(values: Block, rows: pa.Array) -> pa.Array:
    return values.cells(rows) if type(values) is Columns else as_array(values).take(rows)


def _is_own_key(type: pa.DataType) -> bool:
    is_number = types.is_float(type) or (types.is_integer(type) and type != pa.uint64())
    return is_number or types.is_boolean(type) or types.is_date(type) or types.is_timestamp(type)


def _extreme_rows(greatest: bool, buckets: Buckets, keys: Block, valid: Mask | None) -> pa.Array:
    if not _is_own_key(keys.type):
        words = np.ascontiguousarray(order_key(keys))
        keys, valid = from_numpy(words, BIGINT), validity([keys], valid)
    return extreme_rows(buckets, keys, valid, greatest)


def _extreme_function(name: str, resolve: TypeRule, greatest: bool) -> AggregateFunction:
    merging = self_merging(lambda given: given[0], partial(_extreme, greatest))
    kernel = fixed(merging._replace(takes_views=True))
    several = f"{name} n" if resolve is _extreme_type else None
    return AggregateFunction(
        name, resolve, kernel, ignores_repeats=True, with_setting=several, unsupported=one_unordered
    )


def _at_extreme(name: str, *aliases: str, greatest: bool, required: int = 2) -> AggregateFunction:
    """The first of tied rows counts. So many of the last arguments must not be NULL."""

    def start(buckets: Buckets, given: Sequence[Block], mask: Mask | None) -> pa.Array:
        values, keys = _in_place(given[0], True), _in_place(given[1], _is_own_key(given[1].type))
        valid = mask
        if required == 2 and (type(values) is not Columns or values.may_have_nulls):
            valid = validity([as_array(values, encoded=True)], mask)
        rows = _extreme_rows(greatest, buckets, keys, valid)
        if not required:
            keys = as_array(keys)
            rows = pc.coalesce(rows, least_rows(buckets, np.arange(len(keys)), mask))
        return record([_cells(values, rows), _cells(keys, rows)], validity([rows]))

    kernel = Aggregator(
        record_type,
        start,
        lambda groups, states: start(groups, states.flatten(), validity([states])),
        lambda states, _: states.flatten()[0],
        takes_views=True,
    )
    return AggregateFunction(
        name,
        _at_extreme_type,
        fixed(kernel),
        aliases,
        depends_on_order=True,
        ignores_nulls=required == 2,
        ignores_repeats=True,
        with_setting=None if required == 1 else f"{name} n",
        unsupported=lambda given: len(given) in (2, 3),
    )


FUNCTIONS = (
    _extreme_function("min", _extreme_type, greatest=False),
    _extreme_function("max", _extreme_type, greatest=True),
    _extreme_function("bool_and", _logical_type, greatest=False),
    _extreme_function("bool_or", _logical_type, greatest=True),
    _at_extreme("arg_min", "argmin", "min_by", greatest=False),
    _at_extreme("arg_max", "argmax", "max_by", greatest=True),
    _at_extreme("arg_min_null", greatest=False, required=1),
    _at_extreme("arg_max_null", greatest=True, required=1),
    _at_extreme("arg_min_nulls_last", greatest=False, required=0),
    _at_extreme("arg_max_nulls_last", greatest=True, required=0),
)
