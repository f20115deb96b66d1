"""Runs a folder of TPC-H or TPC-DS queries, unedited, and compares the rows with DuckDB's.

A setting that names an engine runs there what `to_sql` writes, bound and optimized.
"""

import argparse
import re
import sys
import time
from contextlib import ExitStack, contextmanager
from functools import cache, partial
from pathlib import Path

import duckdb

from benchmarks import tpc_data
from dfschema.cli.cluster import connected
from tests.conformance.reference import Reference
from tests.support import engines, oracle

SCALES = {"tpch": 0.05, "tpcds": 0.1}
_FOUR = {"target_partitions": 4, "min_partition_rows": 1}
SETTINGS = {
    "one": {"target_partitions": 1},
    "four": _FOUR,
    "staged": {**_FOUR, "partitions_per_task": 2},
    "tiny": {**_FOUR, "memory_limit": "256kB"},
    "dask": _FOUR,
}
WRITTEN = ("duckdb", *engines.NAMES)


def main(argv=None):
    arguments = _parse(argv)
    files = tpc_data.tables(arguments.suite, arguments.scale or SCALES[arguments.suite])
    connection = _duckdb_over(files)
    reference = cache(partial(Reference, connection))
    failures = []
    for setting in arguments.settings:
        try:
            with _answering(setting, files, connection) as answers:
                failures += _run_all(setting, answers, arguments.queries, reference)
        except Exception as error:
            failures.append(f"{setting:<9}{_failure(error)}")
    total = len(arguments.settings) * len(arguments.queries)
    print(*failures, f"{len(failures)} of {total} failed", sep="\n")
    return 1 if failures else 0


@contextmanager
def _answering(setting, files, connection):
    """A function from a script to each answer that the setting gives for it."""

    def ours(script):
        assert not (faults := ctx.check(script)), faults[0]
        yield oracle.rows_of(ctx.sql(script).to_arrow())

    def written(script):
        query = ctx.sql(script)
        for optimized in False, True:
            sql = query.to_sql(setting, optimized)
            if setting == "duckdb":
                for found in connection.sql(sql).to_arrow_table(), ctx.sql(sql).to_arrow():
                    yield oracle.rows_of(found)
            else:
                yield run(sql, query.schema.to_arrow())

    with ExitStack() as stack:
        client = stack.enter_context(connected(2 if setting == "dask" else None, None))
        ctx = oracle.context(files, client=client, **SETTINGS.get(setting, {}))
        if setting in engines.NAMES:
            tables = {name: connection.table(name).to_arrow_table() for name in files}
            run = stack.enter_context(engines.loaded(setting, tables))
        yield written if setting in WRITTEN else ours


def _run_all(setting, answers, queries, reference):
    """Returns a line for each failure."""
    failures, total = [], 0.0
    for path in queries:
        seconds = 0.0
        try:
            script = path.read_text(encoding="utf-8")
            started = time.perf_counter()
            try:
                found = list(answers(script))
            finally:
                seconds = time.perf_counter() - started
            for rows in found:
                reference(script, setting in engines.NAMES).check(rows)
            verdict = f"ok, {len(found[0])} rows"
        except Exception as error:
            verdict = _failure(error)
            failures.append(f"{setting:<9}{path.stem:<6}{verdict}")
        total += seconds
        print(f"{setting:<9}{path.stem:<6}{seconds:7.2f} s  {verdict}", flush=True)
    print(f"{setting:<9}{'total':<6}{total:7.2f} s\n", flush=True)
    return failures


def _failure(error):
    return f"FAILED {type(error).__name__}: {' '.join(str(error).split())[:600]}"


def _duckdb_over(files):
    """On one thread, so that sums of floats round alike on each run."""
    connection = duckdb.connect(config={"threads": 1})
    for name, path in files.items():
        connection.read_parquet(str(path)).create_view(name)
    return connection


def _parse(argv):
    parser = argparse.ArgumentParser("python -m tests.conformance.run", description=__doc__)
    parser.add_argument("suite", choices=SCALES)
    parser.add_argument("folder", type=Path, help="holds a .sql file for each query")
    parser.add_argument("--scale", type=float, help="0.05 for tpch and 0.1 for tpcds by default")
    parser.add_argument(
        "--settings", nargs="+", choices=[*SETTINGS, *WRITTEN], default=["one", "four", "staged"]
    )
    parser.add_argument("--only", nargs="+", metavar="NAME", help="file names without .sql")
    arguments = parser.parse_args(argv)
    paths = {path.stem: path for path in arguments.folder.glob("*.sql")}
    names = arguments.only or sorted(paths, key=_natural_order)
    if not paths:
        parser.error(f"{arguments.folder} has no .sql files")
    if missing := [name for name in names if name not in paths]:
        parser.error(f"{arguments.folder} has no {missing[0]}.sql")
    arguments.queries = [paths[name] for name in names]
    return arguments


def _natural_order(name):
    return re.sub(r"\d+", lambda digits: digits[0].zfill(9), name)


if __name__ == "__main__":
    sys.exit(main())
