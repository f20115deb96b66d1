"""Migrations are applied in order. The generated ones are judged by a real PostgreSQL."""

from pathlib import Path
from random import Random

import pytest

from dfschema import SessionContext
from tests.checking.test_project import faults, load, names
from tests.support import postgres

TABLES, VIEWS, COLUMNS = "tuw", "vxy", "abcd"
FORMS = {
    "CREATE TABLE {exists_not} {t} (a int, b int, c int)": 4,
    "CREATE TABLE {t} (LIKE {any})": 1,
    "CREATE TABLE {t} AS SELECT {c}, {c2} AS d FROM {any}": 1,
    "CREATE {replace} VIEW {v} AS SELECT {c} FROM {any}": 3,
    "CREATE VIEW {v} AS SELECT * FROM {any}": 2,
    "CREATE VIEW {v} AS SELECT p.{c} FROM {any} p JOIN {any2} q ON p.a = q.{c2}": 2,
    "CREATE VIEW {v} AS SELECT count(*) AS a, max({c}) AS b FROM {any} WHERE {c2} > 0": 1,
    "CREATE VIEW {v} AS SELECT a FROM {any} p WHERE EXISTS (SELECT FROM {t} WHERE {c} = p.{c2})": 1,
    "CREATE MATERIALIZED VIEW {v} AS SELECT {c}, 1 AS e FROM {any}": 1,
    "CREATE INDEX ON {t} ({c})": 1,
    "ALTER TABLE {exists} {t} ADD COLUMN {exists_not} {c} int": 2,
    "ALTER TABLE {t} DROP COLUMN {exists} {c} {cascade}": 3,
    "ALTER TABLE {any} RENAME COLUMN {c} TO {c2}": 2,
    "ALTER TABLE {t} ALTER COLUMN {c} TYPE bigint": 1,
    "ALTER TABLE {t} ADD COLUMN e int, DROP COLUMN {c}": 1,
    "ALTER TABLE {t} RENAME TO {t2}": 1,
    "ALTER VIEW {v} RENAME TO {v2}": 1,
    "DROP TABLE {exists} {t} {cascade}": 2,
    "DROP TABLE {exists} {t}, {t2} {cascade}": 1,
    "DROP {materialized} VIEW {exists} {v} {cascade}": 3,
    "INSERT INTO {t} ({c}) SELECT {c2} FROM {any}": 1,
    "UPDATE {t} SET {c} = {c2}": 1,
}
STATE = """SELECT relname, attname FROM pg_class c LEFT JOIN pg_attribute
    ON attrelid = c.oid AND attnum > 0 AND NOT attisdropped
    WHERE relnamespace = 'public'::regnamespace
    AND relkind IN ('r', 'v', 'm') ORDER BY 1, attnum;"""


def statement(random):
    def maybe(words):
        return random.choice(["", words])

    pools = {"t": TABLES, "v": VIEWS, "c": COLUMNS, "any": TABLES + VIEWS}
    (form,) = random.choices(list(FORMS), FORMS.values())
    return form.format(
        **{key + end: random.choice(pool) for key, pool in pools.items() for end in ("", "2")},
        exists=maybe("IF EXISTS"),
        exists_not=maybe("IF NOT EXISTS"),
        cascade=maybe("CASCADE"),
        replace=maybe("OR REPLACE"),
        materialized=random.choice(["", "", "MATERIALIZED"]),
    )


@pytest.mark.thorough
def test_postgres_accepts_the_same_histories_and_ends_with_the_same_tables(tmp_path):
    differences = []
    with postgres.started() as server:
        for seed in range(100):
            random = Random(seed)
            statements = [statement(random) for _ in range(50)]
            script = "".join(f"{each};\n\\echo :ERROR\n" for each in statements)
            reset = "\\set ON_ERROR_STOP 0\nDROP SCHEMA public CASCADE; CREATE SCHEMA public;\n"
            rows = server.rows(reset + script + STATE)
            accepted = []
            for sql, (failed,) in zip(statements, rows, strict=False):
                if failed == "false":
                    accepted.append(sql)
                elif not SessionContext(dialect="postgres").check(";".join([*accepted, sql])):
                    differences.append((seed, "passed", sql))
            files = {f"{number}_step.sql": sql for number, sql in enumerate(accepted)}
            project = load(tmp_path / str(seed), files, dialect="postgres")
            differences += (
                (seed, files[Path(e.file).name], e.message) for e in project.diagnostics
            )
            ours = [(t, c) for t in project.tables() for c in project.schema(t).names or [None]]
            if ours != rows[len(statements) :]:
                differences.append((seed, "state", ours, rows[len(statements) :]))
    assert not differences, "\n".join(map(str, differences))


@pytest.mark.parametrize(
    "paths",
    [
        ["2_make.sql", "9_drill_down.sql", "10_add_rollback.sql"],
        ["ddl/V1__make.sql", "views/V2__view.sql", "ddl/V3__name.sql"],
        ["20170101120000_a/up.sql", "2019-02-26-002946_b/up.sql", "20200101000000_c/up.sql"],
        ["V1__make.sql", "V1.2__view.sql", "V1.10__name.sql"],
        ["2024-01-31_z/up.sql", "2024-02-01_y/up.sql", "2025-01-01_x/up.sql"],
        ["db/20240101120000_c.up.sql", "db/20240101120001_b.up.sql", "db/20240102000000_a.up.sql"],
    ],
)
def test_numbered_files_are_applied_in_order(tmp_path, paths):
    texts = [
        "CREATE TABLE t (a int); CREATE VIEW gone AS SELECT a FROM t",
        "CREATE VIEW v AS SELECT a AS kept FROM t; DROP VIEW gone",
        "ALTER TABLE t RENAME COLUMN a TO b",
    ]
    project = load(tmp_path, dict(zip(paths, texts, strict=True)), dialect="postgres")
    assert (project.diagnostics, project.tables()) == ([], ["t", "v"])
    assert project.schema("t").names == ["b"]
    assert names(project.upstream("v.kept")) == "t.a t.b"
    assert names(project.downstream("t.b")) == "gone.a v.kept"


@pytest.mark.parametrize(
    ("up", "down"),
    [
        ("up/{}.sql", "down/{}.sql"),
        ("{}.do.x.sql", "{}.undo.x.sql"),
        ("{}_x_up.sql", "{}_x_down.sql"),
    ],
)
def test_files_that_undo(tmp_path, up, down):
    texts = {
        up.format(1): "CREATE TABLE t (a int)",
        down.format(1): "DROP TABLE t",
        up.format(2): "-- Down migration is in its own file\nALTER TABLE t ADD b int",
        down.format(2): "ALTER TABLE t DROP b",
    }
    project = load(tmp_path, texts, dialect="postgres")
    assert (project.diagnostics, project.schema("t").names) == ([], ["a", "b"])


@pytest.mark.parametrize(
    ("dialect", "sql", "code"),
    [
        ("postgres", "CREATE TABLE u (a int b int)", "syntax"),
        ("tsql", "CREATE TABLE u (a int NOT NULL b varchar(5))", "syntax"),
        ("postgres", "CREATE TABLE u (a int,)", "syntax"),
        ("mysql", "CREATE TABLE u (a int NOT NUL)", "syntax"),
        ("mysql", "ALTER TABLE t DORP COLUMN a", "syntax"),
        ("postgres", "ALTER TABLE t ADD COLUM c int", "syntax"),
        ("postgres", "ALTER TABLE t DROP COLUMN a b", "syntax"),
        ("postgres", "SELECT a, FROM t", "syntax"),
        ("postgres", "UPDATE t SET a = 1, WHERE b = 1", "syntax"),
        ("postgres", "ALTER TABLE t ADD c int\nALTER TABLE t DROP a", "syntax"),
        ("postgres", "CREATE INDEX ON t (a)\nUPDATE t SET a = 1", "syntax"),
        ("postgres", "GRANT SELECT, UPDATE ON t TO x\nDROP TABLE t", "syntax"),
        ("postgres", "CREATE TABLE u (a int)\nSELECT a FROM t", "syntax"),
        ("tsql", "SET NOCOUNT ON\nCRATE TABLE x (a int)", "syntax"),
        ("tsql", "CREATE", "syntax"),
        ("postgres", "TRUNCATE t, nope", "unknown-table"),
        ("postgres", "ALTER TABLE nope ENABLE ROW LEVEL SECURITY", "unknown-table"),
        ("postgres", "INSERT INTO t (a, a) VALUES (1, 1)", "invalid"),
        (
            "postgres",
            "CREATE TYPE e AS ENUM (); ALTER TABLE t ADD c e; DROP TYPE e CASCADE; SELECT c FROM t",
            "unknown-column",
        ),
        (
            "postgres",
            "CREATE VIEW v AS SELECT a FROM t; CREATE OR REPLACE VIEW v AS SELECT a::text FROM t",
            "dependency",
        ),
    ],
)
def test_slips_in_a_migration(dialect, sql, code):
    found = SessionContext(dialect=dialect).check(f"CREATE TABLE t (a int, b int);\n{sql}")
    assert [each.code for each in found] == [code]


def test_what_undoes_a_migration_is_checked_but_not_applied(tmp_path):
    files = {
        "1_make.up.sql": "CREATE TABLE t (a int)",
        "1_make.down.sql": "DROP TABLE t",
        "2_add.sql": "-- +goose Up\nALTER TABLE t ADD b int;"
        "\n-- +goose Down\nALTER TABLE t DROP c;",
    }
    project = load(tmp_path, files, dialect="postgres")
    assert faults(project) == [("2_add.sql", "unknown-column")]
    assert project.schema("t").names == ["a", "b"]


@pytest.mark.parametrize(
    ("dialect", "change", "expected"),
    [
        ("postgres", "ALTER TABLE t DROP COLUMN b", ["dependency"]),
        ("postgres", "ALTER TABLE t DROP COLUMN a", []),
        ("postgres", "ALTER TABLE t RENAME b TO c", []),
        ("postgres", "DROP TABLE t CASCADE; SELECT * FROM v", ["unknown-table"]),
        ("mysql", "ALTER TABLE t RENAME COLUMN b TO c", ["dependency"]),
        ("mysql", "DROP TABLE t; CREATE TABLE t (b int)", []),
        ("mysql", "CREATE INDEX i ON t (a, c DESC)", ["unknown-column"]),
    ],
)
def test_a_change_that_breaks_a_view(dialect, change, expected):
    script = f"CREATE TABLE t (a int, b int); CREATE VIEW v AS SELECT b FROM t; {change}"
    assert [each.code for each in SessionContext(dialect=dialect).check(script)] == expected


def test_a_dump_made_with_clean_has_no_cycle(tmp_path):
    dump = """ALTER TABLE ONLY t DROP CONSTRAINT t_pkey; DROP VIEW IF EXISTS v; DROP TABLE t;
    CREATE TABLE t (id int); CREATE VIEW v AS SELECT id FROM t;
    ALTER TABLE ONLY t ADD CONSTRAINT t_pkey PRIMARY KEY (id);"""
    project = load(tmp_path, {"dump.sql": dump}, dialect="postgres")
    assert (project.diagnostics, project.tables()) == ([], ["t", "v"])
    assert (
        SessionContext(dialect="postgres").check(f"--\n-- PostgreSQL database dump\n{dump}") == []
    )
