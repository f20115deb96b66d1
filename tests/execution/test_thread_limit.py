"""Queries in a process that can start few threads, or none."""

import threading

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from dfschema import ExecutionError, SessionContext

SQL = "SELECT k, sum(t.n)::BIGINT AS n FROM t JOIN t u USING (k) GROUP BY k ORDER BY k"
TABLE = pa.table({"k": [0, 1] * 4, "n": range(8)})


@pytest.fixture
def allow_threads(monkeypatch):
    def allow(count):
        start, permits = threading.Thread.start, [None] * count

        def limited(thread):
            if not permits:
                raise RuntimeError("can't start new thread")
            permits.pop()
            start(thread)

        monkeypatch.setattr(threading.Thread, "start", limited)

    return allow


@pytest.mark.parametrize("per_task", [None, 2])
@pytest.mark.parametrize("count", [1, 2, 3])
def test_a_query_makes_do_with_the_threads_that_start(allow_threads, count, per_task):
    ctx = SessionContext(target_partitions=4, min_partition_rows=1, partitions_per_task=per_task)
    ctx.register("t", TABLE)
    allow_threads(count)
    assert ctx.sql(SQL).to_arrow().to_pydict() == {"k": [0, 1], "n": [48, 64]}


def test_without_any_thread_a_folder_registers_and_a_query_says_why_not(allow_threads, tmp_path):
    for name in "abc":
        pq.write_table(TABLE, tmp_path / f"{name}.parquet")
    ctx = SessionContext()
    allow_threads(0)
    ctx.register("t", str(tmp_path))
    with pytest.raises(ExecutionError, match="cannot start a thread"):
        ctx.sql(SQL).to_arrow()
