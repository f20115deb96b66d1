"""Aggregates that fold their values by one operator: products, bits and compensated sums."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any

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
from dfschema.functions.aggregate.states import collecting, doubles
from dfschema.functions.signature import Signature, TypeRule
from dfschema.kernels.buckets import Buckets, Groups
from dfschema.types.buffers import Mask, from_numpy, to_numpy, validity


def _fold(operator: Any, groups: Buckets, args: Sequence[pa.Array], mask: Mask | None) -> pa.Array:
    assert isinstance(groups, Groups)
    rows, bounds = groups.members(validity(args, mask))
    values, filled = to_numpy(args[0])[rows], np.diff(bounds) > 0
    results = np.zeros(groups.size, values.dtype)
    with np.errstate(all="ignore"):
        results[filled] = operator(values, bounds[:-1][filled])
    return from_numpy(results, args[0].type, filled)


def _folding(name: str, resolve: TypeRule, operator: np.ufunc) -> AggregateFunction:
    kernel = self_merging(lambda given: given[0], partial(_fold, operator.reduceat))
    return AggregateFunction(name, resolve, fixed(kernel._replace(takes_frames=False)))


def _bits(given: Types) -> Signature | None:
    if len(given) != 1 or not (types.is_integer(given[0]) or types.is_null(given[0])):
        return None
    type = types.BIGINT if types.is_null(given[0]) else given[0]
    return Signature([type], type)


def _exactly(is_mean: bool) -> Aggregator:
    def totals(values: Any, starts: Any) -> list[float]:
        runs = np.split(values, starts[1:]) if len(starts) else []
        return [_exact_sum(each) / (len(each) if is_mean else 1) for each in runs]

    return collecting(lambda groups, args, mask, _: _fold(totals, groups, args, mask))


def _exact_sum(values: Any) -> float:
    rough = float(values.sum())
    return math.fsum(values.tolist()) if math.isfinite(np.abs(values).sum()) else rough


FUNCTIONS = (
    _folding("product", partial(doubles, 1), np.multiply),
    _folding("bit_and", _bits, np.bitwise_and),
    _folding("bit_or", _bits, np.bitwise_or),
    _folding("bit_xor", _bits, np.bitwise_xor),
    AggregateFunction(
        "fsum", partial(doubles, 1), partial(_exactly, False), ("kahan_sum", "sumkahan")
    ),
    AggregateFunction("favg", partial(doubles, 1), partial(_exactly, True)),
)
