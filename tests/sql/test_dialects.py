"""A dialect chooses the syntax, and the meaning is DuckDB's.

`make test-sqlglot` runs this file with the oldest and the newest sqlglot that we allow.
"""

import random
import subprocess
import sys

import pyarrow as pa
import pytest

from dfschema.errors import PlanError, SQLSyntaxError, UnsupportedError
from tests.support import oracle

DIALECTS = ["mysql", "postgres", "snowflake", "bigquery", "tsql", "sqlite", "spark", "trino"]
TABLES = {"t": pa.table({"id": [1, 2, 3], "n": [7, None, 0], "s": ["Ada", None, "it's"]})}

every_dialect = pytest.mark.parametrize("dialect", DIALECTS)


def session(dialect):
    return oracle.context(TABLES, dialect=dialect, semantics="dfschema")


def faults(dialect, sql):
    return [(each.code, each.line, each.column) for each in session(dialect).check(sql)]


@pytest.fixture(scope="module")
def duckdb():
    return oracle.connect(TABLES)


@every_dialect
@pytest.mark.parametrize(
    "sql",
    [
        "SELECT n FROM t ORDER BY n",
        "SELECT n FROM t ORDER BY n DESC",
        "SELECT n FROM t ORDER BY n NULLS FIRST",
        "SELECT rank() OVER (ORDER BY n DESC) FROM t ORDER BY id",
        "SELECT id / 2, id - (n - 1) + 2, -id % 2, 5 + id % 2 * 3, +id FROM t ORDER BY id",
        "SELECT log(100), log(2, 8), concat(s, 'x'), greatest(n, 1) FROM t ORDER BY id",
        "SELECT length(s), substring(s, 2, 1), position('a' IN s), trim(s) FROM t ORDER BY id",
        "SELECT n IS NOT NULL, n NOT IN (7), s NOT LIKE 'A%' FROM t ORDER BY id",
        "SELECT CAST(2.6 AS BIGINT), CAST(id AS VARCHAR(1)) FROM t ORDER BY id",
        "SELECT date_trunc('month', DATE '2024-02-20'), extract(year FROM DATE '2024-02-20')",
        "SELECT INTERVAL '1.5 days', INTERVAL '2' HOUR, INTERVAL '1 day 2 hours'",
        "SELECT DATE '2024-01-01' - INTERVAL '1' DAY + INTERVAL '1' HOUR",
        "SELECT id FROM t ANTI JOIN t u ON t.id = u.n + 1 ORDER BY id",
        "SELECT id FROM t ORDER BY id DESC FETCH FIRST ROW ONLY",
        "SELECT count(*), count(DISTINCT n), corr(DISTINCT id, n) FROM t",
        "SELECT max(COLUMNS('id|n')), min(coalesce(*COLUMNS('id|n'))) FROM t",
        "SELECT * NOT LIKE 's' FROM t ORDER BY id",
        "SELECT * FROM (SELECT id, n FROM t) c UNPIVOT (v FOR k IN (id, n)) ORDER BY 1, 2",
        "UNPIVOT (SELECT id, n FROM t) ON COLUMNS(*) INTO NAME k VALUE v ORDER BY k, v LIMIT 4",
        "CREATE OR REPLACE VIEW v (a) AS SELECT id FROM t; SELECT a FROM v ORDER BY a",
    ],
)
def test_duckdbs_meaning_can_be_kept(dialect, sql, duckdb):
    found = session(dialect).sql(sql).to_arrow()
    oracle.assert_same_rows(found, duckdb.sql(sql).to_arrow_table(), ordered=True)


@every_dialect
def test_results_are_named_as_in_duckdb(dialect, duckdb):
    sql = "SELECT id + 1, n IS NOT NULL, lower(s), log(id), id AS Mixed FROM t"
    assert session(dialect).sql(sql).to_arrow().column_names == duckdb.sql(sql).columns


@pytest.mark.parametrize(
    ("dialect", "sql", "expected"),
    [
        ("mysql", 'SELECT IFNULL(`s`, "none") FROM t ORDER BY id LIMIT 1, 1', ["none"]),
        ("mysql", r"SELECT 'a\'b\\c\n'", ["a'b\\c\n"]),
        ("mysql", "SELECT 7 DIV 2", [3]),
        ("mysql", "SELECT 1 | 2 = 3", [True]),
        ("mysql", "SELECT 6 ^ 3", [5]),
        ("postgres", "SELECT s || n::text FROM t ORDER BY id", ["Ada7", None, "it's0"]),
        ("postgres", "SELECT s ~ 'd' FROM t ORDER BY id", [True, None, False]),
        ("postgres", "SELECT $$a'b$$", ["a'b"]),
        ("postgres", "SELECT id FROM t ORDER BY id DESC FETCH FIRST 1 ROWS ONLY", [3]),
        ("tsql", "SELECT TOP 1 x = [s] FROM t ORDER BY id", ["Ada"]),
        ("tsql", "SELECT ISNULL(n, -1) FROM t ORDER BY id", [7, -1, 0]),
        ("snowflake", "SELECT nvl(n, 1) * 2 FROM t ORDER BY id", [14, 2, 0]),
        ("snowflake", "SELECT iff(id > 1, 'y', 'n') FROM t ORDER BY id", ["n", "y", "y"]),
        ("bigquery", "SELECT SAFE_CAST(s AS INT64) FROM t WHERE id = 1", [None]),
        ("bigquery", "SELECT DATETIME_DIFF('2024-01-02', '2024-01-01', HOUR)", [24]),
        ("bigquery", "SELECT last_value(n IGNORE NULLS) OVER (ORDER BY id) FROM t", [7, 7, 0]),
        ("snowflake", "SELECT lag(n) IGNORE NULLS OVER (ORDER BY id) FROM t", [None, 7, 7]),
        ("sqlite", "SELECT id FROM t ORDER BY id LIMIT 2 - 3 % 2", [1]),
        ("spark", "SELECT id FROM t WHERE n <=> NULL", [2]),
        ("sqlite", "SELECT count([n]) FROM t", [2]),
    ],
)  # fmt: skip
def test_syntax_and_functions_of_a_dialect(dialect, sql, expected):
    assert session(dialect).sql(sql).to_arrow().column(0).to_pylist() == expected


@pytest.mark.parametrize(
    ("dialect", "sql", "params"),
    [
        ("mysql", "SELECT id + ? FROM t ORDER BY id LIMIT ?, ?", [10, 2, 1]),
        ("mysql", "SELECT @a + @b", {"a": 10, "b": 3}),
        ("tsql", "SELECT TOP (?) id + ? FROM t ORDER BY id DESC", [1, 10]),
        ("postgres", "SELECT coalesce($2,$1)", [1, 13]),
        ("postgres", "SELECT coalesce($b,$a)", {"a": 1, "b": 13}),
        ("sqlite", "SELECT :a + 3", {"a": 10}),
    ],
)
def test_parameters(dialect, sql, params):
    assert session(dialect).sql(sql, params).to_arrow().column(0).to_pylist() == [13]


@pytest.mark.parametrize("name", ["nvl", "decode"])
def test_a_registered_function_is_not_translated(name):
    ctx = session("snowflake")
    ctx.register_function(name, lambda a, b: b, [pa.int64(), pa.int64()], pa.int64())
    assert ctx.sql(f"SELECT {name}(id, id + 1) AS x FROM t").to_arrow()["x"].to_pylist() == [
        2,
        3,
        4,
    ]


@pytest.mark.parametrize(
    ("dialect", "sql"),
    [
        ("postgres", "SELECT id FROM t FOR UPDATE"),
        ("postgres", "SELECT id INTO u FROM t"),
        ("postgres", "SELECT id FROM t TABLESAMPLE SYSTEM (1)"),
        ("postgres", "INSERT INTO t VALUES (1)"),
        ("tsql", "SELECT TOP 1 WITH TIES id FROM t ORDER BY id"),
        ("tsql", "SELECT id FROM t WITH (NOLOCK)"),
        ("spark", "SELECT id FROM t SORT BY id"),
        ("mysql", "SELECT id FROM t GROUP BY id WITH TOTALS"),
        ("mysql", "SELECT soundex(s) FROM t"),
        ("mysql", "CREATE ALGORITHM=MERGE VIEW v AS SELECT 1"),
        ("bigquery", "SELECT CAST(id AS BIGNUMERIC) FROM t"),
        ("bigquery", "SELECT AS STRUCT id FROM t"),
        ("bigquery", "SELECT CAST(s AS DATE FORMAT 'YYYY') + CAST(s AS GEOGRAPHY) FROM t"),
    ],
)
def test_nothing_is_dropped_or_approximated(dialect, sql):
    with pytest.raises(UnsupportedError):
        session(dialect).sql(sql)


@every_dialect
@pytest.mark.parametrize(
    "sql", ["SELECT id,, n FROM t", "SELECT id FROM t WHERE", "SELECT (1", "SELECT 'a", "id + 1"]
)
def test_syntax_errors(dialect, sql):
    with pytest.raises(SQLSyntaxError):
        session(dialect).sql(sql)


def test_faults_are_placed_in_the_text_as_written():
    sql = (
        "SELECT TOP 1 '/* @3 */', ISNULL([n], oops)\n"
        "  FROM t WHERE nope(id) = 1 AND t.oops > 0;\n"
        "SELECT id FROM t WHERE id = = 1;\n"
        "SELECT 1 + id FROM /* é */ missing;\n"
        "SELECT 'unclosed"
    )
    assert faults("tsql", sql) == [
        ("unknown-column", 1, 38),
        ("unknown-function", 2, 16),
        ("unknown-column", 2, 33),
        ("syntax", 3, 29),
        ("unknown-table", 4, 28),
        ("syntax", 5, 8),
    ]


def test_a_function_that_is_lacking_hides_no_fault_of_its_arguments():
    found = faults("snowflake", "SELECT soundex(oops) FROM t")
    assert sorted(code for code, _, _ in found) == ["unknown-column"]


def test_a_hint_hides_no_other_fault():
    found = faults("tsql", "SELECT oops FROM t OPTION (MAXRECURSION 0)")
    assert sorted(code for code, _, _ in found) == ["unknown-column"]


def test_a_check_declares_tables():
    sql = """CREATE TABLE `u` (`a` int(11) NOT NULL AUTO_INCREMENT, b ENUM('x'), c DATE, KEY k (a))
        ENGINE=InnoDB; CREATE INDEX i ON u (a); SELECT a, b, c FROM u; SELECT d FROM u"""
    assert [code for code, _, _ in faults("mysql", sql)] == ["unknown-column"]


def test_a_chain_may_have_any_length():
    sql = "SELECT 0" + " + id - 1" * 2_000 + " FROM t WHERE id = 2" + " OR id = 9" * 2_000
    assert session("postgres").sql(sql).to_arrow().column(0).to_pylist() == [2_000]


@pytest.mark.parametrize(
    ("before", "after", "depth"),
    [
        ("(", ")", 100_000),
        ("NOT ", "", 50_000),
        ("- ", "", 50_000),
        ("", "::int", 50_000),
        ("x -> ", "", 50_000),
        ("IF a AND ", "", 20_000),
        ("CASE WHEN a THEN ", " END", 5_000),
        ("ARRAY[", "]", 40),
        ("DATE(", ")", 40),
        ("(SELECT 1 LIMIT ", ")", 40),
        ("nvl2(div0(1, ", "), 1, 2)", 20),
        ("", " FROM t" + " JOIN t" * 60, 1),
    ],
    ids=lambda value: str(value)[:12],
)
def test_deep_text_is_refused(before, after, depth):
    with pytest.raises(PlanError, match="nests"):
        session("snowflake").sql(f"SELECT {before * depth}1{after * depth}")


@every_dialect
def test_only_our_errors_escape(dialect):
    words = """SELECT nvl ( n , ? ) , CAST ( s AS DECIMAL ( 3 ) ) , * , INTERVAL '1' DAY + 2 FROM t
        LEFT JOIN t u ON NOT t . id IS NULL UNPIVOT ORDER BY 1 LIMIT 2 ; CREATE TABLE v ( a INT )"""
    ctx, rng = session(dialect), random.Random(dialect)
    for _ in range(150):
        text = words.split()
        for _ in range(rng.randint(1, 3)):
            start = rng.randrange(len(text))
            text[start : start + rng.randint(0, 3)] = rng.sample(words.split(), rng.randint(0, 1))
        assert all(each.line == 1 for each in ctx.check(" ".join(text)))


def test_the_default_dialect_does_not_import_sqlglot():
    code = "import sys, dfschema; dfschema.SessionContext().sql('SELECT 1'); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "dfschema" in modules and "sqlglot" not in modules
