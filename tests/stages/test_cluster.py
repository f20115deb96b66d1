"""Queries on a real cluster of two processes."""

import logging
import os
import signal
import time
from contextlib import contextmanager
from pathlib import Path

import dask
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
import pytest
from distributed import Client, LocalCluster

from dfschema import ExecutionError, SourceError
from dfschema.cli import main
from dfschema.kernels.keys import partition_numbers
from dfschema.physical import CustomExec, Operator
from tests.support import oracle, tables
from tests.support.counting import Counting
from tests.support.sql_files import ends_in_order_by, statements

pytestmark = pytest.mark.xdist_group("cluster")

TABLES = tables.standard()
DUCKDB = oracle.connect(TABLES)
CASES = [case.values[0] for case in statements(Path(__file__).parents[1] / "sql" / "cases")]
SPREAD = {"target_partitions": 4, "min_partition_rows": 1}


@contextmanager
def two_workers(**options):
    with (
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            processes=True,
            host="127.0.0.1",
            protocol="tcp://",
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            silence_logs=logging.CRITICAL,
            **options,
        ) as cluster,
        Client(cluster) as client,
    ):
        yield client


@pytest.fixture(scope="module")
def client():
    with two_workers() as client:
        yield client


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def assert_nothing_is_left(client):
    def held(dask_worker):
        return len(dask_worker.data) + dask_worker.state.executing_count

    eventually(lambda: not client.cluster.scheduler.tasks and not any(client.run(held).values()))


@pytest.mark.parametrize("sql", CASES[::6], ids=range(len(CASES[::6])))
@pytest.mark.thorough
def test_rows_equal_the_local_runs_and_duckdbs(sql, client):
    options = {**SPREAD, "broadcast_join_rows": len(sql) % 2 * 100}
    found = oracle.context(TABLES, client=client, **options).sql(sql).to_arrow()
    local = oracle.context(TABLES, partitions_per_task=2, **options).sql(sql).to_arrow()
    assert found.schema == local.schema
    oracle.assert_same_rows(found, local, ordered=True)
    oracle.assert_same_rows(found, DUCKDB.sql(sql).to_arrow_table(), ordered=ends_in_order_by(sql))


@pytest.mark.parametrize("partial_reduce", ["on", "off"])
def test_ordered_aggregates_merge_across_workers(partial_reduce, client):
    ctx = oracle.context(TABLES, client=client, partial_reduce=partial_reduce, **SPREAD)
    for sql in (
        "SELECT k, string_agg(s, '|' ORDER BY id DESC), any_value(s ORDER BY id) FROM t GROUP BY k",
        "SELECT k, first(s ORDER BY id DESC), last(i ORDER BY id) FROM t GROUP BY k",
        "SELECT k, string_agg(s), first(s), last(s) FROM (FROM t ORDER BY id) GROUP BY k",
    ):
        expected = DUCKDB.sql(sql).to_arrow_table()
        oracle.assert_same_rows(ctx.sql(sql).to_arrow(), expected, ordered=False)


@pytest.mark.parametrize("partial_reduce", ["on", "off"])
def test_blocks_of_states_merge_across_workers(partial_reduce, client):
    columns = {f"c{i}": [(row * i) % 7 or None for row in range(60)] for i in range(1, 41)}
    wide = {"t": pa.table({"k": [row % 5 for row in range(60)], **columns})}
    ctx = oracle.context(wide, client=client, partial_reduce=partial_reduce, **SPREAD)
    calls = "avg(@), stddev(@), median(@), count(DISTINCT @)".replace("@", "COLUMNS('^c')")
    sql = f"SELECT k, {calls} FROM t GROUP BY k"
    expected = oracle.connect(wide).sql(sql).to_arrow_table()
    oracle.assert_same_rows(ctx.sql(sql).to_arrow(), expected, ordered=False)


def test_keys_hash_alike_in_every_process(client):
    keys = [column.combine_chunks() for column in TABLES["t"].columns]

    def partitions():
        return [partition_numbers([key], 1000).tolist() for key in keys]

    assert list(client.run(partitions).values()) == [partitions()] * 2


def test_both_schedulers_count_the_same_shuffle(client):
    sql = "SELECT s, count(*) FROM t GROUP BY s"
    remote = oracle.context(TABLES, client=client, **SPREAD).sql(sql).analyze()
    local = oracle.context(TABLES, partitions_per_task=2, **SPREAD).sql(sql).analyze()
    assert remote.stages == local.stages
    assert remote.shuffle_rows > 0
    assert [each.rows for each in remote.operators] == [each.rows for each in local.operators]


def test_workers_read_their_own_files_and_only_their_share(client, tmp_path):
    path, rows = tmp_path / "t.parquet", 400_000
    pq.write_table(pa.table({"n": range(rows)}), path, row_group_size=rows // 8)
    options = {"target_partitions": 8, "partitions_per_task": 1, "min_partition_rows": 1}
    ctx = oracle.context({"t": path}, client=client, **options)

    def received(dask_worker):
        return sum(transfer["total"] for transfer in dask_worker.transfer_incoming_log)

    before = sum(client.run(received).values())
    analysis = ctx.sql("SELECT count(*) FROM (SELECT DISTINCT n FROM t)").analyze()
    assert analysis.shuffle_bytes == rows * 8
    assert 0 < sum(client.run(received).values()) - before < 0.9 * analysis.shuffle_bytes

    pq.write_table(pa.table({"n": [1]}), path)
    with pytest.raises(SourceError, match=r"t\.parquet: .*changed"):
        ctx.sql("SELECT sum(n) FROM t").to_arrow()


def test_workers_read_a_drifting_partitioned_folder(client, tmp_path):
    for day in range(6):
        (tmp_path / f"day={day}").mkdir()
        columns = {"x": [day + 0.5], "y": [1]} if day % 2 else {"x": [day]}
        pq.write_table(pa.table(columns), tmp_path / f"day={day}" / "part.parquet")
    ctx = oracle.context({"t": tmp_path}, client=client, **SPREAD)
    query = ctx.sql("SELECT sum(x), count(y), sum(day) FROM t WHERE day > 1 AND x < 5")
    assert oracle.rows_of(query.to_arrow()) == [(9.5, 1, 9)]
    (tmp_path / "day=4" / "part.parquet").unlink()
    with pytest.raises(SourceError, match=r"day=4/part\.parquet: No such file"):
        query.to_arrow()
    with pytest.raises(SourceError, match=r"day=4"):
        next(ctx.sql("SELECT * FROM t").to_batches())


def test_a_workers_error_is_our_own_and_leaves_nothing(client):
    ctx = oracle.context(TABLES, client=client, **SPREAD)
    with pytest.raises(ExecutionError, match="verflow") as raised:
        ctx.sql("SELECT k, sum(id + 9000000000000000000) FROM t GROUP BY k").to_arrow()
    assert_nothing_is_left(client)
    assert "cluster" not in str(raised.value)


def test_a_cancelled_query_stops_and_leaves_nothing(client):
    options = {**SPREAD, "partitions_per_task": 1}
    ctx = oracle.context({"t": Counting(range(10**15))}, client=client, **options)
    handler = signal.signal(signal.SIGALRM, signal.default_int_handler)
    signal.setitimer(signal.ITIMER_REAL, 1.0)
    try:
        with pytest.raises(KeyboardInterrupt):
            ctx.sql("SELECT n % 2, count(*) FROM t GROUP BY 1").to_arrow()
    finally:
        signal.signal(signal.SIGALRM, handler)
    assert_nothing_is_left(client)


def test_a_relative_path_means_the_callers_file(client, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pq.write_table(pa.table({"n": [1, 2, 3]}), "t.parquet")
    for source in ("t.parquet", ds.dataset("t.parquet"), ds.dataset(tmp_path / "t.parquet")):
        ctx = oracle.context({"t": source}, client=client)
        assert oracle.rows_of(ctx.sql("SELECT sum(n) FROM t").to_arrow()) == [(6,)]


def test_a_users_function_and_operator_run_on_the_workers(client):
    class Odd(Operator):
        def execute(self, batches):
            return (batch.filter(batch["n"].to_numpy() % 2 == 1) for batch in batches)

    ctx = oracle.context({"t": Counting(range(8))}, client=client, **SPREAD)
    ctx.register_function("pid", lambda n: [os.getpid()] * len(n), [pa.int64()], pa.int64())
    ctx.add_rule(lambda p: p if p.children else CustomExec(p, Odd()), physical=True, once=True)
    found = ctx.sql("SELECT sum(n) FROM t WHERE pid(n) <> $here", {"here": os.getpid()})
    assert oracle.rows_of(found.to_arrow()) == [(1 + 3 + 5 + 7,)]


def test_what_cannot_be_sent_is_refused(client):
    source = Counting(range(8), hook=(each for each in ()))
    with pytest.raises(SourceError, match="cannot be sent"):
        oracle.context({"t": source}, client=client).sql("SELECT n FROM t").to_arrow()


def test_the_command_joins_a_cluster(client, capfd):
    assert (
        main(["query", "SELECT 7 AS n", "--format", "csv", "--scheduler", client.scheduler.address])
        == 0
    )
    assert capfd.readouterr().out == "n\n7\n"


def test_a_killed_worker_loses_and_doubles_no_row(client, tmp_path):
    rows, marker = 80_000, tmp_path / "killed"

    def die_once(part):
        # By the last part, this worker holds the output of earlier tasks.
        if part.stop == rows and not marker.exists():
            marker.touch()
            os.kill(os.getpid(), signal.SIGKILL)

    options = {"target_partitions": 8, "partitions_per_task": 2, "min_partition_rows": 1}
    ctx = oracle.context({"t": Counting(range(rows), die_once)}, client=client, **options)
    found = ctx.sql("SELECT n % 100, count(*), sum(n) FROM t GROUP BY 1 ORDER BY 1").to_arrow()
    assert marker.exists()
    assert oracle.rows_of(found) == [(k, 800, sum(range(k, rows, 100))) for k in range(100)]
    client.wait_for_workers(2)


def test_a_worker_killed_between_stages_loses_and_doubles_no_row(client, tmp_path):
    rows, marker = 80_000, tmp_path / "killed"

    def die_once(part):
        if not marker.exists():
            marker.touch()
            os.kill(os.getpid(), signal.SIGKILL)

    # The small side has been shuffled, and the join planned again, when the large one is read.
    sources = {"t": Counting(range(rows), die_once), "u": Counting(range(rows))}
    ctx = oracle.context(sources, client=client, **SPREAD, broadcast_join_rows=100)
    query = ctx.sql(
        "SELECT count(*), sum(n) FROM t JOIN (SELECT n FROM u WHERE n % 999 = 0) USING (n)"
    )
    assert oracle.rows_of(query.to_arrow()) == [(81, sum(range(0, rows, 999)))]
    assert marker.exists()
    client.wait_for_workers(2)
    assert query.analyze().shuffle_rows == 81
    assert_nothing_is_left(client)


def test_tasks_spill_within_their_share(client):
    ctx = oracle.context(
        {"t": Counting(range(80_000))}, client=client, **SPREAD, memory_limit="2MB"
    )
    query = ctx.sql("FROM t ORDER BY n DESC")
    assert query.to_arrow()["n"].to_pylist() == list(reversed(range(80_000)))
    assert query.analyze().spilled_bytes


@pytest.mark.thorough
def test_a_shuffle_larger_than_memory_completes(tmp_path):
    rows, limit = 5_400_000, 520 * 2**20
    # Dask's default share suits workers of which the interpreter is not a third.
    spill_early = dask.config.set({"distributed.worker.memory.target": 0.15})
    with spill_early, two_workers(memory_limit=limit, local_directory=str(tmp_path)) as client:
        options = {"target_partitions": 32, "partitions_per_task": 1, "min_partition_rows": 1}
        ctx = oracle.context({"t": Counting(range(rows))}, client=client, **options)
        sql = "SELECT count(load), sum(r) FROM (SELECT load, rank() OVER (PARTITION BY n) r FROM t)"
        assert oracle.rows_of(ctx.sql(sql).to_arrow()) == [(rows, rows)]
    assert rows * 208 > 2 * limit
