"""NOT and the NULL tests. AND and OR are nodes, because they choose which rows to evaluate."""

from collections.abc import Sequence

import pyarrow as pa

from dfschema import compute as pc
from dfschema.functions.scalar.entry import Notation, ScalarFunction
from dfschema.functions.signature import Signature
from dfschema.types import BOOLEAN
from dfschema.types.arguments import Argument
from dfschema.types.buffers import Value
from dfschema.types.casts import find_conversion


def _condition(args: Sequence[Argument]) -> Signature | None:
    if len(args) != 1 or find_conversion(args[0].type, BOOLEAN) is None:
        return None
    return Signature((BOOLEAN,), BOOLEAN)


def _not(args: Sequence[Value], type: pa.DataType) -> Value:
    return pc.invert(args[0])


def _anything(args: Sequence[Argument]) -> Signature | None:
    return Signature((args[0].type,), BOOLEAN) if len(args) == 1 else None


def _is_null(args: Sequence[Value], type: pa.DataType) -> Value:
    return pc.is_null(args[0])


def _is_not_null(args: Sequence[Value], type: pa.DataType) -> Value:
    return pc.is_valid(args[0])


FUNCTIONS = (
    ScalarFunction("not", _condition, _not, opcode="NOT", notation=Notation("NOT ")),
    ScalarFunction(
        "is_null",
        _anything,
        _is_null,
        opcode="IS_NULL",
        strict=False,
        notation=Notation(after=" IS NULL"),
        negation="is_not_null",
    ),
    ScalarFunction(
        "is_not_null",
        _anything,
        _is_not_null,
        opcode="IS_NOT_NULL",
        strict=False,
        notation=Notation(after=" IS NOT NULL"),
        negation="is_null",
    ),
)
