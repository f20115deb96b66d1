"""Queries whose clauses each engine reads in its own way. It and we run the same text."""

import string

import pytest

from dfschema import SessionContext, UnsupportedError
from tests.engines.compare import plain, same
from tests.engines.samples import samples
from tests.support import oracle, servers

EVERYWHERE = [
    "SELECT id FROM t ORDER BY i0, id",
    "SELECT id FROM t ORDER BY s0 DESC, id",
    "SELECT id, rank() OVER (ORDER BY i0), last_value(id) OVER (ORDER BY id) FROM t ORDER BY id",
    "SELECT id % 3 AS g, count(*) FROM t GROUP BY g, id % 3 ORDER BY 1, 2",
    "SELECT -id AS id FROM t ORDER BY id",
    "SELECT -id AS id FROM t ORDER BY id + 0",
    "SELECT g, -sum(id) AS id FROM t GROUP BY g HAVING sum(id) > 100 ORDER BY g",
    "SELECT i0 FROM t UNION SELECT id + 999 FROM t INTERSECT SELECT i1 FROM t ORDER BY 1",
    "SELECT id FROM t WHERE i0 NOT IN (1, 2) AND b0 BETWEEN -2 AND i1 ORDER BY id",
    "SELECT id, CASE i0 WHEN 1 THEN 'a' WHEN i1 THEN s0 END FROM t ORDER BY id",
    *(
        f"SELECT * FROM (SELECT g, id, i0 FROM t) a {join} (SELECT b0, i0, id FROM t) b {on}"
        " ORDER BY id"
        for join, on in [
            ("JOIN", "USING (i0, id)"),
            ("RIGHT JOIN", "USING (id)"),
            ("NATURAL JOIN", ""),
        ]
    ),
    "SELECT b.* FROM t JOIN (SELECT b0, id FROM t) b USING (id) ORDER BY id",
    "SELECT 2 * + 3 + 4, - 2 * - i0 % 3, NOT i0 = 1 OR o0 FROM t ORDER BY id",
]
PRINTABLE = [each * (1 + (each in "'\\")) for each in string.punctuation + " 09aZ"]
ROWS = "SELECT id, (i0, i1) < (2, b0), (i0, i1) IN (SELECT b0, b1 FROM t) FROM t ORDER BY id"
QUERIES = {
    "sqlite": [ROWS, "SELECT g, max(id), s0 FROM t GROUP BY g ORDER BY g"],
    "postgres": [
        ROWS,
        "SELECT g FROM t ORDER BY g OFFSET 1 FETCH FIRST 2 ROWS WITH TIES",
        "SELECT round(1.5, 3)::text, '1234567890123456.78'::numeric::text, ROW(1, 2) < ROW(1, 3)",
        "SELECT 0.1::float8::numeric + 0.2 = 0.3, ARRAY['a'] || 'b'::text",
        "SELECT DISTINCT ON (g) g, id FROM t ORDER BY g, i0 DESC, id",
        "SELECT id, u.* FROM t, unnest(l0) WITH ORDINALITY AS u(e, n) ORDER BY id, n",
        "SELECT id, s0 ILIKE ANY (ARRAY['a%', '_']), s0 NOT LIKE ALL (ARRAY['a%']) FROM t"
        " ORDER BY id",
        "SELECT percentile_cont(0.3) WITHIN GROUP (ORDER BY f0 DESC) FROM t",
    ],
    "mysql": [
        ROWS,
        "SELECT g, count(*) FROM t WHERE id < 0 GROUP BY g WITH ROLLUP",
        "SELECT g, o0, count(*) FROM t GROUP BY g, o0 WITH ROLLUP ORDER BY 1, 2, 3",
        "SELECT id / 3 * 3, concat(id / 8), id / 3 = 0.3333 FROM t ORDER BY id",
        "SELECT concat(avg(id)), avg(id) * 1000, group_concat(id ORDER BY 1 DESC) FROM t",
        "SELECT id FROM t WHERE if(id > 3, 'yes', 'no') = 'YES' ORDER BY id",
        "SELECT CASE WHEN id > 3 THEN 'a' ELSE 'B' END AS c FROM t ORDER BY c",
        "SELECT max(if(id > 3, 'a', 'B')), min(if(id > 3, 'a', 'B')), 'a' IN (SELECT 'A') FROM t",
        "WITH q AS (SELECT 'a' AS x) SELECT a.x = 'A', b.x < 'B' FROM q AS a, q AS b",
        " UNION ALL ".join(f"SELECT '{e}' AS c" for e in PRINTABLE) + " ORDER BY c",
        "SELECT id + 1 AS x FROM t HAVING x > 3 ORDER BY x LIMIT 2, 18446744073709551615",
        "SELECT year('2024-02-30'), date_add(DATE '2024-01-31', INTERVAL 1 DAY) FROM dual",
        "SELECT date_add(DATE '2024-01-31', INTERVAL id MONTH) FROM t ORDER BY id",
        "SELECT * FROM (VALUES ROW(1, 2), ROW(3, 4)) v",
        "SELECT group_concat(DISTINCT i0 ORDER BY i0 DESC SEPARATOR '|') FROM t",
    ],
    "spark": [
        "SELECT id, p, e FROM t LATERAL VIEW posexplode(l0) v AS p, e ORDER BY id, p",
        "SELECT array(10, id)[1] FROM t ORDER BY id",
        "SELECT id, e FROM t LATERAL VIEW OUTER explode(x0) v AS e ORDER BY id, e",
        "SELECT g, o0, count(*) FROM t GROUP BY g, o0 WITH CUBE ORDER BY 1, 2, 3",
    ],
}


@pytest.mark.parametrize(
    "dialect", [pytest.param(e, marks=[pytest.mark.engines] * (e != "sqlite")) for e in QUERIES]
)
def test_clauses_mean_what_they_do_in_the_engine(dialect):
    ctx, tables = SessionContext(dialect=dialect), {"t": samples(dialect)}
    ctx.register("t", tables["t"])
    with servers.started(dialect, tables, is_binary=True) as engine:
        wrong = [
            sql
            for sql in [*EVERYWHERE, *QUERIES[dialect]]
            if not same(
                list(map(plain, oracle.rows_of(ctx.sql(sql).to_arrow()))),
                list(map(plain, engine.rows(sql))),
                1e-9,
            )
        ]
    assert wrong == []


@pytest.mark.parametrize(
    ("dialect", "sql"),
    [
        ("mysql", "SELECT 2 = 2 > 0"),
        ("mysql", "SELECT 1 /*! + 1 */"),
        ("mysql", "SELECT 'a' UNION SELECT 'A'"),
        ("mysql", "SELECT utc_date"),
        ("postgres", "SELECT ~1 + 1"),
        ("postgres", "SELECT count(u.*) FROM (SELECT 1) u"),
        ("postgres", "SELECT floor(1.0 / 49 * 49)"),
        ("postgres", "SELECT ARRAY['a'] || '{b}'"),
        ("tsql", "SELECT TOP 1 WITH TIES 1 AS n ORDER BY n"),
        ("tsql", "SELECT 1 & 3 + 4"),
        ("oracle", "SELECT 1 FROM dual WHERE '' IS NULL"),
    ],
)
def test_what_would_have_another_meaning_is_refused(dialect, sql):
    with pytest.raises(UnsupportedError):
        SessionContext(dialect=dialect).sql(sql).to_arrow()


@pytest.mark.parametrize(
    ("dialect", "sql", "expected"),
    [
        ("trino", "SELECT DECIMAL '1.50'", [1.5]),
        (
            "trino",
            "SELECT * FROM (VALUES 1, 1, 2) v(n) ORDER BY n FETCH FIRST ROW WITH TIES",
            [1, 1],
        ),
        ("tsql", "SELECT 3000000001 / 2", [1500000000.5]),
        ("tsql", "SELECT SIGN(2.5) / 2", [0.5]),
        ("bigquery", "SELECT SPLIT('', '')", [[""]]),
    ],
)
def test_values_that_follow_from_the_manuals(dialect, sql, expected):
    assert SessionContext(dialect=dialect).sql(sql).to_arrow().column(0).to_pylist() == expected
