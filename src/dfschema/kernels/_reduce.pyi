from enum import IntEnum
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

_Words: TypeAlias = NDArray[np.int64]
_Numbers: TypeAlias = NDArray[np.int32]
_Mask: TypeAlias = NDArray[np.bool_]

class Combiner(IntEnum):
    FLOAT_SUM = 0
    COUNT_SUM = 1
    INTEGER_SUM = 2
    EXACT_SUM = 3
    LEAST = 4
    GREATEST = 5
    LEAST_FLOAT = 6
    GREATEST_FLOAT = 7
    SAMPLE_MOMENTS = 8
    MOMENTS = 9

def by_group(
    how: Combiner,
    values: _Words,
    valid: _Mask | None,
    numbers: _Numbers,
    count: int,
    columns: int = 1,
    shared: bool = False,
    paired: NDArray[np.float64] | None = None,
) -> tuple[_Words, _Mask]: ...
def by_run(
    how: Combiner,
    values: _Words,
    valid: _Mask | None,
    bounds: _Words,
    columns: int = 1,
    paired: NDArray[np.float64] | None = None,
) -> tuple[_Words, _Mask]: ...
def by_frame(
    how: Combiner,
    values: _Words,
    valid: _Mask | None,
    starts: _Words,
    stops: _Words,
    columns: int = 1,
    paired: NDArray[np.float64] | None = None,
) -> tuple[_Words, _Mask]: ...
def count_by_group(
    valid: _Mask | None, numbers: _Numbers, count: int, columns: int, shared: bool
) -> _Words: ...
def count_by_run(valid: _Mask, bounds: _Words, columns: int) -> _Words: ...
def float_keys(bits: _Words) -> _Words: ...
