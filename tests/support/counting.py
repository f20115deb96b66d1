"""A source for workers to import, which keeps them light: it needs neither DuckDB nor pytest."""

import numpy as np
import pyarrow as pa


class Counting:
    """Parts that count upward, made where they are scanned. Each calls `hook` as it starts."""

    schema = pa.schema({"n": pa.int64(), "load": pa.binary(200)})

    def __init__(self, rows, hook=None):
        self.rows, self.hook, self.num_rows = rows, hook, len(rows)

    def split(self, count):
        size = len(self.rows) // count
        return [Counting(self.rows[i * size :][:size], self.hook) for i in range(count)]

    def scan(self, request):
        if self.hook:
            self.hook(self.rows)
        for start in self.rows[::10_000]:
            n = np.arange(start, min(start + 10_000, self.rows.stop))
            load = pa.Array.from_buffers(pa.binary(200), len(n), [None, pa.py_buffer(n.repeat(25))])
            yield pa.record_batch([n, load], self.schema).select(request.columns)
