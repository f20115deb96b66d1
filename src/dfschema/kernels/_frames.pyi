from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

_Words: TypeAlias = NDArray[np.int64]
_Mask: TypeAlias = NDArray[np.bool_]

def widest(starts: _Words, stops: _Words, length: int) -> int: ...
def nth(
    starts: _Words, stops: _Words, keys: _Words, valid: _Mask | None, places: _Words
) -> _Words: ...
def count_before(starts: _Words, stops: _Words, places: _Words, limits: _Words) -> _Words: ...
def tally(
    starts: _Words, stops: _Words, codes: _Words, most: int
) -> tuple[_Words, NDArray[np.float64], _Words]: ...
