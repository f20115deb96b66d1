"""The entry of a window function."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from dfschema import types
from dfschema.functions.aggregate.entry import Setting
from dfschema.functions.signature import TypeRule
from dfschema.kernels.buckets import Frames
from dfschema.kernels.partition_sort import sort_partitions
from dfschema.kernels.sorting import SortColumn
from dfschema.kernels.windows import Picked, Window


class WindowInput(NamedTuple):
    """What a kernel gets besides the window."""

    args: Sequence[pa.Array]
    frames: Callable[[], Frames]
    ignore_nulls: bool
    settings: Sequence[Any] = ()
    key: Callable[[], pa.Array] | None = None
    """The first ORDER BY key, of the block or of one column."""


@dataclass(frozen=True, slots=True)
class WindowFunction:
    name: str
    resolve: TypeRule
    kernel: Callable[[Window, WindowInput], Picked]
    aliases: tuple[str, ...] = ()
    is_navigation: bool = False
    """Whether it gives its first argument in another row. Such a function takes IGNORE NULLS."""
    reads_frame: bool = False
    is_rank: bool = False
    """Whether it counts up from 1 by earlier rows alone, so that a filter on it is a limit."""
    is_running: bool = False
    """Whether it reads all earlier rows, so that any other frame would mislead."""
    reads_key: bool = False
    """Whether it computes with the ORDER BY key, of which it needs just one."""
    setting: Setting | None = None

    def compute(
        self, window: Window, columns: int, given: WindowInput, keys: Sequence[SortColumn]
    ) -> Picked:
        """Over a block. `window` is that of one column, and `keys` order each partition anew."""
        block = window.repeated(columns)
        if not keys:
            return self.kernel(block, given)
        order, changes = sort_partitions(window.partitions, keys)
        given = given._replace(
            args=[Picked(each, order).gathered() for each in given.args],
            key=Picked(keys[0].array, order).gathered,
        )
        values, rows = self.kernel(Window(block.partitions, lambda: changes), given)
        restored = np.empty_like(order)
        restored[order] = block.rows if rows is None else rows
        return Picked(values, restored)


def is_count(type: pa.DataType) -> bool:
    return types.is_integer(type) or types.is_null(type)
