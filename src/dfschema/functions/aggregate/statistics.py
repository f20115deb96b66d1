"""Variances, covariances, regression, and the shape of a distribution."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from dfschema.functions.aggregate.entry import AggregateFunction, Aggregator, fixed, self_merging
from dfschema.functions.aggregate.states import doubles
from dfschema.kernels._reduce import Combiner
from dfschema.kernels.blocks import Block
from dfschema.kernels.buckets import Buckets, Floats, Groups
from dfschema.types import DOUBLE, is_float, is_integer
from dfschema.types.buffers import Mask, from_numpy, to_numpy, validity

_MOMENTS = pa.binary(48)
"""Six doubles: the count, the two means, and the sums of squares and products about them."""
_SHAPE = pa.binary(48)
"""Six doubles, of which the first are the count and the sums of three powers about the mean."""


def _moments(buckets: Buckets, args: Sequence[Block], mask: Mask | None) -> pa.Array:
    return buckets.reduce(Combiner.SAMPLE_MOMENTS, args, mask).to_arrow(_MOMENTS)


def _merge_moments(groups: Groups, states: pa.Array) -> pa.Array:
    return groups.reduce(Combiner.MOMENTS, [states], None).to_arrow(_MOMENTS)


def _is_plain_number(type: pa.DataType) -> bool:
    return is_float(type) or is_integer(type)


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

    def slope(self) -> Floats:
        """The regression is of the first argument on the second."""
        return self.covariance(self.rows) / (self.squares_y / self.rows)

    def determination(self) -> Floats:
        return np.where(self.squares_x == 0, 1, self.correlation() ** 2)


def _statistic(
    name: str,
    formula: Callable[[_Moments], Floats],
    *aliases: str,
    arity: int = 1,
    min_rows: int = 1,
    needs_spread: bool = False,
) -> AggregateFunction:
    def finish(states: pa.Array, type: pa.DataType) -> pa.Array:
        moments = _Moments(*to_numpy(states, np.float64).reshape(-1, 6).T)
        squares = np.where(np.isfinite(moments.mean_x), moments.squares_x, np.nan)
        moments = moments._replace(squares_x=squares)
        with np.errstate(all="ignore"):
            values = np.ascontiguousarray(formula(moments))
        is_defined = (moments.rows >= min_rows) & ((moments.squares_y != 0) | (not needs_spread))
        return from_numpy(values, DOUBLE, validity([states], is_defined))

    kernel = Aggregator(lambda _: _MOMENTS, _moments, _merge_moments, finish)
    kernel = kernel._replace(takes_views=True, widens=_is_plain_number)
    return AggregateFunction(name, partial(doubles, arity), fixed(kernel), aliases)


def _shape(name: str, min_rows: int, formula: Callable[..., Floats]) -> AggregateFunction:
    """`formula` takes the count, and the second, third and fourth moments about the mean."""

    def start(buckets: Buckets, args: Sequence[Block], mask: Mask | None) -> pa.Array:
        return buckets.reduce(Combiner.SHAPE, args, mask).to_arrow(_SHAPE)

    def finish(states: pa.Array, type: pa.DataType) -> pa.Array:
        counts, *sums = to_numpy(states, np.float64).reshape(-1, 6).T[:4]
        with np.errstate(all="ignore"):
            results = formula(counts, *(each / counts for each in sums))
        return from_numpy(
            results, DOUBLE, validity([states], (counts >= min_rows) & (sums[0] != 0))
        )

    kernel = self_merging(lambda _: _SHAPE, start, finish)._replace(takes_views=True)
    return AggregateFunction(name, partial(doubles, 1), fixed(kernel))


def _skewness(n: Floats, second: Floats, third: Floats, fourth: Floats) -> Floats:
    return np.sqrt(n * (n - 1)) / (n - 2) * third / second**1.5


def _kurtosis(n: Floats, second: Floats, third: Floats, fourth: Floats) -> Floats:
    return (n - 1) * ((n + 1) * fourth / second**2 - 3 * (n - 1)) / ((n - 2) * (n - 3))


FUNCTIONS = (
    _statistic("var_pop", lambda m: m.squares_x / m.rows),
    _statistic("var_samp", lambda m: m.squares_x / (m.rows - 1), "variance", min_rows=2),
    _statistic("stddev_pop", lambda m: np.sqrt(m.squares_x / m.rows)),
    _statistic("stddev_samp", lambda m: np.sqrt(m.squares_x / (m.rows - 1)), "stddev", min_rows=2),
    _statistic("covar_pop", lambda m: m.covariance(m.rows), arity=2),
    _statistic("covar_samp", lambda m: m.covariance(m.rows - 1), arity=2, min_rows=2),
    _statistic("corr", _Moments.correlation, arity=2),
    _statistic("sem", lambda m: np.sqrt(m.squares_x) / m.rows),
    _statistic("regr_avgy", lambda m: m.mean_x, arity=2),
    _statistic("regr_avgx", lambda m: m.mean_y, arity=2),
    _statistic("regr_syy", lambda m: m.squares_x, arity=2),
    _statistic("regr_sxx", lambda m: m.squares_y, arity=2),
    _statistic("regr_sxy", lambda m: m.covariance(m.rows) * m.rows, arity=2),
    _statistic("regr_slope", _Moments.slope, arity=2),
    _statistic(
        "regr_intercept", lambda m: m.mean_x - m.slope() * m.mean_y, arity=2, needs_spread=True
    ),
    _statistic("regr_r2", _Moments.determination, arity=2, needs_spread=True),
    _shape("skewness", 3, _skewness),
    _shape("kurtosis", 4, _kurtosis),
    _shape("kurtosis_pop", 2, lambda n, second, third, fourth: fourth / second**2 - 3),
)
