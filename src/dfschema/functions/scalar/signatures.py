"""Declares functions whose parameters have fixed types."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import pyarrow as pa

from dfschema import compute as pc
from dfschema import types
from dfschema.functions.signature import Signature
from dfschema.types import DOUBLE, VARCHAR
from dfschema.types.arguments import Argument, OfType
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
    if types.is_list(source) and types.is_list(target):
        return converts(OfType(types.element_type(source)), target.value_type)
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


def element_of(arg: Argument) -> pa.DataType | None:
    """The type of its elements, if it may be passed as a list."""
    if types.is_null(arg.type):
        return arg.type
    return types.element_type(arg.type) if types.is_list(arg.type) else None


def list_of(arg: Argument, element: pa.DataType) -> pa.DataType:
    """The type in which `arg` is a list of `element`: its own, if that spares a cast."""
    is_already = types.is_list(arg.type) and types.element_type(arg.type) == element
    return arg.type if is_already else pa.list_(element)


def on_list(
    *parameters: pa.DataType,
    result: Callable[[pa.DataType], pa.DataType] = pa.list_,
    optional: int = 0,
) -> Callable[[Sequence[Argument]], Signature | None]:
    """Takes a list and then `parameters`. `result` gets the type of the elements."""
    return partial(_on_list, Takes(parameters, VARCHAR, optional), result)


def _on_list(
    rest: Takes, result: Callable[[pa.DataType], pa.DataType], args: Sequence[Argument]
) -> Signature | None:
    element, others = element_of(args[0]) if args else None, rest(args[1:])
    if element is None or others is None:
        return None
    return Signature((list_of(args[0], element), *others.arguments), result(element))


def constant_of(value: Value) -> Any:
    """An argument that the type rule has required to be a constant."""
    return (value[0] if isinstance(value, pa.Array) else value).as_py()
