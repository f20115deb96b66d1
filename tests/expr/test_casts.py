"""CAST and TRY_CAST against DuckDB."""

import random
from decimal import Decimal
from itertools import product

import numpy as np
import pyarrow as pa
import pytest

from dfschema.errors import ExecutionError, TypeMismatchError
from dfschema.expr import build
from dfschema.types import INTERVAL
from tests.expr.oracle import COLUMNS, NUMBERS, OTHERS, check, evaluate, references, sample


def cases(block):
    return block.replace("\n    |", "|").strip().split("|")


NUMBER_TEXTS = cases("""
    0|1|-1|+1| 1 |\t1\n|007|127|128|-128|-129|1.4|1.5|2.5|-2.5|127.5|1.|.5|-.5|.|-|+|- 1||1 1|a|1a
    |1e2|1E+2|1e-1|15e-1|1.5e1|1e|e1|1e999|1e-999|0e999|1_000|1__0|_1|1_|1.0_1|1_.0|1._0|1e1_0
    |0x1F|0X1f|0x|-0x1|0x1_0|0xFFFFFFFF|0b11|0b2|1.255|99.995|999.95|9223372036854775807
    |9223372036854775808|-9223372036854775808|18446744073709551615|18446744073709551616
    |99999999999999999999999999999999999999999|0.000000000000000000000000000000000000000001
    |inf|-Infinity|+nan|NaN|nan(1)|infinit|1e39|0.1|16777217|1,5|\u0661
""")
MOMENT_TEXTS = cases("""
    2020-01-02|2020-1-2| 2020-01-02| 2020-01-02 03:04:05 |2020/01/02|2020 01 02
    |2020-01/02|20-01-02|1-01-02|20200102
    |2020-02-29|2021-02-29|1900-02-29|2020-12-31|2020-13-01|2020-00-01|2020-01-00|2020-01-32
    |2020-01-002|2020-01-02x|2020-01|12020-01-02|0000-01-01|-0001-01-01|0001-01-01 (BC)|epoch||x
    |2020-01-02 03:04:05|2020-01-02T03:04:05Z|2020-01-02 3:4:5|2020-01-02 03:04|2020-01-02 03
    |2020-01-02  03:04:05|2020-01-02T25:00|2020-01-02 24:00:00|2020-01-02 24:00:01
    |2020-01-02 23:59:60|2020-01-02 03:04:05.|2020-01-02 03:04:05.6|2020-01-02 03:04:05.0006
    |2020-01-02 03:04:05.1234567891|1969-12-31 23:59:59.5|2020-01-02 23:00:00-05
    |2020-01-02 03:04:05+02:30|2020-01-02 03:04:05+0230|2020-01-02 03:04:05+2
    |2020-01-02 03:04:05 UTC|2300-01-01|300000-01-01|9999999-01-01
""")
TIME_TEXTS = cases("""
    03:04:05|3:4:5|3:4|03| 03:04:05 |03:04:05.120|03:04:05.1234567|24:00:00|24:00:01|03:60:00
    |03:04:05+02|2020-01-02 03:04:05|2020-01-02||x
""")
BOOLEAN_TEXTS = ["t", "TRUE", "Yes", "y", "1", "f", "False", "no", "N", "0", " true", "on", "2", ""]
BLOB_TEXTS = ["", "abc", "a\\x00b", "\\xfF", "\\x0", "\\xzz", "a\\b", "\\", "é"]
MISSING_FROM_DUCKDB = [("TIMESTAMP_NS", "TIMESTAMP_S"), ("TIMESTAMPTZ", "TIME")]


def check_cast(array, target):
    type = COLUMNS[target].type
    check(f"CAST(a AS {target})", lambda a: build.cast(a, type), array)


@pytest.mark.parametrize("source", NUMBERS)
def test_between_numbers(source):
    for target in ["VARCHAR", *sample([*NUMBERS, "BOOLEAN", "DATE"], 5, source)]:
        check_cast(NUMBERS[source], target)


@pytest.mark.parametrize("source", OTHERS)
def test_between_other_types(source):
    for target in ["VARCHAR", *sample([*OTHERS, "INTEGER", "DOUBLE", "DECIMAL(4,1)"], 6, source)]:
        if (source, target) not in MISSING_FROM_DUCKDB:
            check_cast(OTHERS[source], target)


@pytest.mark.parametrize(("source", "target"), MISSING_FROM_DUCKDB)
def test_casts_that_duckdb_makes_in_two_steps(source, target):
    type = COLUMNS[target].type
    check(f"a::TIMESTAMP::{target}", lambda a: build.cast(a, type), OTHERS[source])


@pytest.mark.parametrize(
    ("texts", "target"),
    [
        *product([NUMBER_TEXTS], ["TINYINT", "BIGINT", "UBIGINT", "FLOAT", "DOUBLE"]),
        *product([NUMBER_TEXTS], ["DECIMAL(4,1)", "DECIMAL(38,30)"]),
        *product([MOMENT_TEXTS], ["DATE", *(each for each in OTHERS if "TIMESTAMP" in each)]),
        (TIME_TEXTS, "TIME"),
        (BOOLEAN_TEXTS, "BOOLEAN"),
        (BLOB_TEXTS, "BLOB"),
    ],
    ids=lambda each: each if isinstance(each, str) else "text",
)
def test_from_text(texts, target):
    type, array = COLUMNS[target].type, pa.array([*texts, None])
    check(f"TRY_CAST(a AS {target})", lambda a: build.cast(a, type, null_on_error=True), array)
    check_cast(array.cast(pa.large_string())[:12], target)


@pytest.mark.parametrize("target", ["VARCHAR", "DECIMAL(15,2)", "DECIMAL(38,30)", "BIGINT"])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_from_random_floats(dtype, target):
    generator = np.random.default_rng(1)
    values = generator.normal(size=300) * 10.0 ** generator.integers(-8, 20, 300)
    array = pa.array(np.concatenate([values, np.arange(200) / 1000]).astype(dtype))
    type = COLUMNS[target].type
    if (dtype, target) == (np.float32, "VARCHAR"):
        # DuckDB prints a few FLOATs with more digits than they need.
        text = build.cast(*references([array]), type)
        assert evaluate(build.cast(text, array.type), array) == array
    else:
        check(f"TRY_CAST(a AS {target})", lambda a: build.cast(a, type, null_on_error=True), array)


@pytest.mark.parametrize(("precision", "scale"), [(9, 2), (18, 4), (38, 0), (38, 12)])
def test_random_decimals_to_floats(precision, scale):
    generator = random.Random(precision)
    limits = [10 ** generator.randint(1, precision) for _ in range(500)]
    values = [Decimal(f"{generator.randrange(1 - each, each)}e-{scale}") for each in limits]
    for target in "DOUBLE", "FLOAT", "VARCHAR":
        check_cast(pa.array(values, pa.decimal128(precision, scale)), target)


def test_cents_become_the_nearest_double():
    array = pa.array([Decimal(cents) / 100 for cents in range(10_000)], pa.decimal128(15, 2))
    result = evaluate(build.cast(*references([array]), pa.float64()), array)
    assert result.to_pylist() == [cents / 100 for cents in range(10_000)]


def test_dates_round_trip_through_text():
    days = pa.array(range(-800_000, 800_000, 97), pa.date32())
    check_cast(days, "VARCHAR")
    text = build.cast(*references([days]), pa.string())
    assert evaluate(build.cast(text, pa.date32()), days) == days


def test_intervals_as_text():
    check_cast(pa.array([0, 1, -90, 200_000, None], pa.duration("s")), "VARCHAR")
    parts = [(0, 0, 0), (14, 3, 1_500_000_000), (-1, -1, -1000), (12, 1, 0), (-25, 0, 0), None]
    check_cast(pa.array(parts, INTERVAL), "VARCHAR")
    spans = pa.array([5, None], pa.duration("ms"))
    check("CAST(a AS INTERVAL)", lambda a: build.cast(a, INTERVAL), spans)


def test_a_failure_names_the_value_and_the_types():
    array = pa.array([None, "1", "x\n" * 1000])
    with pytest.raises(ExecutionError, match=r"'x\\nx.*' from VARCHAR to INTEGER") as caught:
        evaluate(build.cast(*references([array]), pa.int32()), array)
    assert len(str(caught.value)) < 200


@pytest.mark.parametrize("text", ["2020-01-02 03:04:05 Europe/Paris"])
def test_try_cast_does_not_hide_valid_values_that_we_lack(text):
    type = COLUMNS["TIMESTAMPTZ"].type
    with pytest.raises(ExecutionError, match="not supported"):
        evaluate(build.cast(build.literal(text), type, null_on_error=True))


def test_casts_that_do_not_exist_are_refused_while_planning():
    days, lists = references([COLUMNS["DATE"], pa.array([[1]])])
    with pytest.raises(TypeMismatchError, match="DATE to INTEGER"):
        build.cast(days, pa.int32())
    with pytest.raises(TypeMismatchError, match=r"BIGINT\[\] to DATE\[\]"):
        build.cast(lists, pa.list_(pa.date32()))


def test_a_cast_marked_infallible_never_fails():
    checked = 0
    for source, target in product(COLUMNS.values(), repeat=2):
        try:
            expr = build.cast(*references([source]), target.type)
        except TypeMismatchError:
            continue
        if not expr.fallible:
            assert evaluate(expr, source).null_count == source.null_count
            checked += 1
    assert checked > 100
