"""`key=value` folders are columns, and rule files out."""

from datetime import date, time

import duckdb
import pyarrow as pa
import pytest

from dfschema import SourceError
from tests.support import oracle
from tests.support.folders import rows, session, write

NULL = "__HIVE_DEFAULT_PARTITION__"


@pytest.mark.parametrize(
    ("key", "values"),
    [
        ("k", {"-3": -3, "10": 10, NULL: None}),
        ("month", {"01": 1, "12": 12}),
        ("zip", {"01234": "01234", "12345": "12345"}),
        ("k", {"1": "1", "9" * 20: "9" * 20}),
        ("k", {"2024-02-29": date(2024, 2, 29), NULL: None}),
        ("k", {"1": 1, "NULL": None, NULL: None}),
        ("k", {"2024-02-29": date(2024, 2, 29), "null": None}),
        ("k", {"a": "a", "NULL": "NULL", NULL: None}),
        ("k", {"NULL": "NULL"}),
        ("k", {"9" * 20: "9" * 20, "NULL": "NULL"}),
        ("k", {"infinity": "infinity"}),
        ("k", {"12%3A30%3A00": "12:30:00"}),
        ("k", {"12%3A61%3A00": "12:61:00"}),
        ("k", {"2023-02-29": "2023-02-29"}),
        ("k", {"": "", "100%": "100%", "a%2Fb%20%C3%A9": "a/b é", "a=b+c": "a=b+c"}),
    ],
)
def test_values_are_typed(tmp_path, key, values):
    write(tmp_path, {f"{key}={text}/p.parquet": {"text": [text]} for text in values})
    assert dict(rows(tmp_path, f"SELECT text, {key} FROM t")) == values


@pytest.mark.parametrize("path", [".", "*/*/*.parquet", "**/p.parquet"])
def test_files_that_keys_rule_out_are_not_touched(tmp_path, path):
    keys = [(y, s) for y in (1, 2, None) for s in ("a", "b")]
    names = [f"y={y or NULL}/s={s}/p.parquet" for y, s in keys]
    ctx = session(write(tmp_path, {name: {"n": [n]} for n, name in enumerate(names)}) / path)
    table = pa.Table.from_pylist([{"n": n, "y": y, "s": s} for n, (y, s) in enumerate(keys)])
    peer = oracle.connect({"t": table})
    for test in "y = 2", "y < 2 AND s >= 'b'", "y IN (1, 7)", "y IS NULL", "y IS NOT NULL", "y > 5":
        sql = f"SELECT * FROM t WHERE {test} ORDER BY n"
        assert oracle.rows_of(ctx.sql(sql).to_arrow()) == peer.sql(sql).fetchall()
    (tmp_path / names[0]).unlink()
    assert oracle.rows_of(ctx.sql("SELECT sum(n) FROM t WHERE y = 2").to_arrow()) == [(5,)]


def test_which_folders_count(tmp_path):
    root = write(tmp_path / "run=7" / "sales", {"y=1/m=2/p.parquet": {"n": [0]}})
    file = root / "y=1/m=2/p.parquet"
    assert rows(root) == rows(root / "y=1") == rows([file]) == [(0, 1, 2)]
    assert rows(file) == [(0,)]


def test_a_key_that_files_also_store(tmp_path):
    stored = {"K": pa.array([1], pa.int8()), "n": [0]}
    write(tmp_path, {"k=01/p.parquet": stored, "k=2/p.parquet": {"n": [1]}})
    assert rows(tmp_path) == [(1, 0), (2, 1)]
    write(tmp_path, {"k=3/p.parquet": stored})
    with pytest.raises(SourceError, match=r'k=3/p.parquet: column "K" has the value 1, .* says 3'):
        rows(tmp_path)
    write(tmp_path, {"k=x/p.parquet": stored})
    with pytest.raises(SourceError, match=r"k=x/p.parquet: .*TINYINT"):
        session(tmp_path)


@pytest.mark.parametrize("other", ["q.parquet", "j=1/q.parquet", "k=1/k=2/q.parquet"])
def test_an_inconsistent_layout_is_refused(tmp_path, other):
    write(tmp_path, {"k=1/p.parquet": {"n": [0]}, other: {"n": [1]}})
    with pytest.raises(SourceError, match=other):
        session(tmp_path)


@pytest.mark.parametrize(
    "value",
    [
        "TIME '12:30:00.5'",
        "DATE 'infinity'",
        "TIMESTAMP '2024-02-29 01:02:03.25'",
        "TIMESTAMP '9999-12-31'",
        "TIMESTAMPTZ '2024-02-29 01:02:03+00'",
        "UUID '80000000-0000-0000-0000-000000000005'",
        "1.50",
        "true",
    ],
)
def test_stored_keys_that_duckdb_writes(tmp_path, value):
    peer = duckdb.connect()
    peer.sql(
        f"SET TimeZone = 'UTC'; CREATE TABLE t AS FROM (VALUES ({value}, 1), (NULL, 2)) v(k, n)"
    )
    peer.sql(f"COPY t TO '{tmp_path}' (FORMAT parquet, PARTITION_BY k, WRITE_PARTITION_COLUMNS)")
    (tmp_path / f"k={NULL}").rename(tmp_path / "k=NULL")
    for test in "true", f"k = {value}", "k IS NULL":
        sql = f"SELECT k::VARCHAR, n FROM t WHERE {test} ORDER BY n"
        assert rows(tmp_path, sql) == peer.sql(sql).fetchall()


def test_infinite_dates_leave_a_key_a_date(tmp_path):
    write(tmp_path, {f"k={k}/p.parquet": {"n": [1]} for k in ("2024-02-29", "infinity")})
    assert rows(tmp_path, "SELECT k::VARCHAR FROM t WHERE k > DATE '9999-12-31'") == [("infinity",)]


def test_a_declared_key(tmp_path):
    write(tmp_path, {"k=09%3A30/p.csv": {"n": [1]}, "k=NULL/p.csv": {"n": [2]}})
    assert rows(tmp_path, types={"k": "time"}) == [(1, time(9, 30)), (2, None)]
    assert rows(tmp_path, types={"k": "text"}) == [(1, "09:30"), (2, "NULL")]


@pytest.mark.parametrize(
    ("type", "text"),
    [
        ("int", "1.5"),
        ("date", "2024-02-29 12%3A00%3A00"),
        ("timestamp", "2024-02-29 12%3A00%3A00+02"),
        ("time32[s]", "12%3A00%3A00.5"),
        ("time", "noon"),
    ],
)
def test_a_key_is_never_rounded(tmp_path, type, text):
    with pytest.raises(SourceError, match="its folder gives it the value"):
        session(write(tmp_path, {f"k={text}/p.csv": {"n": [1]}}), types={"k": type})
