"""A block as either of its two forms: one array, or views of columns wherever they lie."""

from typing import TypeAlias

import pyarrow as pa

from dfschema.kernels._columns import Columns

Block: TypeAlias = "pa.Array | Columns"


def as_array(block: Block, encoded: bool = False) -> pa.Array:
    return block.stack(None, encoded) if type(block) is Columns else block


def as_columns(block: Block, width: int) -> Columns:
    return block if type(block) is Columns else Columns.of_block(block, width)
