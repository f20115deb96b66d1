"""LIKE, ILIKE and GLOB. In LIKE, no character escapes another unless ESCAPE names it."""

import re
from collections.abc import Sequence
from functools import partial

import pyarrow as pa

from dfschema import compute as pc
from dfschema.errors import ExecutionError
from dfschema.functions.scalar import _text
from dfschema.functions.scalar.entry import ScalarFunction, infix
from dfschema.functions.scalar.loops import per_setting, run_loop
from dfschema.functions.scalar.signatures import Takes
from dfschema.functions.scalar.strings import contains, lowercase
from dfschema.types import BOOLEAN, VARCHAR
from dfschema.types.buffers import Value, to_array


def _like(args: Sequence[Value], type: pa.DataType) -> Value:
    text, pattern = args
    if isinstance(pattern, pa.Scalar):
        written = pattern.as_py()
        word = written.strip("%")
        if "%" not in word and "_" not in word:
            match written.startswith("%"), written.endswith("%"):
                case True, True:
                    return contains([text, pa.scalar(word)], type)
                case True, False:
                    return pc.ends_with(text, word)
                case False, True:
                    return pc.starts_with(text, word)
            return pc.equal(text, pattern)
    return run_loop(_text.like, args, type)


def _ilike(args: Sequence[Value], type: pa.DataType) -> Value:
    return _like([lowercase(each) for each in args], type)


def _like_escape(args: Sequence[Value], type: pa.DataType) -> Value:
    _, pattern, escape = args
    patterns = to_array(pattern, len(escape) if isinstance(escape, pa.Array) else 1)
    if pc.any(per_setting(_ends_in_escape, [patterns, escape], type)).as_py():
        raise ExecutionError("A LIKE pattern must not end with its escape character")
    return run_loop(_text.like, args, type)


def _ends_in_escape(patterns: pa.Array, escape: str) -> pa.Array:
    if len(escape.encode()) > 1:
        raise ExecutionError("The ESCAPE of LIKE must be one ASCII character, or empty")
    if not escape:
        return pa.repeat(False, len(patterns))
    code = rf"\x{ord(escape):02x}"
    return pc.match_substring_regex(patterns, f"(^|[^{code}])({code}{code})*{code}$")


def _ilike_escape(args: Sequence[Value], type: pa.DataType) -> Value:
    return _like_escape([lowercase(each) for each in args], type)


def _glob(text: pa.Array, pattern: str) -> pa.Array:
    pieces = map(_glob_piece, re.findall(r"(?s)\\.|\[!?+.[^]]*]|.", pattern))
    return pc.match_substring_regex(text, rf"(?s)\A{''.join(pieces)}\z")


def _glob_piece(piece: str) -> str:
    """A pattern that is not whole matches nothing."""
    if piece[0] != "[" or len(piece) == 1:
        special = {"*": ".*", "?": ".", "[": _NOTHING, "\\": _NOTHING}
        return special.get(piece, rf"\x{{{ord(piece[-1]):x}}}")
    is_negated = piece[1] == "!"
    members = re.findall(r"(?s)\\?(.)(?:-\\?(.))?", piece[1 + is_negated : -1])
    ranges = [(ord(low), ord(high or low)) for low, high in members if low <= (high or low)]
    listed = "".join(rf"\x{{{low:x}}}-\x{{{high:x}}}" for low, high in ranges)
    return f"[{'^' * is_negated}{listed}]" if ranges else "." if is_negated else _NOTHING


_NOTHING = r"[^\x00-\x{10ffff}]"
_PLAIN = Takes((VARCHAR, VARCHAR), BOOLEAN)
_ESCAPED = Takes((VARCHAR, VARCHAR, VARCHAR), BOOLEAN)

FUNCTIONS = (
    ScalarFunction("~~", _PLAIN, _like, notation=infix("LIKE", "~~")),
    ScalarFunction("~~*", _PLAIN, _ilike, notation=infix("ILIKE", "~~*")),
    ScalarFunction("~~~", _PLAIN, partial(per_setting, _glob), notation=infix("GLOB", "~~~")),
    ScalarFunction("like_escape", _ESCAPED, _like_escape, fallible=True),
    ScalarFunction("ilike_escape", _ESCAPED, _ilike_escape, fallible=True),
)
