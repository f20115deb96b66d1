"""What all file sources share: errors that name the file, and noticing that it has changed."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar

import pyarrow as pa

from dfschema.errors import DFSchemaError, SourceError
from dfschema.text import printable

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


class FileVersion(NamedTuple):
    size: int
    modified_ns: int


def file_version(path: str) -> FileVersion:
    status = os.stat(path)
    return FileVersion(status.st_size, status.st_mtime_ns)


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

    @classmethod
    def local(cls, path: str) -> "StoredFile":
        with reading(path):
            return cls(os.path.abspath(path), path, file_version(path))

    def open(self) -> pa.NativeFile:
        """For random access, and to the bytes as they are stored."""
        if self.filesystem is None:
            return pa.OSFile(os.fsencode(self.path))
        return self.filesystem.open_input_file(self.path)

    def check_unchanged(self) -> None:
        with reading(self.label):
            if self.filesystem is None:
                now = file_version(self.path)
            else:
                info = self.filesystem.get_file_info(self.path)
                if not info.is_file:
                    raise file_error(self.label, "No such file or directory")
                now = FileVersion(info.size, info.mtime_ns)
        if now != self.version:
            raise file_error(self.label, "the file has changed since it was registered")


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


def shown(path: str) -> str:
    """A path for an error. A long one loses its start, since its end tells files apart."""
    path = _without_password(path)
    return printable(path if len(path) <= 200 else "…" + path[-199:], None)


def _without_password(text: str) -> str:
    return re.sub(r"(?<=://)([^/:@\s]+):[^@\s]+@", r"\1:…@", text)


def file_error(path: str, cause: str) -> SourceError:
    cause = printable(_without_password(cause.strip()), 500)
    return SourceError(f"cannot read {shown(path)}: {cause}")


@contextmanager
def reading(path: str) -> Iterator[None]:
    """Turns what the system or pyarrow raises into a `SourceError` that names the file."""
    try:
        yield
    except OSError as error:
        cause = error.strerror or str(error)
        if re.search("Cannot decrypt|decryptor|[dD]ecryption", cause) and error.errno is None:
            cause = "it has encrypted Parquet columns, and decryption is not supported"
        raise file_error(path, cause) from error
    except (pa.ArrowException, ValueError) as error:
        cause = str(error)
        if "magic bytes" in cause or "smaller than the minimum file footer" in cause:
            cause = "it has no Parquet footer, so it is truncated or not a Parquet file"
        raise file_error(path, cause) from error
    except (DFSchemaError, MemoryError):
        raise
    except Exception as error:  # A filesystem that is written in Python may raise anything.
        raise file_error(path, f"{type(error).__name__}: {error}") from error
