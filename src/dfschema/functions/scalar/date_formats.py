"""The format strings that `strftime` and `strptime` share, and the names that they spell out."""

import re
from collections.abc import Container

from dfschema.errors import PlanError, UnsupportedError
from dfschema.text import quoted
from dfschema.types.arguments import Argument, Constant

_PIECE = re.compile(r"%-?.?|[^%]+", re.DOTALL)
_SHORTHANDS = {
    "%c": "%Y-%m-%d %H:%M:%S",
    "%x": "%Y-%m-%d",
    "%X": "%H:%M:%S",
    "%T": "%H:%M:%S",
    "%h": "%b",
}
_SPECIFIER = re.compile(r"%([aAbBdfgGHIjmMnpSuUVwWyYzZ%]|-[dHIjmMSy])")


def pieces(format: str) -> list[str]:
    """The specifiers, which start with `%`, and the text between them."""
    found = _PIECE.findall(format)
    return [each for piece in found for each in _PIECE.findall(_SHORTHANDS.get(piece, piece))]


def checked_pieces(function: str, format: Argument, unsupported: Container[str] = ()) -> list[str]:
    """The pieces of a format argument, which must be valid before any row is read."""
    if not isinstance(format, Constant):
        raise UnsupportedError(f"{function} is supported only with a literal as its format")
    if format.value == "":
        raise PlanError(f"The format of {function} is empty")
    found = pieces(format.value or "")
    for piece in found:
        if piece[0] == "%" and not _SPECIFIER.fullmatch(piece):
            raise PlanError(f"{quoted(piece)} is not a format specifier")
        if piece in unsupported:
            raise UnsupportedError(f"{quoted(piece)} is not supported in {function}")
    return found
