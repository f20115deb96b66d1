"""Functions that take values of any type: greatest, least, typeof and error."""

from collections.abc import Sequence
from functools import partial

import pyarrow as pa

from dfschema import compute as pc
from dfschema import types
from dfschema.errors import ExecutionError, UnsupportedError
from dfschema.functions.aggregate.registry import AGGREGATES
from dfschema.functions.scalar import comparison
from dfschema.functions.scalar.entry import ScalarFunction
from dfschema.functions.scalar.loops import row_count
from dfschema.functions.scalar.signatures import Takes
from dfschema.functions.signature import Signature
from dfschema.kernels.buckets import Groups
from dfschema.text import printable
from dfschema.types import BOOLEAN, VARCHAR, type_name
from dfschema.types.arguments import Argument
from dfschema.types.buffers import Value, stored, to_array
from dfschema.types.casts import cast_array
from dfschema.types.coercion import common_type

_COMPARISONS = {each.name: each for each in comparison.FUNCTIONS}


def _comparable(args: Sequence[Argument]) -> Signature | None:
    if not args:
        return None
    type = common_type(args)
    if not types.is_ordered(type):
        raise UnsupportedError(f"greatest and least are not supported on {type_name(type)}")
    return Signature([type] * len(args), type)


def _extreme(beats: str, args: Sequence[Value], type: pa.DataType) -> Value:
    """Skips NULLs. pyarrow's own kernels would skip NaN too."""
    if types.is_null(type):
        return args[0]
    if types.is_nested(type):
        rows = row_count(args)
        values = pa.concat_arrays([to_array(each, rows) for each in args])
        kernel = AGGREGATES["max" if beats == ">" else "min"].kernel()
        return kernel.compute(Groups.by_row(rows, len(args)), [values], None, type)
    best, *others = map(stored, args)
    for each in others:
        beaten = _COMPARISONS[beats].kernel((_length(each), _length(best)), BOOLEAN)
        best = pc.if_else(pc.coalesce(beaten, pc.is_null(best)), each, best)
    return type.wrap_array(best) if isinstance(type, pa.BaseExtensionType) else best


def _length(value: Value) -> Value:
    """Intervals compare by their lengths."""
    if not types.is_interval(value.type):
        return value
    lengths = cast_array(to_array(value), types.DURATION)
    return lengths if isinstance(value, pa.Array) else lengths[0]


def _nameable(args: Sequence[Argument]) -> Signature | None:
    if len(args) != 1:
        return None
    if types.is_opaque(type := args[0].type):
        raise UnsupportedError(f"typeof is not supported on {type_name(type)}")
    return Signature((type,), VARCHAR)


def _typeof(args: Sequence[Value], type: pa.DataType) -> Value:
    given = args[0].type
    return pa.scalar(types.declared_name(given), type)


def _error(args: Sequence[Value], type: pa.DataType) -> Value:
    if messages := args[0].drop_null():
        raise ExecutionError(printable(messages[0].as_py(), 500))
    return pa.nulls(len(args[0]))


FUNCTIONS = (
    ScalarFunction("error", Takes((VARCHAR,), types.NULL_TYPE), _error, fallible=True),
    ScalarFunction("greatest", _comparable, partial(_extreme, ">"), strict=False),
    ScalarFunction("least", _comparable, partial(_extreme, "<"), strict=False),
    ScalarFunction("typeof", _nameable, _typeof, strict=False),
)
