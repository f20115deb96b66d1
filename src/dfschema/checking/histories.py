"""Finds histories: migrations, which are applied in the order of their numbers."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import PurePath
from typing import NamedTuple

_NUMBERED = re.compile(
    r"(?:[vu]|(?:migrat(?:e|ion)|upgrade|update|patch|version|rev)[-_.]?v?)?(\d+(?:[._-]\d+)*)",
    re.IGNORECASE,
)
_REPEATABLE = re.compile(r"R__")
_FLYWAY = re.compile(r"[VU]\d[\d._]*__|R__")
_DATE = re.compile(r"(20\d\d)[-_.]?(0[1-9]|1[0-2])[-_.]?([0-3]\d)")
_DIRECTIONS = ("up", "down", "undo", "rollback")
_UNDO_WORD = "(?:down|undo|rollback|revert)"
_UNDOES = re.compile(rf"^U\d|(?i:(?:^|\.){_UNDO_WORD}\.)")
_MAY_UNDO = re.compile(rf"[_-]{_UNDO_WORD}\.\w+$", re.IGNORECASE)
_UNDO_SECTION = re.compile(
    r"^[^\w\n]*(?:\+goose down|migrate:down|\+migrate down|!downs|@undo"
    r"|down migration(?=\W*?$)|create above / drop below)\b",
    re.IGNORECASE | re.MULTILINE,
)


class Version(NamedTuple):
    """A file's place in a history."""

    history: PurePath
    """The folder that has the numbered files, or their numbered folders."""
    numbers: tuple[tuple[float, ...], ...]
    """One for each numbered part of its path."""
    root: PurePath | None
    """For Flyway, whose one history may be spread over the folders beneath this."""


def version_of(path: str, roots: Sequence[PurePath]) -> Version | None:
    """Only the part of the path beneath the project's own folder counts."""
    file = PurePath(path)
    root = next((each for each in roots if each in file.parents), None)
    parts = file.parts[-2:] if root is None else file.relative_to(root).parts
    numbers = [_number(each) for each in parts]
    first = next((at for at, each in enumerate(numbers) if each), None)
    if first is None:
        return None
    folder = file.parents[len(parts) - first - 1]
    folder = folder.parent if folder.name.lower() in _DIRECTIONS else folder
    shares = root if _FLYWAY.match(parts[first]) else None
    return Version(folder, tuple(filter(None, numbers)), shares)


def _number(name: str) -> tuple[float, ...]:
    """Flyway's repeatable migrations come last."""
    if found := _NUMBERED.match(name):
        date = _DATE.match(found[1])
        numbers = f"{'.'.join(date.groups())}.{found[1][date.end() :]}" if date else found[1]
        return tuple(int(each[:40]) for each in re.findall(r"\d+", numbers))
    return (float("inf"),) * bool(_REPEATABLE.match(name))


def undo_line(path: str, text: str, is_paired: bool) -> int | None:
    """The line from which a migration's file undoes it. Alone, `2_scale_down.sql` does not."""
    file = PurePath(path)
    is_named_so = _UNDOES.search(file.name) or (is_paired and _MAY_UNDO.search(file.name))
    if is_named_so or file.parent.name.lower() in _DIRECTIONS[1:]:
        return 1
    section = _UNDO_SECTION.search(text)
    return None if section is None else text.count("\n", 0, section.end()) + 1


def in_versions(versions: Iterable[Version | None]) -> list[list[list[int]]]:
    """For each history, and each of its versions in order, the places of the files."""
    listed = [(each, at) for at, each in enumerate(versions) if each is not None]
    folders: dict[tuple[object, object], set[PurePath]] = defaultdict(set)
    for version, _ in listed:
        folders[version.root, version.numbers].add(version.history)
    # Folders that have the same version are for different databases.
    divided = {root for (root, _), own in folders.items() if len(own) > 1}
    histories: dict[object, dict[object, list[int]]] = defaultdict(dict)
    for version, at in sorted(listed, key=lambda each: each[0].numbers):
        is_shared = version.root is not None and version.root not in divided
        history = (version.root, "all") if is_shared else version.history
        histories[history].setdefault(version.numbers, []).append(at)
    found = [list(each.values()) for each in histories.values()]
    return [each for each in found if len(each) > 1 or len(each[0]) == 1]
