"""What a new process pays to import dfschema, and to plan its first query beside Polars."""

import os
import resource
import subprocess
import sys
import tempfile
import time

import pyarrow.parquet as pq

from benchmarks.report import milliseconds, print_table
from benchmarks.wide_jobs import wide_table

STATEMENTS = (
    "import dfschema",
    "from dfschema import DFSchema",
    "from dfschema import SessionContext",
)
_TIMED = "import pyarrow, time; t = time.perf_counter(); {}; print(time.perf_counter() - t)"
# An installed package has its bytecode, which the first round writes.
_ENVIRONMENT = {**os.environ, "PYTHONDONTWRITEBYTECODE": ""}

_SQL = "SELECT a, sum(b + 1) AS s FROM t WHERE b > 5 GROUP BY a"
PROGRAMS = {
    "Polars": f"""
import polars as pl
ctx = pl.SQLContext(t=pl.LazyFrame(schema=dict(a=pl.Int64, b=pl.Int64)))
ctx.execute({_SQL!r}).explain()
""",
    "dfschema": f"""
import pyarrow as pa
from dfschema import SessionContext
ctx = SessionContext()
ctx.register("t", pa.schema(dict(a=pa.int64(), b=pa.int64())))
ctx.sql({_SQL!r}).explain()
""",
    "import pyarrow alone": "import pyarrow",
}
SCRIPTS = {
    "Polars": "import polars as pl; pl.scan_parquet({!r}).select(pl.col('^f.*$').mean()).collect()",
    "dfschema": """
from dfschema import SessionContext
ctx = SessionContext()
ctx.register("t", {!r})
ctx.sql("SELECT avg(COLUMNS('^f')) FROM t").to_arrow()
""",
}


def seconds_beyond_pyarrow(statement: str, rounds: int = 7) -> float:
    command = [sys.executable, "-c", _TIMED.format(statement)]
    return min(float(subprocess.check_output(command, env=_ENVIRONMENT)) for _ in range(rounds))


def process_seconds(program: str) -> tuple[float, float]:
    """The elapsed time and the CPU time of a new process, from its start to its exit."""

    def clocks() -> tuple[float, float]:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return time.perf_counter(), usage.ru_utime + usage.ru_stime

    before = clocks()
    subprocess.run([sys.executable, "-c", program], env=_ENVIRONMENT, check=True)
    after = clocks()
    return after[0] - before[0], after[1] - before[1]


def first_query_rows(programs: dict[str, str] = PROGRAMS, rounds: int = 15) -> list[list[str]]:
    """The least times of each program. They take turns, so that a noisy moment hits them all."""
    runs = [list(map(process_seconds, programs.values())) for _ in range(rounds)]
    least = [list(map(min, zip(*each, strict=True))) for each in zip(*runs, strict=True)]
    return [
        [
            name,
            *(
                f"{milliseconds(own)} ({own / polars:.2f}x)"
                for own, polars in zip(times, least[0], strict=True)
            ),
        ]
        for name, times in zip(programs, least, strict=True)
    ]


if __name__ == "__main__":
    rows = [(each, milliseconds(seconds_beyond_pyarrow(each))) for each in STATEMENTS]
    print_table(("after import pyarrow", "ms"), rows)
    print_table(("first planned query", "elapsed ms", "CPU ms"), first_query_rows())
    with tempfile.TemporaryDirectory() as folder:
        pq.write_table(wide_table(5_000, 500), path := os.path.join(folder, "t.parquet"))
        scripts = {name: text.format(path) for name, text in SCRIPTS.items()}
        print_table(("means of a wide file", "elapsed ms", "CPU ms"), first_query_rows(scripts))
