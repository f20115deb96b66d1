"""A text's statements, as the binder takes them."""

from collections.abc import Callable
from typing import NamedTuple

from dfschema.errors import PlanError
from dfschema.sql.syntax import _parser, tree
from dfschema.text import Lines


class Origin(NamedTuple):
    """The text that a tree was parsed from."""

    place: Callable[[int], tuple[int, int]]
    """The line and column, in what the user wrote, of an offset that a node holds."""
    may_select: bool
    """False if it has no COLUMNS, so that no expression need be searched for one."""
    knows_function: Callable[[str], bool] = frozenset[str]().__contains__
    """Whether a name is that of a function of the user's dialect, and so is no mistake."""


class Parsed(NamedTuple):
    statement: tree.Statement
    origin: Origin


def parse(text: str, errors: list[PlanError] | None = None) -> list[Parsed]:
    """Raises at the first fault. Given `errors`, it adds each there and goes on."""
    origin = Origin(Lines(text).place, "columns" in text.lower())
    return [Parsed(each, origin) for each in _parser.parse(text, errors)]
