"""Times jobs at one size and at ten times that: python -m benchmarks.growth.

A ratio near 10 is linear. Small sizes hide it behind fixed costs, so each takes some time already.
"""

import argparse
from collections.abc import Callable

import numpy as np
import pyarrow as pa

from benchmarks.report import best_seconds, milliseconds, print_table, significant
from dfschema import SessionContext

Job = Callable[[], object]


def _numbers(rows: int, **options: object) -> SessionContext:
    ctx = SessionContext(**options)
    ctx.register("t", {"n": np.random.default_rng(0).permutation(rows) * 7919})
    return ctx


def stacked_views(count: int) -> Job:
    def job() -> object:
        ctx = _numbers(10)
        for verb in "CREATE", "CREATE OR REPLACE":
            ctx.sql(f"{verb} VIEW v0 AS FROM t")
            for number in range(count):
                ctx.sql(f"{verb} VIEW v{number + 1} AS SELECT n + 1 AS n FROM v{number}")
        return ctx.sql(f"FROM v{count}").physical_plan()

    return job


def set_operations(count: int) -> Job:
    ctx, operators = _numbers(10), ("UNION", "EXCEPT", "UNION ALL", "INTERSECT")
    steps = (f"{operators[n % 4]} SELECT n + {n} FROM t" for n in range(count))
    sql = " ".join(["FROM t", *steps])
    return lambda: ctx.sql(sql).to_arrow()


def partitions(count: int) -> Job:
    ctx = _numbers(200_000, target_partitions=count, min_partition_rows=1, broadcast_join_rows=0)
    sql = "SELECT n % 5000, count(*) FROM t JOIN t AS u USING (n) GROUP BY 1 ORDER BY 1"
    return lambda: ctx.sql(sql).to_arrow()


def distinct_values(count: int) -> Job:
    ctx = _numbers(count)
    return lambda: ctx.sql("SELECT count(DISTINCT n) FROM t").to_arrow()


def tiny_batches(count: int) -> Job:
    ctx, table = SessionContext(), pa.table({"a": range(10 * count), "b": ["x", "y"] * 5 * count})
    ctx.register("t", pa.Table.from_batches(table.to_batches(10)))
    return lambda: ctx.sql("SELECT b, sum(a) FROM t WHERE a % 3 = 0 GROUP BY b").to_arrow()


JOBS: dict[Callable[[int], Job], int] = {
    stacked_views: 15,
    set_operations: 40,
    partitions: 20,
    distinct_values: 2_000_000,
    tiny_batches: 5_000,
}


def main() -> None:
    jobs = {each.__name__: each for each in JOBS}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=jobs, default=list(jobs))
    rows = []
    for name in parser.parse_args().only:
        size = JOBS[jobs[name]]
        small, large = best_seconds([jobs[name](size), jobs[name](10 * size)], 3)
        ratio = f"{significant(large / small)}x"
        rows.append((name, f"{size:,}", milliseconds(small), milliseconds(large), ratio))
    print_table(("job", "size", "ms", "ms at 10x", "ratio"), rows)


if __name__ == "__main__":
    main()
