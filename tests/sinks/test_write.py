"""`Query.write`."""

import os

import duckdb
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
import pytest

from dfschema import ExecutionError, PlanError, SessionContext, SourceError
from dfschema.sinks.files import WriteOptions
from dfschema.sources.folders.partitions import NULL_VALUE

KEYS = ["a", "../../up", "/etc", "..", "a=b", "50%", "%2F", "é *?", "", " ", "NULL", "null", None]
KEYS += ["a\\b", "x\ny", "a+b"]
FAILS_LATE = "SELECT k, CASE WHEN n > 2 THEN k::INT END AS x FROM t"


@pytest.fixture
def ctx(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    ctx = SessionContext(allow_files=True)
    table = pa.table({"n": range(2 * len(KEYS)), "k": KEYS * 2})
    ctx.register("t", pa.Table.from_batches(table.to_batches(3)))
    return ctx


@pytest.mark.parametrize("name", ["o.parquet", "o.arrow", "o.csv", "o.jsonl", "o.json"])
def test_a_file_is_read_back(ctx, name, tmp_path):
    ctx.sql("SELECT n, 'x' || n AS s FROM t WHERE n < 2").write(tmp_path / name)
    if name == "o.arrow":
        rows = pa.ipc.open_file(name).read_all().to_pylist()
    else:
        rows = duckdb.sql(f"FROM '{name}'").to_arrow_table().to_pylist()
    assert rows == [{"n": 0, "s": "x0"}, {"n": 1, "s": "x1"}]


def hold_at_most(size, monkeypatch):
    monkeypatch.setattr(WriteOptions, "of", lambda *_: WriteOptions(buffer_bytes=size))


@pytest.mark.parametrize("buffer", [1, 1 << 28])
@pytest.mark.parametrize("key", ["k", "my key", "é"])
def test_every_reader_finds_the_same_keys(ctx, key, buffer, monkeypatch):
    hold_at_most(buffer, monkeypatch)
    ctx.sql(f'SELECT n, k AS "{key}", n % 2 AS odd FROM t').write("out", None, [key, "odd"])
    expected = [{"n": n, key: k, "odd": n % 2} for n, k in enumerate(KEYS * 2)]
    select = f'SELECT n, "{key}", odd FROM {{}} ORDER BY n'
    assert os.listdir() == ["out"]
    assert ctx.sql(select.format("'out'")).to_arrow().to_pylist() == expected
    assert ds.dataset("out", partitioning="hive").to_table().sort_by("n").to_pylist() == expected
    assert duckdb.sql(select.format("'out/*/*/*.parquet'")).to_arrow_table().to_pylist() == expected


@pytest.mark.parametrize("key", ["../k", "_k", ".k", "a=b"])
@pytest.mark.parametrize("format", ["parquet", "arrow", "csv", "jsonl"])
def test_a_keys_name_stays_text(ctx, key, format):
    ctx.sql(f"""SELECT 1 AS n, DATE '2024-02-29' AS "{key}" """).write("out", format, key)
    assert os.listdir() == ["out"]
    row = ctx.sql(f"""SELECT n, "{key}"::VARCHAR AS d FROM 'out'""").to_arrow().to_pylist()
    assert row == [{"n": 1, "d": "2024-02-29"}]


def test_no_rows_still_make_a_table(ctx):
    os.mkdir("out")
    ctx.sql("FROM t WHERE n < 0").write("out/", partition_by="K")
    assert pq.read_table("out").to_pydict() == {"n": [], "k": []}


def test_what_exists_is_kept(ctx, tmp_path):
    ctx.sql("FROM t").write("out", partition_by="k")
    (tmp_path / "o.csv").write_text("old")
    before = sorted(tmp_path.rglob("*"))
    for target in "out", "o.csv":
        with pytest.raises(SourceError, match="exists already"):
            ctx.sql("FROM t").write(target, partition_by="n")
    with pytest.raises(ExecutionError):
        ctx.sql(FAILS_LATE).write("o.csv")
    assert sorted(tmp_path.rglob("*")) == before
    assert (tmp_path / "o.csv").read_text() == "old"


@pytest.mark.parametrize(
    ("sql", "arguments", "error", "message"),
    [
        (FAILS_LATE, ("out", None, "k"), ExecutionError, None),
        ("SELECT 1, repeat('x', 300) AS k", ("out", None, "k"), SourceError, "too long"),
        (f"SELECT 1, '{NULL_VALUE}' AS k", ("out", None, "k"), ExecutionError, "NULL"),
        ("SELECT INTERVAL 1 MONTH, 1 AS k", ("out", None, "k"), ExecutionError, "months"),
        ("SELECT 1, 'a'::BLOB AS k", ("out", None, "k"), PlanError, "cannot partition"),
        ("SELECT k, n AS K FROM t", ("out", None, "k"), PlanError, "ambiguous"),
        ("FROM t", ("out", None, "kk"), PlanError, "kk"),
        ("FROM t", ("out", None, ["k", "k"]), PlanError, "twice"),
        ("FROM t", ("out", None, ["k", "n"]), PlanError, "at least one column"),
        ("FROM t", ("out", None, 1), PlanError, "partition_by must"),
        ("FROM t", ("out",), PlanError, "cannot tell the format"),
        ("FROM t", ("no/out.csv",), SourceError, "No such file"),
        ("FROM t", ("file:///out.csv",), PlanError, "local file"),
        ("FROM t", (None,), PlanError, "must be a string"),
    ],
)
def test_a_failure_leaves_nothing(ctx, sql, arguments, error, message, monkeypatch):
    hold_at_most(1, monkeypatch)
    with pytest.raises(error, match=message):
        ctx.sql(sql).write(*arguments)
    assert os.listdir() == []
