import json
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from dfschema import PlanError, SourceError
from dfschema.cli import main
from tests.support import oracle, tables
from tests.support.sql_files import statements

SQL = Path(__file__).parents[1] / "sql"


@pytest.fixture(scope="module")
def ctx():
    return oracle.context({name: table.schema for name, table in tables.standard().items()})


@pytest.mark.parametrize(
    ("sql", "codes"),
    [
        (
            "SELECT nope, d * s, fn(gone) FROM t",
            "unknown-column type unknown-function unknown-column",
        ),
        (
            "SELECT upper(nope + 1), 1 + nope || s FROM t ORDER BY 9",
            "unknown-column unknown-column invalid",
        ),
        (
            "SELECT a, q.*, q.z, t.nope FROM gone AS q JOIN t USING (k)",
            "unknown-column unknown-table",
        ),
        ("WITH w AS (FROM gone) SELECT a, (SELECT b) FROM w UNION SELECT 1, 2", "unknown-table"),
        (
            "SELECT x FROM (SELECT * EXCLUDE (nope), gone AS z FROM v) WHERE z",
            "unknown-column " * 3,
        ),
        ("SELECT k, i, x, sum(f) FROM t WHERE max(k) > 1 GROUP BY k", "grouping " * 3),
        ("SELECT k, count(*) FROM t GROUP BY kk", "unknown-column"),
        ("SELECT k FROM t, u WHERE t.k IN (SELECT 1, 2)", "ambiguous invalid"),
        ("SELECT 1, nope UNION SELECT 2", "unknown-column arity"),
        (
            "SELECT nope; SELEC 1; FROM glob('*'); SELECT 'x",
            "unknown-column syntax syntax",
        ),
        ("CREATE VIEW w AS SELECT nope AS a FROM t; SELECT a, b FROM w", "unknown-column " * 2),
        (
            "CREATE TABLE n (a INT, z UUID, PRIMARY KEY (a)); SELECT a + $p, z FROM n LIMIT $n",
            "",
        ),
        ("SELECT k FROM t WHERE sum(i) > 1 AND d > $day - 1", "grouping"),
        ("BEGIN; CREATE INDEX i ON t (k); CREATE TABLE n (LIKE t); FROM n; COMMIT", ""),
        ("DROP TABLE t; FROM t", "unknown-table"),
    ],
)
def test_every_independent_fault_and_no_consequence(ctx, sql, codes):
    assert [fault.code for fault in ctx.check(sql)] == codes.split()
    assert ctx.check("FROM t") == []
    assert [fault.code for fault in ctx.check("FROM w, n")] == ["unknown-table"] * 2


def test_positions_hold_after_a_syntax_error(ctx):
    first, second = ctx.check("SELECT (;\n  SELECT idd FROM t")
    assert (first.line, second.line, second.column, second.suggestions[0]) == (1, 2, 10, "id")


def test_check_agrees_with_the_binder(ctx):
    for case in (*statements(SQL / "cases"), *statements(SQL / "errors")):
        (sql,) = case.values
        if any(part in sql for part in ("$", "?", "CREATE", "no statement")):
            continue
        found = [(fault.code, fault.message) for fault in ctx.check(sql)]
        try:
            ctx.sql(sql)
        except PlanError as error:
            assert error.code == "unsupported" or (error.code, error.message) in found, sql
        except SourceError:
            assert "PIVOT" in sql and found == [], sql
        else:
            assert found == [], sql


def test_the_command(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    pq.write_table(tables.standard()["v"], "v.parquet")
    Path("ddl.sql").write_text("CREATE TABLE orders (total INT)")
    Path("good.sql").write_text("CREATE VIEW w AS SELECT total, y FROM orders, v")
    Path("bad.sql").write_text("SELECT 1;\nSELECT totl FROM orders; FROM w")
    schemas = ["--schema", "ddl.sql", "--schema", "v.parquet"]
    assert main(["check", "good.sql", *schemas]) == 0
    assert main(["check", *schemas, "good.sql", "bad.sql"]) == 1
    lines = capfd.readouterr().out.splitlines()
    assert lines[0].startswith("bad.sql:2:8: unknown-column ")
    assert lines[2].index("^") == lines[1].index("totl")
    assert "total" in lines[3]
    assert main(["check", "bad.sql", "--format", "json", *schemas]) == 1
    found = [(f["file"], f["code"], f["line"]) for f in json.loads(capfd.readouterr().out)]
    assert found == [("bad.sql", "unknown-column", 2), ("bad.sql", "unknown-table", 2)]
