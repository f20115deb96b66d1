"""Staged plans on local threads."""

import random

import pyarrow as pa
import pytest

from dfschema import PlanError, SessionContext
from dfschema.physical import check_plan, ensure_requirements
from dfschema.stages.partial_reduce import partial_reduce
from dfschema.stages.pipeline import plan_stages
from tests.support import oracle, tables
from tests.support.claims import verified_rows
from tests.support.random_plans import random_query

TABLES = tables.standard()
DUCKDB = oracle.connect(TABLES)
ROWS = 64_000
KEYED = pa.table({"often": [n % 1000 for n in range(ROWS)], "once": range(ROWS)})


def session(data=TABLES, **options):
    defaults = {"target_partitions": 8, "partitions_per_task": 4, "min_partition_rows": 1}
    return oracle.context(data, **defaults | options)


@pytest.mark.parametrize("seed", range(60))
@pytest.mark.thorough
def test_random_plans(seed):
    rng = random.Random(seed)
    sql, ordered = random_query(rng)
    ctx = session(
        target_partitions=rng.randint(2, 9),
        partitions_per_task=rng.randint(1, 4),
        broadcast_join_rows=rng.choice([0, 100]),
        prefer_sort_aggregate=rng.random() < 0.3,
        partial_reduce=rng.choice(["auto", "on", "off"]),
    )
    plan = ctx.sql(sql).physical_plan()
    assert plan_stages(plan, ctx.config) is plan
    expected = DUCKDB.sql(sql).to_arrow_table()
    unstaged = ensure_requirements(plan, ctx.config)
    assert "Network" not in str(unstaged)
    for found in (ctx.execute(plan), verified_rows(plan), ctx.execute(unstaged)):
        oracle.assert_same_rows(found, expected, ordered=ordered)


def shuffled(key, mode, **options):
    ctx = session({"t": KEYED}, partial_reduce=mode, **options)
    return ctx.sql(f"SELECT {key}, count(*), avg(once) FROM t GROUP BY {key}").analyze()


def test_reducing_ships_one_row_a_key_a_task():
    off, on, auto = (shuffled("often", mode) for mode in ("off", "on", "auto"))
    assert (off.shuffle_rows, on.shuffle_rows, auto.shuffle_rows) == (8000, 2000, 2000)
    # A key, a count, and a 128-bit sum with its count.
    assert on.shuffle_bytes == 2000 * (8 + 8 + 16 + 8) == off.shuffle_bytes / 4
    assert [(s.stage, s.tasks, s.shuffle_rows) for s in on.stages] == [(1, 2, 2000), (2, 2, 0)]
    assert f"bytes={on.shuffle_bytes:,}" in str(on)


def test_auto_stops_when_few_rows_merge():
    # One key in ten is in two partitions of a task.
    key = "once - (once % 10 = 0 AND once % 16000 >= 8000)::INT * 8000"
    off, on, auto = (shuffled(key, mode).shuffle_rows for mode in ("off", "on", "auto"))
    assert on == ROWS * 0.95 < auto < off == ROWS
    assert shuffled("once", "auto").shuffle_bytes <= shuffled("once", "off").shuffle_bytes


def test_the_reducer_stands_between_the_repartition_and_the_shuffle():
    plan = shuffled("often", "on").plan
    assert [" ".join(line.split()[:2]) for line in str(plan).splitlines()[1:6]] == [
        "AggregateExec mode=Final",
        "NetworkShuffleExec stage=1",
        "AggregateExec mode=PartialReduce",
        "RepartitionExec hash=[often#0]",
        "AggregateExec mode=Partial",
    ]
    assert partial_reduce(plan, session(partial_reduce="on").config) is plan


@pytest.mark.parametrize(
    "options",
    [{"partitions_per_task": 1}, {"prefer_sort_aggregate": True}, {"partitions_per_task": 8}],
)
def test_the_reducer_declines(options):
    assert "PartialReduce" not in str(shuffled("often", "on", **options).plan)


def test_a_fetch_reaches_the_producers():
    analysis = (
        session({"t": KEYED}).sql("SELECT * FROM t WHERE once > 5 LIMIT 3 OFFSET 2").analyze()
    )
    (boundary,) = (each for each in analysis.operators if "Network" in repr(each.operator))
    assert (boundary.operator.fetch, analysis.rows) == (5, 3)
    assert boundary.rows <= 5 * 8


def test_a_broadcast_side_is_limited_once():
    picked = "FROM t ORDER BY random() LIMIT 2"
    sql = f"SELECT count(DISTINCT a.once) FROM ({picked}) AS a JOIN t USING (often)"
    query = session({"t": KEYED}).sql(sql)
    assert "NetworkBroadcastExec" in query.explain()
    assert oracle.rows_of(query.to_arrow()) == [(2,)]


def test_a_shuffle_without_its_repartition_is_refused():
    shuffle = shuffled("often", "off").plan.input.input
    with pytest.raises(PlanError, match="not above a repartition"):
        check_plan(shuffle.with_children([shuffle.input.input]))


@pytest.mark.parametrize(
    "options",
    [{"partitions_per_task": 0}, {"partial_reduce": True}, {"client": "tcp://x"}, {"partition": 2}],
)
def test_bad_options_are_named(options):
    with pytest.raises(PlanError, match=next(iter(options))):
        SessionContext(**options)
