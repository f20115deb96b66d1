"""Writes a file completely or not at all."""

import errno
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO

from dfschema.errors import SourceError
from dfschema.text import printable


@contextmanager
def replacing(path: str) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` once the block has succeeded.

    Until then `path` is untouched, so the block may read from it.
    """
    try:
        mode = _mode_of(path)
        if mode is None or stat.S_ISREG(mode):
            # Through a symbolic link, replace the file and keep the link.
            with _staged(os.path.realpath(path), mode) as file:
                yield file
        else:
            # Renaming onto a pipe or a device would destroy it.
            with open(path, "wb") as file:
                yield file
    except BrokenPipeError:
        raise
    except OSError as error:
        cause = error.strerror or error
        raise SourceError(f"Cannot write {printable(path, None)}: {cause}") from error


def _mode_of(path: str) -> int | None:
    try:
        return os.stat(path).st_mode
    except FileNotFoundError:
        return None


@contextmanager
def _staged(target: str, mode: int | None) -> Iterator[BinaryIO]:
    # A rename needs no right to the file that it replaces, but read-only should mean what it says.
    if mode is not None and not os.access(target, os.W_OK):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
    # Beside the target, since a rename is atomic only within one file system.
    staging = os.path.join(os.path.dirname(target), f".dfschema-{os.urandom(8).hex()}.tmp")
    # A new file gets what the umask allows. A replacement is private until it has the old mode.
    initial = 0o666 if mode is None else 0o600
    try:
        with open(staging, "xb", opener=lambda name, flags: os.open(name, flags, initial)) as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        if mode is not None:
            os.chmod(staging, stat.S_IMODE(mode))
        os.replace(staging, target)
    except BaseException:
        with suppress(OSError):
            os.unlink(staging)
        raise
