import math
from decimal import Decimal

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from dfschema.catalog.table import Table
from dfschema.sources.adapt import as_source
from dfschema.sources.memory import SchemaSource
from dfschema.sources.protocol import ColumnStatistics

COLUMNS = pa.table(
    {
        "nested": [{"a": 1, "b": 2}] * 4,
        "dense": [3, 4, 4, None],
        "unsigned": pa.array([1, 2, 3, 2**63], pa.uint64()),
        "decimal": pa.array([Decimal("-1.25"), None, None, Decimal("7.50")], pa.decimal32(4, 2)),
        "float": [math.nan, 2.5, -1.0, 0.0],
        "infinite": [math.inf, 2.5, -1.0, 0.0],
        "date": pa.array([-1, 0, 1, 1], pa.date32()),
        "timestamp": pa.array([5, 6, 7, 8000], pa.timestamp("ms")),
        "string": pa.array(["a", "b", None, "a"]).dictionary_encode(),
        "blank": pa.nulls(4, pa.int64()),
    }
)


def statistics(given, position=0):
    return as_source("t", given).statistics(position)


@pytest.mark.parametrize(
    ("name", "minimum", "maximum", "in_memory", "in_footer", "null_share"),
    [
        ("nested", None, None, None, None, 0),
        ("dense", 3, 4, 2, 2, 0.25),
        ("unsigned", 1, 2**63, 4, 4, 0),
        ("decimal", -1.25, 7.5, 2, None, 0.5),
        ("float", -1, 2.5, 4, None, 0),
        ("infinite", None, None, 4, None, 0),
        ("date", -1, 1, 3, 3, 0),
        ("timestamp", 5, 8000, 4, None, 0),
        ("string", None, None, 2, None, 0.25),
        ("blank", None, None, None, None, 1),
    ],
)
def test_a_column_is_described(tmp_path, name, minimum, maximum, in_memory, in_footer, null_share):
    path, position = tmp_path / "t.parquet", COLUMNS.column_names.index(name)
    pq.write_table(COLUMNS, path, row_group_size=2)
    assert statistics(COLUMNS, position) == (minimum, maximum, in_memory, null_share)
    assert statistics(path, position) == (minimum, maximum, in_footer, null_share)
    assert statistics(COLUMNS[:0], position) == ColumnStatistics()


@pytest.mark.parametrize("distinct", [7, 3_000, 25_000, 100_000])
@pytest.mark.parametrize("type", [pa.int64(), pa.string_view()], ids=str)
def test_a_sample_tells_how_many_values_are_distinct(distinct, type):
    values = pa.array(np.arange(100_000) * distinct // 100_000 * 1000)
    values = values if type == values.type else values.cast(pa.string()).cast(type)
    table = pa.Table.from_batches(pa.table({"v": values}).to_batches(max_chunksize=9_000))
    assert statistics(table).distinct == pytest.approx(distinct, rel=0.2)


def test_distinct_counts_in_a_footer_are_combined(tmp_path):
    path = str(tmp_path / "t.parquet")
    rows = duckdb.connect().sql("SELECT 'v' || n % 9, n // 512 * 1000 FROM range(8192) t(n)")
    rows.write_parquet(path, row_group_size=2048)
    assert pq.read_metadata(path).num_row_groups == 4
    assert [round(statistics(path, position).distinct) for position in (0, 1)] == [9, 16]


def test_a_table_asks_once_and_always_answers():
    asked = []

    class Failing(SchemaSource):
        def statistics(self, position):
            asked.append(position)
            raise OSError

    for source in (SchemaSource, Failing):
        table = Table("t", source("t", COLUMNS.schema))
        assert table.statistics(1) == table.statistics(1) == ColumnStatistics()
    assert asked == [1]
