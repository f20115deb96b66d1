"""Timestamps from text in a given format."""

import re
from collections.abc import Sequence

import pyarrow as pa

from dfschema import compute as pc
from dfschema import types
from dfschema.errors import ExecutionError
from dfschema.functions.scalar.date_formats import checked_pieces, pieces
from dfschema.functions.scalar.entry import ScalarFunction
from dfschema.functions.scalar.overloads import TIMESTAMP_NS, TIMESTAMPTZ_NS
from dfschema.functions.signature import Signature
from dfschema.types import TIMESTAMP, TIMESTAMPTZ, VARCHAR
from dfschema.types.arguments import Argument
from dfschema.types.buffers import (
    Value,
    rows_equal_to,
    to_array,
    validity,
)
from dfschema.types.casts import formatted, infinity, value_text

_UNSUPPORTED = ("%G", "%U", "%V", "%W", "%u", "%w", "%Z")


def _timestamp_of_format(args: Sequence[Argument]) -> Signature | None:
    if len(args) != 2 or not all(types.is_string(e.type) or types.is_null(e.type) for e in args):
        return None
    format = checked_pieces("strptime", args[1], _UNSUPPORTED)
    naive, zoned = (TIMESTAMP_NS, TIMESTAMPTZ_NS) if "%n" in format else (TIMESTAMP, TIMESTAMPTZ)
    return Signature((VARCHAR, VARCHAR), zoned if "%z" in format else naive)


def _try_strptime(args: Sequence[Value], type: pa.DataType) -> Value:
    texts = to_array(args[0])
    format = "".join(pieces(to_array(args[1])[0].as_py()))
    template = r"\s+".join(map(re.escape, re.split(r"\s+", format))).replace(r"%\-", "%-")
    parsed = formatted.to_timestamp(texts, formatted.pattern_of(rf"\s*{template}\s*"), type)
    return _with_special_values(texts, parsed)


def _with_special_values(texts: pa.Array, parsed: pa.Array) -> pa.Array:
    """`epoch` and the infinities match any format."""
    if parsed.null_count == texts.null_count:
        return parsed
    is_epoch = pc.match_substring_regex(texts, r"(?i)^\s*epoch\s*$")
    parsed = pc.if_else(is_epoch, pa.scalar(0, parsed.type), parsed)
    return infinity.restore(parsed, infinity.signs_of_text(texts, "infinity"))


def _strptime(args: Sequence[Value], type: pa.DataType) -> Value:
    texts, result = to_array(args[0]), _try_strptime(args, type)
    lost = validity([texts], rows_equal_to(True, result.is_null(), len(result)))
    if lost is not None and lost.any():
        text, format = value_text(texts[int(lost.argmax())]), value_text(to_array(args[1])[0])
        raise ExecutionError(f"{text} is not a timestamp in the format {format}")
    return result


FUNCTIONS = (
    ScalarFunction("strptime", _timestamp_of_format, _strptime, fallible=True),
    ScalarFunction("try_strptime", _timestamp_of_format, _try_strptime, fallible=True),
)
