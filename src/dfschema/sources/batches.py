"""What a scan may give: record batches, blocks, and columns that it has not read yet."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple, TypeAlias

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from dfschema._runs import ColumnList, ColumnSet
from dfschema.kernels._columns import Columns
from dfschema.types import sql_type


class LateColumns(ABC):
    """Columns of `length` rows, of which a query reads only the parts that it turns out to need."""

    length: int
    is_remote = False
    """Whether each read costs a request, so that few large ones are better."""

    @abstractmethod
    def read(self, places: ColumnList, rows: NDArray[np.int64] | None) -> Columns:
        """The columns at these places, with all their rows or else with these, which ascend."""

    def matrix(self, places: ColumnList) -> NDArray[np.floating] | None:
        """These columns where they lie, if they are floats without NULLs in a row-major matrix."""
        return None

    def select(self, places: ColumnList) -> "LateColumns":
        return _Reordered(self, places)


class _Reordered(LateColumns):
    def __init__(self, late: LateColumns, places: ColumnList) -> None:
        self._late, self._places = late, places
        self.length, self.is_remote = late.length, late.is_remote

    def read(self, places: ColumnList, rows: NDArray[np.int64] | None) -> Columns:
        return self._late.read(self._places.take(places), rows)


class SourceBatch(NamedTuple):
    """The requested columns. Those at `places` are in `columns`, the rest in `record`."""

    record: pa.RecordBatch
    places: ColumnSet = ColumnSet()
    columns: Columns | LateColumns | None = None

    @staticmethod
    def of(given: "Scanned", width: int) -> "SourceBatch":
        if isinstance(given, pa.RecordBatch):
            return SourceBatch(given)
        if isinstance(given, SourceBatch):
            places = given.places
            return given if type(places) is ColumnSet else given._replace(places=ColumnSet(places))
        if not isinstance(given, Columns | LateColumns):
            raise TypeError(f"a scan must give batches or columns, not {type(given).__name__}")
        places = ColumnSet(range(width))
        return SourceBatch(no_columns(given.length), places, given if width else None)

    def read(self, places: ColumnSet, field_at: Callable[[int], pa.Field]) -> "SourceBatch":
        """With the columns at `places` in its record. Costs a Python object for each."""
        if not (places := places & self.places):
            return self
        read = self.select(self.places.positions_of(places))
        if not isinstance(read, Columns):
            read = read.read(ColumnList(range(len(places))), None)
        arrays = dict(zip(places, map(read.column, range(len(places))), strict=True))
        fields = {at: field_at(at).with_type(array.type) for at, array in arrays.items()}
        others = ColumnSet(range(self.record.num_columns + len(self.places))) - self.places
        arrays |= zip(others, self.record.columns, strict=True)
        fields |= zip(others, self.record.schema, strict=True)
        order, left = sorted(arrays), self.places - places
        record = pa.record_batch([arrays[at] for at in order], pa.schema(map(fields.get, order)))
        rest = self.select(self.places.positions_of(left)) if left else None
        return SourceBatch(record, left, rest)

    def select(self, places: ColumnList) -> Columns | LateColumns:
        """Some of its `columns`, in this order."""
        if isinstance(self.columns, LateColumns):
            return self.columns.select(places)
        assert self.columns is not None
        return self.columns.select(places)


Scanned: TypeAlias = "pa.RecordBatch | Columns | LateColumns | SourceBatch"


@lru_cache(8)
def no_columns(rows: int) -> pa.RecordBatch:
    return pa.RecordBatch.from_struct_array(
        pa.Array.from_buffers(pa.struct([]), rows, [None], children=[])
    )


def sql_field(field: pa.Field) -> pa.Field:
    stored = field.type
    used = sql_type(stored)
    return field if used is stored else field.with_type(used)
