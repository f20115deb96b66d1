"""The table of `range` or `generate_series`."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from dfschema.sources.protocol import ColumnStatistics, ScanRequest, TableSource
from dfschema.types import BIGINT
from dfschema.types.buffers import from_numpy

_BATCH_ROWS = 1 << 17


@dataclass(frozen=True, slots=True)
class SeriesSource(TableSource):
    """Columns of evenly spaced integers, which are made only as they are read."""

    names: tuple[str, ...]
    columns: tuple[range, ...]

    @property
    def schema(self) -> pa.Schema:
        return pa.schema(pa.field(name, BIGINT, nullable=False) for name in self.names)

    @property
    def num_rows(self) -> int:
        return len(self.columns[0])

    def statistics(self, position: int) -> ColumnStatistics:
        values = self.columns[position]
        least, greatest = sorted((values[0], values[-1]))
        return ColumnStatistics(least, greatest, len(values))

    def split(self, count: int) -> list["SeriesSource"]:
        size = max(-(-self.num_rows // count), 1)
        return [
            replace(self, columns=tuple(each[start : start + size] for each in self.columns))
            for start in range(0, self.num_rows, size)
        ]

    def scan(self, request: ScanRequest) -> Iterator[pa.RecordBatch]:
        rows = self.num_rows if request.limit is None else min(self.num_rows, request.limit)
        for start in range(0, rows, _BATCH_ROWS):
            places = np.arange(start, min(start + _BATCH_ROWS, rows))
            arrays = [from_numpy(places * each.step + each.start, BIGINT) for each in self.columns]
            yield pa.record_batch(arrays, self.schema).select(request.columns)
