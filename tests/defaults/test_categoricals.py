"""An ordered categorical follows its categories, as an ENUM does in DuckDB."""

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.dataset as ds
import pytest

from dfschema import ExecutionError, SessionContext
from tests.support import oracle

LEVELS = ["low", "medium", "high", "unused"]
VALUES = ["high", "low", None, "medium", "low", "high"]
FRAME = pd.DataFrame({"s": pd.Categorical(VALUES, LEVELS, ordered=True), "n": range(6)})


@pytest.fixture(scope="module", params=["pandas", "polars", "arrow", "parquet", "folder", "ipc"])
def ctx(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("levels")
    FRAME[:3].to_parquet(folder / "a.parquet")
    FRAME[3:].to_parquet(folder / "b.parquet", index=False)
    FRAME.to_parquet(folder / "_all.parquet", row_group_size=2)
    FRAME.to_feather(folder / "_all.arrow")
    source = {
        "pandas": FRAME,
        "polars": pl.DataFrame({"s": pl.Series(VALUES, dtype=pl.Enum(LEVELS)), "n": range(6)}),
        "arrow": pa.table(FRAME),
        "parquet": folder / "_all.parquet",
        "folder": folder / "[ab].parquet",
        "ipc": folder / "_all.arrow",
    }[request.param]
    ctx = SessionContext(target_partitions=3, min_partition_rows=1)
    ctx.register("t", source)
    return ctx


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT n FROM t ORDER BY s, n",
        "SELECT min(s)::VARCHAR, max(s)::VARCHAR, arg_max(n % 5, s), count(DISTINCT s) FROM t",
        "SELECT s::VARCHAR, count(*) FROM t GROUP BY s ORDER BY t.s DESC",
        "SELECT rank() OVER (ORDER BY s), lag(s) OVER (ORDER BY n)::VARCHAR FROM t ORDER BY n",
        "SELECT s = 'low', s = 'none', s IN ('low', 'none'), s <> 'high' FROM t ORDER BY n",
        "SELECT upper(s), s || '!', s LIKE 'l%', len(s), coalesce(s::TEXT, '?') FROM t ORDER BY n",
        "SELECT string_agg(s, ',' ORDER BY s), list(s ORDER BY s)::VARCHAR[] FROM t",
        "SELECT a.n, b.n FROM t a JOIN t b ON a.s < b.s ORDER BY ALL",
        "SELECT n FROM t JOIN (VALUES ('low'), ('none')) v(x) ON s = x ORDER BY n",
        "SELECT s FROM t UNION SELECT 'other' ORDER BY 1",
    ],
)
def test_as_in_duckdb(ctx, sql):
    connection = duckdb.connect()
    connection.register("t", FRAME)
    oracle.assert_same_rows(
        ctx.sql(sql).to_arrow(), connection.sql(sql).to_arrow_table(), ordered=True
    )


def test_text_is_compared_as_the_category_that_it_names(ctx):
    found = ctx.sql("SELECT n FROM t WHERE s >= $least ORDER BY n", {"least": "medium"})
    assert found.to_arrow()["n"].to_pylist() == list(FRAME.n[FRAME.s >= "medium"])
    with pytest.raises(ExecutionError, match="'none'"):
        ctx.sql("FROM t WHERE s > 'none'").to_arrow()


def test_a_result_has_text(ctx):
    query = ctx.sql("SELECT s, [s] AS l, coalesce(s, 'none') AS c FROM t ORDER BY n LIMIT 3")
    assert query.to_arrow().schema == query.schema.to_arrow()
    assert query.to_arrow().to_pydict() == {
        "s": ["high", "low", None],
        "l": [["high"], ["low"], [None]],
        "c": ["high", "low", "none"],
    }


def test_files_that_disagree_on_the_order_give_text_as_in_pandas(tmp_path):
    FRAME.to_parquet(tmp_path / "a.parquet")
    FRAME.assign(s=FRAME.s.cat.reorder_categories(LEVELS[::-1])).to_parquet(tmp_path / "b.parquet")
    found = oracle.context({"t": tmp_path}).sql("SELECT max(s) FROM t").to_arrow()
    assert found[0].to_pylist() == ["medium"]


def test_columns_of_different_categories_stay_apart():
    sizes = pd.Categorical(["S", "low", "L"], ["S", "low", "L"], ordered=True)
    ctx = oracle.context({"t": pd.DataFrame({"a": FRAME.s[[1, 1, 0]].array, "b": sizes})})
    assert oracle.rows_of(ctx.sql("SELECT max(COLUMNS(*)) FROM t").to_arrow()) == [("high", "L")]
    assert ctx.sql("SELECT a = b FROM t").to_arrow()[0].to_pylist() == [False, True, False]
    united = ctx.sql("SELECT a FROM t UNION SELECT b FROM t").to_arrow()[0].to_pylist()
    assert sorted(united) == ["L", "S", "high", "low"]


def test_a_column_without_a_dictionary_has_no_order_made_up(tmp_path):
    FRAME.to_parquet(path := tmp_path / "t.parquet", use_dictionary=False)
    for source in path, ds.dataset(path):
        found = oracle.context({"t": source}).sql("SELECT min(s), max(s) FROM t").to_arrow()
        assert oracle.rows_of(found) == [("high", "medium")]
