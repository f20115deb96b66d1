"""What a type rule answers."""

from collections.abc import Sequence
from typing import NamedTuple

import pyarrow as pa


class Signature(NamedTuple):
    """The types that a call's arguments are cast to, and the type of its result."""

    arguments: Sequence[pa.DataType]
    result: pa.DataType
    fallible: bool = False
    """For a function that can fail only on some of the types that it takes."""
