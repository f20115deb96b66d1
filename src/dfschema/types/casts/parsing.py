"""Conversions from strings."""

import numpy as np
import pyarrow as pa

from dfschema import compute as pc
from dfschema.errors import ExecutionError
from dfschema.text import printable
from dfschema.types import HUGEINT, decimals
from dfschema.types.buffers import (
    Mask,
    from_mask,
    from_numpy,
    from_text_buffers,
    rows_equal_to,
    text_buffers,
    validity,
)
from dfschema.types.casts import _parse, infinity
from dfschema.types.casts.temporal import MICROS_PER_DAY, NANOS_PER_DAY, from_ticks

_DIGITS = r"\d+(_\d+)*"
_FLOAT = (
    rf"(?i)^[+-]?(({_DIGITS}(\.({_DIGITS})?)?|\.{_DIGITS})(e[+-]?{_DIGITS})?"
    r"|inf|infinity|nan(\(\w*\))?)$"
)
_NAMED_ZONE = r"(?i):\d\d(\.\d*)? [a-z][\w/+-]+\s*$"


def to_boolean(array: pa.Array, type: pa.DataType) -> pa.Array:
    lowered = pc.ascii_lower(array)
    true, false = (
        rows_equal_to(True, pc.is_in(lowered, pa.array(words, array.type)), len(array))
        for words in (("true", "t", "yes", "y", "1"), ("false", "f", "no", "n", "0"))
    )
    return from_mask(true, true | false)


def to_integer(array: pa.Array, type: pa.DataType) -> pa.Array:
    return decimals.to_integer(to_decimal(array, HUGEINT, any_radix=True), type)


def to_decimal(array: pa.Array, type: pa.DataType, any_radix: bool = False) -> pa.Array:
    out, ok = decimals.allocate(len(array))
    _parse.decimals(*text_buffers(array), type.scale, type.precision, any_radix, out, ok)
    return from_numpy(out, type, validity([array], ok))


def to_float(array: pa.Array, type: pa.DataType) -> pa.Array:
    trimmed = pc.ascii_trim_whitespace(array)
    numbers = pc.if_else(pc.match_substring_regex(trimmed, _FLOAT), trimmed, None)
    return pc.replace_substring(numbers, "_", "").cast(type)


def to_binary(array: pa.Array, type: pa.DataType) -> pa.Array:
    offsets, data = text_buffers(array)
    out_offsets, ok = np.empty_like(offsets), np.empty(len(array), np.bool_)
    out = np.empty(offsets[-1] - offsets[0], np.uint8)
    _parse.blobs(offsets, data, out_offsets, out, ok)
    return from_text_buffers(out_offsets, out, type, validity([array], ok))


def to_date(array: pa.Array, type: pa.DataType) -> pa.Array:
    out, ok = np.empty(len(array), np.int64), np.empty(len(array), np.bool_)
    _parse.dates(*text_buffers(array), out, ok)
    _refuse_unsupported(array, ok)
    return _with_infinities(array, from_ticks(out, 1, type, validity([array], ok)))


def to_time(array: pa.Array, type: pa.DataType) -> pa.Array:
    out, ok = np.empty(len(array), np.int64), np.empty(len(array), np.bool_)
    nanos = type.unit == "ns"
    _parse.times(*text_buffers(array), nanos, out, ok)
    return from_ticks(out, NANOS_PER_DAY if nanos else MICROS_PER_DAY, type, validity([array], ok))


def to_timestamp(array: pa.Array, type: pa.DataType) -> pa.Array:
    out, ok = np.empty(len(array), np.int64), np.empty(len(array), np.bool_)
    nanos = type.unit == "ns"
    _parse.timestamps(*text_buffers(array), nanos, type.tz is not None, out, ok)
    _refuse_unsupported(array, ok)
    per_day = NANOS_PER_DAY if nanos else MICROS_PER_DAY
    return _with_infinities(array, from_ticks(out, per_day, type, validity([array], ok)))


def _with_infinities(texts: pa.Array, finite: pa.Array) -> pa.Array:
    if finite.null_count == texts.null_count:
        return finite
    return infinity.restore(finite, infinity.signs_of_text(texts))


def _refuse_unsupported(array: pa.Array, ok: Mask) -> None:
    """These are valid SQL values, so the NULL of a TRY_CAST would be a wrong answer."""
    if ok.all():
        return
    failed = array.filter(from_mask(~ok))
    found = failed.filter(pc.match_substring_regex(failed, _NAMED_ZONE))
    if len(found):
        raise ExecutionError(
            f"Cannot cast '{printable(found[0].as_py())}' from VARCHAR: named"
            " time zones other than UTC are not supported"
        )
