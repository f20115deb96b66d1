"""The plans that only large inputs get, and what a scan makes of tiny batches."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from dfschema import SessionContext
from dfschema.logical import Aggregate
from dfschema.optimizer.rules import group_by_distinct
from dfschema.physical import DataSourceExec, ReuseExec
from dfschema.tree import post_order
from tests.support import oracle, settings
from tests.support.claims import verified_rows

_ALL = np.arange(3_000)
TABLES = {
    "big": pa.table({"k": pa.array(_ALL % 700, mask=_ALL % 97 == 0), "v": _ALL}),
    "few": pa.table({"k": [3, 3, None, 5, 9999], "w": [1, 2, 3, 4, 5]}),
}
TOTALS = "(SELECT k, sum(v) AS total FROM big GROUP BY k) AS totals"


def checked(sql, tables=TABLES, **options):
    query = oracle.context(tables, **options).sql(sql)
    expected = oracle.connect(TABLES).sql(sql).to_arrow_table()
    oracle.assert_same_rows(query.to_arrow(), expected, ordered=False)
    return query


def count(query, kind):
    return sum(type(each) is kind for each in post_order(query.physical_plan()))


@pytest.mark.parametrize("options", [settings.VARIED[1], settings.VARIED[3]])
@pytest.mark.parametrize(
    ("sql", "is_filtered"),
    [
        (f"FROM few JOIN {TOTALS} USING (k)", True),
        (f"FROM few LEFT JOIN {TOTALS} ON few.k IS NOT DISTINCT FROM totals.k", True),
        (f"FROM few RIGHT JOIN {TOTALS} USING (k)", False),
        (f"SELECT w, k IN (SELECT k FROM {TOTALS} WHERE total > 9) FROM few", False),
        ("SELECT w, (SELECT count(*) FROM big WHERE big.k = few.k) FROM few", True),
    ],
)
def test_a_small_side_filters_what_is_grouped_for_it(sql, is_filtered, options):
    query = checked(sql, **options)
    assert bool(count(query, ReuseExec)) == is_filtered
    if "partitions_per_task" not in options:
        verified_rows(query.physical_plan())


@pytest.mark.thorough
def test_a_side_that_never_ends_filters_nothing():
    sql = f"""WITH RECURSIVE r(k) AS (SELECT 1::BIGINT UNION SELECT k + 1 FROM r)
        FROM r LEFT JOIN {TOTALS} USING (k) LIMIT 3"""
    query = oracle.context(TABLES, **settings.VARIED[1]).sql(sql)
    assert not count(query, ReuseExec) and query.to_arrow().num_rows == 3


@pytest.mark.parametrize("kind", ["SEMI", "ANTI", "LEFT"])
def test_a_small_side_filters_what_is_shuffled_for_it(kind):
    sql = f"FROM few {kind} JOIN big ON few.k = big.k AND v > w"
    assert checked(sql, **settings.VARIED[3], broadcast_join_rows=50).analyze().shuffle_rows < 50


@pytest.mark.parametrize("options", settings.VARIED)
@pytest.mark.parametrize(
    ("sql", "groupings"),
    [
        ("SELECT count(DISTINCT k), sum(DISTINCT k) FROM big", 2),
        ("SELECT v % 3, count(DISTINCT k + v), avg(DISTINCT k + v) FROM big GROUP BY 1", 2),
        ("SELECT count(DISTINCT (k, v // 2000)) FROM big", 2),
        ("SELECT count(DISTINCT k) FROM big WHERE v < 0", 2),
        ("SELECT count(DISTINCT k), count(DISTINCT v) FROM big", 1),
        ("SELECT count(DISTINCT k), count(*) FROM big", 1),
    ],
)
def test_many_distinct_values_are_grouped(sql, groupings, options, monkeypatch):
    monkeypatch.setattr(group_by_distinct, "_FEW_VALUES", 0)
    plan = checked(sql, **options).optimized_plan()
    assert sum(type(each) is Aggregate for each in post_order(plan)) == groupings


def test_tiny_batches_are_joined_but_a_limit_reads_few():
    tiny = {**TABLES, "big": pa.Table.from_batches(TABLES["big"].to_batches(3))}
    assert len(list(checked("FROM big", tiny, target_partitions=1).to_batches())) < 12
    limited = oracle.context(tiny).sql("FROM big WHERE v > 1 LIMIT 9").analyze()
    assert all(e.rows < 30 for e in limited.operators if type(e.operator) is DataSourceExec)


@pytest.mark.parametrize("share", [2, 50, 5000])
def test_long_columns_are_decoded_as_late_as_they_can_be(share, tmp_path):
    values = np.random.default_rng(0).integers(0, 10_000, (4, 150_000))
    table = pa.table({n: pa.array(v, mask=v == 7) for n, v in zip("abcd", values, strict=True)})
    pq.write_table(table, tmp_path / "t.parquet", row_group_size=40_000)
    sql = f"""SELECT sum(c), count(d), max(t.a + b) FROM t JOIN (SELECT range * 2000003 % 9973 AS k
        FROM range(10000 // {share})) ON b = k WHERE t.a % 2 = 0"""
    found = oracle.context({"t": tmp_path / "t.parquet"}).sql(sql).to_arrow()
    expected = oracle.connect({"t": table}).sql(sql).to_arrow_table()
    oracle.assert_same_rows(found, expected, ordered=False)


def test_sparse_keys_are_found_among_many_rows():
    keys = np.arange(500) * (1 << 33) + np.arange(500) % 7
    probes = np.concatenate([keys, keys + 1, np.arange(40_000)])
    ctx = oracle.context({"few": pa.table({"k": keys}), "big": pa.table({"k": probes})})
    found = ctx.sql("SELECT k FROM big SEMI JOIN few USING (k)").to_arrow()["k"].to_numpy()
    assert sorted(found) == sorted(probes[np.isin(probes, keys)])


def test_a_constant_is_carried_along_many_equalities():
    ctx = SessionContext()
    ctx.register("t", {"k": [1, 2]})
    tables = ", ".join(f"t AS t{i}" for i in range(24))
    equal = " AND ".join(f"t{i}.k = t{j}.k" for i in range(24) for j in range(max(i - 3, 0), i))
    query = ctx.sql(f"SELECT count(*) FROM {tables} WHERE {equal} AND t0.k = 1")
    assert query.to_arrow()[0].to_pylist() == [1]
