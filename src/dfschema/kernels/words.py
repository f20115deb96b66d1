"""Fixed-width values as integers that compare as SQL compares the values.

Sorting, grouping, joining and partitioning all start from these words, so they share one
equality: the two zeros are one value, and so are all NaNs, which are greater than any number.
"""

from typing import TypeAlias

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from dfschema import types
from dfschema.kernels._reduce import float_keys
from dfschema.types.buffers import rows_equal_to, to_numpy
from dfschema.types.casts.intervals import Intervals
from dfschema.types.casts.temporal import MICROS_PER_DAY
from dfschema.types.casts.units import DAYS_PER_MONTH
from dfschema.types.decimals import fits_a_word

Words: TypeAlias = NDArray[np.int64]

_SIGN = np.int64(-(2**63))


def has_bytes(type: pa.DataType) -> bool:
    """Whether its values compare as strings of bytes, and have no words."""
    is_text = types.is_string(type) or types.is_json(type)
    return is_text or types.is_binary(type) or types.is_nested(type)


def to_words(array: pa.Array) -> list[Words]:
    """One or two words a row, the more significant first. Those of a NULL are arbitrary."""
    type = array.type
    if types.is_float(type):
        # Widening a signalling NaN raises the flag.
        with np.errstate(invalid="ignore"):
            return [float_keys(to_numpy(array).astype(np.float64, copy=False))]
    if types.is_decimal(type):
        low, high = decimal_halves(array)
        return [low] if fits_a_word(type) else [high, low ^ _SIGN]
    if types.is_boolean(type):
        return [rows_equal_to(True, array, len(array)).astype(np.int64)]
    if types.is_interval(type):
        return _interval_words(array)
    if types.is_uuid(type):
        halves = to_numpy(array.storage, ">i8").astype(np.int64) ^ _SIGN
        return [halves[::2], halves[1::2]]
    if types.is_null(type):
        return [np.zeros(len(array), np.int64)]
    values = to_numpy(array)
    if values.dtype == np.uint64:
        return [values.view(np.int64) ^ _SIGN]
    return [values.astype(np.int64, copy=False)]


def decimal_halves(array: pa.Array) -> tuple[Words, Words]:
    """The low and the high 64 bits."""
    halves = to_numpy(array, np.int64)
    return halves[::2], halves[1::2]


def _interval_words(array: pa.Array) -> list[Words]:
    """Its length in days and the time left over. A month is 30 days."""
    months, days, micros = Intervals.of(array)
    whole_days, time = np.divmod(micros, MICROS_PER_DAY)
    return [months * DAYS_PER_MONTH + days + whole_days, time]
