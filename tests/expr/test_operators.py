"""Operators against DuckDB: types, values and failures."""

from itertools import product

import pyarrow as pa
import pytest

from dfschema.expr import build
from tests.expr.oracle import (
    COLUMNS,
    NUMBERS,
    OTHERS,
    ask,
    check,
    evaluate,
    pairs,
    references,
    sample,
)

ARITHMETIC = {name: f"{{}} {name} {{}}" for name in ("+", "-", "*", "/", "//", "%")}
COMPARISONS = {
    **{name: f"{{}} {name} {{}}" for name in ("=", "<>", "<", "<=", ">", ">=")},
    "is_distinct_from": "{} IS DISTINCT FROM {}",
    "is_not_distinct_from": "{} IS NOT DISTINCT FROM {}",
    "nullif": "nullif({}, {})",
}
UNARY = {
    "negate": "-a",
    "abs": "abs(a)",
    "not": "NOT a",
    "is_null": "a IS NULL",
    "is_not_null": "a IS NOT NULL",
}
NUMERALS = ["0", "1", "-1", "300", "3000000000", "0.35", "2.5", "-7.00", "2.5e0"]


def mixed_types(left, right):
    """DuckDB refuses nanoseconds beside a zone, and dfschema compares them exactly."""
    return [
        pair
        for pair in product(left, right)
        if pair[0] != pair[1] and set(pair) != {"TIMESTAMP_NS", "TIMESTAMPTZ"}
    ]


def check_binary(name, template, left, right):
    arrays = pairs(COLUMNS[left], COLUMNS[right])
    check(template.format("a", "b"), lambda a, b: build.call(name, a, b), *arrays)


@pytest.mark.parametrize("name", ARITHMETIC)
def test_arithmetic(name):
    same = [(each, each) for each in ("BIGINT", "UTINYINT", "DOUBLE", "DECIMAL(15,2)")]
    same += sample([(each, each) for each in NUMBERS], 2, name)
    for left, right in same + sample(mixed_types(NUMBERS, NUMBERS), 14, name):
        # DuckDB's HUGEINT holds some products of 39 digits.
        if name != "*" or {left, right} != {"BIGINT", "UBIGINT"}:
            check_binary(name, ARITHMETIC[name], left, right)


@pytest.mark.parametrize("name", COMPARISONS)
def test_comparison(name):
    cases = [("DOUBLE", "DOUBLE"), ("BIGINT", "UBIGINT")]
    cases += sample([(each, each) for each in COLUMNS], 4, name)
    cases += sample(mixed_types(NUMBERS, NUMBERS), 8, name)
    # DuckDB fails on an instant that nanoseconds cannot hold: see test_far_instants.py.
    others = [each for each in OTHERS if each != "TIMESTAMP_NS"]
    cases += sample(mixed_types(others, others), 8, name)
    cases += sample(mixed_types(["BOOLEAN", "VARCHAR"], NUMBERS), 2, name)
    for left, right in cases:
        check_binary(name, COMPARISONS[name], left, right)


def test_concatenation():
    for left, right in [("BLOB", "BLOB"), *sample(product(COLUMNS, ["VARCHAR", "BLOB"]), 10, "||")]:
        check_binary("||", "{} || {}", left, right)


@pytest.mark.parametrize("name", UNARY)
def test_unary(name):
    for type in ["BIGINT", "UTINYINT", "DOUBLE", "DECIMAL(15,2)", *sample(COLUMNS, 5, name)]:
        check(UNARY[name], lambda a: build.call(name, a), COLUMNS[type])


@pytest.mark.parametrize("name", [*ARITHMETIC, "=", "<"])
def test_numeric_literals_adapt(name):
    for type, text in sample(product(NUMBERS, NUMERALS), 10, name):
        if name in COMPARISONS and (type, text) == ("DECIMAL(38,1)", "-7.00"):
            continue  # DuckDB overflows as it rescales the column, which dfschema leaves alone.
        constant = build.number(text)
        check(f"a {name} {text}", lambda a, c=constant: build.call(name, a, c), NUMBERS[type])
        check(f"{text} {name} a", lambda a, c=constant: build.call(name, c, a), NUMBERS[type])


@pytest.mark.parametrize(
    ("array", "text"),
    [
        (COLUMNS["INTEGER"], "1.4"),
        (COLUMNS["DECIMAL(4,1)"], "2.54"),
        (COLUMNS["BOOLEAN"], "t"),
        (COLUMNS["BLOB"], "a\\x00"),
        (COLUMNS["DATE"], "2020-01-01"),
        (COLUMNS["DATE"], "2020-01-01 10:00:00"),
        (COLUMNS["TIMESTAMP_S"], "1970-01-01 00:00:00.6"),
        (COLUMNS["TIMESTAMP_NS"], "1970-01-01 00:00:00.000000001"),
        (COLUMNS["VARCHAR"].cast(pa.large_string()), "a"),
        (pa.array([0, 1, None], pa.time32("s")), "00:00:00.6"),
        (pa.array([0, 1, None], pa.time32("ms")), "00:00:00"),
        (pa.array([0, 1, None], pa.timestamp("s", "Asia/Tokyo")), "1970-01-01 00:00:00.6"),
        (pa.array([0, 1, None], pa.timestamp("ms", "Asia/Tokyo")), "1970-01-01 09:00:00+09"),
        (pa.array([b"ab", b"cd", None], pa.binary(2)), "b"),
    ],
)
def test_string_literals_adapt(array, text):
    for name in "=", "<":
        check(f"a {name} '{text}'", lambda a, n=name: build.call(n, a, build.literal(text)), array)


def test_coalesce_and_case():
    cases = sample(mixed_types(NUMBERS, NUMBERS), 12, "case")
    for left, right in cases + sample(mixed_types(OTHERS, OTHERS), 10, "case"):
        arrays = pairs(COLUMNS[left], COLUMNS[right])
        check("coalesce(a, b)", lambda a, b: build.coalesce([a, b]), *arrays)
        check(
            "CASE WHEN a IS NULL THEN b ELSE a END",
            lambda a, b: build.case([(build.call("is_null", a), b)], a),
            *arrays,
        )


@pytest.mark.parametrize("items", ["1, 2", "0, NULL", "2.5, 0.35, 300", "-0e0, 1"])
def test_in_list(items):
    constants = [
        build.literal(None) if each == "NULL" else build.number(each) for each in items.split(", ")
    ]
    for type in ["DOUBLE", "BIGINT", *sample(NUMBERS, 3, items)]:
        check(f"a IN ({items})", lambda a: build.in_list(a, constants), NUMBERS[type])


def test_in_list_of_a_columns_own_values():
    for array in COLUMNS.values():
        constants = [build.literal(each) for each in array[1:][::-2]]
        chosen = ", ".join(f"b[{row + 1}]" for row in range(len(array) - 1, 0, -2))
        lists = pa.ListArray.from_arrays([0, len(array)], array).take([0] * len(array))
        expected = ask(f"a IN ({chosen})", array, lists).column(0).to_pylist()
        assert (
            evaluate(build.in_list(*references([array]), constants), array).to_pylist() == expected
        )
