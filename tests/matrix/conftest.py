import numpy as np
import pyarrow as pa
import pytest

from tests.support import oracle, settings

LAYOUTS = [*settings.VARIED[:2], settings.VARIED[3]]


def mixed_table(rows=40, width=24, seed=3):
    """Small numbers of three types that alternate, with ties and NULLs, and a row of only NULLs."""
    random, columns = np.random.default_rng(seed), {}
    for number in range(width):
        type = (pa.float64(), pa.int64(), pa.int16())[number % 3]
        nulls = (random.random(rows) < 0.2) | (np.arange(rows) == 5)
        columns[f"f{number}"] = pa.array(random.integers(-4, 9, rows), mask=nulls).cast(type)
    keys = {"id": np.arange(rows), "g": random.integers(0, 3, rows)}
    return pa.table(keys | {"name": [f"r{i}" for i in range(rows)]} | columns)


@pytest.fixture(scope="session")
def table():
    return mixed_table()


@pytest.fixture(scope="session")
def duckdb(table):
    return oracle.connect({"t": table})


@pytest.fixture(params=LAYOUTS, ids=["one", "three", "tasks"])
def ctx(request, table):
    return oracle.context({"t": table}, **request.param)
