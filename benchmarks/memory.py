"""How far the process grows in queries over a large file: python -m benchmarks.memory.

Each query runs in a process of its own, and its rows are read and dropped. Those that spill run
without the limit too, which is the peer for their time.
"""

import argparse
import multiprocessing
import re
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from dfschema import SessionContext

ROWS = 24_000_000
LIMIT = "256MB"
STREAMED = {
    "numbered": "SELECT *, row_number() OVER () FROM t LIMIT 5",
    "distinct on": "SELECT DISTINCT ON (g) * FROM t ORDER BY g, a",
    "partitioned join": "SELECT * FROM t JOIN groups USING (g)",
}
SPILLED = {
    "sort": "SELECT * FROM t ORDER BY a",
    "group": "SELECT id, sum(a), max(b) FROM t GROUP BY id",
    "self-join": "SELECT t.id, t.a, u.b FROM t JOIN t AS u USING (id)",
    "rank": "SELECT *, rank() OVER (PARTITION BY g ORDER BY a) FROM t",
}


def write_table(path: Path) -> None:
    random = np.random.default_rng(0)
    columns = {name: random.integers(0, 1 << 40, ROWS) for name in "ab"}
    table = pa.table(
        {"id": random.permutation(ROWS), "g": random.integers(0, 1000, ROWS), **columns}
    )
    pq.write_table(table, path)


def _megabytes(field: str) -> float:
    found = re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())
    assert found
    return int(found[1]) * 1024 / 1e6


def measure(path: Path, sql: str, options: dict[str, object]) -> tuple[float, float]:
    """The growth in MB, and the seconds."""
    ctx = SessionContext(broadcast_join_rows=0, **options)
    ctx.register("t", path)
    ctx.register("groups", {"g": np.arange(1000), "n": np.arange(1000)})
    ctx.sql("SELECT n + 1 FROM groups ORDER BY 1").to_arrow()
    before, began = _megabytes("VmRSS"), time.perf_counter()
    for _ in ctx.sql(sql).to_batches():
        pass
    return _megabytes("VmHWM") - before, time.perf_counter() - began


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="the queries to run (default: all)")
    parser.add_argument("--partitions", type=int)
    parser.add_argument("--file", type=Path, help="where to keep the table between runs")
    arguments = parser.parse_args()
    options = {"target_partitions": arguments.partitions} if arguments.partitions else {}
    fresh = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1)
    with tempfile.TemporaryDirectory() as folder, fresh:
        path = arguments.file or Path(folder, "t.parquet")
        if not path.exists():
            fresh.submit(write_table, path).result()
        for name, sql in (STREAMED | SPILLED).items():
            if arguments.names and name not in arguments.names:
                continue
            grown, seconds = fresh.submit(measure, path, sql, options).result()
            line = f"{name:<18}{grown:6,.0f} MB {seconds:5.1f} s"
            if name in SPILLED:
                limited = options | {"memory_limit": LIMIT}
                grown, slower = fresh.submit(measure, path, sql, limited).result()
                line += f"   with {LIMIT}: {grown:5,.0f} MB {slower / seconds:5.2f}x the time"
            print(line, flush=True)


if __name__ == "__main__":
    main()
