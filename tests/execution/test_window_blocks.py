"""Windows over many columns give what DuckDB gives, and what they give written out."""

import random

import numpy as np
import pyarrow as pa
import pytest

from dfschema import ExecutionError, UnsupportedError
from dfschema.execution.batches import sizes
from dfschema.execution.operators import strips
from dfschema.kernels import buckets
from dfschema.kernels.partition_sort import sort_partitions
from dfschema.kernels.sorting import SortColumn
from dfschema.kernels.windows import Runs
from tests.support.oracle import assert_same_rows, connect, context
from tests.support.tables import POOLS, mixed

ROWS, WIDTH = 40, 7
BY_ID = "PARTITION BY k ORDER BY id"

OF_ANY_TYPE = [
    f"lag(#) OVER ({BY_ID})",
    "lead(#, k) OVER (ORDER BY id)",
    f"lag(#, 2, #) OVER ({BY_ID})",
    f"lead(# IGNORE NULLS) OVER ({BY_ID})",
    "last_value(# IGNORE NULLS) OVER (ORDER BY id)",
    f"nth_value(#, 2 IGNORE NULLS) OVER ({BY_ID} ROWS BETWEEN 2 PRECEDING AND 2 FOLLOWING)",
    f"first_value(#) OVER ({BY_ID} ROWS BETWEEN 3 PRECEDING AND 1 PRECEDING)",
    "min(#) OVER (PARTITION BY k)",
    "max(#) FILTER (WHERE k > 2) OVER (ORDER BY id RANGE BETWEEN 3 PRECEDING AND 1 FOLLOWING)",
    "count(DISTINCT #) OVER (PARTITION BY k)",
    "count(DISTINCT #) OVER (ORDER BY k)",
    "count(DISTINCT #) OVER (ORDER BY id ROWS 4 PRECEDING)",
    "count(#) FILTER (WHERE id > 9) OVER (ORDER BY k GROUPS 1 PRECEDING)",
    "rank() OVER (ORDER BY #)",
    "dense_rank() OVER (PARTITION BY k ORDER BY # DESC NULLS FIRST)",
    "percent_rank() OVER (ORDER BY k, # DESC)",
    "cume_dist() OVER (PARTITION BY k ORDER BY #)",
    "ntile(3) OVER (ORDER BY #, id DESC)",
    "lag(#, 1, #) OVER (PARTITION BY k ORDER BY #, id)",
    "last_value(id) OVER (ORDER BY #, id ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING)",
    "count(*) OVER (PARTITION BY # ORDER BY k)",
]
OF_NUMBERS = [
    "(# - avg(#) OVER ()) / stddev(#) OVER ()",
    f"sum(# * k) OVER ({BY_ID})",
    "avg(#) OVER (ORDER BY id ROWS 2 PRECEDING)",
    "median(#) OVER (PARTITION BY k)",
    f"median(#) OVER ({BY_ID} ROWS 3 PRECEDING)",
    "covar_pop(#, id) OVER (ORDER BY k)",
    "sum(id) OVER (ORDER BY # RANGE 1 PRECEDING)",
]


def table(pool):
    result, rng = mixed(ROWS, seed=5, names=("k",)), random.Random(pool)
    type, values = POOLS[pool]
    for i in range(WIDTH):
        drawn = [None] if i == 1 else values if i == 2 else [*values, None]
        result = result.append_column(f"c{i}", pa.array(rng.choices(drawn, k=ROWS), type))
    return result


def queries(call):
    template = call.replace("#", "COLUMNS('^c')")
    written = ", ".join(call.replace("#", f"c{i}") for i in range(WIDTH))
    return [f"SELECT id, {items} FROM t ORDER BY id" for items in (template, written)]


@pytest.mark.parametrize("pool", ["x", "i", "m", "s", "b"])
def test_windows_of_many_columns(pool, monkeypatch):
    monkeypatch.setattr(strips, "STRIP_CELLS", 3 * ROWS)
    tables = {"t": table(pool)}
    ctx, duck = context(tables), connect(tables)
    for call in OF_ANY_TYPE + OF_NUMBERS * (pool in "xi"):
        template, written = queries(call)
        found = ctx.sql(template).to_arrow()
        assert_same_rows(found, duck.execute(written).fetchall(), ordered=True)
        assert_same_rows(found, ctx.sql(written).to_arrow(), ordered=True)


def test_strings_too_long_for_a_block(monkeypatch):
    monkeypatch.setattr(sizes, "BATCH_BYTES", 200)
    tables = {"t": table("s")}
    template, written = queries("last_value(# IGNORE NULLS) OVER (ORDER BY id)")
    expected = connect(tables).execute(written).fetchall()
    assert_same_rows(context(tables).sql(template).to_arrow(), expected, ordered=True)


def test_one_operator_ranks_all_columns():
    query = context({"t": table("x")}).sql(queries("rank() OVER (ORDER BY #)")[0])
    assert query.explain().count("WindowExec") == 1


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT id, rank(ORDER BY c0 DESC) OVER (PARTITION BY k) FROM t",
        "SELECT id FROM t QUALIFY rank(ORDER BY c0) OVER (PARTITION BY k) <= 2",
        "SELECT id FROM t QUALIFY row_number(ORDER BY c0, id) OVER (PARTITION BY k) = 3",
        "SELECT id, first_value(c0 ORDER BY id DESC) OVER (PARTITION BY k) FROM t",
        "SELECT id, c3 FROM (SELECT id, rank() OVER (ORDER BY COLUMNS('^c')) FROM "
        "(SELECT id, c0 AS c, c3 FROM t)) r(id, c, c3) WHERE c3 < 9",
    ],
)
def test_an_order_inside_a_function(sql):
    tables = {"t": table("x")}
    expected = connect(tables).execute(sql).fetchall()
    assert_same_rows(context(tables).sql(sql).to_arrow(), expected, ordered=False)


def test_an_order_inside_a_function_needs_each_row_in_its_frame():
    frame = "ROWS BETWEEN 2 PRECEDING AND 1 PRECEDING"
    with pytest.raises(UnsupportedError, match="each row is in its frame"):
        context({"t": table("x")}).sql(f"SELECT rank(ORDER BY c0) OVER ({frame}) FROM t")


@pytest.mark.parametrize("over", ["", "ORDER BY id"])
def test_an_error_names_its_column(over):
    ctx = context({"t": pa.table({"id": [1, 2], "c0": [1, 2], "c1": [2**62] * 2, "c2": [3, 4]})})
    with pytest.raises(ExecutionError, match=r'Overflow in sum.*"c1"'):
        ctx.sql(f"SELECT sum(COLUMNS('^c')) OVER ({over}) FROM t").to_arrow()


@pytest.mark.parametrize("descending", [False, True])
def test_keys_that_differ_only_in_their_last_bits(descending):
    rng = np.random.default_rng(1)
    values = rng.choice([-(2**63), 0, 2**63 - 4], 60) + rng.integers(0, 4, 60)
    starts = np.arange(20) % 12 == 0
    order, changes = sort_partitions(Runs(starts), [SortColumn(pa.array(values), descending)])
    partitions, sign = np.cumsum(np.tile(starts, 3)), -1 if descending else 1
    expected = sorted((partitions[row], sign * int(values[row]), row) for row in range(60))
    assert order.tolist() == [row for *_, row in expected]
    assert changes.tolist() == [expected[i][:2] != expected[i - 1][:2] for i in range(60)]


@pytest.mark.parametrize("sorted_rows", [0, ROWS])
@pytest.mark.parametrize("frame", ["ROWS BETWEEN 5 PRECEDING AND 2 PRECEDING", "RANGE 9 PRECEDING"])
def test_quantiles_of_narrow_and_of_wide_frames(frame, sorted_rows, monkeypatch):
    monkeypatch.setattr(buckets, "_SORTED_FRAME_ROWS", sorted_rows)
    tables = {"t": table("i")}
    for call in "quantile_cont(#, 0.3)", "quantile_disc(#, -0.25)":
        template, written = queries(f"{call} OVER (ORDER BY id {frame})")
        expected = connect(tables).execute(written).fetchall()
        assert_same_rows(context(tables).sql(template).to_arrow(), expected, ordered=True)
