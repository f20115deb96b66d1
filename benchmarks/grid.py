"""Times whole jobs over tables of several shapes, from where the data is to where it is wanted.

    python -m benchmarks.grid
    python -m benchmarks.grid memory --tables tall mixed

The rival is Polars in its faster engine or, from a matrix or a frame, numpy or pandas. Its answer
checks ours. The time includes registering, except for an Arrow table. `to_parquet` and `to_csv`
start from Parquet.
"""

import argparse
import statistics
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from itertools import count, cycle
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.report import best_seconds, milliseconds, print_table, significant
from benchmarks.wide_jobs import F, f
from dfschema import SessionContext


class Shape(NamedTuple):
    width: int
    rows: int
    types: tuple[str, ...]
    """The columns take them in turn."""
    null_share: float


SHAPES = {
    "square": Shape(2_000, 5_000, ("float64",), 0.02),
    "tall": Shape(400, 50_000, ("float32",), 0.02),
    "mixed": Shape(3_000, 2_000, ("float32", "int32", "int8", "bool", "str", "float64"), 0.05),
    "dense": Shape(3_000, 2_000, ("float64",), 0),
}


class Job(NamedTuple):
    sql: str
    on_polars: Callable[[pl.LazyFrame], pl.LazyFrame]
    on_arrays: Callable[[Any], Any] | None = None


JOBS = {
    "filter": Job("FROM t WHERE w > 0.5", lambda t: t.filter(pl.col("w") > 0.5)),
    "sort": Job("FROM t ORDER BY w", lambda t: t.sort("w")),
    "means": Job(f"SELECT avg({F}) FROM t", lambda t: t.select(f.mean()), lambda x: x.mean(axis=0)),
    "squares": Job(
        f"SELECT ({F} / 2 - 1) * {F} FROM t",
        lambda t: t.select((f / 2 - 1) * f),
        lambda x: (x / 2 - 1) * x,
    ),
    "zscore": Job(
        f"SELECT ({F} - avg({F}) OVER ()) / stddev({F}) OVER () FROM t",
        lambda t: t.select((f - f.mean()) / f.std()),
        lambda x: (x - x.mean(axis=0)) / x.std(axis=0, ddof=1),
    ),
    "groups": Job(
        f"SELECT g, avg({F}) FROM t GROUP BY g ORDER BY g",
        lambda t: t.group_by("g").agg(f.mean()).sort("g"),
    ),
    "row_sum": Job(
        f"SELECT list_sum([*{F}]) FROM t",
        lambda t: t.select(pl.sum_horizontal(f)),
        lambda x: x.sum(axis=1),
    ),
    "levels": Job(
        "SELECT count(DISTINCT COLUMNS('^s')) FROM t",
        lambda t: t.select(pl.col("^s.*$").drop_nulls().n_unique()),
    ),
}
STARTS = {
    "parquet": ("square", "tall", "mixed"),
    "memory": ("square", "tall", "mixed"),
    "csv": ("square", "mixed"),
    "to_parquet": ("square", "tall", "mixed"),
    "to_csv": ("square", "mixed"),
    "numpy": ("dense",),
    "pandas": ("square", "tall"),
}
LABELS = {
    "parquet": "Parquet to Arrow, against Polars",
    "memory": "Arrow to Arrow, against Polars",
    "csv": "CSV to Arrow, against Polars",
    "to_parquet": "Parquet to Parquet, against Polars",
    "to_csv": "Parquet to CSV, against Polars",
    "numpy": "Matrix to matrix, against numpy",
    "pandas": "Frame to frame, against pandas",
}
_runs = count()


def table_of(shape: Shape) -> pa.Table:
    random = np.random.default_rng(3)
    answers = np.array(["no", "seldom", "now and then", "mostly", "yes"])
    columns = {"g": random.integers(0, 8, shape.rows), "w": random.random(shape.rows)}
    for number, type in zip(range(shape.width), cycle(shape.types)):
        drawn = random.uniform(0, 5, shape.rows)
        values = answers[drawn.astype(int)] if type == "str" else drawn.astype(type)
        nulls = random.random(shape.rows) < shape.null_share
        columns[{"str": "s", "bool": "b"}.get(type, "f") + str(number)] = pa.array(
            values, mask=nulls
        )
    return pa.table(columns)


def jobs_for(start: str, shape: Shape) -> Iterator[str]:
    if "_" in start or start == "csv":
        yield from ("filter", "means") if start == "csv" else ("filter", "zscore")
        return
    for name, job in JOBS.items():
        if (job.on_arrays or start in ("parquet", "memory")) and (
            name != "levels" or "str" in shape.types
        ):
            yield name


def _numbers(result: Any) -> np.ndarray:
    if isinstance(result, Path):
        result = (pl.read_csv if result.suffix == ".csv" else pl.read_parquet)(result)
    if isinstance(result, pa.Table | pl.DataFrame):
        result = pl.DataFrame(result).select(pl.selectors.numeric().cast(pl.Float64))
    return np.asarray(result, float).ravel(order="F")


def time_case(start: str, job: Job, table: pa.Table, path: Path) -> tuple[float, float]:
    """Our seconds and the rival's. `path` holds the table."""
    ctx, options, source = SessionContext(), {}, path
    if start == "memory":
        ctx.register("t", table)
        source = pl.DataFrame(table).lazy()
    elif start == "csv":
        pl.DataFrame(table).write_csv(source := path.with_suffix(".csv"))
    elif start in ("numpy", "pandas"):
        source = table.drop_columns(["g", "w"]).to_pandas().copy()
        if start == "numpy":
            options, source = {"columns": list(source)}, np.ascontiguousarray(source)

    ending = start.removeprefix("to_") if start.startswith("to_") else None

    def ours() -> Any:
        if start != "memory":
            ctx.register("t", source, **options)
        query = ctx.sql(f"/* {next(_runs)} */ {job.sql}")
        if ending:
            query.write(output := path.with_name(f"ours.{ending}"))
            return output
        return {"numpy": query.to_numpy, "pandas": query.to_pandas}.get(start, query.to_arrow)()

    def polars(engine: str) -> pl.DataFrame | Path:
        scan = pl.scan_csv if start == "csv" else pl.scan_parquet
        result = job.on_polars(source if start == "memory" else scan(source)).collect(engine=engine)
        output = path.with_name(f"theirs.{ending}")
        if ending == "csv":
            result.write_csv(output)
        elif ending:
            result.write_parquet(output, compression="snappy")
        return output if ending else result

    rivals = [partial(job.on_arrays, source)] if start in ("numpy", "pandas") else []
    # On thousands of columns, its default engine takes quadratic time over some expressions.
    engines = ["in-memory"] + ["auto"] * (table.num_columns < 500 or "COLUMNS" not in job.sql)
    rivals = rivals or [partial(polars, each) for each in engines]
    np.testing.assert_allclose(_numbers(ours()), _numbers(rivals[0]()), rtol=1e-3, atol=1e-3)
    mine, *theirs = best_seconds([ours, *rivals])
    return mine, min(theirs)


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.grid", description=__doc__)
    parser.add_argument("starts", nargs="*", default=list(STARTS), help=", ".join(STARTS))
    parser.add_argument("--tables", nargs="+", choices=SHAPES, default=list(SHAPES))
    parser.add_argument("--plot", type=Path, help="where to draw the ratios")
    args, found = parser.parse_args(), {}
    for start in args.starts:
        rows, ratios = [], []
        for name in (each for each in STARTS[start] if each in args.tables):
            with tempfile.TemporaryDirectory() as folder:
                pq.write_table(table := table_of(SHAPES[name]), path := Path(folder, "t.parquet"))
                for job in jobs_for(start, SHAPES[name]):
                    times = time_case(start, JOBS[job], table, path)
                    ratios.append(times[0] / times[1])
                    rows.append(
                        [f"{name} {job}", *map(milliseconds, times), f"{significant(ratios[-1])}x"]
                    )
        if ratios:
            rows.append(
                ["geometric mean", "", "", f"{significant(statistics.geometric_mean(ratios))}x"]
            )
            print_table([start, "dfschema, ms", "rival, ms", "ratio"], rows)
            found[LABELS[start]] = ratios
    every = [ratio for own in found.values() for ratio in own]
    print(f"All {len(every)} jobs: {significant(statistics.geometric_mean(every))}x")
    if args.plot:
        from benchmarks.plot import draw_grid

        draw_grid(found, args.plot)


if __name__ == "__main__":
    main()
