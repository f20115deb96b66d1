"""Runs kernels on arguments that vary by row, where pyarrow takes only a constant."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from dfschema import compute as pc
from dfschema import types
from dfschema.functions.scalar import _text
from dfschema.types.buffers import (
    Rows,
    Value,
    from_mask,
    from_numpy,
    from_text_buffers,
    text_buffers,
    to_array,
    to_numpy,
    validity,
)


def row_count(args: Sequence[Value]) -> int:
    return next(len(each) for each in args if isinstance(each, pa.Array))


def list_rows(args: Sequence[Value]) -> NDArray[np.int64]:
    """For each result of a function that `shares_lists`, the row of its list."""
    rows = row_count(args)
    return np.tile(np.arange(rows), row_count(args[::-1]) // max(rows, 1))


def run_loop(loop: Callable[..., Any], args: Sequence[Value], type: pa.DataType) -> pa.Array:
    """Calls a loop of `_text` on strings and integers. Any NULL argument gives NULL."""
    rows = row_count(args)
    result = loop(*(_operand(each, rows) for each in args))
    valid = validity(args)
    if types.is_string(type):
        offsets, data = result
        return from_text_buffers(offsets, data, type, valid)
    return from_mask(result, valid) if types.is_boolean(type) else from_numpy(result, type, valid)


def _operand(value: Value, rows: int) -> object:
    """A constant is not copied for each row: its one element is read with a stride of zero."""
    array = to_array(value)
    if types.is_integer(array.type):
        return integers(array, rows)
    offsets, data = text_buffers(array)
    return _text.Texts(
        np.broadcast_to(offsets[:-1], rows), np.broadcast_to(offsets[1:], rows), data
    )


def per_setting(
    kernel: Callable[..., pa.Array], args: Sequence[Value], type: pa.DataType
) -> pa.Array:
    """Calls `kernel(array, *constants)` once for each distinct setting of the later arguments.

    A row with a NULL in any argument gives NULL, and its setting is never tried.
    """
    rows = row_count(args)
    subject, settings = to_array(args[0], rows), args[1:]
    valid = validity(args)
    live = np.arange(rows) if valid is None else np.flatnonzero(valid)
    if not len(live):
        return pa.nulls(rows, type)

    def setting_at(row: int) -> list[Any]:
        return [(each[row] if isinstance(each, pa.Array) else each).as_py() for each in settings]

    codes = [
        to_numpy(pc.dictionary_encode(each.take(live)).indices)
        for each in settings
        if isinstance(each, pa.Array)
    ]
    if not codes:
        return kernel(subject, *setting_at(0))
    order = np.lexsort(codes)
    changes = np.flatnonzero(np.diff(np.stack(codes)[:, order]).any(axis=0)) + 1
    grouped = live[order]
    parts = [
        kernel(subject.take(each), *setting_at(each[0])) for each in np.split(grouped, changes)
    ]
    sources = np.zeros(rows, np.int64)
    sources[grouped] = np.arange(len(grouped))
    return pa.concat_arrays(parts).take(from_numpy(sources, types.BIGINT, valid))


def integers(value: Value, rows: int) -> Rows:
    """A NULL reads as zero."""
    return np.broadcast_to(to_numpy(to_array(value).cast(types.BIGINT).fill_null(0)), rows)


def per_row(function: Callable[..., Any], args: Sequence[Value], type: pa.DataType) -> pa.Array:
    """For what only a Python library computes. Any NULL argument gives NULL."""
    rows = row_count(args)
    columns = (e.to_pylist() if isinstance(e, pa.Array) else [e.as_py()] * rows for e in args)
    results = [None if None in row else function(*row) for row in zip(*columns, strict=True)]
    return pa.array(results, type)
