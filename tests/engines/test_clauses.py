"""Queries whose clauses each engine reads in its own way. It and we run the same text."""

import pytest

from dfschema import SessionContext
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
    "SELECT i0 FROM t UNION SELECT 999 INTERSECT SELECT i1 FROM t ORDER BY 1",
    "SELECT id FROM t WHERE i0 NOT IN (1, 2) AND b0 BETWEEN -2 AND i1 ORDER BY id",
    "SELECT id, CASE i0 WHEN 1 THEN 'a' WHEN i1 THEN s0 END FROM t ORDER BY id",
    "SELECT 2 * + 3 + 4, - 2 * - i0 % 3, NOT i0 = 1 OR o0 FROM t ORDER BY id",
]
ROWS = "SELECT id, (i0, i1) < (2, b0), (i0, i1) IN (SELECT b0, b1 FROM t) FROM t ORDER BY id"
QUERIES = {
    "sqlite": [ROWS, "SELECT g, max(id), s0 FROM t GROUP BY g ORDER BY g"],
    "postgres": [
        ROWS,
        "SELECT DISTINCT ON (g) g, id FROM t ORDER BY g, i0 DESC, id",
        "SELECT id, u.* FROM t, unnest(l0) WITH ORDINALITY AS u(e, n) ORDER BY id, n",
        "SELECT id, s0 ILIKE ANY (ARRAY['a%', '_']), s0 NOT LIKE ALL (ARRAY['a%']) FROM t",
        "SELECT percentile_cont(0.3) WITHIN GROUP (ORDER BY f0 DESC) FROM t",
    ],
    "mysql": [
        ROWS,
        "SELECT g, o0, count(*) FROM t GROUP BY g, o0 WITH ROLLUP ORDER BY 1, 2, 3",
        "SELECT group_concat(DISTINCT i0 ORDER BY i0 DESC SEPARATOR '|') FROM t",
    ],
    "spark": [
        "SELECT id, p, e FROM t LATERAL VIEW posexplode(l0) v AS p, e ORDER BY id, p",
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
