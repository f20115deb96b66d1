"""Wide tables under a limit that a few of their columns fit, beside numpy and pandas."""

import signal
import threading
import time

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from dfschema import SessionContext, memory_limits

ROWS, WIDTH = 6_000, 200
VALUES = np.random.default_rng(0).integers(0, 1_000, (ROWS, WIDTH)).astype(float)
FRAME = pd.DataFrame(VALUES).add_prefix("c").assign(id=range(ROWS), g=np.arange(ROWS) % 2)
C = FRAME.filter(regex="^c")
JOBS = {
    "SELECT {} FROM t": C,
    "SELECT {} * 2 FROM t WHERE id % 3 = 0": C[::3] * 2,
    "SELECT {} FROM t ORDER BY id DESC": C[::-1],
    "SELECT {} FROM t ORDER BY id DESC LIMIT 9": C[::-1][:9],
    "SELECT avg({}) FROM t WHERE g = 1": C[1::2].mean().to_frame().T,
    "SELECT sum({}) FROM t GROUP BY id // 2 ORDER BY id // 2": C.groupby(FRAME.id // 2).sum(),
    "SELECT median({}) FROM t": C.median().to_frame().T,
    "SELECT median({}) FROM t GROUP BY g ORDER BY g": C.groupby(FRAME.g).median(),
    "SELECT count(DISTINCT {}) FROM t": C.nunique().to_frame().T,
    "SELECT sum({}) OVER (ORDER BY id) FROM t ORDER BY id": C.cumsum(),
    "SELECT {0} - median({0}) OVER () FROM t ORDER BY id": C - C.median(),
    "SELECT {} FROM range(9000) r(i) JOIN t ON i // 2 = id ORDER BY i": C.loc[np.arange(9000) // 2],
}


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    path = tmp_path_factory.mktemp("wide") / "t.parquet"
    pq.write_table(pa.table(FRAME), path)
    return path


@pytest.mark.parametrize("sql", JOBS)
@pytest.mark.parametrize("partitions", [1, 2])
def test_the_rows_are_right_and_no_batch_is_large(path, sql, partitions):
    ctx = SessionContext(memory_limit="8MB", target_partitions=partitions, min_partition_rows=1)
    ctx.register("t", path if partitions == 1 else FRAME)
    batches = list(ctx.sql(sql.format("COLUMNS('^c')")).to_batches())
    assert max(map(len, batches)) * WIDTH * 8 <= 1 << 20
    found = np.vstack([np.column_stack(each.columns) for each in batches])
    np.testing.assert_allclose(found, JOBS[sql])


def test_ctrl_c_ends_a_projection_between_its_kernels(request):
    # A process that a shell started in the background ignores the signal.
    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, earlier))
    calls, main = [], threading.get_ident()

    def interrupt(values):
        if not calls:
            signal.pthread_kill(main, signal.SIGINT)
        calls.append(time.sleep(0.01))
        return values

    ctx = SessionContext()
    ctx.register_function("f", interrupt, [pa.int64()], pa.int64())
    items = ", ".join(f"f(range + {i})" for i in range(500))
    with pytest.raises(KeyboardInterrupt):
        ctx.sql(f"SELECT {items} FROM range(2)").to_arrow()
    assert len(calls) < 500


def test_the_limits_of_a_cgroup_and_of_those_above_it(tmp_path, monkeypatch):
    (tmp_path / "a/b").mkdir(parents=True)
    files = {"own": "0::/a/b", "a/memory.high": "1000", "a/b/memory.max": "max"}
    for name, text in (files | {"a/cpu.max": "max 100", "a/b/cpu.max": "50 100"}).items():
        (tmp_path / name).write_text(text + "\n")
    monkeypatch.setattr(memory_limits, "_OWN_CGROUPS", tmp_path / "own")
    monkeypatch.setattr(memory_limits, "_CGROUP_ROOT", tmp_path)
    assert memory_limits.default_memory_limit.__wrapped__() == 800
    assert memory_limits._cpu_quotas.__wrapped__() == [1]
