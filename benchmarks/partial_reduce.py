"""Shuffled bytes and time with PartialReduce off, on and auto, over TPC-H at scale 1.

python -m benchmarks.partial_reduce           two tasks on local threads
python -m benchmarks.partial_reduce --dask    the same on two worker processes
"""

import argparse
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks import tpc_data
from benchmarks.report import best_seconds, milliseconds, print_table
from dfschema import SessionContext
from dfschema.cli.cluster import connected
from dfschema.sources.protocol import even_ranges

TASKS, PARTITIONS_PER_TASK = 2, 16
MODES = ("off", "on", "auto")
TABLES = {
    "l": ("lineitem", "l_quantity"),
    "o": ("orders", "o_totalprice"),
    "ps": ("partsupp", "ps_availqty"),
}
KEYS = [
    "l_suppkey",
    "l_partkey",
    "l_orderkey",
    "l_suppkey, l_returnflag",
    "l_suppkey, l_shipmode",
    "l_partkey, l_suppkey",
    "o_custkey",
    "o_custkey, o_orderpriority",
    "o_orderdate",
    "o_clerk",
    "ps_suppkey",
]


def floor(path: Path, keys: list[str]) -> int:
    """One row for each key in each task's row groups, counted by pyarrow."""
    file = pq.ParquetFile(path)
    sizes = [file.metadata.row_group(i).num_rows for i in range(file.num_row_groups)]
    parts = even_ranges(sizes, TASKS * PARTITIONS_PER_TASK)
    total = 0
    for first in range(0, len(parts), PARTITIONS_PER_TASK):
        groups = [group for part in parts[first : first + PARTITIONS_PER_TASK] for group in part]
        rows: pa.Table = file.read_row_groups(groups, keys)
        total += rows.group_by(keys).aggregate([]).num_rows
    return total


def measure(keys: str, files: dict[str, Path], client: object) -> list[str]:
    table, summed = TABLES[keys.partition("_")[0]]
    queries = []
    for mode in MODES:
        ctx = SessionContext(
            target_partitions=TASKS * PARTITIONS_PER_TASK,
            partitions_per_task=PARTITIONS_PER_TASK,
            min_partition_rows=1,
            partial_reduce=mode,
            client=client,
        )
        ctx.register(table, files[table])
        queries.append(ctx.sql(f"SELECT {keys}, count(*), sum({summed}) FROM {table} GROUP BY ALL"))
    off, on, auto = (query.analyze() for query in queries)
    seconds = best_seconds(
        [query.to_arrow for query in queries], rounds=9 if keys == "l_orderkey" else 3
    )
    return [
        keys,
        *(f"{each.shuffle_bytes / 1e6:.2f}" for each in (off, on, auto)),
        f"{off.shuffle_bytes / auto.shuffle_bytes:.2f}x",
        "yes" if on.shuffle_rows == floor(files[table], keys.split(", ")) else "NO",
        *map(milliseconds, seconds),
        f"{seconds[2] / seconds[0]:.2f}x",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dask", action="store_true")
    parser.add_argument("--keys", nargs="+", choices=KEYS, default=KEYS)
    options = parser.parse_args()
    # With row groups of the default size, the smaller tables would have fewer than 32.
    files = tpc_data.tables("tpch", 1, "--row-group-bytes=2MB")
    with connected(TASKS if options.dask else None, None) as client:
        rows = [measure(keys, files, client) for keys in options.keys]
    sizes, times = ([f"{mode} {unit}" for mode in MODES] for unit in ("MB", "ms"))
    print_table(["GROUP BY", *sizes, "off / auto", "on is floor", *times, "auto / off"], rows)


if __name__ == "__main__":
    main()
