"""The search against a plain model, and the estimates that it works on."""

import random
import re
from functools import cache
from math import prod

import duckdb
import numpy as np
import pyarrow as pa
import pytest
from pyarrow import parquet

from dfschema import PlanError, SessionContext
from dfschema.optimizer.joins._search import Search


def random_graph(rng, count):
    rows = [10.0 ** rng.randint(1, 6) for _ in range(count)]
    pairs = {(rng.randrange(each), each) for each in range(1, count)}
    pairs |= {tuple(sorted(rng.sample(range(count), 2))) for _ in range(rng.randint(0, count))}
    return rows, [(1 << a | 1 << b, 10 ** -rng.uniform(1, 5), True) for a, b in pairs]


def least_cost(rows, edges):
    """Tries every tree without a cross product."""

    @cache
    def cost(members):
        if not members & (members - 1):
            return 0
        size = prod(each for at, each in enumerate(rows) if members >> at & 1)
        size *= prod(share for ends, share, _ in edges if ends & members == ends)
        halves = ((each, members - each) for each in range(1, members) if each & members == each)
        joinable = [(a, b) for a, b in halves if any(e & a and e & b for e, _, _ in edges)]
        return max(size, 1) + min((cost(a) + cost(b) for a, b in joinable), default=np.inf)

    return cost((1 << len(rows)) - 1)


@pytest.mark.parametrize("seed", range(40))
def test_a_small_graph_gets_the_best_order(seed):
    rows, edges = random_graph(random.Random(seed), 2 + seed % 7)
    search, least = Search(rows, [], edges, {}), least_cost(rows, edges)
    assert search.best().cost == pytest.approx(least)
    assert search.linearized().cost < 20 * least
    assert search.greedy().cost >= least * (1 - 1e-9)


@pytest.mark.parametrize("seed", range(12))
def test_moved_outer_semi_and_anti_joins_give_the_rows_of_duckdb(seed):
    rng, ctx, rival = random.Random(seed), SessionContext(), duckdb.connect()
    sql, shown = "FROM t0", [0]
    for number in range(7):
        count = rng.choice([2, 5, 9])
        table = pa.table({e: [rng.choice([*range(6), None]) for _ in range(count)] for e in "ab"})
        ctx.register(f"t{number}", table.cast(pa.schema({"a": pa.int8(), "b": pa.int8()})))
        rival.register(f"t{number}", table)
        if number:
            kind = rng.choice(["", "", "LEFT", "LEFT", "RIGHT", "SEMI", "ANTI"])
            other = f"t{rng.choice(shown)}.{rng.choice('ab')}"
            sql += f" {kind} JOIN t{number} ON t{number}.a = {other}"
            shown += [number] * (kind not in ("SEMI", "ANTI"))
    sql += f" WHERE coalesce(t{rng.choice(shown)}.b, 0) < 5"
    ours = zip(*(each.to_pylist() for each in ctx.sql(sql).to_arrow().columns), strict=True)
    assert sorted(ours, key=str) == sorted(rival.sql(sql).fetchall(), key=str)


def estimate(query, operator):
    return int(
        re.search(rf"{operator}.*estimate=([\d,]+)", query.explain(estimates=True))[1].replace(
            ",", ""
        )
    )


def test_a_string_filter_on_a_file_is_judged_by_a_sample(tmp_path):
    ctx, ids = SessionContext(), np.arange(40_000)
    words = np.where(ids % 50, "plain", "rare")
    parquet.write_table(pa.table({"id": ids, "word": words}), path := tmp_path / "t.parquet")
    ctx.register("t", path)
    sql = "FROM t JOIN t AS u USING (id) JOIN t AS v USING (id) WHERE v.word LIKE '%ar%'"
    assert 400 < estimate(ctx.sql(sql), "FilterExec") < 1_600


def test_facts_may_refer_to_a_small_part_of_a_calendar():
    ctx, days, rows = SessionContext(), np.arange(73_000), np.arange(50_000)
    ctx.register("calendar", {"day": days, "year": days // 365})
    ctx.register("items", {"item": np.arange(100), "kind": np.arange(100) % 25})
    ctx.register("sales", {"day": 36_500 + rows % 1_825, "item": rows // 7 % 100})
    sql = (
        "FROM sales JOIN calendar USING (day) JOIN items USING (item) WHERE year = 101 AND kind = 3"
    )
    joined = [
        e.rows for e in ctx.sql(sql).analyze().operators if "Join" in type(e.operator).__name__
    ]
    # The year keeps a fifth of the sales, and the kind only one in 25.
    assert max(joined) < 50_000 / 20


def test_a_table_without_data_has_the_size_that_it_is_given():
    ctx = SessionContext()
    ctx.register("t", pa.schema({"k": pa.int64()}), rows=123_000)
    assert estimate(ctx.sql("FROM t"), "DataSourceExec") == 123_000
    with pytest.raises(PlanError, match="rows"):
        ctx.register("t", pa.schema({"k": pa.int64()}), rows=-1)


GUARDED = {
    "a": {"k": [1, 2, 3], "version": ["1", "2", "2"], "n": [1000, 5, 7], "s": ["x", "2", "3"]},
    "b": {"k": [1, 2, 3], "x": [0, 1, 1]},
    "good": {"s": ["2", "3"] * 50},
    "bad": {"s": ["x", "y"] * 50},
}


@pytest.mark.parametrize(
    "tables",
    [
        "(FROM a WHERE version::INT = 2 AND n::TINYINT > 0) a JOIN b USING (k)",
        "a JOIN b USING (k) WHERE version::INT = 2 AND n::TINYINT > 0",
        "(FROM a WHERE version::INT = 2) a JOIN b ON a.s::INT = b.k",
        "(FROM a SEMI JOIN good USING (s)) a JOIN b ON a.s::INT = b.k",
        "a JOIN b USING (k) WHERE a.s IN (FROM good) AND a.s::INT > b.x",
        "a LEFT JOIN bad USING (s) JOIN b USING (k) WHERE bad.s IS NULL AND a.s::INT > b.x",
    ],
)
def test_a_term_that_can_fail_stays_behind_its_guards(tables):
    ctx = SessionContext()
    for each in GUARDED.items():
        ctx.register(*each)
    assert ctx.sql(f"SELECT a.k FROM {tables} ORDER BY 1").to_arrow()["k"].to_pylist() == [2, 3]


@pytest.mark.parametrize(
    "tables",
    [
        "(FROM t WHERE s::INT = 7) a JOIN t b USING (g) JOIN t c ON b.k = c.k",
        "t a JOIN t c ON a.k = c.k AND a.k + 1 = 8 JOIN t b ON a.g = b.g",
        "t a LEFT JOIN t b USING (k) JOIN t c ON c.k = coalesce(b.k, 0) + 1 JOIN t d ON d.k = c.k",
    ],
)
def test_a_term_that_can_fail_is_not_put_off_to_the_last_join(tables):
    ctx, keys = SessionContext(), np.arange(1_000)
    ctx.register("t", {"k": keys, "g": keys % 2, "s": keys.astype(str)})
    query = ctx.sql(f"SELECT count(*) FROM {tables}")
    assert "CrossJoin" not in query.explain()
    assert max(each.rows for each in query.analyze().operators) <= 1_000
