"""The registered tables of a session."""

import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from dfschema.catalog.table import Table
from dfschema.errors import AmbiguousReferenceError, TableNotFoundError
from dfschema.functions.scalar.entry import ScalarFunction
from dfschema.schema import DFSchema, views
from dfschema.text import fold_case, quoted


@dataclass(frozen=True, slots=True, eq=False)
class View:
    name: str
    columns: list[str]
    definition: Any
    """Its syntax tree and the text that it came from, which only the binder reads. Or its fault."""
    outline: "Outline | None" = None


class Outline(NamedTuple):
    """What a view was like when it was made, which spares a view above it binding it again."""

    schema: DFSchema
    depth: int
    """The depth of the views beneath it."""
    edition: object
    """It holds for as long as this is its catalog's."""


# Held for a few dictionary operations. One for all catalogs, so that they can be pickled.
_WRITING = threading.Lock()


class Catalog:
    """Tables and views, in one namespace. Any number of threads may use it."""

    def __init__(self, open_file: Callable[[str], Table] | None = None) -> None:
        self.open_file = open_file
        """Opens a path in FROM. None where SQL may not read files."""
        self.keep: Callable[[Any, str], Table] | None = None
        """Runs a plan, and gives its rows as a table of that name."""
        self.providers: list[Callable[[str], Table | None]] = []
        """Asked in turn for a table that it lacks."""
        self.declared: dict[str, str] = {}
        """In a check, the kind of each function, type and extension that a script has created."""
        # By the last part of the name. The inner dicts never change, so copies can share them.
        self._entries: dict[str, dict[str, Table | View]] = {}
        self._replaced: dict[str, dict[str, Table | View] | None] | None = None
        """In a copy: what the original had under each name that has changed since."""
        self.functions: dict[str, Sequence[ScalarFunction]] = {}
        """The overloads of each that the user has registered, the latest first."""
        self.edition: set[str] = set()
        """The names that outlines rest on. It gives way to another when one of them changes."""

    def copy(self) -> "Catalog":
        copy = Catalog(self.open_file)
        copy._entries = dict(self._entries)
        copy._replaced, copy.edition = {}, self.edition
        copy.functions, copy.providers, copy.keep = self.functions, self.providers, self.keep
        copy.declared = dict(self.declared)
        return copy

    def commit(self, copy: "Catalog") -> bool:
        """Takes all the changes made to `copy`, or none if one of their names has changed here."""
        replaced = copy._replaced or {}
        with _WRITING:
            if any(self._entries.get(name) is not old for name, old in replaced.items()):
                return False
            self._entries.update({name: copy._entries[name] for name in replaced})
            if any(old and name in self.edition for name, old in replaced.items()):
                self.edition = set()
        return True

    def add(self, entry: Table | View) -> None:
        folded = last_part(entry.name)
        with _WRITING:
            self._set(folded, {**self.ending_as(folded), entry.name: entry})

    def remove(self, entry: Table | View) -> None:
        folded = last_part(entry.name)
        with _WRITING:
            self._set(folded, {n: e for n, e in self.ending_as(folded).items() if e is not entry})

    def _set(self, folded: str, spellings: dict[str, Table | View]) -> None:
        if self._replaced is not None:
            self._replaced.setdefault(folded, self._entries.get(folded))
        if folded in self.edition:
            self.edition = set()
        self._entries[folded] = spellings

    def ending_as(self, name: str) -> Mapping[str, Table | View]:
        """The entries whose names have the same last part, in any case."""
        return self._entries.get(last_part(name), {})

    def names(self) -> list[str]:
        return [each for group in list(self._entries.values()) for each in group]

    def entries(self) -> list[Table | View]:
        return [each for group in list(self._entries.values()) for each in group.values()]

    def provided(self, name: str) -> Table | None:
        return next(filter(None, (provide(name) for provide in self.providers)), None)

    def find(self, name: str) -> Table | View | None:
        """Ignores case, unless that leaves a choice: then only the exact spelling will do."""
        entries = self.ending_as(name)
        spellings = [each for each in entries if fold_case(each) == fold_case(name)]
        if name not in entries and len(spellings) > 1:
            raise AmbiguousReferenceError(
                f"table name {quoted(name)} is ambiguous", suggestions=spellings[:3]
            )
        return entries.get(name) or (entries[spellings[0]] if spellings else None)

    def lookup(self, name: str) -> Table | View:
        entry = self.find(name) or self.provided(name)
        if entry is None:
            raise self.not_found(name)
        return entry

    def not_found(self, name: str) -> TableNotFoundError:
        known = self.names()

        def suggestions() -> Iterable[str]:
            in_other_schemas = [each for each in known if last_part(each) == last_part(name)]
            return in_other_schemas[:3] or views.nearest(name, known)

        return TableNotFoundError(f"no table named {quoted(name)}", suggestions=suggestions)


def last_part(name: str) -> str:
    return fold_case(name.rpartition(".")[2])
