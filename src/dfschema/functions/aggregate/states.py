"""Kernels for the common kinds of state, and DISTINCT and ORDER BY for any kernel."""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
import pyarrow as pa

from dfschema import types
from dfschema.functions.aggregate.entry import Aggregator, Compute, Pick, Types
from dfschema.kernels._hashing import rows_by_number
from dfschema.kernels._reduce import Combiner
from dfschema.kernels.buckets import Buckets, Groups
from dfschema.kernels.keys import KeyTable, Numbers
from dfschema.kernels.sorting import SortColumn, row_codes, sort_rows
from dfschema.kernels.words import Words
from dfschema.types import BIGINT
from dfschema.types.buffers import Mask, from_numpy, to_numpy, validity

Direction: TypeAlias = tuple[bool, bool]
"""Whether a key is descending, and whether its NULLs come first."""


def state_array(type: pa.DataType, words: Words, valid: Mask) -> pa.Array:
    return from_numpy(words, type, None if valid.all() else valid)


def record(parts: Sequence[pa.Array]) -> pa.Array:
    return pa.StructArray.from_arrays(parts, list(map(str, range(len(parts)))))


def record_type(parts: Types) -> pa.DataType:
    return pa.struct({str(i): type for i, type in enumerate(parts)})


def one_unordered(given: Types) -> bool:
    """Whether it is one argument of a type without an order here, such as a list."""
    return len(given) == 1 and not types.is_ordered(given[0])


def least_rows(buckets: Buckets, keys: Words, valid: Mask | None) -> pa.Array:
    """Each bucket's first row with its least key, or NULL."""
    states = np.stack([keys, np.arange(len(keys))], axis=1)
    best, found = buckets.reduce(Combiner.LEAST, states, valid)
    return from_numpy(best[:, 1].copy(), BIGINT, found)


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
        numbers, values, valid = groups.numbers, record(inputs), validity(inputs[:required], mask)
        if valid is not None:
            numbers, values = numbers[valid], values.filter(valid)
        if distinct and len(values):
            _, firsts = KeyTable().insert([pa.array(numbers), *values.flatten()])
            numbers, values = numbers[firsts], values.take(firsts)
        rows, offsets = rows_by_number(numbers, groups.size)
        return pa.LargeListArray.from_arrays(offsets, values.take(rows))

    def merge(groups: Groups, lists: pa.Array) -> pa.Array:
        owners, members = _members(lists)
        return start(Groups(groups.numbers[owners], groups.size), members, None)

    def finish(lists: pa.Array, type: pa.DataType) -> pa.Array:
        owners, members = _members(lists)
        return compute(Groups(owners, len(lists)), members, None, type)

    def state(given: Types) -> pa.DataType:
        return pa.large_list(record_type(given))

    return Aggregator(state, start, merge, finish, compute if takes_frames else None, takes_frames)


def _members(lists: pa.Array) -> tuple[Numbers, list[pa.Array]]:
    """The members of all the lists, and the list that each is in."""
    owners = np.repeat(np.arange(len(lists), dtype=np.int32), np.diff(to_numpy(lists.offsets)))
    return owners, lists.flatten().flatten()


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
        rows = sort_rows(_sort_columns(inputs, order_by), len(groups.numbers))
        args = [each.take(rows) for each in inputs[: -len(order_by)]]
        return plain.compute(Groups(groups.numbers[rows], groups.size), args, None, type)

    return collecting(in_order, required=required, distinct=distinct)


def _sort_columns(inputs: Sequence[pa.Array], order_by: Sequence[Direction]) -> list[SortColumn]:
    keys = inputs[len(inputs) - len(order_by) :]
    return [SortColumn(key, *direction) for key, direction in zip(keys, order_by, strict=True)]
