"""Medians and quantiles. A negative fraction counts from the greatest value."""

from collections.abc import Sequence
from decimal import Decimal
from functools import partial

import pyarrow as pa

from dfschema import types
from dfschema.functions.aggregate.entry import AggregateFunction, Aggregator, Setting, Types
from dfschema.functions.aggregate.states import collecting, one_unordered
from dfschema.functions.signature import Signature
from dfschema.kernels import quantiles
from dfschema.kernels.buckets import Buckets
from dfschema.types import DOUBLE
from dfschema.types.buffers import Mask

_FRACTION = Setting("fraction", "between -1 and 1", lambda x: x is not None and -1 <= x <= 1)


def interpolated(type: pa.DataType) -> pa.DataType | None:
    """The type of a point between two values of `type`, if there are such points."""
    if types.is_integer(type) or types.is_null(type):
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


def _has_fraction(given: Types) -> bool:
    return len(given) == 2 and types.is_numeric(given[1])


def _has_fractions(given: Types) -> bool:
    return len(given) == 2 and given[1].num_fields > 0


def _quantile_disc_type(given: Types) -> Signature | None:
    return (
        Signature(given, given[0]) if _has_fraction(given) and types.is_ordered(given[0]) else None
    )


def _quantile_cont_type(given: Types) -> Signature | None:
    result = interpolated(given[0]) if _has_fraction(given) else None
    if result is None:
        return None
    is_naive = types.is_timestamp(result) and result.tz is None
    return Signature(given, types.TIMESTAMP if is_naive else result)


def _quantile(fraction: float | Decimal, *, continuous: bool) -> Aggregator:
    def compute(
        buckets: Buckets, args: Sequence[pa.Array], mask: Mask | None, type: pa.DataType
    ) -> pa.Array:
        # The median of strings is one of them.
        if continuous and interpolated(args[0].type) is not None:
            return quantiles.continuous(float(fraction), buckets, args[0], mask, type)
        return quantiles.discrete(float(fraction), buckets, args[0], mask)

    return collecting(compute, takes_frames=True)


FUNCTIONS = (
    AggregateFunction(
        "median", _median_type, partial(_quantile, 0.5, continuous=True), unsupported=one_unordered
    ),
    AggregateFunction(
        "quantile_cont",
        _quantile_cont_type,
        partial(_quantile, continuous=True),
        setting=_FRACTION,
        unsupported=_has_fractions,
    ),
    AggregateFunction(
        "quantile_disc",
        _quantile_disc_type,
        partial(_quantile, continuous=False),
        aliases=("quantile",),
        setting=_FRACTION,
        unsupported=_has_fractions,
    ),
)
