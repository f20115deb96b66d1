"""What DuckDB cannot be asked, or answers by chance."""

import threading

import pyarrow as pa
import pytest

from dfschema import ExecutionError, SessionContext
from dfschema.schema import Column
from tests.support import oracle, settings, tables

ENDLESS = "WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM r)"


@pytest.fixture(params=settings.VARIED[:2] + settings.VARIED[3:4], ids=["one", "three", "tasks"])
def ctx(request):
    return oracle.context(tables.standard(), **request.param)


def test_with_ties(ctx):
    keys = sorted(filter(None, tables.standard()["t"]["k"].to_pylist()))
    found = ctx.sql("SELECT k FROM t ORDER BY k OFFSET 2 FETCH FIRST 12 ROWS WITH TIES").to_arrow()
    assert found["k"].to_pylist() == [each for each in keys[2:] if each <= keys[13]]


def test_a_seeded_sample_repeats(ctx):
    sql = "SELECT range FROM range(10000) USING SAMPLE 10% (bernoulli, 7) ORDER BY ALL"
    first, second = (ctx.sql(sql).to_arrow() for _ in range(2))
    assert first == second
    assert 850 < first.num_rows < 1150


def test_an_endless_recursion_stops_when_its_reader_does():
    before = threading.active_count()
    batches = iter(SessionContext().sql(f"{ENDLESS} FROM r").to_batches())
    assert [next(batches)[0][0].as_py() for _ in range(3)] == [1, 2, 3]
    del batches
    assert threading.active_count() == before


def test_the_step_is_shown_and_its_fixed_part_runs_once(ctx):
    query = ctx.sql(
        "WITH RECURSIVE r(n) AS (SELECT 0::BIGINT UNION SELECT id + 1 FROM r JOIN t ON id = n)"
        " FROM r"
    )
    analysis = query.analyze()
    scans = [
        each.rows for each in analysis.operators if each.operator.headline().startswith("Data")
    ]
    assert (analysis.rows, scans) == (61, [60])
    assert "LoopInputExec working table" in str(analysis)


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        (
            "WITH RECURSIVE r(a, b, c) AS (SELECT id, k, i FROM t UNION SELECT b, a, c FROM r) "
            "SELECT a FROM r",
            {"t.id", "t.k"},
        ),
        ("SELECT e FROM nest, unnest(xs) AS u(e)", {"nest.xs"}),
        ("SELECT list_transform(xs, lambda e: e + k) FROM nest", {"nest.xs", "nest.k"}),
        ("SELECT z FROM t LEFT JOIN (SELECT y + t.x AS z FROM v) ON true", {"t.x", "v.y"}),
        ("SELECT y FROM t ASOF JOIN v ON t.id > vid", {"v.y"}),
    ],
)
def test_lineage(ctx, sql, expected):
    assert ctx.sql(sql).lineage().direct(0) == {Column(*each.split(".")) for each in expected}


def test_lists_and_structs_as_parameters(ctx):
    found = ctx.sql("SELECT id, $s.a FROM t WHERE id IN $ids", {"ids": [3, 4], "s": {"a": [1.5]}})
    assert sorted(oracle.rows_of(found.to_arrow())) == [(3, [1.5]), (4, [1.5])]


@pytest.mark.parametrize("layout", [pa.large_list, pa.list_view, lambda type: pa.list_(type, 2)])
def test_every_layout_of_a_list(layout):
    rows = [[2, None], None, [1, 5], [2, None]]
    ctx = oracle.context({"t": pa.table({"l": pa.array(rows, layout(pa.int64()))})})
    found = ctx.sql("SELECT l[2], list_sum(l), l::TEXT, count(*) FROM t GROUP BY l ORDER BY l")
    expected = [(5, 6, "[1, 5]", 1), (None, 2, "[2, NULL]", 2), (None, None, None, 1)]
    assert oracle.rows_of(found.to_arrow()) == expected


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        ("range(id * 10000000000)", "268,435,456 elements"),
        ("map([1, 1], [id, 2])", "must be distinct"),
        ("map([k], [id])", "cannot be NULL"),
        ("[s]::INT[]", "Cannot cast"),
        ("list_reduce(range(id), lambda a, b: a + b)", "empty list"),
        ("format('{0.real}', id)", "does not fit"),
        ("printf('%999999999d', id)", "does not fit"),
        ("sum(k) OVER (ROWS i PRECEDING)", "negative or NULL"),
    ],
)
def test_errors_name_their_cause(ctx, value, cause):
    with pytest.raises(ExecutionError, match=cause):
        ctx.sql(f"SELECT {value} FROM t").to_arrow()


def test_a_summary_keeps_every_digit(ctx):
    large, instant = str(2**63 - 2), "2024-01-01 00:00:00.123456789"
    source = f"SELECT {large}, '{instant}'::TIMESTAMP_NS, '{'9' * 38}'::DECIMAL(38, 0) FROM v"
    found = ctx.sql(f"SELECT q50 FROM (SUMMARIZE {source})").to_arrow()
    assert found["q50"].to_pylist() == [large, instant, "9" * 38]
