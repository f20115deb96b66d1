"""Plans and runs a query over a Parquet file of 10,240 columns."""

import shlex
import statistics
import sys
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from dfschema import SessionContext
from dfschema.cli import main as command_line

COLUMNS = 10_240
ROWS = 100
PATH = Path(".data/wide.parquet")
SQL = "SELECT * EXCLUDE (c3) FROM t WHERE c7 > 1 ORDER BY c2 LIMIT 10"
JOB = "SELECT id, ({0} - avg({0}) OVER ()) / stddev({0}) OVER () FROM t".format("COLUMNS('^c')")


def write_wide_file() -> None:
    values = np.random.default_rng(0).integers(0, 1000, (COLUMNS, ROWS))
    columns = {"id": np.arange(ROWS)} | {f"c{i}": values[i] for i in range(1, COLUMNS)}
    PATH.parent.mkdir(exist_ok=True)
    pq.write_table(pa.table(columns), PATH)


def milliseconds_to_plan(ctx: SessionContext, sql: str) -> float:
    start = time.perf_counter()
    ctx.sql(sql).physical_plan()
    return (time.perf_counter() - start) * 1000


def milliseconds_for_job() -> float:
    start = time.perf_counter()
    ctx = SessionContext()
    ctx.register("t", PATH)
    ctx.sql(JOB).to_arrow()
    return (time.perf_counter() - start) * 1000


def main() -> int:
    write_wide_file()
    print(f"Wrote {PATH}: {COLUMNS:,} columns, {ROWS} rows\n")

    ctx = SessionContext()
    ctx.register("t", PATH)
    print(SQL, ctx.sql(SQL).physical_plan(), sep="\n\n")

    print("\nPlanning time, from SQL text to physical plan (median of 200 runs):")
    for sql in ("SELECT * FROM t", SQL):
        median = statistics.median(milliseconds_to_plan(ctx, sql) for _ in range(200))
        print(f"  {median:.3f} ms  {sql}")

    # A terminal shows the columns that fit. Anything else would get all 10,239, so ask for a few.
    shown = SQL if sys.stdout.isatty() else f"SELECT id, c1, c2, c4, c10239 FROM ({SQL})"
    arguments = ["query", shown, "-t", f"t={PATH}"]
    print(f"\n$ dfschema {shlex.join(arguments)}", flush=True)
    status = command_line(arguments)

    print(f"\nThe z-score of every value, from the file to Arrow (best of 5 runs):\n  {JOB}")
    print(f"  {min(milliseconds_for_job() for _ in range(5)):.0f} ms")
    return status


if __name__ == "__main__":
    sys.exit(main())
