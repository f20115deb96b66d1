from functools import reduce

import pyarrow as pa
import pytest

from dfschema.expr.build import (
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
from dfschema.expr.display import describe, output_name
from dfschema.expr.nodes import ColumnRef
from tests.expr.oracle import ask

A, B = ColumnRef(0, pa.int32(), "a"), ColumnRef(1, pa.float64(), "b")
ONE = number("1")


@pytest.mark.parametrize(
    ("sql", "expr"),
    [
        ("a + 1", call("+", A, ONE)),
        ("a * b / 1.50", call("/", call("*", A, B), number("1.50"))),
        ("-a", call("negate", A)),
        ("a <> 1 AND NOT b > 1", conjoin([call("<>", A, ONE), call("not", call(">", B, ONE))])),
        ("a IS NULL OR true", disjoin([call("is_null", A), literal(True)])),
        ("a IS DISTINCT FROM NULL", call("is_distinct_from", A, literal(None))),
        ("a IN (1, 2)", in_list(A, [ONE, number("2")])),
        ("CASE WHEN a > 1 THEN 'it''s' END", case([(call(">", A, ONE), literal("it's"))], None)),
        ("coalesce(b, 1)", coalesce([B, ONE])),
        ("nullif(abs(a), 1)", call("nullif", call("abs", A), ONE)),
        ("TRY_CAST(a AS DECIMAL(4,1))", cast(A, pa.decimal128(4, 1), null_on_error=True)),
        ("CAST('1' AS BIGINT) + b", call("+", cast(literal("1"), pa.int64()), B)),
    ],
)
def test_output_names_are_duckdbs(sql, expr):
    assert output_name(expr) == ask(sql, pa.array([1]), pa.array([1.0])).column_names[0]


def test_plans_show_ids_casts_and_converted_literals():
    day = ColumnRef(7, pa.date32(), "ship\ndate")
    assert describe(call("<", day, literal("2020-1-2"))) == "ship\\ndate#7 < DATE '2020-01-02'"
    assert describe(call("*", call("+", A, ONE), B)) == "CAST((a#0 + 1) AS DOUBLE) * b#1"


def test_text_is_bounded():
    for expr in [
        reduce(lambda x, _: call("+", x, A), range(5000), A),
        reduce(lambda x, _: call("+", x, x), range(100), A),
        disjoin([call("=", A, ONE) for _ in range(5000)]),
        in_list(A, [ONE] * 5000),
        literal("\x1b" * 100_000),
        literal(b"\x1b" * 100_000),
        call("abs", ColumnRef(0, pa.int32(), "\n" * 100_000)),
    ]:
        for text in describe(expr), output_name(expr):
            assert len(text) <= 300
            assert text.isprintable()
            assert "…" in text
