"""The value of another row: so many away, or at a place in the frame."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pyarrow as pa

from dfschema.functions.signature import Signature, TypeRule, any_one
from dfschema.functions.window.entry import WindowFunction, WindowInput, is_count
from dfschema.kernels import _windows
from dfschema.kernels.offsets import with_large_offsets
from dfschema.kernels.windows import Picked, Window
from dfschema.kernels.words import Words
from dfschema.types import BIGINT
from dfschema.types.buffers import Mask, validity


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
    steps, valid = window.counts(offsets, direction)
    present = validity([values]) if given.ignore_nulls else None
    rows = _windows.shifted(window.partitions.first, window.partitions.end, steps, present)
    return with_default(values, rows, default, valid)


def with_default(
    values: pa.Array, rows: Words, default: "pa.Array | None", valid: Mask | None
) -> Picked:
    """The `rows` of `values`, or where there is none the row's own default."""
    if default is not None:
        if default.type != values.type:
            values, default = with_large_offsets(values), with_large_offsets(default)
        np.add(np.arange(len(rows)), len(values), out=rows, where=rows < 0)
        values = pa.concat_arrays([values, default])
    return Picked(values, _only(valid, rows))


def _frame_value(window: Window, given: WindowInput, from_end: bool = False) -> Picked:
    values, *nth = given.args
    frames = given.frames()
    places, valid = window.counts(nth[0] if nth else None)
    present = validity([values]) if given.ignore_nulls else None
    rows = _windows.in_frames(frames.starts, frames.stops, places, from_end, present)
    return Picked(values, _only(valid, rows))


def _only(valid: Mask | None, rows: Words) -> Words:
    return rows if valid is None else np.where(valid, rows, -1)


def _of_frame(name: str, resolve: TypeRule, from_end: bool = False) -> WindowFunction:
    kernel = partial(_frame_value, from_end=from_end)
    return WindowFunction(name, resolve, kernel, is_navigation=True, reads_frame=True)


FUNCTIONS = (
    WindowFunction("lag", _shift_type, partial(_shift, -1), is_navigation=True),
    WindowFunction("lead", _shift_type, partial(_shift, 1), is_navigation=True),
    _of_frame("first_value", any_one),
    _of_frame("last_value", any_one, from_end=True),
    _of_frame("nth_value", _nth_value_type),
)
