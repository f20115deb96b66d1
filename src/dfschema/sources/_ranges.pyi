import numpy as np
from numpy.typing import NDArray

def read_ranges(
    descriptor: int, starts: NDArray[np.int64], stops: NDArray[np.int64]
) -> list[memoryview]: ...
