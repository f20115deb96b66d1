"""The value of another row: so many away, or at a place in the frame."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pyarrow as pa

from dfschema.functions.signature import Signature, any_one
from dfschema.functions.window.entry import WindowFunction, WindowInput, is_count
from dfschema.kernels.buckets import counts_before
from dfschema.kernels.offsets import with_large_offsets
from dfschema.kernels.windows import Picked, Window
from dfschema.kernels.words import Words
from dfschema.types import BIGINT
from dfschema.types.buffers import Mask, from_numpy, validity


def _shift_type(given: Sequence[pa.DataType]) -> Signature | None:
    if not 1 <= len(given) <= 3 or not all(map(is_count, given[1:2])):
        return None
    return Signature([given[0], BIGINT, given[0]][: len(given)], given[0])


def _nth_value_type(given: Sequence[pa.DataType]) -> Signature | None:
    takes = len(given) == 2 and is_count(given[1])
    return Signature([given[0], BIGINT], given[0]) if takes else None


def _shift(direction: int, window: Window, given: WindowInput) -> Picked:
    values, offsets, default = (*given.args, None, None)[:3]
    assert values is not None
    steps, valid = window.counts(offsets)
    steps = steps * direction
    rows = window.rows + steps
    if given.ignore_nulls and (present := validity([values])) is not None:
        before = counts_before(present)
        nth = np.where(steps > 0, before[1:] + steps - 1, before[:-1] + steps)
        rows = np.where(steps == 0, window.rows, _nth_set(present, nth))
    found = (window.partitions.first <= rows) & (rows < window.partitions.end)
    if default is None:
        found = found if valid is None else found & valid
        return Picked(values, from_numpy(rows, BIGINT, found))
    if default.type != values.type:
        values, default = with_large_offsets(values), with_large_offsets(default)
    rows = np.where(found, rows, window.rows + len(values))
    return Picked(pa.concat_arrays([values, default]), from_numpy(rows, BIGINT, valid))


def _frame_value(window: Window, given: WindowInput, from_end: bool = False) -> Picked:
    values, *nth = given.args
    frames = given.frames()
    starts, stops = frames.starts, frames.stops
    present = validity([values]) if given.ignore_nulls else None
    if present is not None:
        before = counts_before(present)
        starts, stops = before[starts], before[stops]
    places, valid = window.counts(*nth)
    rows = stops - 1 if from_end else starts + places - 1
    found = (starts <= rows) & (rows < stops)
    if present is not None:
        rows = _nth_set(present, rows)
    return Picked(values, from_numpy(rows, BIGINT, found if valid is None else found & valid))


def _nth_set(mask: Mask, nth: Words) -> Words:
    """The row of the `nth` set flag, from zero, or -1 where there is no such flag."""
    rows = np.append(np.flatnonzero(mask), -1)
    return rows[np.clip(nth, -1, len(rows) - 1)]


FUNCTIONS = (
    WindowFunction("lag", _shift_type, partial(_shift, -1), takes_ignore_nulls=True),
    WindowFunction("lead", _shift_type, partial(_shift, 1), takes_ignore_nulls=True),
    WindowFunction("first_value", any_one, _frame_value, takes_ignore_nulls=True),
    WindowFunction(
        "last_value", any_one, partial(_frame_value, from_end=True), takes_ignore_nulls=True
    ),
    WindowFunction("nth_value", _nth_value_type, _frame_value, takes_ignore_nulls=True),
)
