"""Infinite dates and timestamps against DuckDB, in columns and as constants."""

import re

import duckdb
import pyarrow as pa
import pytest

from dfschema import SessionContext
from dfschema.errors import ExecutionError
from tests.expr.oracle import connection

TYPES = ["DATE", "TIMESTAMP", "TIMESTAMPTZ", "TIMESTAMP_S", "TIMESTAMP_MS", "TIMESTAMP_NS"]
TEXTS = ["'infinity'", "'-INF'", "'epoch'", "'2024-02-29'", "NULL"]
PARTS = "year quarter month day week isodow dayofyear century era hour second epoch julian yearweek"
EXPRESSIONS = [
    *(f"{part}(x)" for part in PARTS.split()),
    *(f"{name}(x)" for name in ("epoch_us", "epoch_ns", "nanosecond", "last_day")),
    *(f"{name}(x)" for name in ("dayname", "monthname", "isinf", "isfinite")),
    "epoch_ms(x::TIMESTAMP)",
    *("x", "x::DATE", "x::TIMESTAMP", "x::TIMESTAMP::TIMESTAMPTZ", "x::TIMESTAMP::TIMESTAMP_NS"),
    *("x::TIMESTAMP::TIMESTAMP_S", "TRY_CAST(x::TIMESTAMP AS TIME)", "EXTRACT(YEAR FROM x)"),
    *("x + INTERVAL 1 MONTH", "INTERVAL 1 HOUR + x", "x - INTERVAL 1 DAY", "x + NULL::INTERVAL"),
    *("x::DATE + 1", "x::DATE - 1", "x::DATE + TIME '01:00'", "x::DATE - DATE '2020-01-01'"),
    *("date_trunc('month', x)", "date_trunc('second', x)", "strftime(x, '%Y/%m')"),
    *("date_diff('day', x::TIMESTAMP, DATE '2020-01-01')", "date_sub('year', x, x)"),
    *("age(x::TIMESTAMP, TIMESTAMP '2020-01-01')", "timezone('Asia/Tokyo', x)"),
    *("x = DATE 'infinity'", "x < TIMESTAMP 'infinity'", "x > '-infinity'", "x::DATE = x"),
    *("x > DATE '2100-01-01'", "x IN (DATE 'infinity', TIMESTAMP '-infinity')"),
    *("x < DATE 'infinity' - INTERVAL 1 DAY", "greatest(x, DATE '2020-01-01')"),
    *("strptime(x::DATE::VARCHAR, '%Y-%m-%d')", "strptime('epoch', '%Y')"),
]
SELECT = "SELECT " + ", ".join(f"({each})::VARCHAR" for each in EXPRESSIONS)


def assert_same(sql, table):
    ctx = SessionContext()
    ctx.register("t", table)
    connection().register("t", table)
    results = ctx.sql(sql).to_arrow(), connection().sql(sql).to_arrow_table()
    ours, theirs = (
        {name: column.to_pylist() for name, column in zip(EXPRESSIONS, each.columns, strict=True)}
        for each in results
    )
    assert ours == theirs


@pytest.mark.parametrize("type", TYPES)
def test_columns(type):
    values = ", ".join(f"({each}::{type})" for each in TEXTS)
    table = connection().sql(f"FROM (VALUES {values}) v(x)").to_arrow_table()
    assert_same(f"{SELECT} FROM t", table)


@pytest.mark.parametrize("type", ["DATE", "TIMESTAMPTZ"])
def test_constants(type):
    select = re.sub(r"\bx\b", f"('-infinity'::{type})", SELECT)
    assert_same(f"{select} FROM t", pa.table({"n": [1, 2]}))


def test_an_infinite_constant_beside_a_column():
    sql = "SELECT (DATE 'infinity' + n)::VARCHAR AS d FROM (VALUES (1), (NULL)) t(n)"
    assert SessionContext().sql(sql).to_arrow().to_pydict() == {"d": ["infinity", None]}


@pytest.mark.parametrize(
    "value",
    [
        "DATE '5881580-07-11'",
        "DATE '5881580-07-10' + 1",
        "make_timestamp(9223372036854775807)",
        "TIMESTAMP '294247-01-10 04:00:54.775806' + INTERVAL 1 MICROSECOND",
    ],
)
def test_a_finite_value_never_becomes_infinite(value):
    with pytest.raises(ExecutionError):
        SessionContext().sql(f"SELECT {value}").to_arrow()


@pytest.mark.parametrize("type", TYPES)
def test_filters_on_a_file_that_duckdb_wrote(type, tmp_path):
    path = tmp_path / "t.parquet"
    values = ", ".join(f"({each}::{type})" for each in TEXTS)
    duckdb.sql(f"COPY (FROM (VALUES {values}) v(x)) TO '{path}'")
    ctx = SessionContext()
    ctx.register("t", str(path))
    for condition in "x = 'infinity'", "x < DATE '1900-01-01'", "x > TIMESTAMP '2200-01-01'":
        sql = f"SELECT x::VARCHAR AS x FROM t WHERE {condition}"
        expected = connection().sql(sql.replace("FROM t", f"FROM '{path}'")).to_arrow_table()
        assert ctx.sql(sql).to_arrow().to_pylist() == expected.to_pylist()


def test_a_plan_shows_an_infinity():
    ctx = SessionContext()
    ctx.register("t", pa.table({"d": pa.array([0], pa.date32())}))
    assert "DATE 'infinity'" in ctx.sql("FROM t WHERE d < DATE 'infinity' + 1").explain()
