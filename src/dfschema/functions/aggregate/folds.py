"""Aggregates that fold their values by one operator: products, bits and compensated sums."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pyarrow as pa

from dfschema import types
from dfschema.functions.aggregate.entry import (
    AggregateFunction,
    Aggregator,
    Types,
    fixed,
    self_merging,
)
from dfschema.functions.aggregate.states import doubles, record, record_type
from dfschema.functions.signature import Signature
from dfschema.kernels._reduce import Combiner
from dfschema.kernels.blocks import Block
from dfschema.kernels.buckets import Buckets, Groups
from dfschema.types import BIGINT, DOUBLE
from dfschema.types.buffers import Mask, dtype_of, from_numpy, to_numpy, validity

_TOTAL = pa.binary(16)
"""Two doubles: a total, and what rounding has taken from it."""


def _product(buckets: Buckets, args: Sequence[Block], mask: Mask | None) -> pa.Array:
    return buckets.reduce(Combiner.PRODUCT, args, mask).to_arrow(DOUBLE)


def _bits_type(given: Types) -> Signature | None:
    if len(given) != 1 or not (types.is_integer(given[0]) or types.is_null(given[0])):
        return None
    type = BIGINT if types.is_null(given[0]) else given[0]
    return Signature([type], type)


def _bits(how: Combiner) -> AggregateFunction:
    def start(buckets: Buckets, args: Sequence[pa.Array], mask: Mask | None) -> pa.Array:
        type = args[0].type
        values = args[0].view(BIGINT) if type == pa.uint64() else args[0]
        words, counts = buckets.reduce(how, [values], mask)
        return from_numpy(words.ravel().astype(dtype_of(type)), type, counts > 0)

    kernel = self_merging(lambda given: given[0], start)
    return AggregateFunction(how.name.lower(), _bits_type, fixed(kernel))


def _start_total(buckets: Buckets, args: Sequence[Block], mask: Mask | None) -> pa.Array:
    states = buckets.reduce(Combiner.COMPENSATED_SUM, args, mask)
    return record([states.to_arrow(_TOTAL), from_numpy(states.counts, BIGINT)])


def _merge_totals(groups: Groups, states: pa.Array) -> pa.Array:
    totals, counts = states.flatten()
    merged = groups.reduce(Combiner.COMPENSATED_SUM, [totals], None).to_arrow(_TOTAL)
    added = groups.reduce(Combiner.COUNT_SUM, [counts], None).words
    return record([merged, from_numpy(added, BIGINT)])


def _compensated(is_mean: bool) -> Aggregator:
    def finish(states: pa.Array, type: pa.DataType) -> pa.Array:
        totals, counts = states.flatten()
        total, lost = to_numpy(totals, np.float64).reshape(-1, 2).T
        with np.errstate(all="ignore"):
            total = np.where(np.isfinite(total), total + lost, total)
            results = total / to_numpy(counts) if is_mean else total
        return from_numpy(results, DOUBLE, validity([totals]))

    state = record_type([_TOTAL, BIGINT])
    return Aggregator(lambda _: state, _start_total, _merge_totals, finish, takes_views=True)


_PRODUCT = self_merging(lambda _: DOUBLE, _product)._replace(takes_views=True)

FUNCTIONS = (
    AggregateFunction("product", partial(doubles, 1), fixed(_PRODUCT)),
    *map(_bits, (Combiner.BIT_AND, Combiner.BIT_OR, Combiner.BIT_XOR)),
    AggregateFunction(
        "fsum", partial(doubles, 1), partial(_compensated, False), ("kahan_sum", "sumkahan")
    ),
    AggregateFunction("favg", partial(doubles, 1), partial(_compensated, True)),
)
