"""Nested values as strings of bytes that are equal, and in order, as the values are.

Whatever sorts, groups, joins or compares strings then does lists, structs and maps too. Inside a
value NULL equals NULL and is the greatest, and a list comes before those that it begins.
"""

import numpy as np
import pyarrow as pa

from dfschema import compute as pc
from dfschema import types
from dfschema.kernels.words import to_words
from dfschema.types.buffers import (
    Value,
    from_text_buffers,
    stored,
    text_buffers,
    to_array,
    validity,
)
from dfschema.types.nested import Lists, fields_of, masked

_BYTES = pa.large_binary()
_END, _PRESENT, _NULL = b"\0", b"\1", b"\2"


def comparable(value: Value) -> Value:
    """In a type that pyarrow compares."""
    if not types.is_nested(value.type):
        return stored(value)
    array = to_array(value)
    keys = masked(_key(array), validity([array]))
    return keys if isinstance(value, pa.Array) else keys[0]


def _key(array: pa.Array) -> pa.Array:
    """No key begins another, so keys can lie end to end."""
    array = stored(array)
    type, rows = array.type, len(array)
    if array.null_count == rows:
        return pa.repeat(pa.scalar(_NULL, _BYTES), rows)
    if types.is_struct(type):
        parts = list(map(_key, fields_of(array))) or [pa.repeat(pa.scalar(b"", _BYTES), rows)]
    elif types.is_nested(type):
        lists = Lists.of(array)
        offsets, data = text_buffers(_key(lists.flat()))
        bounds = offsets[np.append(0, np.cumsum(lists.sizes))]
        parts = [from_text_buffers(bounds, data, _BYTES, None), _END]
    elif types.is_string(type) or types.is_binary(type):
        parts = [pc.replace_substring(array.cast(_BYTES), b"\0", b"\0\xff"), _END * 2]
    else:
        words = (np.stack(to_words(array), axis=1) ^ np.int64(-(2**63))).astype(">i8")
        bounds = np.arange(rows + 1) * words[0].nbytes
        parts = [from_text_buffers(bounds, words.view(np.uint8).ravel(), _BYTES, None)]
    pieces = [pa.scalar(e, _BYTES) if isinstance(e, bytes) else e for e in (_PRESENT, *parts, b"")]
    keys = pc.binary_join_element_wise(*pieces)
    return (
        pc.if_else(array.is_valid(), keys, pa.scalar(_NULL, _BYTES)) if array.null_count else keys
    )
