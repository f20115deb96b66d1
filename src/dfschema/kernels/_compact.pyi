from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

_Bytes: TypeAlias = NDArray[np.uint8]

def compact(values: _Bytes, width: int, bitmap: _Bytes, kept: _Bytes) -> None: ...
