"""Looking at a query, going on from it, and using its rows by position."""

import sys
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from dfschema import ExecutionError, PlanError, SessionContext, UnsupportedError
from tests.support import oracle, settings

ROWS = 300
FRAME = pd.DataFrame(
    {"id": np.random.default_rng(1).permutation(ROWS), "g": np.arange(ROWS) % 7}
).assign(x=lambda each: each.id * 0.5)


@pytest.fixture
def ctx():
    return oracle.context({"t": FRAME})


@pytest.fixture
def page(monkeypatch):
    """What a notebook has been given to show."""
    shown = []

    def display(html, display_id=False):
        shown.append(html)
        return SimpleNamespace(update=shown.append)

    ipython = SimpleNamespace(
        get_ipython=lambda: SimpleNamespace(kernel=True),
        display=SimpleNamespace(display=display, HTML=str),
    )
    monkeypatch.setitem(sys.modules, "IPython", ipython)
    return shown


@pytest.mark.parametrize("options", settings.VARIED)
def test_rows_stay_in_the_order_of_the_table(options):
    ctx, kept = oracle.context({"t": FRAME}, **options), FRAME[FRAME.id > 20]
    expected = kept.assign(
        centred=kept.x - kept.groupby("g").x.transform("mean"), place=kept.id.rank()
    )
    query = ctx.sql(
        """WITH kept AS (FROM t WHERE id IN (SELECT id FROM t WHERE id > 20)),
        centred AS (SELECT *, x - avg(x) OVER (PARTITION BY g) AS centred FROM kept)
        SELECT *, rank() OVER (ORDER BY id) AS place FROM centred"""
    )
    for found in (query.to_numpy(), np.asarray(query), query.to_pandas(), query.cache().to_numpy()):
        np.testing.assert_allclose(found, expected)
    np.testing.assert_allclose(query.head(5).to_polars().to_numpy(), expected[:5])
    for sql in (
        "SELECT id, count(*) OVER (PARTITION BY g) FROM a WHERE id IN (SELECT id FROM a)",
        "SELECT id, x - m FROM (SELECT avg(x) m FROM a), a, (SELECT max(x) FROM t)",
        "SELECT id, count(*) OVER (PARTITION BY g) FROM a LEFT JOIN (SELECT 1 z) ON true",
    ):
        found = ctx.sql(f"WITH a AS (FROM t) {sql}").to_numpy()
        np.testing.assert_array_equal(found[:, 0], FRAME.id)
    step = ctx.sql("FROM t WHERE id > 20 ORDER BY id DESC")
    ordered = step.sql("SELECT id, sum(x) OVER (PARTITION BY g) FROM self").to_numpy()[:, 0]
    np.testing.assert_array_equal(ordered, np.arange(ROWS - 1, 20, -1))


def test_a_next_step_reads_self(ctx):
    first = ctx.sql("SELECT g, sum(x) AS total, g AS again FROM t GROUP BY g ORDER BY g")
    assert first.columns == ["g", "total", "again"]
    totals = FRAME.groupby("g").x.sum()
    pairs = first.sql(
        "SELECT a.total - b.total FROM self a JOIN self b ON a.g = b.again + $n ORDER BY a.g",
        {"n": 1},
    )
    np.testing.assert_allclose(pairs.to_numpy().ravel(), totals.diff()[1:])
    assert first.head(2).sql("SELECT self.g FROM self").to_numpy().tolist() == [[0], [1]]
    assert first.head(0).to_arrow().num_rows == 0
    with pytest.raises(PlanError, match="no table named"):
        ctx.sql("FROM self")
    with pytest.raises(PlanError, match="no table named"):
        first.sql("CREATE VIEW v AS FROM self")
    with pytest.raises(PlanError, match="whole number"):
        first.head(-1)


def test_a_cache_is_computed_once_and_keeps_an_enum(ctx):
    drawn = ctx.sql("SELECT random() AS r FROM t").cache()
    assert drawn.to_arrow() == drawn.sql("FROM self").to_arrow()
    sizes = pd.Categorical(["low", "high", "mid"], ["low", "mid", "high"], ordered=True)
    ctx.register("s", pd.DataFrame({"size": sizes}))
    for query in (ctx.sql("FROM s").cache(), ctx.sql("CREATE TEMP TABLE k AS FROM s; FROM k")):
        in_order = query.sql("FROM self ORDER BY size").to_arrow()
        assert in_order["size"].to_pylist() == ["low", "mid", "high"]


def test_temporary_tables(ctx):
    ctx.sql("CREATE TEMP TABLE few (n) AS SELECT id FROM t WHERE id < $n", {"n": 3})
    ctx.sql("CREATE OR REPLACE TEMP TABLE few AS SELECT n + 1 AS n FROM few")
    ctx.sql("CREATE TEMP TABLE IF NOT EXISTS few AS SELECT 9")
    assert sorted(ctx.sql("FROM few").to_numpy().ravel()) == [1, 2, 3]
    for sql in ("CREATE TEMP TABLE few AS FROM t", "CREATE OR REPLACE TEMP TABLE t AS FROM few"):
        with pytest.raises(PlanError, match="exists already"):
            ctx.sql(sql)
    for sql in ("DROP TABLE t", "CREATE TABLE other AS FROM t"):
        with pytest.raises(UnsupportedError, match="TEMP"):
            ctx.sql(sql)
    with pytest.raises(ExecutionError):
        ctx.sql("DROP TABLE few; CREATE TEMP TABLE bad AS SELECT error('no')")
    assert ctx.tables() == ["few", "t"]
    ctx.sql("DROP TABLE few")
    assert ctx.tables() == ["t"]


def test_every_step_is_under_the_policies(ctx):
    ctx.add_policy("t", rows="g = 0", hide=["x"])
    query, count = ctx.sql("FROM t"), (FRAME.g == 0).sum()
    steps = [query.head(999), query.cache(), query.sql("CREATE TEMP TABLE k AS FROM self; FROM k")]
    assert [each.to_numpy().shape for each in steps] == [(count, 2)] * 3


def test_show_has_both_ends_of_a_wide_result(capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "60")
    ctx = oracle.context({"w": pa.table({f"c{i}": range(20) for i in range(500)})})
    ctx.sql("SELECT * REPLACE (error('unseen') AS c250) FROM w").show(2)
    lines = capsys.readouterr().out.splitlines()
    assert lines[1].replace("│", "").split() == ["c0", "c1", "c2", "…", "c497", "c498", "c499"]
    assert lines[-1] == "first 2 of 20 rows, 6 of 500 columns"


def test_a_notebook_gets_html_in_which_text_stays_text(ctx, page, capsys):
    ctx.sql("""SELECT '<script>$x$' AS "<b>", NULL AS n""").show()
    (html,) = page
    assert "&lt;script&gt;" in html
    assert "&lt;b&gt;" in html
    assert "1 row, 2 columns" in html
    assert not capsys.readouterr().out


def test_the_bar_is_taken_away(ctx, page, tmp_path):
    query = ctx.sql("FROM t ORDER BY id")
    assert query.to_arrow(progress=True) == query.to_arrow()
    assert len(query.to_numpy(progress=True)) == len(query.to_pandas(progress=True)) == ROWS
    query.write(tmp_path / "t.csv", progress=True)
    assert page[-1] == ""


def test_progress_leaves_room_for_the_work_after_the_scan():
    ctx, shares, at_call = SessionContext(target_partitions=1), [], []
    ctx.register("t", FRAME)
    ctx.register_function("f", lambda x: at_call.append(shares[-1]) or x, [pa.int64()], pa.int64())
    query = ctx.sql("SELECT f(rank() OVER (ORDER BY x)), x FROM t ORDER BY 1 DESC")
    list(query.to_batches(progress=shares.append))
    assert at_call[0] < 0.8
    assert shares == sorted(shares)
    assert shares[-1] == 1


def test_polars_needs_different_names(ctx):
    with pytest.raises(ExecutionError, match='two columns named "g"'):
        ctx.sql("SELECT g, g FROM t").to_polars()
