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
WIDE_SHAPE, WIDE_LIMIT = (40_000, 5_000), "300MB"
EACH = "COLUMNS('^c')"
WIDE = {
    "wide read": "FROM t",
    "wide filter": "FROM t WHERE c0 > 30",
    "wide product": f"SELECT {EACH} * 2 FROM t",
    "wide mean": f"SELECT avg({EACH}) FROM t",
    "wide groups": f"SELECT g, avg({EACH}) FROM t GROUP BY g",
    "wide many groups": f"SELECT sum({EACH}) FROM t GROUP BY id // 2",
    "wide median": f"SELECT median({EACH}) FROM t",
    "wide distinct": f"SELECT count(DISTINCT {EACH} + id) FROM t",
    "wide z-score": f"SELECT ({EACH} - avg({EACH}) OVER ()) / stddev({EACH}) OVER () FROM t",
    "wide running sum": f"SELECT sum({EACH}) OVER (ORDER BY id) FROM t",
    "wide sort": "FROM t ORDER BY c0",
    "wide top": "FROM t ORDER BY c0 LIMIT 10",
    "wide join": "FROM (FROM t LIMIT 100), groups",
    "wide unpivot": f"SELECT sum(value) FROM (UNPIVOT t ON {EACH})",
}


def write_wide_table(path: Path) -> None:
    (rows, width), random = WIDE_SHAPE, np.random.default_rng(0)
    columns = {f"c{i}": random.integers(0, 100, rows).astype(float) for i in range(width)}
    pq.write_table(pa.table({"id": np.arange(rows), "g": np.arange(rows) % 10, **columns}), path)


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
    parser.add_argument(
        "names", nargs="*", help="how the names of the queries to run start (default: all)"
    )
    parser.add_argument("--partitions", type=int)
    parser.add_argument("--folder", type=Path, help="where to keep the tables between runs")
    arguments = parser.parse_args()
    options = {"target_partitions": arguments.partitions} if arguments.partitions else {}
    fresh = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1)
    with tempfile.TemporaryDirectory() as folder, fresh:
        for queries, limit, write in (
            (STREAMED | SPILLED, LIMIT, write_table),
            (WIDE, WIDE_LIMIT, write_wide_table),
        ):
            path = Path(arguments.folder or folder, f"{write.__name__}.parquet")
            for name, sql in queries.items():
                if not any(map(name.startswith, arguments.names or [""])):
                    continue
                if not path.exists():
                    fresh.submit(write, path).result()
                grown, seconds = fresh.submit(measure, path, sql, options).result()
                line = f"{name:<18}{grown:6,.0f} MB {seconds:5.1f} s"
                if name not in STREAMED:
                    limited = options | {"memory_limit": limit}
                    grown, slower = fresh.submit(measure, path, sql, limited).result()
                    line += f"   with {limit}: {grown:5,.0f} MB {slower / seconds:5.2f}x the time"
                print(line, flush=True)


if __name__ == "__main__":
    main()
