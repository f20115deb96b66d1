"""Opening, planning and running on a wide Parquet file."""

from pathlib import Path

import pyarrow.parquet as pq

from benchmarks import wide_jobs
from dfschema import SessionContext


class WideFile:
    params = ((*wide_jobs.READING, "means", "zscore"),)
    param_names = ("job",)
    rounds = 1
    repeat = (3, 5, 3.0)
    timeout = 300

    def setup_cache(self) -> Path:
        pq.write_table(wide_jobs.wide_table(10_240, 1_000), path := Path.cwd() / "wide.parquet")
        return path

    def time_from_the_path(self, path: Path, name: str) -> None:
        ctx = SessionContext()
        ctx.register("t", path)
        ctx.sql(wide_jobs.JOBS[name].sql).to_arrow()

    def track_over_polars(self, path: Path, name: str) -> float:
        ours, polars = wide_jobs.time_job(wide_jobs.JOBS[name], pq.read_table(path), path)
        return ours / polars

    track_over_polars.unit = "ratio"
