"""Each after a public bug report in another tool."""

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from dfschema import SessionContext
from tests.support.sessions import run


def old_spark_date(path, days, metadata):
    table = pa.table({"d": pa.array([days], pa.int32()).cast(pa.date32())})
    pq.write_table(table.replace_schema_metadata(metadata), path)
    return run("SELECT d::VARCHAR AS d FROM t", str(path))["d"]


def test_spark_legacy_calendar(tmp_path):
    """Spark 2 counts early days in the Julian calendar, so day -719164 is 1 January of year 1."""
    metadata = {"org.apache.spark.version": "2.4.8"}
    assert old_spark_date(tmp_path / "a.parquet", -719164, metadata) == ["0001-01-01"]


def test_interval_leaves_the_session(tmp_path):
    """A difference of timestamps can be written as Parquet."""
    path = str(tmp_path / "a.parquet")
    SessionContext().sql("SELECT TIMESTAMP '2024-01-03' - TIMESTAMP '2024-01-01' AS d").write(path)
    assert run("SELECT d = INTERVAL 2 DAY AS same FROM t", path) == {"same": [True]}


def test_fractional_partition_key(tmp_path):
    """Folders dose=1, dose=2.5 and dose=10 hold numbers."""
    rows = pa.table({"dose": [1.0, 2.5, 10.0], "n": [1, 2, 3]})
    pq.write_to_dataset(rows, tmp_path / "p", partition_cols=["dose"])
    assert run("SELECT n FROM t WHERE dose > 2 ORDER BY n", str(tmp_path / "p")) == {"n": [2, 3]}


def test_large_ids_with_null_to_pandas():
    """A nullable Int64 column comes back from to_pandas with every digit."""
    ctx = SessionContext()
    ctx.register("t", pd.DataFrame({"id": pd.array([2**60 + 1, None], dtype="Int64")}))
    assert int(ctx.sql("FROM t").to_pandas()["id"][0]) == 2**60 + 1


def test_frame_with_repeated_labels():
    """A frame with one label twice registers, with all its columns."""
    ctx = SessionContext()
    ctx.register("t", pd.DataFrame([(1, 2, 3)], columns=["x_1", "x", "x"]))
    assert ctx.sql("FROM t").to_numpy().tolist() == [[1, 2, 3]]


def test_object_column_of_mixed_types():
    """An object column of numbers and words is text, as in DuckDB."""
    assert run("FROM t", pd.DataFrame({"lot": [17, "K-4"]})) == {"lot": ["17", "K-4"]}


def test_big_endian_frame():
    """A frame of big-endian floats reads as a dict of the same arrays does."""
    assert run("FROM t", pd.DataFrame({"flux": np.array([1.5, 2], ">f4")})) == {"flux": [1.5, 2.0]}


def test_sparse_frame():
    """A sparse column has its fill value in the gaps."""
    frame = pd.DataFrame({"n": pd.arrays.SparseArray([0, 0, 4])})
    assert run("FROM t", frame) == {"n": [0, 0, 4]}


def test_group_by_pandas_extension():
    """The bins of pandas' qcut can be grouped by."""
    frame = pd.DataFrame({"bin": pd.qcut(range(4), 2), "n": [1, 2, 3, 4]})
    assert run("SELECT sum(n) AS s FROM t GROUP BY bin ORDER BY s", frame) == {"s": [3, 7]}


@pytest.mark.parametrize(
    "item",
    [
        "a::HUGEINT",
        "a::DECIMAL(38, 0)",
        "a::HUGEINT + a::DECIMAL(38, 0)",
        "a::FLOAT::HUGEINT, a::FLOAT::DECIMAL(38, 0)",
        "2.5::DOUBLE::HUGEINT",
        "try_strptime('2020-03-01 5', '%Y-%m-%d %j'), try_strptime('2020 07 5', '%Y %d %j')",
        "try_strptime('2020 65', '%Y %j'), try_strptime('\u017fep', '%b')",
    ],
)
def test_halves_and_days_of_the_year_are_as_in_duckdb(item):
    sql = f"SELECT {item} FROM (VALUES (2.5::DOUBLE), (-0.5), (3.5)) t(a)"
    found = [each.to_pylist() for each in SessionContext().sql(sql).to_arrow().columns]
    assert list(zip(*found, strict=True)) == duckdb.sql(sql).fetchall()
