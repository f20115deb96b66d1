from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

_Data: TypeAlias = bytes | memoryview

SLACK: int
COLUMN: np.dtype[np.void]
FORMS: tuple[str, ...]

SKIPPED: int
OPEN: int
INTEGERS: int
DOUBLES: int
TRUTHS: int
TEXTS: int
MIXED: int
NO_FAULT: int
STRAY_QUOTE: int
RAGGED_ROW: int

def end_of_rows(text: _Data, dialect: Any) -> int: ...
def row_starts(data: _Data, dialect: Any) -> list[int]: ...
def split_row(
    data: _Data, dialect: Any, start: int, most: int
) -> tuple[int, int, list[str], bytes, int, int] | None: ...
def read_cells(
    data: _Data,
    dialect: Any,
    columns: NDArray[np.void],
    null_values: Sequence[bytes],
    markers: Sequence[bytes],
) -> tuple[int, NDArray[np.uint64], pa.Buffer, int, int]: ...
def texts(
    data: _Data, dialect: Any, cells: NDArray[np.uint64], places: NDArray[np.int64], rows: int
) -> tuple[pa.Array, NDArray[np.uint8]]: ...
