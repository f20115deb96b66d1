"""By default, the rows are those of the dialect's own engine."""

import sqlite3

import pytest

from dfschema import PlanError, SessionContext
from tests.support import postgres

COLUMNS = {"id": [1, 2, 3, 4], "n": [7, None, 0, -7], "s": ["Ada", None, "ada", "b"]}
SETUP = """CREATE TABLE t (id BIGINT, n BIGINT, s TEXT);
INSERT INTO t VALUES (1, 7, 'Ada'), (2, NULL, NULL), (3, 0, 'ada'), (4, -7, 'b');"""
BOTH = [
    "SELECT id FROM t ORDER BY n",
    "SELECT id FROM t ORDER BY n DESC",
    "SELECT id FROM t ORDER BY n DESC NULLS LAST",
    "SELECT rank() OVER (ORDER BY n), rank() OVER (ORDER BY n DESC) FROM t ORDER BY id",
    "SELECT n / 2, n / 2.0, n % 4, count(*) OVER () / 3 FROM t ORDER BY id",
    "SELECT s || 'x', s LIKE 'a%', CAST(id + 0.6 AS INTEGER) FROM t ORDER BY id",
]


def rows(dialect, sql, **options):
    ctx = SessionContext(dialect=dialect, **options)
    ctx.register("t", COLUMNS)
    return plain(zip(*(each.to_pylist() for each in ctx.sql(sql).to_arrow().columns), strict=True))


def plain(rows):
    def value(each):
        try:
            return round(float({"t": 1, "f": 0}.get(each, each)), 9)
        except (TypeError, ValueError):
            return each

    return [tuple(map(value, row)) for row in rows]


@pytest.mark.parametrize(
    "sql",
    [
        *BOTH,
        "SELECT id / n, id % n, max(id, n) FROM t ORDER BY id",
        'SELECT "s", "no such column" FROM t WHERE s = "Ada"',
        "SELECT s, max(n) FROM t",
        "SELECT id, s || '!', min(n) FROM t GROUP BY id % 2 ORDER BY id",
    ],
)
def test_sqlite(sql):
    connection = sqlite3.connect(":memory:")
    connection.executescript(SETUP)
    assert rows("sqlite", sql) == plain(connection.execute(sql))


@pytest.mark.thorough
def test_postgres():
    more = "SELECT log(100), log(2, 8), concat(s, 'x'), greatest(n, 1) FROM t ORDER BY id"
    with postgres.started() as server:
        server.rows(SETUP)
        for sql in [*BOTH, more]:
            assert rows("postgres", sql) == plain(server.rows(sql)), sql


@pytest.mark.parametrize(
    ("dialect", "value", "expected"),
    [
        ("mysql", "log(exp(2))", 2),
        ("mysql", "concat('a', NULL)", None),
        ("mysql", "datediff(DATE '2024-01-03', DATE '2024-01-01')", 2),
        ("bigquery", "log(8, 2)", 3),
        ("bigquery", "DATE_DIFF(DATE '2024-01-03', DATE '2024-01-01', DAY)", 2),
        ("snowflake", "greatest(1, NULL)", None),
        ("tsql", "7 / 2", 3),
        ("tsql", "'a' + 'b'", "ab"),
        ("spark", "CAST(2.7 AS INT)", 2),
        ("trino", "concat('a', NULL)", None),
        ("trino", "regexp_replace('aa', 'a', 'b')", "bb"),
        ("postgres", "extract(year FROM DATE '2021-01-01') / 2", 1010.5),
    ],
)
def test_as_the_manuals_say(dialect, value, expected):
    assert rows(dialect, f"SELECT {value}") == [(expected,)]


def test_duckdbs_meaning_can_be_chosen():
    assert rows("postgres", "SELECT 7 / 2", semantics="dfschema") == [(3.5,)]


@pytest.mark.parametrize("dialect", ["postgres", "mysql", "sqlite", "bigquery", "tsql", "spark"])
def test_a_plus_sign_binds_as_a_minus_sign_does(dialect):
    sql = "SELECT 2 * + 3 + 4, 9 - + id - 1, - + id + 5, + id * + 2 + + 1 FROM t WHERE id = 2"
    assert rows(dialect, sql) == [(10, 6, 3, 5)]


def test_another_value_is_refused():
    with pytest.raises(PlanError, match="semantics"):
        SessionContext(semantics="postgres")
