"""Looks at files and folders: local ones through `os`, and others through pyarrow."""

import os
import posixpath
import re
import stat
from collections.abc import Hashable
from typing import Any, NamedTuple
from urllib.parse import quote

from dfschema.errors import PlanError
from dfschema.sources.files import FileVersion, StoredFile, file_error, path_on_disk, reading

is_uri = re.compile(r"[A-Za-z][A-Za-z0-9+.-]+://").match

Route = list[tuple[str, str]]
"""The way down to a folder: each folder above it, and the name that leads on from there."""


class Entry(NamedTuple):
    name: str
    is_folder: bool
    version: FileVersion | None = None
    """A file's version, if listing its folder has told it."""


class LocalStore:
    """Spares the import of `pyarrow.fs`, which also knows nothing of symbolic links."""

    def is_folder(self, path: str) -> bool:
        return os.path.isdir(path or ".")

    def exists(self, path: str) -> bool:
        return os.path.lexists(path)

    def entries(self, folder: str) -> list[Entry]:
        with os.scandir(folder or ".") as found:
            return [Entry(each.name, each.is_dir()) for each in found]

    def identity(self, folder: str) -> Hashable:
        """The same for every path that leads to this folder."""
        return os.path.realpath(folder)

    def routes(self, folder: str) -> list[Route]:
        """As it is spelled and with links resolved, since either may pass through a table."""
        paths = dict.fromkeys([os.path.abspath(folder), os.path.realpath(folder)])
        return [_route(each.replace(os.sep, "/")) for each in paths]

    def file(self, path: str, label: str, version: FileVersion | None = None) -> StoredFile:
        with reading(label):
            status = os.stat(path)
        if not stat.S_ISREG(status.st_mode):
            raise file_error(label, "it is a pipe or a device, and a table is read more than once")
        # Not `abspath`, which takes `link/..` for the folder that holds the link.
        absolute = path if os.path.isabs(path) else os.path.join(os.getcwd(), path)
        return StoredFile(absolute, label, FileVersion.of_status(status))


class ArrowStore:
    def __init__(self, filesystem: Any) -> None:
        self._filesystem = filesystem

    def is_folder(self, path: str) -> bool:
        return not path or self._filesystem.get_file_info(path).type.name == "Directory"

    def exists(self, path: str) -> bool:
        return bool(self._filesystem.get_file_info(path).type.name != "NotFound")

    def entries(self, folder: str) -> list[Entry]:
        from pyarrow.fs import FileSelector

        return [
            Entry(each.base_name, each.type.name == "Directory", self._version(each))
            for each in self._filesystem.get_file_info(FileSelector(folder))
        ]

    def identity(self, folder: str) -> Hashable:
        return folder

    def routes(self, folder: str) -> list[Route]:
        # The top of an object store is no folder: the names in it are other people's buckets.
        has_top = self._filesystem.type_name == "subtree"
        return [[(parent, name) for parent, name in _route(folder) if parent or has_top]]

    def file(self, path: str, label: str, version: FileVersion | None = None) -> StoredFile:
        with reading(label):
            version = version or self._version(self._filesystem.get_file_info(path))
        if version is None:
            raise file_error(label, "No such file or directory")
        return StoredFile(path, label, version, self._filesystem)

    def _version(self, info: Any) -> FileVersion | None:
        return FileVersion.of_info(info, self._filesystem) if info.is_file else None


Store = LocalStore | ArrowStore


def store_of(given: str, filesystem: Any) -> tuple[Store, str]:
    """The store that a user's path or URI is in, and the path within it."""
    if filesystem is None and not is_uri(given):
        return LocalStore(), _local(given)
    from pyarrow import fs

    path = given
    if filesystem is None:
        with reading(given):
            filesystem, path = fs.FileSystem.from_uri(_escaped(given))
    elif not isinstance(filesystem, fs.FileSystem):
        raise PlanError(f"filesystem must be a pyarrow FileSystem, not {type(filesystem).__name__}")
    elif is_uri(given):
        raise PlanError("give a URI or a filesystem, and not both")
    if type(filesystem) is fs.LocalFileSystem:
        return LocalStore(), _local(path)
    return ArrowStore(filesystem), path.rstrip("/") or path


def local_path(given: str, filesystem: Any) -> str | None:
    """A user's path or glob as an absolute one, if it is on this machine."""
    if filesystem is None and is_uri(given) and not given.startswith("file:"):
        return None
    store, path = store_of(given, filesystem)
    found = path if isinstance(store, LocalStore) else path_on_disk(path, filesystem)
    return None if found is None else os.path.join(os.getcwd(), found)


def _escaped(uri: str) -> str:
    """With wildcards and spaces as a URI must spell them. A `?` before `key=` starts options."""
    return re.sub(r"\?(?!\w+=)", "%3F", quote(uri, safe="%/:?&=@+*,;$!'()~"))


def _local(path: str) -> str:
    if path.startswith("~") and not os.path.lexists(path):
        path = os.path.expanduser(path)
    return path.replace(os.sep, "/")


def _route(folder: str) -> Route:
    steps = []
    parent, name = posixpath.split(folder)
    while name:
        steps.append((parent, name))
        parent, name = posixpath.split(parent)
    return steps[::-1]
