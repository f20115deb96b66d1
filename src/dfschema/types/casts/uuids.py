"""Conversions to and from UUID, which Arrow stores as 16 bytes in the order that they print."""

import numpy as np
import pyarrow as pa

from dfschema import compute as pc
from dfschema.types.buffers import from_numpy, from_text_buffers, text_buffers, to_numpy, validity

_BYTES = pa.binary(16)
_LENGTH = 36
_DIGIT_PLACES = np.delete(np.arange(_LENGTH), [8, 13, 18, 23])
_DIGITS = np.frombuffer(b"0123456789abcdef", np.uint8)
_DIGIT_VALUES = np.zeros(256, np.uint8)
_DIGIT_VALUES[_DIGITS] = np.arange(16)


def to_text(array: pa.Array, type: pa.DataType) -> pa.Array:
    octets = to_numpy(array.storage, np.uint8)
    text = np.full((len(array), _LENGTH), ord("-"), np.uint8)
    text[:, _DIGIT_PLACES] = _DIGITS[np.stack([octets >> 4, octets & 15], axis=1)].reshape(-1, 32)
    offsets = np.arange(len(array) + 1) * _LENGTH
    return from_text_buffers(offsets, text.ravel(), type, validity([array]))


def from_text(array: pa.Array, type: pa.DataType) -> pa.Array:
    """32 hexadecimal digits, with hyphens anywhere, and perhaps in braces."""
    unbraced = pc.replace_substring_regex(array, r"^\{(.*)\}$", r"\1")
    digits = pc.ascii_lower(pc.replace_substring(unbraced, "-", ""))
    ok = pc.match_substring_regex(digits, "^[0-9a-f]{32}$").fill_null(False)
    offsets, data = text_buffers(pc.if_else(ok, digits, "0" * 32))
    values = _DIGIT_VALUES[data[offsets[0] : offsets[-1]]]
    octets = values[::2] << 4 | values[1::2]
    return type.wrap_array(from_numpy(octets, _BYTES, ok.to_numpy(zero_copy_only=False)))


def to_blob(array: pa.Array, type: pa.DataType) -> pa.Array:
    return array.storage.cast(type)


def from_blob(array: pa.Array, type: pa.DataType) -> pa.Array:
    fitting = pc.if_else(pc.equal(pc.binary_length(array), 16), array, None)
    return type.wrap_array(fitting.cast(_BYTES))
