"""TRANSPOSE, corr_matrix and covar_matrix, against pandas and numpy."""

from datetime import date
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from dfschema import ExecutionError, PlanError, UnsupportedError
from tests.support import oracle

NUMBERS = "(SELECT COLUMNS('^f') FROM t)"


def test_transpose_keeps_order_and_nulls(ctx, table):
    query = ctx.sql(
        "TRANSPOSE (SELECT * EXCLUDE (id, g) FROM t ORDER BY id DESC) ON name INTO NAME f"
    )
    expected = table.to_pandas().set_index("name").filter(regex="^f")[::-1].T.astype(float)
    found = query.to_pandas().set_index("f")
    pd.testing.assert_frame_equal(
        found, expected, check_names=False, check_index_type=False, check_column_type=False
    )
    some = query.sql("SELECT r3, r30 FROM self").to_numpy()
    np.testing.assert_array_equal(some, expected[["r3", "r30"]])
    assert query.sql("SELECT count(*) FROM self").to_numpy() == [[24]]
    assert {each.name for each in query.lineage().direct("r3")} == set(expected.index)


@pytest.mark.parametrize(
    "values",
    [
        pa.array([1, None, 3], pa.int8()),
        pa.array([1.5, None, 3], pa.float32()),
        pa.array([True, None, False]),
        pa.array(["a", None, ""]),
        pa.array([date(2020, 1, 1), None, date(1, 1, 1)]),
        pa.array([Decimal("1.5"), None, Decimal("-2.5")]),
        pa.array([[1], None, []]),
    ],
    ids=lambda each: str(each.type),
)
def test_transpose_of_each_type(values):
    grid = np.random.default_rng(1).integers(0, 3, (70, 131))
    columns = {f"c{i}": values.take(each) for i, each in enumerate(grid)}
    ctx = oracle.context({"t": pa.table({"k": range(131)} | columns).slice(3)})
    found = oracle.rows_of(ctx.sql("TRANSPOSE t ON k").to_arrow())
    assert found == [(name, *each[3:].to_pylist()) for name, each in columns.items()]


def test_under_a_memory_limit():
    matrix = np.random.default_rng(2).normal(size=(1500, 700))
    frame = pd.DataFrame(matrix).add_prefix("c").assign(k=range(1500))
    ctx = oracle.context({"t": frame}, memory_limit="4MB")
    turned = ctx.sql("SELECT * EXCLUDE (name) FROM (TRANSPOSE t ON k)")
    np.testing.assert_array_equal(turned.to_numpy(), matrix.T)
    assert "spilled" in turned.analyze().explain()
    pairs = ctx.sql("SELECT * EXCLUDE (name) FROM corr_matrix((SELECT * EXCLUDE (k) FROM t))")
    np.testing.assert_allclose(pairs.to_numpy(), np.corrcoef(matrix.T), atol=1e-12)


@pytest.mark.parametrize(
    ("sql", "message"),
    [
        ("TRANSPOSE (SELECT g, f0 FROM t) ON g", "more than one row named"),
        ("TRANSPOSE (SELECT nullif(id, 2) id, f0 FROM t) ON id", "row 3, whose key is NULL"),
        ("TRANSPOSE (SELECT name, f0 FROM t) ON name INTO NAME r1", "INTO NAME"),
        ("TRANSPOSE t ON id", 'cannot put "name" of type VARCHAR'),
        ("TRANSPOSE (SELECT i, 1 FROM range(100001) r(i)) ON i", "more than 100,000 columns"),
        ("FROM corr_matrix(t)", 'for column "name"'),
        ("FROM corr_matrix(1)", "takes a table"),
    ],
)
def test_errors(ctx, sql, message):
    with pytest.raises(PlanError, match=message):
        ctx.sql(sql)


def test_transpose_notices_other_rows_than_it_planned_for(ctx):
    query = ctx.sql("TRANSPOSE (SELECT i, 1 FROM range(400) r(i) WHERE random() < 0.5) ON i")
    with pytest.raises(ExecutionError, match="no longer finds"):
        query.to_arrow()


def test_transpose_is_still_a_name(ctx):
    sql = "WITH transpose AS (SELECT 1 transpose) FROM (transpose a JOIN t ON (transpose) = 1)"
    assert ctx.sql(sql).to_arrow().num_rows == 40


@pytest.mark.parametrize(("function", "method"), [("corr_matrix", "corr"), ("covar_matrix", "cov")])
def test_pairs_of_complete_rows(ctx, table, function, method):
    expected = getattr(table.to_pandas().filter(regex="^f"), method)()
    query = ctx.sql(f"FROM {function}({NUMBERS})")
    found = query.to_pandas()
    assert list(found.pop("name")) == list(found) == list(expected)
    np.testing.assert_allclose(found, expected, atol=1e-12)
    some = query.sql("SELECT f7, f2 FROM self").to_numpy()
    np.testing.assert_allclose(some, expected[["f7", "f2"]], atol=1e-12)
    assert not ctx.check(f"SELECT name, f1 FROM {function}({NUMBERS})")
    with pytest.raises(UnsupportedError):
        query.to_sql()


@pytest.mark.parametrize("batch", [7, 100_000])
@pytest.mark.parametrize("function", ["corr", "covar"])
def test_hard_columns_give_what_the_aggregate_does(function, batch):
    random, rows = np.random.default_rng(4), 70_000
    noise, is_odd = random.normal(size=(3, rows)), np.arange(rows) % 2 == 1
    columns = {
        "far": noise[0] + 1e9,
        "split": noise[0] + noise[1] + 1e9 * is_odd,
        "half": pa.array(noise[1], mask=is_odd),
        "constant": np.full(rows, 0.1),
        "constant_there": np.where(is_odd, noise[2], 0.1),
        "infinite": np.where(np.arange(rows) == 1, np.inf, noise[2]),
        "lone": pa.array(noise[2], mask=np.arange(rows) != 4),
        "empty": pa.nulls(rows, pa.float64()),
    }
    table = pa.Table.from_batches(pa.table(columns).to_batches(batch * 1000))
    ctx, name = oracle.context({"t": table}), {"covar": "covar_samp"}.get(function, function)
    found = ctx.sql(f"SELECT * EXCLUDE (name) FROM {function}_matrix(t)").to_arrow()
    expected = pa.concat_tables(
        ctx.sql(f"SELECT {name}({each}, COLUMNS(*)) FROM t").to_arrow() for each in columns
    )
    assert [each.is_null() for each in found.columns] == [e.is_null() for e in expected.columns]
    np.testing.assert_allclose(found.to_pandas(), expected.to_pandas(), rtol=1e-5, atol=1e-7)
    if function == "corr":
        exact = np.corrcoef((noise[0] + noise[1])[::2], noise[1][::2])[0, 1]
        assert found["half"][1].as_py() == pytest.approx(exact, rel=1e-12)
