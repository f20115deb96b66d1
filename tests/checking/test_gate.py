"""A check passes only what it has checked, and tells a reviewer what a change reaches."""

import hashlib
import io
import json

import pyarrow as pa
import pytest

from dfschema import Column, DFSchemaError, SessionContext
from dfschema.cli import main
from tests.checking.test_project import load, names, write


def codes(sql, dialect="duckdb"):
    return [each.code for each in SessionContext(dialect=dialect).check(sql)]


@pytest.mark.parametrize("dialect", ["duckdb", "postgres", "tsql"])
@pytest.mark.parametrize(
    ("sql", "count"),
    [
        ("-- dfschema: ignore[unknown-table]\nSELECT * FROM a;\nSELECT * FROM b", 1),
        ("SELECT * FROM a; -- dfschema: ignore[type, unknown-table]\nSELECT * FROM b", 1),
        ("SELECT *\nFROM a -- dfschema: ignore[unknown-table]\nJOIN b ON 1 = 1", 0),
        ("SELECT * FROM a -- dfschema: ignore[unknown-column]", 1),
        ("SELECT '-- dfschema: ignore[unknown-table]' FROM a", 1),
    ],
)
def test_a_comment_silences_one_code_in_one_statement(dialect, sql, count):
    assert codes(sql, dialect) == ["unknown-table"] * count


def test_a_fault_has_an_end():
    (fault,) = SessionContext().check('SELECT 1,\n  t."no pe" FROM (SELECT 1 AS a) t')
    assert (fault.line, fault.column, fault.end_line, fault.end_column) == (2, 3, 2, 12)


def test_nothing_does_not_pass(tmp_path, monkeypatch):
    assert codes("") == codes("-- later") == ["syntax"]
    with pytest.raises(DFSchemaError, match="nothing was checked"):
        load(tmp_path, {"a.sql": "-- later"})
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO()))
    assert main(["check", "--dialect", "postgres"])


def model(name, sql, **fields):
    place = {"database": "db", "schema": "s", "original_file_path": f"models/{name}.sql"}
    return {"resource_type": "model", "name": name, "compiled_code": sql} | place | fields


def dbt(folder, nodes, files=None, target="target", **sections):
    listed = {f"{each['resource_type']}.p.{each['name']}": each for each in nodes}
    manifest = {"metadata": {"adapter_type": "duckdb"}, "nodes": listed, "sources": {}} | sections
    project = {
        "dbt_project.yml": f"name: p\ntarget-path: {target}\n",
        f"{target}/manifest.json": json.dumps(manifest),
    }
    return load(folder, project | (files or {}))


@pytest.mark.parametrize(
    ("files", "is_stale"),
    [
        ({"models/m.sql": "select 1 as a\n"}, False),
        ({"models/m.sql": "select nope"}, True),
        ({"models/m.sql": "select 1 as a", "models/new.sql": "select 2"}, True),
        ({"models/m.sql": "select 1 as a", "models/new.py": "", ".dbtignore": "old/"}, True),
        ({"models/m.sql": "select 1 as a", "models/old/x.sql": "", ".dbtignore": "old/"}, False),
        ({"models/m.sql": "select 1 as a", "snapshots/new.sql": "select 2"}, True),
        ({}, True),
    ],
)
def test_a_manifest_that_is_older_than_its_models(tmp_path, files, is_stale):
    sql = "select 1 as a"
    checksum = {"name": "sha256", "checksum": hashlib.sha256(sql.encode()).hexdigest()}
    project = dbt(tmp_path, [model("m", sql, raw_code=sql, checksum=checksum)], files, "build")
    assert ["dbt compile" in each.message for each in project.diagnostics] == [True] * is_stale


def test_a_snapshot_that_was_not_compiled(tmp_path):
    snapshot = model("s", None, resource_type="snapshot", raw_code="select nope")
    assert dbt(tmp_path, [snapshot]).diagnostics


def test_lineage_passes_through_a_python_model(tmp_path):
    python = model("py", "", language="python", depends_on={"nodes": ["model.p.stg"]})
    nodes = [model("stg", "select 1 as total"), python, model("mart", "select n from db.s.py")]
    assert "mart." in names(dbt(tmp_path, nodes).downstream("stg.total", indirect=True))


def test_functions_and_models_that_dbt_brings(tmp_path):
    header = {"sql_header": "create temp macro twice(x) as x * 2;"}
    functions = {"function.p.half": model("half", "x / 2", resource_type="function")}
    nodes = [
        model("theirs", None, original_file_path="", path="", access="public"),
        model("m", "select twice(a), db.s.half(a) from db.s.theirs", config=header),
    ]
    assert dbt(tmp_path, nodes, functions=functions).diagnostics == []


OLD = {
    "tables.sql": "CREATE TABLE orders (id INT, total INT, note TEXT)",
    "clean.sql": "SELECT id, total * 2 AS twice, total + 1 AS more, note FROM orders",
    "report.sql": "SELECT sum(twice) AS spent, max(more) AS most FROM clean",
}
NEW = OLD | {
    "tables.sql": "CREATE TABLE orders (id BIGINT, total INT, added INT)",
    "clean.sql": "SELECT id, total * 3 AS twice, total  +  1 AS more FROM orders",
}


def test_diff(tmp_path):
    old, new = load(tmp_path / "old", OLD), load(tmp_path / "new", NEW)
    changes = {names([each.column]): each for each in new.diff(old)}
    assert {name: (each.kind, names(each.downstream)) for name, each in changes.items()} == {
        "clean.id": ("retyped", ""),
        "clean.twice": ("changed", "report.spent"),
        "clean.note": ("dropped", ""),
        "orders.id": ("retyped", "clean.id"),
        "orders.note": ("dropped", "clean.note"),
    }
    retyped = changes["orders.id"]
    assert (retyped.column, retyped.old_type) == (Column("orders", "id"), pa.int32())
    assert new.diff(new) == []


def test_diff_of_types_that_we_lack_and_of_a_renamed_column(tmp_path):
    first = "CREATE TABLE {}t (a int, b {}, c inet); CREATE VIEW v AS SELECT a FROM t"
    old = {"1.sql": first.format("", "mood"), "2.sql": "ALTER TABLE t RENAME a TO z"}
    new = old | {"1.sql": first.format("public.", "int"), "3.sql": "ALTER TABLE t DROP z CASCADE"}
    old, new = (load(tmp_path / str(id(e)), e, dialect="postgres") for e in (old, new))
    found = [(each.column.name, each.kind, names(each.downstream)) for each in new.diff(old)]
    assert found == [("z", "dropped", "v.a"), ("b", "retyped", ""), ("a", "dropped", "")]


def test_check_against(tmp_path, capfd):
    old, new = (str(write(tmp_path / name, files)) for name, files in (("a", OLD), ("b", NEW)))
    assert main(["check", "--project", new, "--against", old, "--format", "json"]) == 0
    printed = json.loads(capfd.readouterr().out)
    assert (printed["diagnostics"], len(printed["changes"])) == ([], 5)
    main(["check", "--project", new, "--against", old])
    assert "report.spent" in capfd.readouterr().out


@pytest.mark.parametrize(
    ("dialect", "sql", "column", "expected"),
    [
        (
            "bigquery",
            """CREATE TABLE s (a INT64, b INT64); CREATE TABLE t (a INT64, b INT64);
            MERGE t USING s ON FALSE WHEN NOT MATCHED THEN INSERT VALUES (s.b, s.a)""",
            "t.a",
            "s.b",
        ),
        (
            "tsql",
            """CREATE TABLE t (n INT) CREATE TABLE s (m INT)
            SELECT m AS n INTO #t FROM s SELECT n INTO u FROM #t""",
            "u.n",
            "s.m",
        ),
        (
            "trino",
            """CREATE TABLE s (xs ARRAY(ROW(a INT, b INT)), ys ARRAY(ROW(c INT)));
            CREATE VIEW v AS SELECT b FROM s CROSS JOIN UNNEST(xs) CROSS JOIN UNNEST(ys)""",
            "v.b",
            "s.xs",
        ),
        (
            "postgres",
            """CREATE TABLE t (g int, k text, v text);
            CREATE VIEW w AS SELECT jsonb_object_agg(k, v) AS j FROM t GROUP BY g""",
            "w.j",
            "t.k t.v",
        ),
    ],
)
def test_lineage_of_a_dialects_own_forms(tmp_path, dialect, sql, column, expected):
    sources = load(tmp_path, {"script.sql": sql}, dialect=dialect).upstream(column)
    assert names(each for each in sources if "#" not in each.qualifier.table) == expected
