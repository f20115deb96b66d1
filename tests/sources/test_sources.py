import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
import pytest

from dfschema import DFSchema, SessionContext, SourceError
from dfschema.sources.formats.parquet import arrow_columns as parquet
from tests.support import oracle, tables

TABLE = pa.table({"a.b": [1, 2, 3], "s": ["x", None, "z"]})


def rows(source, sql="SELECT * FROM t"):
    return oracle.rows_of(oracle.context({"t": source}).sql(sql).to_arrow())


def written(tmp_path, table, **options):
    path = tmp_path / "t.parquet"
    pq.write_table(table, path, **options)
    return path


@pytest.mark.parametrize(
    "convert",
    [
        lambda table: table.to_batches()[0],
        pa.Table.to_reader,
        ds.dataset,
        pl.from_arrow,
        lambda table: pd.DataFrame(table.to_pydict()),
    ],
)
def test_arrow_data_can_be_queried_more_than_once(convert):
    ctx = oracle.context({"t": convert(TABLE)})
    for _ in range(2):
        found = ctx.sql("SELECT * FROM t WHERE s IS DISTINCT FROM 'x' ORDER BY s").to_arrow()
        assert oracle.rows_of(found) == [(3, "z"), (2, None)]
    assert ctx.sql("SELECT 1 FROM t").to_arrow().num_rows == 3


def test_a_query_is_an_arrow_stream():
    query = oracle.context({"t": TABLE}).sql("SELECT * FROM t")
    assert pa.table(query) == TABLE
    assert pl.DataFrame(query).rows() == oracle.rows_of(TABLE)


def test_dictionaries_and_views_are_read_by_value():
    chunks = [pa.array(values).dictionary_encode() for values in (["b", "a"], ["c", "a"])]
    table = pa.table({"d": pa.chunked_array(chunks), "v": pa.array("wxyz", pa.string_view())})
    found = rows(table, "SELECT * FROM t WHERE v <> 'y' ORDER BY d, v DESC")
    assert found == [("a", "z"), ("a", "x"), ("b", "w")]


@pytest.mark.parametrize("schema", [TABLE.schema, DFSchema.from_arrow(TABLE.schema, "other")])
def test_a_schema_alone_plans_but_does_not_run(schema):
    query = oracle.context({"t": schema}).sql("SELECT t.s FROM t")
    assert "DataSourceExec t [s#1] " in query.explain()
    with pytest.raises(SourceError, match="schema alone"):
        query.to_arrow()


def test_parquet_gives_what_was_written(tmp_path):
    table = tables.standard()["t"].drop_columns("f")
    path = written(tmp_path, table, row_group_size=16)
    assert rows(path) == oracle.rows_of(table)
    assert rows(str(path), "SELECT 1 FROM t") == [(1,)] * len(table)


def test_parquet_columns_are_read_by_position(tmp_path):
    columns = [[{"a": 1, "b": [2]}], [3], [[(4, 5)]], [6], [7]]
    types = [None, None, pa.map_(pa.int8(), pa.int8()), None, None]
    table = pa.Table.from_arrays(list(map(pa.array, columns, types)), ["s", "s.a", "m", "x", "x"])
    path = written(tmp_path, table)
    assert rows(path, 'SELECT "s.a" FROM t') == [(3,)]
    assert rows(path, 'SELECT * EXCLUDE ("s.a", m) FROM t') == [({"a": 1, "b": [2]}, 6, 7)]


def test_the_footer_is_read_once(tmp_path, monkeypatch):
    path = written(tmp_path, TABLE)
    ctx = oracle.context({"t": path})
    monkeypatch.delattr("dfschema.sources.formats.parquet.file.read_footer")
    path.chmod(0o600)
    first, second = (ctx.sql("SELECT * FROM t").to_batches() for _ in range(2))
    assert next(first) == next(second) == TABLE.to_batches()[0]


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda path: path.unlink(), "No such file"),
        (lambda path: path.write_bytes(b""), "empty"),
        (lambda path: path.write_bytes(path.read_bytes()[:-20]), "truncated"),
        (lambda path: path.write_bytes(b"PAR1"), "truncated"),
    ],
)
def test_a_bad_file_is_named_with_the_cause(tmp_path, damage, cause):
    path = written(tmp_path, TABLE)
    damage(path)
    with pytest.raises(SourceError, match=rf"t\.parquet: .*{cause}"):
        SessionContext().register("t", path)


def test_a_file_that_changed_is_not_read(tmp_path):
    ctx = oracle.context({"t": written(tmp_path, TABLE)})
    written(tmp_path, TABLE.select(["s"]))
    with pytest.raises(SourceError, match=r"t\.parquet: .*changed"):
        ctx.sql("SELECT * FROM t").to_arrow()


def test_what_is_no_table_is_refused():
    with pytest.raises(SourceError, match="cannot register int"):
        SessionContext().register("t", 3)


@pytest.mark.parametrize("columns", ["*", "* EXCLUDE (n3, p0)"])
def test_a_wide_file_is_read_in_strips(tmp_path, monkeypatch, columns):
    monkeypatch.setattr(parquet, "STRIP_COLUMNS", 20)
    monkeypatch.setattr(parquet, "available_cores", lambda: 3)
    fields, arrays = [], []
    for n in range(20):
        some = {
            pa.field(f"n{n}", pa.int32(), nullable=False, metadata={"unit": "mm"}): [n, 1, 2],
            pa.field(f"p{n}", pa.struct({"a": pa.int8(), "b": pa.string()})): [{"a": n}, None, {}],
            pa.field("l.twice", pa.large_list(pa.field("element", pa.int8()))): [[n], [], None],
            pa.field(f"u{n}", pa.uuid()): [bytes([n] * 16), None, None],
        }
        fields += some
        arrays += (pa.array(values, field.type) for field, values in some.items())
    table = pa.Table.from_arrays(arrays, schema=pa.schema(fields))
    pq.write_table(table, tmp_path / "t.parquet", row_group_size=2)
    found = oracle.context({"t": tmp_path / "t.parquet"}).sql(f"SELECT {columns} FROM t").to_arrow()
    expected = table if columns == "*" else table.drop_columns(["n3", "p0"])
    found.validate(full=True)
    assert found.equals(expected)
    assert found.schema.field("n19").metadata[b"unit"] == b"mm"
