"""ENUM: the type of an ordered categorical, whose values compare by their place in a list."""

import json
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache

import pyarrow as pa

from dfschema import compute as pc


class EnumType(pa.ExtensionType):  # type: ignore[misc]
    """It stores each value's place among its `categories`."""

    def __init__(self, serialized: bytes) -> None:
        self._serialized = serialized
        super().__init__(pa.int32(), "dfschema.enum")

    @property
    def categories(self) -> pa.Array:
        return _categories(self._serialized)

    def __arrow_ext_serialize__(self) -> bytes:
        return self._serialized

    @classmethod
    def __arrow_ext_deserialize__(cls, storage_type: pa.DataType, serialized: bytes) -> "EnumType":
        return cls(serialized)

    def __eq__(self, other: object) -> bool:
        """pyarrow's own would not look at the categories."""
        return isinstance(other, EnumType) and self._serialized == other._serialized

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __hash__(self) -> int:
        return hash(self._serialized)

    def __reduce__(self) -> tuple[object, ...]:
        return enum_of, (self.categories.to_pylist(),)


def enum_of(categories: Sequence[str]) -> EnumType:
    type = EnumType(json.dumps(list(categories)).encode())
    # So that it survives the way between tasks.
    with suppress(pa.ArrowKeyError):
        pa.register_extension_type(type)
    return type


@lru_cache(1024)
def _categories(serialized: bytes) -> pa.Array:
    return pa.array(json.loads(serialized), pa.string())


def to_text(array: pa.Array, type: pa.DataType) -> pa.Array:
    return array.type.categories.cast(type).take(array.storage)


def from_text(array: pa.Array, type: EnumType) -> pa.Array:
    """NULL for text that is no category."""
    return type.wrap_array(pc.index_in(array, type.categories.cast(array.type)))
