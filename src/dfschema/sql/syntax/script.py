"""A text's statements, as the binder takes them."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import NamedTuple

from dfschema.errors import PlanError
from dfschema.sql.engines.record import Dialect
from dfschema.sql.namespace import Namespace
from dfschema.sql.syntax import _parser, tree
from dfschema.sql.syntax.statements import Command, Statement
from dfschema.text import Lines


class Origin(NamedTuple):
    """The text that a tree was parsed from."""

    place: Callable[[int], tuple[int, int]]
    """The line and column, in what the user wrote, of an offset that a node holds."""
    may_select: bool
    """False if it has no COLUMNS, so that no expression need be searched for one."""
    namespace: Namespace = Namespace()
    follows_dialect: bool = False
    """Whether names and the order of NULLs follow the dialect, and not DuckDB."""
    by_record: bool = False
    """Whether each function, operator and cast means what the dialect's record says."""
    known_function: Callable[[str], bool | None] = dict[str, bool]().get
    """For a function that sqlglot knows or has written, whether it is an aggregate."""
    texts: frozenset[str] = frozenset()
    """The names that stand for their own text unless a column has them: "abc" in SQLite, DAY."""
    forms: Sequence[str] = ()
    """How the dialect writes each cast and collation, which the tree refers to by number."""
    as_run: Callable[[], "Parsed | PlanError | None"] = type(None)
    """In a check, the query of a CREATE as it would be read to run, if that differs."""
    is_muted: bool = False
    """Whether it is from the text of a routine or a string, and so counts only for its effect."""

    @property
    def rules(self) -> Dialect:
        return self.namespace.rules


class Parsed(NamedTuple):
    statement: Statement
    origin: Origin


def parse(text: str, errors: list[PlanError] | None = None) -> list[Parsed]:
    """Raises at the first fault. Given `errors`, it adds each there and goes on."""
    origin = Origin(Lines(text).place, "columns" in text.lower())
    script = []
    for statement in _parser.parse(text, errors):
        try:
            if type(statement) is Command:
                statement = _defined(statement, text, origin)
            script.append(Parsed(statement, origin))
        except PlanError as error:
            if errors is None:
                raise
            errors.append(error)
    return script


def _defined(command: Command, text: str, origin: Origin) -> Statement:
    from dfschema.sql.syntax.definitions import Definitions

    def read_type(start: int, stop: int) -> tree.Type:
        try:
            return _type_written(text[start:stop])
        except PlanError as error:
            error.line, error.column = origin.place(start)
            raise

    return Definitions(read_type, origin.place).read(command.words)


_type_written = lru_cache(256)(_parser.parse_type)
