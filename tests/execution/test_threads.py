"""Streaming, failure and interruption."""

import signal
import subprocess
import sys
import threading
from pathlib import Path

import pyarrow as pa
import pytest

from dfschema import ExecutionError, SourceError
from tests.support import oracle

BATCH = pa.record_batch({"n": pa.array(range(50_000))})


class Endless:
    """Two partitions that never end. The last one calls `trouble` on its second batch."""

    schema = BATCH.schema

    def __init__(self, trouble=lambda: None, is_last=False):
        self.trouble, self.is_last = trouble, is_last

    def split(self, count):
        return [Endless(self.trouble, part == 1) for part in range(2)]

    def scan(self, request):
        yield BATCH.select(request.columns)
        if self.is_last:
            self.trouble()
        while True:
            yield BATCH.select(request.columns)


def session(trouble=lambda: None):
    return oracle.context({"t": Endless(trouble)}, target_partitions=2)


def assert_idle_and_usable(ctx):
    assert not [thread for thread in threading.enumerate() if thread.name == "dfschema"]
    assert ctx.sql("SELECT n FROM t WHERE n > 0 LIMIT 2").to_arrow().to_pydict() == {"n": [1, 2]}


@pytest.fixture(autouse=True)
def two_threads(monkeypatch):
    monkeypatch.setattr("dfschema.execution.schedulers.run.available_cores", lambda: 2)


BLOCKING = [
    "SELECT count(*) FROM t",
    "SELECT n, count(*) FROM t GROUP BY n",
    "FROM t ORDER BY n LIMIT 1",
]


@pytest.mark.parametrize("sql", BLOCKING)
def test_a_failure_stops_the_other_partitions(sql):
    def fail():
        raise OSError("disk on fire")

    ctx = session(fail)
    with pytest.raises(SourceError, match="disk on fire"):
        ctx.sql(sql).to_arrow()
    ctx.register("t", Endless())
    assert_idle_and_usable(ctx)


@pytest.mark.parametrize("sql", BLOCKING)
def test_an_interrupt_stops_every_partition(sql):
    ctx = session(lambda: signal.pthread_kill(threading.main_thread().ident, signal.SIGINT))
    # A test runner's workers may have been started with the signal ignored.
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            ctx.sql(sql).to_arrow()
    finally:
        signal.signal(signal.SIGINT, handler)
    ctx.register("t", Endless())
    assert_idle_and_usable(ctx)


def test_an_error_in_one_partition_is_our_own():
    ctx = session()
    with pytest.raises(ExecutionError, match="TINYINT"):
        ctx.sql("SELECT n::TINYINT, count(*) FROM t GROUP BY 1").to_arrow()
    assert_idle_and_usable(ctx)


def test_batches_stream_until_they_are_dropped():
    ctx = session()
    batches = ctx.sql("SELECT t.n FROM t SEMI JOIN (SELECT 7 AS m) ON n > m").to_batches()
    assert next(batches).column(0)[0].as_py() == 8
    del batches
    assert_idle_and_usable(ctx)


def test_a_result_that_is_never_finished_lets_the_process_exit():
    program = (
        "from tests.execution.test_threads import session\n"
        "batches = session().sql('SELECT n + 1 FROM t').to_batches()\n"
        "print(next(batches).num_rows)"
    )
    done = subprocess.run(
        [sys.executable, "-c", program],
        capture_output=True,
        timeout=60,
        cwd=Path(__file__).parents[2],
    )
    assert (done.returncode, done.stdout, done.stderr) == (0, b"50000\n", b"")


def test_a_deep_plan_runs():
    steps = ", ".join(
        f"s{i + 1} AS (SELECT n + 1 AS n FROM s{i} WHERE n >= 0 GROUP BY n)" for i in range(300)
    )
    ctx = oracle.context(
        {"s0": pa.table({"n": [0, 1, 1]})}, target_partitions=2, min_partition_rows=1
    )
    found = ctx.sql(f"WITH {steps} SELECT * FROM s300 ORDER BY n").to_arrow()
    assert found.to_pydict() == {"n": [300, 301]}
