"""What all file sources share: errors that name the file, and noticing that it has changed."""

import os
import re
import socket
import zlib
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, islice
from typing import Any, NamedTuple, TypeVar

import pyarrow as pa

from dfschema.errors import DFSchemaError, SourceError
from dfschema.text import printable, without_secrets

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")

_HOST = socket.gethostname()
_CHECKED_BYTES = 8 << 20
_VERSION_KEYS = frozenset(
    {"etag", "generation", "versionid", "lastmodified", "last_modified", "updated", "created"}
)


class FileVersion(NamedTuple):
    size: int
    modified_ns: int | None
    stamp: tuple[object, ...] = ()
    """What a replacement cannot keep, such as an inode's time of change: who says so, and it."""

    @staticmethod
    def of_status(status: os.stat_result) -> "FileVersion":
        stamp = _HOST, status.st_ino, status.st_ctime_ns
        return FileVersion(status.st_size, status.st_mtime_ns, stamp)

    @staticmethod
    def of_info(info: Any, filesystem: Any) -> "FileVersion":
        """From a pyarrow FileInfo, which has no more than the size and perhaps the time."""
        if path := path_on_disk(info.path, filesystem):
            return FileVersion.of_status(os.stat(path))
        store = getattr(getattr(filesystem, "handler", None), "fs", None)  # Of fsspec.
        known = store.info(info.path) if store and info.mtime_ns is None else {}
        tags = [str(known[key]) for key in sorted(known) if key.lower() in _VERSION_KEYS]
        return FileVersion(info.size, info.mtime_ns, (None, *tags) if tags else ())

    @property
    def is_blind(self) -> bool:
        return self.modified_ns is None and not self.stamp


def path_on_disk(path: str, filesystem: Any) -> str | None:
    """Where a pyarrow FileSystem has a path, if that is on this machine."""
    while filesystem.type_name == "subtree":
        path, filesystem = filesystem.base_path + path, filesystem.base_fs
    store = getattr(getattr(filesystem, "handler", None), "fs", None)
    return path if filesystem.type_name == "local" or getattr(store, "local_file", False) else None


@dataclass(frozen=True, slots=True)
class StoredFile:
    """One version of a file. It pickles, so that a worker can open the same one."""

    path: str
    """Absolute, or whatever names the file within `filesystem`."""
    label: str
    """How errors name it."""
    version: FileVersion
    filesystem: Any = field(default=None, hash=False)
    """A pyarrow FileSystem, or None for the local one."""
    _checksums: dict[int, int] = field(default_factory=dict, hash=False)
    """By an offset, that of the bytes from there on, if a source knows nothing of the others."""

    @classmethod
    def local(cls, path: str) -> "StoredFile":
        with reading(path):
            return cls(os.path.abspath(path), path, FileVersion.of_status(os.stat(path)))

    def open(self) -> pa.NativeFile:
        """For random access, and to the bytes as they are stored."""
        if self.filesystem is None:
            return pa.OSFile(os.fsencode(self.path))
        return self.filesystem.open_input_file(self.path)

    def rely_on(self, start: int, data: bytes | None = None) -> None:
        """Says that the file counts as the same for as long as its bytes from `start` on do."""
        checksum = self._checksum(start) if data is None else zlib.crc32(data)
        if self._checksums.setdefault(start, checksum) != checksum:
            raise self._changed()

    def check_unchanged(self) -> None:
        with reading(self.label):
            now, then = self._current_version(), self.version
            if now[:2] != then[:2]:
                raise self._changed()
            # A worker may have a copy, whose stamp says nothing.
            is_restamped = now.stamp != then.stamp and now.stamp[:1] == then.stamp[:1]
            if is_restamped and not self._checksums:
                raise self._changed()
            for start in list(self._checksums) if is_restamped or now.is_blind else ():
                self.rely_on(start)

    def _current_version(self) -> FileVersion:
        if self.filesystem is None:
            return FileVersion.of_status(os.stat(self.path))
        info = self.filesystem.get_file_info(self.path)
        if not info.is_file:
            raise file_error(self.label, "No such file or directory")
        return FileVersion.of_info(info, self.filesystem)

    def _checksum(self, start: int) -> int:
        checksum = 0
        with reading(self.label), self.open() as stream:
            stream.seek(start)
            while data := stream.read(_CHECKED_BYTES):
                checksum = zlib.crc32(data, checksum)
        return checksum

    def _changed(self) -> SourceError:
        return file_error(self.label, "the file has changed since it was registered")


def in_parallel(
    work: Callable[[_Item], _Result], items: Sequence[_Item], threads: int | None = None
) -> list[_Result]:
    """In order. Of several failures it raises the first, so the same file is always blamed."""
    if len(items) < 2:
        return list(map(work, items))
    with ThreadPoolExecutor(threads or pa.io_thread_count(), "dfschema-files") as pool:
        try:
            results = pool.map(work, items)
        except RuntimeError:  # The system has no more threads to give.
            pool.shutdown(cancel_futures=True)
            results = map(work, items)
        return list(results)


def mapped_ahead(
    work: Callable[[_Item], _Result], items: Iterable[_Item], threads: int
) -> Iterator[_Result]:
    """As `map`, with a few more items under way than there are threads."""
    given, pending = iter(items), deque[Callable[[], _Result]]()
    first = list(islice(given, 2))
    if len(first) < 2 or threads < 2:
        yield from map(work, chain(first, given))
        return
    with ThreadPoolExecutor(threads, "dfschema-files") as pool:
        for item in chain(first, given):
            try:
                pending.append(pool.submit(work, item).result)
            except RuntimeError:  # The system has no more threads to give.
                pending.append(partial(work, item))
            if len(pending) > threads + 1:
                yield pending.popleft()()
        while pending:
            yield pending.popleft()()


def shown(path: str) -> str:
    """A path for an error. A long one loses its start, since its end tells files apart."""
    path = without_secrets(path)
    return printable(path if len(path) <= 200 else "…" + path[-199:], None)


def file_error(path: str, cause: str) -> SourceError:
    cause = printable(cause.strip(), 500)
    return SourceError(f"cannot read {shown(path)}: {cause}")


@contextmanager
def reading(path: str) -> Iterator[None]:
    """Turns what the system or pyarrow raises into a `SourceError` that names the file."""
    try:
        yield
    except (DFSchemaError, MemoryError):
        raise
    except Exception as error:  # A filesystem that is written in Python may raise anything.
        # A traceback would show the cause as it is.
        is_secret = any(without_secrets(each) != each for each in (path, str(error)))
        raise file_error(path, _cause(error)) from None if is_secret else error


def _cause(error: Exception) -> str:
    if not isinstance(error, OSError | pa.ArrowException | ValueError):
        return f"{type(error).__name__}: {error}"
    cause = getattr(error, "strerror", None) or str(error)
    if re.search("Cannot decrypt|decryptor|[dD]ecryption", cause) and not getattr(
        error, "errno", 0
    ):
        return "it has encrypted Parquet columns, and decryption is not supported"
    if "magic bytes" in cause or "smaller than the minimum file footer" in cause:
        return "it has no Parquet footer, so it is truncated or not a Parquet file"
    return cause
