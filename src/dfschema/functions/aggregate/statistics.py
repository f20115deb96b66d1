"""Variances, covariances and correlation."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from dfschema import types
from dfschema.functions.aggregate.entry import AggregateFunction, Aggregator, Types, fixed
from dfschema.functions.aggregate.states import state_array, word_rows
from dfschema.functions.signature import Signature
from dfschema.kernels._reduce import Combiner
from dfschema.kernels.buckets import Buckets, Floats, Groups
from dfschema.types import DOUBLE
from dfschema.types.buffers import Mask, from_numpy, to_numpy, validity

_MOMENTS = pa.binary(48)
"""Six doubles: the count, the two means, and the sums of squares and products about them."""


def _moments(buckets: Buckets, args: Sequence[pa.Array], mask: Mask | None) -> pa.Array:
    x, y, valid = word_rows(to_numpy(args[0])), to_numpy(args[-1]), validity(args, mask)
    return state_array(_MOMENTS, *buckets.reduce(Combiner.SAMPLE_MOMENTS, x, valid, y))


def _merge_moments(groups: Groups, states: pa.Array) -> pa.Array:
    words = to_numpy(states, np.int64).reshape(-1, 6)
    return state_array(_MOMENTS, *groups.reduce(Combiner.MOMENTS, words, validity([states])))


class _Moments(NamedTuple):
    rows: Floats
    mean_x: Floats
    mean_y: Floats
    squares_x: Floats
    squares_y: Floats
    products: Floats

    def covariance(self, divisor: Floats) -> Floats:
        # One row has no products to show that it is not finite.
        finite = np.isfinite(self.mean_x) & np.isfinite(self.mean_y)
        return np.where(finite, self.products / divisor, np.nan)

    def correlation(self) -> Floats:
        spreads: Floats = np.sqrt(self.squares_x / self.rows) * np.sqrt(self.squares_y / self.rows)
        return self.covariance(self.rows) / spreads


def _statistic(
    name: str,
    formula: Callable[[_Moments], Floats],
    *aliases: str,
    arity: int = 1,
    min_rows: int = 1,
) -> AggregateFunction:
    def resolve(given: Types) -> Signature | None:
        takes = len(given) == arity and all(types.is_numeric(t) or types.is_null(t) for t in given)
        return Signature([DOUBLE] * arity, DOUBLE) if takes else None

    def finish(states: pa.Array, type: pa.DataType) -> pa.Array:
        moments = _Moments(*to_numpy(states, np.float64).reshape(-1, 6).T)
        with np.errstate(all="ignore"):
            values = formula(moments)
        return from_numpy(values, DOUBLE, validity([states], moments.rows >= min_rows))

    kernel = Aggregator(lambda _: _MOMENTS, _moments, _merge_moments, finish)
    return AggregateFunction(name, resolve, fixed(kernel), aliases)


FUNCTIONS = (
    _statistic("var_pop", lambda m: m.squares_x / m.rows),
    _statistic("var_samp", lambda m: m.squares_x / (m.rows - 1), "variance", min_rows=2),
    _statistic("stddev_pop", lambda m: np.sqrt(m.squares_x / m.rows)),
    _statistic("stddev_samp", lambda m: np.sqrt(m.squares_x / (m.rows - 1)), "stddev", min_rows=2),
    _statistic("covar_pop", lambda m: m.covariance(m.rows), arity=2),
    _statistic("covar_samp", lambda m: m.covariance(m.rows - 1), arity=2, min_rows=2),
    _statistic("corr", _Moments.correlation, arity=2),
)
