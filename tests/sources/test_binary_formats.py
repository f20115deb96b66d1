"""What Parquet and Arrow files hold that pyarrow alone would misread or let through."""

import base64
import pickle
from datetime import datetime
from decimal import Decimal

import duckdb
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pyarrow.parquet.encryption as encryption
import pytest

from dfschema import SourceError
from dfschema.sources import ScanRequest
from dfschema.sources.adapt import as_source
from dfschema.sources.protocol import read_records
from tests.support import oracle

FAR = [datetime(9999, 12, 31, 23, 59, 59, 999999), None, datetime(1, 1, 1), datetime(1969, 1, 2)]
NOT_UTF8 = pa.array([b"ok", b"\xff\xfe"]).view(pa.string())


def query(source, sql="FROM t", partitions=3):
    ctx = oracle.context({"t": source}, target_partitions=partitions, min_partition_rows=1)
    return ctx.sql(sql).to_arrow()


def values(source, sql):
    return query(source, sql)[0].to_pylist()


def as_parquet(path, table, **options):
    pq.write_table(table, path, **{"row_group_size": 3, **options})
    return path


def as_arrow(path, table, new=pa.ipc.new_file):
    with new(str(path), table.schema) as writer:
        writer.write_table(table, max_chunksize=3)
    return path


def as_stream(path, table):
    return as_arrow(path, table, pa.ipc.new_stream)


def as_int96(path, table, **options):
    return as_parquet(path, table, use_deprecated_int96_timestamps=True, **options)


def patch(path, old, new):
    data = path.read_bytes()
    assert old in data
    path.write_bytes(data.replace(old, new))


def edit_footer(path, edit):
    data = path.read_bytes()
    start = len(data) - 8 - int.from_bytes(data[-8:-4], "little")
    footer = edit(data[start:-8])
    path.write_bytes(data[:start] + footer + len(footer).to_bytes(4, "little") + b"PAR1")


@pytest.mark.parametrize("store_schema", [False, True])
def test_int96_holds_any_date_at_any_depth(tmp_path, monkeypatch, store_schema):
    monkeypatch.setattr("dfschema.sources.formats.parquet.table.BATCH_ROWS", 2)
    stamp = pa.timestamp("us")
    table = pa.table(
        {
            "l": [FAR, None, [], FAR[::-1]],
            "s": [{"a": "x", "ts": each, "l": [each]} if each else None for each in FAR],
            "m": pa.array([[("k", each)] for each in FAR], pa.map_(pa.string(), stamp)),
            "f": pa.array([[each, each] for each in FAR], pa.list_(stamp, 2)),
            "ts": FAR,
        }
    )
    path = as_int96(tmp_path / "t.parquet", table, store_schema=store_schema)
    assert query(path).to_pylist() == table.to_pylist()
    assert values(path, "SELECT ts FROM t WHERE ts > '3000-01-01'") == FAR[:1]


def test_each_int96_column_keeps_what_it_needs(tmp_path):
    table = pa.table({"far": FAR, "fine": pa.array([0, None, 1000, -1], pa.timestamp("ns"))})
    path = as_int96(tmp_path / "t.parquet", table)
    assert query(path) == table
    shipped = pickle.loads(pickle.dumps(as_source("t", path)))
    assert pa.Table.from_batches(read_records(shipped, ScanRequest([0, 1]))) == table


def test_far_int96_dates_meet_the_other_files_of_a_folder(tmp_path):
    near = [datetime(2020, 1, 1)]
    as_int96(tmp_path / "a.parquet", pa.table({"ts": near}))
    as_int96(tmp_path / "b.parquet", pa.table({"ts": FAR}))
    as_parquet(tmp_path / "c.parquet", pa.table({"ts": pa.array(near, pa.timestamp("ms"))}))
    assert values(tmp_path, "FROM t") == near + FAR + near
    as_int96(tmp_path / "d.parquet", pa.table({"ts": pa.array([1], pa.timestamp("ns"))}))
    with pytest.raises(SourceError, match="cannot hold exactly"):
        query(tmp_path)


@pytest.mark.parametrize("nest", [lambda v: v, lambda v: pa.ListArray.from_arrays([0, len(v)], v)])
def test_a_folder_gives_up_unused_nanoseconds_for_far_dates(tmp_path, nest):
    nanos = nest(pa.array([datetime(2020, 1, 1)], pa.timestamp("ns")))
    as_parquet(tmp_path / "a.parquet", pa.table({"ts": nanos}))
    as_int96(tmp_path / "b.parquet", pa.table({"ts": nanos}))
    assert query(tmp_path).schema.types == [nanos.type]
    far = nest(pa.array(FAR))
    as_int96(tmp_path / "c.parquet", pa.table({"ts": far}))
    assert values(tmp_path, "FROM t") == nanos.to_pylist() * 2 + far.to_pylist()


def test_strips_of_a_wide_file_are_converted_and_checked(tmp_path, monkeypatch):
    monkeypatch.setattr("dfschema.sources.formats.parquet.arrow_columns.STRIP_COLUMNS", 1)
    monkeypatch.setattr("dfschema.sources.formats.parquet.arrow_columns.available_cores", lambda: 2)
    table = pa.table({"s": list("abcd"), "ts": FAR})
    described = pa.table(pd.DataFrame({"s": range(4)}).rename_axis("k")).schema.metadata
    path = as_int96(tmp_path / "t.parquet", table.replace_schema_metadata(described))
    assert query(path).to_pydict() == {**table.to_pydict(), "k": [0, 1, 2, 3]}
    with pytest.raises(SourceError, match='column "bad"'):
        query(as_parquet(path, pa.table({"n": [1, 2], "bad": NOT_UTF8})))


def int96(day, nanos):
    return nanos.to_bytes(8, "little", signed=True) + day.to_bytes(4, "little", signed=True)


def with_int96(path, stored):
    table = pa.table({"ts": [datetime(1970, 1, 1), FAR[0]]})
    as_int96(path, table, compression="none", write_statistics=False)
    patch(path, int96(2_440_588, 0), stored)
    return path


@pytest.mark.parametrize("micros", [9_089_380_393_200_000_000, -(10**18) - 7])
def test_int96_with_a_negative_day_reads_as_spark_meant_it(tmp_path, micros):
    per_day = 86_400 * 10**6
    julian = (micros + 2_440_588 * per_day + 2**63) % 2**64 - 2**63
    day, rest = divmod(-julian, per_day)
    path = with_int96(tmp_path / "t.parquet", int96(-day, -rest * 1000))
    assert query(path)[0].cast(pa.int64())[0].as_py() == micros


def test_logical_types_that_duckdb_writes(tmp_path):
    path = tmp_path / "t.parquet"
    select = """
        SELECT i, [i, NULL] AS l, {'n': 1, 'i': i} AS s, MAP {'k': i} AS m,
            '[1]'::JSON AS j, '80000000-0000-0000-0000-000000000005'::UUID AS u
        FROM (VALUES (INTERVAL '14 months 3 days 1000 hours 1 ms'), (NULL)) v(i)"""
    duckdb.sql(f"COPY ({select}) TO '{path}'")
    expected = pa.table(duckdb.sql(f"SELECT i, l, s, m FROM '{path}'")).to_pylist()
    for source in path, tmp_path:
        found = query(source)
        assert found.select(range(4)).to_pylist() == expected
        assert found.schema.types[4:] == [pa.json_(), pa.uuid()]
        assert values(source, "SELECT count(*) FROM t WHERE i > INTERVAL 1 DAY") == [1]
    assert query(found).schema == found.schema


def without_column_orders(footer):
    assert footer.endswith(b"\x19\x1c\x1c\0\0\0")
    return footer[:-6] + b"\0"


def written_by(name):
    def edit(footer):
        start = footer.index(b"parquet-cpp-arrow") - 1
        return footer[:start] + bytes([len(name)]) + name + footer[start + 1 + footer[start] :]

    return edit


@pytest.mark.parametrize(
    "edit",
    [
        without_column_orders,
        written_by(b"parquet-mr version 1.8.2 (build c65)"),
        written_by(b"parquet-cpp version 1.5.1-SNAPSHOT"),
    ],
)
def test_decimal_bounds_in_signed_byte_order_rule_nothing_out(tmp_path, edit):
    numbers = pa.array(map(Decimal, ["1.00", "2.00", "24.00"]), pa.decimal128(9, 2))
    path = as_parquet(tmp_path / "t.parquet", pa.table({"v": numbers}), compression="none")
    # As signed bytes, 200 is less than 100.
    edit_footer(path, lambda footer: edit(footer.replace(b"\4\0\0\0\x64", b"\4\0\0\0\xc8")))
    assert values(path, "FROM t WHERE v = 1") == [1]


@pytest.mark.parametrize(("width", "kept"), [(70, 64), (8, 4)])
def test_truncated_bounds_of_fixed_size_values_are_not_decoded(tmp_path, width, kept):
    value = b"a" * width
    table = pa.table({"v": pa.array([value, None], pa.binary(width))})
    path = as_parquet(tmp_path / "t.parquet", table)
    whole, truncated = bytes([width]) + value, bytes([kept]) + value[:kept]
    edit_footer(path, lambda footer: footer.replace(whole, truncated))
    assert values(path, "FROM t WHERE v IS NOT NULL") == [value]


@pytest.mark.parametrize("count", [b"", b"\x16\1"], ids=["missing", "negative"])
def test_an_unknown_count_of_nulls_is_not_zero(tmp_path, count):
    path = as_parquet(tmp_path / "t.parquet", pa.table({"v": [7, None]}))
    # The next field's header counts from the one before it.
    following = b"\x28" if count else b"\x38"
    edit_footer(path, lambda footer: footer.replace(b"\x16\2\x28", count + following))
    assert pq.read_metadata(path).row_group(0).column(0).statistics.null_count != 1
    assert values(path, "FROM t WHERE v IS NULL") == [None]
    assert values(path, "FROM t WHERE v = 7") == [7]


@pytest.mark.parametrize("write", [as_parquet, as_arrow, as_stream, lambda _, table: table])
def test_a_named_range_index_is_a_column(tmp_path, write):
    years = range(2040, 2020, -2)
    frame = pd.DataFrame({"mm": range(10)}, pd.RangeIndex.from_range(years, name="year"))
    source = write(tmp_path / "t", pa.table(frame))
    assert query(source).to_pydict() == {"mm": list(range(10)), "year": list(years)}
    assert query(frame) == query(source)
    assert values(source, "SELECT year FROM t") == list(years)
    assert values(source, "SELECT year FROM t LIMIT 2") == [2040, 2038]
    assert values(source, "SELECT year FROM t WHERE mm >= 7") == [2026, 2024, 2022]
    assert values(source, "SELECT mm FROM t WHERE year IN (2034, 2022)") == [3, 9]
    assert values(source, "SELECT count(*) FROM t") == [10]


@pytest.mark.parametrize("write", [as_parquet, as_arrow])
def test_each_file_of_a_folder_has_its_own_index(tmp_path, write):
    for name, index in {"a": pd.RangeIndex(5, 9), "b": [1, 7, 3, 4], "c": pd.RangeIndex(4)}.items():
        write(tmp_path / name, pa.table(pd.DataFrame({"n": range(4)}, index).rename_axis("k")))
    assert values(tmp_path, "SELECT k FROM t WHERE n = 3") == [8, 4, 3]


def test_an_index_that_is_unnamed_stale_or_stored_adds_no_column(tmp_path):
    frame = pd.DataFrame({"n": range(4)})
    named = pa.table(frame.rename_axis("k"))
    damaged = named.replace_schema_metadata({"pandas": '{"index_columns": ["range"'})
    for table in pa.table(frame), named.slice(1), pa.table(frame.rename_axis("n")), damaged:
        assert query(table).column_names == ["n"]
        assert query(as_parquet(tmp_path / "t.parquet", table)).column_names == ["n"]


@pytest.mark.parametrize("write", [as_parquet, as_arrow])
@pytest.mark.parametrize(
    "column",
    [
        NOT_UTF8,
        NOT_UTF8.cast(pa.large_string()),
        NOT_UTF8.dictionary_encode(),
        pa.json_().wrap_array(NOT_UTF8),
        pa.ListArray.from_arrays([0, 0, 2], NOT_UTF8),
        pa.MapArray.from_arrays([0, 0, 2], NOT_UTF8, [1, 2]),
        pa.StructArray.from_arrays([[1, 2], NOT_UTF8], ["a", "b"]),
    ],
    ids=lambda column: str(column.type),
)
def test_text_that_is_not_utf8_is_refused(tmp_path, write, column):
    path = write(tmp_path / "data", pa.table({"fine": ["a", "b"], "bad": column}))
    with pytest.raises(SourceError, match=r'data: column "bad" has text that is not UTF-8'):
        query(path)
    assert values(path, "SELECT fine FROM t") == ["a", "b"]


def test_the_check_of_text_refuses_nothing_else(tmp_path):
    table = pa.table({"s": ["a"], "t": pa.array([86_400 * 10**6]).view(pa.time64("us"))})
    assert query(as_parquet(tmp_path / "t.parquet", table)) == table


@pytest.mark.parametrize("write", [as_parquet, as_arrow, as_stream])
@pytest.mark.parametrize("name", [b"outer", b"inner"])
def test_a_damaged_name_is_refused(tmp_path, write, name):
    path = write(tmp_path / "t", pa.table({"n": [1], "outer": [[{"inner": 1}]]}))
    patch(path, name, b"\xff" + name[1:])
    with pytest.raises(SourceError, match="a name in its schema is not UTF-8"):
        query(path)


class Keys(encryption.KmsClient):
    def wrap_key(self, key, _):
        return base64.b64encode(key)


@pytest.mark.parametrize("name", ["t.parquet", "t"])
@pytest.mark.parametrize("plaintext_footer", [False, True])
def test_encrypted_parquet_is_named(tmp_path, name, plaintext_footer):
    settings = encryption.EncryptionConfiguration(
        "footer", column_keys={"key": ["s"]}, plaintext_footer=plaintext_footer
    )
    properties = encryption.CryptoFactory(lambda _: Keys()).file_encryption_properties(
        encryption.KmsConnectionConfig(), settings
    )
    table = pa.table({"n": range(2000), "s": ["a"] * 2000})
    path = as_parquet(tmp_path / name, table, encryption_properties=properties, row_group_size=2000)
    for sql in "FROM t", "FROM t WHERE s = 'b'":
        with pytest.raises(SourceError, match="encrypted Parquet"):
            query(path, sql)
    if plaintext_footer:
        assert values(path, "SELECT n FROM t WHERE n = 5") == [5]


@pytest.mark.parametrize("name", ["t.feather", "t"])
def test_feather_v1_is_named(tmp_path, name):
    (tmp_path / name).write_bytes(b"FEA1" + bytes(60) + b"FEA1")
    with pytest.raises(SourceError, match="Feather V1"):
        query(tmp_path / name)
