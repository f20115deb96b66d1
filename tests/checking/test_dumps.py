"""What the databases' own tools write of a schema loads unedited."""

import sqlite3
from pathlib import Path

import pytest

from dfschema import Column, SessionContext
from tests.support import postgres

DUMPS = Path(__file__).parent / "dumps"


def load(dialect, dump, folder):
    ctx, path = SessionContext(dialect=dialect), folder / "dump.sql"
    assert ctx.check(dump) == []
    path.write_text(dump, newline="\r\n")
    project = ctx.load_project(path)
    assert project.diagnostics == []
    return project


@pytest.mark.thorough
def test_pg_dump(tmp_path):
    with postgres.started() as server:
        server.rows((DUMPS / "shop.postgres.sql").read_text())
        project = load("postgres", server.dump(), tmp_path)
        for table in "shop.customers", "orders", "orders_2024", "vips", "spending", "best":
            listed = f"FROM pg_attribute WHERE attrelid = '{table}'::regclass AND attnum > 0"
            names = server.rows(f"SELECT attname {listed} ORDER BY attnum")
            assert project.schema(table).names == [name for (name,) in names]
    assert Column("public.best", "spent") in project.downstream("orders.total")


def test_ddl_as_it_is_typed_for_postgres(tmp_path):
    project = load("postgres", (DUMPS / "shop.postgres.sql").read_text(), tmp_path)
    assert project.schema("vips").names[-2:] == ["words", "level"]


def test_mysqldump(tmp_path):
    """The file is MariaDB 10.11's `mysqldump --no-data --routines --databases shop`."""
    project = load("mysql", (DUMPS / "shop.mysqldump.sql").read_text(), tmp_path)
    assert project.schema("orders").names == ["id", "customer", "total", "key", "twice"]
    assert Column("shop.orders", "total") in project.upstream("best.spent")


def test_sqlite_schema(tmp_path):
    connection = sqlite3.connect(":memory:")
    connection.executescript("""
        CREATE TABLE "a b" (id INTEGER PRIMARY KEY AUTOINCREMENT, [x y] UNSIGNED BIG INT, 'z', key);
        CREATE TABLE w (a TEXT, b NUMBER(10, 2), PRIMARY KEY (a) UNIQUE (b)) WITHOUT ROWID;
        CREATE VIRTUAL TABLE found USING fts5(body);
        CREATE INDEX i ON w (lower(a)) WHERE b > 0;
        CREATE TRIGGER t AFTER INSERT ON w BEGIN
            UPDATE "a b" SET z = CASE WHEN new.b THEN 1 END; DELETE FROM found; END;
        CREATE VIEW v (p) AS SELECT "x y" + b FROM "a b", w, found WHERE body MATCH 'a';
    """)
    statements = connection.execute("SELECT sql FROM sqlite_schema WHERE sql NOT NULL")
    project = load("sqlite", "".join(f"{sql};\n" for (sql,) in statements), tmp_path)
    assert project.schema("a b").names == ["id", "x y", "z", "key"]
    assert project.upstream("v.p") == {Column("a b", "x y"), Column("w", "b")}


def test_a_script_of_sql_server(tmp_path):
    script = """USE [shop]\nGO\nSET ANSI_NULLS ON\nGO
        CREATE TABLE [dbo].[t]([id] [int] IDENTITY(1,1) NOT NULL, [s] [nvarchar](max) NULL,
            CONSTRAINT [pk] PRIMARY KEY CLUSTERED ([id] ASC) WITH (PAD_INDEX = OFF) ON [PRIMARY]
        ) ON [PRIMARY]\nGO
        ALTER TABLE [dbo].[t] ADD DEFAULT ('') FOR [s]\nGO
        CREATE PROCEDURE p AS BEGIN DECLARE @n INT; SELECT @n = 1; END\nGO
        CREATE VIEW v AS SELECT s FROM t\nGO\n"""
    assert load("tsql", script, tmp_path).upstream("v.s") == {Column("shop.dbo.t", "s")}
