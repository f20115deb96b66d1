"""Lists of evenly spaced integers or timestamps."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pyarrow as pa

from dfschema import types
from dfschema.errors import ExecutionError
from dfschema.functions.scalar import date_arithmetic
from dfschema.functions.scalar.entry import ScalarFunction
from dfschema.functions.scalar.loops import integers, row_count
from dfschema.functions.scalar.overloads import Overload, Overloads
from dfschema.functions.scalar.signatures import Takes
from dfschema.functions.signature import Signature
from dfschema.types import BIGINT, INTERVAL, TIMESTAMP, TIMESTAMPTZ
from dfschema.types.arguments import Argument
from dfschema.types.buffers import Mask, Rows, Value, from_numpy, to_array, to_numpy, validity
from dfschema.types.casts import infinity
from dfschema.types.casts.intervals import Intervals
from dfschema.types.casts.temporal import MICROS_PER_DAY
from dfschema.types.nested import ELEMENT_LIMIT, cells, make_lists, take

_MOST_MONTHLY_STEPS = 100_000


def _bounds(args: Sequence[Argument]) -> Signature | None:
    if (whole := Takes((BIGINT,) * 3, pa.list_(BIGINT), optional=2)(args)) is not None:
        return whole
    is_zoned = any(getattr(each.type, "tz", None) for each in args)
    instant = TIMESTAMPTZ if is_zoned else TIMESTAMP
    forms = (instant, instant, INTERVAL)
    form = Overload(forms, pa.list_(instant), _series)
    return Overloads("range", form).resolve(args)


def _series(includes_end: bool, args: Sequence[Value], type: pa.DataType) -> Value:
    rows, valid = row_count(args), validity(args, np.ones(row_count(args), np.bool_))
    assert valid is not None
    if not types.is_interval(args[-1].type):
        given = [integers(each, rows) for each in args]
        first, end, *rest = given if given[1:] else [np.zeros(rows, np.int64), *given]
        steps = rest[0] if rest else np.ones(rows, np.int64)
        return _evenly(first, end, steps * valid, includes_end, valid, type)
    arrays = [to_array(each, rows) for each in args]
    if any(infinity.signs(each) is not None for each in arrays[:2]):
        raise ExecutionError("A series cannot begin or end at infinity")
    first, end = map(to_numpy, arrays[:2])
    parts = np.stack(Intervals.of(arrays[2])) * valid
    if ((parts > 0).any(axis=0) & (parts < 0).any(axis=0)).any():
        raise ExecutionError("The step of a series cannot have parts of both signs")
    months, days, micros = parts
    if not months.any():
        return _evenly(first, end, days * MICROS_PER_DAY + micros, includes_end, valid, type)
    return _stepwise(arrays, np.sign(parts.sum(axis=0)), includes_end, valid, type)


def _evenly(
    first: Rows, end: Rows, steps: Rows, includes_end: bool, valid: Mask, type: pa.DataType
) -> pa.Array:
    low, high = np.where(steps > 0, first, end), np.where(steps > 0, end, first)
    # The gap may need all 64 bits.
    gaps = (high - low).view(np.uint64) - np.uint64(not includes_end)
    counts = gaps // np.maximum(np.abs(steps).view(np.uint64), 1)
    has_any = (steps != 0) & ((low <= high) if includes_end else (low < high))
    sizes = (np.minimum(counts, ELEMENT_LIMIT).astype(np.int64) + 1) * has_any
    owners, places = cells(sizes)
    values = from_numpy(first[owners] + places * steps[owners], type.value_type)
    return make_lists(sizes, values, valid, type)


def _stepwise(
    arrays: list[pa.Array], signs: Rows, includes_end: bool, valid: Mask, type: pa.DataType
) -> pa.Array:
    """A month is added to the last value, so a series that meets February stays on the 28th."""
    current, end, steps = arrays[0], to_numpy(arrays[1]), arrays[2]
    rows, owners, values = np.arange(len(end)), [], []
    for _ in range(_MOST_MONTHLY_STEPS):
        ahead = np.sign(end[rows] / 2 - to_numpy(current) / 2) * signs[rows]
        is_at_end = (to_numpy(current) == end[rows]) & (signs[rows] != 0)
        kept = np.flatnonzero((ahead > 0) | (is_at_end & includes_end))
        rows, current = rows[kept], take(current, kept)
        owners.append(rows)
        values.append(current)
        if not len(rows):
            order = np.argsort(owned := np.concatenate(owners), kind="stable")
            sizes = np.bincount(owned, minlength=len(end))
            return make_lists(sizes, take(pa.concat_arrays(values), order), valid, type)
        current = date_arithmetic.ADD.run([current, take(steps, rows)], type.value_type)
    raise ExecutionError(f"A series by months cannot have over {_MOST_MONTHLY_STEPS:,} values")


FUNCTIONS = (
    ScalarFunction("range", _bounds, partial(_series, False), fallible=True, is_keyword=True),
    ScalarFunction("generate_series", _bounds, partial(_series, True), fallible=True),
)
