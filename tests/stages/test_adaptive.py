"""Planning again between stages."""

import numpy as np
import pyarrow as pa
import pytest

from dfschema.physical import JoinExec, NetworkShuffleExec, SortExec, check_plan
from tests.support import oracle

ROWS = 8_000
_ALL = np.arange(ROWS)
TABLES = {
    "facts": pa.table({"k": _ALL, "hot": np.where(_ALL % 4, 7, _ALL)}),
    "dims": pa.table({"k": _ALL, "y": _ALL}),
}
OPTIONS = {
    "target_partitions": 8,
    "partitions_per_task": 2,
    "min_partition_rows": 100,
    "broadcast_join_rows": 50,
}
SELECTIVE = "SELECT count(*) FROM facts JOIN dims USING (k) WHERE (y * 7) % 400 < 1"


def analyzed(sql, **options):
    query = oracle.context(TABLES, **OPTIONS | options).sql(sql)
    expected = oracle.connect(TABLES).sql(sql).to_arrow_table()
    oracle.assert_same_rows(query.to_arrow(), expected, ordered=False)
    analysis = query.analyze()
    check_plan(analysis.plan)
    assert analysis.rows == expected.num_rows
    return analysis


def operators(analysis, kind):
    return [each.operator for each in analysis.operators if isinstance(each.operator, kind)]


def test_a_side_that_turns_out_small_is_broadcast():
    analysis = analyzed(SELECTIVE)
    assert analysis.shuffle_rows == 20 and operators(analysis, JoinExec)[0].broadcast
    assert "adaptive: 20 rows, so the join broadcasts them" in str(analysis)
    assert analyzed(SELECTIVE, adaptive=False).shuffle_rows == ROWS + 20


def test_the_side_that_turns_out_smaller_is_built():
    sql = """SELECT hot, y FROM (FROM facts WHERE k // 900 < 1)
        FULL JOIN (FROM dims WHERE y % 1 = 0 AND k % 1 = 0) USING (k)"""
    analysis = analyzed(sql)
    assert "so the join builds them" in str(analysis)
    (join,) = operators(analysis, JoinExec)
    assert "hot" in join.children[join.build].schema.names


def test_small_partitions_merge():
    sql = "SELECT k % 60, count(*) FROM facts GROUP BY 1"
    assert [each.partitions for each in operators(analyzed(sql), NetworkShuffleExec)] == [2]
    assert operators(analyzed(sql, adaptive=False), NetworkShuffleExec)[0].partitions == 8


@pytest.mark.parametrize("merges", [False, True])
@pytest.mark.parametrize(("kind", "splits"), [("INNER", True), ("LEFT", True), ("FULL", False)])
def test_a_skewed_partition_is_split(kind, splits, merges):
    sql = f"SELECT hot, count(y) FROM facts {kind} JOIN dims ON hot = dims.k GROUP BY hot"
    (join,) = operators(analyzed(sql, prefer_sort_merge_join=merges), JoinExec)
    assert (join.partitions > 8) == join.paired == splits


@pytest.mark.parametrize("adaptive", [False, True])
def test_sorts_are_merged_in_the_plan_that_runs(adaptive):
    sql = """SELECT rank() OVER (PARTITION BY hot ORDER BY y),
        rank() OVER (PARTITION BY hot ORDER BY y, k)
        FROM facts JOIN dims USING (k) WHERE y % 400 = 0"""
    assert len(operators(analyzed(sql, adaptive=adaptive), SortExec)) == 1


def test_progress_only_rises():
    shares = []
    list(oracle.context(TABLES, **OPTIONS).sql(SELECTIVE).to_batches(progress=shares.append))
    assert shares == sorted(shares) and shares[-1] == 1
