"""Inputs of many batches, so that operators carry their state from one to the next."""

import numpy as np
import pyarrow as pa
import pytest

from dfschema import SourceError
from tests.support import oracle, settings

ROWS = 300_000
rng = np.random.default_rng(0)
# The NULLs come late, after the hash tables have been laid out without them.
LATE = (np.arange(ROWS) % 1000 == 7) & (np.arange(ROWS) > ROWS // 2)
BIG = pa.table(
    {
        "id": rng.permutation(ROWS),
        "many": pa.array(rng.integers(0, ROWS // 3, ROWS), mask=LATE),
        "few": rng.integers(0, 5, ROWS),
        "word": pa.array(
            np.char.add("a longer word ", rng.integers(0, 5000, ROWS).astype(str)), mask=LATE
        ),
        "real": rng.normal(size=ROWS),
    }
)
TABLES = {"big": BIG, "small": BIG.slice(0, 700)}
DUCKDB = oracle.connect(TABLES)


def digest(sql, *columns):
    """Sums that change with any row, so that DuckDB need not hand over all of them."""
    mixed = " + ".join(f"coalesce({c}, -1) * {3 + 2 * i}" for i, c in enumerate(columns))
    return f"SELECT count(*), sum((({mixed}) % 1009) * (({columns[0]}) % 997)) FROM ({sql})"


QUERIES = [
    digest(
        "SELECT many, count(*) AS n, sum(id) AS s, count(DISTINCT few) AS d FROM big GROUP BY many",
        "many",
        "n",
        "s",
        "d",
    ),
    digest("SELECT word, few, min(id) AS least FROM big GROUP BY word, few", "least", "few"),
    "SELECT few, avg(real), stddev(real), max(word), count(DISTINCT many) FROM big GROUP BY few",
    digest("SELECT id, row_number() OVER (ORDER BY word DESC, real) AS n FROM big", "id", "n"),
    digest(
        "SELECT id, sum(id) OVER (PARTITION BY many ORDER BY id ROWS 2 PRECEDING) AS s, "
        "rank() OVER (PARTITION BY few ORDER BY many) AS r FROM big",
        "id",
        "s",
        "r",
    ),
    digest(
        "SELECT a.id AS x, b.id AS y "
        "FROM big a FULL JOIN big b ON a.many = b.many AND a.few < b.few",
        "x",
        "y",
    ),
    digest("SELECT a.id AS x, b.id AS y FROM small a LEFT JOIN small b ON a.id < b.id", "x", "y"),
    digest("SELECT id FROM small SEMI JOIN big USING (word, few)", "id"),
    "SELECT id FROM big ORDER BY few DESC, real LIMIT 5 OFFSET 140000",
]


@pytest.mark.parametrize("sql", QUERIES, ids=range(len(QUERIES)))
@pytest.mark.thorough
def test_rows_equal_duckdb(sql):
    expected = DUCKDB.sql(sql).to_arrow_table()
    for options in settings.VARIED:
        found = oracle.context(TABLES, **options).sql(sql).to_arrow()
        oracle.assert_same_rows(found, expected, ordered="LIMIT" in sql)


def test_a_declared_order_is_used_and_checked():
    ctx = oracle.context({}, target_partitions=3, min_partition_rows=1)
    ctx.register("t", BIG.sort_by("few"), sorted_by=["few"])
    query = ctx.sql("SELECT id FROM t ORDER BY few, id")
    assert "presorted=[few#2]" in query.explain()
    assert query.to_arrow() == DUCKDB.sql("SELECT id FROM big ORDER BY few, id").to_arrow_table()
    ctx.register("t", BIG, sorted_by=["few"])
    with pytest.raises(SourceError, match="not in the order"):
        ctx.sql("SELECT id FROM t ORDER BY few").to_arrow()


@pytest.mark.parametrize(
    "type", [pa.large_string(), pa.string_view(), pa.dictionary(pa.int8(), pa.string())]
)
def test_any_string_is_a_key_and_any_type_rides_along(type):
    chunks = [pa.array(values).cast(type) for values in (["b", "a", None], ["a", "c", "b"])]
    payload = pa.array([{"n": [i]} for i in range(6)])
    tables = {
        "l": pa.table({"s": pa.chunked_array(chunks), "load": payload, "void": pa.nulls(6)}),
        "r": pa.table({"s": ["a", "z"], "list": [[1, 2], None]}),
    }
    duckdb = oracle.connect(tables)
    for sql in ("FROM l FULL JOIN r USING (s)", "SELECT s, max(s), count(*) FROM l GROUP BY s"):
        for options in settings.VARIED:
            found = oracle.context(tables, **options).sql(sql).to_arrow()
            oracle.assert_same_rows(found, duckdb.sql(sql).to_arrow_table(), ordered=False)
