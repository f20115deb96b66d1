"""Kernels for the common kinds of state, and DISTINCT and ORDER BY for any kernel."""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
import pyarrow as pa

from dfschema import compute as pc
from dfschema import types
from dfschema.functions.aggregate.entry import Aggregator, Compute, Pick, Types
from dfschema.functions.signature import Signature
from dfschema.kernels import _members
from dfschema.kernels._reduce import Combiner
from dfschema.kernels.blocks import Block, as_array
from dfschema.kernels.buckets import Buckets, Groups, States
from dfschema.kernels.keys import equality_key
from dfschema.kernels.sorting import SortColumn, row_codes, sort_rows
from dfschema.kernels.words import Words
from dfschema.types import BIGINT
from dfschema.types.buffers import Mask, decoded, from_mask, from_numpy, to_numpy, validity

Direction: TypeAlias = tuple[bool, bool]
"""Whether a key is descending, and whether its NULLs come first."""


def record(parts: Sequence[pa.Array], valid: Mask | None = None) -> pa.Array:
    nulls = None if valid is None else from_mask(~valid)
    return pa.StructArray.from_arrays(parts, list(map(str, range(len(parts)))), mask=nulls)


def record_type(parts: Types) -> pa.DataType:
    return pa.struct({str(i): type for i, type in enumerate(parts)})


def one_unordered(given: Types) -> bool:
    """Whether it is one argument of a type without an order here, such as a list."""
    return len(given) == 1 and not types.is_ordered(given[0])


def doubles(arity: int, given: Types) -> Signature | None:
    """Takes so many numbers as doubles, and gives one."""
    takes = len(given) == arity and all(types.is_numeric(t) or types.is_null(t) for t in given)
    return Signature([types.DOUBLE] * arity, types.DOUBLE) if takes else None


def extreme_rows(buckets: Buckets, keys: Block, valid: Mask | None, greatest: bool) -> pa.Array:
    """Each bucket's first row with its least key or its greatest, or NULL. Keys are numbers."""
    best, counts = buckets.reduce(Combiner.GREATEST if greatest else Combiner.LEAST, [keys], valid)
    return States(best[:, 1].copy(), counts).to_arrow(BIGINT)


def least_rows(buckets: Buckets, keys: Words, valid: Mask | None) -> pa.Array:
    return extreme_rows(buckets, from_numpy(np.ascontiguousarray(keys), BIGINT), valid, False)


def picking(pick: Pick, order_by: Sequence[Direction] = ()) -> Aggregator:
    """Gives the argument of one row. The state is that row's inputs, or NULL without a row."""

    def start(buckets: Buckets, inputs: Sequence[pa.Array], mask: Mask | None) -> pa.Array:
        length = len(inputs[0])
        keys = _sort_columns(inputs, order_by)
        places = row_codes(keys, length).values if keys else np.arange(length)
        return record(inputs).take(pick(buckets, inputs[0], mask, places))

    return Aggregator(
        record_type,
        start,
        lambda groups, states: start(groups, states.flatten(), validity([states])),
        lambda states, _: states.flatten()[0],
        pick=pick,
    )


def collecting(
    compute: Compute, *, required: int = 1, distinct: bool = False, takes_frames: bool = False
) -> Aggregator:
    """The state is a list of the rows, to `compute` from at the end.

    It leaves out those with a NULL among their first `required` inputs.
    """

    def start(groups: Buckets, inputs: Sequence[pa.Array], mask: Mask | None) -> pa.Array:
        assert isinstance(groups, Groups)
        if distinct and mask is None and len(inputs) == required == 1:
            groups, values = groups.with_fewer_repeats(inputs[0])
            inputs = [values]
        inputs = [as_array(each, encoded=True) for each in inputs]
        valid = validity(inputs[:required], mask)
        rows, bounds = groups.members(valid)
        if distinct and len(rows):
            rows, bounds = _members.distinct(equality_key(inputs, valid), rows, bounds)
        chosen = from_numpy(rows, BIGINT)
        inputs = [*map(_without_bitmap, inputs[:required]), *inputs[required:]]
        values = record([decoded(pc.take(each, chosen, boundscheck=False)) for each in inputs])
        return pa.LargeListArray.from_arrays(from_numpy(bounds, BIGINT), values)

    def merge(groups: Groups, lists: pa.Array) -> pa.Array:
        bounds, members = _flattened(lists)
        numbers = np.repeat(groups.numbers, np.diff(bounds))
        return start(Groups(numbers, groups.size), members, None)

    def finish(lists: pa.Array, type: pa.DataType) -> pa.Array:
        bounds, members = _flattened(lists)
        return compute(Groups.of_runs(bounds), members, None, type)

    def state(given: Types) -> pa.DataType:
        return pa.large_list(record_type(given))

    direct = compute if takes_frames else None
    return Aggregator(state, start, merge, finish, direct, takes_frames, takes_views=distinct)


def _without_bitmap(values: pa.Array) -> pa.Array:
    """For taking only rows that are valid, which is then several times quicker."""
    if values.null_count and types.is_numeric(values.type):
        data = [None, values.buffers()[1]]
        return pa.Array.from_buffers(values.type, len(values), data, 0, values.offset)
    return values


def _flattened(lists: pa.Array) -> tuple[Words, list[pa.Array]]:
    """The bounds of the lists among their members, and the members."""
    offsets = to_numpy(lists.offsets) if len(lists) else np.zeros(1, np.int64)
    return offsets - offsets[0], lists.flatten().flatten()


def modified(
    plain: Aggregator, required: int, distinct: bool, order_by: Sequence[Direction]
) -> Aggregator:
    """`plain` under DISTINCT and ORDER BY. Its inputs are the arguments and then the keys.

    The keys travel in the states, so the result does not depend on how rows are partitioned.
    """
    if not order_by:
        return collecting(plain.compute, required=required, distinct=True) if distinct else plain
    if plain.pick and not distinct:
        return picking(plain.pick, order_by)

    def in_order(
        groups: Buckets, inputs: Sequence[pa.Array], _: Mask | None, type: pa.DataType
    ) -> pa.Array:
        assert isinstance(groups, Groups)
        rows = sort_rows(_sort_columns(inputs, order_by), len(inputs[0]))
        args = [each.take(rows) for each in inputs[: -len(order_by)]]
        return plain.compute(groups.of_rows(rows), args, None, type)

    return collecting(in_order, required=required, distinct=distinct)


def _sort_columns(inputs: Sequence[pa.Array], order_by: Sequence[Direction]) -> list[SortColumn]:
    keys = inputs[len(inputs) - len(order_by) :]
    return [SortColumn(key, *direction) for key, direction in zip(keys, order_by, strict=True)]
