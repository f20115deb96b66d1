"""Medians and quantiles. A negative fraction counts from the greatest value."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import pyarrow as pa

from dfschema import compute as pc
from dfschema import types
from dfschema.functions.aggregate.entry import AggregateFunction, Aggregator, Setting, Types, fixed
from dfschema.functions.aggregate.states import collecting, doubles, one_unordered
from dfschema.functions.signature import Signature
from dfschema.kernels import quantiles
from dfschema.kernels.buckets import Buckets, Groups
from dfschema.types import DOUBLE
from dfschema.types.buffers import Mask, validity
from dfschema.types.nested import cells, make_lists, take


def _are_fractions(value: Any) -> bool:
    each = value if isinstance(value, tuple | list) else [value]
    return all(x is not None and -1 <= x <= 1 for x in each)


_FRACTION = Setting("fraction", "between -1 and 1", _are_fractions)


def interpolated(type: pa.DataType) -> pa.DataType | None:
    """The type of a point between two values of `type`, if there are such points."""
    if types.is_integer(type) or types.is_null(type) or type == types.HUGEINT:
        return DOUBLE
    if types.is_date(type):
        return types.TIMESTAMP
    if types.is_time(type) and type.unit != "ns":
        return types.TIME
    if types.is_duration(type) and type.unit != "ns":
        return pa.duration("us")
    if types.is_timestamp(type) and type.tz is not None:
        return pa.timestamp("us", type.tz)
    has_points = types.is_numeric(type) or types.is_temporal(type) or types.is_interval(type)
    return type if has_points else None


def _median_type(given: Types) -> Signature | None:
    takes = len(given) == 1 and types.is_ordered(given[0])
    return Signature(given, interpolated(given[0]) or given[0]) if takes else None


def _of_fractions(
    result: Callable[[pa.DataType], pa.DataType | None], given: Types
) -> Signature | None:
    """A list of fractions gives a list."""
    if len(given) != 2 or (type := result(given[0])) is None:
        return None
    if types.is_list(given[1]) and types.is_numeric(types.element_type(given[1])):
        return Signature(given, pa.list_(type))
    return Signature(given, type) if types.is_numeric(given[1]) else None


def _discrete_type(type: pa.DataType) -> pa.DataType | None:
    return type if types.is_ordered(type) else None


def _continuous_type(type: pa.DataType) -> pa.DataType | None:
    result = interpolated(type)
    is_naive = result is not None and types.is_timestamp(result) and result.tz is None
    return types.TIMESTAMP if is_naive else result


def _quantile(fraction: Any, *, continuous: bool) -> Aggregator:
    def one(
        fraction: float, buckets: Buckets, values: pa.Array, mask: Mask | None, type: pa.DataType
    ) -> pa.Array:
        # The median of strings is one of them.
        if continuous and interpolated(values.type) is not None:
            return quantiles.continuous(float(fraction), buckets, values, mask, type)
        return quantiles.discrete(float(fraction), buckets, values, mask)

    def compute(
        buckets: Buckets, args: Sequence[pa.Array], mask: Mask | None, type: pa.DataType
    ) -> pa.Array:
        if not isinstance(fraction, tuple | list):
            return one(fraction, buckets, args[0], mask, type)
        found = [one(each, buckets, args[0], mask, type.value_type) for each in fraction]
        filled = buckets.count(validity(args, mask)) > 0
        owners, places = cells(sizes := filled * len(found))
        values = pa.concat_arrays(found or [pa.nulls(0, type.value_type)])
        return make_lists(sizes, take(values, places * len(sizes) + owners), filled, type)

    return collecting(compute, takes_frames=True)


def _deviation_type(given: Types) -> Signature | None:
    if len(given) != 1 or not pa.types.is_decimal(given[0]) or given[0] == types.HUGEINT:
        return doubles(1, given)
    # A gap may need another digit, and its subtraction one more.
    digits, scale = given[0].precision + 1, given[0].scale
    return Signature([type := pa.decimal128(digits, scale)], type) if digits < 38 else None


def _median_deviation(
    groups: Buckets, args: Sequence[pa.Array], mask: Mask | None, type: pa.DataType
) -> pa.Array:
    medians = quantiles.continuous(0.5, groups, args[0], mask, type)
    if not isinstance(groups, Groups):
        return quantiles.median_gap(groups, args[0], mask, medians)
    gaps = pc.abs(pc.subtract(args[0], medians.take(groups.numbers))).cast(type)
    return quantiles.continuous(0.5, groups, gaps, mask, type)


FUNCTIONS = (
    AggregateFunction(
        "median", _median_type, partial(_quantile, 0.5, continuous=True), unsupported=one_unordered
    ),
    AggregateFunction(
        "quantile_cont",
        partial(_of_fractions, _continuous_type),
        partial(_quantile, continuous=True),
        setting=_FRACTION,
    ),
    AggregateFunction(
        "quantile_disc",
        partial(_of_fractions, _discrete_type),
        partial(_quantile, continuous=False),
        aliases=("quantile", "approx_quantile", "reservoir_quantile"),
        setting=_FRACTION,
    ),
    AggregateFunction(
        "mad",
        _deviation_type,
        fixed(collecting(_median_deviation, takes_frames=True)),
        unsupported=lambda given: len(given) == 1 and interpolated(given[0]) is not None,
    ),
)
