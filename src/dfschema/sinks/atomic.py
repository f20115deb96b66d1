"""Writes a file or a folder completely or not at all."""

import errno
import os
import shutil
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO

import pyarrow as pa

from dfschema.errors import SourceError
from dfschema.text import printable


@contextmanager
def replacing(path: str) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` once the block has succeeded.

    Until then `path` is untouched, so the block may read from it.
    """
    with _writing(path):
        mode = _mode_of(path)
        if mode is None or stat.S_ISREG(mode):
            # Through a symbolic link, replace the file and keep the link.
            with _staged(os.path.realpath(path), mode) as file:
                yield file
        else:
            # Renaming onto a pipe or a device would destroy it.
            with open(path, "wb") as file:
                yield file


@contextmanager
def new_folder(path: str) -> Iterator[str]:
    """A folder that becomes `path` once the block has succeeded. Only an empty one is replaced."""
    with _writing(path):
        target = os.path.realpath(path)
        mode = _mode_of(target)
        if mode is not None and (not stat.S_ISDIR(mode) or os.listdir(target)):
            raise FileExistsError(errno.EEXIST, "it exists already, and is not an empty folder")
        staging = _beside(target)
        os.mkdir(staging, 0o777 if mode is None else 0o700)
        try:
            yield staging
            if mode is not None:
                os.chmod(staging, stat.S_IMODE(mode))
            # This fails, and loses nothing, if anything has been put there meanwhile.
            os.rename(staging, target)
        except BaseException:
            shutil.rmtree(staging, ignore_errors=True)
            raise


@contextmanager
def new_file(path: str, mode: int = 0o666) -> Iterator[BinaryIO]:
    """A file that did not exist, and is on the disk once the block has succeeded."""
    with open(path, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
        yield file
        file.flush()
        os.fsync(file.fileno())


@contextmanager
def _writing(path: str) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise
    except (OSError, pa.ArrowException) as error:  # The format may lack one of the result's types.
        cause = getattr(error, "strerror", None) or error
        raise SourceError(f"Cannot write {printable(path, None)}: {cause}") from error


def _beside(target: str) -> str:
    """A rename is atomic only within one file system."""
    return os.path.join(os.path.dirname(target), f".dfschema-{os.urandom(8).hex()}.tmp")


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
    staging = _beside(target)
    # A new file gets what the umask allows. A replacement is private until it has the old mode.
    initial = 0o666 if mode is None else 0o600
    try:
        with new_file(staging, initial) as file:
            yield file
        if mode is not None:
            os.chmod(staging, stat.S_IMODE(mode))
        os.replace(staging, target)
    except BaseException:
        with suppress(OSError):
            os.unlink(staging)
        raise
