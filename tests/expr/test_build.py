import math
import pickle
from datetime import UTC, date, datetime, time, timedelta, timezone
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from dfschema.errors import (
    ExecutionError,
    FunctionNotFoundError,
    PlanError,
    TypeMismatchError,
    UnsupportedError,
)
from dfschema.expr.build import (
    call,
    cast,
    coerce,
    conjoin,
    disjoin,
    in_list,
    literal,
    number,
    predicate,
)
from dfschema.expr.nodes import FALSE, TRUE, And, ColumnRef, InList, Literal, Or
from dfschema.expr.rewrite import conjuncts, substitute
from dfschema.functions.scalar.registry import FUNCTIONS
from tests.expr.oracle import COLUMNS, ask, comparable, evaluate

A, B = ColumnRef(0, pa.int64(), "a"), ColumnRef(1, pa.int64(), "b")
P, Q, R = (ColumnRef(id, pa.bool_(), name) for id, name in enumerate("pqr", 2))


def column(type):
    return ColumnRef(0, COLUMNS[type].type, "a")


@pytest.mark.parametrize(
    "text",
    [
        *("0", "007", "1_000", "2147483647", "2147483648", "-2147483647", "-2147483648"),
        *("9223372036854775807", "9223372036854775808", "-9223372036854775808", "9" * 38),
        *("1.50", "0.05", ".5", "5.", "007.5", "-0.0", "." + "7" * 38, "0." + "7" * 38),
        *("1e3", "-1.5E-3", "1e999"),
    ],
)
def test_numbers_are_duckdbs(text):
    expected = ask(text, pa.array([0]))[0].combine_chunks()
    result = evaluate(number(text))
    assert (result.type, comparable(result)) == (expected.type, comparable(expected))


@pytest.mark.parametrize("text", ["", "-", ".", "1e", "1.2.3", "9" * 39, "9" * 10_000], ids=len)
def test_bad_numbers(text):
    with pytest.raises(PlanError) as caught:
        number(text)
    assert len(str(caught.value)) < 200


@pytest.mark.parametrize(
    ("value", "type"),
    [
        (None, pa.null()),
        (True, pa.bool_()),
        (1, pa.int32()),
        (2**40, pa.int64()),
        (2**70, pa.decimal128(38, 0)),
        (1.5, pa.float64()),
        ("é", pa.string()),
        (b"\xff", pa.binary()),
        (Decimal("-0.050"), pa.decimal128(3, 3)),
        (Decimal("1E+3"), pa.decimal128(4, 0)),
        (Decimal("1." + "3" * 37), pa.decimal128(38, 37)),
        (Decimal("Infinity"), pa.float64()),
        (date(1, 1, 1), pa.date32()),
        (datetime(2020, 1, 2, 3, 4, 5, 6), pa.timestamp("us")),
        (datetime(2020, 1, 2, tzinfo=timezone(timedelta(hours=2))), pa.timestamp("us", "+02:00")),
        (time(3, 4, 5, 6), pa.time64("us")),
        (timedelta(days=-1, microseconds=1), pa.duration("us")),
        (np.bool_(True), pa.bool_()),
        (np.uint64(2**64 - 1), pa.uint64()),
        (np.float16(1.5), pa.float32()),
        (np.str_("a"), pa.string()),
        (np.datetime64("2020-01-02"), pa.date32()),
        (np.datetime64(1, "ns"), pa.timestamp("ns")),
        (pd.Timestamp(1, tz="Asia/Tokyo"), pa.timestamp("ns", "UTC")),
        (pd.Timedelta(1), pa.duration("ns")),
        (pa.scalar(None, pa.int8()), pa.int8()),
        (pa.scalar("a", pa.string_view()), pa.string()),
        (pa.array(["a"]).dictionary_encode()[0], pa.string()),
    ],
    ids=repr,
)
def test_parameters(value, type):
    result = evaluate(literal(value))
    assert result.type == type
    assert result[0].as_py() == (value.as_py() if isinstance(value, pa.Scalar) else value)


@pytest.mark.parametrize(
    "value",
    [[1, "a"], object(), 1j, 10**38, "\ud800", time(1, tzinfo=UTC), timedelta.max, np.ones((2, 2))],
    ids=lambda each: type(each).__name__,
)
def test_bad_parameters(value):
    with pytest.raises(PlanError):
        literal(value)


@pytest.mark.parametrize(
    ("type", "constant"),
    [
        ("BIGINT", number("1")),
        ("TINYINT", number("1")),
        ("INTEGER", number("2.0")),
        ("DOUBLE", number("0.05")),
        ("DECIMAL(4,1)", number("24")),
        ("DECIMAL(15,2)", number("0.050")),
        ("DATE", literal("2020-01-01")),
    ],
)
def test_usual_comparisons_hold_no_cast_and_run_no_kernel(type, constant, monkeypatch):
    monkeypatch.setattr("dfschema.types.constants.cast_array", None)
    left, right = call("<", column(type), constant).args
    assert left == column(type)
    assert isinstance(right, Literal)
    assert right.type == left.type


def test_a_column_is_widened_only_when_the_literal_needs_it():
    days = column("DATE")
    assert call("<", days, literal(datetime(2020, 1, 1))).args[0] is days
    assert call("<", days, literal(datetime(2020, 1, 1, 1))).args[0].type == pa.timestamp("us")


def test_a_cast_literal_keeps_its_type():
    assert call("+", column("TINYINT"), cast(number("1"), pa.int32())).type == pa.int32()
    with pytest.raises(TypeMismatchError):
        call("<", column("DATE"), cast(literal("2020-01-01"), pa.string()))


def test_a_bad_literal_fails_only_when_evaluated():
    expr = call("<", A, literal("x"))
    assert len(evaluate(expr, pa.array([], pa.int64()))) == 0
    with pytest.raises(ExecutionError, match="'x' from VARCHAR to BIGINT"):
        evaluate(expr, pa.array([1]))


def test_coercing_to_the_same_type_changes_nothing():
    assert coerce(A, pa.int64()) is A
    assert predicate(P) is P


def test_errors():
    with pytest.raises(FunctionNotFoundError) as caught:
        call("nulif", A, B)
    assert "nullif" in caught.value.suggestions
    with pytest.raises(TypeMismatchError, match=r"\(BIGINT, BOOLEAN\)"):
        call("+", A, P)
    with pytest.raises(TypeMismatchError, match="BOOLEAN, not DATE"):
        predicate(column("DATE"))


@pytest.mark.parametrize("name", FUNCTIONS)
def test_every_function_checks_its_arity_and_pickles(name):
    function = FUNCTIONS[name]
    assert pickle.loads(pickle.dumps(function)) == function
    any_number = "concat", "concat_ws", "greatest", "least", "row", "struct_pack"
    if name not in (*any_number, "list_value", "list_pack", "array_value"):
        with pytest.raises(
            (TypeMismatchError, UnsupportedError), match=r"does not take|supports only"
        ):
            call(name, *[A] * 9)


@pytest.mark.parametrize("name", ["+", "/", "=", "abs", "greatest"])
def test_a_pickled_call_gives_the_same_values(name):
    expr = call(name, *[A] * (1 if name == "abs" else 2))
    copy = pickle.loads(pickle.dumps(expr))
    assert copy == expr
    assert evaluate(copy, pa.array([3, None])) == evaluate(expr, pa.array([3, None]))


def test_connectives_flatten():
    assert (conjoin([]), disjoin([]), conjoin([P])) == (TRUE, FALSE, P)
    assert conjoin([conjoin([P, Q]), disjoin([Q, R])]) == And((P, Q, Or((Q, R))))


def test_in_list_keeps_constants_together():
    assert in_list(A, [number("1"), literal("2"), literal(None)]) == InList(A, (1, 2, None))
    assert in_list(A, [number("1"), B]) == Or((call("=", A, number("1")), call("=", A, B)))
    first, second = (in_list(column("DOUBLE"), [literal(float("nan"))]) for _ in range(2))
    assert first == second
    assert evaluate(first, pa.array([-math.nan, 1.0])).to_pylist() == [True, False]


def test_conjuncts():
    assert conjuncts(And((P, And((Q, TRUE)), Or((P, R))))) == (P, Q, Or((P, R)))
    assert conjuncts(TRUE) == ()


def test_substitute_replaces_once_and_keeps_the_rest():
    expr = call("-", A, B)
    assert substitute(expr, {0: B, 1: A}) == call("-", B, A)
    assert substitute(expr, {7: A}) is expr
