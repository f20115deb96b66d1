"""What the planner and the executor ask of a table."""

from abc import ABC, abstractmethod
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeAlias

import pyarrow as pa

from dfschema.schema import DFSchema, TableReference, views
from dfschema.sources.batches import Scanned, SourceBatch, sql_field
from dfschema.types import is_string, sql_type

Comparison: TypeAlias = Literal["=", "<", "<=", ">", ">=", "in", "is_null", "is_not_null"]
Statistic: TypeAlias = Literal["count", "min", "max"]

WHOLE_TYPES = {
    "show_field_metadata": False,
    "show_schema_metadata": False,
    "element_size_limit": 2**31 - 1,
}
"""For a schema's text, which shows a rare type sooner than a Python object for each field does."""


class ColumnFilter(NamedTuple):
    """A test of one column, with SQL's meaning: NaN is the greatest value, and -0.0 equals 0.0."""

    position: int
    operator: Comparison
    value: "pa.Scalar | pa.Array | None" = None
    """A non-NULL value of the column's SQL type: an array for `in`, None for tests of NULL."""


class ColumnStatistics(NamedTuple):
    """What is known of a column's values. It feeds estimates, and never decides a result."""

    minimum: float | None = None
    """The least number, or date or timestamp in ticks. Finite, as `maximum` is."""
    maximum: float | None = None
    distinct: float | None = None
    """How many different values it has, NULL aside."""
    null_share: float = 0.0


@dataclass(frozen=True, slots=True)
class ScanRequest:
    """What a query needs of a source."""

    columns: Sequence[int]
    """The positions to read, ascending. Empty when only the number of rows matters."""
    limit: int | None = None
    """The source may stop after this many rows."""
    filters: tuple[ColumnFilter, ...] = ()
    """The source may leave out rows that fail any of these. They never come with a limit."""
    batch_bytes: int = 256 << 20
    """About the most that a batch should take, for the query to keep to its memory limit."""


class TableSource(ABC):
    """A table that can be scanned any number of times, from any thread.

    Only `schema` and `scan` are needed. The other members have defaults that are always right.
    """

    __slots__ = ()

    is_portable = True
    """If not, it is read where the query is made, and a cluster is sent its rows."""
    is_built_in = False
    """If so, a scan takes the types of its blocks on trust."""
    may_be_sampled = False
    """If so, planning a join may scan some of its rows. It needs `num_rows`."""
    has_summaries = False
    """Whether `summary` is worth asking."""

    if TYPE_CHECKING:  # A subclass may make each an attribute, a field or a property.
        schema: Any
        num_rows: Any

    @abstractmethod
    def scan(self, request: ScanRequest) -> Iterable[Scanned]:
        """The rows, in batches that hold the requested columns and no others."""

    def statistics(self, position: int) -> ColumnStatistics:
        return ColumnStatistics()

    def split(self, count: int) -> "Sequence[TableSource]":
        """At most `count` sources that hold its rows between them, in order."""
        return [self]

    def select(self, positions: Sequence[int], schema: pa.Schema) -> "TableSource":
        """A source of only these columns, which have that schema, to send to a worker."""
        return _Selected(self, positions, schema)

    def summary(self, statistic: Statistic, positions: Sequence[int]) -> list[pa.Array] | None:
        """Blocks of these columns, with a row for each piece of the source. None unless exact.

        The columns have one type. Without any, `count` is of the rows.
        """
        return None

    def check_unchanged(self, filters: Sequence[ColumnFilter] = ()) -> None:  # noqa: B027
        """Raises if the rows that pass `filters` may no longer be those that were registered."""

    def ordered_categories(self) -> Iterable[tuple[str, pa.Array | None]]:
        """The name and the categories of each ordered categorical, for each part of it.

        None stands for a part whose categories are not known.
        """
        if "ordered=1" in self.schema.to_string(**WHOLE_TYPES):
            types = enumerate(self.schema.types)
            yield from self._dictionaries([at for at, e in types if is_ordered_categorical(e)])

    def _dictionaries(
        self, positions: list[int], limit: int | None = None
    ) -> Iterator[tuple[str, pa.Array | None]]:
        for batch in read_records(self, ScanRequest(positions, limit)) if positions else ():
            for name, column in zip(batch.schema.names, batch.columns, strict=True):
                yield name, column.dictionary if pa.types.is_dictionary(column.type) else None

    def sql_fields(self, qualifier: TableReference) -> DFSchema:
        """Its columns with the types that plans work in, converted as each is first used."""
        return views.converted(self.schema, sql_field, qualifier)


def read_batches(source: TableSource, request: ScanRequest) -> Iterator[SourceBatch]:
    """What its scan gives, in the one form that can stand for all."""
    return (SourceBatch.of(each, len(request.columns)) for each in source.scan(request))


def read_records(source: TableSource, request: ScanRequest) -> Iterator[pa.RecordBatch]:
    """What its scan gives, with every column read."""
    for each in read_batches(source, request):
        yield each.read(each.places, lambda at: source.schema.field(request.columns[at])).record


class _Selected(TableSource):
    """Some columns of another source. A scan reads them all."""

    def __init__(self, source: TableSource, positions: Sequence[int], schema: pa.Schema) -> None:
        self.schema, self._source, self._positions = schema, source, positions

    def scan(self, request: ScanRequest) -> Iterable[Scanned]:
        positions = self._positions
        filters = tuple(e._replace(position=positions[e.position]) for e in request.filters)
        return self._source.scan(replace(request, columns=positions, filters=filters))


def is_ordered_categorical(type: pa.DataType) -> bool:
    """True only for text. Numbers and dates keep their own order."""
    return bool(pa.types.is_dictionary(type) and type.ordered and is_string(sql_type(type)))


def even_ranges(sizes: Sequence[int], count: int) -> list[range]:
    """Cuts the positions of `sizes` into `count` ranges of about equal size, or one for each."""
    count = max(1, min(count, len(sizes)))
    before = list(accumulate(sizes, initial=0))
    cuts = [0]
    for part in range(1, count):
        target = before[-1] * part / count
        cut = bisect_left(before, target)
        if cut and target - before[cut - 1] < before[cut] - target:
            cut -= 1
        cuts.append(min(max(cut, cuts[-1] + 1), len(sizes) - (count - part)))
    return [range(start, stop) for start, stop in pairwise([*cuts, len(sizes)])]
