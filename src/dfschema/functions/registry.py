"""Finds functions by name, and imports a family only when a search reaches it."""

from collections.abc import Iterator, Mapping
from importlib import import_module
from typing import Protocol, TypeVar


class _Entry(Protocol):
    @property
    def name(self) -> str: ...
    @property
    def aliases(self) -> tuple[str, ...]: ...


_Function = TypeVar("_Function", bound=_Entry)


class Registry(Mapping[str, _Function]):
    """The `FUNCTIONS` of a package's modules, by name and alias. List the most used ones first."""

    def __init__(self, package: str, *families: str) -> None:
        self._modules = [f"{package}.{family}" for family in families]
        self._found: dict[str, _Function] = {}
        self._loaded = 0

    def _search(self, name: str | None) -> dict[str, _Function]:
        # Threads may load a family twice, but count it only once its names are in place.
        while (loaded := self._loaded) < len(self._modules) and name not in self._found:
            for function in import_module(self._modules[loaded]).FUNCTIONS:
                self._found.update(dict.fromkeys((function.name, *function.aliases), function))
            self._loaded = loaded + 1
        return self._found

    def __getitem__(self, name: str) -> _Function:
        return self._found.get(name) or self._search(name)[name]

    def __contains__(self, name: object) -> bool:
        return name in self._found or (isinstance(name, str) and name in self._search(name))

    def __iter__(self) -> Iterator[str]:
        return iter(self._search(None))

    def __len__(self) -> int:
        return len(self._search(None))
