"""What the built-in sources offer beyond the protocol, so that width costs them nothing."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator
from typing import TYPE_CHECKING, Literal, NamedTuple, Protocol, Self, TypeAlias

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from dfschema._runs import ColumnSet
from dfschema.schema import DFSchema, TableReference, views
from dfschema.sources.protocol import ScanRequest, TableSource
from dfschema.types import sql_type

if TYPE_CHECKING:
    from dfschema.kernels._columns import Columns

Statistic: TypeAlias = Literal["count", "min", "max"]


class Deferred(Protocol):
    """Columns of fixed width and of their SQL types, which have not been read yet."""

    @property
    def length(self) -> int: ...

    @property
    def is_remote(self) -> bool:
        """Whether each read costs a request."""

    def select(self, runs: Iterable[tuple[int, int]]) -> Self: ...

    def read(self, rows: NDArray[np.int64] | None = None) -> "Columns":
        """All their rows, or else these, which ascend."""
        ...


class Scanned(NamedTuple):
    """A batch of the requested columns.

    Those at `places` are `deferred`, which may be in memory already. The rest are in `record`.
    """

    record: pa.RecordBatch
    places: ColumnSet = ColumnSet()
    deferred: "Deferred | Columns | None" = None


class WideSource(ABC):
    """A source that leaves it to its reader which columns and rows are ever decoded."""

    __slots__ = ()

    @abstractmethod
    def scan_lazily(self, request: ScanRequest, eager: Collection[int] = ()) -> Iterator[Scanned]:
        """The columns at the positions in `eager` are never deferred."""

    def scan(self, request: ScanRequest) -> Iterator[pa.RecordBatch]:
        return (each.record for each in self.scan_lazily(request, request.columns))

    def sql_fields(self, qualifier: TableReference) -> DFSchema | None:
        """Its columns with their SQL types, if it has them more cheaply than its Arrow schema."""
        return None


class Summarizing(ABC):
    """A source that may know some aggregates without reading its rows."""

    __slots__ = ()

    @abstractmethod
    def summary(self, statistic: Statistic, positions: NDArray[np.intp]) -> list[pa.Array] | None:
        """Blocks of these columns, with a row for each piece of the source. None unless exact.

        The columns have one type. Without any, `count` is of the rows.
        """


def scan_lazily(
    source: TableSource, request: ScanRequest, eager: Collection[int] = ()
) -> Iterator[Scanned]:
    if isinstance(source, WideSource):
        return source.scan_lazily(request, eager)
    return map(Scanned, source.scan(request))


def sql_fields(source: TableSource, qualifier: TableReference) -> DFSchema:
    """A source's columns with the types that plans work in, converted as each is first used."""
    own = source.sql_fields(qualifier) if isinstance(source, WideSource) else None
    if own is not None:
        return own
    schema = source.schema
    return views.from_names(schema.names, lambda at: sql_field(schema.field(at)), qualifier)


def sql_field(field: pa.Field) -> pa.Field:
    stored = field.type
    used = sql_type(stored)
    return field if used is stored else field.with_type(used)
