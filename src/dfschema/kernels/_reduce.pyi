from collections.abc import Sequence
from enum import IntEnum
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from dfschema.kernels._columns import Columns

_Words: TypeAlias = NDArray[np.int64]
_Mask: TypeAlias = NDArray[np.bool_] | None

class Combiner(IntEnum):
    COUNT = 0
    FLOAT_SUM = 1
    COUNT_SUM = 2
    INTEGER_SUM = 3
    EXACT_SUM = 4
    LEAST = 5
    GREATEST = 6
    SAMPLE_MOMENTS = 7
    MOMENTS = 8
    PRODUCT = 9
    BIT_AND = 10
    BIT_OR = 11
    BIT_XOR = 12
    COMPENSATED_SUM = 13
    SHAPE = 14

def by_group(
    how: Combiner,
    values: Sequence[Columns],
    mask: _Mask,
    numbers: NDArray[np.int32],
    count: int,
    width: int,
) -> tuple[_Words, _Words]: ...
def by_row(
    how: Combiner, values: Sequence[Columns], mask: _Mask, period: int, width: int, length: int
) -> tuple[_Words, _Words]: ...
def by_range(
    how: Combiner,
    values: Sequence[Columns],
    mask: _Mask,
    starts: _Words,
    stops: _Words,
    are_frames: bool,
    width: int,
    length: int,
) -> tuple[_Words, _Words]: ...
def float_keys(values: NDArray[np.float64]) -> _Words: ...
def matrix_totals(
    matrix: NDArray[np.floating], period: int
) -> tuple[NDArray[np.int64], NDArray[np.int64]] | None: ...
