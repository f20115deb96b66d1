"""Row groups that a predicate rules out are not read, and no row is lost by it."""

import math
from dataclasses import replace
from decimal import Decimal

import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from dfschema import SourceError
from dfschema.execution.schedulers.cluster import _narrowed
from dfschema.physical.nodes import DataSourceExec, FilterExec
from dfschema.sources.formats.parquet.table import ParquetTable
from dfschema.tree.walk import post_order, transform
from tests.support import oracle

NUMBERS = pa.table({"a": range(100, 112), "n": range(12), "k": [None] * 3 + [1] * 7 + [None, 2]})


@pytest.fixture
def read(monkeypatch):
    """The row groups that have been read."""
    numbers, original = [], ParquetTable.read

    def recording(self, row_groups, *rest):
        numbers.extend(row_groups)
        return original(self, row_groups, *rest)

    monkeypatch.setattr(ParquetTable, "read", recording)
    return numbers


def hinted(query, **fields):
    """The plan, with its filter's predicate at its scan."""
    plan = query.physical_plan()
    predicates = [each.predicate for each in post_order(plan) if type(each) is FilterExec]
    fields = {"predicate": next(iter(predicates), None), **fields}
    return transform(plan, lambda n: replace(n, **fields) if type(n) is DataSourceExec else n)


def written(tmp_path, table, row_group_size=3, **options):
    path = tmp_path / "t.parquet"
    pq.write_table(table, path, row_group_size=row_group_size, **options)
    return path


def assert_nothing_lost(ctx, condition, params=None):
    query = ctx.sql(f"SELECT n FROM t WHERE {condition}", params=params)
    found = ctx.execute(hinted(query))
    assert found == ctx.execute(hinted(query, predicate=None)), (condition, params)
    return found["n"].to_pylist()


def groups_read(read, ctx, condition, params=None):
    read.clear()
    ctx.execute(hinted(ctx.sql(f"SELECT n FROM t WHERE {condition}", params=params)))
    numbers = sorted(read)
    assert_nothing_lost(ctx, condition, params)
    return numbers


@pytest.mark.parametrize(
    ("condition", "expected"),
    [
        ("n = 4", [1]),
        ("n < 3", [0]),
        ("n <= 3", [0, 1]),
        ("n > 8", [3]),
        ("8 <= n", [2, 3]),
        ("n BETWEEN 5 AND 6", [1, 2]),
        ("n IN (11, NULL, 0, 50)", [0, 3]),
        ("n > 2 AND a < 106 AND n % 2 = 0", [1]),
        ("n > 11", []),
        ("k IS NULL", [0, 3]),
        ("k IS NOT NULL", [1, 2, 3]),
        ("k < 5", [1, 2, 3]),
        ("k IS NOT DISTINCT FROM 2", [3]),
        ("n = 1 OR a % 2 = 0", [0, 1, 2, 3]),
        ("n NOT IN (0, 1)", [0, 1, 2, 3]),
    ],
)
def test_only_row_groups_that_may_match_are_read(tmp_path, read, condition, expected):
    ctx = oracle.context(
        {"t": written(tmp_path, NUMBERS)}, target_partitions=2, min_partition_rows=1
    )
    assert groups_read(read, ctx, condition) == expected


def decimals(*texts):
    return list(map(Decimal, texts))


WORDS = ["", "Z", "a", "z" * 70, "é", "\uffff", "😀", "😀😀"]
CENTS = decimals("-300.00", "-1.29", "-0.01", "0.00", "1.27", "1.28", "2.55", "300.00")
TICKS = [-(10**9), -2, -1, 0, 1, 2, 1000, 10**9]
ASCENDING = [
    pa.array([-128, -2, -1, 0, 1, 2, 3, 127], pa.int8()),
    pa.array([0, 1, 2, 127, 128, 129, 254, 255], pa.uint8()),
    pa.array([0, 1, 2, 2**31 - 1, 2**31, 2**31 + 1, 2**32 - 2, 2**32 - 1], pa.uint32()),
    pa.array([0, 1, 2, 2**63 - 1, 2**63, 2**63 + 1, 2**64 - 2, 2**64 - 1], pa.uint64()),
    pa.array([False] * 4 + [True] * 4),
    *(pa.array(CENTS, type) for type in (pa.decimal32(5, 2), pa.decimal128(12, 2))),
    pa.array([each * 10**30 for each in CENTS], pa.decimal128(38, 3)),
    *(pa.array(TICKS, pa.timestamp(unit)) for unit in ("s", "ms", "us", "ns")),
    pa.array(TICKS, pa.timestamp("us", "Asia/Tokyo")),
    pa.array(TICKS, pa.duration("s")),
    pa.array(range(-4, 4), pa.date32()),
    pa.array([day * 86_400_000 for day in range(-4, 4)], pa.date64()),
    pa.array(range(8), pa.time32("s")),
    pa.array(range(8), pa.time64("ns")),
    *(pa.array(WORDS, type) for type in (pa.string(), pa.large_string(), pa.string_view())),
    pa.array(WORDS).dictionary_encode(),
    *(
        pa.array([-math.inf, -2.5, -0.1, 0.0, 0.1, 1.0, 7.5, math.inf]).cast(type, safe=False)
        for type in (pa.float16(), pa.float32(), pa.float64())
    ),
]


@pytest.mark.parametrize("values", ASCENDING, ids=lambda values: str(values.type))
def test_every_type_is_compared_in_its_own_order(tmp_path, read, values):
    table = pa.table({"n": range(8), "v": values})
    as_integers = str(values.type) == "decimal32(5, 2)"
    path = written(tmp_path, table, row_group_size=2, store_decimal_as_integer=as_integers)
    ctx = oracle.context({"t": path}, target_partitions=1)
    scanned = ctx.sql("SELECT v FROM t").to_arrow()["v"]
    is_boolean = pa.types.is_boolean(values.type)
    for row in (0, 3, 4, 7):
        expected = [row // 4 * 2, row // 4 * 2 + 1] if is_boolean else [row // 2]
        assert groups_read(read, ctx, "v = $v", {"v": scanned[row]}) == expected
    assert groups_read(read, ctx, "v < $v", {"v": scanned[4]}) == [0, 1]
    assert assert_nothing_lost(ctx, "v > $v", {"v": scanned[3]}) == [4, 5, 6, 7]


def by_pyarrow(table, path):
    pq.write_table(table, path, row_group_size=2)


def by_polars(table, path):
    pl.from_arrow(table).write_parquet(path, row_group_size=2)


def by_duckdb(table, path):
    duckdb.connect().from_arrow(table).write_parquet(str(path))


@pytest.mark.parametrize("write", [by_pyarrow, by_polars, by_duckdb])
def test_nan_zeros_and_long_strings_are_found_whoever_wrote_them(tmp_path, write):
    nan, long = math.nan, "é" * 3000
    table = pa.table(
        {
            "n": range(8),
            "f": [nan, 1.0, nan, nan, -0.0, -0.0, 0.0, None],
            "s": [long + "a", long + "b", "a" * 300, "a" * 301, "b", None, "", long + "c"],
        }
    )
    write(table, tmp_path / "t.parquet")
    ctx = oracle.context({"t": tmp_path / "t.parquet"}, target_partitions=1)
    for condition, expected in {
        "f > 5": [0, 2, 3],
        "f = 'NaN'": [0, 2, 3],
        "f IN (9, 'NaN'::DOUBLE)": [0, 2, 3],
        "f < 'NaN'": [1, 4, 5, 6],
        "f <= 1": [1, 4, 5, 6],
        "f = 0": [4, 5, 6],
        "f <= '-0.0'": [4, 5, 6],
        f"s = '{long}c'": [7],
        f"s > '{long}a'": [1, 7],
        f"s >= '{'a' * 301}' AND s < 'b'": [3],
    }.items():
        assert assert_nothing_lost(ctx, condition) == expected, condition[:40]


@pytest.mark.parametrize(
    "options", [{"write_statistics": ["n"]}, {"use_deprecated_int96_timestamps": True}]
)
def test_a_column_without_bounds_rules_nothing_out(tmp_path, read, options):
    table = pa.table({"n": range(6), "ts": pa.array([0, 1, 2, 3, 4, None], pa.timestamp("s"))})
    ctx = oracle.context({"t": written(tmp_path, table, **options)})
    assert groups_read(read, ctx, "ts > '1970-01-01 00:00:03'") == [0, 1]
    assert assert_nothing_lost(ctx, "ts IS NULL") == [5]


def test_the_leaves_of_nested_columns_are_not_taken_for_columns(tmp_path, read):
    pairs = [{"a": 9, "b": 9}] * 6
    table = pa.table({"p": pairs, "l": [[None]] * 3 + [[1]] * 3, "n": range(6), "z": [None] * 6})
    ctx = oracle.context({"t": written(tmp_path, table)})
    assert groups_read(read, ctx, "n = 4") == [1]
    assert assert_nothing_lost(ctx, "l IS NOT NULL AND z IS NULL") == list(range(6))


def test_a_limit_or_a_random_number_sees_every_row(tmp_path, read):
    ctx = oracle.context({"t": written(tmp_path, NUMBERS)}, target_partitions=1)
    assert groups_read(read, ctx, "random(1) < 0.5 AND n > 5") == [0, 1, 2, 3]
    plan = hinted(ctx.sql("SELECT n FROM t WHERE n > 5"), limit=2)
    (request,) = (each.request() for each in post_order(plan) if type(each) is DataSourceExec)
    assert (request.limit, request.filters) == (2, ())


def test_a_footer_that_is_stale_rules_nothing_out(tmp_path):
    ctx = oracle.context({"t": written(tmp_path, NUMBERS)})
    written(tmp_path, pa.table({"n": [50]}))
    with pytest.raises(SourceError, match="changed"):
        ctx.execute(hinted(ctx.sql("SELECT n FROM t WHERE n = 50")))


def test_a_scan_shows_the_terms_that_it_passes_on():
    ctx = oracle.context({"t": NUMBERS})
    assert "hints=[n#1 > 5]" in str(hinted(ctx.sql("SELECT n FROM t WHERE n > 5 AND a % 2 = 0")))
    assert "hints" not in str(hinted(ctx.sql("SELECT n FROM t WHERE a % 2 = 0")))


def test_a_scan_that_is_sent_to_a_worker_skips_by_the_same_column(tmp_path, read):
    ctx = oracle.context({"t": written(tmp_path, NUMBERS)}, target_partitions=1)
    plan = hinted(ctx.sql("SELECT n FROM t WHERE n BETWEEN 5 AND 7"))
    sent = transform(plan, lambda n: _narrowed(n, {0}) if type(n) is DataSourceExec else n)
    assert ctx.execute(sent)["n"].to_pylist() == [5, 6, 7]
    assert read == [1, 2]


@pytest.mark.parametrize("partitions", [1, 3])
def test_a_limit_reads_one_row_group_of_a_partition(tmp_path, monkeypatch, partitions):
    batches, original = [], ParquetTable.read

    def recording(*arguments):
        for batch in original(*arguments):
            batches.append(batch)
            yield batch

    monkeypatch.setattr(ParquetTable, "read", recording)
    pq.write_table(pa.table({"n": range(900)}), tmp_path / "t.parquet", row_group_size=50)
    options = {"target_partitions": partitions, "min_partition_rows": 1}
    query = oracle.context({"t": tmp_path / "t.parquet"}, **options).sql("FROM t LIMIT 10")
    assert query.to_arrow().num_rows == 10
    assert 1 <= len(batches) <= partitions
