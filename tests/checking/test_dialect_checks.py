"""A check judges a statement by its own dialect.

`valid.txt` has a section for each: a line of DDL, and then valid statements. `scripts.txt` has
forms that only a check reads, with `\\n` for the end of a line.
"""

import re
from pathlib import Path
from random import Random

import pytest

from dfschema import SessionContext
from tests.support.typos import misspelt, places


def sections(name):
    texts = (Path(__file__).parent / name).read_text().split("\n# ")
    return {(lines := each.removeprefix("# ").splitlines())[0]: lines[1:] for each in texts}


VALID, SCRIPTS = sections("valid.txt"), sections("scripts.txt")
COLUMN = re.compile(r"(?<![\w'$@])(n|s|ts|x|amount|tags)(?![\w'(])")


def codes(dialect, sql):
    return " ".join(each.code for each in SessionContext(dialect=dialect).check(sql))


@pytest.mark.parametrize("dialect", VALID)
def test_no_false_alarm_and_no_missed_typo(dialect):
    ctx, (ddl, *statements) = SessionContext(dialect=dialect), VALID[dialect]
    for sql in statements:
        assert ctx.check(f"{ddl}\n{sql}") == [], sql
        for found in list(COLUMN.finditer(sql))[::3]:
            typo = f"{sql[: found.start()]}zzz{sql[found.end() :]}"
            assert any("zzz" in each.message.lower() for each in ctx.check(f"{ddl}\n{typo}")), typo


@pytest.mark.parametrize(
    ("dialect", "sql"), [(name, sql) for name, own in SCRIPTS.items() for sql in own[1:]]
)
def test_a_script_is_clean_and_a_typo_in_it_has_its_exact_place(dialect, sql):
    ddl, sql = SCRIPTS[dialect][0], sql.replace("\\n", "\n")
    assert codes(dialect, f"{ddl}\n{sql}") == ""
    if found := list(re.finditer(r"(?<![\w'])k(?![\w'])", sql)):
        typo = f"{sql[: found[-1].start()]}zzz{sql[found[-1].end() :]}"
        reported = [
            e for fault, e in places(f"{ddl}\n{typo}", dialect) if "zzz" in fault.message.lower()
        ]
        assert reported == [True]


@pytest.mark.parametrize("dialect", VALID)
def test_planted_typos_have_their_exact_places(dialect):
    random, (ddl, *statements) = Random(1), VALID[dialect]
    script = ";\n".join([ddl, *(misspelt(each, dialect, random) for each in statements * 2)])
    found = dict(places(script, dialect))
    assert found and [fault for fault, is_exact in found.items() if not is_exact] == []


@pytest.mark.parametrize(
    ("dialect", "sql", "expected"),
    [
        ("postgres", "SELECT n FROM public.t; SELECT n FROM other.t", "unknown-table"),
        (
            "postgres",
            'SELECT N, "n" FROM T; SELECT "N" FROM t; FROM "T"',
            "unknown-column unknown-table",
        ),
        ("postgres", 'CREATE TABLE w ("Id" INT); SELECT "Id", Id FROM w', "unknown-column"),
        ("snowflake", 'SELECT "n", n, "N" FROM t', "unknown-column"),
        (
            "postgres",
            "CREATE TABLE a.w (k INT); FROM w; SET search_path TO b, a; FROM w",
            "unknown-table",
        ),
        (
            "mysql",
            "USE a; CREATE TABLE w (k INT); USE b; SELECT k FROM a.w; FROM w",
            "unknown-table",
        ),
        ("tsql", "USE d; CREATE TABLE w (k INT); SELECT k FROM d.dbo.w; SELECT k FROM dbo.w", ""),
        ("postgres", "SELECT s FROM t GROUP BY id; SELECT s FROM t GROUP BY n", "grouping"),
        ("tsql", "SELECT s FROM t GROUP BY id", "grouping"),
        ("postgres", "SELECT s + n, sum(s) FROM t GROUP BY id", "type type"),
        ("sqlite", "SELECT s + n, sum(s) FROM t GROUP BY id", ""),
        (
            "mysql",
            "SELECT soundex(s), n, oops(x) FROM t GROUP BY soundex(s)",
            "grouping unknown-function",
        ),
        (
            "duckdb",
            "SELECT bar(nope, 1, 2) + 1, s COLLATE nocase, d * 2 FROM t",
            "unknown-column type",
        ),
        ("duckdb", "SELECT n::INTEGR FROM t; FROM nope(1)", "unsupported unknown-function"),
        (
            "duckdb",
            "INSERT INTO t (id, nope) VALUES (1, 2); INSERT INTO u VALUES (1)",
            "unknown-column arity",
        ),
        (
            "duckdb",
            "UPDATE t SET d = n WHERE nope; DELETE FROM gone",
            "type unknown-column unknown-table",
        ),
        (
            "duckdb",
            "ALTER TABLE t DROP n; SELECT n FROM t; ALTER TABLE t ADD s INT",
            "unknown-column invalid",
        ),
        ("postgres", "CREATE TABLE w AS WITH NO DATA", "syntax"),
        (
            "postgres",
            "UPDATE t SET (n, x) = (SELECT 1 n, 2) WHERE n > 0 AND EXISTS (SELECT FROM u)",
            "",
        ),
        ("tsql", "BEGIN TRY UPDATE t SET n += nope END TRY", "unknown-column"),
        ("duckdb", "CREATE TABLE w AS SELEC 1; SELECT k FROM w", "syntax"),
        (
            "duckdb",
            "CREATE TABLE w AS PIVOT t ON s; CREATE TABLE z AS FROM gone; SELECT k FROM w, z",
            "unknown-table",
        ),
    ],
)
def test_what_is_wrong_in_the_dialect(dialect, sql, expected):
    assert codes(dialect, f"{VALID[dialect][0]} {sql}") == expected
