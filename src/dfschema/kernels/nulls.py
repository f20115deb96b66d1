"""Drops the rows that have a NULL."""

from collections.abc import Sequence
from functools import reduce

import numpy as np
import pyarrow as pa

from dfschema import compute as pc
from dfschema.kernels._compact import compact
from dfschema.types import is_numeric, is_temporal
from dfschema.types.buffers import to_numpy


def complete_rows(tested: Sequence[pa.Array], others: Sequence[pa.Array]) -> list[pa.Array]:
    """Both, at the rows where none of `tested` is NULL. `others` have no NULLs."""
    valid = pa.concat_arrays([reduce(pc.and_, map(pc.is_valid, tested))])
    count = valid.true_count

    def filtered(array: pa.Array) -> pa.Array:
        if not (is_numeric(array.type) or is_temporal(array.type)):
            return array.filter(valid)
        width = array.type.byte_width
        kept = pa.allocate_buffer(count * width)
        bitmap = np.frombuffer(valid.buffers()[1], np.uint8)
        compact(to_numpy(array, np.uint8), width, bitmap, np.frombuffer(kept, np.uint8))
        return pa.Array.from_buffers(array.type, count, [None, kept])

    return [filtered(each) for each in (*tested, *others)]
