"""The measurements behind two defaults: python -m benchmarks.thresholds"""

from collections.abc import Callable

import numpy as np
import pyarrow as pa

from benchmarks.report import best_seconds, milliseconds, print_table
from dfschema import SessionContext

STREAMED_ROWS = 4_000_000
rng = np.random.default_rng(0)


def runner(sql: str, tables: dict[str, pa.Table], **options: int) -> Callable[[], object]:
    ctx = SessionContext(**options)
    for name, table in tables.items():
        ctx.register(name, table)
    return ctx.sql(sql).to_arrow


def compare(label: int, first: Callable[[], object], second: Callable[[], object]) -> list[str]:
    one, other = best_seconds([first, second], rounds=7)
    return [f"{label:,}", milliseconds(one), milliseconds(other), f"{one / other:.2f}x"]


def splitting(rows: int) -> list[str]:
    """min_partition_rows: from how many rows a partition do two beat one?"""
    tables = {"t": pa.table({"k": rng.integers(0, 1000, 2 * rows), "x": rng.random(2 * rows)})}
    sql = "SELECT k, sum(x), max(x) FROM t WHERE x > 0.1 GROUP BY k"
    whole, split = (runner(sql, tables, target_partitions=n, min_partition_rows=1) for n in (1, 2))
    return compare(rows, whole, split)


def broadcasting(rows: int) -> list[str]:
    """broadcast_join_rows: up to how many build rows does a broadcast beat a shuffle?"""
    tables = {
        "t": pa.table({"k": rng.integers(0, rows, STREAMED_ROWS) * 1009}),
        "u": pa.table({"k": rng.permutation(rows) * 1009, "x": rng.random(rows)}),
    }
    sql = "SELECT sum(x) FROM t JOIN u USING (k)"
    return compare(rows, *(runner(sql, tables, broadcast_join_rows=n) for n in (0, rows)))


def main() -> None:
    header = ["rows a partition", "one (ms)", "two (ms)", "gain"]
    print_table(header, [splitting(rows) for rows in (5_000, 25_000, 50_000, 100_000, 500_000)])
    header = ["build rows", "shuffled (ms)", "broadcast (ms)", "gain"]
    print_table(header, [broadcasting(n) for n in (10_000, 500_000, 1_000_000, 3_000_000)])


if __name__ == "__main__":
    main()
