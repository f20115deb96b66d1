import pytest

from dfschema.expr.nodes import SortKey
from dfschema.physical import LocalLimitExec, SortExec, push_down_local_sort
from dfschema.physical.nodes import WindowExec, WindowGroupLimitExec
from dfschema.tree.walk import post_order
from tests.support import oracle, tables
from tests.support.claims import verified_rows

# Few values of k and b, so that i and s really vary within their ties.
TABLES = {"t": tables.mixed(300, seed=5)}
DUCKDB = oracle.connect(TABLES)
LOWER = "SELECT *, rank() OVER (PARTITION BY k ORDER BY b) AS r FROM t"


def over(order, source=LOWER, partition="k", select="id, r"):
    return (
        f"SELECT {select}, rank() OVER (PARTITION BY {partition} ORDER BY {order}) FROM ({source})"
    )


def session(**options):
    return oracle.context(TABLES, target_partitions=3, min_partition_rows=1, **options)


def sorts(plan):
    return sum(type(operator) is SortExec for operator in post_order(plan))


def assert_sorts(sql, without, with_rule, **options):
    off, on = (session(push_down_local_sort=x, **options).sql(sql) for x in (False, True))
    assert (sorts(off.physical_plan()), sorts(on.physical_plan())) == (without, with_rule)
    found = verified_rows(on.physical_plan())
    oracle.assert_same_rows(found, off.to_arrow(), ordered=False)
    if "random" not in sql:
        oracle.assert_same_rows(found, DUCKDB.sql(sql).to_arrow_table(), ordered=False)


@pytest.mark.parametrize(
    "sql",
    [
        over("b, i"),
        over("i, b", f"SELECT id, r, k, i AS b, b AS i FROM ({LOWER})"),
        over("copy, i", f"SELECT *, b AS copy, id + 1 AS next FROM ({LOWER})", select="next, r, b"),
        f"SELECT id, r FROM ({LOWER}) ORDER BY k, b, id",
    ],
)
def test_two_sorts_become_one(sql):
    assert_sorts(sql, 2, 1)


def test_a_sort_aggregate_over_a_window_shares_its_sort():
    sql = f"SELECT k, b, i, sum(r) FROM ({LOWER}) GROUP BY k, b, i"
    assert_sorts(sql, 2, 1, prefer_sort_aggregate=True)


def test_three_sorts_become_one_in_a_single_application():
    middle = f"SELECT *, rank() OVER (PARTITION BY k ORDER BY b, i) AS r2 FROM ({LOWER})"
    sql = over("b, i, s", middle, select="id, r, r2")
    plan = session(push_down_local_sort=False).sql(sql).physical_plan()
    once = push_down_local_sort(plan, session().config)
    assert (sorts(plan), sorts(once)) == (3, 1)
    assert push_down_local_sort(once, session().config) is once
    assert_sorts(sql, 3, 1)


@pytest.mark.parametrize(
    "sql",
    [
        over("i, s"),
        over("b DESC, i"),
        over("b NULLS FIRST, i"),
        over("b, -i"),
        over("b, r, i"),
        over("b, i", f"SELECT id, r, k, i AS b, b AS i FROM ({LOWER})"),
        over("k, b, i", partition="s"),
        over("b, i", f"{LOWER} ORDER BY k, b LIMIT 1000"),
        f"SELECT id, r FROM ({LOWER}) ORDER BY k, b, id LIMIT 5",
        over("b, i", f"SELECT *, random(7) AS noise FROM ({LOWER})", select="id, r, noise"),
        over("b, i", f"SELECT * FROM ({LOWER}) WHERE random(7) < 0.5"),
        over("b, i", "SELECT *, sum(random(7)) OVER (PARTITION BY k ORDER BY b) AS r FROM t"),
    ],
)
def test_both_sorts_stay(sql):
    assert_sorts(sql, 2, 2, push_down_local_sort_through_reducers=True)


@pytest.mark.parametrize("condition", ["r + id > 20", "r <= 20"])
def test_reducers_are_crossed_only_on_request(condition):
    sql = over("b, i", f"SELECT * FROM ({LOWER}) WHERE {condition}")
    assert_sorts(sql, 2, 2)
    assert_sorts(sql, 2, 1, push_down_local_sort_through_reducers=True)


def test_hand_built_guards():
    plan = session().sql(f"SELECT i, r FROM ({LOWER}) WHERE r <= 20").physical_plan()
    window, limit = (
        next(o for o in post_order(plan) if type(o) is t)
        for t in (WindowExec, WindowGroupLimitExec)
    )
    source, short = limit.input.input, limit.input.ordering
    long = (*short, SortKey(source.ref(source.columns[1])))

    def remaining(between, lower=None, upper=None, **options):
        plan = SortExec(
            between(SortExec(source, short, **lower or {"local": True})),
            long,
            **upper or {"local": True},
        )
        return sorts(push_down_local_sort(plan, session(**options).config))

    def windowed(sort):
        return window.with_children([sort])

    def limited(sort):
        return limit.with_children([sort])

    assert remaining(windowed) == 1
    assert remaining(windowed, push_down_local_sort=False) == 2
    assert remaining(windowed, lower={"local": True, "fetch": 5}) == 2
    assert remaining(windowed, lower={"local": False}) == 2
    assert remaining(windowed, upper={"local": False}) == 2
    assert remaining(lambda sort: LocalLimitExec(sort, 5)) == 2
    assert remaining(limited) == 2
    assert remaining(limited, push_down_local_sort_through_reducers=True) == 1


def test_a_seed_repeats_and_its_absence_does_not():
    ctx = session()
    seeded, unseeded = (ctx.sql(f"SELECT random({seed}) FROM t") for seed in ("7", ""))
    assert seeded.to_arrow() == seeded.to_arrow()
    assert unseeded.to_arrow() != unseeded.to_arrow()
    values = seeded.to_arrow().column(0).to_pylist()
    assert len(set(values)) == 300
    assert 0 <= min(values) < max(values) < 1
