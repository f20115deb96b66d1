"""Opening, planning and running on wide Parquet files."""

from pathlib import Path

from benchmarks import wide_files
from benchmarks.report import best_seconds


class WideFile:
    params = (tuple(wide_files.WORKLOADS),)
    param_names = ("workload",)
    rounds = 1
    repeat = (3, 5, 3.0)
    timeout = 300

    def setup_cache(self) -> dict[str, Path]:
        workloads = wide_files.WORKLOADS.items()
        return {name: wide_files.write(each, Path.cwd()) for name, each in workloads}

    def time_from_the_path(self, paths: dict[str, Path], name: str) -> None:
        wide_files.with_dfschema(wide_files.WORKLOADS[name], paths[name])

    def track_over_bare_read(self, paths: dict[str, Path], name: str) -> float:
        given = wide_files.WORKLOADS[name], paths[name]
        ours, bare = best_seconds(
            [lambda: wide_files.with_dfschema(*given), lambda: wide_files.with_pyarrow(*given)]
        )
        return ours / bare

    track_over_bare_read.unit = "ratio"
