"""Opens, plans and runs on a wide Parquet file, beside pyarrow's bare read of the same columns.

Every run starts from the path, so each rival reads the footer.
"""

import argparse
import tempfile
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks import shapes
from benchmarks.report import best_seconds, milliseconds, print_table, significant
from dfschema import SessionContext


class Workload(NamedTuple):
    width: int
    rows: int
    sql: str
    columns: Sequence[str] | None = None
    """Those that the query needs, if they are few."""


WORKLOADS = {
    "avg": Workload(5_000, 200, "SELECT avg(COLUMNS(*)) FROM t"),
    **{
        name: Workload(10_240, 1_000, shapes.SHAPES[name](10_240), columns)
        for name, columns in {"star": None, "topk": None, "one": ["c5"]}.items()
    },
}


def write(workload: Workload, folder: Path) -> Path:
    """An int64 `id`, and then random doubles."""
    path = folder / f"{workload.width}x{workload.rows}.parquet"
    if not path.exists():
        values = np.random.default_rng(0).random((workload.width, workload.rows)) * 2
        columns = {f"c{i}": values[i] for i in range(1, workload.width)}
        pq.write_table(pa.table({"id": np.arange(workload.rows), **columns}), path)
    return path


def with_dfschema(workload: Workload, path: Path) -> pa.Table:
    ctx = SessionContext()
    ctx.register("t", path)
    return ctx.sql(workload.sql).to_arrow()


def with_pyarrow(workload: Workload, path: Path) -> pa.Table:
    """The quicker of its two usual ways: `read_table` also builds a dataset."""
    return pq.ParquetFile(path).read(workload.columns)


def with_pyarrow_reader(workload: Workload, path: Path) -> pa.Table:
    """The floor: the class beneath `ParquetFile`, which is told positions and reads no names."""
    reader = pq.ParquetReader()
    reader.open(str(path))
    return reader.read_all(workload.columns and [int(name[1:]) for name in workload.columns])


def with_polars(workload: Workload, path: Path) -> object:
    import polars as pl

    frame = pl.scan_parquet(path)
    if workload is WORKLOADS["avg"]:
        return frame.select(pl.all().mean()).collect()
    return pl.SQLContext(t=frame).execute(workload.sql).collect()


def with_duckdb(workload: Workload, path: Path) -> pa.Table:
    import duckdb

    source = "read_parquet('" + str(path).replace("'", "''") + "')"
    return duckdb.sql(workload.sql.replace("FROM t", f"FROM {source}")).to_arrow_table()


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.wide_files", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=WORKLOADS, default=list(WORKLOADS))
    parser.add_argument("--rounds", type=int, default=15)
    arguments = parser.parse_args()
    engines = with_dfschema, with_pyarrow, with_pyarrow_reader, with_polars, with_duckdb
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        for name in arguments.only:
            workload = WORKLOADS[name]
            ours, *rivals, duck = (
                partial(engine, workload, write(workload, Path(folder))) for engine in engines
            )
            own, *others = best_seconds([ours, *rivals], arguments.rounds)
            # DuckDB takes seconds at these widths.
            others += best_seconds([duck], rounds=2)
            cells = (f"{milliseconds(each)} ({significant(own / each)}x)" for each in others)
            rows.append((name, milliseconds(own), *cells))
    names = "dfschema", "ParquetFile", "ParquetReader", "Polars", "DuckDB"
    print_table(("ms (our time over theirs)", *names), rows)


if __name__ == "__main__":
    main()
