"""What other dialects' functions are made of, beside DuckDB's. SQL cannot name these."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from dfschema import types
from dfschema.errors import ExecutionError, UnsupportedError
from dfschema.functions.scalar.entry import ScalarFunction
from dfschema.functions.scalar.signatures import Takes
from dfschema.functions.signature import Signature
from dfschema.types import DOUBLE, HUGEINT, VARCHAR
from dfschema.types.arguments import Argument
from dfschema.types.buffers import Value, from_numpy, to_array, to_numpy, validity

_EXACT_POWERS = 22


def _unsupported(args: Sequence[Value], type: pa.DataType) -> Value:
    raise UnsupportedError(f"{args[0][0].as_py()} is not supported")


def _invalid(args: Sequence[Value], type: pa.DataType) -> Value:
    raise ExecutionError(args[0][0].as_py())


def _significant(args: Sequence[Value], type: pa.DataType) -> Value:
    """The nearest number of 15 digits, which drops the error of a binary fraction."""
    values, valid = to_numpy(args[0]), validity(args)
    is_long = np.isfinite(values) & (np.abs(values) >= 1e15)
    if (is_long if valid is None else is_long & valid).any():
        raise UnsupportedError("a NUMERIC result of more than 15 whole digits is not supported")
    with np.errstate(all="ignore"):
        places = 14 - np.floor(np.log10(np.abs(values)))
        up, down = 10.0 ** np.maximum(places, 0), 10.0 ** np.maximum(-places, 0)
        rounded = np.rint(values * up / down) * down / up
    kept = np.where(np.abs(places) <= _EXACT_POWERS, rounded, values)
    return from_numpy(kept, type, valid)


def _of_any_scale(args: Sequence[Argument]) -> Signature | None:
    if len(args) != 1:
        return None
    return Signature([pa.decimal128(38, getattr(args[0].type, "scale", 0))], HUGEINT)


def _to_any_scale(args: Sequence[Argument]) -> Signature | None:
    return Signature([HUGEINT, args[1].type], args[1].type) if len(args) == 2 else None


def _same_digits(args: Sequence[Value], type: pa.DataType) -> Value:
    return to_array(args[0]).view(type)


FUNCTIONS = (
    ScalarFunction(
        "unsupported value", Takes((VARCHAR,), types.NULL_TYPE), _unsupported, fallible=True
    ),
    ScalarFunction("invalid argument", Takes((VARCHAR,), types.NULL_TYPE), _invalid, fallible=True),
    ScalarFunction("significant digits", Takes((DOUBLE,), DOUBLE), _significant, fallible=True),
    ScalarFunction("unscaled decimal", _of_any_scale, _same_digits),
    ScalarFunction("rescaled decimal", _to_any_scale, _same_digits, strict=False),
)
