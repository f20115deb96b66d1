"""Times jobs on a wide table beside Polars' own API, and checks our rows against its rows.

    python -m benchmarks.wide_jobs
    python -m benchmarks.wide_jobs --source file --width 10240 --rows 1000 star one
    python -m benchmarks.wide_jobs --scaling

`t` has `id`, `grp`, `w` and the doubles `f0 …`, of which 2% are NULL. From a file, each run starts
at a path that neither engine has seen. A time is the least of five, taken in turns.
"""

import argparse
import multiprocessing
import statistics
import tempfile
from collections.abc import Callable
from itertools import count
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.report import best_seconds, milliseconds, own_peak_bytes, print_table, significant
from dfschema import SessionContext

F, f = "COLUMNS('^f')", pl.col("^f.*$")


class Job(NamedTuple):
    sql: str
    in_polars: Callable[[pl.LazyFrame], pl.LazyFrame]


READING = {
    "star": Job("FROM t", lambda t: t),
    "one": Job("SELECT f7 FROM t", lambda t: t.select("f7")),
    "head": Job("FROM t LIMIT 5", lambda t: t.head(5)),
    "top": Job("FROM t ORDER BY w LIMIT 10", lambda t: t.sort("w").head(10)),
}
COMPUTING = {
    "means": Job(f"SELECT avg({F}) FROM t", lambda t: t.select(f.mean())),
    "nulls": Job(f"SELECT count(*) - count({F}) FROM t", lambda t: t.select(f.null_count())),
    "distinct": Job(
        f"SELECT count(DISTINCT {F}) FROM t", lambda t: t.select(f.drop_nulls().n_unique())
    ),
    "medians": Job(f"SELECT median({F}) FROM t", lambda t: t.select(f.median())),
    "weighted": Job(
        f"SELECT sum({F} * w) / sum(w) FROM t",
        lambda t: t.select((f * pl.col("w")).sum() / pl.col("w").sum()),
    ),
    "corr": Job(f"SELECT corr({F}, w) FROM t", lambda t: t.select(pl.corr(f, "w"))),
    "groups": Job(
        f"SELECT grp, round(avg({F}), 2) FROM t GROUP BY grp",
        lambda t: t.group_by("grp").agg(f.mean().round(2)),
    ),
    "linear": Job(f"SELECT {F} * 2 + 1 FROM t", lambda t: t.select(f * 2 + 1)),
    "fill": Job(f"SELECT coalesce({F}, 0) FROM t", lambda t: t.select(f.fill_null(0))),
    "case": Job(
        f"SELECT CASE WHEN {F} > 6 THEN 6 ELSE {F} END FROM t",
        lambda t: t.select(pl.when(f > 6).then(6).otherwise(f).name.keep()),
    ),
    "stacked": Job(
        f"WITH a AS (SELECT id, coalesce({F}, 0) FROM t), b AS (SELECT id, abs({F} - 5) FROM a)"
        f" SELECT max({F}) FROM b WHERE id % 2 = 0",
        lambda t: (
            t.select("id", f.fill_null(0))
            .select("id", (f - 5).abs())
            .filter(pl.col("id") % 2 == 0)
            .select(f.max())
        ),
    ),
    "zscore": Job(
        f"SELECT id, ({F} - avg({F}) OVER ()) / stddev({F}) OVER () FROM t",
        lambda t: t.select("id", (f - f.mean()) / f.std()),
    ),
    "demean": Job(
        f"SELECT id, {F} - avg({F}) OVER (PARTITION BY grp) FROM t",
        lambda t: t.select("id", f - f.mean().over("grp")),
    ),
    "diff": Job(
        f"SELECT id, {F} - lag({F}) OVER (ORDER BY id) FROM t",
        lambda t: t.sort("id").select("id", f.diff()),
    ),
    "ffill": Job(
        f"SELECT id, last_value({F} IGNORE NULLS) OVER (ORDER BY id) FROM t",
        lambda t: t.sort("id").select("id", f.forward_fill()),
    ),
    "rolling": Job(
        f"SELECT id, avg({F}) OVER (ORDER BY id ROWS 6 PRECEDING) FROM t",
        lambda t: t.sort("id").select("id", f.rolling_mean(7, min_samples=1)),
    ),
    "row_sum": Job(
        f"SELECT id, list_sum([*{F}]) FROM t", lambda t: t.select("id", pl.sum_horizontal(f))
    ),
    "share": Job(
        f"SELECT id, {F} / greatest(*{F}) FROM t",
        lambda t: t.with_columns(top=pl.max_horizontal(f)).select("id", f / pl.col("top")),
    ),
    "unpivot": Job(
        f"SELECT count(*), sum(value) FROM (UNPIVOT t ON {F})",
        lambda t: t.unpivot(pl.selectors.starts_with("f"), index="id").select(
            pl.count("value").alias("n"), pl.sum("value")
        ),
    ),
}
JOBS = READING | COMPUTING


def wide_table(width: int, rows: int) -> pa.Table:
    """Each column has buffers of its own, as those of most tables do."""
    random = np.random.default_rng(1)
    columns = {
        "id": np.arange(rows),
        "grp": pa.array(np.arange(rows) % 8).cast(pa.string()),
        "w": random.random(rows),
    }
    for number in range(width):
        columns[f"f{number}"] = pa.array(random.normal(5, 2, rows), mask=random.random(rows) < 0.02)
    return pa.table(columns)


def as_matrix(table: pa.Table) -> np.ndarray:
    if (key := table.schema.field(0).name) in ("id", "grp"):
        table = table.sort_by(key)
    return np.array([column.cast(pa.float64()).to_numpy() for column in table.columns])


def time_job(job: Job, table: pa.Table, path: Path | None) -> list[float]:
    """Ours and Polars', from `path` if there is one."""
    ctx, frame, runs = SessionContext(), pl.from_arrow(table).lazy(), count()
    ctx.register("t", table)

    def unseen() -> Path:
        assert path is not None
        (link := path.with_name(f"{id(job)}-{next(runs)}.parquet")).hardlink_to(path)
        return link

    def ours() -> pa.Table:
        if path is not None:
            ctx.register("t", unseen())
        return ctx.sql(f"{job.sql} /* {next(runs)} */").to_arrow()

    def polars() -> pl.DataFrame:
        # Its other engine takes quadratic time on some of these.
        source = frame if path is None else pl.scan_parquet(unseen())
        return job.in_polars(source).collect(engine="in-memory")

    np.testing.assert_allclose(as_matrix(ours()), as_matrix(polars().to_arrow()), atol=1e-9)
    return best_seconds([ours, polars])


def compare(options: argparse.Namespace) -> None:
    table, ratios, lines = wide_table(options.width, options.rows), {}, []
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "t.parquet") if options.source == "file" else None
        if path is not None:
            pq.write_table(table, path, compression=options.codec)
        for name in options.jobs or (JOBS if path else COMPUTING):
            ours, theirs = time_job(JOBS[name], table, path)
            ratios[name] = ours / theirs
            lines.append([name, milliseconds(ours), milliseconds(theirs), f"{ours / theirs:.2f}x"])
    for kind, jobs in ("reading", READING), ("computing", COMPUTING):
        if own := [ratio for name, ratio in ratios.items() if name in jobs]:
            lines.append(
                [f"{kind}, geometric mean", "", "", f"{statistics.geometric_mean(own):.2f}x"]
            )
    print_table(["job", "dfschema, ms", "Polars, ms", "ratio"], lines)


def cost(name: str, width: int, rows: int) -> tuple[float, float]:
    """In a new process: the seconds, and the peak memory over the bytes of input and output."""
    ctx = SessionContext()
    ctx.register("t", wide_table(40, 40))
    ctx.sql(JOBS[name].sql).to_arrow()
    before, table = own_peak_bytes(), wide_table(width, rows)
    ctx.register("t", table)
    output = ctx.sql(JOBS[name].sql).to_arrow().nbytes
    memory = (own_peak_bytes() - before) / (table.nbytes + output)
    return best_seconds([lambda: ctx.sql(JOBS[name].sql).to_arrow()], 3)[0], memory


def scaling(options: argparse.Namespace) -> None:
    width, rows, lines = options.width, options.rows, []
    sizes = [(width, rows), (10 * width, rows), (width, 10 * rows)]
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        for name in options.jobs or COMPUTING:
            (base, _), *larger = (pool.apply(cost, (name, *size)) for size in sizes)
            times = (f"{significant(seconds / base)}x" for seconds, _ in larger)
            lines.append([name, *times, f"{significant(max(memory for _, memory in larger))}x"])
    print_table(["job", "10x columns", "10x rows", "peak / (input + output)"], lines)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("jobs", nargs="*", metavar="job", help=", ".join(JOBS))
    parser.add_argument("--source", choices=["memory", "file"], default="memory")
    parser.add_argument("--width", type=int, default=5_000)
    parser.add_argument("--rows", type=int, default=500)
    parser.add_argument("--codec", default="snappy")
    parser.add_argument(
        "--scaling", action="store_true", help="ten times the columns, and the rows"
    )
    options = parser.parse_args()
    (scaling if options.scaling else compare)(options)


if __name__ == "__main__":
    main()
