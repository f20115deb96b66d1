"""Which table a name means, given the current database and the search path."""

from collections.abc import Callable, Collection, Iterator
from os import PathLike
from typing import NamedTuple

from dfschema.errors import AmbiguousReferenceError
from dfschema.sql.engines.duckdb import DIALECT as DUCKDB
from dfschema.sql.engines.record import Dialect
from dfschema.sql.syntax.statements import Use
from dfschema.text import fold_case, quoted

_SYSTEM_SCHEMAS = frozenset(
    {"account_usage", "information_schema", "mysql", "performance_schema", "pg_catalog", "sys"}
    | {"master", "msdb", "organization_usage", "snowflake", "tempdb"}
)
_SYSTEM_PREFIXES = "pg_", "sqlite_", "@", "sysobjects", "syscolumns", "sysindexes", "__tables"


class Namespace(NamedTuple):
    """A catalog's names are flat: `s.t` is the table called "s.t". This gives the dots meaning."""

    rules: Dialect = DUCKDB
    database: str = ""
    path: tuple[str, ...] = ()

    def after(self, use: Use) -> "Namespace":
        first = use.path[0] if use.path else ()
        is_database = use.level == "CATALOG" or (self.rules.uses_database and use.level != "SCHEMA")
        if len(first) == 1 and is_database:
            return Namespace(self.rules, first[0])
        database = first[-2] if len(first) > 1 else self.database
        return Namespace(self.rules, database, tuple(each[-1] for each in use.path))

    def full_name(self, parts: tuple[str, ...]) -> str:
        """The name of a table which is created here."""
        if len(parts) == 1 and (self.path or self.database):
            parts = (self.path[0] if self.path else self.rules.default_schema, *parts)
        if len(parts) == 2:
            parts = (self.database, *parts)
        return ".".join(filter(None, parts))

    def resolve(self, parts: tuple[str, ...], names: Collection[str], guesses: bool) -> str | None:
        """The one of `names`, which all end as `parts` does, that is meant.

        If it `guesses`, a database or schema that only the connection would know may be any.
        """
        written = ".".join(parts)
        if not names or (written in names and not (self.path or self.database)):
            return written if names else None
        known = {name: self._split(name) for name in names}
        guesses &= _SYSTEM_SCHEMAS.isdisjoint(map(fold_case, parts[-2:-1]))
        for database, schema in self._places(*self._split(written, filled=False), guesses):
            found = [
                name
                for name, (its_database, its_schema) in known.items()
                if (database is None or its_database == database)
                and (schema is None or its_schema == schema)
            ]
            last = written.rpartition(".")[2]
            found = [name for name in found if name.endswith(last)] or found
            if len(found) > 1:
                message = f"table name {quoted(written)} is ambiguous"
                raise AmbiguousReferenceError(message, suggestions=found[:3])
            if found:
                return found[0]
        return None

    def _split(self, name: str, filled: bool = True) -> tuple[str, str]:
        """Its database and schema."""
        database, _, schema = fold_case(name).rpartition(".")[0].rpartition(".")
        return database, schema or (self.rules.default_schema if filled else "")

    def _places(
        self, database: str, schema: str, guesses: bool
    ) -> Iterator[tuple[str | None, str | None]]:
        """Where to look, in order. None is any."""
        default, current = self.rules.default_schema, fold_case(self.database)
        for each in [schema] if schema else [*map(fold_case, self.path), default]:
            yield database or current, each
            if not database or database == "memory" or guesses:
                yield "", each
            if guesses and not (database or current):
                yield None, each
        if self.rules.is_duckdb and not database:
            # There the first of two parts may be a database.
            yield ("" if schema == "memory" else schema), default
        elif self.rules.is_duckdb and schema == default:
            yield "", database
        if guesses and not default and (schema or not self.path):
            yield ("", "") if schema else (None, None)


def is_system_table(parts: tuple[str, ...]) -> bool:
    """Whether a database has it by itself. BigQuery's `events_*` are not declared either."""
    *outer, name = fold_case(".".join(parts)).split(".")
    is_inside = not _SYSTEM_SCHEMAS.isdisjoint(outer)
    return is_inside or name == "dual" or name.startswith(_SYSTEM_PREFIXES) or name.endswith("*")


def provided_as(
    provider: Callable[[str], object], typed: str, rules: Dialect
) -> tuple[str, object]:
    """What a provider gives, under the plainest name that it answers to. So a table has one."""
    folded = fold_case(typed)
    defaults = f"memory.{rules.default_schema}.", f"{rules.default_schema}.", "memory."
    start = next((len(each) for each in defaults if folded.startswith(each)), 0)
    for name in dict.fromkeys((folded[start:], typed[start:], folded, typed)):
        if (source := provider(name)) is not None:
            last = name.rpartition(".")[2]
            other = None if last == name else provider(last)
            is_same = other is source or (isinstance(source, str | PathLike) and source == other)
            return last if is_same else name, source
    return typed, None
