"""Exact decimal arithmetic and conversions. A result that does not fit its type is NULL.

pyarrow's own kernels choose their result's precision, refuse more than 38 digits of it, and
convert 0.35 to 0.35000000000000003.
"""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from dfschema.types import HUGEINT, INTEGER_RANGES, _decimal, decimal_shape, is_decimal, is_whole
from dfschema.types.buffers import (
    Mask,
    Value,
    dtype_of,
    from_mask,
    from_numpy,
    to_array,
    to_numpy,
    validity,
)

DIGITS_IN_A_WORD = 18

Words: TypeAlias = NDArray[np.int64]
Loop: TypeAlias = Callable[[Words, Words, int, Words, Mask], bool]


def words(value: Value) -> Words:
    """The low and the high word of each value in turn."""
    return to_numpy(to_array(value), np.int64)


def allocate(rows: int) -> tuple[Words, Mask]:
    """Room for a loop's results. Arrow's pool reuses pages that malloc would fault in afresh."""
    return np.frombuffer(pa.allocate_buffer(16 * rows), np.int64), np.empty(rows, np.bool_)


def combine(loop: Loop, left: Value, right: Value, type: pa.DataType) -> pa.Array:
    """Applies a loop to unscaled values. One operand may be a scalar that is not NULL."""
    out, ok = allocate(len(left if isinstance(left, pa.Array) else right))
    all_ok = loop(words(left), words(right), type.precision, out, ok)
    return from_numpy(out, type, validity((left, right), None if all_ok else ok))


def fits_a_word(type: pa.DataType) -> bool:
    return is_decimal(type) and bool(type.precision <= DIGITS_IN_A_WORD)


def compare(test: np.ufunc, left: Value, right: Value) -> Value:
    """Compares values of a type that `fits_a_word`, whose low words alone decide."""
    results = test(words(left)[::2], words(right)[::2])
    scalars = [each for each in (left, right) if isinstance(each, pa.Scalar)]
    if all(each.is_valid for each in scalars):
        array = from_mask(results, validity((left, right)))
    else:
        array = pa.nulls(len(results), pa.bool_())
    return array[0] if len(scalars) == 2 else array


def rescale(array: pa.Array, type: pa.DataType) -> pa.Array:
    shift = type.scale - array.type.scale
    if not shift and type.precision >= array.type.precision:
        return array.view(type)
    out, ok = allocate(len(array))
    all_ok = _decimal.rescale(words(array), shift, type.precision, out, ok)
    return from_numpy(out, type, validity([array], None if all_ok else ok))


def from_integer(array: pa.Array, type: pa.DataType) -> pa.Array:
    values = to_numpy(array)
    out, _ = allocate(len(array))
    out[0::2] = values
    out[1::2] = out[0::2] >> 63 if values.dtype.kind == "i" else 0
    digits, _ = decimal_shape(array.type)
    return rescale(from_numpy(out, pa.decimal128(digits, 0), validity([array])), type)


def to_integer(array: pa.Array, type: pa.DataType) -> pa.Array:
    whole = words(rescale(array, HUGEINT))
    low, high = whole[0::2], whole[1::2]
    values = INTEGER_RANGES[type.id]
    if values.start:
        ok = (high == low >> 63) & (low >= values.start) & (low <= values[-1])
    else:
        ok = (high == 0) & (low.view(np.uint64) <= values[-1])
    return from_numpy(low.astype(dtype_of(type)), type, validity([array], ok))


def from_float(array: pa.Array, type: pa.DataType) -> pa.Array:
    out, ok = allocate(len(array))
    values = to_numpy(array.cast(pa.float64()))
    if is_whole(type):  # As to any integer, halves go to even.
        with np.errstate(invalid="ignore"):
            values = np.rint(values)
    all_ok = _decimal.from_double(values, type.scale, type.precision, out, ok)
    return from_numpy(out, type, validity([array], None if all_ok else ok))


def to_float(array: pa.Array, type: pa.DataType) -> pa.Array:
    out = np.empty(len(array), dtype_of(type))
    _decimal.to_real(words(array), array.type.scale, out)
    return from_numpy(out, type, validity([array]))
