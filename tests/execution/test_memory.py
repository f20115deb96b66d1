"""Queries under a memory limit: their rows, their errors and their files."""

import errno
import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest

from dfschema import ExecutionError, PlanError, SessionContext
from dfschema.execution.memory.budget import MemoryOptions
from dfschema.execution.runtime import exchange
from tests.support import oracle
from tests.support.sql_files import ends_in_order_by

ROWS = 100_000
_random = np.random.default_rng(0)
_BIG = pa.table(
    {
        "id": _random.permutation(ROWS),
        "g": pa.array(_random.integers(0, 50, ROWS), mask=_random.random(ROWS) < 0.02),
        "k": pa.array(_random.integers(0, 2 * ROWS, ROWS), mask=_random.random(ROWS) < 0.01),
        "s": pa.array(_random.integers(0, ROWS, ROWS)).cast(pa.string()),
    }
)
TABLES = {"t": pa.Table.from_batches(_BIG.to_batches(7_000))}
SPREAD = {"target_partitions": 3, "min_partition_rows": 1}
SETTINGS = {
    "one": {"target_partitions": 1},
    "shuffled": {**SPREAD, "broadcast_join_rows": 0},
    "sorted": {**SPREAD, "prefer_sort_aggregate": True, "prefer_sort_merge_join": True},
    "tasks": {**SPREAD, "partitions_per_task": 2},
}


@pytest.fixture(scope="module")
def duck():
    return oracle.connect(TABLES)


def assert_as_duckdb(query, sql, duck):
    """DuckDB compares them, since Python would take seconds for each."""
    found, expected = query.to_arrow(), duck.sql(sql).to_arrow_table()
    names = [f"c{n}" for n in range(found.num_columns)]
    found, expected = (each.rename_columns(names) for each in (found, expected))
    if not ends_in_order_by(sql):
        found, expected = (
            duck.from_arrow(e).order("ALL").to_arrow_table() for e in (found, expected)
        )
    assert found.cast(expected.schema) == expected


@pytest.mark.parametrize("options", SETTINGS.values(), ids=SETTINGS)
@pytest.mark.parametrize(
    "sql",
    [
        "FROM t ORDER BY s DESC, g, id",
        "FROM (FROM t ORDER BY g, id LIMIT 50000 OFFSET 9) ORDER BY id",
        "SELECT k, count(*), min(s), count(DISTINCT g) FROM t GROUP BY k",
        "SELECT g, median(id), count(DISTINCT s) FROM t GROUP BY g",
        "FROM t FULL JOIN t AS u ON t.id = u.k AND t.g < u.g",
        "FROM (FROM t ORDER BY id LIMIT 90000) t LEFT JOIN t AS u ON t.k = u.id ORDER BY t.id",
        "SELECT id, k IN (SELECT k + 1 FROM t), k IN (SELECT id FROM t) FROM t",
        "FROM t WHERE NOT EXISTS (FROM t AS u WHERE u.s = t.s AND u.id < t.id)",
        "SELECT t.id, u.id FROM t ASOF JOIN t AS u ON t.g = u.g AND t.k > u.id",
        "FROM t FULL JOIN (SELECT CASE WHEN g = 1 THEN k END AS k, s || s || s FROM t) USING (k)",
        "FROM (FROM t ORDER BY k % 50000, s DESC, id LIMIT 60000) ORDER BY id",
        "SELECT id, g IN (SELECT nullif(range % 2, range) FROM range(400000)) FROM t",
        "FROM t ANTI JOIN (SELECT range % 2 AS g FROM range(400000) WHERE range % 1 = 0) USING (g)",
        "SELECT count(*) FROM t JOIN t AS u ON u.id BETWEEN t.k AND t.k + 2",
        "WITH c AS (SELECT id + 1 AS n, s FROM t) FROM c UNION ALL FROM c WHERE n % 2 = 0",
        "SELECT id, ntile(3) OVER (PARTITION BY g ORDER BY id) FROM t",
        "SELECT id, max(s) OVER (), count(k) OVER () FROM t",
    ],
)
def test_what_spills_gives_the_same_rows(sql, options, duck, tmp_path):
    ctx = oracle.context(TABLES, memory_limit="1500kB", spill_directory=tmp_path, **options)
    assert_as_duckdb(ctx.sql(sql), sql, duck)
    assert not open_files(tmp_path)


@pytest.mark.parametrize("keys", ["", "PARTITION BY id % 3"])
@pytest.mark.parametrize(
    "calls",
    [
        "rank() OVER w, dense_rank() OVER w, count(k) OVER w, max(s) OVER w",
        "row_number() OVER v, lag(s, 2) OVER v, lead(k, 2000, id) OVER v",
        "sum(k) FILTER (WHERE g > 3) OVER (v ROWS UNBOUNDED PRECEDING), min(id) OVER v",
        "sum(k) OVER (v ROWS BETWEEN 3 PRECEDING AND 5 FOLLOWING)",
        "lag(COLUMNS(*)) OVER v",
        "first_value(k) OVER v, last_value(CASE WHEN k < 99 THEN k END IGNORE NULLS) OVER v",
        "sum(k) OVER (v ROWS BETWEEN UNBOUNDED PRECEDING AND 2 PRECEDING)",
        "count(k) OVER (v ROWS BETWEEN UNBOUNDED PRECEDING AND 3 FOLLOWING)",
        "max(k) OVER (v ROWS BETWEEN 1 PRECEDING AND 1 FOLLOWING EXCLUDE CURRENT ROW)",
    ],
)
def test_a_window_streams_past_the_limit(calls, keys, duck):
    sql = f"SELECT id, {calls} FROM t WINDOW w AS ({keys} ORDER BY g), v AS ({keys} ORDER BY g, id)"
    assert_as_duckdb(oracle.context(TABLES, memory_limit="1MB").sql(sql), sql, duck)


@pytest.mark.parametrize("function", ["row_number", "rank", "dense_rank"])
def test_the_top_of_each_group_is_found_before_the_sort(function, duck):
    order = "id" if function == "row_number" else "k // 1000 DESC"
    sql = f"FROM t QUALIFY {function}() OVER (PARTITION BY g ORDER BY {order}) <= 2"
    query = oracle.context(TABLES, **SPREAD).sql(sql)
    assert_as_duckdb(query, sql, duck)
    rows = {type(each.operator).__name__: each.rows for each in query.analyze().operators}
    assert rows["SortExec"] < ROWS / 20


def test_an_endless_input_can_be_numbered():
    sql = """WITH RECURSIVE r(n) AS (SELECT 5 UNION ALL SELECT n + 1 FROM r)
        SELECT n, row_number() OVER () FROM r LIMIT 2"""
    assert oracle.rows_of(SessionContext(**SPREAD).sql(sql).to_arrow()) == [(5, 1), (6, 2)]


def test_a_join_that_spills_streams_its_result():
    query = SessionContext(memory_limit="8MB").sql(
        "FROM range(1000000) a, range(1000000) b LIMIT 5"
    )
    assert query.to_arrow().num_rows == 5


def test_blocks_spill_as_blocks():
    values = _random.random((300, 2_000))
    table = pa.table({f"c{n}": each for n, each in enumerate(values)})
    ctx = oracle.context({"w": pa.Table.from_batches(table.to_batches(500))}, memory_limit="1MB")
    query = ctx.sql("FROM w ORDER BY c7")
    assert (query.to_numpy() == values.T[values[7].argsort()]).all()
    assert query.analyze().spilled_bytes < 1.01 * values.nbytes


@pytest.mark.parametrize("partitions", [2, 7])
@pytest.mark.parametrize(
    "sql",
    [
        "FROM t JOIN (FROM range(3)) r(g) USING (g)",
        "FROM t JOIN t AS u USING (id) ORDER BY id",
        "WITH c AS (SELECT id, u.k FROM t JOIN t u USING (id)) FROM c JOIN c AS d ON c.k = d.id",
        "SELECT count(*) FROM (FROM t JOIN t AS u USING (id) LIMIT 60000)",
    ],
)
def test_full_queues_do_not_deadlock(sql, partitions, duck, monkeypatch):
    monkeypatch.setattr(exchange, "QUEUE_BYTES", 1)
    ctx = oracle.context(TABLES, **SETTINGS["shuffled"] | {"target_partitions": partitions})
    query = ctx.sql(sql)
    assert_as_duckdb(query, sql, duck)
    assert sum(map(len, query.to_batches())) == duck.sql(sql).to_arrow_table().num_rows


def test_a_streamed_join_queues_little(monkeypatch):
    monkeypatch.setattr(exchange, "QUEUE_BYTES", 1)
    ctx = SessionContext(**SETTINGS["shuffled"])
    rows = 6_000_000
    sql = f"FROM range({rows}) a(n) JOIN range(99) b(m) ON n % 99 = m"
    assert max(each.peak_bytes for each in ctx.sql(sql).analyze().operators) < 16 * rows / 4


@pytest.mark.parametrize(
    ("sql", "operator"),
    [
        ("SELECT list(range) FROM range(1000000)", "AggregateExec"),
        ("SELECT ntile(2) OVER () FROM range(1000000)", "WindowExec"),
        ("WITH RECURSIVE r(s) AS (SELECT 'x' UNION SELECT s || s FROM r) FROM r", "RecursiveExec"),
    ],
)
def test_what_cannot_fit_names_its_operator(sql, operator):
    with pytest.raises(ExecutionError, match=f"{operator} cannot fit .* 2MB: raise memory_limit"):
        SessionContext(memory_limit="2MB").sql(sql).to_arrow()


def open_files(folder, pid="self"):
    found = []
    for link in Path(f"/proc/{pid}/fd").glob("*"):
        if os.path.realpath(link).startswith(str(folder)):
            found.append(link.stat().st_mode & 0o777)
    return found + list(folder.iterdir())


def test_a_full_disk_is_named_and_leaves_no_file(monkeypatch, tmp_path):
    def refuse(*arguments):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "pwrite", refuse)
    ctx = oracle.context(TABLES, memory_limit="1MB", spill_directory=tmp_path)
    with pytest.raises(ExecutionError, match=r"SortExec .*No space.*spill_directory"):
        ctx.sql("FROM t ORDER BY s").to_arrow()
    assert not open_files(tmp_path)


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_spill_files_are_private_and_go_with_the_iterator(tmp_path):
    ctx = oracle.context(TABLES, memory_limit="1MB", spill_directory=tmp_path)
    batches = ctx.sql("FROM t ORDER BY s").to_batches()
    next(batches)
    assert open_files(tmp_path) == [0o600]
    del batches
    assert not open_files(tmp_path)


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_a_killed_process_leaves_no_file(tmp_path):
    program = f"""
from dfschema import SessionContext
ctx = SessionContext(memory_limit="1MB", spill_directory={str(tmp_path)!r})
next(batches := ctx.sql("FROM range(1000000) ORDER BY 1 DESC").to_batches())
input("spilled\\n")"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", program], **pipes) as process:
        process.stdout.readline()
        assert open_files(tmp_path, process.pid)
        process.send_signal(signal.SIGKILL)
    assert not list(tmp_path.iterdir())


def test_analyze_shows_what_was_held_and_spilled():
    analysis = oracle.context(TABLES, memory_limit="4MB").sql("FROM t ORDER BY s").analyze()
    (sort,) = (each for each in analysis.operators if each.spilled_bytes)
    assert 0 < sort.peak_bytes <= 4e6 and sort.spilled_bytes > 24 * ROWS
    assert "peak=" in str(analysis) and "spilled=" in str(analysis)


@pytest.mark.parametrize(
    ("given", "size"), [(5, 5), ("2GB", 2 * 10**9), ("1.5 MiB", 3 << 19), ("64k", 64_000), ("7", 7)]
)
def test_a_limit_has_units(given, size):
    assert MemoryOptions.of(SessionContext(memory_limit=given).config).limit == size


@pytest.mark.parametrize("given", [0, -1, True, 1.5, "", "lots", "-1GB", "0MB"])
def test_a_bad_limit_is_refused(given):
    with pytest.raises(PlanError, match="memory_limit"):
        SessionContext(memory_limit=given)
