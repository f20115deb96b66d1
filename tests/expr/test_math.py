"""Functions of numbers give DuckDB's values and types, at the edges of every type."""

import itertools
import random

import pyarrow as pa
import pytest

from dfschema.expr import build
from tests.expr.function_checks import check_call
from tests.expr.oracle import COLUMNS, NUMBERS, ask, evaluate, references, sample

DOUBLES = NUMBERS["DOUBLE"]
INTEGERS = [name for name in NUMBERS if name.endswith(("INT", "INTEGER"))]
DIGITS = [-400, -38, -20, -18, -2, -1, 0, 1, 2, 12, 400]
UNARY = """sqrt exp ln log log2 log10 sin cos tan cot asin acos atan sinh cosh tanh asinh acosh
    atanh degrees radians isnan isinf isfinite"""


@pytest.mark.parametrize("name", UNARY.split())
def test_function_of_a_double(name):
    check_call(name, DOUBLES)


def test_cube_root():
    # Libraries differ in its last bit.
    values = DOUBLES.drop_null()
    ours = evaluate(build.call("cbrt", *references([values])), values).tolist()
    assert ours == pytest.approx(ask("cbrt(a)", values)[0].to_pylist(), rel=1e-15, nan_ok=True)


@pytest.mark.parametrize("name", ["**", "log", "atan2"])
def test_function_of_two_doubles(name):
    check_call(name, DOUBLES, DOUBLES)


@pytest.mark.parametrize(
    ("name", "type"),
    sample(
        itertools.product(["round", "trunc", "floor", "ceil", "sign", "sqrt"], NUMBERS), 40, "1"
    ),
)
def test_function_of_any_number(name, type):
    check_call(name, NUMBERS[type])


@pytest.mark.parametrize(
    ("name", "type", "digits"),
    sample(itertools.product(["round", "trunc"], NUMBERS, DIGITS), 50, "digits"),
)
def test_rounding_to_digits(name, type, digits):
    check_call(name, NUMBERS[type], constants=(digits,))


@pytest.mark.parametrize("digits", [-23, -3, 1, 2, 8, 15, 23, 30])
def test_doubles_near_a_tie(digits):
    rng = random.Random(digits)
    tails = [rng.randrange(-(10**size), 10**size) for size in range(1, 18) for _ in range(30)]
    ties = pa.array([float(f"{each}5e{-digits - 1}") for each in tails])
    check_call("round", ties, constants=(digits,))
    check_call("trunc", ties, constants=(digits + 1,))


@pytest.mark.parametrize("type", ["INTEGER", "DOUBLE"])
def test_digits_that_vary(type):
    check_call("round", NUMBERS[type], pa.array([None, *DIGITS], pa.int32()))


@pytest.mark.parametrize("type", INTEGERS)
def test_bits(type):
    shifts = pa.array([None, 0, 1, 6, 7, 8, 15, 30, 31, 32, 62, 63, 64], NUMBERS[type].type)
    check_call("~", NUMBERS[type])
    check_call("<<", NUMBERS[type], shifts)
    check_call(">>", NUMBERS[type], shifts)


@pytest.mark.parametrize(
    ("name", "left", "right"),
    sample(itertools.product(["&", "|", "xor", "<<", ">>"], INTEGERS[:-1], INTEGERS[:-1]), 15, "2"),
)
def test_bits_of_two_types(name, left, right):
    check_call(name, NUMBERS[left], NUMBERS[right])


@pytest.mark.parametrize(
    "type", ["BOOLEAN", "UBIGINT", "DOUBLE", "DECIMAL(15,2)", "VARCHAR", "DATE"]
)
def test_functions_of_any_type(type):
    check_call("greatest", COLUMNS[type], COLUMNS[type])
    check_call("least", COLUMNS[type], COLUMNS[type])
    check_call("typeof", COLUMNS[type])
