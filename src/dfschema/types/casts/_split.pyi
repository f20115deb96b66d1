import numpy as np
from numpy.typing import NDArray

def split(
    offsets: NDArray[np.int64], data: NDArray[np.uint8], opener: int, between: int
) -> tuple[NDArray[np.int64], NDArray[np.int64], NDArray[np.uint8], NDArray[np.bool_]]: ...
