"""A table of a trillion squares, which computes only the columns and rows that a query needs."""

from collections.abc import Iterator

import pyarrow as pa

from dfschema import SessionContext
from dfschema.sources import ScanRequest


class Squares:
    schema = pa.schema({"n": pa.int64(), "square": pa.float64()})

    def scan(self, request: ScanRequest) -> Iterator[pa.RecordBatch]:
        start, stop = 0, 10**12
        for position, operator, value in request.filters:
            # Filters are hints: the rows are tested again, so a source takes those that suit it.
            if position == 0 and operator in ("=", ">", ">="):
                start = max(start, value.as_py())
            if position == 0 and operator in ("=", "<", "<="):
                stop = min(stop, value.as_py() + 1)
        numbers = range(start, stop)[: request.limit]
        for first in range(0, len(numbers), 65_536):
            n = numbers[first : first + 65_536]
            batch = pa.record_batch([n, [float(i) ** 2 for i in n]], self.schema)
            yield batch.select(request.columns)


ctx = SessionContext()
ctx.register("squares", Squares())
found = ctx.sql("SELECT square FROM squares WHERE n > 1000000 AND n < 1000003").to_arrow()
assert found.column("square").to_pylist() == [1000001.0**2, 1000002.0**2]
print(ctx.sql("SELECT * FROM squares LIMIT 3").to_arrow().to_pylist())
