"""Makes the statistics of a column, from figures about it or from its values."""

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import pyarrow as pa

from dfschema import compute as pc
from dfschema import types
from dfschema.sources.protocol import ColumnStatistics
from dfschema.types.buffers import Rows, to_array, to_numpy
from dfschema.types.conform import conform
from dfschema.types.constants import value_of

SAMPLE_ROWS = 8192


def has_range(type: pa.DataType) -> bool:
    return types.is_numeric(type) or types.is_date(type) or types.is_timestamp(type)


def summarised(
    type: pa.DataType,
    rows: int,
    nulls: float,
    bounds: tuple[float, float] | None,
    distinct: float | None,
) -> ColumnStatistics:
    """No column has more distinct values than rows, nor than its range has room for."""
    limits = [] if distinct is None else [distinct]
    if types.is_boolean(type):
        limits.append(2)
    elif bounds and (types.is_integer(type) or types.is_date(type)):
        limits.append(bounds[1] - bounds[0] + 1)
    distinct = float(min(*limits, rows - nulls)) if limits else None
    null_share = nulls / rows if rows else 0.0
    if bounds is None or not all(map(math.isfinite, bounds)):
        return ColumnStatistics(None, None, distinct, null_share)
    return ColumnStatistics(float(bounds[0]), float(bounds[1]), distinct, null_share)


def combined(
    type: pa.DataType, sample: Sequence[tuple[int, ColumnStatistics]], rows: int
) -> ColumnStatistics:
    """The statistics of a column of `rows` rows, from those of some of its pieces."""
    seen = sum(count for count, _ in sample)
    if not seen:
        return ColumnStatistics()
    nulls = sum(count * each.null_share for count, each in sample) * rows / seen
    ends = [end for _, each in sample for end in (each.minimum, each.maximum) if end is not None]
    bounds = (min(ends), max(ends)) if ends else None
    counts = [each.distinct for _, each in sample if each.distinct]
    distinct = None
    if counts:
        # The more often values repeat within a piece, the more they are taken to between pieces.
        unique_share = min(sum(counts) / seen, 1)
        distinct = max(counts) + max(unique_share * rows - max(counts), 0) * unique_share
    return summarised(type, rows, nulls, bounds, distinct)


def measured(column: pa.ChunkedArray) -> ColumnStatistics:
    """Costs one pass for the bounds of a type that has them, and a sample for the rest."""
    type, rows = types.sql_type(column.type), len(column)
    if column.null_count == rows or not types.has_bounds(type):
        return summarised(type, rows, column.null_count, None, None)
    sample = _sample(column, type)
    # An encoded column may keep its NULLs among the values that it refers to.
    nulls = column.null_count if column.type == type else rows * sample.null_count / len(sample)
    bounds = _bounds(column, type) if has_range(type) else None
    return summarised(type, rows, nulls, bounds, distinct_values(sample.drop_null(), rows - nulls))


def _bounds(column: pa.ChunkedArray, type: pa.DataType) -> tuple[float, float] | None:
    if column.type != type:
        column = pa.chunked_array([conform(chunk, type) for chunk in column.chunks], type)
    low, high = (value_of(to_array(each)) for each in pc.min_max(column).values())
    return None if low is None else (low, high)


def _sample(column: pa.ChunkedArray, type: pa.DataType) -> pa.Array:
    """The same rows every time, so that plans repeat. pyarrow's `take` would join the chunks."""
    if len(column) <= SAMPLE_ROWS:
        return pa.concat_arrays([conform(chunk, type) for chunk in column.chunks])
    rows = np.sort(np.random.default_rng(0).choice(len(column), SAMPLE_ROWS, replace=False))
    chunks = column.chunks
    firsts = np.cumsum([0, *map(len, chunks)])
    cuts = pairwise(np.searchsorted(rows, firsts))
    pieces = [
        _take(chunk, rows[start:stop] - first, type)
        for chunk, first, (start, stop) in zip(chunks, firsts, cuts, strict=False)
        if start < stop
    ]
    return pa.concat_arrays(pieces)


def _take(chunk: pa.Array, rows: Rows, type: pa.DataType) -> pa.Array:
    if pa.types.is_dictionary(chunk.type):
        return conform(chunk.take(rows), type)
    # pyarrow cannot take rows from the other encodings.
    return conform(chunk, type).take(rows)


def distinct_values(sample: pa.Array, values: float) -> float | None:
    """Haas and Stokes's estimator: the more values a sample has just once, the more it missed."""
    if not len(sample):
        return None
    counts = to_numpy(pc.value_counts(sample).field("counts"))
    single_share = int(np.count_nonzero(counts == 1)) / len(sample)
    return len(counts) / (1 - single_share * (1 - len(sample) / values))
