"""The entry of a window function."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import pyarrow as pa

from dfschema import types
from dfschema.functions.signature import TypeRule
from dfschema.kernels.buckets import Frames
from dfschema.kernels.windows import Picked, Window


class WindowInput(NamedTuple):
    """What a kernel gets besides the window."""

    args: Sequence[pa.Array]
    frames: Callable[[], Frames]
    ignore_nulls: bool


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


def is_count(type: pa.DataType) -> bool:
    return types.is_integer(type) or types.is_null(type)
