"""Conversions to and from JSON, which is text that is known to parse."""

import json

import pyarrow as pa

from dfschema import compute as pc
from dfschema.types.buffers import stored


def to_text(array: pa.Array, type: pa.DataType) -> pa.Array:
    return array.storage.cast(type)


def from_text(array: pa.Array, type: pa.DataType) -> pa.Array:
    encoded = pc.dictionary_encode(array)
    parses = pa.array(map(_parses, encoded.dictionary.to_pylist()), pa.bool_())
    return from_plain(pc.if_else(parses.take(encoded.indices), array, None), type)


def from_plain(array: pa.Array, type: pa.DataType) -> pa.Array:
    """For values whose text is their JSON already."""
    return type.wrap_array(stored(array).cast(type.storage_type))


def scalars(array: pa.Array) -> pa.Array:
    """The text from which each value converts to another type: strings bare, and `null` NULL."""
    text = pc.utf8_trim(array.storage, " \t\r\n")
    text = pc.if_else(pc.equal(text, "null"), None, text)
    return pc.replace_substring_regex(text, '^"(.*)"$', r"\1")


def _parses(text: str) -> bool:
    try:
        # Numbers stay text, since Python limits the digits of an integer.
        json.loads(text, parse_int=str)
    except (ValueError, RecursionError):
        return False
    return True
