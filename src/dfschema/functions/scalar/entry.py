"""The entry of a scalar function."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import pyarrow as pa

from dfschema.functions.signature import Signature
from dfschema.types.arguments import Argument
from dfschema.types.buffers import Value


@dataclass(frozen=True, slots=True)
class ScalarFunction:
    """An operator or function: its type rule and its kernel."""

    name: str
    resolve: Callable[[Sequence[Argument]], Signature | None] = field(compare=False)
    """The signature for these arguments, or None when it does not take them."""
    kernel: Callable[[Sequence[Value], pa.DataType], Value] = field(compare=False)
    """The result, of the given type, for arguments of the signature's types.

    At least one argument is an array, and a strict function never gets a NULL scalar.
    """
    strict: bool = True
    """Whether any NULL argument gives NULL."""
    fallible: bool = False
    volatile: bool = False
    compares: bool = False
    """Whether only the order of its arguments matters, so that they convert by `comparable`."""
