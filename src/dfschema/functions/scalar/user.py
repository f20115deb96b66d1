"""Scalar functions that users register."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from dfschema import types
from dfschema.errors import ExecutionError, PlanError
from dfschema.functions.scalar.entry import ScalarFunction
from dfschema.functions.signature import Signature
from dfschema.text import printable, quoted
from dfschema.types.arguments import Argument, OfType
from dfschema.types.buffers import Value, to_array
from dfschema.types.coercion import common_type


def user_function(
    name: str,
    function: Callable[..., Any],
    arguments: Sequence[pa.DataType],
    returns: pa.DataType,
    volatile: bool,
) -> ScalarFunction:
    if not callable(function):
        raise PlanError(f"function {quoted(name)} must be callable")
    declared = [*arguments, returns] if isinstance(arguments, list | tuple) else [None]
    if len(declared) < 2 or not all(isinstance(each, pa.DataType) for each in declared):
        raise PlanError(
            f"function {quoted(name)} needs a list of one or more pyarrow types, and one to return"
        )
    *taken, result = map(types.sql_type, declared)
    wrapper = _Wrapper(name, function, Signature(taken, result))
    return ScalarFunction(
        name, wrapper.resolve, wrapper.run, strict=False, fallible=True, volatile=volatile
    )


@dataclass(frozen=True, slots=True)
class _Wrapper:
    name: str
    function: Callable[..., Any]
    signature: Signature

    def resolve(self, args: Sequence[Argument]) -> Signature | None:
        wanted = self.signature.arguments
        return (
            self.signature
            if len(args) == len(wanted) and all(map(_converts, args, wanted))
            else None
        )

    def run(self, args: Sequence[Value], type: pa.DataType) -> Value:
        length = max(len(each) for each in args if isinstance(each, pa.Array))
        try:
            result = self.function(*(to_array(each, length) for each in args))
            if isinstance(result, pa.ChunkedArray):
                result = result.combine_chunks()
            result = (result if isinstance(result, pa.Array) else pa.array(result)).cast(type)
            if len(result) != length:
                raise ValueError(f"it gave {len(result)} values for {length} rows")
        except Exception as error:
            cause = printable(f"{error.__class__.__name__}: {error}", 300)
            raise ExecutionError(f"function {quoted(self.name)} failed: {cause}") from error
        return result


def _converts(arg: Argument, target: pa.DataType) -> bool:
    """Whether `arg` would take the type `target` beside a column of it."""
    if types.is_string(arg.type) and types.is_string(target):
        return True
    try:
        return bool(common_type([OfType(target), arg]) == target)
    except PlanError:
        return False
