"""Between arrays of positions and the runs that plans hold them as."""

import numpy as np
from numpy.typing import NDArray

from dfschema._runs import ColumnList


def runs_of(numbers: NDArray[np.integer]) -> ColumnList:
    return ColumnList.of_numbers(np.asarray(numbers, np.int64))


def numbers_of(listed: ColumnList) -> NDArray[np.int64]:
    return np.frombuffer(listed.numbers(), np.int64)
