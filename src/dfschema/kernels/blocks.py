"""A block in any of its forms: one array, views of columns wherever they lie, or a matrix."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from dfschema.kernels._columns import Columns


@dataclass(frozen=True, slots=True)
class RowMajor:
    """Floats without NULLs in a row-major matrix. Sums read it in place."""

    values: NDArray[np.floating]
    type: pa.DataType
    columns: Callable[[], Columns]
    """Transposes it, for any other kernel."""

    def __len__(self) -> int:
        return int(self.values.shape[1])


Block: TypeAlias = "pa.Array | Columns | RowMajor"


def as_array(block: Block, encoded: bool = False) -> pa.Array:
    return block if isinstance(block, pa.Array) else as_columns(block, 0).stack(None, encoded)


def as_columns(block: Block, width: int) -> Columns:
    if type(block) is RowMajor:
        return block.columns()
    return block if type(block) is Columns else Columns.of_block(block, width)
