"""What the planner and the executor ask of a table."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import Literal, NamedTuple, Protocol, TypeAlias, runtime_checkable

import pyarrow as pa

Comparison: TypeAlias = Literal["=", "<", "<=", ">", ">=", "in", "is_null", "is_not_null"]


class ColumnFilter(NamedTuple):
    """A test of one column, with SQL's meaning: NaN is the greatest value, and -0.0 equals 0.0."""

    position: int
    operator: Comparison
    value: "pa.Scalar | pa.Array | None" = None
    """Of the column's SQL type, and never NULL: an array for `in`, None for the tests of NULL."""


class ColumnStatistics(NamedTuple):
    """What is known of a column's values. It feeds estimates, and never decides a result."""

    minimum: float | None = None
    """Of numbers, and of dates and timestamps in their ticks. Finite, as `maximum` is."""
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


@runtime_checkable
class TableSource(Protocol):
    """A table that can be scanned any number of times, from any thread.

    It may also have `num_rows`, an estimate; `statistics(position)`, which gives a column's
    `ColumnStatistics`; and `split(count)`, which gives at most `count` sources that hold its rows
    between them, in order. If `is_portable` is false, it is read where the query is made, and its
    rows are sent to a cluster in its place.
    """

    @property
    def schema(self) -> pa.Schema: ...

    def scan(self, request: ScanRequest) -> Iterable[pa.RecordBatch]:
        """The rows, in batches that hold the requested columns and no others."""
        ...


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
