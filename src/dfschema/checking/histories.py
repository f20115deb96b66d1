"""Finds histories: migrations, which are applied in the order of their numbers."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import PurePath
from typing import NamedTuple

_NUMBERED = re.compile(
    r"(?:[vub]|(?:migrat(?:e|ion)|upgrade|update|patch|version|rev)[-_.]?v?)?(\d+(?:[._-]\d+)*)",
    re.IGNORECASE,
)
_REPEATABLE = re.compile(r"R__")
_UNDOES = re.compile(r"^U\d|(?i:(?:^|[._-])(?:down|undo|rollback|revert)\.\w+$)")
_UNDO_SECTION = re.compile(
    r"^\W*(?:\+goose down|migrate:down|\+migrate down|!downs|@undo|down migration)\b",
    re.IGNORECASE | re.MULTILINE,
)


class Version(NamedTuple):
    """A file's place in a history."""

    history: PurePath
    """The folder that has the numbered files, or their numbered folders."""
    numbers: tuple[tuple[float, ...], ...]
    """One for each numbered part of its path."""


def version_of(path: str, roots: Sequence[PurePath]) -> Version | None:
    """Only the part of the path beneath the project's own folder counts."""
    file = PurePath(path)
    root = next((each for each in roots if each in file.parents), None)
    parts = file.parts[-2:] if root is None else file.relative_to(root).parts
    numbers = [_number(each) for each in parts]
    first = next((at for at, each in enumerate(numbers) if each), None)
    if first is None:
        return None
    return Version(file.parents[len(parts) - first - 1], tuple(filter(None, numbers)))


def _number(name: str) -> tuple[float, ...]:
    """Flyway's repeatable migrations come last."""
    if found := _NUMBERED.match(name):
        return tuple(int(each[:40]) for each in re.findall(r"\d+", found[1]))
    return (float("inf"),) * bool(_REPEATABLE.match(name))


def undo_line(path: str, text: str) -> int | None:
    """The line from which a migration's file undoes it, if it does."""
    file = PurePath(path)
    if _UNDOES.search(file.name) or file.parent.name.lower() in ("down", "undo", "rollback"):
        return 1
    section = _UNDO_SECTION.search(text)
    return None if section is None else text.count("\n", 0, section.end()) + 1


def in_versions(versions: Iterable[Version | None]) -> list[list[list[int]]]:
    """For each history, and each of its versions in order, the places of the files."""
    histories: dict[PurePath, dict[object, list[int]]] = defaultdict(dict)
    for version, at in sorted((e, at) for at, e in enumerate(versions) if e is not None):
        histories[version.history].setdefault(version.numbers, []).append(at)
    return [list(each.values()) for each in histories.values() if len(each) > 1]
