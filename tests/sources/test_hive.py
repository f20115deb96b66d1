"""`key=value` folders are columns, and rule files out."""

from datetime import date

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
    duckdb = oracle.connect({"t": table})
    for test in "y = 2", "y < 2 AND s >= 'b'", "y IN (1, 7)", "y IS NULL", "y IS NOT NULL", "y > 5":
        sql = f"SELECT * FROM t WHERE {test} ORDER BY n"
        assert oracle.rows_of(ctx.sql(sql).to_arrow()) == duckdb.sql(sql).fetchall()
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
