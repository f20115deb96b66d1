"""Times registration as files and columns grow tenfold: python -m benchmarks.registration

Each figure comes from a fresh process. Memory is the growth of its peak resident size. Processor
time, over all threads, is the figure to trust on a busy machine.
"""

import multiprocessing
import shutil
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq

from benchmarks.report import milliseconds, own_peak_bytes, print_table, significant
from dfschema import SessionContext

ROWS = 10
ROUNDS = 4
WRITERS = {"parquet": pq.write_table, "csv": pyarrow.csv.write_csv}


class Folder(NamedTuple):
    files: int
    columns: int
    format: str = "parquet"
    drifts: bool = False
    """Whether each file has a column of its own, and so a schema of its own."""

    def __str__(self) -> str:
        drift = ", drifting" if self.drifts else ""
        return f"{self.files:,} x {self.columns:,} {self.format}{drift}"


class Cost(NamedTuple):
    seconds: float
    processor_seconds: float
    bytes: int


PAIRS = [
    (Folder(200, 100), Folder(2000, 100)),
    (Folder(10, 2000), Folder(100, 2000)),
    (Folder(50, 200, drifts=True), Folder(500, 200, drifts=True)),
    (Folder(20, 100, "csv"), Folder(200, 100, "csv")),
    (Folder(1, 10_000), Folder(1, 100_000)),
    (Folder(8, 1000), Folder(8, 10_000)),
    (Folder(8, 1000, drifts=True), Folder(8, 10_000, drifts=True)),
    (Folder(4, 1000, "csv"), Folder(4, 10_000, "csv")),
]


def write(folder: Folder, root: Path) -> None:
    root.mkdir()
    values = pa.array(np.arange(ROWS))
    table = pa.table({f"c{n}": values for n in range(folder.columns)})
    paths = [root / f"part-{n}.{folder.format}" for n in range(folder.files)]
    for number, path in enumerate(paths):
        if folder.drifts or number == 0:
            own = table.append_column(f"own{number}", values) if folder.drifts else table
            WRITERS[folder.format](own, path)
        else:
            shutil.copy(paths[0], path)


def register(root: Path, warm_up: Path) -> Cost:
    ctx = SessionContext()
    ctx.register("warm_up", warm_up)
    size, began, used = own_peak_bytes(), time.perf_counter(), time.process_time()
    ctx.register("t", root)
    return Cost(time.perf_counter() - began, time.process_time() - used, own_peak_bytes() - size)


def measure(folders: tuple[Folder, Folder]) -> list[Cost]:
    """The least of each figure. They take turns, so that a noisy moment hits both."""
    spawn = multiprocessing.get_context("spawn")
    with (
        tempfile.TemporaryDirectory() as scratch,
        ProcessPoolExecutor(1, spawn, max_tasks_per_child=1) as pool,
    ):
        *roots, warm_up = (Path(scratch, name) for name in ("small", "large", "warm-up"))
        for folder, root in zip(folders, roots, strict=True):
            write(folder, root)
        write(folders[0]._replace(files=2, columns=2), warm_up)
        costs = list(pool.map(partial(register, warm_up=warm_up), roots * ROUNDS))
    return [Cost(*map(min, zip(*costs[first::2], strict=True))) for first in (0, 1)]


def main() -> None:
    rows = []
    for small, large in PAIRS:
        less, more = measure((small, large))
        rows.append(
            [
                f"{small} -> {large.files:,} x {large.columns:,}",
                f"{milliseconds(less.seconds)} -> {milliseconds(more.seconds)}",
                f"{significant(less.bytes / 2**20)} -> {significant(more.bytes / 2**20)}",
                *(f"{after / before:.1f}x" for before, after in zip(less, more, strict=True)),
            ]
        )
    print_table(["files x columns", "ms", "MiB", "time", "processor time", "memory"], rows)


if __name__ == "__main__":
    main()
