"""What is written comes back, and what is read is never written over."""

import datetime as dt
import os
import traceback
from decimal import Decimal

import pandas as pd
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
import pytest
from pyarrow import fs

from dfschema import SessionContext, SourceError
from tests.support.folders import rows, session, write

KEYS = [
    pa.array([1, None], pa.int8()),
    pa.array(["007", "7"]),
    pa.array(["2024-01-01", ""]),
    pa.array([True, False]),
    pa.array([0.1, float("-inf")], pa.float32()),
    pa.array([Decimal("1.50"), Decimal("-2.25")], pa.decimal128(5, 2)),
    pa.array([dt.datetime(2024, 1, 1, 1, 2, 3, 4), None], pa.timestamp("ns", "Asia/Kolkata")),
    pa.array([dt.time(1, 2), dt.time(23, 59, 59, 5)]),
    pa.array([None, None], pa.date32()),
]


@pytest.mark.parametrize("format", ["parquet", "arrow", "csv", "jsonl"])
@pytest.mark.parametrize("keys", KEYS, ids=lambda each: str(each.type))
def test_partition_keys_keep_their_values_and_types(tmp_path, keys, format):
    session({"k": keys, "v": [1, 2]}).sql("FROM t").write(tmp_path / "out", format, "k")
    for path in tmp_path / "out", tmp_path / "out/*/*":
        assert session(path).sql("SELECT k FROM t ORDER BY v").to_arrow()[0] == pa.chunked_array(
            [keys]
        )


def test_versions_in_folder_names_stay_apart(tmp_path):
    write(tmp_path, {f"v={each}/a.parquet": {"n": [1]} for each in ("1.1", "1.10")})
    assert sorted(rows(tmp_path)) == [(1, "1.1"), (1, "1.10")]


@pytest.mark.parametrize(
    "source",
    [
        lambda: "in",
        lambda: "in/**/*.parquet",
        lambda: f"file://{os.getcwd()}/in",
    ],
)
@pytest.mark.parametrize("target", [("in/a.parquet",), ("in/b.parquet",), ("in/new", None, "n")])
def test_a_query_does_not_write_among_its_inputs(tmp_path, monkeypatch, source, target):
    monkeypatch.chdir(write(tmp_path, {"in/a.parquet": {"n": [1], "v": [2]}}))
    ctx = session(source())
    with pytest.raises(SourceError, match="the input"):
        ctx.sql("CREATE VIEW v AS FROM t; FROM v").write(*target)
    assert os.listdir("in") == ["a.parquet"]


def test_every_way_to_name_a_file_is_guarded(tmp_path):
    path = write(tmp_path, {"a.parquet": {"n": [1]}}) / "a.parquet"
    subtree = fs.SubTreeFileSystem(str(tmp_path), fs.LocalFileSystem())
    for query in (
        session(ds.dataset(path)).sql("FROM t"),
        session("a.parquet", filesystem=subtree).sql("FROM t"),
        SessionContext(allow_files=True).sql(f"FROM '{path}' LIMIT 0"),
    ):
        with pytest.raises(SourceError, match="is the input"):
            query.write(path)


@pytest.mark.parametrize("name", ["t.csv", "t.parquet"])
def test_a_file_that_is_overwritten_in_place_with_its_time_kept(tmp_path, name):
    path, other = tmp_path / name, tmp_path / f"other{name}"
    session({"a": [1]}).sql("FROM t").write(path)
    session({"b": [2]}).sql("FROM t").write(other)
    ctx, before = session(path), path.stat()
    while path.stat().st_ctime_ns == before.st_ctime_ns:
        path.write_bytes(other.read_bytes())
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    with pytest.raises(SourceError, match="has changed"):
        ctx.sql("FROM t").to_arrow()


def test_a_long_interval_goes_to_parquet_and_pandas(tmp_path):
    query = SessionContext().sql("SELECT TIMESTAMP '1024-01-01' - TIMESTAMP '2024-01-01 01:00' d")
    expected = dt.datetime(1024, 1, 1) - dt.datetime(2024, 1, 1, 1)
    query.write(tmp_path / "t.parquet")
    assert pq.read_table(tmp_path / "t.parquet")["d"].to_pylist() == [expected]
    assert query.to_pandas()["d"][0].to_pytimedelta() == expected


@pytest.mark.parametrize(
    ("stored", "meant"),
    [
        (-141_428, "1582-10-04"),
        (-141_427, "1582-10-15"),
        (-171_596, "1500-03-01"),
        (0, "1970-01-01"),
    ],
)
def test_julian_days_keep_their_names(tmp_path, stored, meant):
    table = pa.table({"d": pa.array([stored], pa.date32())})
    table = table.append_column("t", table["d"].cast(pa.timestamp("us", "UTC")))
    marked = table.replace_schema_metadata({"org.apache.spark.version": "2.4.8"})
    pq.write_table(marked, path := tmp_path / "t.parquet")
    for source in path, ds.dataset(path):
        found = session(source).sql(f"SELECT t::DATE = d FROM t WHERE d = '{meant}'").to_arrow()
        assert found[0].to_pylist() == [True]


def test_a_corrected_dataset_keeps_its_partitions(tmp_path):
    table = pa.table({"x": [dt.datetime(9999, 1, 1)] * 2, "k": ["01", "b"]})
    pq.write_to_dataset(table, tmp_path, ["k"], use_deprecated_int96_timestamps=True)
    found = session(ds.dataset(tmp_path, partitioning="hive")).sql("FROM t ORDER BY k").to_arrow()
    assert found.to_pydict() == table.to_pydict()


@pytest.mark.parametrize("uri", ["nope://me:hunter2@box/t.csv", "nope://box/t.csv?sig=hunter2"])
def test_a_traceback_has_no_secret(uri):
    with pytest.raises(SourceError) as caught:
        SessionContext().register("t", uri)
    assert "hunter2" not in "".join(traceback.format_exception(caught.value))


def test_ordinary_pandas_columns():
    frame = pd.DataFrame(
        {
            "month": pd.period_range("2024-01", periods=2, freq="M"),
            "bin": pd.cut([20, 3], [2, 10, 100]),
            "big": [2**70, None],
        },
        ["a", "b"],
    )
    ctx = session(frame)
    frame.iloc[0, 2] = 5
    assert ctx.sql("FROM t ORDER BY bin").to_arrow().to_pydict() == {
        "month": [dt.datetime(2024, 2, 1), dt.datetime(2024, 1, 1)],
        "bin": ["(2, 10]", "(10, 100]"],
        "big": [None, 2**70],
        "index": ["b", "a"],
    }


def test_a_datasets_own_schema_and_filter_are_kept(tmp_path):
    table = pa.table({"x": [dt.datetime(2020, 1, 1)] * 2, "n": [1, 2]})
    pq.write_table(table, tmp_path / "t.parquet", use_deprecated_int96_timestamps=True)
    as_text = ds.dataset(tmp_path, pa.schema({"n": pa.string()}))
    assert rows(as_text) == [("1",), ("2",)]
    assert rows(ds.dataset(tmp_path).filter(ds.field("n") > 1)) == [(dt.datetime(2020, 1, 1), 2)]


@pytest.mark.parametrize(
    ("frame", "expected"),
    [
        (pd.DataFrame({"v": [["a", float("nan")]]}), [(["a", None],)]),
        (pd.DataFrame({"v": [dt.date(2020, 1, 1), 5]}), [("2020-01-01",), ("5",)]),
        (pd.DataFrame({"v": pd.Categorical([3, 1], [3, 1], ordered=True)}), [(3,), (1,)]),
        (pd.DataFrame({"v": [0.5, None]}).set_index("v", drop=False), [(0.5,), (None,)]),
        ({"v": pd.cut([1], [0, 5])}, [("(0, 5]",)]),
    ],
)
def test_less_ordinary_pandas_columns(frame, expected):
    assert rows(frame) == expected
