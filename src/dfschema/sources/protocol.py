"""What the planner and the executor ask of a table."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Protocol, runtime_checkable

import pyarrow as pa


@dataclass(frozen=True, slots=True)
class ScanRequest:
    """What a query needs of a source."""

    columns: Sequence[int]
    """The positions to read, ascending. Empty when only the number of rows matters."""
    limit: int | None = None
    """The source may stop after this many rows."""


@runtime_checkable
class TableSource(Protocol):
    """A table that can be scanned any number of times, from any thread."""

    @property
    def schema(self) -> pa.Schema: ...

    def scan(self, request: ScanRequest) -> Iterable[pa.RecordBatch]:
        """The rows, in batches that hold the requested columns and no others."""
        ...
