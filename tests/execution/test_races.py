"""Queries under threads that are switched as often as Python can."""

import sys

import numpy as np
import pyarrow as pa
import pytest

from dfschema import SessionContext


@pytest.fixture(autouse=True)
def frequent_switches():
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    yield
    sys.setswitchinterval(interval)


@pytest.mark.thorough
def test_partitions_that_share_a_hash_table_lose_no_row():
    keys = np.arange(150_000) * 997
    ctx = SessionContext(target_partitions=4, min_partition_rows=1)
    ctx.register("probe", pa.table({"k": keys}))
    ctx.register("build", pa.table({"k": keys[::100]}))
    query = ctx.sql("SELECT count(*) AS n FROM probe JOIN build USING (k)")
    assert {query.to_arrow()["n"][0].as_py() for _ in range(1_000)} == {1_500}
