"""Whole jobs over tables of several shapes, as ratios to the rival."""

from pathlib import Path

import pyarrow.parquet as pq

from benchmarks import grid


class Grid:
    params = (
        tuple(
            f"{start} {table} {job}"
            for start, tables in grid.STARTS.items()
            for table in tables
            for job in grid.jobs_for(start, grid.SHAPES[table])
        ),
    )
    param_names = ("case",)
    timeout = 300

    def setup_cache(self) -> Path:
        for name, shape in grid.SHAPES.items():
            pq.write_table(grid.table_of(shape), f"{name}.parquet")
        return Path.cwd()

    def track_over_rival(self, folder: Path, case: str) -> float:
        start, table, job = case.split()
        path = folder / f"{table}.parquet"
        ours, rival = grid.time_case(start, grid.JOBS[job], pq.read_table(path), path)
        return ours / rival

    track_over_rival.unit = "ratio"
