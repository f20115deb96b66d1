"""LIKE and ILIKE. No character escapes another unless ESCAPE names it."""

from collections.abc import Sequence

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


_PLAIN = Takes((VARCHAR, VARCHAR), BOOLEAN)
_ESCAPED = Takes((VARCHAR, VARCHAR, VARCHAR), BOOLEAN)

FUNCTIONS = (
    ScalarFunction("~~", _PLAIN, _like, notation=infix("LIKE", "~~")),
    ScalarFunction("~~*", _PLAIN, _ilike, notation=infix("ILIKE", "~~*")),
    ScalarFunction("like_escape", _ESCAPED, _like_escape, fallible=True),
    ScalarFunction("ilike_escape", _ESCAPED, _ilike_escape, fallible=True),
)
