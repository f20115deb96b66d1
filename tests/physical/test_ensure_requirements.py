"""EnsureRequirements is idempotent, satisfies the checker and keeps the rows."""

import random

import pytest

from dfschema import PlanError
from dfschema._runs import ColumnList
from dfschema.expr.nodes import SortKey
from dfschema.physical import (
    CoalescePartitionsExec,
    GlobalLimitExec,
    RepartitionExec,
    SortExec,
    SortPreservingMergeExec,
    check_plan,
    ensure_requirements,
    push_down_local_sort,
)
from dfschema.physical.nodes import Enforcer, HashJoinExec, JoinExec
from dfschema.tree.walk import post_order, transform
from tests.support import oracle, tables
from tests.support.claims import verified_rows
from tests.support.random_plans import random_query

TABLES = tables.standard()
DUCKDB = oracle.connect(TABLES)
SORTING = {"prefer_sort_aggregate": True, "prefer_sort_merge_join": True}


def session(partitions, **options):
    options = {"broadcast_join_rows": 0, **options}
    return oracle.context(TABLES, target_partitions=partitions, min_partition_rows=1, **options)


def stripped(plan):
    return transform(plan, lambda op: op.input if isinstance(op, Enforcer) and op.inserted else op)


def assert_settled_and_right(plan, ctx, sql, ordered, reruns=10):
    first = again = ensure_requirements(plan, ctx.config)
    for _ in range(reruns):
        again = ensure_requirements(again, ctx.config)
        assert again == first
    assert str(again) == str(first)
    check_plan(first)
    oracle.assert_same_rows(verified_rows(first), DUCKDB.sql(sql).to_arrow_table(), ordered=ordered)
    return first


SHAPES = {
    "sort with limit": "SELECT id, k FROM t ORDER BY k DESC, id LIMIT 7",
    "nested sorts": """
        SELECT * FROM (SELECT id, k FROM t ORDER BY id LIMIT 30 OFFSET 4)
        ORDER BY k, id DESC LIMIT 9 OFFSET 3""",
    "mixed union": "SELECT id FROM t UNION ALL SELECT max(vid) FROM v ORDER BY 1 LIMIT 20",
    "projection": "SELECT id + 1, k AS key FROM t ORDER BY key, id",
    "hash join": "SELECT t.id, vid FROM t FULL JOIN v USING (k) ORDER BY 1, 2",
    "sort-merge join": "SELECT t.id, vid FROM t LEFT JOIN v USING (k) ORDER BY k, 1, 2",
    "window": "SELECT id, rank() OVER (PARTITION BY k ORDER BY i) FROM t ORDER BY id",
    "aggregate": "SELECT s, count(*), avg(i) FROM t GROUP BY s ORDER BY s",
}


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.thorough
def test_planned_shapes(shape):
    for partitions in range(1, 65):
        ctx = session(partitions, prefer_sort_merge_join=shape == "sort-merge join")
        plan = ctx.sql(SHAPES[shape]).physical_plan()
        assert assert_settled_and_right(plan, ctx, SHAPES[shape], ordered=True) == plan


# Each builds on a scan of (id, k) and its ordering by id, and comes with SQL of the same meaning.
BY_HAND = {
    "global sort": (lambda scan, key: SortExec(scan, key), "ORDER BY id"),
    "repartition under sort": (
        lambda scan, key: SortExec(RepartitionExec(scan, 5), key, fetch=9),
        "ORDER BY id LIMIT 9",
    ),
    "coalesce under sort": (
        lambda scan, key: SortExec(CoalescePartitionsExec(scan), key),
        "ORDER BY id",
    ),
    "merge over sort": (
        lambda scan, key: SortPreservingMergeExec(SortExec(scan, key, local=True), key),
        "ORDER BY id",
    ),
    "merge with fetch": (
        lambda scan, key: SortPreservingMergeExec(SortExec(scan, key, 5, local=True), key, 5),
        "ORDER BY id LIMIT 5",
    ),
    "merge without its sort": (
        lambda scan, key: SortPreservingMergeExec(scan, key, fetch=4),
        "ORDER BY id LIMIT 4",
    ),
    "coalesce with fetch": (
        lambda scan, key: SortExec(CoalescePartitionsExec(scan, fetch=11), key),
        "FROM (SELECT * FROM t LIMIT 11) ORDER BY id",
    ),
    "ordered round-robin": (
        lambda scan, key: SortPreservingMergeExec(RepartitionExec(scan, 3, ordering=key), key),
        "ORDER BY id",
    ),
}


@pytest.mark.parametrize("shape", BY_HAND)
@pytest.mark.thorough
def test_hand_built_shapes(shape):
    build, clauses = BY_HAND[shape]
    sql = f"SELECT id, k {clauses if clauses.startswith('FROM') else f'FROM t {clauses}'}"
    for partitions in range(1, 65):
        ctx = session(partitions)
        (scan,) = ctx.sql("SELECT id, k FROM t").physical_plan().children
        plan = build(scan, (SortKey(scan.ref(scan.columns[0])),))
        settled = assert_settled_and_right(plan, ctx, sql, ordered=True)
        assert not any(type(op) is SortExec and not op.local for op in post_order(settled))


@pytest.mark.parametrize("partitions", [1, 4])
def test_an_enforcer_that_lost_its_reader_keeps_its_meaning(partitions):
    ctx = session(partitions)
    orphan = ctx.sql("SELECT id FROM t ORDER BY id LIMIT 3").physical_plan().input.input
    assert_settled_and_right(orphan, ctx, "SELECT id FROM t ORDER BY id LIMIT 3", ordered=True)
    for count, expected in ((2, 2), (5, 3)):
        sql = f"SELECT id FROM t ORDER BY id LIMIT {expected}"
        assert_settled_and_right(GlobalLimitExec(orphan, count), ctx, sql, ordered=True)


def test_a_gather_under_a_sort_becomes_parallel_sorts():
    ctx = session(4)
    (scan,) = ctx.sql("SELECT id FROM t").physical_plan().children
    plan = SortExec(CoalescePartitionsExec(scan), (SortKey(scan.ref(0)),))
    names = [line.split()[0] for line in str(ensure_requirements(plan, ctx.config)).splitlines()]
    assert names == ["OrderByExec", "SortPreservingMergeExec", "SortExec", "DataSourceExec"]


@pytest.mark.parametrize("seed", range(150))
@pytest.mark.thorough
def test_random_plans(seed):
    rng = random.Random(seed)
    sql, ordered = random_query(rng)
    options = rng.choice([{}, SORTING, {"broadcast_join_rows": 100}])
    ctx = session(rng.choice([1, 2, 3, rng.randint(4, 64)]), **options)
    ctx.register("u", TABLES["u"].sort_by([("k", "descending")]), sorted_by=[("k", "descending")])
    plan = ctx.sql(sql).physical_plan()
    assert push_down_local_sort(ensure_requirements(plan, ctx.config), ctx.config) == plan
    settled = assert_settled_and_right(plan, ctx, sql, ordered, reruns=2)
    assert stripped(settled) == stripped(plan)
    if settled != plan:
        oracle.assert_same_rows(verified_rows(plan), ctx.execute(settled), ordered=ordered)


@pytest.mark.parametrize("shape", SHAPES)
def test_the_checker_misses_no_enforcer(shape):
    ctx = session(4, **SORTING)
    plan = ctx.sql(SHAPES[shape]).physical_plan()
    for lost in post_order(plan):
        if isinstance(lost, Enforcer) and not (type(lost) is RepartitionExec and not lost.keys):
            broken = transform(plan, lambda op, lost=lost: op.input if op is lost else op)
            with pytest.raises(PlanError, match="invalid plan"):
                ctx.execute(broken)


def rebuilt_join(change):
    sql = "SELECT 1 FROM t LEFT JOIN u ON t.k = u.k AND t.id = u.id"
    plan = session(4).sql(sql).physical_plan()
    (join,) = (op for op in post_order(plan) if isinstance(op, JoinExec))
    return change(join)


def with_right(join, count, keys):
    return join.with_children(
        [join.left, RepartitionExec(join.right.input, count, ColumnList(keys))]
    )


@pytest.mark.parametrize(
    ("change", "fault"),
    [
        (lambda j: with_right(j, 5, j.right.keys), "not partitioned alike"),
        (lambda j: with_right(j, 4, list(j.right.keys)[::-1]), "not partitioned alike"),
        (lambda j: with_right(j, 4, j.right.keys[:1]), "not partitioned alike"),
        (
            lambda j: HashJoinExec(
                CoalescePartitionsExec(j.left), j.right, j.kind, j.keys, None, j.build.LEFT, True
            ),
            "cannot broadcast the left side",
        ),
        (lambda j: SortExec(j.left, (), fetch=-1, local=True), "negative fetch"),
        (lambda j: j.with_children([j.right, j.left]), "invalid plan"),
        (lambda j: SortExec(j.left, (SortKey(j.keys[0].right),), local=True), "lacks"),
    ],
)
def test_the_checker_refuses(change, fault):
    with pytest.raises(PlanError, match=fault):
        check_plan(rebuilt_join(change))
