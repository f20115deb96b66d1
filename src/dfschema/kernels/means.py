"""Means of dates, times and intervals, from exact totals."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from dfschema import types
from dfschema.kernels.words import Words, decimal_halves
from dfschema.types import BIGINT, HUGEINT, _decimal, decimals
from dfschema.types.buffers import from_numpy, to_numpy, validity
from dfschema.types.casts.intervals import MAX_INT64, Intervals, truncated
from dfschema.types.casts.temporal import MICROS_PER_DAY
from dfschema.types.casts.units import DAYS_PER_MONTH


def summands(values: pa.Array) -> list[pa.Array]:
    """What is added up: an interval's three parts, or ticks and a count of each infinity."""
    if types.is_interval(values.type):
        parts = list(Intervals.of(values))
    else:
        ticks = to_numpy(values)
        parts = [ticks, 1 * (ticks == MAX_INT64), 1 * (ticks == -MAX_INT64)]
    valid = validity([values])
    return [from_numpy(part, BIGINT, valid) for part in parts]


def temporal_mean(totals: Sequence[pa.Array], counts: pa.Array, type: pa.DataType) -> pa.Array:
    valid = validity(totals)
    rows = np.maximum(to_numpy(counts), 1)
    if not types.is_interval(type):
        ticks, rest = _divided(totals[0], rows)
        future, past = (decimal_halves(each)[0] > 0 for each in totals[1:])
        valid = validity(totals, ~(future & past))
        finite = ticks + (rest > rows // 2)
        return from_numpy(np.select([future, past], [MAX_INT64, -MAX_INT64], finite), type, valid)
    (months, spare_months), (days, spare_days), (micros, _) = (_divided(t, rows) for t in totals)
    # What is left of each part moves to the next finer one.
    extra_days, spare = _divmod(spare_months * DAYS_PER_MONTH, rows)
    whole, rest = np.divmod(MICROS_PER_DAY, rows)
    spare_days = spare_days + spare
    micros = micros + spare_days * whole + truncated(spare_days * rest, rows)
    return Intervals(months, days + extra_days, micros).to_arrow(valid)


def _divided(total: pa.Array, rows: Words) -> tuple[Words, Words]:
    """The quotient toward zero, and the remainder. A mean fits a word, as its values do."""
    divisors = decimals.from_integer(from_numpy(rows, BIGINT), HUGEINT)
    quotient, remainder = (
        decimal_halves(decimals.combine(loop, total, divisors, HUGEINT))[0]
        for loop in (_decimal.quotient, _decimal.remainder)
    )
    return quotient, remainder


def _divmod(values: Words, rows: Words) -> tuple[Words, Words]:
    return truncated(values, rows), np.fmod(values, rows)
