"""Work grows in proportion to the query. Calls are counted, so no clock is needed."""

import sys
import threading

import duckdb
import numpy as np
import pyarrow as pa
import pytest

from dfschema import SessionContext

QUERIES = {
    "aliases": lambda n: (
        f"SELECT c0 AS d0, {', '.join(f'd{i - 1} + c{i} AS d{i}' for i in range(1, n))} FROM t"
    ),
    "partitions": lambda n: "SELECT count(*) OVER (PARTITION BY COLUMNS(*)) FROM t",
    "subqueries": lambda n: "SELECT COLUMNS(*) IN (SELECT c0 FROM t) FROM t",
    "joins": lambda n: "FROM u " + " ".join(f"LEFT JOIN u AS u{i} USING (x)" for i in range(n)),
}


def tables(width):
    values = np.random.default_rng(0).integers(0, 12, (width, 10))
    wide = pa.table({f"c{i}": each for i, each in enumerate(values)})
    return {"t": wide, "u": pa.table({"x": [1, 2, None], "y": [3, None, 5]})}


def run(name, size):
    """The result, and the calls that it took on all threads."""
    ctx, calls = SessionContext(target_partitions=1), []
    for each in tables(size).items():
        ctx.register(*each)
    for set_profile in threading.setprofile, sys.setprofile:
        set_profile(lambda *_: calls.append(None))
    try:
        return ctx.sql(QUERIES[name](size)).to_arrow(), len(calls)
    finally:
        sys.setprofile(None)
        threading.setprofile(None)


@pytest.mark.thorough
@pytest.mark.parametrize("name", QUERIES)
def test_four_times_the_query_is_four_times_the_work(name):
    run(name, 9)
    assert run(name, 400)[1] < 5 * run(name, 100)[1]


@pytest.mark.parametrize("name", QUERIES)
def test_long_chains_give_the_rows_of_duckdb(name):
    rival = duckdb.connect()
    for each in tables(70).items():
        rival.register(*each)
    rows = zip(*(each.to_pylist() for each in run(name, 70)[0].columns), strict=True)
    assert sorted(rows, key=str) == sorted(rival.sql(QUERIES[name](70)).fetchall(), key=str)
