"""A query goes back to its own engine, and gives the names and the rows that its text would."""

import re
from pathlib import Path

import pyarrow as pa
import pytest

from dfschema import PlanError, SessionContext, UnsupportedError
from tests.engines.samples import samples
from tests.support import servers

DUMP = Path(__file__).with_name("shop.sql")


def text_of(name):
    return DUMP.with_stem(name).read_text()


def shop():
    ctx = SessionContext(dialect="postgres")
    ctx.load_schema(DUMP)
    return ctx


def differences(engine, ctx):
    found = []
    for sql in text_of(ctx.config.dialect).splitlines():
        expected = sorted(map(repr, engine.rows(sql))), engine.names
        try:
            written = ctx.sql(sql).to_sql(ctx.config.dialect)
            ours = sorted(map(repr, engine.rows(written))), engine.names
        except (PlanError, servers.EngineError) as error:
            ours = str(error)
        found += [f"{sql}: {ours} for {expected}"] * (ours != expected)
    return found


@pytest.mark.engines
def test_everyday_queries_come_back_to_postgres():
    ctx = shop()
    ctx.declare_function("vat", [pa.decimal128(38, 10)], pa.decimal128(38, 10))
    with servers.started("postgres", {}) as engine:
        engine.rows(text_of("shop") + text_of("rows"))
        assert differences(engine, ctx) == []


@pytest.mark.parametrize("dialect", ["sqlite", pytest.param("mysql", marks=pytest.mark.engines)])
def test_everyday_queries_come_back(dialect):
    ctx, tables = SessionContext(dialect=dialect), {"t": samples(dialect)}
    ctx.register("t", tables["t"].schema)
    with servers.started(dialect, tables, is_binary=True) as engine:
        assert differences(engine, ctx) == []


@pytest.mark.parametrize(
    "value",
    [
        "query_to_xml('TABLE orders', true, true, '')",
        "table_to_xml('orders', true, true, '')",
        "pg_read_file('postgresql.conf')",
        "pg_catalog.pg_ls_dir('.')",
        "current_setting('data_directory')",
        "'orders'::regclass",
        "vat(total)",
        "public.lower(card)",
        "lower(jsonb_pretty(to_jsonb(vat(total))))",
        "(SELECT word FROM ts_stat('SELECT 1'))",
        "(SELECT 1 FROM dblink('', 'TABLE orders') AS t(x int))",
    ],
)
def test_what_could_read_more_than_its_arguments_is_refused(value):
    with pytest.raises(PlanError):
        shop().sql(f"SELECT {value} FROM orders").to_sql("postgres")


def test_an_opaque_call_is_refused_when_it_is_run_or_written_for_another_dialect():
    ctx = SessionContext(dialect="postgres")
    ctx.register("t", {"x": [1.5]})
    for value in "to_char(x, '9.9')", "jsonb_agg(x)", "x::money":
        query = ctx.sql(f"SELECT {value} FROM t WHERE false")
        assert query.to_sql("postgres")
        for attempt in query.to_arrow, query.to_sql, lambda query=query: query.to_sql("mysql"):
            with pytest.raises(UnsupportedError):
                attempt()


def test_a_declared_function_is_written_and_never_run():
    ctx = SessionContext()
    ctx.register("t", {"x": [1]})
    ctx.declare_function("geo.area", [pa.int64()], pa.float64())
    query = ctx.sql("SELECT geo.area(x) AS a FROM t")
    assert "geo.area(x)" in query.to_sql() and 'geo.area("x")' in query.to_sql("postgres")
    with pytest.raises(UnsupportedError, match="only declared"):
        query.to_arrow()


def test_a_dump_has_no_rows():
    ctx = shop()
    assert ctx.tables() == [f"public.{each}" for each in ("cards", "customers", "orders", "sales")]
    with pytest.raises(UnsupportedError, match="no data"):
        ctx.sql("SELECT id FROM orders").to_arrow()


def test_a_policy_reaches_a_dump_s_views_and_refuses_its_copies():
    ctx = shop()
    ctx.add_policy("orders", rows="tenant = 7")
    assert '"tenant" = 7' in ctx.sql("SELECT * FROM sales").to_sql("postgres")
    with pytest.raises(PlanError, match="may hold rows"):
        ctx.sql("SELECT * FROM cards")


COPIES = """
CREATE TABLE events (id int, tenant int, note text, amount numeric(400, 0), ratio float8);
CREATE VIEW notes AS SELECT id, note FROM events;
CREATE FUNCTION everything() RETURNS SETOF events LANGUAGE sql AS $$ TABLE events $$;
CREATE MATERIALIZED VIEW of_view AS SELECT * FROM notes;
CREATE MATERIALIZED VIEW of_function AS SELECT id FROM everything();
CREATE TABLE heir () INHERITS (events);
CREATE TABLE parent (LIKE events) PARTITION BY LIST (tenant);
ALTER TABLE ONLY parent ATTACH PARTITION events FOR VALUES IN (7, 9);
CREATE TABLE alike (LIKE events);
"""


@pytest.fixture
def guarded(tmp_path):
    (path := tmp_path / "dump.sql").write_text(COPIES)
    ctx = SessionContext(dialect="postgres")
    ctx.load_schema(path)
    ctx.add_policy("events", rows="tenant IN (SELECT tenant FROM alike)")
    return ctx


@pytest.mark.parametrize("table", ["of_view", "of_function", "heir", "parent"])
def test_a_table_that_may_hold_guarded_rows_is_refused(guarded, table):
    assert guarded.sql("SELECT id FROM alike").to_sql("postgres")
    with pytest.raises(PlanError, match="may hold rows"):
        guarded.sql(f"SELECT id FROM {table}")


@pytest.mark.parametrize(
    "term",
    [
        "CASE WHEN note LIKE 'S%' THEN now()::text::int ELSE 1 END = 1",
        "(note < 'S' OR concat('a', 'b')::int = 1)",
        "(note < 'S' OR now() - interval '9000 years' < now())",
        "amount > ratio",
    ],
)
def test_what_an_engine_may_fail_on_stays_above_the_fence(guarded, term):
    for optimized in False, True:
        written = guarded.sql(f"SELECT id FROM events WHERE {term}").to_sql("postgres", optimized)
        assert "WHERE" in written.partition("OFFSET 0")[2]
        assert not re.search("'S%?'|> ", written.partition("OFFSET 0")[0])


def test_a_view_does_not_name_a_hidden_column(guarded):
    guarded.add_policy("events", hide="note")
    with pytest.raises(PlanError, match="reads a column that is gone"):
        guarded.sql("SELECT id FROM notes")


@pytest.mark.parametrize("text", [r"\w@.*", "a :b.c", 'a :"b"', "${x}", r"x \g y"])
def test_a_loaded_view_keeps_its_strings(tmp_path, text):
    dump = f"CREATE TABLE t (m text); CREATE VIEW v AS SELECT m FROM t WHERE m = '{text}';"
    (tmp_path / "dump.sql").write_text(dump)
    ctx = SessionContext(dialect="postgres")
    ctx.load_schema(tmp_path / "dump.sql")
    assert f"'{text}'" in ctx.sql("SELECT m FROM v").to_sql("postgres")
