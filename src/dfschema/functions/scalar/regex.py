"""Regular expressions. pyarrow and DuckDB both use RE2, so they read a pattern alike."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial

import pyarrow as pa

from dfschema import compute as pc
from dfschema import types
from dfschema.errors import ExecutionError, UnsupportedError
from dfschema.functions.scalar.entry import ScalarFunction
from dfschema.functions.scalar.loops import per_setting
from dfschema.functions.scalar.signatures import Takes
from dfschema.functions.signature import Signature
from dfschema.text import printable, quoted
from dfschema.types import BOOLEAN, INTEGER, VARCHAR
from dfschema.types.arguments import Argument, Constant
from dfschema.types.buffers import from_strings

_LAST_GROUP = 9
"""A replacement refers to a group by one digit."""


def compiled(pattern: str, options: str, own_options: str = "") -> str:
    """The pattern as one valid group, with its options written into it."""
    ignore_case = dot_takes_newline = False
    for option in options:
        if option in "ci":
            ignore_case = option == "i"
        elif option in "smnp":
            dot_takes_newline = option == "s"
        elif option not in "l \t\n" + own_options:
            raise ExecutionError(f"This function has no regular expression option {quoted(option)}")
    if "l" in options:
        pattern = "".join(rf"\x{{{ord(each):x}}}" for each in pattern)
    try:
        pc.match_substring_regex(from_strings([""]), pattern)
    except pa.ArrowInvalid as error:
        raise ExecutionError(printable(str(error), 200)) from None
    # A quotation that runs to the end of the pattern would take in the bracket.
    pattern = re.sub(r"(?s)\\Q(.*?)(?:\\E|\Z)|\\.", _close_quotation, pattern)
    return f"(?{'i' * ignore_case}{'s' * dot_takes_newline}:{pattern})"


def _close_quotation(match: re.Match[str]) -> str:
    return match[0] if match[1] is None else rf"\Q{match[1]}\E"


def _can_rewrite(regex: str, replacement: str) -> bool:
    """Whether each backslash of `replacement` is doubled or names a group that `regex` has."""
    with suppress(pa.ArrowInvalid):
        pc.replace_substring_regex(from_strings([""]), regex, replacement)
        return True
    return False


def _matches(text: pa.Array, pattern: str, options: str = "") -> pa.Array:
    return pc.match_substring_regex(text, compiled(pattern, options))


def _full_match(text: pa.Array, pattern: str, options: str = "") -> pa.Array:
    return pc.match_substring_regex(text, rf"\A{compiled(pattern, options)}\z")


def _replace(text: pa.Array, pattern: str, replacement: str, options: str = "") -> pa.Array:
    regex = compiled(pattern, options, "g")
    if not _can_rewrite(regex, replacement):
        raise ExecutionError(f"Invalid replacement {quoted(replacement)} in regexp_replace")
    if "g" in options:
        return pc.replace_substring_regex(text, regex, replacement)
    # With `max_replacements`, pyarrow hides from ^ and \b what surrounds the match.
    renumbered = re.sub(r"\\(\\|\d)", _two_groups_later, replacement)
    return pc.replace_substring_regex(text, rf"\A((?s:.*?))({regex})", rf"\1{renumbered}")


def _two_groups_later(reference: re.Match[str]) -> str:
    if reference[1] == "\\":
        return reference[0]
    group = int(reference[1]) + 2
    if group > _LAST_GROUP:
        raise UnsupportedError(r"regexp_replace supports \8 and \9 only with the option g")
    return f"\\{group}"


def _extract(text: pa.Array, pattern: str, group: int | str = 0, options: str = "") -> pa.Array:
    if isinstance(group, str):
        return _extract(text, pattern, 0, options=group)
    if not 0 <= group <= _LAST_GROUP:
        raise ExecutionError(f"The group of regexp_extract must be from 0 to {_LAST_GROUP}")
    regex = compiled(pattern, options, "k")
    # pyarrow extracts only named groups, so the whole text is replaced by the one that is wanted.
    whole = rf"\A(?s:.*?){regex if group else f'({regex})'}(?s:.*)"
    wanted = f"\\{max(group, 1)}"
    if "k" not in options:
        whole += r"|\A(?s:.*)"
    if not _can_rewrite(whole, wanted):
        return text if "k" in options else pc.utf8_slice_codeunits(text, 0, 0)
    return pc.replace_substring_regex(text, whole, wanted)


def _extraction(args: Sequence[Argument]) -> Signature | None:
    """The options may stand in the place of the group."""
    if len(args) == 3 and types.is_string(args[2].type):
        return Takes((VARCHAR, VARCHAR, VARCHAR), VARCHAR)(args)
    if len(args) > 2 and not (isinstance(group := args[2], Constant) and group.value is not None):
        raise UnsupportedError("regexp_extract supports only a constant number as its group")
    return Takes((VARCHAR, VARCHAR, INTEGER, VARCHAR), VARCHAR, optional=2)(args)


def _function(
    name: str,
    resolve: Callable[[Sequence[Argument]], Signature | None],
    kernel: Callable[..., pa.Array],
) -> ScalarFunction:
    return ScalarFunction(name, resolve, partial(per_setting, kernel), fallible=True)


_TEST = Takes((VARCHAR, VARCHAR, VARCHAR), BOOLEAN, optional=1)

FUNCTIONS = (
    _function("regexp_matches", _TEST, _matches),
    _function("regexp_full_match", _TEST, _full_match),
    _function("regexp_replace", Takes((VARCHAR,) * 4, VARCHAR, optional=1), _replace),
    _function("regexp_extract", _extraction, _extract),
)
