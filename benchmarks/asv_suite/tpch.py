"""TPC-H from Parquet. TPCH_QUERIES names the folder of queries, without which those are skipped."""

import os
from pathlib import Path

from benchmarks import tpch

NAMES = tuple(f"q{number}" for number in range(1, 23))


def _queries() -> dict[str, str]:
    if "TPCH_QUERIES" not in os.environ:
        raise NotImplementedError("TPCH_QUERIES is not set")  # asv reports this as n/a.
    return tpch.read_queries(Path(os.environ["TPCH_QUERIES"]))


class Queries:
    params = (NAMES,)
    param_names = ("query",)
    rounds = 1
    repeat = (2, 5, 2.0)
    timeout = 600

    def setup(self, name: str) -> None:
        self.script = _queries()[name]
        self.context = tpch.context(1)

    def time_plan(self, name: str) -> None:
        self.context.sql(tpch.fresh(self.script)).physical_plan()

    def time_run(self, name: str) -> None:
        self.context.sql(tpch.fresh(self.script)).to_arrow()


class Memory:
    params = (("all", *tpch.STREAMING_QUERIES), (1, 10))
    param_names = ("query", "scale")
    timeout = 1800
    unit = "bytes"

    def setup(self, name: str, scale: int) -> None:
        if name == "all" and scale > 1:
            raise NotImplementedError("only the streaming queries run at this scale")
        self.scripts = [text for each, text in _queries().items() if name in ("all", each)]

    def track_peak(self, name: str, scale: int) -> int:
        return tpch.peak_bytes(self.scripts, scale)


class Limit:
    timeout = 600

    def setup(self) -> None:
        self.query = tpch.context(1).sql("SELECT * FROM lineitem LIMIT 10")

    def time_run(self) -> None:
        self.query.to_arrow()

    def track_rows_scanned(self) -> int:
        return self.query.analyze().operators[-1].rows

    track_rows_scanned.unit = "rows"
