"""What the parser refuses, and what it keeps that sqlglot alone would lose."""

import subprocess
import sys

import pytest
from sqlglot import exp

from dfschema import PlanError
from dfschema.sources.catalog import Catalog
from dfschema.sql.parser import Parser
from dfschema.sql.statement import Statement, by_name
from dfschema.sql.syntax import is_known_function
from tests.support import oracle, tables


def parse(sql, dialect="duckdb"):
    (tree,) = Parser(dialect).parse(sql)
    return tree


HOSTILE = """
from dfschema import PlanError, SessionContext

N = 60_000
for sql in [
    "FROM " * N + "t",
    "SUMMARIZE " * N + "t",
    "DESCRIBE " * N + "t",
    "SELECT 1::" + "ARRAY<" * N + "INT" + ">" * N,
    'SELECT 1::"' + "ARRAY<" * N + "INT" + ">" * N + '"',
    "SELECT 1::INT" + "[]" * N,
    "SELECT 1 FROM t" + " JOIN t" * N + " ON true" * N,
    "SELECT 1 FROM t" + " JOIN t" * 40,
    "SELECT " + "NOT 1 = " * N + "1",
    "SELECT " + "x := " * N + "1",
    "SELECT " + "(" * N + "1" + ")" * N,
    "SELECT " + "ARRAY[" * 100 + "1" + "]" * 100,
    "SELECT " + "DATE(" * 100 + "1" + ")" * 100,
    "SELECT 1" + " LIMIT (SELECT 1" * 100 + ")" * 100,
]:
    try:
        SessionContext().sql(sql)
    except PlanError as error:
        assert error.line and error.column, sql[:40]
    else:
        raise AssertionError(sql[:40])
"""


@pytest.mark.thorough
def test_no_text_crashes_or_hangs_the_process():
    child = subprocess.run(
        [sys.executable, "-c", HOSTILE], capture_output=True, text=True, timeout=120, check=False
    )
    assert child.returncode == 0, child.stderr[-1000:]


@pytest.mark.parametrize(
    ("opener", "closer"),
    [
        ("(", ")"),
        ("abs(", ")"),
        ("f((", "))"),
        ("CAST(", " AS INT)"),
        ("CASE WHEN a THEN ", " END"),
        ("(SELECT ", ")"),
        ("a IN (", ")"),
    ],
)
def test_ordinary_nesting_stays_within_the_budget_for_backtracking(opener, closer):
    tree = parse(f"SELECT {opener * 100}7{closer * 100}")
    assert tree.find(exp.Literal).name == "7"


def test_a_long_text_is_parsed_whole():
    tree = parse("SELECT " + " + ".join(["a"] * 5000) + " IN (" + "1, " * 5000 + "1)")
    assert len(list(tree.find_all(exp.Column))) == 5000


def test_joins_may_nest_without_parentheses():
    tree = parse("SELECT 1 FROM a JOIN b JOIN c ON x USING (y) NATURAL LEFT JOIN d, e")
    assert len(list(tree.find_all(exp.Join))) == 4


def test_another_dialect_may_have_a_comma_in_limit():
    assert parse("SELECT 1 LIMIT 2, 3", "mysql").args["offset"].expression.name == "2"


@pytest.mark.parametrize(
    ("sql", "values"),
    [
        ("SELECT $1, ?", [1, 2]),
        ("SELECT ?, $1", [1]),
        ("SELECT $2, ?, $01", [1, 2, 3]),
        ("SELECT ?2, ?1, ?", [1, 2, 3]),
        ("SELECT ?::INT, ? + 1 LIMIT ? % 3", ["1", 2, 4]),
        ("SELECT $limit::INT LIMIT $limit", {"limit": 1}),
    ],
)
def test_parameters_are_numbered_as_in_duckdb(sql, values):
    found = oracle.context({}).sql(sql, params=values).to_arrow()
    row = tuple(column[0].as_py() for column in found.columns)
    assert [row] == oracle.connect({}).execute(sql, values).fetchall()


def test_a_spare_positional_value_is_an_error():
    statement = Statement("SELECT ?", Catalog(), by_name([1, 2]))
    statement.parameter("1")
    with pytest.raises(PlanError, match=r"\$2, which is not used"):
        statement.check_parameters_used()


def test_unary_plus_stays_in_the_tree():
    tree = parse("SELECT a + b, + +a * -+b, t.end + 1 FROM t ORDER BY +2")
    assert tree.sql() == (
        "SELECT a + b, UNARY_PLUS(UNARY_PLUS(a)) * -UNARY_PLUS(b), t.end + 1 FROM t"
        " ORDER BY UNARY_PLUS(2) NULLS LAST"
    )


def test_a_lone_surrogate_is_refused():
    with pytest.raises(PlanError, match=r"not valid Unicode \(line 1, column 9\)"):
        parse("SELECT '\ud800'")


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT x'41', X'00ff5C', x''",
        "SELECT id FROM t ORDER BY id LIMIT 5 % 3",
        "SELECT id FROM t ORDER BY id LIMIT 7 % 4 OFFSET 5 % 3",
        "SELECT id FROM t ORDER BY id OFFSET 1 + 1 ROWS FETCH FIRST 1 + 1 ROWS ONLY",
    ],
)
def test_what_sqlglot_alone_refuses_gives_the_rows_of_duckdb(sql):
    data = tables.standard()
    expected = oracle.connect(data).sql(sql).to_arrow_table()
    oracle.assert_same_rows(oracle.context(data).sql(sql).to_arrow(), expected, ordered=True)


@pytest.mark.parametrize(
    "call",
    ["ABS(a)", "LOG(a, b)", "DATE_DIFF('day', a, b)", "COUNT(*)", "SUM(DISTINCT a)", "LEFT(a, 1)"],
)
def test_a_call_keeps_its_arguments_as_written(call):
    (node,) = parse(f"SELECT {call}").expressions
    assert type(node) is exp.Anonymous
    assert node.sql(comments=False) == call


def test_known_functions():
    assert is_known_function("Strftime")
    assert is_known_function("extract")
    assert not is_known_function("strftme")
