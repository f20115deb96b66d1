from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

_Words: TypeAlias = NDArray[np.int64]

def listed(
    order: _Words, bounds: _Words, columns: int, valid: NDArray[np.bool_] | None
) -> tuple[_Words, _Words]: ...
def distinct(keys: _Words, rows: _Words, bounds: _Words) -> tuple[_Words, _Words]: ...
def nth(keys: _Words, rows: _Words, bounds: _Words, places: _Words) -> _Words: ...
