"""Every way that we know to what a policy hides."""

import os

import pyarrow as pa
import pytest
from pyarrow import parquet

from dfschema import FieldNotFoundError, PlanError, SessionContext
from tests.support import oracle, tables

ORDERS = pa.table(
    {
        "ssn": ["s1", "s2", "s3"],
        "id": [1, 2, 3],
        "tenant": [7, 9, 7],
        "card": ["40001", "oops", "41111"],
    }
)


def guarded(source=ORDERS, rows="tenant = $t", **options):
    ctx = SessionContext(**options)
    ctx.register("orders", source, primary_key="card")
    ctx.register("allowed", {"tenant": [7]})
    ctx.sql("CREATE VIEW earlier AS SELECT * FROM orders")
    ctx.add_policy(
        "orders", rows=rows, masks={"card": "right(card, 1)"}, hide=["ssn"], params={"t": 7}
    )
    return ctx


def rows(ctx, sql):
    return oracle.rows_of(ctx.sql(sql).to_arrow())


@pytest.mark.parametrize("policy", ["tenant = $t", "tenant IN (SELECT tenant FROM allowed)"])
@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("FROM orders ORDER BY id", [(1, 7, "1"), (3, 7, "1")]),
        ("FROM earlier ORDER BY id", [(1, 7, "1"), (3, 7, "1")]),
        ("SELECT DISTINCT card FROM main.ORDERS", [("1",)]),
        ("SELECT count(*), max(tenant), min(card) FROM orders", [(2, 7, "1")]),
        ("SELECT id FROM orders WHERE card = '40001'", []),
        ("SELECT id FROM orders WHERE id = 2 AND error(card) IS NULL", []),
        (
            "SELECT orders::VARCHAR FROM orders WHERE id = 1",
            [("{'id': 1, 'tenant': 7, 'card': 1}",)],
        ),
        ("WITH allowed AS (SELECT 9 AS tenant) SELECT id FROM orders ORDER BY 1", [(1,), (3,)]),
        (
            "SELECT column_name, max FROM (SUMMARIZE orders)",
            [("id", "3"), ("tenant", "7"), ("card", "1")],
        ),
        ("SELECT column_name FROM (DESCRIBE orders)", [("id",), ("tenant",), ("card",)]),
        ("PIVOT (SELECT tenant FROM orders) ON tenant USING count(*)", [(2,)]),
        ("SELECT count(*) FROM orders a, orders b WHERE a.card = b.card", [(4,)]),
    ],
)
def test_queries_see_only_what_the_policy_shows(sql, expected, policy, tmp_path):
    parquet.write_table(ORDERS, path := tmp_path / "orders.parquet")
    assert rows(guarded(path, policy), sql) == expected


def test_a_hidden_column_does_not_exist():
    ctx = guarded()
    for name in "ssn", "ssm":
        with pytest.raises(FieldNotFoundError) as caught:
            ctx.sql(f"SELECT {name} FROM orders")
        assert "ssn" not in caught.value.suggestions
    assert [each.code for each in ctx.check("SELECT ssn FROM orders")] == ["unknown-column"]
    assert ctx.scan("orders").schema.names == ["id", "tenant", "card"]


def test_the_builder_is_guarded_and_an_earlier_scan_is_refused():
    ctx = oracle.context({"orders": ORDERS})
    earlier = ctx.scan("orders").build()
    ctx.add_policy("orders", rows="ssn = 's2'", hide="ssn")
    assert ctx.query(ctx.scan("orders").select("id").build()).to_arrow().to_pylist() == [{"id": 2}]
    with pytest.raises(PlanError, match="before it had a policy"):
        ctx.query(earlier)


def test_a_user_s_view_cannot_stand_in_for_the_policy_s():
    ctx = oracle.context({"orders": ORDERS})
    ctx.sql("CREATE VIEW mine AS SELECT 7 AS tenant")
    ctx.add_policy("orders", rows="EXISTS (FROM mine WHERE mine.tenant = orders.tenant)")
    ctx.sql("CREATE OR REPLACE VIEW mine AS SELECT 9 AS tenant")
    assert rows(ctx, "SELECT id FROM orders ORDER BY 1") == [(1,), (3,)]


def test_registering_again_keeps_the_policy_and_changes_what_it_reads():
    ctx = guarded(rows="tenant IN (FROM allowed)")
    ctx.register("orders", ORDERS.slice(1))
    assert rows(ctx, "FROM orders") == [(3, 7, "1")]
    ctx.register("allowed", {"tenant": [9]})
    assert rows(ctx, "FROM orders") == [(2, 9, "s")]
    with pytest.raises(PlanError, match="ssn"):
        ctx.register("orders", {"id": [1]})


def test_policies_add_up():
    ctx = guarded()
    ctx.add_policy("orders", rows="ssn = 's3'", hide="tenant")
    assert rows(ctx, "FROM orders") == [(3, "1")]


def test_the_table_s_file_cannot_be_read(tmp_path):
    parquet.write_table(ORDERS, path := tmp_path / "orders.parquet")
    parquet.write_table(ORDERS.slice(0, 1), other := tmp_path / "other.parquet")
    os.link(path, link := tmp_path / "link.parquet")
    ctx = guarded(path, allow_files=True)
    for each in path, link, tmp_path, tmp_path / "or*.parquet":
        with pytest.raises(PlanError, match="policy"):
            ctx.sql(f"FROM '{each}'")
    assert len(rows(ctx, f"FROM '{other}'")) == 1


def test_a_provided_table_keeps_its_policy_under_every_spelling():
    ctx = SessionContext()
    ctx.add_table_provider(lambda name: ORDERS if name.lower().endswith("orders") else None)
    ctx.add_policy("ORDERS", rows="tenant = 9")
    for name in "orders", "Orders", "main.orders", "other.orders":
        assert rows(ctx, f"SELECT id FROM {name}") == [(2,)]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({}, "needs rows"),
        ({"rows": "true) FROM (orders"}, "one expression"),
        ({"rows": "true); SELECT (1"}, "one expression"),
        ({"rows": "tenant = $t"}, "parameter"),
        ({"rows": "count(*) > 1"}, "aggregate"),
        ({"masks": {"id": "'none'"}}, "must be BIGINT"),
        ({"hide": ["nope"]}, "nope"),
        ({"hide": ORDERS.column_names}, "every column"),
    ],
)
def test_a_bad_policy_is_refused(options, cause):
    ctx = oracle.context({"orders": ORDERS})
    with pytest.raises(PlanError, match=cause):
        ctx.add_policy("orders", **options)
    assert len(rows(ctx, "FROM orders")) == 3


def test_a_key_still_reaches_the_scan_and_passes_the_fence():
    query = guarded().sql("SELECT id FROM orders WHERE id = 3 AND CAST(card AS INT) > 0")
    *_, above, _ = str(query.optimized_plan()).splitlines()
    assert "= 3" in above and "CAST" not in above
    inside, _, outside = query.to_sql("postgres").partition("OFFSET 0")
    assert '"id" = 3' in inside and "> 0" in outside


def test_nothing_is_fenced_if_nothing_can_fail():
    ctx = oracle.context({"orders": ORDERS})
    ctx.add_policy("orders", rows="tenant = 7")
    assert "OFFSET" not in ctx.sql("SELECT id + 1 FROM orders WHERE id = 3").to_sql("postgres")


def test_a_policy_s_plan_does_not_grow_with_width():
    ctx = oracle.context({"t": tables.wide_schema(20_000)})
    ctx.add_policy("t", rows="c1 > 0", masks={"c5": "0"}, hide=["c9"])
    assert len(ctx.sql("SELECT * FROM t").explain()) < 1_000


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT a, b, c FROM t",
        "SELECT a, b, c FROM (FROM t LIMIT 9) WHERE d > 0",
        "FROM (SELECT a, b, c, d FROM t)",
        "WITH w AS (FROM t) SELECT y.a, y.b, y.c, y.d FROM w x, w y",
        "SELECT a, b, c, d FROM (FROM t UNION ALL FROM t)",
        "SELECT count(*) FROM (SELECT 1 FROM t GROUP BY a, b, c, d)",
        "SELECT COLUMNS('^[a-d]$') FROM t",
    ],
)
def test_a_column_that_we_never_knew_stays_out(sql):
    known = pa.table({name: [1, 1] for name in "abcd"})
    written = oracle.context({"t": known}).sql(sql).to_sql()
    larger = oracle.connect({"t": known.append_column("secret", pa.array([5, 6]))})
    assert larger.sql(written).fetchall() == oracle.connect({"t": known}).sql(sql).fetchall()


@pytest.mark.parametrize("dialect", ["postgres", "mysql", "sqlite", "bigquery", "tsql", "spark"])
def test_a_condition_is_one_in_every_dialect(dialect):
    """To T-SQL, `SELECT tenant = 9` gives an alias."""
    ctx = oracle.context({"orders": ORDERS}, dialect=dialect)
    ctx.add_policy("orders", rows="tenant = $t -- mine", params={"t": 9})
    assert rows(ctx, "SELECT id FROM orders") == [(2,)]
