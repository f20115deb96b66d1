"""Digests, and the forms that bytes and numbers take as text."""

import base64
import hashlib
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any
from urllib.parse import quote, unquote

import numpy as np
import pyarrow as pa

from dfschema import types
from dfschema.errors import ExecutionError
from dfschema.functions.scalar.entry import ScalarFunction
from dfschema.functions.scalar.loops import per_row
from dfschema.functions.scalar.signatures import Takes
from dfschema.functions.signature import Signature
from dfschema.text import printable
from dfschema.types import BIGINT, BLOB, DOUBLE, INTEGER, VARCHAR
from dfschema.types.arguments import Argument
from dfschema.types.buffers import Value, to_numpy


def _bytes(value: str | bytes) -> bytes:
    return value.encode() if isinstance(value, str) else value


def _digest(name: str, value: str | bytes) -> str:
    return hashlib.new(name, _bytes(value), usedforsecurity=False).hexdigest()


def _md5_half(half: slice, value: str | bytes) -> int:
    return int.from_bytes(bytes.fromhex(_digest("md5", value))[half], "little")


def _hex(value: str | bytes | int) -> str:
    return f"{value % 2**64:X}" if isinstance(value, int) else _bytes(value).hex().upper()


def _bin(value: str | bytes | int) -> str:
    if isinstance(value, int):
        return f"{value % 2**64:b}"
    return "".join(f"{byte:08b}" for byte in _bytes(value))


def _unhex(text: str) -> bytes:
    return base64.b16decode("0" * (len(text) % 2) + text, casefold=True)


def _unbin(text: str) -> bytes:
    if text.strip("01"):
        raise ValueError
    return int(text or "0", 2).to_bytes(-(-len(text) // 8))


def _base64(value: bytes) -> str:
    return base64.b64encode(value).decode()


def _to_base(value: int, radix: int, width: int = 0) -> str:
    if value < 0 or not 0 <= width <= 64:
        raise ValueError
    return np.base_repr(value, radix).zfill(width)


def _checked(name: str, function: Callable[..., Any], *values: Any) -> Any:
    try:
        return function(*values)
    except ValueError:
        shown = ", ".join(printable(repr(each)) for each in values)
        raise ExecutionError(f"{name} cannot take {shown}") from None


def _first_form(forms: Sequence[Takes], args: Sequence[Argument]) -> Signature | None:
    return next(filter(None, (form(args) for form in forms)), None)


def _function(
    name: str, function: Callable[..., Any], *forms: Takes, aliases: tuple[str, ...] = ()
) -> ScalarFunction:
    kernel = partial(per_row, partial(_checked, name, function))
    return ScalarFunction(name, partial(_first_form, forms), kernel, fallible=True, aliases=aliases)


def _of_bytes(result: pa.DataType) -> tuple[Takes, Takes]:
    return Takes((VARCHAR,), result), Takes((BLOB,), result)


def _uuid(args: Sequence[Value], type: pa.DataType) -> Value:
    """Version 4, from four random doubles."""
    words = np.stack([to_numpy(each) * 2**32 for each in args], axis=1).astype(">u4")
    data = words.view(np.uint8)
    data[:, 6], data[:, 8] = data[:, 6] & 0x0F | 0x40, data[:, 8] & 0x3F | 0x80
    return pa.Array.from_buffers(type, len(data), [None, pa.py_buffer(data)])


_TO_TEXT, _TO_BLOB = Takes((VARCHAR,), VARCHAR), Takes((VARCHAR,), BLOB)
_PRINTABLE = (*_of_bytes(VARCHAR), Takes((BIGINT,), VARCHAR), Takes((pa.uint64(),), VARCHAR))

FUNCTIONS = (
    *(_function(n, partial(_digest, n), *_of_bytes(VARCHAR)) for n in ("md5", "sha1", "sha256")),
    _function("md5_number_upper", partial(_md5_half, slice(8)), *_of_bytes(pa.uint64())),
    _function("md5_number_lower", partial(_md5_half, slice(8, 16)), *_of_bytes(pa.uint64())),
    _function("hex", _hex, *_PRINTABLE, aliases=("to_hex",)),
    _function("bin", _bin, *_PRINTABLE, aliases=("to_binary",)),
    _function("unhex", _unhex, _TO_BLOB, aliases=("from_hex",)),
    _function("unbin", _unbin, _TO_BLOB, aliases=("from_binary",)),
    _function("to_base64", _base64, Takes((BLOB,), VARCHAR), aliases=("base64",)),
    _function("from_base64", partial(base64.b64decode, validate=True), _TO_BLOB),
    _function("encode", str.encode, _TO_BLOB),
    _function("decode", bytes.decode, Takes((BLOB,), VARCHAR)),
    _function("url_encode", partial(quote, safe=""), _TO_TEXT),
    _function("url_decode", partial(unquote, errors="strict"), _TO_TEXT),
    _function("to_base", _to_base, Takes((BIGINT, INTEGER, INTEGER), VARCHAR, optional=1)),
    ScalarFunction("random uuid", Takes((DOUBLE,) * 4, types.UUID), _uuid),
)
