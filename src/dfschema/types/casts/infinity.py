"""Infinite dates and timestamps, which are the greatest count of ticks and its negative.

That is how DuckDB stores them, in every unit, so they sort and compare as they are. Code that
computes with ticks finds them with `signs`, and puts them back with `restore`.
"""

from typing import TypeAlias

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from dfschema import compute as pc
from dfschema.types import is_date, is_string, is_timestamp
from dfschema.types.buffers import (
    dtype_of,
    from_mask,
    from_numpy,
    rows_equal_to,
    to_numpy,
    validity,
)

Signs: TypeAlias = NDArray[np.int8]
"""For each row, 1 for infinity, -1 for its negative, and otherwise 0."""


def has_infinity(type: pa.DataType) -> bool:
    return is_date(type) or is_timestamp(type)


def infinite_ticks(type: pa.DataType) -> int:
    return int(2 ** (type.bit_width - 1) - 1)


def signs(array: pa.Array) -> Signs | None:
    """Which rows of an array of any type are infinite dates or timestamps, or None if none is."""
    if not has_infinity(array.type) or not len(array):
        return None
    ticks, limit = to_numpy(array), infinite_ticks(array.type)
    if -limit < ticks.min() and ticks.max() < limit:
        return None
    found: Signs = (ticks == limit).astype(np.int8) - (ticks == -limit)
    if (valid := validity([array])) is not None:
        found *= valid
    return found if found.any() else None


def signs_of_text(texts: pa.Array, spelling: str = "inf(inity)?") -> Signs:
    positive, negative = (
        rows_equal_to(True, pc.match_substring_regex(texts, pattern), len(texts))
        for pattern in (rf"(?i)^\s*{spelling}\s*$", rf"(?i)^\s*-{spelling}\s*$")
    )
    return positive.astype(np.int8) - negative


def restore(array: pa.Array, signs: Signs | None) -> pa.Array:
    """`array` with an infinity wherever `signs` has one, or NULL if its type has none."""
    if signs is None:
        return array
    type = array.type
    if has_infinity(type):
        infinities = from_numpy(signs.astype(dtype_of(type)) * infinite_ticks(type), type)
    elif is_string(type):
        infinities = pc.if_else(from_mask(signs > 0), "infinity", "-infinity").cast(type)
    else:
        infinities = pa.nulls(len(array), type)
    return pc.if_else(from_mask(signs != 0), infinities, array)
