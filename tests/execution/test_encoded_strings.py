"""Strings that arrive as dictionaries stay so through filters and keys, with the same answers."""

import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from dfschema._runs import ColumnList
from dfschema.sources.adapt import as_source
from dfschema.sources.protocol import ScanRequest, read_batches
from tests.support import oracle, settings

ROWS = 3_000


def table():
    """Each third has other values, in another order, and the last only NULLs in `s`."""
    rng = random.Random(3)
    pools = [["7", "x", "a long enough string", "", None], ["12", None, "7", "é"], [None]]
    return pa.table(
        {
            "id": range(ROWS),
            "s": [rng.choice(pools[row * 3 // ROWS]) for row in range(ROWS)],
            "k": [rng.choice("abc") for _ in range(ROWS)],
        }
    )


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    path = tmp_path_factory.mktemp("encoded") / "t.parquet"
    pq.write_table(table(), path, row_group_size=ROWS // 3)
    return path


def test_a_file_gives_repetitive_strings_encoded(path):
    first, *_ = read_batches(as_source("t", path), ScanRequest([1]))
    strings = first.columns.read(ColumnList([0]), None)
    assert pa.types.is_dictionary(strings.column(0, encoded=True).type)


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT * FROM t WHERE s IN ('7', NULL) OR (k <> 'a' AND s LIKE '%ng%')",
        "SELECT id, upper(s), s = NULL, s IS NULL, coalesce(s, k), s || k FROM t WHERE id % 9 = 0",
        "SELECT id FROM t WHERE id % 50 = 0 AND s NOT IN ('x', '12')",
        "SELECT s, k, count(*), max(s), count(DISTINCT s) FROM t GROUP BY ALL",
        "SELECT sum(CASE WHEN s IN ('7', '12') THEN s::INTEGER END) FROM t",
        "SELECT a.id, b.s FROM t AS a LEFT JOIN t AS b ON a.s = b.s AND b.id < 3",
        "SELECT s FROM t UNION SELECT k FROM t",
        "SELECT max(COLUMNS('[sk]')) FROM t",
    ],
)
def test_rows_equal_duckdb(sql, path):
    plain = table()
    expected = oracle.connect({"t": plain}).sql(sql).to_arrow_table()
    encoded = plain.set_column(1, "s", plain["s"].dictionary_encode())
    for source in path, encoded:
        for options in {}, *settings.VARIED[-2:]:
            found = oracle.context({"t": source}, **options).sql(sql).to_arrow()
            oracle.assert_same_rows(found, expected, ordered=False)
            assert not any(map(pa.types.is_dictionary, found.schema.types))
