"""`FROM 'path'`."""

import duckdb
import pytest

from dfschema import PlanError, SessionContext, SourceError

QUERIES = [
    "SELECT x.a FROM 'x.csv'",
    'SELECT x.a FROM "x.csv"',
    "SELECT x.a FROM x.csv",
    "SELECT y.b FROM './x.csv' AS y(b)",
    "SELECT sum(a)::INT FROM '*.csv'",
    "SELECT count(*) FROM 'x.csv' l, 'x.csv' r WHERE l.a <= r.a",
    "SELECT (SELECT max(a) FROM 'x.csv')",
    "CREATE VIEW v AS FROM 'x.csv'; FROM v",
    "UNPIVOT 'x.csv' ON a",
]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "x.csv").write_text("a\n1\n2\n")
    (tmp_path / "y.csv").write_text("a\n5\n")


@pytest.mark.parametrize("sql", QUERIES)
def test_a_path_is_read_as_duckdb_reads_it(sql):
    ctx = SessionContext(allow_files=True)
    assert ctx.check(sql) == []
    rows = [tuple(row.values()) for row in ctx.sql(sql).to_arrow().to_pylist()]
    assert rows == duckdb.connect().sql(sql).fetchall()


@pytest.mark.parametrize("sql", [*QUERIES, "FROM 'missing.csv'"])
def test_files_are_off_by_default(sql):
    ctx = SessionContext()
    assert "allow_files" in ctx.check(sql)[0].message
    with pytest.raises(PlanError, match="allow_files"):
        ctx.sql(sql)


@pytest.mark.parametrize("allowed", [False, True])
def test_a_table_comes_before_a_file(allowed):
    ctx = SessionContext(allow_files=allowed)
    ctx.register("x.csv", {"b": [7]})
    for name in "'x.csv'", '"x.csv"':
        assert ctx.sql(f"FROM {name}").to_arrow().to_pydict() == {"b": [7]}


def test_a_missing_file():
    ctx = SessionContext(allow_files=True)
    with pytest.raises(SourceError, match=r"no\.csv"):
        ctx.sql("FROM 'no.csv'")
    faults = ctx.check("SELECT no.a FROM 'no.csv'; SELECT b FROM 'x.csv'")
    assert [each.column for each in faults] == [18, 35]
