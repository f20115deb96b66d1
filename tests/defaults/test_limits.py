"""Memory, signals, forks and crashes."""

import os
import signal
import subprocess
import sys
import textwrap

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from dfschema import SessionContext

MB = 1_000_000


linux = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc, forks or sends signals")


def child(code: str, cwd=None) -> subprocess.CompletedProcess:
    command = [sys.executable, "-c", textwrap.dedent(code)]
    return subprocess.run(command, capture_output=True, text=True, cwd=cwd, timeout=110)


def growth(setup: str, work: str, cwd=None) -> int:
    """The bytes by which `work` raises the peak resident size of a new process."""
    done = child(
        f"""
        import numpy as np, pyarrow as pa
        from dfschema import SessionContext
        def peak():
            return int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0]) * 1024
        {setup}
        ctx.sql("SELECT count(*) FROM range(9)").to_arrow()
        before = peak()
        {work}
        print(peak() - before)
        """,
        cwd,
    )
    assert done.returncode == 0, done.stderr
    return int(done.stdout)


@linux
@pytest.mark.parametrize("test", ["x IN $ids", "x = ANY($ids)", "list_contains($ids, x)"])
def test_membership_in_a_list_parameter_does_not_cost_rows_times_elements(test):
    grown = growth(
        "ctx = SessionContext(memory_limit='200MB'); ctx.register('t', {'x': np.arange(5_000)})",
        f"ctx.sql('FROM t WHERE {test}', {{'ids': list(range(1_000))}}).to_arrow()",
    )
    assert grown < 100 * MB  # The table has 40 kB and the list 8 kB.


@pytest.fixture(scope="module")
def wide_file(tmp_path_factory):
    """1,000 columns by 40,000 rows: 320 MB decoded, in row groups of 16 MB."""
    path = tmp_path_factory.mktemp("wide") / "t.parquet"
    values = pa.array(np.arange(2_000) % 7.0)
    table = pa.table([values] * 1_000, names=[f"c{i}" for i in range(1_000)])
    with pq.ParquetWriter(path, table.schema) as writer:
        for _ in range(20):
            writer.write_table(table)
    return path


@linux
@pytest.mark.parametrize(
    "sql", ["SELECT avg(COLUMNS(*)) FROM t", "SELECT c0, sum(COLUMNS(*)) FROM t GROUP BY c0"]
)
@pytest.mark.thorough
def test_a_wide_aggregate_keeps_to_the_memory_limit(wide_file, sql):
    grown = growth(
        "ctx = SessionContext(memory_limit='150MB', target_partitions=1); "
        "ctx.register('t', 't.parquet')",
        f"ctx.sql({sql!r}).to_arrow()",
        wide_file.parent,
    )
    assert grown < 200 * MB


@pytest.mark.parametrize(
    "sql",
    [
        "FROM t, range(5000)",
        "FROM range(50000) r(i) JOIN (SELECT row_number() OVER () - 1 k, * FROM t) ON i % 10 = k",
    ],
    ids=["cross", "lookup"],
)
def test_a_wide_join_gives_batches_within_the_memory_limit(sql):
    ctx = SessionContext(memory_limit="100MB", target_partitions=1)
    ctx.register("t", np.ones((10, 1_000)))
    largest = max(batch.num_rows for batch in ctx.sql(sql).to_batches()) * 1_000 * 8
    assert largest <= 100 * MB


@pytest.mark.parametrize("call", ["first_value({})", "last_value({})", "nth_value({}, 1)"])
@pytest.mark.parametrize("written_out", [False, True])
def test_value_windows_with_exclude_run_on_many_columns(call, written_out):
    ctx = SessionContext()
    ctx.register("t", {"id": [1, 2], **{f"c{i}": [10, 20] for i in range(8)}})
    over = " OVER (ORDER BY id ROWS BETWEEN 1 PRECEDING AND 1 FOLLOWING EXCLUDE CURRENT ROW)"
    operands = [f"c{i}" for i in range(8)] if written_out else ["COLUMNS('^c')"]
    items = ", ".join(call.format(each) + over for each in operands)
    assert ctx.sql(f"SELECT {items} FROM t ORDER BY id").to_numpy().tolist() == [[20] * 8, [10] * 8]


@pytest.mark.parametrize(
    "item",
    [
        "median(COLUMNS('^c'))",
        "count(DISTINCT COLUMNS('^c'))",
        "sum(COLUMNS('^c')) OVER (ORDER BY c0)",
    ],
)
def test_column_by_column_work_is_not_refused_for_the_width(item):
    ctx = SessionContext(memory_limit="20MB", target_partitions=2, min_partition_rows=1)
    ctx.register(
        "t", np.random.default_rng(0).random((10_000, 300)), columns=[f"c{i}" for i in range(300)]
    )
    assert ctx.sql(f"SELECT {item} FROM t").analyze().rows


@linux
@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_a_killed_write_leaves_no_file(tmp_path, number):
    done = child(
        f"""
        import os, pyarrow as pa
        from dfschema import SessionContext
        class Dies:
            schema = pa.schema({{"x": pa.int64()}})
            def scan(self, request):
                yield from [pa.record_batch({{"x": range(100_000)}})] * 30
                os.kill(os.getpid(), {int(number)})
        ctx = SessionContext()
        ctx.register("t", Dies())
        ctx.sql("FROM t").write("out.parquet")
        """,
        tmp_path,
    )
    assert done.returncode == -number
    assert os.listdir(tmp_path) == []


@linux
def test_an_iterator_that_crosses_a_fork_raises_or_works():
    done = child(
        """
        import os, signal
        from dfschema import DFSchemaError, SessionContext
        batches = SessionContext().sql("FROM range(10000000000)").to_batches()
        next(batches)
        if not (pid := os.fork()):
            signal.alarm(10)  # A guard against the hang.
            try:
                next(batches)
            except DFSchemaError:
                pass
            os._exit(0)
        print(os.waitpid(pid, 0)[1])
        """
    )
    assert done.stdout.strip() == "0"


@pytest.mark.thorough
def test_changing_a_registered_array_during_a_query_does_not_crash():
    done = child(
        """
        import threading, numpy as np
        from dfschema import DFSchemaError, SessionContext
        a = np.arange(2_000_000)
        ctx = SessionContext()
        ctx.register("t", {"a": a})
        def write():
            while True:
                a[::1000] = np.random.randint(0, 2**40, 2000)
                a[::1000] = 5
        threading.Thread(target=write, daemon=True).start()
        for _ in range(10):
            try:
                ctx.sql("SELECT count(*) FROM (SELECT a, count(*) FROM t GROUP BY a)").to_arrow()
                ctx.sql("SELECT count(*) FROM t AS x JOIN t AS y USING (a)").to_arrow()
            except DFSchemaError:
                pass
        """
    )
    assert done.returncode == 0
