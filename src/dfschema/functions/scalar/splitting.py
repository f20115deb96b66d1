"""Cuts strings into lists: at a separator, or by a regular expression."""

from collections.abc import Sequence
from functools import lru_cache, partial
from typing import Any

import numpy as np
import pyarrow as pa

from dfschema import compute as pc
from dfschema.errors import ExecutionError
from dfschema.functions.scalar.entry import ScalarFunction
from dfschema.functions.scalar.loops import per_row, per_setting, row_count
from dfschema.functions.scalar.regex import compiled
from dfschema.functions.scalar.signatures import Takes
from dfschema.types import INTEGER, VARCHAR
from dfschema.types.buffers import Value, from_text_buffers, text_buffers, to_array, validity
from dfschema.types.nested import make_lists, take

_TEXTS = pa.list_(VARCHAR)


def _split(text: pa.Array, separator: str) -> pa.Array:
    if separator:
        return pc.split_pattern(text, separator).cast(_TEXTS)
    # Each character is a piece.
    offsets, data = text_buffers(text)
    firsts = offsets[0] + np.flatnonzero(data[offsets[0] : offsets[-1]] & 0xC0 != 0x80)
    counts = np.diff(firsts.searchsorted(offsets))
    pieces = from_text_buffers(np.append(firsts, offsets[-1]), data, VARCHAR, None)
    return make_lists(counts, pieces, validity([text]), _TEXTS)


def _or_whole(split: Any, args: Sequence[Value], type: pa.DataType) -> Value:
    """Where the separator is NULL, the text is one piece."""
    rows = row_count(args)
    text, separator, *options = (to_array(each, rows) for each in args)
    given = [text, *args[1:]] if separator.null_count < rows else [text, separator, *options]
    pieces = split(given, type)
    if (has_separator := validity([separator])) is None:
        return pieces
    whole = make_lists(np.ones(rows, np.int64), text.cast(VARCHAR), validity([text]), type)
    return take(pa.concat_arrays([whole, pieces]), np.arange(rows) + rows * has_separator)


@lru_cache(64)
def _regex(pattern: str, options: str) -> Any:
    """pyarrow has RE2 too, but cannot list the matches in a string."""
    import re2

    return re2.compile(compiled(pattern, options))


def _matches(text: str, pattern: str, options: str) -> list[Any]:
    """An empty match may follow another, but not share its start."""
    found: list[Any] = []
    for match in _regex(pattern, options).finditer(text):
        if not found or match.span() != found[-1].span():
            found.append(match)
    return found


def _extract_all(text: str, pattern: str, group: int = 0, options: str = "") -> list[str | None]:
    matches = _matches(text, pattern, options) if group >= 0 else []
    if matches and group > matches[0].re.groups:
        raise ExecutionError(f"The pattern has {matches[0].re.groups} groups, and no group {group}")
    return [match.group(group) for match in matches]


def _split_regex(text: str, pattern: str, options: str = "") -> list[str]:
    pieces, done, regex = [], 0, _regex(pattern, options)
    while done < len(text) and (match := regex.search(text, done)):
        start, stop = match.start() - done, match.end() - done
        if not stop and done + 1 == len(text):
            break
        start, stop = (start, stop) if stop else (1, 1)
        pieces.append(text[done : done + start])
        done += stop
    return [*pieces, text[done:]] if text or pattern else []


def _escape(args: Sequence[Value], type: pa.DataType) -> Value:
    escaped = pc.replace_substring_regex(args[0], r"[\x01-/:-@\[-^`{-\x7f]", r"\\\0")
    return pc.replace_substring(escaped, "\0", r"\x00")


FUNCTIONS = (
    ScalarFunction(
        "string_split",
        Takes((VARCHAR, VARCHAR), _TEXTS),
        partial(_or_whole, partial(per_setting, _split)),
        strict=False,
        aliases=("str_split", "string_to_array", "split"),
    ),
    ScalarFunction(
        "string_split_regex",
        Takes((VARCHAR, VARCHAR, VARCHAR), _TEXTS, optional=1),
        partial(_or_whole, partial(per_row, _split_regex)),
        strict=False,
        fallible=True,
        aliases=("str_split_regex", "regexp_split_to_array"),
    ),
    ScalarFunction(
        "regexp_extract_all",
        Takes((VARCHAR, VARCHAR, INTEGER, VARCHAR), _TEXTS, optional=2),
        partial(per_row, _extract_all),
        fallible=True,
    ),
    ScalarFunction("regexp_escape", Takes((VARCHAR,), VARCHAR), _escape),
)
