from enum import IntEnum
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

_Words: TypeAlias = NDArray[np.int64]
_Mask: TypeAlias = NDArray[np.bool_]

class Combiner(IntEnum):
    FLOAT_SUM = 0
    EXACT_SUM = 1
    LEAST = 2
    MOMENTS = 3

def by_group(
    how: Combiner, states: _Words, valid: _Mask | None, groups: NDArray[np.int32], count: int
) -> tuple[_Words, _Mask]: ...
def by_frame(
    how: Combiner, states: _Words, valid: _Mask | None, starts: _Words, stops: _Words
) -> tuple[_Words, _Mask]: ...
