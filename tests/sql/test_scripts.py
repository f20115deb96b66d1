import pyarrow as pa
import pytest

from dfschema import PlanError, SessionContext, UnsupportedError
from tests.support import oracle


@pytest.fixture
def ctx():
    return oracle.context(
        {"t": pa.table({"n": [1, 2, 3], "s": [{"a": {"b": 7}}, None, {"a": None}]})}
    )


def rows(ctx, sql):
    return oracle.rows_of(ctx.sql(sql).to_arrow())


def test_the_last_query_is_bound_where_it_stands(ctx):
    script = """
        CREATE VIEW big (m) AS SELECT n FROM t WHERE n > 1;
        SELECT 0;
        SELECT m FROM big WHERE m = (SELECT max(m) FROM big);
        DROP VIEW big"""
    assert rows(ctx, script) == [(3,)]
    with pytest.raises(PlanError, match='no table named "big"'):
        ctx.sql("FROM big")


def test_a_view_outlives_its_script_and_reads_the_current_tables(ctx):
    assert ctx.sql("CREATE TEMP VIEW w AS SELECT sum(n) FROM t").to_arrow().shape == (0, 0)
    ctx.sql("CREATE VIEW IF NOT EXISTS W AS SELECT 0; DROP VIEW IF EXISTS absent")
    assert rows(ctx, "WITH t AS (SELECT 9 AS n) FROM w") == [(6,)]
    ctx.register("t", pa.table({"n": [5]}))
    assert rows(ctx, "FROM w") == [(5,)]
    assert rows(ctx, "CREATE OR REPLACE VIEW W AS SELECT 1; FROM w") == [(1,)]


@pytest.mark.parametrize(
    ("script", "fault"),
    [
        ("CREATE VIEW w AS SELECT 2", "exists already"),
        ("CREATE OR REPLACE VIEW t AS SELECT 2", "exists already"),
        ("DROP VIEW t", "is a table"),
        ("DROP VIEW absent", "no table named"),
        ("CREATE VIEW z AS SELECT nope FROM t", "nope"),
        ("CREATE OR REPLACE VIEW w AS FROM w; FROM w", "reads itself"),
    ],
)
def test_a_wrong_script_changes_nothing(ctx, script, fault):
    with pytest.raises(PlanError, match=fault):
        ctx.sql(f"CREATE VIEW w AS SELECT 1; {script}")
    assert rows(ctx, "CREATE VIEW w AS FROM t; SELECT count(*) FROM w") == [(3,)]


def test_other_statements_are_refused(ctx):
    with pytest.raises(UnsupportedError, match="CREATE TABLE"):
        ctx.sql("CREATE TABLE z AS SELECT 1")


def test_fields_of_structs(ctx):
    sql = "SELECT s.a.b, t.S.a.b, (s).a['b'], (SELECT s.a.b) FROM t"
    assert rows(ctx, sql) == [(7,) * 4, (None,) * 4, (None,) * 4]
    assert ctx.sql("SELECT s.a.b, t.s.a FROM t").schema.names == ["b", "a"]


def test_a_new_view_sees_the_views_beneath_it_as_they_are_now():
    ctx = SessionContext()
    ctx.register("t", {"a": [1, 1], "b": [2, 2]})
    ctx.sql(
        "CREATE VIEW v AS FROM t; CREATE VIEW totals AS SELECT a, sum(b) AS n FROM v GROUP BY a"
    )
    # These need the keys and the rows of what they read.
    ctx.sql("CREATE VIEW keyed AS SELECT a, n FROM totals GROUP BY a")
    ctx.sql("CREATE VIEW spread AS PIVOT v ON a USING sum(b)")
    assert ctx.sql("FROM keyed, spread").to_arrow().to_pylist() == [{"a": 1, "n": 4, "1": 4}]
    ctx.register("t", {"c": [3]})
    with pytest.raises(PlanError, match='"a"'):
        ctx.sql("CREATE VIEW stale AS SELECT a FROM v")
    ctx.sql("CREATE VIEW fresh AS SELECT c FROM v")
    ctx.sql("CREATE VIEW above AS FROM fresh")
    ctx.sql("CREATE OR REPLACE VIEW fresh AS SELECT c AS d FROM v")
    with pytest.raises(PlanError, match='"c"'):
        ctx.sql("CREATE VIEW stale AS SELECT c FROM above")


def test_a_system_table_is_unsupported(ctx):
    with pytest.raises(UnsupportedError, match="system table"):
        ctx.sql("FROM information_schema.tables")
