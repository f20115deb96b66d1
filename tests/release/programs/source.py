"""A source that takes columns, filters and a limit, knows its statistics, and splits."""

import pyarrow as pa

from dfschema import SessionContext
from dfschema.sources import ColumnFilter, ColumnStatistics, ScanRequest

requests = []


class Squares:
    schema = pa.schema({"n": pa.int64(), "square": pa.int64()})
    is_portable = False

    def __init__(self, numbers):
        self.numbers = numbers
        self.num_rows = len(numbers)

    def statistics(self, position):
        return ColumnStatistics(minimum=None, maximum=None, distinct=self.num_rows, null_share=0.0)

    def split(self, count):
        size = -(-self.num_rows // count)
        return [Squares(self.numbers[i : i + size]) for i in range(0, self.num_rows, size)]

    def scan(self, request):
        requests.append(request)
        numbers = list(self.numbers)
        for position, operator, value in request.filters:
            if (position, operator) == (0, ">"):
                numbers = [n for n in numbers if n > value.as_py()]
        numbers = numbers[: request.limit]
        batch = pa.record_batch([numbers, [n * n for n in numbers]], self.schema)
        yield batch.select(request.columns)


ctx = SessionContext(target_partitions=2, min_partition_rows=1)
ctx.register("squares", Squares(range(100)), sorted_by=["n"])


def run(sql):
    requests.clear()
    return ctx.sql(sql).to_arrow().to_pydict()


assert run("SELECT square FROM squares WHERE n > 97 ORDER BY n") == {"square": [98**2, 99**2]}
assert len(requests) == 2 and isinstance(requests[0], ScanRequest)
assert ColumnFilter(0, ">", pa.scalar(97)) in requests[0].filters

assert run("SELECT sum(square) AS total FROM squares") == {"total": [328_350]}
assert list(requests[0].columns) == [1]

assert run("SELECT count(*) AS n FROM squares") == {"n": [100]}
assert len(run("SELECT n FROM squares LIMIT 3")["n"]) == 3
assert requests[0].limit == 3
