"""Scores the queries from DuckDB's tests: python -m tests.conformance.suite FOLDER.

It fails on an exception that is not ours, on wrong rows, and if fewer are right than before.
"""

import runpy
import sys
import warnings
from pathlib import Path

import pyarrow.parquet as pq

LEAST_RIGHT = 4_870
DEPARTURES = (
    "list/aggregates/approx_count_distinct:",  # Ours is exact.
    "map/test_null_map_interaction:",  # The names of types, in typeof.
    "struct/test_tuple:7",
    "parser/test_columns_unpacked:1",  # A default name, which has no qualifiers.
)


def main(folder):
    judge = runpy.run_path(str(folder / "run.py"))["judge"]
    cases, is_sound = pq.read_table(folder / "given.parquet").to_pylist(), True
    for partitions in 1, 3:
        right = 0
        for case in cases:
            outcome, message = judge(case, target_partitions=partitions, min_partition_rows=1)
            right += outcome == "right"
            is_known = any(each in case["id"] for each in DEPARTURES)
            if outcome == "escaped" or (outcome == "wrong" and not is_known):
                print(outcome, case["id"], message)
                is_sound = False
        print(f"{partitions} partitions: {right:,} of {len(cases):,} right")
        is_sound &= right >= LEAST_RIGHT
    return is_sound


if __name__ == "__main__":
    with warnings.catch_warnings(action="ignore"):
        sys.exit(not main(Path(sys.argv[1])))
