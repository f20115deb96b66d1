"""Rows that are read where a query is made, in the form in which they travel to a worker."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import pyarrow as pa

from dfschema._runs import ColumnList, ColumnSet
from dfschema.execution.schedulers.task import detached
from dfschema.kernels._columns import Columns
from dfschema.schema import DFSchema, views
from dfschema.sources.batches import SourceBatch, no_columns
from dfschema.sources.protocol import ScanRequest, TableSource
from dfschema.types import HUGEINT


class _Packed(NamedTuple):
    """A `SourceBatch` with one array for each type, since pickle has a price for each array."""

    length: int
    record: pa.Table | None
    places: ColumnSet
    blocks: list[pa.Array]
    order: ColumnList
    """Where each of the `places` is among the columns of the blocks."""


class ShippedRows(TableSource):
    """A scan reads all its columns."""

    def __init__(self, fields: DFSchema, batches: Iterable[SourceBatch]) -> None:
        self._batches = [_packed(fields, each) for each in batches]

    def scan(self, request: ScanRequest) -> Iterator[SourceBatch]:
        for length, table, places, blocks, order in self._batches:
            record = no_columns(length) if table is None else table.to_batches()[0]
            pieces = [Columns.of_block(each, len(each) // length) for each in blocks]
            columns = Columns.beside(pieces).select(order) if pieces else None
            yield SourceBatch(record, places, columns)


def _packed(fields: DFSchema, batch: SourceBatch) -> _Packed:
    record, places, columns = batch
    blocks, positions = [], []
    for _, own in views.positions_by_type(views.select_runs(fields, places), HUGEINT):
        assert isinstance(columns, Columns)
        # A copy, since pickle would send all that a slice was cut from.
        blocks.append(pa.concat_arrays([columns.select(own).stack()]))
        positions.append(own)
    order = ColumnList.concat(positions).places_in_order()
    table = detached([record]) if record.num_columns else None
    return _Packed(record.num_rows, table, places, blocks, order)
