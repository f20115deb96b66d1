"""Scalar functions that users register."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from dfschema import types
from dfschema.errors import ExecutionError, PlanError, UnsupportedError
from dfschema.functions.scalar.entry import SHADOWING, ScalarFunction
from dfschema.functions.scalar.registry import FUNCTIONS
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
    if not all(isinstance(each, pa.DataType) for each in declared):
        raise PlanError(f"function {quoted(name)} needs a list of pyarrow types, and one to return")
    *taken, result = map(types.sql_type, declared)
    wrapper = _Wrapper(name, function, Signature(taken, result))
    # Rules know built-in functions by their names, and must not take this for one.
    name = SHADOWING + name if name in FUNCTIONS else name
    return ScalarFunction(
        name, wrapper.resolve, wrapper.run, strict=False, fallible=True, volatile=volatile
    )


def declared_function(
    name: str, arguments: Sequence[pa.DataType], returns: pa.DataType
) -> ScalarFunction:
    """One that only another engine has."""
    return user_function(name, _elsewhere, arguments, returns, volatile=False)


def _elsewhere() -> None:
    """Stands for the Python function of one that is only declared."""


def is_declared(function: ScalarFunction) -> bool:
    return is_registered(function) and function.resolve.__self__.function is _elsewhere  # type: ignore[attr-defined]


def with_overload(
    earlier: Sequence[ScalarFunction], new: ScalarFunction
) -> tuple[ScalarFunction, ...]:
    """It takes the place of one with the same arguments."""
    return new, *(each for each in earlier if _declared(each) != _declared(new))


def best_overload(overloads: Sequence[ScalarFunction], args: Sequence[Argument]) -> ScalarFunction:
    """The overload that takes `args` with the fewest and smallest conversions."""

    def distance(function: ScalarFunction) -> tuple[int, int]:
        pairs = [(arg.type, type) for arg, type in zip(args, _declared(function), strict=True)]
        kinds = sum(types.is_integer(own) != types.is_integer(type) for own, type in pairs)
        return kinds, sum(own != type for own, type in pairs)

    return min((e for e in overloads if e.resolve(args)), key=distance, default=overloads[0])


def _declared(function: ScalarFunction) -> list[pa.DataType]:
    return list(function.resolve.__self__.signature.arguments)  # type: ignore[attr-defined]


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
        if self.function is _elsewhere:
            raise UnsupportedError(
                f"function {quoted(self.name)} is only declared, so it cannot run here"
            )
        length = max((len(each) for each in args if isinstance(each, pa.Array)), default=1)
        try:
            if self.signature.arguments:
                result = self.function(*(to_array(each, length) for each in args))
            else:
                result = pa.array([self.function() for _ in range(length)])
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
    if types.is_foreign(arg.type) or (types.is_string(arg.type) and types.is_string(target)):
        return True
    try:
        return bool(common_type([OfType(target), arg]) == target)
    except PlanError:
        return False


def is_registered(function: ScalarFunction) -> bool:
    return isinstance(getattr(function.resolve, "__self__", None), _Wrapper)
