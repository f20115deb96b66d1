"""Arrow arrays as numpy arrays and back, for the kernels that pyarrow lacks.

A view honours the array's offset. What it holds under a NULL is arbitrary.
"""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
from numpy.typing import DTypeLike, NDArray

from dfschema import compute as pc

Value: TypeAlias = "pa.Array | pa.Scalar"
"""What an expression gives for a batch: a value for each row, or one for all."""


Mask: TypeAlias = NDArray[np.bool_]
Rows: TypeAlias = NDArray[np.int64]

_KINDS = {
    **{each.id: "u" for each in (pa.uint8(), pa.uint16(), pa.uint32(), pa.uint64())},
    **{each.id: "f" for each in (pa.float32(), pa.float64())},
}


def dtype_of(type: pa.DataType) -> np.dtype[Any]:
    """How numpy stores a number, or the ticks of a temporal value."""
    return np.dtype(f"{_KINDS.get(type.id, 'i')}{type.byte_width}")


def to_array(value: Value, length: int = 1) -> pa.Array:
    """An array as it is, or a scalar `length` times."""
    if isinstance(value, pa.Array):
        return value
    return pa.repeat(value, length) if value.is_valid else pa.nulls(length, value.type)


def decoded(array: pa.Array) -> pa.Array:
    return array.dictionary.take(array.indices) if type(array) is pa.DictionaryArray else array


def by_entry(values: NDArray[Any], type: pa.DataType, encoded: pa.Array) -> NDArray[Any]:
    """The value of each row's entry, and any for NULL. numpy would widen the indices first."""
    return to_numpy(pc.take(from_numpy(values, type), encoded.indices, boundscheck=False))


def stored(value: Value) -> Value:
    """A value of an extension type as its storage, for which pyarrow has kernels."""
    if isinstance(value, pa.ExtensionArray):
        return value.storage
    if isinstance(value, pa.ExtensionScalar):
        return value.value if value.is_valid else pa.scalar(None, value.type.storage_type)
    return value


def to_numpy(array: pa.Array, dtype: DTypeLike | None = None) -> NDArray[Any]:
    """The values of a fixed-width array, not copied."""
    dtype = dtype_of(array.type) if dtype is None else np.dtype(dtype)
    if not len(array):
        return np.empty(0, dtype)
    width = array.type.byte_width
    count = len(array) * width // dtype.itemsize
    return np.frombuffer(array.buffers()[1], dtype, count, array.offset * width)


def from_numpy(values: NDArray[Any], type: pa.DataType, valid: Mask | None = None) -> pa.Array:
    """An array over `values`, which have the type's width, with NULL wherever `valid` is false."""
    data = pa.py_buffer(values)
    return pa.Array.from_buffers(type, data.size // type.byte_width, [bitmap(valid), data])


def from_mask(mask: Mask, valid: Mask | None = None) -> pa.Array:
    return pa.Array.from_buffers(pa.bool_(), len(mask), [bitmap(valid), bitmap(mask)])


def text_buffers(array: pa.Array) -> tuple[NDArray[np.int64], NDArray[np.uint8]]:
    """The offsets and the bytes of a string or binary array that has rows."""
    array = array.cast(pa.large_binary())
    _, offsets, data = array.buffers()
    return (
        np.frombuffer(offsets, np.int64, len(array) + 1, array.offset * 8),
        np.frombuffer(data or b"", np.uint8),
    )


def from_strings(strings: Sequence[str]) -> pa.Array:
    """As `pa.array`, whose first call imports pandas."""
    text = "".join(strings)
    sizes = map(len, strings if text.isascii() else map(str.encode, strings))
    offsets = np.append(0, np.fromiter(sizes, np.int64, len(strings)).cumsum())
    return from_text_buffers(offsets, np.frombuffer(text.encode(), np.uint8), pa.string(), None)


def from_text_buffers(
    offsets: NDArray[np.int64], data: NDArray[np.uint8], type: pa.DataType, valid: Mask | None
) -> pa.Array:
    large = pa.large_string() if type in (pa.string(), pa.large_string()) else pa.large_binary()
    # The copy frees the room that was reserved for the longest possible values.
    buffers = [bitmap(valid), pa.py_buffer(offsets), pa.py_buffer(data[: offsets[-1]].copy())]
    return pa.Array.from_buffers(large, len(offsets) - 1, buffers).cast(type)


def validity(values: Sequence[Value], ok: Mask | None = None) -> Mask | None:
    """The rows where `ok` holds and no array is NULL. None stands for all of them."""
    for each in values:
        if isinstance(each, pa.Array) and each.null_count:
            # An array of the null type has no bitmap.
            all_null = each.null_count == len(each)
            valid = np.zeros(len(each), np.bool_) if all_null else _bits(each.buffers()[0], each)
            ok = valid if ok is None else ok & valid
    return ok


def rows_equal_to(truth: bool, value: Value, length: int) -> Mask:
    """The rows where a boolean is `truth`, and not NULL."""
    if isinstance(value, pa.Scalar):
        return np.full(length, value.as_py() is truth)
    bits = _bits(value.buffers()[1], value)
    matches = bits if truth else ~bits
    return matches & _bits(value.buffers()[0], value) if value.null_count else matches


def _bits(buffer: pa.Buffer, array: pa.Array) -> Mask:
    first, skipped = divmod(array.offset, 8)
    packed = np.frombuffer(buffer, np.uint8, offset=first)
    bits = np.unpackbits(packed, count=skipped + len(array), bitorder="little")
    return bits[skipped:].view(np.bool_)


def bitmap(mask: Mask | None) -> pa.Buffer | None:
    return None if mask is None else pa.py_buffer(np.packbits(mask, bitorder="little"))
