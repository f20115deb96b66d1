"""Smoothing, filling and running aggregates, against pandas and DuckDB."""

import math

import numpy as np
import pyarrow as pa
import pytest

from dfschema import PlanError, UnsupportedError
from tests.support import oracle


@pytest.mark.parametrize("alpha", [0.06, 0.5, 1])
def test_ewm_avg(ctx, table, alpha):
    frame = table.to_pandas()
    groups = frame.filter(regex="^f").groupby(frame.g)
    expected = groups.transform(lambda each: each.ewm(alpha=alpha).mean())
    query = ctx.sql(
        f"SELECT ewm_avg(COLUMNS('^f'), {alpha}) OVER (PARTITION BY g ORDER BY id) FROM t"
    )
    np.testing.assert_allclose(query.to_numpy(), expected, atol=1e-12)
    with pytest.raises(UnsupportedError, match="ewm_avg"):
        query.to_sql()


FRAMES = ["", "ROWS 4 PRECEDING", "ROWS BETWEEN 3 PRECEDING AND UNBOUNDED FOLLOWING"]
RUNNING = [
    *(f"{name}(f0)" for name in ("product", "fsum", "favg", "kurtosis", "entropy", "mad")),
    *(f"{name}(f1)" for name in ("bit_and", "bit_or", "bit_xor")),
    "mad(f1::DECIMAL(6, 2))",
    "max(f1, 3)",
    "arg_min(name, f2 * 100 + id, 2)",
    "rank(ORDER BY f0)",
    "cume_dist(ORDER BY f0 DESC)",
    "percent_rank(ORDER BY f0)",
    "row_number(ORDER BY f0, id)",
    "ntile(3 ORDER BY f0, id)",
    "first_value(f1 ORDER BY f0, id)",
    "last_value(f1 ORDER BY f0, id IGNORE NULLS)",
    "nth_value(f1, 2 ORDER BY f0, id)",
]


@pytest.mark.parametrize("frame", FRAMES)
def test_frames_that_are_not_listed(ctx, duckdb, frame):
    items = ", ".join(f"{each} OVER w" for each in RUNNING)
    sql = f"SELECT {items} FROM t WINDOW w AS (PARTITION BY g ORDER BY id {frame}) ORDER BY id"
    oracle.assert_same_rows(ctx.sql(sql).to_arrow(), duckdb.sql(sql).fetchall(), ordered=True)


@pytest.mark.parametrize("before", [3, 99])
def test_the_most_frequent_is_the_first_of_a_tie(ctx, table, before):
    values, expected = table["f1"].to_pylist(), []
    for row in range(len(values)):
        frame = [each for each in values[max(row - before, 0) : row + 1] if each is not None]
        top = sorted(dict.fromkeys(frame), key=frame.count, reverse=True)
        expected.append((next(iter(top), None), top[:2] or None, len(top)))
    query = ctx.sql(
        "SELECT mode(f1) OVER w, approx_top_k(f1, 2) OVER w, approx_count_distinct(f1) OVER w "
        f"FROM t WINDOW w AS (ORDER BY id ROWS {before} PRECEDING) ORDER BY id"
    )
    assert oracle.rows_of(query.to_arrow()) == expected


@pytest.mark.parametrize(
    "key", ["id * id", "DATE '2020-01-01' + id::INT DESC", "nullif(id, 7) / 2"]
)
@pytest.mark.parametrize(
    "value",
    ["COLUMNS('^f[036]$')", "f3::FLOAT::DOUBLE", "CASE WHEN id = 9 THEN 'inf' ELSE f0 END"],
)
def test_fill(ctx, duckdb, value, key):
    sql = f"SELECT fill({value}) OVER (PARTITION BY g ORDER BY {key}) FROM t ORDER BY id"
    oracle.assert_same_rows(ctx.sql(sql).to_arrow(), duckdb.sql(sql).fetchall(), ordered=True)


@pytest.mark.parametrize("value", ["v", "-v::TINYINT", "v::DECIMAL(3, 1)", "DATE '2020-01-01' + v"])
def test_fill_of_exact_types(ctx, duckdb, value):
    rows = "(0, NULL), (1, NULL), (2, 1), (3, NULL), (4, NULL), (5, 3), (6, NULL), (7000, NULL)"
    sql = f"SELECT fill({value}) OVER (ORDER BY k) FROM (VALUES {rows}) q(k, v) ORDER BY k"
    assert oracle.rows_of(ctx.sql(sql).to_arrow()) == duckdb.sql(sql).fetchall()


def test_fill_keeps_the_digits_of_large_integers():
    table = pa.table({"k": [2**62, 2**62 + 1, 2**62 + 2], "v": [2**62 + 1, None, 2**62 + 5]})
    query = oracle.context({"t": table}).sql("SELECT fill(v) OVER (ORDER BY k) FROM t")
    assert query.to_arrow()[0][1].as_py() == 2**62 + 3


@pytest.mark.parametrize(
    ("item", "message"),
    [
        ("ewm_avg(f0, 0) OVER ()", "above 0 and at most 1"),
        ("ewm_avg(f0, f1) OVER ()", "must be a constant"),
        ("ewm_avg(f0, 0.5) OVER (ORDER BY id ROWS 3 PRECEDING)", "no other frame"),
        ("fill(f0) OVER ()", "one ORDER BY key"),
        ("fill(f0) OVER (ORDER BY name)", "one ORDER BY key"),
        ("fill(name) OVER (ORDER BY id)", "does not take"),
    ],
)
def test_errors(ctx, item, message):
    with pytest.raises(PlanError, match=message):
        ctx.sql(f"SELECT {item} FROM t")


def test_small_logarithms_and_clamp():
    values = [1e-20, -3e-5, 0.5, 40.0, math.nan, None]
    tables = {"t": pa.table({"x": values})}
    query = oracle.context(tables).sql("SELECT log1p(x), expm1(x), clamp(x, 0, 1) FROM t")
    x = np.array(values, float)
    expected = np.stack([np.log1p(x), np.expm1(x), np.clip(x, 0, 1)], axis=1)
    np.testing.assert_allclose(query.to_numpy(), expected, rtol=1e-15)
    assert [each.null_count for each in query.to_arrow().columns] == [1, 1, 1]
    written = oracle.connect(tables).sql(query.to_sql()).df()
    np.testing.assert_allclose(written, expected, rtol=1e-11)
