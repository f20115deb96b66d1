"""Writes a file or a folder completely or not at all."""

import errno
import os
import shutil
import stat
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import BinaryIO

import pyarrow as pa

from dfschema.errors import SourceError
from dfschema.text import printable

_DESCRIPTORS = "/proc/self/fd"
_ACCESS_LIST = "system.posix_acl_access"
_COPIED_BYTES = 1 << 20
_SYNCED_BYTES = 4 << 20


@contextmanager
def replacing(path: str) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` once the block has succeeded.

    Until then `path` is untouched, and where the system allows it the new file has no name, so
    that a process that is killed leaves nothing behind.
    """
    with _writing(path):
        old = _status(path)
        if old is None or stat.S_ISREG(old.st_mode):
            # Through a symbolic link, replace the file and keep the link.
            with _staged(os.path.realpath(path), old) as file:
                yield file
        else:
            # Renaming onto a pipe or a device would destroy it.
            with open(path, "wb") as file:
                yield file


def replace_bytes(file: BinaryIO, start: int, size: int, data: bytes) -> None:
    """Puts `data` for so many bytes of a file that is being written, and moves the rest."""
    file.flush()
    number, end, shift = file.fileno(), file.tell(), len(data) - size
    if not stat.S_ISREG(os.fstat(number).st_mode):
        return
    for at in range(start + size, end, _COPIED_BYTES)[:: -1 if shift > 0 else 1]:
        moved = os.pread(number, min(_COPIED_BYTES, end - at), at)
        file.seek(at + shift)
        file.write(moved)
    file.seek(start)
    file.write(data)
    file.seek(file.truncate(end + shift))


class StagedFolder:
    """Files that lie end to end in one file without a name, until all of them are complete."""

    def __init__(self, data: BinaryIO) -> None:
        self._data = data
        self.files: list[tuple[str, int]] = []
        """The relative path of each, and where it starts."""

    def add(self, path: str) -> BinaryIO:
        """What to write it to, until the next is added."""
        self.files.append((path, self._data.tell()))
        return self._data

    def unpack(self, root: str) -> None:
        """From the last one back, so that the disk never holds much twice."""
        made = {root}
        for path, start in reversed(self.files):
            for folder in reversed(Path(root, path).parents[: path.count(os.sep)]):
                if str(folder) not in made:
                    # This fails where the file system would merge names that differ only by case.
                    folder.mkdir()
                    made.add(str(folder))
            self._data.seek(start)
            with open(os.path.join(root, path), "xb") as file:
                shutil.copyfileobj(self._data, file, _COPIED_BYTES)
                _sync(file)
            self._data.truncate(start)


@contextmanager
def new_folder(path: str) -> Iterator[StagedFolder]:
    """A folder that becomes `path` once the block has succeeded. Only an empty one is replaced."""
    with _writing(path):
        target = os.path.realpath(path)
        old = _status(target)
        if old is not None and (not stat.S_ISDIR(old.st_mode) or os.listdir(target)):
            raise FileExistsError(errno.EEXIST, "it exists already, and is not an empty folder")
        with tempfile.TemporaryFile(dir=os.path.dirname(target)) as data:
            yield (folder := StagedFolder(data))
            os.mkdir(staging := _beside(target), 0o777 if old is None else 0o700)
            try:
                if old is not None:
                    _copy_access(target, old, staging)
                folder.unpack(staging)
                # This fails, and loses nothing, if anything has been put there meanwhile.
                os.rename(staging, target)
            except BaseException:
                shutil.rmtree(staging, ignore_errors=True)
                raise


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


def _status(path: str) -> os.stat_result | None:
    try:
        return os.stat(path)
    except FileNotFoundError:
        return None


def _sync(file: BinaryIO) -> None:
    file.flush()
    os.fsync(file.fileno())


@contextmanager
def _syncing(number: int) -> Iterator[None]:
    """Sends a file to the disk while it is written, so that little is left to wait for."""
    done, errors = threading.Event(), list[OSError]()

    def sync() -> None:
        synced = 0
        try:
            while not done.wait(0.005):
                if (size := os.fstat(number).st_size) > synced + _SYNCED_BYTES:
                    synced = size
                    os.fsync(number)
        except OSError as error:
            errors.append(error)

    thread = threading.Thread(target=sync, name="dfschema-sync", daemon=True)
    with suppress(RuntimeError):  # The system may have no thread to give.
        thread.start()
    try:
        yield
    finally:
        done.set()
        if thread.ident:
            thread.join()
    if errors:  # The system reports it only once.
        raise errors[0]


@contextmanager
def _freed_later(path: str) -> Iterator[None]:
    """Whoever drops a file last waits for its blocks to be freed, which a thread may as well do."""
    held: list[BinaryIO] = []
    with suppress(OSError):
        held.append(open(path, "rb"))  # noqa: SIM115
    try:
        yield
    finally:
        with suppress(RuntimeError):
            for each in held:
                threading.Thread(target=each.close, name="dfschema-sync", daemon=True).start()


@contextmanager
def _staged(target: str, old: os.stat_result | None) -> Iterator[BinaryIO]:
    # A rename needs no right to the file that it replaces, but read-only should mean what it says.
    if old is not None and not os.access(target, os.W_OK):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
    # A new file gets what the umask allows. A replacement is private until it has the old rights.
    staging, mode = _beside(target), 0o666 if old is None else 0o600
    unnamed = _open_unnamed(os.path.dirname(target), mode)
    try:
        number = unnamed or os.open(staging, os.O_RDWR | os.O_CREAT | os.O_EXCL, mode)
        with open(number, "wb") as file:
            if old is not None:
                _copy_access(target, old, number)
            with _syncing(number):
                yield file
            _sync(file)
            if unnamed:
                # Only with a folder's descriptor does Python follow the link.
                os.link(f"{_DESCRIPTORS}/{unnamed}", staging, src_dir_fd=unnamed)
        with _freed_later(target) if old and old.st_size > _SYNCED_BYTES else nullcontext():
            os.replace(staging, target)
    except BaseException:
        with suppress(OSError):
            os.unlink(staging)
        raise


def _open_unnamed(folder: str, mode: int) -> int | None:
    """Only Linux can give such a file a name later, and not on every file system."""
    if hasattr(os, "O_TMPFILE") and os.path.isdir(_DESCRIPTORS):
        with suppress(OSError):
            return os.open(folder, os.O_TMPFILE | os.O_RDWR, mode)
    return None


def _copy_access(source: str, old: os.stat_result, new: int | str) -> None:
    """Lets the same people use `new`: by its owner, its group, its access list and its mode."""
    with suppress(PermissionError):  # Only root can give a file away.
        os.chown(new, old.st_uid, -1)
    try:
        os.chown(new, -1, old.st_gid)
    except PermissionError:
        if (old.st_mode >> 3 ^ old.st_mode) & 0o7:
            cause = "it belongs to a group that you are not in, whose rights it would lose"
            raise PermissionError(errno.EPERM, cause) from None
    if hasattr(os, "getxattr"):
        with suppress(OSError):  # One that it took from its folder.
            os.removexattr(new, _ACCESS_LIST)
        with suppress(OSError):
            os.setxattr(new, _ACCESS_LIST, os.getxattr(source, _ACCESS_LIST))
    os.chmod(new, stat.S_IMODE(old.st_mode))
