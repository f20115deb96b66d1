from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

class Damaged(ValueError): ...

def has_bit_packed_levels(chunk: bytes) -> bool: ...
def decode(
    extents: Sequence[tuple[int, pa.Buffer]],
    chunks: NDArray[Any],
    windows: Sequence[range],
    optional: NDArray[np.bool_],
    physical: int,
    stored_size: int,
    size: int,
    picks: NDArray[np.int64] | None = None,
) -> tuple[pa.Buffer | None, pa.Buffer, pa.Array | None]: ...
