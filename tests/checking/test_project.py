import json
import os
import subprocess
from pathlib import Path

import pyarrow as pa
import pytest

from dfschema import Column, FieldNotFoundError, PlanError, SessionContext, SourceError
from dfschema.cli import main

SHOP = {
    "a_report.sql": "SELECT spent * 2 AS twice FROM totals",
    "b/totals.sql": """WITH orders AS (SELECT * FROM clean WHERE total > 0)
        SELECT customer, sum(total) AS spent FROM orders WHERE paid GROUP BY customer""",
    "c.sql": "DROP TABLE IF EXISTS clean;CREATE TABLE clean AS SELECT * EXCLUDE (note) FROM orders",
    "d.sql": "ALTER TABLE orders ADD COLUMN paid BOOLEAN",
    "z.sql": "CREATE TABLE orders (id INT, customer INT, total DOUBLE, note TEXT)",
}


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return folder


def load(folder, files, **options):
    return SessionContext(**options).load_project(write(folder, files))


def faults(project):
    return [(Path(each.file).name, each.code) for each in project.diagnostics]


def names(columns):
    return " ".join(sorted(f"{each.qualifier.table}.{each.name}" for each in columns))


def test_lineage_in_both_directions(tmp_path):
    project = load(tmp_path, SHOP)
    assert faults(project) == []
    assert project.schema("clean").names == ["id", "customer", "total", "paid"]
    assert names(project.upstream("a_report.twice")) == "clean.total orders.total totals.spent"
    assert names(project.downstream(Column("orders", "paid"))) == "clean.paid"
    assert names(project.downstream("ORDERS.paid", indirect=True)) == (
        "a_report.twice clean.paid totals.customer totals.spent"
    )
    columns = [Column(t, c) for t in project.tables() for c in project.schema(t).names]
    for indirect in False, True:
        down = {(a, b) for a in columns for b in project.downstream(a, indirect)}
        assert down == {(a, b) for b in columns for a in project.upstream(b, indirect)}
    with pytest.raises(FieldNotFoundError):
        project.upstream("orders.nope")


def test_statements_that_write_rows(tmp_path):
    script = """CREATE TABLE a (x INT, y INT, z INT); CREATE TABLE b (p INT, q INT, r INT);
        INSERT INTO b (q, p) SELECT x, y FROM a; UPDATE b SET r = x FROM a WHERE z > 0;
        CREATE TABLE c (k INT, v INT);
        MERGE INTO c USING b ON k = p WHEN MATCHED THEN UPDATE SET v = r
            WHEN NOT MATCHED THEN INSERT VALUES (p, 0);
        ALTER TABLE c RENAME v TO w"""
    project = load(tmp_path, {"s.sql": script})
    assert names(project.downstream("a.x")) == "b.q b.r c.v c.w"
    assert names(project.upstream("c.k")) == "a.y b.p"
    assert Column("a", "z") in project.upstream("c.w", indirect=True) - project.upstream("c.w")


def test_a_function_that_cannot_run_keeps_its_lineage(tmp_path):
    script = """CREATE TABLE t (a TEXT, b VARIANT); CREATE VIEW v AS
        SELECT soundex(a) || 'x' AS s, hll(f.value) AS h FROM t, LATERAL FLATTEN(b) f GROUP BY 1"""
    project = load(tmp_path, {"s.sql": script}, dialect="snowflake")
    assert [names(project.upstream(f"v.{each}")) for each in "sh"] == ["T.A", "T.B"]


def test_settings_and_scratch_tables_end_with_their_file(tmp_path):
    files = {
        "a.sql": "SET search_path = s; CREATE TABLE t (x INT, y INT)",
        "b.sql": "CREATE VIEW lost AS SELECT x FROM t",
        "c.sql": "CREATE TEMP TABLE w AS SELECT x AS k FROM s.t; CREATE TABLE c AS SELECT k FROM w",
        "d.sql": "CREATE TEMP TABLE w AS SELECT y AS k FROM s.t; CREATE TABLE d AS SELECT k FROM w",
    }
    project = load(tmp_path, files, dialect="postgres")
    assert faults(project) == [("b.sql", "unknown-table")]
    assert names(project.upstream("d.k")) == "s.t.y w.k"


def test_a_broken_file_costs_only_its_own_diagnostics(tmp_path):
    files = {
        "syntax.sql": "CREATE VIEW a AS SELEC 1",
        "latin.sql": b"-- caf\xe9\nCREATE VIEW b AS SELECT 1 AS k",
        "lone.sql": "SELECT 'unclosed",
        "star.sql": "CREATE TABLE c AS SELECT * FROM gone",
        "one.sql": "CREATE VIEW d AS SELECT k FROM e",
        "two.sql": "CREATE VIEW e AS SELECT k FROM d",
        "twice.sql": "CREATE TABLE c (k INT)",
        "reader.sql": "SELECT a.k, b.k, c.k, d.k, lone.k FROM a, b, c, d, lone".encode("utf-16"),
    }
    assert faults(load(tmp_path, files)) == [
        ("latin.sql", "invalid"),
        ("lone.sql", "syntax"),
        ("star.sql", "unknown-table"),
        ("syntax.sql", "syntax"),
        ("twice.sql", "invalid"),
        ("two.sql", "cycle"),
    ]


def test_a_migration_sees_the_table_of_its_time(tmp_path):
    files = {
        "V1__create.sql": "CREATE TABLE t (old INT)",
        "V2__add.sql": "ALTER TABLE t ADD COLUMN draft INT",
        "V9__fill.sql": "UPDATE t SET draft = old",
        "V10__tidy.sql": "ALTER TABLE t DROP COLUMN old; ALTER TABLE t RENAME draft TO n",
    }
    project = load(tmp_path, files)
    assert not project.diagnostics and project.schema("t").names == ["n"]


def test_lineage_passes_through_a_table_function(tmp_path):
    sql = """CREATE TABLE t (j JSONB, s TEXT); CREATE VIEW v AS
        SELECT x.value, w FROM t, jsonb_array_elements(j) x, regexp_split_to_table(s, ' ') w"""
    project = load(tmp_path, {"a.sql": sql}, dialect="postgres")
    assert project.upstream("v.value") | project.upstream("v.w") == {Column("t", c) for c in "js"}


def test_a_long_chain(tmp_path):
    views = (f"CREATE VIEW v{n} AS SELECT *, c + 1 AS x{n} FROM v{n + 1};" for n in range(1_200))
    ctx = SessionContext()
    ctx.register("v1200", pa.schema({"c": pa.int64()}))
    project = ctx.load_project([write(tmp_path, {"s.sql": "".join(views)}) / "s.sql"])
    assert len(project.upstream("v0.c")) == 1_200
    assert ctx.tables() == ["v1200"]


@pytest.mark.parametrize("files", [{}, {"dbt_project.yml": ""}, {"m.json": "[1]"}, {"m.json": "{"}])
def test_what_is_no_project(tmp_path, files):
    path = write(tmp_path, files) / ("m.json" if "m.json" in files else "")
    with pytest.raises(SourceError, match=tmp_path.name):
        SessionContext().load_project(path)


@pytest.mark.thorough
@pytest.mark.skipif("DBT" not in os.environ, reason="make test-dbt installs dbt")
def test_a_project_that_dbt_compiled(tmp_path):
    profile = "{shop: {target: dev, outputs: {dev: {type: duckdb, path: shop.duckdb}}}}"
    files = {
        "dbt_project.yml": "{name: shop, profile: shop}",
        "profiles.yml": profile,
        "seeds/raw_orders.csv": "id,customer,total\n1,1,2.5\n",
        "models/paid.sql": "{{ config(materialized='ephemeral') }} FROM {{ ref('raw_orders') }}",
        "models/orders.sql": "WITH orders AS (FROM {{ ref('paid') }}) SELECT * FROM orders",
        "models/totals.sql": """{{ config(materialized='incremental') }}
            SELECT customer, sum(total) AS spent FROM {{ ref('orders') }}
            {% if is_incremental() %} WHERE customer NOT IN (SELECT customer FROM {{ this }})
            {% endif %} GROUP BY 1""",
        "models/s.yml": "models: [{name: orders, columns: [{name: id, data_tests: [unique]}]}]",
    }  # fmt: skip

    def dbt(*command):
        options = "--no-version-check", "--no-send-anonymous-usage-stats"
        subprocess.run([os.environ["DBT"], *command, *options], cwd=tmp_path, check=True)

    write(tmp_path, files), dbt("build"), dbt("docs", "generate")
    project = SessionContext().load_project(tmp_path / "target" / "manifest.json")
    assert project.diagnostics == []
    assert project.schema("totals").to_arrow().types[1] == pa.float64()
    assert names(project.upstream("totals.spent")) == (
        "shop.main.orders.total shop.main.raw_orders.total"
    )
    write(tmp_path, {"models/bad.sql": "SELECT totl FROM {{ ref('orders') }}"}), dbt("compile")
    assert faults(SessionContext().load_project(tmp_path)) == [("bad.sql", "unknown-column")]


def test_the_commands(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(write(tmp_path, SHOP))

    def printed(*command, status=0):
        assert main(list(command)) == status
        return capfd.readouterr().out

    assert printed("check", "--project", ".") == ""
    assert "totals.spent <- clean.total (indirect: " in printed("lineage", "--project", ".")
    column = "lineage", "--project", ".", "--column", "clean.total", "--format"
    assert json.loads(printed(*column, "json"))["upstream"] == ["orders.total"]
    assert printed(*column, "mermaid").count(" --> ") == 3
    assert "  totals.spent" in printed(*column, "text").splitlines()
    query = "lineage", "SELECT bar(total, 0, 1) AS b FROM orders", "--schema", "z.sql"
    assert printed(*query) == "b <- orders.total\n"
    write(tmp_path, {"x,y.sql": 'SELECT "50%\n" FROM orders'})
    (line,) = printed("check", "--project", ".", "--format", "github", status=1).splitlines()
    assert line.startswith(
        "::error file=x%2Cy.sql,line=1,col=8,endLine=2,endColumn=2,title=unknown-column::"
    )
    assert "50%25" in line


def test_a_provider_is_asked_once_for_each_name():
    ctx, asked = SessionContext(), []
    ctx.add_table_provider(lambda name: asked.append(name) or {"s.t": {"a": [1]}}.get(name))
    assert [each.code for each in ctx.check("FROM s.t; FROM s.t; FROM u")] == ["unknown-table"]
    assert ctx.sql("SELECT a FROM s.t").to_arrow().num_rows == 1
    assert (asked, ctx.tables()) == (["s.t", "t", "u"], ["s.t"])


def test_overloads_and_functions_of_no_arguments():
    ctx, tickets = SessionContext(), iter(range(9))
    for type in pa.int64(), pa.float64(), pa.string():
        ctx.register_function("kind", lambda x, t=type: [str(t)] * len(x), [type], pa.string())
    ctx.register_function("answer", lambda: 42, [], pa.int64())
    ctx.register_function("ticket", lambda: next(tickets), [], pa.int64(), volatile=True)
    sql = "SELECT kind(1) a, kind(0.5) b, kind('x') c, answer() d, ticket() e FROM range(2)"
    rows = [tuple(row.values()) for row in ctx.sql(sql).to_arrow().to_pylist()]
    assert rows == [("int64", "double", "string", 42, number) for number in (0, 1)]
    with pytest.raises(PlanError, match="does not take"):
        ctx.sql("SELECT kind(1, 2)")
