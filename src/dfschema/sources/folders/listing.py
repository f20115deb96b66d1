"""Finds the files that a path, a folder, a glob or a list of them stands for."""

import os
import posixpath
import re
from collections.abc import Hashable, Iterator, Sequence
from functools import cache
from itertools import takewhile
from pathlib import Path
from typing import Any, NamedTuple

from dfschema.errors import SourceError
from dfschema.sources.files import StoredFile, file_error, reading
from dfschema.sources.folders.patterns import Pattern, has_wildcard, is_hidden
from dfschema.sources.folders.stores import LocalStore, Store, store_of
from dfschema.sources.folders.table_logs import (
    LoggedTable,
    table_around,
    table_at,
    table_of_child,
    table_of_folder,
)

DEPTH_LIMIT = 100


class Listed(NamedTuple):
    file: StoredFile
    partitions: tuple[str, ...]
    """The `key=value` folders that it is in, outermost first."""


class Listing(NamedTuple):
    files: list[Listed]
    passed_over: list[str]
    """Files that were left out only because their names start with an underscore."""


def list_files(given: str | Sequence[str], filesystem: Any) -> Listing:
    """In the order given, and within a folder by name. Each file is listed once."""
    listing = Listing([], [])
    parents: dict[str, LoggedTable | None] = {}
    for each in [given] if isinstance(given, str) else given:
        with reading(each):
            store, path = store_of(each, filesystem)
            root, pattern = _divide(store, path)
            if pattern is None:
                keys = () if isinstance(given, str) else _partitions_ending(posixpath.dirname(path))
                listing.files.append(Listed(store.file(path, each), keys))
                continue
            found = list(_walk(store, root, pattern, listing, table_around(store, root, parents)))
        if not found:
            cause = "no file matches it" if pattern.segments else "the folder holds no data files"
            raise file_error(each, cause)
        listing.files.extend(found)
    return listing._replace(files=_without_aliases(listing.files))


def would_list(given: str, target: str) -> bool:
    """Whether the local file `target` is one of those of `given`, or would be if it existed."""
    with reading(given):
        store, path = store_of(given, None)
        if not isinstance(store, LocalStore):
            return False
        root, pattern = _divide(store, path)
        real = os.path.realpath(target)
        if pattern is None:
            return os.path.realpath(path) == real
        if table_of_folder(store, root):
            return Path(real).is_relative_to(os.path.realpath(root))
        files = (each.file.path for each in _walk(store, root, pattern, Listing([], [])))
        if os.path.exists(real) and any(os.path.samefile(each, real) for each in files):
            return True
    # A link on the way to the target may lead into the folder, or out of it.
    return any(
        _matches(pattern, os.path.relpath(resolve(target), resolve(root)).split(os.sep))
        for resolve in (os.path.realpath, os.path.abspath)
    )


def _matches(pattern: Pattern | None, names: list[str]) -> bool:
    for depth, name in enumerate(names, 1):
        pattern = pattern and pattern.after(name, is_hidden(name, depth < len(names)))
    return names[0] != os.pardir and pattern is not None and pattern.is_matched


def _divide(store: Store, path: str) -> tuple[str, Pattern | None]:
    """The folder to search and the glob to match in it, or None if `path` is one file."""
    if not path and isinstance(store, LocalStore):
        raise file_error('""', "the path is empty")
    if store.is_folder(path):
        return path, Pattern(())
    if not has_wildcard(path) or store.exists(path):
        return path, None
    root, segments = "/" if path.startswith("/") else "", list(filter(None, path.split("/")))
    while len(segments) > 1:
        deeper = posixpath.join(root, segments[0])
        if has_wildcard(segments[0]) and not store.is_folder(deeper):
            break
        root, segments = deeper, segments[1:]
    return root, Pattern(tuple(segments))


def _walk(
    store: Store, root: str, pattern: Pattern, notes: Listing, table: LoggedTable | None = None
) -> Iterator[Listed]:
    """The files under `root`, which lies within `table`. What merits a warning goes in `notes`."""

    def descend(
        folder: str,
        pattern: Pattern,
        partitions: tuple[str, ...],
        above: tuple[Hashable, ...],
        table: LoggedTable | None,
    ) -> Iterator[Listed]:
        identity = store.identity(folder)
        if identity in above:  # A link back up, to files that are being listed already.
            return
        if len(above) > DEPTH_LIMIT:
            raise file_error(folder, f"folders nest more than {DEPTH_LIMIT} deep")
        with reading(folder):
            entries = sorted(store.entries(folder), key=lambda each: _natural(each.name))
        table = table_at(store, folder, {each.name for each in entries}) or table
        if table and table.folder == folder and not pattern.segments:
            raise table.refusal()
        for name, is_folder, version in entries:
            path = posixpath.join(folder, name)
            rest = pattern.after(name, is_hidden(name, is_folder))
            if rest and is_folder:
                key = (name,) if _is_partition(name) else ()
                within = table_of_child(folder, name, table)
                yield from descend(path, rest, partitions + key, (*above, identity), within)
            elif rest and rest.is_matched:
                if table:
                    raise table.refusal()
                yield Listed(store.file(path, path, version), partitions)
            elif name[0] == "_" and (rest := pattern.after(name, False)) and rest.is_matched:
                notes.passed_over.append(path)

    if store.is_folder(root):
        yield from descend(root, pattern, _partitions_ending(root), (), table)


def _natural(name: str) -> tuple[list[Any], str]:
    """Sorts `part-2` before `part-10`."""
    pieces = re.split(r"([0-9]+)", name)
    return [int(piece) if n % 2 else piece for n, piece in enumerate(pieces)], name


def _is_partition(name: str) -> bool:
    return name.find("=") > 0


def _partitions_ending(folder: str) -> tuple[str, ...]:
    """`sales/year=2024` has a year, while `exp=1/sales` is just the place where sales are."""
    return tuple(takewhile(_is_partition, reversed(folder.rstrip("/").split("/"))))[::-1]


def _without_aliases(files: list[Listed]) -> list[Listed]:
    """Drops a file that is listed again, or through a link such as `latest`.

    A link in another partition stays, since it gives other rows.
    """
    if len(files) == 1:
        return files
    pairs = list(zip(_identities([each.file for each in files]), files, strict=True))
    partitioned = {identity for identity, each in pairs if each.partitions}
    kept: dict[Hashable, Listed] = {}
    for identity, each in pairs:
        if each.partitions or identity not in partitioned:
            kept.setdefault((identity, each.partitions), each)
    return list(kept.values())


def _identities(files: list[StoredFile]) -> Sequence[Hashable]:
    """Two links to a file elsewhere are two files: git-annex and the like link equal files so."""
    if any(each.filesystem is not None for each in files):
        return files
    real = cache(os.path.realpath)
    paths = (os.path.split(each.path) for each in files)
    places = [os.path.join(real(folder), name) for folder, name in paths]
    listed = set(places)
    return [
        real(each) if os.path.islink(each) and real(each) in listed else each for each in places
    ]


def shares_a_file(given: str, others: Sequence[str]) -> bool:
    """Whether a local path reaches a file of the others, or lies in one of their folders."""
    real = Path(os.path.realpath(given))
    if any(real.is_relative_to(os.path.realpath(each)) for each in others):
        return True
    return not _inodes([given]).isdisjoint(_inodes(others))


def _inodes(paths: Sequence[str]) -> set[tuple[int, int]]:
    found = set()
    for each in paths:
        try:
            files = [listed.file.path for listed in list_files(each, None).files]
        except SourceError:
            # A table with a log is not listed, and its folder holds all its files.
            files = [os.path.join(at, name) for at, _, names in os.walk(each) for name in names]
        found |= {
            (info.st_dev, info.st_ino) for info in map(os.stat, filter(os.path.exists, files))
        }
    return found
