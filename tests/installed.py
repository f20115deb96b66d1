"""Tries an installed dfschema, away from the checkout: `python tests/installed.py`."""

import os
import subprocess
import sys
from tempfile import TemporaryDirectory

import pyarrow as pa
import pyarrow.parquet as pq

from dfschema import SessionContext

WIDTH = 10_240
SCORES = "SELECT (COLUMNS(*) - avg(COLUMNS(*)) OVER ()) / stddev_pop(COLUMNS(*)) OVER () FROM t"


def main():
    pq.write_table(pa.table({f"c{i}": [i, -i] for i in range(1, WIDTH + 1)}), "w.parquet")
    ctx = SessionContext(allow_files=True)
    ctx.register("t", "w.parquet")
    assert ctx.sql(SCORES).to_numpy().tolist() == [[1] * WIDTH, [-1] * WIDTH]
    ctx.sql("SELECT c1 / 3 AS third FROM t").write("thirds.csv")
    assert ctx.sql("FROM 'thirds.csv'").to_numpy().tolist() == [[1 / 3], [-1 / 3]]

    # These need sqlglot, and the package's own data files.
    written = ctx.sql("SELECT c1 FROM t").to_sql("postgres")
    assert written.split() == ["SELECT", '"c1"', "FROM", '"t"']
    assert not SessionContext(dialect="postgres").check("SELECT pg_typeof(1)")

    program = os.path.join(os.path.dirname(sys.executable), "dfschema")
    command = [program, "query", "SELECT c9876 FROM t", "-t", "t=w.parquet", "--format", "csv"]
    assert subprocess.check_output(command, text=True).split() == ["c9876", "9876", "-9876"]
    print("ok on Python", sys.version.split()[0])


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        os.chdir(folder)
        main()
