"""Random wide queries against DuckDB, over lengths around those of vectors, pieces and strips."""

import duckdb
import numpy as np
import pyarrow as pa
import pytest

from dfschema import SessionContext
from dfschema.execution.operators import strips

VALUES = ["#", "# * 2 - id", "abs(# - 4)", "nullif(#, 3)", "CASE WHEN # > 5 THEN # ELSE -id END"]
AGGREGATES = ["sum", "avg", "min", "max", "count", "stddev", "median"]
QUERIES = [
    "SELECT {value} FROM t WHERE id % 3 > 0 ORDER BY id DESC",
    "SELECT {aggregate}({value}) FROM t",
    "SELECT count(DISTINCT {value}) FROM t GROUP BY id % 2 ORDER BY id % 2",
    "SELECT {aggregate}({value}) FROM t GROUP BY id % 5 ORDER BY id % 5",
    "SELECT # - {aggregate}({value}) OVER () FROM t ORDER BY id",
    "SELECT {aggregate}({value}) OVER (ORDER BY id ROWS 9 PRECEDING) FROM t ORDER BY id",
    "SELECT list_sum([*#]), greatest(*#) FROM t ORDER BY id",
]


def check(seed, monkeypatch):
    rng = np.random.default_rng(seed)
    rows = int(rng.choice([16, 64, 512, 1_024]) + rng.integers(-1, 2))
    width, dtype = int(rng.choice([2, 31, 33, 66])), rng.choice(["f4", "f8", "i2", "i8"])
    for name in "STRIP_CELLS", "VIEW_CELLS":
        monkeypatch.setattr(strips, name, rows * int(rng.choice([1, 7, 64])) + rng.integers(-1, 2))
    values = rng.integers(0, 10, (rows + 3, width + 1)).astype(dtype)
    if dtype.startswith("f"):
        values[rng.random(values.shape) < rng.choice([0, 0.02, 0.7])] = np.nan
    values[:, 0] = np.arange(rows + 3)
    names = ["id", *(f"c{i}" for i in range(width))]
    table = pa.table([pa.array(each, from_pandas=True) for each in values.T], names)[3:]
    ctx = SessionContext(target_partitions=int(rng.choice([1, 1, 3])), min_partition_rows=1)
    if order := rng.choice(["", "C", "F"]):
        ctx.register("t", np.array(values, order=order)[3:], columns=names, nan_as_null=True)
    else:
        ctx.register("t", table)
    sql = rng.choice(QUERIES).format(value=rng.choice(VALUES), aggregate=rng.choice(AGGREGATES))
    sql = sql.replace("#", "COLUMNS('^c')")
    expected = duckdb.connect().register("t", table).sql(sql).to_arrow_table()
    columns = [each.cast(pa.float64(), safe=False).to_numpy() for each in expected.columns]
    found = np.asarray(ctx.sql(sql), float)
    np.testing.assert_allclose(found.T, columns, rtol=1e-6, atol=1e-9, err_msg=sql)


@pytest.mark.parametrize("seed", range(40))
def test_a_few(seed, monkeypatch):
    check(seed, monkeypatch)


@pytest.mark.thorough
@pytest.mark.parametrize("seed", range(40, 600))
def test_many(seed, monkeypatch):
    check(seed, monkeypatch)
