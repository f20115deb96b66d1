"""What a table of many files asks of each, beyond its rows."""

import hashlib
from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeAlias

import pyarrow as pa

from dfschema.sources.protocol import TableSource


class FileSource(TableSource):
    """It knows its `num_rows` exactly."""

    __slots__ = ()

    def schema_key(self) -> object:
        """Equal only for files with equal fields."""
        return hashlib.blake2b(self.schema.remove_metadata().serialize()).digest()

    def as_member(self, schema: pa.Schema, spare_bytes: float) -> "FileSource":
        """As one of many files, which share `schema` and should hold little else."""
        dataclass: Any = self
        return replace(dataclass, schema=schema)  # type: ignore[no-any-return]

    def exceeds_nanoseconds(self, position: int) -> bool:
        """Whether the column is stored in nanoseconds, and has a date that 64 bits cannot hold."""
        return False


Opener: TypeAlias = Callable[[int], FileSource]
"""Opens one of a table's files, by its number."""
