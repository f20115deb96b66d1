"""The entry of a scalar function."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import pyarrow as pa

from dfschema.functions.signature import Signature
from dfschema.types.arguments import Argument
from dfschema.types.buffers import Value

SHADOWING = "user."
"""Starts the name of a registered function that shadows a built-in one. It is never printed."""


class Notation(NamedTuple):
    """How an operator is printed: the text before, between and after its operands."""

    before: str = ""
    between: str = ""
    after: str = ""
    between_in_names: str = ""
    """Where the name of an output differs from a plan."""
    form: str = ""
    """Or the whole of it, with a field for each operand."""


def infix(symbol: str, in_names: str = "") -> Notation:
    return Notation(between=f" {symbol} ", between_in_names=f" {in_names or symbol} ")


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
    repeats_constants: bool = True
    """Whether its work may grow as a constant's size times the rows, so batches must shrink."""
    shares_lists: bool = False
    """Whether its first argument may be the lists of one column, for a second that is a block."""
    compares: bool = False
    """Whether only the order of its arguments matters, so that they convert by `comparable`."""
    aliases: tuple[str, ...] = ()
    """Other names. A call keeps the one that it was written with."""
    nested_forms: tuple[str, ...] = ()
    """The functions that it stands for if an argument is nested. The first that takes them wins."""
    opcode: str = ""
    """The `Op` of a vector program that gives what the kernel does, for plain numbers."""
    notation: Notation | None = None
    """For an operator."""
    form: str | None = None
    """For a defined function, its spelling, which tells it from another of its name."""
    is_keyword: bool = False
    """Whether an output's name has it in quotes."""
    negation: str | None = None
    """The function that gives NOT of this one's result."""
    mirror: str | None = None
    """For the six comparisons, the one that gives the same result with the operands swapped."""
