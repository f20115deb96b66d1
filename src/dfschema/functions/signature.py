"""What a type rule answers."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeAlias

import pyarrow as pa


class Signature(NamedTuple):
    """The types that a call's arguments are cast to, and the type of its result."""

    arguments: Sequence[pa.DataType]
    result: pa.DataType
    fallible: bool = False
    """For a function that can fail only on some of the types that it takes."""


TypeRule: TypeAlias = Callable[[Sequence[pa.DataType]], Signature | None]
"""The signature of an aggregate or a window function, or None when it does not take these types."""


def any_one(given: Sequence[pa.DataType]) -> Signature | None:
    """Takes one argument of any type, and gives that type."""
    return Signature(given, given[0]) if len(given) == 1 else None
