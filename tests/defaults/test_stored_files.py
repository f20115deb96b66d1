"""Writing, files that change, and Parquet from other writers."""

import base64
import csv
import datetime as dt
import io
import os
import struct
import zlib

import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.fs as pafs
import pyarrow.parquet as pq
import pytest

from dfschema import DFSchemaError, SessionContext
from tests.support.sessions import column, session


def parquet(path, **columns):
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table(columns), path, compression="none")
    return path


def stored(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def test_write_does_not_replace_its_own_input(tmp_path):
    """`write` refuses the file that the query reads, as `-o` does."""
    path = parquet(tmp_path / "t.parquet", a=[1, 2, 3])
    with pytest.raises(DFSchemaError, match=r"is the input"):
        session(path).sql("FROM t WHERE a > 2").write(path)
    assert pq.read_table(path)["a"].to_pylist() == [1, 2, 3]


def test_replaced_file_keeps_its_group(tmp_path):
    """A file that one group may read is not handed to another group."""
    path = parquet(tmp_path / "pay.parquet", a=[1])
    groups = {4321} if os.geteuid() == 0 else set(os.getgroups()) - {path.stat().st_gid}
    if not groups:
        pytest.skip("needs a second group")
    os.chown(path, -1, group := min(groups))
    path.chmod(0o640)
    SessionContext().sql("SELECT 2 AS a").write(path)
    assert path.stat().st_gid == group or not path.stat().st_mode & 0o070


def test_written_parquet_shows_a_flipped_bit(tmp_path):
    """Our own Parquet files have page checksums, so damage is not read as data."""
    path, values = tmp_path / "t.parquet", [0x1122334455, 1, 0x7766554433]
    session({"a": values}).sql("FROM t").write(path)
    data = bytearray(path.read_bytes())
    data[data.index(values[0].to_bytes(5, "little"))] ^= 1
    with pytest.raises(DFSchemaError, match=r"checksum|CRC"):
        column(session(stored(path, bytes(data))), "FROM t")


def test_write_makes_no_spreadsheet_formula(tmp_path):
    """By default `write` leaves no cell that a spreadsheet would run."""
    with pytest.warns(UserWarning, match="1 cell "):
        session({"s": ["=1+1"]}).sql("FROM t").write(tmp_path / "t.csv")
    [_, [cell]] = csv.reader((tmp_path / "t.csv").read_text().splitlines())
    assert not cell.startswith("=")


@pytest.mark.parametrize(
    ("key", "values"), [("k", ["1", "NULL"]), ("k", [9.5, 10.5]), ("month", ["01", "1"])]
)
def test_partition_keys_come_back_as_written(tmp_path, key, values):
    """Keys that we wrote are not read back as NULL, as text that sorts wrongly, or merged."""
    session({key: values, "v": [1, 2]}).sql("FROM t").write(tmp_path / "out", partition_by=key)
    assert column(session(tmp_path / "out"), f"SELECT {key} FROM t ORDER BY v") == values


def test_file_replaced_with_the_same_size_and_time(tmp_path):
    """A replacement that keeps the time of change, as `cp -p` can, gets no stale footer."""
    path = parquet(tmp_path / "t.parquet", a=[1, 2])
    ctx, before = session(path), path.stat()
    other = parquet(tmp_path / "new.parquet", a=[8, 9])
    os.utime(other, ns=(before.st_atime_ns, before.st_mtime_ns))
    other.replace(path)
    with pytest.raises(DFSchemaError, match=r"has changed"):
        column(ctx, "FROM t WHERE a = 9")


def test_file_replaced_in_a_store_that_gives_no_time(tmp_path):
    """An fsspec store without `mtime` is not judged by size alone."""

    class Store:
        protocol = "mock"

        def info(self, path):
            if path != "t.parquet":
                raise FileNotFoundError(path)
            return {"type": "file", "size": len(self.data), "ETag": str(zlib.crc32(self.data))}

        def isfile(self, path):
            return path == "t.parquet"

        def open(self, path, mode):
            return io.BytesIO(self.data)

    store = Store()
    store.data = parquet(tmp_path / "old.parquet", a=[1, 2]).read_bytes()
    ctx = session("t.parquet", filesystem=pafs.PyFileSystem(pafs.FSSpecHandler(store)))
    store.data = parquet(tmp_path / "new.parquet", a=[8, 9]).read_bytes()
    with pytest.raises(DFSchemaError, match=r"has changed"):
        column(ctx, "SELECT max(a) FROM t")


@pytest.mark.parametrize(
    ("log", "old", "new", "given"),
    [
        ("_delta_log/00000000000000000000.json", "y=1/a", "y=1/b", "y=1"),
        ("_delta_log/00000000000000000000.json", "a", "b", "*.parquet"),
        (".hoodie/hoodie.properties", "y=1/a", "y=1/b", "y=1"),
        ("metadata/v1.metadata.json", "data/a", "data/b", "data"),
        ("_spark_metadata/0", "a", "b", ""),
        ("_SUCCESS", "base_0000005/a", "base_0000006/a", ""),
    ],
    ids=["delta-partition", "delta-glob", "hudi", "iceberg", "spark-stream", "hive-acid"],
)
def test_files_of_a_logged_table_are_not_all_read(tmp_path, log, old, new, given):
    """A replaced or uncommitted file does not count its rows a second time."""
    stored(tmp_path / "t" / log, "{}")
    for name in old, new:
        parquet(tmp_path / "t" / f"{name}.parquet", id=[1])
    with pytest.raises(DFSchemaError, match=r"current files"):
        column(session(tmp_path / "t" / given), "FROM t")


def test_plan_hides_a_password(tmp_path):
    """A plan and a lineage hide the password of a URI, as an error's message does."""
    parquet(tmp_path / "x:" / "me:hunter2@box" / "t.parquet", a=[1])
    # A local path that is spelled like a URI, so that no host is needed.
    path = f"{tmp_path}/x://me:hunter2@box/t.parquet"
    query = SessionContext(allow_files=True).sql(f"FROM '{path}'")
    assert "hunter2" not in query.explain() + str(query.lineage().tables())


# Files as these versions wrote them, deflated.
PYARROW_5 = (
    "eNqdUbFOAkEQnT3wchoqwl52k02kEGJxIBZHYbSYJSJEiHAWxvIgl9NCgUM5Sks/zo9ydjkltk4xb3bfm/eS3QlG57zM"
    "a1yMCMpVgKMTBgCxaTMOvMr9gHvEudxVXThlM8Fi4g7rDvXSASs5zU+meEWGZXClYFvu+J6/9T9Y87Lp7VdkYAK4A2Rq"
    "AIA7MghBuOv5U/ISG6bScMigASNFtO9JJdV/zUnk0S4pawBSiQpG0d3DxS5LfLEzUyGamuKubhFz1Cn2EVPspfZOa8Rr"
    "M2wmpM+tVJvWL6YbxCHiI+ocx+bc3/tpHU1/5Dj4E1WMAxsyNHlocyyOTetZTI3v8HfnHgvdtHC1dQXieBlnq/fkrTVf"
    "Lltxli3y+ibJ1s+L13rY7rQ7UpkXXdGnTujDvwHj0mHK"
)


PYARROW_10 = (
    "eNqdUk1PwkAQnS3YkMqhMU7TNT1woeEAKEY8GD3MEitEiFAP6hEIqR74sCg1/gJ/gyeP/hh/lDulSrw6hzezO2/ey370"
    "KWxgHg/xqIsWwg6AtAUATMXW6YyLEcMrwxgBHdyrap6NJpreMVTEzBUj3duuGBotkcu9BeB/Cg+LsmmDKV3xgoZjOe/C"
    "+RD+rV/YTMmqNgY0QIONPI95WW2Cay7H95PpkDvFsqEVytD1dNuxpCe9f6szy/ILmrmrT+m5RQrDq5uTtZn7JfY5msQx"
    "oHVcEiWkIgqIImpF6Z5SROdcrPqan6RUxRBk1QVRh+iOVEI9XgcbPaXCwQ+d2n+ssrKdmnTYj1KfNPcYWmmOWLfzO3NN"
    "GW+QqaZxBm5pMYwfnydPtfFiURvG8TwprSbx8mE+KzUO6gf1hvT4Tpf6Zfv6D3wDXxFl1g=="
)


FASTPARQUET = (
    "eNptk89q20AQxkeKI1QKJZc1K/BBLLS04AjJLqGUXnrroYeQawlibY0d0dWfrlbFxhj6IH2hvkUfpbOSnFg0i8TOfDvM"
    "99tBuv18l7AJi1n8lXkMAC6hX86wvxh2BrZoTkVX9PoALome41+A48L5Ym4w/+I16wcsJHOBmv9ymMudHUy9YBbM3vgz"
    "Nglew1VAGiNx+tuhJ/jEX5Vtka6lwW2lc2y4swT+krR6n2ZmXyOf5KX5QJqSK1SDdknazXuY3lFf7p9ouX+6xxQgmBME"
    "WBYgeEtrLT0IZtyrZZnJhv+9OIh1pdqiTPMywx024mP47SA2OaosLWWBlJetUvNQFGhkJo18UsbnPbGFI000RgsSe59H"
    "tch3mF0TOm5Ri+M9VfT2z/mKnRjbHsR4UiQtqaLSGWrMKNtI1eDxiazvMAazs3yG7NR1LdXApVGaSne2Kl9pqfe2biMb"
    "U0v9o0Vju/xE3eRVaU8W8eImSpIoFpagG2c6utx30myhluUWxX/za4zUhtK4i7GmMOnCyobLDmqAPnNdRkm06O+jTW5I"
    "PTe9PwKPzpCv6715qMpwaBA+ModvV22usjB+B3/oS7ml3+MfOhXR7w=="
)


DATAFUSION = (
    "eNptUT1LA0EQnV1CuCJFEjLLLWwRBI8IIfGDKxRTjF4Oo4JJIEga5dAzWphAop6lWFr6K/wD/g//kODs5WIi+IqZt2/e"
    "PobdLvW3MIdFXDtFiVAGqH02v6sOAbzAewwMBDuu87iIecyvOCRPpQCpy1K7zsK/QlFqBRseG7VRIQZqrtWPCtF0Okku"
    "Z1e38X2EEjC3Ll3xDEpqo40HBnPah3xRs4gFJdWFehVe6DlmGb5kCmr/qKUS6Hq6vM1nImF/1+4C6ktgRb0JDIGDpedw"
    "eIUXN26B+v2z8735Xu6HaFrs9IiRFsYJUUKHIzq2Eneig2zS4zNRh+bSojPatgwyNrBiMKJuFtnJTENbAlpkTYb0i561"
    "tOkv0ltxSlstcPV19BDdPM7uJuPqUzxNu+83thub2hh+jUQAdPmzfwBKL2EP"
)


def unpacked(path, text):
    return stored(path, zlib.decompress(base64.b64decode(text)))


def thrift(value):
    """Its wire type and compact bytes. A tuple holds an i64, and a dict is a struct."""

    def varint(n):
        return bytes([n]) if n < 128 else bytes([n & 127 | 128]) + varint(n >> 7)

    if isinstance(value, int | tuple):
        return (5, varint(2 * value)) if isinstance(value, int) else (6, varint(2 * value[0]))
    if isinstance(value, bytes):
        return 8, varint(len(value)) + value
    if isinstance(value, list):
        wires, items = zip(*map(thrift, value), strict=True)
        return 9, bytes([len(value) << 4 | wires[0]]) + b"".join(items)
    data, last = b"", 0
    for number in sorted(value):
        wire, item = thrift(value[number])
        data, last = data + bytes([(number - last) << 4 | wire]) + item, number
    return 12, data + b"\0"


def one_page(path, element, rows, body, levels=3, chunk=None, footer=None):
    """A file of one column `x`, whose SchemaElement is given, in one plain page."""
    page = thrift({1: 0, 2: len(body), 3: len(body), 5: {1: rows, 2: 0, 3: levels, 4: 4}})[1] + body
    count, size = (rows,), (len(page),)
    meta = {1: element[1], 2: [0, 3, 4], 3: [b"x"], 4: 0, 5: count, 6: size, 7: size, 9: (4,)}
    group = {1: [{2: (4,), 3: meta} | (chunk or {})], 2: size, 3: count}
    schema = [{4: b"schema", 5: 1}, element | {4: b"x"}]
    writer = b"parquet-mr version 1.12.3 (build 0)"
    tail = thrift({1: 1, 2: schema, 3: count, 4: [group], 6: writer} | (footer or {}))[1]
    return stored(path, b"PAR1" + page + tail + struct.pack("<I", len(tail)) + b"PAR1")


def test_null_count_of_an_old_categorical_is_not_trusted(tmp_path):
    """pyarrow 5 gave a dictionary column no NULLs in its statistics (ARROW-12513)."""
    ctx = session(unpacked(tmp_path / "t.parquet", PYARROW_5))
    assert column(ctx, "FROM t") == ["a", None, "b", None]
    assert column(ctx, "FROM t WHERE x IS NULL") == [None, None]


def test_bounds_of_an_old_categorical_are_not_trusted(tmp_path):
    """pyarrow 10 took a dictionary column's bounds from its first chunk (GH-15042)."""
    ctx = session(unpacked(tmp_path / "t.parquet", PYARROW_10))
    assert column(ctx, "FROM t") == ["m", "n", "b", "z", "c"]
    assert column(ctx, "FROM t WHERE x = 'z'") == ["z"]


def test_bounds_of_a_fastparquet_categorical_are_not_trusted(tmp_path):
    """With `stats=True`, fastparquet finds the bounds in the order of the categories."""
    ctx = session(unpacked(tmp_path / "t.parquet", FASTPARQUET))
    assert column(ctx, "FROM t") == [5, 1, 9]
    assert column(ctx, "FROM t WHERE x = 1") == [1]


def test_timestamp_in_seconds_from_arrow_rs(tmp_path):
    """DataFusion keeps this type in the stored Arrow schema alone, and it is no integer."""
    ctx = session(unpacked(tmp_path / "t.parquet", DATAFUSION))
    assert column(ctx, "FROM t") == [dt.datetime(2024, 1, 1)]


def test_bit_packed_levels_are_refused(tmp_path):
    """The deprecated BIT_PACKED encoding has the opposite bit order to the RLE hybrid."""
    body = bytes([0b1100_0000]) + struct.pack("<2i", 10, 20)
    path = one_page(tmp_path / "t.parquet", {1: 1, 3: 1}, 8, body, levels=4)
    with pytest.raises(DFSchemaError, match=r"BIT_PACKED"):
        column(session(path), "FROM t")


def test_chunk_in_another_file_is_not_read_from_this_one(tmp_path):
    """The offsets of a chunk that has a `file_path` are those of that file."""
    one_page(tmp_path / "other.parquet", {1: 1, 3: 0}, 1, struct.pack("<i", 77))
    elsewhere = {1: b"other.parquet"}
    path = one_page(tmp_path / "t.parquet", {1: 1, 3: 0}, 1, struct.pack("<i", 10), chunk=elsewhere)
    with pytest.raises(DFSchemaError, match=r"other files"):
        column(session(path), "FROM t")


def test_parquet_enum_is_text(tmp_path):
    """An ENUM, as Avro and Protobuf write it, is UTF-8 text, as it is in DuckDB."""
    path = one_page(tmp_path / "t.parquet", {1: 6, 3: 0, 6: 4}, 1, struct.pack("<i", 3) + b"RED")
    assert column(session(path), "FROM t") == ["RED"]


def test_spark_legacy_calendar(tmp_path):
    """A file that Spark marks as in the Julian calendar does not give a shifted date."""
    julian = (dt.date(1000, 1, 6) - dt.date(1970, 1, 1)).days  # Of 1000-01-01.
    marks = {b"org.apache.spark.version": b"3.5.1", b"org.apache.spark.legacyDateTime": b""}
    footer = {5: [{1: key, 2: value} for key, value in marks.items()]}
    body = struct.pack("<i", julian)
    path = one_page(tmp_path / "t.parquet", {1: 1, 3: 0, 6: 6}, 1, body, footer=footer)
    assert column(session(path), "FROM t") == [dt.date(1000, 1, 1)]


def test_int96_does_not_lose_nanoseconds(tmp_path):
    """A far date in the column does not merge times that differ by a nanosecond."""
    moments = [(1, 2459588), (2, 2459588), (0, 5373484)]
    body = b"".join(struct.pack("<qi", *each) for each in moments)
    path = one_page(tmp_path / "t.parquet", {1: 3, 3: 0}, 3, body)
    with pytest.raises(DFSchemaError, match=r"no type holds both"):
        column(session(path), "SELECT count(DISTINCT x) FROM t")


def test_dataset_reads_a_far_int96_date(tmp_path):
    """The year 9999 does not wrap to 1816 because the file came as a Dataset."""
    path, far = tmp_path / "t.parquet", [dt.datetime(9999, 12, 31)]
    pq.write_table(pa.table({"x": far}), path, use_deprecated_int96_timestamps=True)
    assert column(session(ds.dataset(path)), "SELECT year(x) FROM t") == [9999]


def test_a_dataset_inside_a_logged_table_is_refused(tmp_path):
    (tmp_path / "_delta_log").mkdir()
    for name in "replaced", "current":
        pq.write_table(pa.table({"a": [name]}), tmp_path / f"{name}.parquet")
    with pytest.raises(DFSchemaError, match="Delta Lake"):
        session(ds.dataset(tmp_path))
    assert column(session([tmp_path / "current.parquet"]), "FROM t") == ["current"]
