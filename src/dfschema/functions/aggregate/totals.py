"""Counts, sums and means."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from dfschema import compute as pc
from dfschema import types
from dfschema.errors import ExecutionError
from dfschema.functions.aggregate.entry import (
    AggregateFunction,
    Aggregator,
    Types,
    fixed,
    self_merging,
    unchanged,
)
from dfschema.functions.aggregate.quantiles import interpolated
from dfschema.functions.aggregate.states import (
    doubles,
    one_unordered,
    record,
    record_type,
)
from dfschema.functions.signature import Signature
from dfschema.kernels import means
from dfschema.kernels._reduce import Combiner
from dfschema.kernels.blocks import Block, as_array
from dfschema.kernels.buckets import Buckets, Groups, States
from dfschema.types import BIGINT, BOOLEAN, DOUBLE, MAX_PRECISION, VARCHAR, type_name
from dfschema.types.buffers import Mask, from_numpy, to_numpy, validity
from dfschema.types.casts import cast_array


def _exact_total(type: pa.DataType) -> pa.DataType:
    """What the running sum of an integer or a decimal is kept in."""
    if types.is_decimal(type) and not types.is_whole(type):
        return pa.decimal128(MAX_PRECISION, type.scale)
    return types.HUGEINT


def _total(given: Types) -> pa.DataType:
    return DOUBLE if types.is_float(given[0]) else _exact_total(given[0])


def _count_type(given: Types) -> Signature | None:
    return Signature(given, BIGINT) if len(given) <= 1 else None


def _pairs_type(given: Types) -> Signature | None:
    return (taken := doubles(2, given)) and taken._replace(result=BIGINT)


def _sum_type(given: Types) -> Signature | None:
    match given:
        case [type] if types.is_float(type):
            return Signature([DOUBLE], DOUBLE)
        case [type] if types.is_decimal(type):
            return Signature(given, _exact_total(type))
        case [type] if types.is_integer(type):
            return Signature(given, BIGINT)
        case [type] if types.is_boolean(type) or types.is_null(type):
            return Signature([BIGINT], BIGINT)
    return None


def _avg_type(given: Types) -> Signature | None:
    if len(given) == 1 and (type := _averaged_time(given[0])) is not None:
        return Signature([type], type)
    summed = _sum_type(given)
    return None if summed is None or types.is_boolean(given[0]) else summed._replace(result=DOUBLE)


def _averaged_time(type: pa.DataType) -> pa.DataType | None:
    if types.is_interval(type) or types.is_duration(type):
        return types.INTERVAL
    if types.is_timestamp(type) or types.is_date(type):
        return pa.timestamp("us", getattr(type, "tz", None))
    return interpolated(type) if types.is_time(type) else None


def _avg_state(given: Types) -> pa.DataType:
    """A mean of times or of intervals has three totals."""
    totals = 1 if types.is_numeric(given[0]) else 3
    return record_type([_total(given)] * totals + [BIGINT])


def _count_if_type(given: Types) -> Signature | None:
    takes = len(given) == 1 and (types.is_boolean(given[0]) or types.is_null(given[0]))
    return Signature([BOOLEAN], BIGINT) if takes else None


def _cannot_add(given: Types) -> bool:
    return one_unordered(given) or (len(given) == 1 and types.is_interval(given[0]))


def _count(buckets: Buckets, args: Sequence[Block], mask: Mask | None) -> pa.Array:
    if not all(types.is_numeric(each.type) or each.type in (BOOLEAN, VARCHAR) for each in args):
        args, mask = [], validity(list(map(as_array, args)), mask)
    return from_numpy(buckets.reduce(Combiner.COUNT, args, mask).counts, BIGINT)


def _add_counts(groups: Groups, counts: pa.Array) -> pa.Array:
    return from_numpy(groups.reduce(Combiner.COUNT_SUM, [counts], None).words, BIGINT)


def _sum(buckets: Buckets, args: Sequence[Block], mask: Mask | None) -> pa.Array:
    return _totals(buckets, args[0], mask).to_arrow(_total([args[0].type]))


def _totals(buckets: Buckets, values: Block, mask: Mask | None) -> States:
    if types.is_float(values.type):
        return buckets.reduce(Combiner.FLOAT_SUM, [values], mask)
    if values.type == pa.uint64():
        values = cast_array(as_array(values), types.HUGEINT)
    how = Combiner.EXACT_SUM if types.is_decimal(values.type) else Combiner.INTEGER_SUM
    try:
        return buckets.reduce(how, [values], mask)
    except OverflowError:
        raise _overflow(_exact_total(values.type)) from None


def _finish_sum(total: pa.Array, type: pa.DataType) -> pa.Array:
    try:
        if types.is_decimal(type):
            total.validate(full=True)
        return total if total.type == type else total.cast(type)
    except pa.ArrowInvalid:
        raise _overflow(type) from None


def _overflow(type: pa.DataType) -> ExecutionError:
    return ExecutionError(f"Overflow in sum: the total does not fit {type_name(type)}")


def _avg(buckets: Buckets, args: Sequence[Block], mask: Mask | None) -> pa.Array:
    parts = args if types.is_numeric(args[0].type) else means.summands(as_array(args[0]))
    states = [_totals(buckets, each, mask) for each in parts]
    totals = [each.to_arrow(_total([parts[0].type])) for each in states]
    return record([*totals, from_numpy(states[0].counts, BIGINT)])


def _merge_avg(groups: Groups, states: pa.Array) -> pa.Array:
    *totals, counts = states.flatten()
    merged = [_sum(groups, [each], None) for each in totals]
    return record([*merged, _add_counts(groups, counts)])


def _finish_avg(states: pa.Array, type: pa.DataType) -> pa.Array:
    *parts, counts = states.flatten()
    if type != DOUBLE:
        return means.temporal_mean(parts, counts, type)
    (totals,) = parts
    if not types.is_decimal(totals.type):
        quotients = np.frombuffer(pa.allocate_buffer(8 * len(totals)), np.float64)
        with np.errstate(all="ignore"):
            np.divide(to_numpy(totals), to_numpy(counts), quotients)
        return from_numpy(quotients, DOUBLE, validity([totals]))
    # One division of two whole numbers rounds once, so that equal averages come out equal.
    units = cast_array(totals.view(types.HUGEINT), DOUBLE)
    return pc.divide(units, from_numpy(to_numpy(counts) * 10.0**totals.type.scale, DOUBLE))


_COUNT = Aggregator(lambda _: BIGINT, _count, _add_counts, unchanged, takes_views=True)
_SUM = self_merging(_total, _sum, _finish_sum)._replace(takes_views=True, widens=types.is_float)
_AVG = Aggregator(
    _avg_state, _avg, _merge_avg, _finish_avg, takes_views=True, widens=types.is_float
)

FUNCTIONS = (
    AggregateFunction("count", _count_type, fixed(_COUNT), ("count_star",), over_no_rows=0),
    AggregateFunction("regr_count", _pairs_type, fixed(_COUNT), over_no_rows=0),
    AggregateFunction("count_if", _count_if_type, fixed(_SUM), aliases=("countif",)),
    AggregateFunction("sum", _sum_type, fixed(_SUM), unsupported=_cannot_add),
    AggregateFunction("avg", _avg_type, fixed(_AVG), aliases=("mean",), unsupported=_cannot_add),
)
