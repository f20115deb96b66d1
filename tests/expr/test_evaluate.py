"""Control flow, selection and large expressions."""

import pickle
import random
from functools import reduce

import pyarrow as pa
import pytest

from dfschema.errors import ExecutionError
from dfschema.expr.build import (
    apply,
    call,
    case,
    cast,
    coalesce,
    conjoin,
    disjoin,
    in_list,
    literal,
    number,
)
from dfschema.expr.evaluate import Evaluator
from dfschema.expr.nodes import FALSE, NULL, TRUE, ColumnRef
from dfschema.expr.rewrite import substitute
from dfschema.functions.scalar.entry import ScalarFunction
from dfschema.functions.signature import Signature
from dfschema.types import HUGEINT
from tests.expr.oracle import ask, awkward, evaluate

A, B = ColumnRef(0, pa.int64(), "a"), ColumnRef(1, pa.int64(), "b")
ZERO, ONE = number("0"), number("1")
TEN_OVER_A = call("//", number("10"), A)
DIVISORS = pa.array([5, 0, None, 20])


def select(predicate, *arrays):
    rows = Evaluator().select(predicate, dict(enumerate(map(awkward, arrays))), len(arrays[0]))
    return None if rows is None else rows.to_pylist()


class RandomExpressions:
    """Pairs of SQL and an expression, with guarded divisions and shared subexpressions."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.integers = [("a", A), ("b", B), ("NULL::BIGINT", cast(NULL, pa.int64()))]
        self.integers += [(f"{each}::BIGINT", cast(number(each), pa.int64())) for each in "02"]

    def integer(self, depth):
        if not depth or self.random.random() < 0.3:
            return self.random.choice(self.integers[:2] + self.integers[-6:])
        (x, left), (y, right) = self.integer(depth - 1), self.integer(depth - 1)
        (p, first), (q, second) = self.boolean(depth - 1), self.boolean(depth - 1)
        made = self.random.choice(
            [
                (f"({x} - {y})", call("-", left, right)),
                (f"coalesce({x}, {y}, b)", coalesce([left, right, B])),
                (f"nullif({x}, {y})", call("nullif", left, right)),
                (
                    f"CASE WHEN {p} THEN {x} WHEN {q} THEN {y} ELSE a END",
                    case([(first, left), (second, right)], A),
                ),
                (
                    f"CASE WHEN {y} <> 0 THEN {x} // {y} END",
                    case([(call("<>", right, ZERO), call("//", left, right))], None),
                ),
            ]
        )
        if len(made[0]) < 200:
            self.integers.append(made)
        return made

    def boolean(self, depth):
        (x, left), (y, right) = self.integer(depth and depth - 1), self.integer(0)
        if not depth or self.random.random() < 0.3:
            name = self.random.choice(["<", "=", "<>", ">="])
            return f"({x} {name} {y})", call(name, left, right)
        texts, terms = zip(*(self.boolean(depth - 1) for _ in range(3)), strict=True)
        return self.random.choice(
            [
                (f"({' AND '.join(texts)})", conjoin(terms)),
                (f"({' OR '.join(texts)})", disjoin(terms)),
                (f"(NOT {texts[0]})", call("not", terms[0])),
                (f"({x} IN (0, 1))", in_list(left, [ZERO, ONE])),
            ]
        )


def test_random_expressions_against_duckdb():
    generator = RandomExpressions(1)
    arrays = [pa.array(generator.random.choices([None, *range(-3, 4)], k=100)) for _ in "ab"]
    evaluator = Evaluator()
    for _ in range(100):
        (x, integer), (p, boolean) = generator.integer(3), generator.boolean(3)
        integers, booleans = ask(f"{x} AS x, {p} AS p", *arrays).to_pydict().values()
        # One evaluator sees batches that take different branches.
        for part in slice(0, 1), slice(1, 2), slice(2, 100):
            columns, length = {0: arrays[0][part], 1: arrays[1][part]}, part.stop - part.start
            assert evaluator.evaluate(integer, columns, length).to_pylist() == integers[part], x
            assert evaluator.evaluate(boolean, columns, length).to_pylist() == booleans[part], p
        rows = [row for row, true in enumerate(booleans) if true]
        assert select(boolean, *arrays) == (None if len(rows) == 100 else rows), p


def test_guards_protect():
    zero, nonzero, large = call("=", A, ZERO), call("<>", A, ZERO), call(">", TEN_OVER_A, ONE)
    for expr, expected in [
        (case([(nonzero, TEN_OVER_A)], None), [2, None, None, 0]),
        (case([(zero, ZERO), (large, ONE)], TEN_OVER_A), [1, 0, None, 0]),
        (conjoin([nonzero, large]), [True, False, None, False]),
        (disjoin([zero, large]), [True, True, None, False]),
        (coalesce([case([(zero, ONE)], None), TEN_OVER_A]), [2, 1, None, 0]),
        (case([(FALSE, call("//", ONE, ZERO))], A), [5, 0, None, 20]),
    ]:
        assert evaluate(expr, DIVISORS).to_pylist() == expected
    assert select(conjoin([nonzero, large]), DIVISORS) == [0]


def test_select_gives_none_only_for_every_row():
    assert select(TRUE, DIVISORS) is None
    assert select(call(">", A, ZERO), pa.array([1, 2])) is None
    assert select(FALSE, DIVISORS) == select(cast(NULL, pa.bool_()), DIVISORS) == []


def test_zero_rows_never_raise():
    failing, empty = call("//", ONE, ZERO), pa.array([], pa.int64())
    assert len(evaluate(failing, empty)) == 0
    assert select(call(">", failing, A), empty) is None


@pytest.mark.parametrize(
    ("expr", "message"),
    [
        (TEN_OVER_A, "Division by zero in 10 // 0"),
        (call("%", A, number("0.0")), "Division by zero in 5.0 % 0.0"),
        (call("*", A, literal(2**60)), f"20 * {2**60} overflows BIGINT"),
        (call("+", A, number("9" * 38)), f"5 + {'9' * 38} overflows DECIMAL(38,0)"),
        (call("abs", cast(number("-128"), pa.int8())), "abs(-128) overflows TINYINT"),
    ],
)
def test_failures_name_the_values(expr, message):
    with pytest.raises(ExecutionError) as caught:
        evaluate(expr, DIVISORS)
    assert str(caught.value) == message


def test_hugeint_divides_as_an_integer():
    expr = call("//", cast(A, HUGEINT), number("-3"))
    assert evaluate(expr, DIVISORS).to_pylist() == [-1, 0, None, -6]


def test_only_the_columns_that_it_reads_are_touched():
    class Lookups:
        def __getitem__(self, id):
            assert id == 0
            return DIVISORS

    guarded = conjoin([call("<>", A, ZERO), call(">", TEN_OVER_A, ONE)])
    assert Evaluator().select(guarded, Lookups(), 4).to_pylist() == [0]


def test_a_sum_of_5000_terms():
    total = pickle.loads(pickle.dumps(reduce(lambda x, _: call("+", x, A), range(4999), A)))
    assert evaluate(substitute(total, {0: B}), DIVISORS, pa.array([1, 2, None, 0])).to_pylist() == [
        5000,
        10_000,
        None,
        0,
    ]


def test_an_or_of_5000_terms():
    either = disjoin([call("=", A, literal(each)) for each in range(1, 5001)])
    assert select(either, DIVISORS) == [0, 3]


def test_an_in_list_of_100000_items():
    member = in_list(A, [literal(each) for each in range(1, 100_001)])
    assert evaluate(member, DIVISORS).to_pylist() == [True, False, None, True]


def test_a_shared_subexpression_is_computed_once():
    lengths = []

    def kernel(args, type):
        lengths.append(len(args[0]))
        return args[0]

    spy = ScalarFunction("spy", lambda args: Signature([A.type], A.type), kernel, fallible=True)
    expr = apply(spy, [A])
    for _ in range(60):
        expr = case([(call(">", expr, ONE), call("-", expr, ONE))], expr)
    assert evaluate(expr, pa.array([100, 30, 0])).to_pylist() == [40, 1, 0]
    assert lengths == [3]
