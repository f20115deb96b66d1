"""Times points that lie in spans, and an ASOF join, beside DuckDB."""

import duckdb
import numpy as np
import pyarrow as pa

from benchmarks.report import best_seconds, milliseconds, print_table, significant
from dfschema import SessionContext

QUERIES = {
    "points in spans": "SELECT count(*) FROM points JOIN spans ON p BETWEEN low AND high",
    "the same, LEFT": "SELECT count(low) FROM points LEFT JOIN spans ON p >= low AND p < high",
    "overlaps": "SELECT count(*) FROM spans a JOIN spans b ON a.low <= b.high AND b.low <= a.high",
    "ASOF": "SELECT max(high - p) FROM points ASOF JOIN spans ON p >= low",
}


def main() -> None:
    random, rows = np.random.default_rng(0), []
    for count in 30_000, 300_000:
        low = random.integers(100 * count, size=count)
        tables = {
            "points": pa.table({"p": random.integers(100 * count, size=count)}),
            "spans": pa.table({"low": low, "high": low + random.integers(200, size=count)}),
        }
        ctx, rival = SessionContext(), duckdb.connect()
        for name, table in tables.items():
            ctx.register(name, table)
            rival.from_arrow(table).create(name)
        for name, sql in QUERIES.items():
            runs = [lambda e=each, sql=sql: e(sql) for each in (ctx.sql, rival.sql)]
            ours, theirs = (lambda: runs[0]().to_arrow()), (lambda: runs[1]().to_arrow_table())  # noqa: B023
            assert ours()[0] == theirs()[0]
            own, other = best_seconds([ours, theirs])
            rows.append((name, f"{count:,}", milliseconds(own), f"{significant(own / other)}x"))
    print_table(("query", "rows a side", "ms", "of DuckDB's time"), rows)


if __name__ == "__main__":
    main()
