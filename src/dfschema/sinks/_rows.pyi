from collections.abc import Sequence

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from dfschema.kernels._columns import Columns

NEVER: int
IF_NEEDED: int
ALWAYS: int
AS_JSON: int

class RowFormat:
    def __init__(
        self,
        prefixes: list[bytes],
        ending: bytes,
        is_json: bool,
        specials: bytes = b"",
        markers: Sequence[bytes] = (),
    ) -> None: ...
    def printed(self, columns: Columns, quotings: NDArray[np.uint8]) -> tuple[pa.Buffer, bool]: ...
