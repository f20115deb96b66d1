"""Pairs, ranges, subqueries and edits give what the query written out does in DuckDB."""

import pytest

from dfschema import PlanError
from tests.support import oracle

SPREAD = "(SELECT name FROM (UNPIVOT (SELECT variance(COLUMNS('^f')) FROM t) ON *) ORDER BY value"


@pytest.mark.parametrize(
    ("sql", "plain"),
    [
        (
            r"""SELECT COLUMNS('^f1([0-3])') - COLUMNS('^f2(.)') AS "d\1" FROM t""",
            "SELECT f10 - f20 d0, f11 - f21 d1, f12 - f22 d2, f13 - f23 d3 FROM t",
        ),
        (
            "SELECT COLUMNS(t.* LIKE 'f2_') / COLUMNS(m.*) FROM t, "
            "(SELECT 4 F23, 1.5 f20, 2 f22, 3 f21) m",
            "SELECT f20 / 1.5 f20, f21 / 3 f21, f22 / 2 f22, f23 / 4 f23 FROM t",
        ),
        (
            "SELECT id FROM t WHERE COLUMNS('^f1([01])') < COLUMNS('^f2([01])')",
            "SELECT id FROM t WHERE f10 < f20 AND f11 < f21",
        ),
        (
            "SELECT sum(COLUMNS('^f1([01])')) FILTER (COLUMNS('^f2([01])') > 0) FROM t",
            "SELECT sum(f10) FILTER (f20 > 0) f10, sum(f11) FILTER (f21 > 0) f11 FROM t",
        ),
        (
            "SELECT alias(COLUMNS('^f1([01])')) || alias(COLUMNS('^f2([01])')) FROM t",
            "SELECT 'f10f20' f10, 'f11f21' f11 FROM t",
        ),
        ("SELECT max(COLUMNS('f9' TO 'F11')) FROM t", "SELECT max(COLUMNS('^f(9|1[01])$')) FROM t"),
        ("SELECT COLUMNS(t.id TO t.f0, type := 'integer') FROM t", "SELECT id, g FROM t"),
        (
            "SELECT COLUMNS((VALUES ('f3'), (NULL), ('ID'), ('f1'), ('F3'))) + 1 FROM t",
            "SELECT f3 + 1 f3, id + 1 id, f1 + 1 f1 FROM t",
        ),
        (
            "SELECT * EXCLUDE (COLUMNS('^f..'), f4, COLUMNS('f5' TO 'f9')) "
            "REPLACE (COLUMNS('^f') * 2, -id AS id) FROM t",
            "SELECT -id id, g, name, f0 * 2 f0, f1 * 2 f1, f2 * 2 f2, f3 * 2 f3 FROM t",
        ),
        (
            "SELECT t.* REPLACE (coalesce(COLUMNS(t.* LIKE 'f_3'), COLUMNS(m.*))) FROM t, "
            "(SELECT 70 f23, 80 f13) m",
            "SELECT * REPLACE (coalesce(f13, 80) AS f13, coalesce(f23, 70) AS f23) FROM t",
        ),
        (
            "SELECT * REPLACE (COLUMNS((VALUES ('f9'), ('f3'), ('f6'))) + id) FROM t",
            "SELECT * REPLACE (f3 + id AS f3, f6 + id AS f6, f9 + id AS f9) FROM t",
        ),
        (
            "SELECT min(COLUMNS(* REPLACE (-COLUMNS('^f[01]$')))) FROM t",
            "SELECT min(COLUMNS(*)) FROM (SELECT * REPLACE (-f0 AS f0, -f1 AS f1) FROM t)",
        ),
    ],
)
def test_as_written_out(ctx, duckdb, sql, plain):
    expected, query = duckdb.sql(plain).to_arrow_table(), ctx.sql(sql)
    assert query.columns == expected.column_names
    oracle.assert_same_rows(query.to_arrow(), expected, ordered=False)
    oracle.assert_same_rows(duckdb.sql(query.to_sql()).to_arrow_table(), expected, ordered=False)
    assert not ctx.check(sql)


def test_a_subquery_gives_the_order(ctx, table):
    expected = table.to_pandas().filter(regex="^f").var().nlargest(5).index
    assert ctx.sql(f"SELECT COLUMNS({SPREAD} DESC LIMIT 5)) FROM t").columns == list(expected)


@pytest.mark.parametrize(
    ("item", "message"),
    [
        ("COLUMNS('^f1(.)') - COLUMNS('^f2(.)')", '"f14" has no partner'),
        ("COLUMNS('^f2(.)') - COLUMNS('^f1(.)')", '"f14" has no partner'),
        ("COLUMNS('^f(1).') - COLUMNS('^f(1)$')", 'cannot tell "f10" from "f19"'),
        ("COLUMNS('f3' TO 'f1')", "cannot run backwards"),
        ("COLUMNS('f3' TO 'f99')", "f99"),
        ("COLUMNS((SELECT 'f99'))", "f99"),
        ("COLUMNS((SELECT name FROM t WHERE false))", "no column matches"),
        ("COLUMNS((SELECT 'f1', 'f2'))", "must have one column"),
        ("* EXCLUDE (COLUMNS('^z'))", "no column matches"),
        ("* REPLACE (COLUMNS('^f') + 1, 0 AS f2)", '"f2" is named twice'),
        ("* REPLACE (max(COLUMNS('^f')) OVER ROW)", "needs AS"),
    ],
)
def test_errors(ctx, item, message):
    with pytest.raises(PlanError, match=message):
        ctx.sql(f"SELECT {item} FROM t")
