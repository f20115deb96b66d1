"""The registered tables of a session."""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from dfschema.catalog.table import Table
from dfschema.errors import AmbiguousReferenceError, TableNotFoundError
from dfschema.functions.scalar.entry import ScalarFunction
from dfschema.schema import views
from dfschema.sources.protocol import TableSource
from dfschema.text import fold_case, quoted


@dataclass(frozen=True, slots=True, eq=False)
class View:
    name: str
    columns: list[str]
    definition: Any
    """Its syntax tree and the text that it came from, which only the binder reads."""


# Held for a few dictionary operations. One for all catalogs, so that they can be pickled.
_WRITING = threading.Lock()


class Catalog:
    """Tables and views, in one namespace. Any number of threads may use it."""

    def __init__(self, open_file: Callable[[str], TableSource] | None = None) -> None:
        self.open_file = open_file
        """Opens a path in FROM. None where SQL may not read files."""
        # The inner dicts are replaced and never changed, so that copies can share them.
        self._entries: dict[str, dict[str, Table | View]] = {}
        self._replaced: dict[str, dict[str, Table | View] | None] | None = None
        """In a copy: what the original had under each name that has changed since."""
        self.functions: dict[str, ScalarFunction] = {}
        """Those that the user has registered."""

    def copy(self) -> "Catalog":
        copy = Catalog(self.open_file)
        copy._entries = dict(self._entries)
        copy._replaced = {}
        copy.functions = self.functions
        return copy

    def commit(self, copy: "Catalog") -> bool:
        """Takes all the changes made to `copy`, or none if one of their names has changed here."""
        replaced = copy._replaced or {}
        with _WRITING:
            if any(self._entries.get(name) is not old for name, old in replaced.items()):
                return False
            self._entries.update({name: copy._entries[name] for name in replaced})
        return True

    def add(self, entry: Table | View) -> None:
        folded = fold_case(entry.name)
        with _WRITING:
            self._set(folded, {**self._entries.get(folded, {}), entry.name: entry})

    def remove(self, entry: Table | View) -> None:
        folded = fold_case(entry.name)
        with _WRITING:
            self._set(folded, {n: e for n, e in self._entries[folded].items() if e is not entry})

    def _set(self, folded: str, spellings: dict[str, Table | View]) -> None:
        if self._replaced is not None:
            self._replaced.setdefault(folded, self._entries.get(folded))
        self._entries[folded] = spellings

    def find(self, name: str) -> Table | View | None:
        """Ignores case, unless that leaves a choice: then only the exact spelling will do."""
        spellings = self._entries.get(fold_case(name), {})
        if name not in spellings and len(spellings) > 1:
            raise AmbiguousReferenceError(
                f"table name {quoted(name)} is ambiguous", suggestions=list(spellings)[:3]
            )
        return spellings.get(name) or next(iter(spellings.values()), None)

    def lookup(self, name: str) -> Table | View:
        entry = self.find(name)
        if entry is None:
            known = [each for group in list(self._entries.values()) for each in group]
            raise TableNotFoundError(
                f"no table named {quoted(name)}", suggestions=lambda: views.nearest(name, known)
            )
        return entry
