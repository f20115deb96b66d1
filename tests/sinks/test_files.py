"""The file writers, as the library calls them."""

import duckdb
import pyarrow as pa
import pytest

from dfschema import DFSchema, PlanError
from dfschema.sinks.files import write_file
from dfschema.sources import Columns

TABLE = pa.table({"n": [1, None, 3], "s": ["a,b", "é", None]})


@pytest.mark.parametrize("extension", ["parquet", "csv", "json", "jsonl"])
def test_duckdb_reads_what_was_written(tmp_path, extension):
    path = str(tmp_path / f"t.{extension}")
    write_file(path, DFSchema.from_arrow(TABLE.schema), map(Columns.of_record, TABLE.to_batches(2)))
    assert duckdb.sql(f"FROM '{path}'").fetchall() == [(1, "a,b"), (None, "é"), (3, None)]


def test_a_format_may_be_named_where_the_extension_tells_none(tmp_path):
    path = str(tmp_path / "t.data")
    write_file(
        path, DFSchema.from_arrow(TABLE.schema), map(Columns.of_record, TABLE.to_batches()), "arrow"
    )
    assert pa.ipc.open_file(path).read_all() == TABLE


@pytest.mark.parametrize(
    ("name", "format", "message"),
    [
        ("t.data", None, "cannot tell the format"),
        ("t.data", "xlsx", "no format named"),
        ("t.csv", "parquet", "contradicts the extension"),
    ],
)
def test_an_unclear_format_is_refused_before_anything_is_written(tmp_path, name, format, message):
    with pytest.raises(PlanError, match=message):
        write_file(
            str(tmp_path / name),
            DFSchema.from_arrow(TABLE.schema),
            map(Columns.of_record, TABLE.to_batches()),
            format,
        )
    assert not list(tmp_path.iterdir())
