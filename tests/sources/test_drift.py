"""Files whose schemas differ give the right rows, or an error that names the cause."""

import random
from datetime import UTC, date, datetime
from decimal import Decimal
from itertools import permutations

import pyarrow as pa
import pytest

from dfschema import SourceError
from dfschema.sources.folders.widening import widest
from dfschema.sources.formats.parquet.table import ParquetTable
from tests.support import oracle
from tests.support.folders import rows, session, write

DAY, NOON = date(2024, 2, 29), datetime(2024, 2, 29, 12)


def two_files(root, one, other):
    return write(root, {"a.arrow": {"x": one}, "b.arrow": {"x": other}})


def one(value, type):
    return pa.array([value, None], type)


@pytest.mark.parametrize("seed", range(4))
def test_random_drift_against_duckdb(tmp_path, seed):
    rng, files, model = random.Random(seed), {}, []
    kinds = [pa.int8(), pa.uint16(), pa.int64(), pa.float32(), pa.float64(), pa.null()]

    def column(type):
        values = [None, 0, 1, 2, 100, *[1.5, -0.0] * pa.types.is_floating(type)]
        return pa.array(rng.choices([None] if type == pa.null() else values, k=6), type)

    for k in range(6):
        columns = {name: column(rng.choice(kinds)) for name in rng.sample("abc", 2)}
        columns["id"] = pa.array(range(6 * k, 6 * k + 6))
        files[f"{k}.parquet"] = dict(rng.sample(list(columns.items()), 3))
        model += pa.table(columns).to_pylist()
    files["6.parquet"] = {name: pa.array([], pa.int8()) for name in "abc"}
    ctx = session(write(tmp_path, files, row_group_size=2))
    schema = pa.schema({"id": pa.int64(), **dict.fromkeys("abc", pa.float64())})
    duckdb = oracle.connect({"t": pa.Table.from_pylist(model, schema)})
    tests = "true", "a = 1.5", "a < 1.5", "b >= 2", "b IN (1, 300)", "c IS NULL", "c > -1", "c = 0"
    for test in (*tests, "a < 300 AND b IS NOT NULL"):
        sql = f"SELECT c, id, a, b FROM t WHERE {test} ORDER BY id"
        assert oracle.rows_of(ctx.sql(sql).to_arrow()) == duckdb.sql(sql).fetchall(), test


@pytest.mark.parametrize(
    ("left", "right", "type", "expected"),
    [
        (one(-1, "int8"), one(255, "uint8"), pa.int16(), None),
        (one(-1, "int64"), one(2**64 - 1, "uint64"), pa.decimal128(38, 0), None),
        (one(2**60, "int64"), one(1.5, "float32"), pa.float64(), None),
        (one(7, "int64"), one(Decimal("0.5"), pa.decimal128(38, 30)), pa.decimal128(38, 30), None),
        (one(99, pa.decimal32(2, 0)), one(1, pa.decimal128(3, 2)), pa.decimal128(4, 2), None),
        (one(DAY, "date32"), one(NOON, "timestamp[s]"), pa.timestamp("s"), NOON.replace(hour=0)),
        (one(NOON, "timestamp[s]"), one(NOON, "timestamp[us]"), pa.timestamp("us"), None),
        (one(None, "null"), one("a", "string"), pa.string(), None),
        (one("a", "string").dictionary_encode(), one("b", "large_string"), pa.large_string(), None),
        (one([1, None], pa.list_(pa.int8(), 2)), one([0.5], None), pa.list_(pa.float64()), None),
        (
            one([("k", 1)], pa.map_(pa.string(), pa.int8())),
            one([("k", 0.5)], pa.map_(pa.string(), pa.float32())),
            pa.map_(pa.string(), pa.float64()),
            None,
        ),
        (
            one([{"p": 1, "q": "a"}, None], None),
            one([{"p": 0.5, "q": None, "r": 2}], None),
            pa.list_(pa.struct({"p": pa.float64(), "q": pa.string(), "r": pa.int64()})),
            [{"p": 1, "q": "a", "r": None}, None],
        ),
    ],
)
def test_types_widen(tmp_path, left, right, type, expected):
    found = session(two_files(tmp_path, left, right)).sql("SELECT x FROM t").to_arrow()["x"]
    assert found.type == type
    assert found.to_pylist() == [expected or left[0].as_py(), None, *right.to_pylist()]


def test_the_wider_type_does_not_depend_on_the_order_of_files():
    kinds = [pa.int8(), pa.uint8(), pa.uint32(), pa.int64(), pa.uint64(), pa.float32()]
    found = {}
    for each in permutations([*kinds, pa.decimal128(5, 2), pa.null()], 3):
        assert found.setdefault(frozenset(each), widest(each)) == widest(each)


@pytest.mark.parametrize(
    ("narrow", "wide", "value"),
    [
        ([1, 2**53 + 1, 3], [0.5], 2**53 + 1),
        ([2**63 - 1], [0.5], 2**63 - 1),
        ([[{"v": -(2**53) - 1}]], [[{"v": 0.5}]], -(2**53) - 1),
        ([10**9], one(1, pa.decimal128(38, 30)), 10**9),
        (one(10**37, pa.decimal128(38, 0)), one(1, pa.decimal128(38, 30)), 10**37),
        ([date(9999, 1, 1)], one(NOON, "timestamp[ns]"), "9999-01-01"),
        ([datetime(1500, 1, 1)], one(NOON, "timestamp[ns]"), "1500-01-01"),
    ],
)
def test_nothing_is_rounded(tmp_path, narrow, wide, value):
    with pytest.raises(SourceError, match=rf'a\.arrow: column "x" has the value {value}'):
        rows(two_files(tmp_path, narrow, wide))


@pytest.mark.parametrize(
    ("left", "right"),
    [
        ([1], ["1"]),
        ([1], [True]),
        ([0.1], [Decimal("0.1")]),
        ([NOON], [NOON.replace(tzinfo=UTC)]),
        ([{"v": 1}], [{"v": "1"}]),
        ([[1]], [1]),
    ],
)
def test_a_conflict_names_the_column_and_both_files(tmp_path, left, right):
    write(tmp_path, {"0.arrow": {"x": [None]}})
    with pytest.raises(SourceError, match=r'"x" is .* in .*a\.arrow but .* in .*b\.arrow'):
        session(two_files(tmp_path, left, right))


def test_struct_fields_match_by_name(tmp_path):
    two_files(tmp_path, [{"p": 1, "q": 2}], [{"Q": 4, "p": 3}])
    assert rows(tmp_path, "SELECT x.p, x.q FROM t") == [(1, 2), (3, 4)]


def test_case_is_ignored_unless_a_file_tells_names_apart_by_it(tmp_path):
    write(
        tmp_path, {"a.parquet": {"Id": [1], "v": [2]}, "b.parquet": {"V": [3], "v": [4], "ID": [5]}}
    )
    found = session(tmp_path).sql("SELECT * FROM t").to_arrow()
    assert found.to_pydict() == {"Id": [1, 5], "v": [2, 4], "V": [None, 3]}


def test_a_repeated_name_is_matched_only_among_files_with_the_same_names(tmp_path):
    twice = pa.table([[1], [2]], names=["x", "x"])
    assert rows(write(tmp_path, {"a.parquet": twice, "b.parquet": twice})) == [(1, 2)] * 2
    with pytest.raises(SourceError, match=r'a\.parquet: it has two columns named "x"'):
        session(write(tmp_path, {"c.parquet": {"x": [3]}}))


def test_a_column_is_required_only_if_every_file_requires_it(tmp_path):
    def required(names):
        return pa.table([[1]] * len(names), pa.schema(pa.field(n, pa.int8(), False) for n in names))

    ctx = session(write(tmp_path, {"a.parquet": required("xy"), "b.parquet": required("x")}))
    assert [each.nullable for each in ctx.sql("SELECT * FROM t").schema.to_arrow()] == [False, True]


def test_row_groups_of_a_narrower_type_are_skipped(tmp_path, monkeypatch):
    files = {"a.parquet": {"x": pa.array(range(6), "int8")}, "b.parquet": {"x": [9.5]}}
    read, original = [], ParquetTable.read
    monkeypatch.setattr(ParquetTable, "read", lambda *a: read.extend(a[1]) or original(*a))
    assert rows(write(tmp_path, files, row_group_size=2), "SELECT x FROM t WHERE x = 3") == [(3,)]
    assert read == [1]


def test_a_column_of_markers_takes_its_type_from_the_other_files(tmp_path):
    files = {"a.csv": b"id,n,land,all\n1,NA,NA,NA\n", "b.csv": b"id,n,land,all\n2,10,DE,NA\n"}
    assert rows(write(tmp_path, files)) == [(1, None, None, None), (2, 10, "DE", None)]


def test_text_files_give_what_their_concatenation_gives(tmp_path):
    header, lines = b"zip,x,e,flag\n", [b"01234,1,,true\n", b"12345,1.5,7,1.50\n"]
    write(tmp_path, {f"d/{k}.csv": header + line for k, line in enumerate(lines)})
    write(tmp_path, {"all.csv": header + b"".join(lines)})
    expected = [("01234", 1, None, "true"), ("12345", 1.5, 7, "1.50")]
    assert rows(tmp_path / "d") == rows(tmp_path / "all.csv") == expected


@pytest.mark.parametrize(
    ("narrow", "wide"),
    [
        (pa.date32(), pa.timestamp("us")),
        (pa.timestamp("us"), pa.timestamp("ns")),
        (pa.timestamp("ms", "UTC"), pa.timestamp("us", "Asia/Tokyo")),
    ],
    ids=str,
)
def test_infinities_stay_infinite_in_a_finer_type(tmp_path, narrow, wide):
    end = 2 ** (narrow.bit_width - 1) - 1
    files = {
        "a.parquet": {"n": [1, 2, 3, 4], "x": pa.array([end, -end, 0, None], narrow)},
        "b.parquet": {"n": [5], "x": pa.array([0], wide)},
    }
    ctx = session(write(tmp_path, files))
    tests = {"= 'infinity'": [1], "< '1900-01-01'": [2], "= '1970-01-01'": [3, 5], "IS NULL": [4]}
    for test, expected in tests.items():
        found = ctx.sql(f"SELECT n FROM t WHERE x {test} ORDER BY n").to_arrow()
        assert found["n"].to_pylist() == expected
