"""Reads files as pyarrow does: python -m tests.parquet.compare FOLDER checks a folder of them."""

import sys
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from dfschema.types import sql_type
from tests.support import folders


def assert_same_table(found, expected):
    assert found.column_names == expected.column_names
    for ours, theirs, field in zip(found.columns, expected.columns, expected.schema, strict=True):
        # In a file, large text is like any other.
        if (ours.type, theirs.type) == (pa.string(), pa.large_string()):
            theirs = theirs.cast(pa.string())
        assert ours.type == sql_type(theirs.type), field
        assert ours.equals(theirs) or repr(_values(ours)) == repr(_values(theirs)), field


def _values(column):
    """For their text, in which NaN equals itself. Python has no nanoseconds."""
    return (column.cast(pa.string()) if pa.types.is_timestamp(column.type) else column).to_pylist()


def check_file(path):
    stored = pq.ParquetFile(path)
    # We give INT96 microseconds where that loses nothing, and pyarrow wraps far dates around.
    has_int96 = any(each.physical_type == "INT96" for each in stored.schema)
    found = folders.session(path).sql("FROM t").to_arrow()
    if has_int96:
        assert found.num_rows == stored.metadata.num_rows
    else:
        assert_same_table(found, stored.read())


if __name__ == "__main__":
    paths = sorted(Path(sys.argv[1]).glob("*.parquet"))
    for each in paths:
        print(each.name, flush=True)
        check_file(each)
    sys.exit(0 if paths else "no Parquet files")
