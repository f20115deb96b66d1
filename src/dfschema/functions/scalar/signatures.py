"""Declares functions whose parameters have fixed types."""

from collections.abc import Sequence
from dataclasses import dataclass

import pyarrow as pa

from dfschema import compute as pc
from dfschema import types
from dfschema.functions.signature import Signature
from dfschema.types import DOUBLE, VARCHAR
from dfschema.types.arguments import Argument
from dfschema.types.buffers import Value
from dfschema.types.coercion import adapts_to, is_bare, wider_number


@dataclass(frozen=True, slots=True)
class Takes:
    """Accepts what converts implicitly to `parameters`, the last `optional` of which may be absent.

    VARCHAR stands for Arrow's large strings too, if any argument is one.
    """

    parameters: tuple[pa.DataType, ...]
    result: pa.DataType
    optional: int = 0

    def __call__(self, args: Sequence[Argument]) -> Signature | None:
        if not 0 <= len(self.parameters) - len(args) <= self.optional:
            return None
        if not all(map(converts, args, self.parameters)):
            return None
        text = text_type(args)
        *arguments, result = (
            text if each == VARCHAR else each
            for each in (*self.parameters[: len(args)], self.result)
        )
        return Signature(arguments, result)


def converts(arg: Argument, target: pa.DataType) -> bool:
    """Whether `arg` may be passed as `target` without a CAST."""
    source = arg.type
    if source == target or types.is_null(source):
        return True
    if types.is_string(source):
        return types.is_string(target) or is_bare(arg)
    if types.is_json(source):
        return types.is_string(target)
    if types.is_integer(source) and types.is_integer(target):
        return adapts_to(arg, target) or bool(wider_number(target, source) == target)
    return target == DOUBLE and types.is_numeric(source)


def text_type(args: Sequence[Argument]) -> pa.DataType:
    large = pa.large_string()
    return large if any(each.type == large for each in args) else VARCHAR


def arrow_kernel(function: str, args: Sequence[Value], type: pa.DataType) -> Value:
    """The kernel of a function on which pyarrow and SQL agree."""
    return pc.call_function(function, args)
