"""What a type rule may know of an argument. Expression nodes extend these classes."""

from collections.abc import Sequence
from typing import Any

import pyarrow as pa


class Argument:
    __slots__ = ()

    type: pa.DataType


class Constant(Argument):
    """An argument whose value is known while planning."""

    __slots__ = ()

    value: Any
    written: object
    """What it was converted from. None for a bare literal, which adapts to its neighbour's type."""


class Operation(Argument):
    """An argument that is the result of a scalar function or operator."""

    __slots__ = ()

    name: str
    args: Sequence[Argument]


class OfType(Argument):
    """Any value of a type."""

    def __init__(self, type: pa.DataType) -> None:
        self.type = type
