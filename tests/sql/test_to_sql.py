"""What `to_sql` writes is run in other engines, and must give the rows of the SQL it came from."""

import duckdb
import pyarrow as pa
import pytest

from dfschema import SessionContext, UnsupportedError
from dfschema.cli import main
from dfschema.expr import call, literal
from dfschema.logical import Filter, Scan
from tests.support import engines, oracle, tables

HOSTILE = [
    "a'b",
    'a"b',
    "a`b]",
    "x'; DROP TABLE t; --",
    'x" FROM t; --',
    "back\\",
    "\\' OR 1=1 --",
    "/* open",
    "two\nlines",
    "{0} {} %s $1 ?",
    "select",
    "é 😀",
]
DIALECTS = ["postgres", "sqlite", "mysql", "bigquery", "snowflake", "tsql", "spark", "trino"]
TABLES = {
    name: tables.mixed(rows, name, ["k", "i", "m", "s", "b", "d"])
    for name, rows in (("t", 30), ("u", 12))
}
PORTABLE = [
    "SELECT * EXCLUDE (m) FROM t WHERE k > 1 ORDER BY i DESC, id LIMIT 7 OFFSET 2",
    "SELECT k, count(*), count(DISTINCT s), sum(k) FILTER (WHERE b) FROM t GROUP BY k ORDER BY k",
    "SELECT id, k IN (SELECT k FROM u), k NOT IN (SELECT k FROM u WHERE k > 1) FROM t ORDER BY id",
    "SELECT id, (SELECT max(k) FROM u WHERE u.s = t.s) FROM t ORDER BY 2 DESC, id",
    "SELECT t.id FROM t SEMI JOIN u USING (k) ANTI JOIN u AS v ON v.s = t.s ORDER BY 1",
    "SELECT t.id, u.id FROM t FULL JOIN (FROM u WHERE k > 1) u USING (k) ORDER BY 1, 2",
    "WITH w AS (FROM t ORDER BY id LIMIT 9) SELECT b.id FROM w JOIN w b USING (k) ORDER BY 1",
    "SELECT k, b, count(*), grouping(k) FROM t GROUP BY ROLLUP (k, b) ORDER BY ALL",
    "SELECT DISTINCT ON (k) k, id FROM t ORDER BY k, id DESC",
    "SELECT id, rank() OVER (PARTITION BY b ORDER BY k) AS r FROM t QUALIFY r < 3 ORDER BY id",
    "SELECT id, sum(k) OVER (ORDER BY id ROWS 2 PRECEDING) FROM t ORDER BY id",
    "SELECT id, lag(s) OVER (ORDER BY id) FROM t ORDER BY id",
    "SELECT k FROM t EXCEPT ALL SELECT k FROM u ORDER BY k",
    "SELECT k FROM t UNION SELECT id FROM u ORDER BY k NULLS FIRST",
    "SELECT id, k / 2, k // 2, -k % 2, s || k, s LIKE 'a%', s LIKE '%\\%' FROM t ORDER BY id",
    "WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM r WHERE n < 5) FROM r ORDER BY n",
    "SELECT x.id FROM (FROM t ORDER BY id DESC LIMIT 3) x LEFT JOIN u USING (k) ORDER BY 1",
    'SELECT k AS "false", true AS active FROM t WHERE b = false GROUP BY k, active ORDER BY 1',
    "SELECT sign(k) // 2, hour(DATE '2020-01-01' + INTERVAL 5 HOUR), month(d) FROM t WHERE id < 0",
    "FROM (VALUES (1, 'a'), (2, NULL)) v(x, y) ORDER BY x",
    'SELECT id, id AS "ID", k AS id FROM t ORDER BY 1',
]


@pytest.fixture(
    scope="module",
    params=[
        pytest.param(
            name, marks=[pytest.mark.engines, pytest.mark.xdist_group(name)] * (name != "sqlite")
        )
        for name in ("sqlite", "postgres", "mysql")
    ],
)
def engine(request):
    named = {name: pa.table({name: [name, "other"]}) for name in HOSTILE}
    with engines.loaded(request.param, {**TABLES, **named}) as run:
        yield request.param, run, oracle.context({**TABLES, **named})


@pytest.mark.parametrize("optimized", [False, True])
@pytest.mark.parametrize("sql", PORTABLE)
def test_another_engine_gives_the_same_rows(sql, optimized, engine):
    dialect, run, ctx = engine
    expected = engines.with_floats(oracle.connect(TABLES).sql(sql).to_arrow_table())
    if dialect == "mysql" and ("FULL JOIN" in sql or "INTERVAL" in sql):
        pytest.skip("MySQL lacks it")
    found = run(ctx.sql(sql).to_sql(dialect, optimized), expected.schema)
    assert found == oracle.rows_of(expected)


def hostile_query(ctx, text, compares=True):
    name = '"' + text.replace('"', '""') + '"'
    test = f"{name} = $v" if compares else "true"
    sql = f"SELECT {name}, $v || {name} AS v FROM (FROM {name} LIMIT 5) {name} WHERE {test}"
    return ctx.sql(sql, {"v": text})


@pytest.mark.parametrize("text", HOSTILE)
def test_hostile_text_stays_text_in_another_engine(text, engine):
    dialect, run, ctx = engine
    query = hostile_query(ctx, text)
    assert run(query.to_sql(dialect), query.schema.to_arrow()) == [(text, text + text)]


@pytest.mark.parametrize("dialect", ["duckdb", *DIALECTS])
@pytest.mark.parametrize("text", HOSTILE)
def test_hostile_text_is_read_back_or_refused(text, dialect):
    data = {text: pa.table({text: [text]})}
    try:
        sql = hostile_query(oracle.context(data), text, compares=False).to_sql(dialect)
    except UnsupportedError as error:
        assert dialect != "duckdb" and "cannot quote" in str(error)
        return
    found = oracle.context(data, dialect=dialect, semantics="dfschema").sql(sql).to_arrow()
    assert found.to_pylist() == [{text: text, "v": text + text}]


@pytest.mark.parametrize("optimized", [False, True])
def test_names_order_and_types_are_the_result_s(optimized):
    sql = 'SELECT k, k, k + 1, sum(k) AS "K", NULL::DATE, 1.50, [k], count(*) FROM t GROUP BY k'
    query = oracle.context(TABLES).sql(sql)
    connection, sql = oracle.connect(TABLES), query.to_sql(optimized=optimized)
    assert connection.sql(sql).to_arrow_table().schema.types == query.schema.to_arrow().types
    assert [each[0] for each in connection.execute(sql).description] == query.schema.names


def test_rules_apply_to_a_plan_that_was_built():
    def only_even(plan):
        if type(plan) is not Scan:
            return plan
        return Filter(plan, call("=", call("%", plan.column("id"), literal(2)), literal(0)))

    ctx = oracle.context(TABLES)
    ctx.add_rule(only_even, once=True)
    connection = oracle.connect(TABLES)
    sql = ctx.query(ctx.scan("t").build()).to_sql()
    assert connection.sql(sql).fetchall() == connection.sql("FROM t WHERE id % 2 = 0").fetchall()


def test_clauses_merge_into_one_select():
    sql = "FROM (SELECT k, sum(i) AS n FROM (FROM t WHERE b) GROUP BY k) WHERE n > 1 ORDER BY k"
    assert oracle.context(TABLES).sql(sql).to_sql().count("SELECT") == 1


@pytest.mark.parametrize(
    ("sql", "dialect", "cause"),
    [
        ("SELECT twice(k) FROM t", "duckdb", "twice"),
        ("SELECT [k] FROM t", "sqlite", "sqlite"),
        ("FROM t ASOF JOIN u USING (k)", "postgres", "ASOF JOIN"),
        ("FROM t FULL JOIN u USING (k)", "mysql", "FULL JOIN"),
        ("SELECT k > 1 FROM t WHERE k > 0", "tsql", "BOOLEAN"),
        ("SELECT lag(k, -1) OVER (ORDER BY id) FROM t", "sqlite", "negative"),
        ("SELECT lead(k, NULL, 9) OVER (ORDER BY id) FROM t", "sqlite", "lead"),
        ("SELECT ntile(NULL) OVER (ORDER BY id) FROM t", "sqlite", "ntile"),
        ("SELECT round(m, -1) FROM t", "sqlite", "round"),
        ("FROM t FULL JOIN u ON t.k < u.k", "postgres", "equality"),
        ("FROM t", "cobol", "cobol"),
    ],
)
def test_what_a_dialect_cannot_say_is_refused(sql, dialect, cause):
    ctx = oracle.context(TABLES)
    ctx.register_function("twice", lambda x: x, [pa.int64()], pa.int64())
    with pytest.raises(UnsupportedError, match=cause):
        ctx.sql(sql).to_sql(dialect)


@pytest.mark.parametrize("optimized", [False, True])
@pytest.mark.parametrize(
    "sql",
    [
        "SELECT * EXCLUDE (c3) REPLACE (c2 * 2 AS c2) FROM t WHERE c7 > 1 ORDER BY c2 LIMIT 10",
        "SELECT avg(COLUMNS(*) * 2) FROM t",
        "SELECT DISTINCT * FROM t",
        "SELECT * FROM t JOIN u USING (id)",
        "SELECT *, rank() OVER (ORDER BY c1) AS r FROM t QUALIFY r < 3",
        "FROM t UNION ALL FROM t",
        "WITH w AS (FROM t) SELECT a.* FROM w AS a JOIN w AS b USING (id)",
    ],
)
def test_stars_stay_stars(sql, optimized):
    wide = {"t": tables.wide_schema(20_000), "u": tables.wide_schema(20_000, "d")}
    assert len(oracle.context(wide).sql(sql).to_sql(optimized=optimized)) < 400


def test_a_deep_plan_is_written():
    steps = ", ".join(f"s{n + 1} AS (SELECT x + 1 AS x FROM s{n} LIMIT 5)" for n in range(150))
    query = SessionContext().sql(f"WITH s0 AS (SELECT 0 AS x), {steps} FROM s150")
    assert duckdb.sql(query.to_sql()).fetchall() == [(150,)]


def test_the_command_line_writes_sql(capsys):
    assert main(["explain", "--format", "sql", "SELECT 1 + 2 AS three"]) == 0
    assert duckdb.sql(capsys.readouterr().out).fetchall() == [(3,)]
