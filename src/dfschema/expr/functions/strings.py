"""Functions of strings."""

from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc

from dfschema.expr.nodes import Expr, ScalarFunction, Signature, Value
from dfschema.expr.types import BLOB, VARCHAR, is_binary


def _concatenation(args: Sequence[Expr]) -> Signature | None:
    """Two blobs give a blob. Anything else is joined as text."""
    if len(args) != 2:
        return None
    left, right = args[0].type, args[1].type
    if is_binary(left) and is_binary(right):
        type = pa.large_binary() if pa.large_binary() in (left, right) else BLOB
    else:
        type = pa.large_string() if pa.large_string() in (left, right) else VARCHAR
    return Signature((type, type), type)


def _concatenate(args: Sequence[Value], type: pa.DataType) -> Value:
    return pc.binary_join_element_wise(*args, pa.scalar("", type))


FUNCTIONS = (ScalarFunction("||", _concatenation, _concatenate),)
