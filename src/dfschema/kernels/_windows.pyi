from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

_Words: TypeAlias = NDArray[np.int64]
_Mask: TypeAlias = NDArray[np.bool_]

def shifted(firsts: _Words, ends: _Words, steps: _Words, present: _Mask | None) -> _Words: ...
def in_frames(
    starts: _Words, stops: _Words, places: _Words, from_end: bool, present: _Mask | None
) -> _Words: ...
def gather(
    values: NDArray[Any], valid: _Mask | None, rows: _Words, into: NDArray[Any]
) -> _Mask: ...
def run_edges(starts: _Mask, ends: bool) -> _Words: ...
def weighted_means(
    values: NDArray[np.float64],
    valid: _Mask | None,
    starts: _Mask,
    alpha: float,
    into: NDArray[np.float64],
) -> _Mask: ...
