"""Files of three writers, beside pyarrow's reading of them."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from dfschema import types
from dfschema._runs import ColumnList
from dfschema.sources.files import StoredFile
from dfschema.sources.formats.parquet.source import open_parquet
from dfschema.sources.protocol import ScanRequest
from tests.parquet.compare import assert_same_table
from tests.parquet.tables import random_file
from tests.support import folders, oracle

SEEDS = [*range(40), *(pytest.param(n, marks=pytest.mark.thorough) for n in range(40, 400))]


@pytest.mark.parametrize("seed", SEEDS)
def test_rows_types_and_metadata(tmp_path, seed):
    random = random_file(seed, path := tmp_path / "t.parquet")
    expected, ctx = pq.ParquetFile(path).read(), folders.session(path)
    found = ctx.sql("FROM t").to_arrow()
    assert_same_table(found, expected)
    for ours, theirs in zip(found.schema, expected.schema, strict=True):
        assert (ours.metadata or None, ours.nullable) == (theirs.metadata or None, theirs.nullable)

    start, count = map(int, random.integers(expected.num_rows, size=2))
    window = ctx.sql(f"FROM t LIMIT {count} OFFSET {start}").to_arrow()
    assert_same_table(window, found.slice(start, count))
    rare = found[0].is_null() if found[0].null_count < len(found) / 2 else found[0].is_valid()
    test = "IS NULL" if found[0].null_count < len(found) / 2 else "IS NOT NULL"
    assert_same_table(ctx.sql(f"FROM t WHERE c0 {test}").to_arrow(), found.filter(rare))


@pytest.mark.parametrize("seed", SEEDS)
def test_scattered_rows(tmp_path, seed):
    random = random_file(seed, path := tmp_path / "t.parquet")
    source = open_parquet(StoredFile.local(str(path)))
    expected, done = pq.ParquetFile(path).read(), 0
    for record, places, deferred in source.scan(ScanRequest(range(expected.num_columns))):
        rows = np.flatnonzero(random.random(record.num_rows) < random.choice([0.02, 0.3, 1]))
        if places and len(rows):
            wanted = expected.select(list(places)).take(done + rows)
            found = deferred.read(ColumnList(range(len(places))), rows)
            assert_same_table(
                pa.table(list(map(found.column, range(len(places)))), wanted.column_names), wanted
            )
        done += record.num_rows


@pytest.mark.parametrize("seed", SEEDS)
def test_counts_and_extremes(tmp_path, seed):
    """One query for each, since one that the footer cannot answer has all the others read too."""
    random_file(seed, path := tmp_path / "t.parquet")
    table, ctx = pq.ParquetFile(path).read(), folders.session(path, partitions=2)
    for field, column in list(zip(table.schema, table.columns, strict=True))[:11]:
        (count,) = oracle.rows_of(ctx.sql(f"SELECT count({field.name}) FROM t").to_arrow())
        assert count == (len(column) - column.null_count,)
        if not types.has_bounds(types.sql_type(field.type)):
            continue
        values = column.drop_null().sort()  # NaN comes last, as in SQL.
        for name, place in ("min", 0), ("max", len(values) - 1):
            found = ctx.sql(f"SELECT {name}({field.name}) AS m FROM t").to_arrow()
            expected = values.slice(place, 1) if len(values) else pa.nulls(1, field.type)
            assert_same_table(found, pa.table({"m": expected}))


@pytest.mark.parametrize("codec", ["snappy", "zstd"])
def test_a_row_group_of_several_batches(tmp_path, codec):
    random, rows = np.random.default_rng(3), 300_000
    missing = random.random(rows) < 0.1
    columns = {
        f"c{n}": pa.array(random.integers(10**n, size=rows), mask=missing) for n in range(1, 10)
    }
    table = pa.table({"id": np.arange(rows), **columns})
    pq.write_table(table, path := tmp_path / "t.parquet", compression=codec)
    ctx = folders.session(path)
    assert ctx.sql("FROM t").to_arrow().equals(table)
    assert (
        ctx.sql("FROM t WHERE id % 997 = 0").to_arrow().equals(table.take(np.arange(0, rows, 997)))
    )
    assert (
        ctx.sql("FROM t ORDER BY -id LIMIT 2").to_arrow().equals(table.take([rows - 1, rows - 2]))
    )
