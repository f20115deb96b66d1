"""What all file sources share: errors that name the file, and noticing that it has changed."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import pyarrow as pa

from dfschema.errors import SourceError
from dfschema.text import printable


class FileVersion(NamedTuple):
    size: int
    modified_ns: int


def file_version(path: str) -> FileVersion:
    status = os.stat(path)
    return FileVersion(status.st_size, status.st_mtime_ns)


def file_error(path: str, cause: str) -> SourceError:
    return SourceError(f"cannot read {printable(path, 400)}: {printable(cause.strip(), 300)}")


@contextmanager
def reading(path: str) -> Iterator[None]:
    """Turns what the system or pyarrow raises into a `SourceError` that names the file."""
    try:
        yield
    except OSError as error:
        raise file_error(path, error.strerror or str(error)) from error
    except (pa.ArrowException, ValueError) as error:
        cause = str(error)
        if "magic bytes" in cause or "smaller than the minimum file footer" in cause:
            cause = "it has no Parquet footer, so it is truncated or not a Parquet file"
        raise file_error(path, cause) from error
