"""Long values that a query repeats, with the byte budget and the 2 GB limit scaled down."""

import duckdb
import pyarrow as pa
import pytest

from dfschema import SessionContext
from dfschema.execution.batches.sizes import value_bytes

BUDGET, ARRAY_LIMIT = 8_000, 50_000
LONG = ["x" * 1_000, "y" * 900]
TABLES = {
    "many": pa.table({"k": [1, 2, 3] * 100, "n": range(300)}),
    "text": pa.table(
        {
            "k": [1, 2],
            "s": LONG,
            "items": [[each] for each in LONG],
            "record": [{"s": each} for each in LONG],
            "pairs": pa.array([[("s", each)] for each in LONG], pa.map_(pa.string(), pa.string())),
        }
    ),
    "coded": pa.table({"n": range(300), "s": pa.array(LONG * 150).dictionary_encode()}),
    "blobs": pa.table({"s": pa.array(LONG * 150, pa.binary()).dictionary_encode()}),
}
JOINED = "many JOIN text USING (k)"
COPIED = f"(SELECT n, s || n::VARCHAR AS s, items, record, pairs FROM {JOINED})"


@pytest.fixture(autouse=True)
def small_limits(monkeypatch):
    concat = pa.concat_arrays

    def limited(arrays):
        result = concat(arrays)
        if result.nbytes > ARRAY_LIMIT and "large" not in str(result.type):
            raise pa.ArrowInvalid("offset overflow while concatenating arrays")
        return result

    monkeypatch.setattr("dfschema.execution.batches.sizes.BATCH_BYTES", BUDGET)
    monkeypatch.setattr(pa, "concat_arrays", limited)


@pytest.mark.parametrize("partitions", [1, 3])
@pytest.mark.parametrize(
    "sql",
    [
        f"SELECT n, s FROM {JOINED}",
        "SELECT n, items, record, pairs FROM many LEFT JOIN text USING (k)",
        "SELECT n, s FROM many, text",
        "SELECT n, s FROM many JOIN text ON length(s || n::VARCHAR) % 2 = 0",
        f"SELECT n, s FROM {JOINED} ORDER BY s, n",
        f"FROM {COPIED} ORDER BY n DESC",
        f"FROM {COPIED} ORDER BY s LIMIT 150",
        f"SELECT a.n, b.s FROM {COPIED} a JOIN {COPIED} b USING (s)",
        f"SELECT s, count(*) FROM {COPIED} GROUP BY s",
        f"SELECT n, max(length(s)) FROM {COPIED} GROUP BY n",
        f"SELECT n, lag(s, 1, 'none') OVER (ORDER BY n), max(s) OVER () FROM {COPIED}",
        f"SELECT n, first_value(items) OVER (PARTITION BY s ORDER BY n) FROM {JOINED}",
        f"SELECT n, min(s || 'z') OVER (ORDER BY n ROWS 2 PRECEDING) FROM {JOINED}",
        f"UNPIVOT (SELECT s, n, n + 1 AS m FROM {JOINED}) ON n, m",
        f"SELECT n, '{LONG[0]}' AS s FROM many",
        "SELECT n, (SELECT max(s) FROM text) FROM many",
        "FROM coded",
        "FROM blobs",
    ],
    ids=lambda sql: sql[:60],
)
def test_batches_stay_within_the_budget(sql, partitions):
    ctx, oracle = (
        SessionContext(target_partitions=partitions, min_partition_rows=1),
        duckdb.connect(),
    )
    for name, table in TABLES.items():
        ctx.register(name, table)
        oracle.register(name, table)
    query = ctx.sql(sql)
    batches = list(query.to_batches())
    assert all(batch.schema == query.schema.to_arrow() for batch in batches)
    assert max(column.nbytes for batch in batches for column in batch.columns) <= 4 * BUDGET

    def rows(table):
        found = [repr(list(row.values())) for row in table.to_pylist()]
        return found if ") ORDER BY" in sql else sorted(found)

    assert rows(pa.Table.from_batches(batches)) == rows(pa.table(oracle.sql(sql)))


@pytest.mark.parametrize(
    ("array", "expected"),
    [
        (pa.array(["a", "bc", None, "def"]), [2, 0, 3]),
        (pa.array(["a", "bc", "", "def"], pa.string_view()), [2, 0, 3]),
        (pa.array(["a", "bc", "a", "bc"]).dictionary_encode(), [2, 1, 2]),
        (pa.RunEndEncodedArray.from_arrays([2, 4], ["a", "bc"]), [1, 2, 2]),
        (pa.array([["a"], ["bc", "d"], [], ["e"]]), [19, 0, 9]),
        (pa.array([["a"], ["bc"], ["d"]], pa.list_(pa.string(), 1)), [10, 9]),
        (pa.array([["a"], ["bc"], ["d"]], pa.list_view(pa.string())), [10, 9]),
        (pa.array([{"a": "x", "b": "y"}, {"a": "xx", "b": "yyy"}]), [5]),
    ],
)
def test_the_bytes_of_the_values_of_a_slice(array, expected):
    assert value_bytes(array[1:]).tolist() == expected
