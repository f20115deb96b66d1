from decimal import Decimal
from itertools import product

import duckdb
import pyarrow as pa
import pyarrow.compute as pc
import pytest

from dfschema.errors import TypeMismatchError, UnsupportedError
from dfschema.expr import build
from dfschema.types import sql_type, type_name
from dfschema.types.coercion import common_type, union_type
from dfschema.types.conform import conform
from tests.expr.oracle import COLUMNS, NUMBERS, ask, connection, evaluate, references, sample

VIEW = pa.string_view()
WORDS = ["x", "a string too long to be inline", None, "x"]


@pytest.mark.parametrize(
    ("array", "type"),
    [
        (pa.array(WORDS).dictionary_encode(), pa.string()),
        (pa.DictionaryArray.from_arrays([0, 1, 2, None], pa.array(WORDS, VIEW)), pa.string()),
        (pa.RunEndEncodedArray.from_arrays([2, 3, 5, 9], pa.array(WORDS, VIEW)), pa.string()),
        (pc.run_end_encode(pa.array([1, 1, None, 2, 2])), pa.int64()),
        (pa.array(WORDS, VIEW), pa.string()),
        (pa.array([b"a", None, b"b"], pa.binary_view()), pa.binary()),
        (pa.array([1.5, None, -2.0]).cast(pa.float16()), pa.float32()),
        (pa.array([None, Decimal("-1.25"), None], pa.decimal32(5, 2)), pa.decimal128(5, 2)),
        (pa.array([None, Decimal("-1.25"), None], pa.decimal64(15, 2)), pa.decimal128(15, 2)),
        (pa.array([0, 86_400_001, None], pa.date64()), pa.date32()),
        (pa.array([[], WORDS, None], pa.list_(VIEW)), pa.list_(pa.string())),
        (pa.array([WORDS, WORDS, None], pa.list_(VIEW, 4)), pa.list_(pa.string(), 4)),
        (
            pa.array([None, {"a": WORDS}], pa.struct({"a": pa.large_list(VIEW)})),
            pa.struct({"a": pa.large_list(pa.string())}),
        ),
        (pa.array([None, [("k", "v")]], pa.map_(VIEW, VIEW)), pa.map_(pa.string(), pa.string())),
    ],
    ids=lambda each: str(getattr(each, "type", "")),
)
def test_scanned_arrays_conform(array, type):
    assert sql_type(array.type) == type
    for part in array, array[1:], array[:0]:
        result = conform(part, type)
        assert result.type == type
        assert result.take(pa.array(range(len(part)), pa.int64())).to_pylist() == part.to_pylist()


def test_other_types_are_returned_as_they_are():
    nested = pa.struct({"a": pa.list_(pa.int8()), "m": pa.map_(pa.string(), pa.string())})
    for type in [*(each.type for each in COLUMNS.values()), nested, pa.uuid(), pa.decimal256(50)]:
        assert sql_type(type) is type


def test_type_names_are_duckdbs():
    for array in [*COLUMNS.values(), pa.array([[1]]), pa.array([{"a": 1, "b": "x"}])]:
        assert type_name(array.type) == ask("typeof(a)", array)[0][0].as_py()


def test_type_names_are_bounded():
    wide = pa.struct({f"field\n{number}": pa.int8() for number in range(10_000)})
    name = type_name(pa.list_(pa.struct({"a": wide, "b": wide})))
    assert len(name) <= 100
    assert name.isprintable()


def test_union_types_are_duckdbs():
    cases = [*product([*NUMBERS, "BOOLEAN"], repeat=2), *product(["VARCHAR"], COLUMNS)]
    for left, right in sample(cases, 80, "union"):
        query = connection().sql(f"SELECT NULL::{left} UNION ALL SELECT NULL::{right}")
        ours = union_type(COLUMNS[left].type, COLUMNS[right].type)
        assert type_name(ours) == str(query.types[0]).replace("HUGEINT", "DECIMAL(38,0)")


@pytest.mark.parametrize("items", ["a 1 2", "1 a", "1 2 a", "a 300", "NULL 1 a", "a '1'", "a 1.5"])
def test_literals_adapt_from_left_to_right(items):
    column = COLUMNS["TINYINT"]
    known = {"a": references([column])[0], "NULL": build.literal(None), "'1'": build.literal("1")}
    exprs = [known.get(each) or build.number(each) for each in items.split()]
    assert common_type(exprs) == ask(f"coalesce({', '.join(items.split())})", column)[0].type


def test_unrelated_types_do_not_meet():
    with pytest.raises(duckdb.BinderException):
        ask("coalesce(a, b)", pa.array([1]), pa.array(["1"]))
    with pytest.raises(TypeMismatchError, match="BIGINT and VARCHAR"):
        common_type(references([pa.array([1]), pa.array(["1"])]))
    with pytest.raises(TypeMismatchError, match="DATE and INTEGER"):
        union_type(pa.date32(), pa.int32())


@pytest.mark.parametrize(
    "array",
    [
        pa.array([Decimal(1), None], pa.decimal256(50, 0)),
        pa.array([Decimal(100), None], pa.decimal128(5, -2)),
        pa.array([1, None], pa.bool8()),
    ],
    ids=lambda each: str(each.type),
)
def test_types_without_an_order_are_carried_but_not_compared(array):
    (a,) = references([array])
    for name in "=", "<", "is_distinct_from", "nullif":
        with pytest.raises(UnsupportedError):
            build.call(name, a, a)
    with pytest.raises(UnsupportedError):
        build.in_list(a, [build.literal(None)])
    assert evaluate(build.call("is_null", a), array).to_pylist() == [False, True]
    assert evaluate(build.case([(build.call("is_not_null", a), a)], None), array) == array
    assert evaluate(build.coalesce([a, build.literal(None)]), array) == array


@pytest.mark.parametrize(
    ("left", "right"),
    [
        (
            pa.array([1, 2], pa.timestamp("s", "Asia/Tokyo")),
            pa.array([1000, 1999], "timestamp[ms]"),
        ),
        (
            pa.array([1, 2], pa.timestamp("us", "Asia/Tokyo")),
            pa.array([1000, 1999], pa.timestamp("ns", "+02:00")),
        ),
        (pa.array([1, 2], pa.time32("ms")), pa.array([10**6, 1_999_999], pa.time64("ns"))),
        (pa.array([1, 2], pa.duration("s")), pa.array([1000, 1999], pa.duration("ms"))),
        (pa.array(["a", "c"]), pa.array(["a", "b"], pa.large_string())),
        (pa.array([b"a", b"c"], pa.binary(1)), pa.array([b"a", b"b"], pa.large_binary())),
    ],
    ids=lambda each: str(each.type),
)
def test_variants_of_one_type_are_compared_exactly(left, right):
    a, b = references([left, right])
    equal = build.call("=", a, b)
    assert equal.args[0].type == equal.args[1].type
    assert evaluate(equal, left, right).to_pylist() == [True, False]
    assert evaluate(build.call(">", a, b), left, right).to_pylist() == [False, True]


def test_null_typed_columns():
    nulls, numbers = pa.nulls(2), pa.array([1, None])
    a, b = references([nulls, numbers])
    for name, other in product(["+", "/", "%", "=", "<", "||", "nullif"], [a, b]):
        assert evaluate(build.call(name, a, other), nulls, numbers).to_pylist() == [None, None]
    for expr, expected in [
        (build.call("is_distinct_from", a, b), [True, False]),
        (build.call("is_distinct_from", a, a), [False, False]),
        (build.call("not", a), [None, None]),
        (build.call("negate", a), [None, None]),
        (build.coalesce([a, b]), [1, None]),
        (build.coalesce([a, a]), [None, None]),
        (build.in_list(a, [build.literal(None)]), [None, None]),
    ]:
        assert evaluate(expr, nulls, numbers).to_pylist() == expected
