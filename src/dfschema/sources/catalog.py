"""The registered tables of a session."""

import string

import pyarrow as pa

from dfschema.errors import AmbiguousReferenceError, TableNotFoundError
from dfschema.expr.types import sql_type
from dfschema.schema import DFSchema, TableReference, views
from dfschema.sources.protocol import TableSource
from dfschema.text import quoted

_ASCII_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)


def fold_case(identifier: str) -> str:
    """SQL identifiers ignore the case of ASCII letters, and of no others."""
    return identifier.lower() if identifier.isascii() else identifier.translate(_ASCII_LOWER)


class Table:
    """A source under a name. Whatever costs its width is paid here, once, and kept."""

    def __init__(self, name: str, source: TableSource) -> None:
        self.name = name
        self.source = source
        self.schema = _sql_schema(source.schema, TableReference(name))


def _sql_schema(schema: pa.Schema, qualifier: TableReference) -> DFSchema:
    """`schema` with the types that plans work in, converted as each field is first used."""

    def fetch(position: int) -> pa.Field:
        field = schema.field(position)
        stored = field.type
        used = sql_type(stored)
        return field if used is stored else field.with_type(used)

    return views.from_names(schema.names, fetch, qualifier)


class Catalog:
    def __init__(self) -> None:
        self._tables: dict[str, dict[str, Table]] = {}

    def add(self, table: Table) -> None:
        self._tables.setdefault(fold_case(table.name), {})[table.name] = table

    def lookup(self, name: str) -> Table:
        """Ignores case, unless that leaves a choice: then only the exact spelling will do."""
        spellings = self._tables.get(fold_case(name))
        if not spellings:
            known = [each for group in self._tables.values() for each in group]
            raise TableNotFoundError(
                f"no table named {quoted(name)}", suggestions=lambda: views.nearest(name, known)
            )
        if name in spellings:
            return spellings[name]
        if len(spellings) > 1:
            raise AmbiguousReferenceError(
                f"table name {quoted(name)} is ambiguous", suggestions=list(spellings)[:3]
            )
        return next(iter(spellings.values()))
