"""What the cases in cases/pivot.sql cannot show: width, limits, and the reading of values."""

import numpy as np
import pyarrow as pa
import pytest

from dfschema import PlanError, SessionContext, SourceError, expr, logical
from tests.support import oracle, settings, tables


@pytest.mark.parametrize("options", settings.VARIED)
def test_many_columns_are_the_transposed_matrix(options):
    random = np.random.default_rng(3)
    matrix, order = random.random((40, 3_000)), random.permutation(40 * 3_000)
    ids, keys = np.divmod(order, 3_000)
    long = pa.table({"id": ids, "key": keys + 10_000, "value": matrix.ravel()[order]})
    ctx = oracle.context({"long": long}, **options)
    query = ctx.sql("PIVOT long ON key USING sum(value) ORDER BY id")
    assert query.schema.names == ["id", *map(str, range(10_000, 13_000))]
    assert len(query.explain()) < 2_000
    np.testing.assert_array_equal(query.to_numpy()[:, 1:], matrix)


@pytest.mark.parametrize("keys", ["a", "a % 400, a // 400"])
def test_too_many_columns_are_refused(keys):
    ctx = oracle.context({"t": pa.table({"a": np.arange(150_000)})})
    with pytest.raises(PlanError, match="more than 100,000 columns"):
        ctx.sql(f"PIVOT t ON {keys}")


def test_a_check_needs_no_data():
    ctx = SessionContext()
    ctx.register("t", tables.standard()["t"].schema)
    assert ctx.check("SELECT anything FROM (PIVOT t ON s USING sum(i) GROUP BY k)") == []
    wrong = ctx.check("PIVOT t ON ss USING sum(ii) GROUP BY kk")
    assert [each.column for each in wrong] == [12, 25, 38]
    (listed,) = ctx.check("SELECT c FROM (PIVOT t ON s IN ('a', 'b') USING sum(i) GROUP BY k)")
    assert listed.column == 8
    with pytest.raises(SourceError, match="no rows to read"):
        ctx.sql("PIVOT t ON s")


def test_rules_hide_values_from_the_names_too():
    def only_first_tenant(plan):
        if not isinstance(plan, logical.Scan):
            return plan
        return logical.Filter(plan, expr.call("=", plan.column("tenant"), 1))

    ctx = oracle.context({"t": pa.table({"tenant": [1, 1, 2], "item": ["a", "b", "secret"]})})
    ctx.add_rule(only_first_tenant, once=True)
    assert ctx.sql("PIVOT t ON item").to_arrow().to_pylist() == [{"tenant": 1, "a": 1, "b": 1}]


def test_a_view_has_the_values_of_the_moment():
    ctx = oracle.context({"t": pa.table({"k": ["a"]})})
    ctx.sql("CREATE VIEW w AS PIVOT t ON k")
    ctx.register("t", pa.table({"k": ["b", "c", "c"]}))
    assert ctx.sql("FROM w").to_arrow().to_pylist() == [{"b": 1, "c": 2}]


def test_lineage_has_the_key_and_the_value():
    query = oracle.context(tables.standard()).sql("PIVOT t ON k USING sum(i) GROUP BY s")
    assert {column.name for column in query.lineage().direct(1)} == {"i"}
    assert {column.name for column in query.lineage().indirect()} == {"k"}


def test_summarize_is_exact_where_duckdb_estimates():
    values = np.random.default_rng(5).integers(0, 5_000, 20_001).astype(float)
    ctx = oracle.context({"t": pa.table({"x": values})}, **settings.VARIED[1])
    (row,) = ctx.sql("SUMMARIZE t").to_arrow().to_pylist()
    assert row["approx_unique"] == len(set(values))
    assert [float(row[q]) for q in ("q25", "q50", "q75")] == list(
        np.percentile(values, [25, 50, 75])
    )


def test_no_type_or_value_stops_summarize():
    big = 2**63 - 1
    columns = {
        "odd": [float("nan"), float("inf"), None],
        "huge": [1e308, -1e308, 1e308],
        "big": [big, big, -big],
        "list": [[1], None, []],
        "struct": [{"a": 1}, None, None],
        "nulls": [None] * 3,
        "blob": [b"\xff", b"", None],
        "span": pa.array([1, 2, 3], pa.duration("s")),
    }
    rows = oracle.context({"t": pa.table(columns)}).sql("SUMMARIZE t").to_arrow()
    assert rows["column_name"].to_pylist() == list(columns)
    shares = [33.33, 0, 0, 33.33, 66.67, 100, 33.33, 0]
    assert [float(each) for each in rows["null_percentage"].to_pylist()] == shares
