"""Functions of strings. Lengths and positions count code points, from 1."""

import unicodedata
from collections.abc import Sequence
from functools import lru_cache, partial

import numpy as np
import pyarrow as pa

from dfschema import compute as pc
from dfschema import types
from dfschema.errors import ExecutionError, UnsupportedError
from dfschema.functions.scalar import _text
from dfschema.functions.scalar.entry import ScalarFunction, infix
from dfschema.functions.scalar.loops import per_row, per_setting, row_count, run_loop
from dfschema.functions.scalar.signatures import Takes, converts, text_type
from dfschema.functions.signature import Signature
from dfschema.types import BIGINT, BLOB, BOOLEAN, INTEGER, VARCHAR, is_binary
from dfschema.types.arguments import Argument
from dfschema.types.buffers import (
    Value,
    from_numpy,
    from_text_buffers,
    text_buffers,
    to_array,
    to_numpy,
    validity,
)

_GROWTH_LIMIT = 2**31 - 1
"""What Arrow's 32-bit offsets reach. A batch is refused before that much memory is asked for."""

_SPACES = " \xa0\u1680\u202f\u205f\u3000" + "".join(map(chr, range(0x2000, 0x200B)))
"""Unicode's space separators, which tabs and line breaks are not."""

_JOINS_A_NEIGHBOUR = (
    r"[\pM\p{Cf}\x{0D4E}\x{0E33}\x{0EB3}\x{FF9E}\x{FF9F}\x{11000}-\x{11FFF}\x{16D40}-\x{16D7F}"
    r"\x{1100}-\x{11FF}\x{A960}-\x{A97F}\x{D7B0}-\x{D7FF}"  # Hangul letters
    r"\x{1F1E6}-\x{1F1FF}\x{1F3FB}-\x{1F3FF}]"  # flags and skin tones
    r"|(?s:\r\n.*[^\x00-\x7F]|[^\x00-\x7F].*\r\n)"
)
"""Finds what may make one character, as a reader sees it, out of several code points."""


# Joining


def _concatenation(args: Sequence[Argument]) -> Signature | None:
    """Two blobs give a blob. Anything else is joined as text."""
    if len(args) != 2:
        return None
    left, right = args[0].type, args[1].type
    if is_binary(left) and is_binary(right):
        type = pa.large_binary() if pa.large_binary() in (left, right) else BLOB
    else:
        type = text_type(args)
    return Signature((type, type), type)


def _concatenate(args: Sequence[Value], type: pa.DataType) -> Value:
    return pc.binary_join_element_wise(*args, pa.scalar("", type))


def _all_as_text(args: Sequence[Argument]) -> Signature | None:
    type = text_type(args)
    return Signature([type] * len(args), type) if args else None


def _concat(args: Sequence[Value], type: pa.DataType) -> Value:
    return pc.binary_join_element_wise(*args, pa.scalar("", type), null_handling="replace")


def _separator_and_parts(args: Sequence[Argument]) -> Signature | None:
    return _all_as_text(args) if len(args) > 1 and converts(args[0], VARCHAR) else None


def _concat_ws(args: Sequence[Value], type: pa.DataType) -> Value:
    separator, *parts = args
    # When it skips NULLs, pyarrow drops the rows that have nothing else.
    parts[0] = pc.if_else(pc.is_null(pc.coalesce(*parts)), pa.scalar("", type), parts[0])
    return pc.binary_join_element_wise(*parts, separator, null_handling="skip")


# Measuring and searching


def _length(args: Sequence[Value], type: pa.DataType) -> Value:
    return pc.utf8_length(args[0]).cast(type)


def _strlen(args: Sequence[Value], type: pa.DataType) -> Value:
    return pc.binary_length(args[0]).cast(type)


def _bit_length(args: Sequence[Value], type: pa.DataType) -> Value:
    return pc.multiply(_strlen(args, type), 8)


def contains(args: Sequence[Value], type: pa.DataType) -> Value:
    return run_loop(_text.position, args, BIGINT).cast(type)


# Cutting


def _substring(args: Sequence[Value], type: pa.DataType) -> Value:
    # With no length, DuckDB takes this many characters, even from a start before the first.
    rest = [pa.scalar(2**32 - 1)] if len(args) == 2 else []
    return run_loop(_text.substring, [*args, *rest], type)


def _kept(text: Value, count: Value) -> Value:
    """How many characters LEFT or RIGHT keeps. A negative count says how many it drops."""
    remaining = pc.max_element_wise(pc.add(_length([text], BIGINT), count), 0)
    return pc.if_else(pc.less(count, 0), remaining, count)


def _left(args: Sequence[Value], type: pa.DataType) -> Value:
    return run_loop(_text.substring, [args[0], pa.scalar(1), _kept(*args)], type)


def _right(args: Sequence[Value], type: pa.DataType) -> Value:
    count = _kept(*args)
    return run_loop(_text.substring, [args[0], pc.negate(count), count], type)


def _trim(function: str, args: Sequence[Value], type: pa.DataType) -> Value:
    def trim(text: pa.Array, characters: str = _SPACES) -> pa.Array:
        return pc.call_function(function, [text], pc.TrimOptions(characters))

    return per_setting(trim, args, type)


# Lengthening


def _check_growth(name: str, sizes: Value) -> None:
    if (pc.sum(sizes).as_py() or 0) > _GROWTH_LIMIT:
        raise ExecutionError(f"{name} would make more than 2 GB of text for one batch of rows")


def _repeatable(args: Sequence[Argument]) -> Signature | None:
    return _COUNTED(args) or Takes((BLOB, BIGINT), BLOB)(args)


def _repeat(args: Sequence[Value], type: pa.DataType) -> Value:
    text = to_array(args[0], row_count(args))
    size = pc.binary_length(text)
    # pyarrow would loop that many times even over an empty string.
    count = pc.multiply(pc.max_element_wise(args[1], 0, skip_nulls=False), pc.sign(size))
    _check_growth("repeat", pc.multiply(count.cast(types.DOUBLE, safe=False), size))
    return pc.if_else(count.is_valid(), pc.binary_repeat(text, count.fill_null(0)), None)


def _pad(name: str, args: Sequence[Value], type: pa.DataType) -> Value:
    text, width, fill = to_array(args[0], row_count(args)), args[1], args[2]
    missing = pc.max_element_wise(pc.subtract(width, _length([text], BIGINT)), 0, skip_nulls=False)
    if pc.any(pc.and_(pc.greater(missing, 0), pc.equal(fill, ""))).as_py():
        raise ExecutionError(f"{name} cannot pad with an empty string")
    _check_growth(name, missing)
    kept = run_loop(_text.substring, [text, pa.scalar(1), width], type)
    padding = run_loop(_text.padding, [fill, missing], type)
    return _concatenate([padding, kept] if name == "lpad" else [kept, padding], type)


# Characters


def _is_ascii(text: pa.Array) -> bool:
    offsets, data = text_buffers(text)
    return bool(data[offsets[0] : offsets[-1]].max(initial=0) < 0x80)


def lowercase(text: Value) -> Value:
    is_ascii = isinstance(text, pa.Array) and _is_ascii(text)
    return pc.ascii_lower(text) if is_ascii else pc.utf8_lower(text)


def _lower(args: Sequence[Value], type: pa.DataType) -> Value:
    return lowercase(args[0])


def _upper(args: Sequence[Value], type: pa.DataType) -> Value:
    return pc.ascii_upper(args[0]) if _is_ascii(args[0]) else pc.utf8_upper(args[0])


def _reverse(args: Sequence[Value], type: pa.DataType) -> Value:
    (text,) = args
    if not _is_ascii(text) and pc.any(pc.match_substring_regex(text, _JOINS_A_NEIGHBOUR)).as_py():
        raise UnsupportedError("reverse is not supported on text with combining characters")
    return pc.utf8_reverse(text)


def _code_point(if_empty: int, args: Sequence[Value], type: pa.DataType) -> Value:
    offsets, data = text_buffers(pc.utf8_slice_codeunits(args[0].fill_null(""), 0, 1))
    firsts = str(data[offsets[0] : offsets[-1]].data, "utf-8").encode("utf-32-le")
    codes = np.full(len(args[0]), if_empty, np.int32)
    codes[np.diff(offsets) > 0] = np.frombuffer(firsts, "<i4")
    return from_numpy(codes, type, validity(args))


def _chr(args: Sequence[Value], type: pa.DataType) -> Value:
    codes = to_numpy(args[0].fill_null(0))
    invalid = (codes < 0) | (codes > 0x10FFFF) | ((codes >= 0xD800) & (codes < 0xE000))
    if invalid.any():
        raise ExecutionError(f"{codes[invalid.argmax()]} is not the code point of a character")
    data = codes.astype("<i4").tobytes().decode("utf-32-le").encode()
    sizes = 1 + np.searchsorted([0x80, 0x800, 0x10000], codes, side="right")
    offsets = np.concatenate([[0], np.cumsum(sizes)])
    return from_text_buffers(offsets, np.frombuffer(data, np.uint8), type, validity(args))


@lru_cache(16)
def _translation(old: str, new: str) -> dict[int, str]:
    """The first use of a character in `old` counts."""
    return {ord(each): new[place : place + 1] for place, each in reversed(list(enumerate(old)))}


def _translate(text: str, old: str, new: str) -> str:
    return text.translate(_translation(old, new))


def _nfc(args: Sequence[Value], type: pa.DataType) -> Value:
    return per_row(partial(unicodedata.normalize, "NFC"), args, type)


def _strip_accents(args: Sequence[Value], type: pa.DataType) -> Value:
    bare = pc.replace_substring_regex(pc.utf8_normalize(args[0], "NFD"), r"\pM", "")
    return _nfc([bare], type)


_TO_TEXT = Takes((VARCHAR,), VARCHAR)
_MEASURE = Takes((VARCHAR,), BIGINT)
_SEARCH = Takes((VARCHAR, VARCHAR), BOOLEAN)
_COUNTED = Takes((VARCHAR, BIGINT), VARCHAR)
_TRIM = Takes((VARCHAR, VARCHAR), VARCHAR, optional=1)
_PAD = Takes((VARCHAR, INTEGER, VARCHAR), VARCHAR)

FUNCTIONS = (
    ScalarFunction(
        "||", _concatenation, _concatenate, notation=infix("||"), nested_forms=("list ||",)
    ),
    ScalarFunction("concat", _all_as_text, _concat, strict=False, nested_forms=("list_concat",)),
    ScalarFunction("concat_ws", _separator_and_parts, _concat_ws, strict=False),
    ScalarFunction(
        "length",
        _MEASURE,
        _length,
        aliases=("len", "char_length", "character_length"),
        nested_forms=("array_length",),
    ),
    ScalarFunction("strlen", _MEASURE, _strlen),
    ScalarFunction("octet_length", Takes((BLOB,), BIGINT), _strlen),
    ScalarFunction("bit_length", _MEASURE, _bit_length),
    ScalarFunction("contains", _SEARCH, contains, nested_forms=("list_contains",)),
    ScalarFunction(
        "starts_with", _SEARCH, partial(run_loop, _text.starts_with), aliases=("prefix",)
    ),
    ScalarFunction("ends_with", _SEARCH, partial(run_loop, _text.ends_with), aliases=("suffix",)),
    ScalarFunction(
        "position",
        Takes((VARCHAR, VARCHAR), BIGINT),
        partial(run_loop, _text.position),
        aliases=("strpos", "instr"),
        is_keyword=True,
    ),
    ScalarFunction(
        "substring",
        Takes((VARCHAR, BIGINT, BIGINT), VARCHAR, optional=1),
        _substring,
        aliases=("substr",),
        is_keyword=True,
    ),
    ScalarFunction("left", _COUNTED, _left, is_keyword=True),
    ScalarFunction("right", _COUNTED, _right, is_keyword=True),
    ScalarFunction("trim", _TRIM, partial(_trim, "utf8_trim"), is_keyword=True),
    ScalarFunction("ltrim", _TRIM, partial(_trim, "utf8_ltrim")),
    ScalarFunction("rtrim", _TRIM, partial(_trim, "utf8_rtrim")),
    ScalarFunction(
        "split_part",
        Takes((VARCHAR, VARCHAR, BIGINT), VARCHAR),
        partial(run_loop, _text.split_part),
    ),
    ScalarFunction(
        "replace",
        Takes((VARCHAR, VARCHAR, VARCHAR), VARCHAR),
        partial(run_loop, _text.replace),
        is_keyword=True,
    ),
    ScalarFunction("repeat", _repeatable, _repeat, fallible=True, nested_forms=("list repeat",)),
    ScalarFunction("lpad", _PAD, partial(_pad, "lpad"), fallible=True),
    ScalarFunction("rpad", _PAD, partial(_pad, "rpad"), fallible=True),
    ScalarFunction("lower", _TO_TEXT, _lower, aliases=("lcase",)),
    ScalarFunction("upper", _TO_TEXT, _upper, aliases=("ucase",)),
    ScalarFunction("reverse", _TO_TEXT, _reverse, fallible=True),
    ScalarFunction("translate", Takes((VARCHAR,) * 3, VARCHAR), partial(per_row, _translate)),
    ScalarFunction("nfc_normalize", _TO_TEXT, _nfc),
    ScalarFunction("strip_accents", _TO_TEXT, _strip_accents),
    ScalarFunction("ascii", Takes((VARCHAR,), INTEGER), partial(_code_point, 0)),
    ScalarFunction(
        "unicode", Takes((VARCHAR,), INTEGER), partial(_code_point, -1), aliases=("ord",)
    ),
    ScalarFunction("chr", Takes((INTEGER,), VARCHAR), _chr, fallible=True),
)
