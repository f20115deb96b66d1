"""Tables whose numbers lie in numpy matrices, as those of a pandas frame do."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from dfschema._runs import ColumnList, ColumnSet
from dfschema.kernels._columns import Columns
from dfschema.kernels.runs import numbers_of, runs_of
from dfschema.kernels.words import Words
from dfschema.schema import DFSchema, TableReference, views
from dfschema.sources.batches import LateColumns, SourceBatch, no_columns, sql_field
from dfschema.sources.memory import MemorySource, row_ranges
from dfschema.sources.protocol import ColumnStatistics, ScanRequest, TableSource, read_records
from dfschema.sources.statistics import measured


class Matrix(NamedTuple):
    values: NDArray[Any]
    """Rows by columns, with any strides."""
    positions: Words
    """Where its columns are in the table."""


def is_plain_number(dtype: object) -> bool:
    if not isinstance(dtype, np.dtype) or not dtype.isnative:
        return False
    return dtype.kind in "iu" or (dtype.kind == "f" and dtype.itemsize in (4, 8))


@dataclass(frozen=True, eq=False)
class MatrixSource(TableSource):
    """It reads the matrices where they lie, and its other columns from a pyarrow Table."""

    names: list[str]
    matrices: Sequence[Matrix]
    others: pa.Table
    rows: range
    nan_as_null: bool
    owner: object = None
    """While it lives, pandas copies the values before it edits them."""

    is_portable = False
    is_built_in = may_be_sampled = True

    @property
    def num_rows(self) -> int:
        return len(self.rows)

    @cached_property
    def _places(self) -> tuple[Words, Words]:
        """For each column, the number of its matrix or -1, and its place in that or `others`."""
        numbers, places = np.full(len(self.names), -1), np.empty(len(self.names), np.int64)
        for number, each in enumerate(self.matrices):
            numbers[each.positions], places[each.positions] = number, np.arange(len(each.positions))
        places[numbers < 0] = np.arange(self.others.num_columns)
        return numbers, places

    @cached_property
    def schema(self) -> pa.Schema:
        return self._fields(list(self.others.schema)).to_arrow()

    def sql_fields(self, qualifier: TableReference) -> DFSchema:
        return self._fields(list(map(sql_field, self.others.schema)), qualifier)

    def _fields(self, others: list[pa.Field], qualifier: TableReference | None = None) -> DFSchema:
        numbers, places = self._places
        own = [pa.field("", pa.from_numpy_dtype(each.values.dtype)) for each in self.matrices]
        kinds = np.where(numbers < 0, len(own) + places, numbers).tolist()
        return views.from_patterns(self.names, own + others, kinds, None, qualifier)

    @property
    def _others(self) -> MemorySource:
        return MemorySource(self.others, self.rows, is_borrowed=True)

    def ordered_categories(self) -> Iterable[tuple[str, pa.Array | None]]:
        return self._others.ordered_categories()

    def statistics(self, position: int) -> ColumnStatistics:
        numbers, places = self._places
        if numbers[position] < 0:
            return self._others.statistics(int(places[position]))
        late = _Late(self, np.array([position]), self.rows)
        return measured(pa.chunked_array([late.read(ColumnList([0]), None).column(0)]))

    def split(self, count: int) -> list["MatrixSource"]:
        cuts = (self.num_rows * part // count for part in range(count + 1))
        return [replace(self, rows=self.rows[start:stop]) for start, stop in pairwise(cuts)]

    def scan(self, request: ScanRequest) -> Iterator[SourceBatch]:
        positions, (numbers, places) = numbers_of(ColumnList(request.columns)), self._places
        is_own, left = numbers[positions] >= 0, self.rows[: request.limit]
        own = ColumnSet(runs_of(is_own.nonzero()[0]))
        asked = replace(request, columns=places[positions[~is_own]].tolist(), filters=())
        for record in (
            read_records(self._others, asked) if asked.columns else [no_columns(len(left))]
        ):
            for start, stop in row_ranges(record.num_rows, max(len(positions), 1), request):
                late = _Late(self, positions[is_own], left[start:stop]) if own else None
                yield SourceBatch(record.slice(start, stop - start), own, late)
            left = left[record.num_rows :]


class _Late(LateColumns):
    def __init__(self, source: MatrixSource, positions: Words, rows: range) -> None:
        self._source, self._positions, self._rows = source, positions, rows
        self.length = len(rows)

    def read(self, places: ColumnList, rows: Words | None) -> Columns:
        source, positions = self._source, self._positions[numbers_of(places)]
        numbers, inner = (each[positions] for each in source._places)
        pieces = []
        for number in np.bincount(numbers).nonzero()[0].tolist():
            values = source.matrices[number].values[self._rows.start : self._rows.stop]
            wanted = inner[numbers == number]
            if rows is not None:
                values, wanted = values[np.ix_(rows, wanted)], np.arange(len(wanted))
            columns = Columns.of_matrix(values, wanted)
            has_nans = source.nan_as_null and values.dtype.kind == "f"
            pieces.append(columns.nans_as_nulls() if has_nans else columns)
        if len(pieces) == 1:
            return pieces[0]
        return Columns.beside(pieces).select(runs_of(numbers.argsort(kind="stable").argsort()))

    def matrix(self, places: ColumnList) -> NDArray[np.floating] | None:
        source, positions = self._source, self._positions[numbers_of(places)]
        numbers, inner = (each[positions] for each in source._places)
        values: NDArray[Any] = source.matrices[numbers[0]].values
        if source.nan_as_null or values.dtype.kind != "f" or not values.flags.aligned:
            return None
        if (numbers != numbers[0]).any() or (np.diff(inner) != 1).any():
            return None
        return values[self._rows.start : self._rows.stop, inner[0] : inner[-1] + 1]
