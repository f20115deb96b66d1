"""Conversions among booleans, integers and floats."""

import numpy as np
import pyarrow as pa

from dfschema.types import INTEGER_RANGES, decimals, is_decimal
from dfschema.types.buffers import dtype_of, from_mask, from_numpy, to_numpy, validity


def integer_to_integer(array: pa.Array, type: pa.DataType) -> pa.Array:
    source, target = INTEGER_RANGES[array.type.id], INTEGER_RANGES[type.id]
    if target.start <= source.start and source.stop <= target.stop:
        return array.cast(type, safe=False)
    values = to_numpy(array)
    ok = (values >= target.start) & (values < target.stop)
    return from_numpy(values.astype(dtype_of(type)), type, validity([array], ok))


def float_to_integer(array: pa.Array, type: pa.DataType) -> pa.Array:
    """Rounds halves to even."""
    target = INTEGER_RANGES[type.id]
    with np.errstate(invalid="ignore"):
        rounded = np.rint(to_numpy(array))
        # Both bounds are powers of two, so floats hold them exactly.
        ok = (rounded >= float(target.start)) & (rounded < float(target.stop))
        return from_numpy(rounded.astype(dtype_of(type)), type, validity([array], ok))


def float_to_float(array: pa.Array, type: pa.DataType) -> pa.Array:
    result = array.cast(type, safe=False)
    if type.bit_width > array.type.bit_width:
        return result
    values = to_numpy(result)
    return from_numpy(
        values, type, validity([array], np.isinf(values) == np.isinf(to_numpy(array)))
    )


def to_boolean(array: pa.Array, type: pa.DataType) -> pa.Array:
    if not is_decimal(array.type):
        return array.cast(type)
    words = decimals.words(array)
    return from_mask((words[0::2] | words[1::2]) != 0, validity([array]))


def from_boolean(array: pa.Array, type: pa.DataType) -> pa.Array:
    if is_decimal(type):
        return decimals.from_integer(array.cast(pa.int8()), type)
    return array.cast(type)
