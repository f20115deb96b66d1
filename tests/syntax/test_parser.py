"""Spans, errors, limits and parameters, and that no text harms the parser."""

import random
import sys
from contextlib import suppress
from pathlib import Path

import pyarrow as pa
import pytest

from dfschema import PlanError, SessionContext
from dfschema.errors import SQLSyntaxError
from dfschema.sql.syntax import tree
from dfschema.sql.syntax._parser import parse
from dfschema.sql.syntax.limits import NESTING_LIMIT
from tests.support import oracle
from tests.support.sql_files import statements

GRAMMAR = [each.values[0] for each in statements(Path(__file__).parent)]


def test_every_node_has_a_span_within_the_text():
    for sql in GRAMMAR:
        for node in tree.walk(parse(sql)[0]):
            assert 0 <= node.start <= node.stop <= len(sql), (sql, node)


def test_a_span_is_the_text_of_its_node():
    sql = "SELECT /* é */ f(a.b, 1 + 2 * c) AS x FROM t WHERE NOT d IN (1)"
    spans = {
        (type(node).__name__, sql[node.start : node.stop]) for node in tree.walk(parse(sql)[0])
    }
    assert spans >= {
        ("Item", "f(a.b, 1 + 2 * c) AS x"),
        ("Call", "f(a.b, 1 + 2 * c)"),
        ("Column", "a.b"),
        ("Binary", "2 * c"),
        ("TableName", "t"),
        ("Unary", "NOT d IN (1)"),
        ("InList", "d IN (1)"),
    }


def test_a_check_goes_on_after_each_statement_that_does_not_parse():
    found = SessionContext().check("SELECT (1;\nSELECT x;\nSELECT CASE WHEN 1 END; SELECT 'a")
    assert [(each.line, each.column, each.message) for each in found] == [
        (1, 10, 'syntax error at or near ";": expected "," or ")"'),
        (2, 8, 'no column named "x"'),
        (3, 20, 'syntax error at or near "END": expected THEN'),
        (3, 32, "syntax error: unclosed quote or comment at 'a"),
    ]


@pytest.mark.parametrize("seed", range(4))
def test_any_text_gives_a_tree_or_our_error(seed):
    rng = random.Random(seed)
    odd = [*"'\"`$\\()[]{}.,;:*/-e1_? \n\0é\ufeff\U0001f600", "/*", "*/", "--", "$a$", "e'", "::"]
    ctx = SessionContext()
    for _ in range(2_500):
        text = rng.choice(GRAMMAR)
        for _ in range(rng.randint(1, 3)):
            start = rng.randrange(len(text) + 1)
            stop = start + rng.choice([0, 0, 1, 5, len(text)])
            text = text[:start] + rng.choice([*odd, text[start // 2 : start]]) + text[stop:]
        with suppress(PlanError):
            for node in (each for statement in parse(text) for each in tree.walk(statement)):
                assert 0 <= node.start <= node.stop <= len(text)
        if seed == 0:
            assert all(each.line >= 1 for each in ctx.check(text))


NESTINGS = {
    "parentheses": ("SELECT ", "(", "7", ")"),
    "calls": ("SELECT ", "abs(", "7", ")"),
    "casts": ("SELECT ", "CAST(", "7", " AS INT)"),
    "suffixes": ("SELECT ", "", "7", "::INT"),
    "signs": ("SELECT ", "+ ", "7", ""),
    "case": ("SELECT ", "CASE WHEN TRUE THEN ", "7", " END"),
    "subqueries": ("SELECT ", "(SELECT ", "7", ")"),
    "derived tables": ("", "FROM (", "SELECT 7", ")"),
    "queries": ("", "(", "SELECT 7", ")"),
    "ctes": ("", "WITH a AS (", "SELECT 7", ") FROM a"),
    "limits": ("SELECT 7", " LIMIT (SELECT 1", "", ")"),
    "arrays": ("SELECT ", "ARRAY[", "7", "]"),
    "types": ("SELECT 7::", "MAP(INT, ", "INT", ")"),
    "array types": ("SELECT 7::", "", "INT", "[]"),
    "joins": ("FROM t", " JOIN t", "", " ON TRUE"),
    "descriptions": ("", "DESCRIBE ", "t", ""),
    "lambdas": ("SELECT ", "lambda x: ", "7", ""),
    "negations": ("SELECT ", "NOT 1 = ", "7", ""),
    "tests": ("SELECT ", "", "7", " IS NULL + 1"),
    "windows": ("SELECT ", "f() OVER (ORDER BY ", "7", ")"),
    "groupings": ("FROM t GROUP BY ", "GROUPING SETS (", "a", ")"),
    "replacements": ("SELECT ", "* REPLACE ", "7", " AS a"),
}


def nested(form, levels):
    head, opener, core, closer = NESTINGS[form]
    return head + opener * levels + core + closer * levels


@pytest.mark.parametrize("form", NESTINGS)
def test_nesting_is_counted(form):
    assert parse(nested(form, NESTING_LIMIT // 2 - 1))
    for levels in NESTING_LIMIT + 1, 50_000:
        with pytest.raises(PlanError, match=r"nests too deeply.* \(line 1, column"):
            parse(nested(form, levels))


@pytest.mark.parametrize("form", list(NESTINGS)[:10])
def test_a_query_at_the_limit_runs(form):
    usual = sys.getrecursionlimit()
    result = SessionContext().sql(nested(form, NESTING_LIMIT - 1)).to_arrow()
    assert oracle.rows_of(result) == [(7,)]
    assert sys.getrecursionlimit() == usual


@pytest.mark.thorough
@pytest.mark.parametrize(
    "unit",
    [
        *("(", "[", "a[1]", "a.", "f(a)", "/*", "$a", "$a ", "'a'\n", "-", "*", "a + ", "a, "),
        *("1 UNION SELECT ", "; SELECT ,", "a::b, ", "f(1) + ", "'", "1_", "INTERVAL "),
    ],
)
def test_a_long_text_is_read_once(unit):
    """At this length, anything quadratic would outlast the suite."""
    errors = []
    assert parse("SELECT " + unit * (500_000 // len(unit)) + "1", errors) or errors


def test_a_lone_surrogate_is_refused():
    with pytest.raises(PlanError, match=r"not valid Unicode \(line 1, column 9\)"):
        parse("SELECT '\ud800'")


def test_blanks_from_the_web_and_from_editors_are_blanks():
    result = SessionContext().sql("\ufeffSELECT\u00a01\u200b AS\u3000é\r\n").to_arrow()
    assert result.to_pydict() == {"é": [1]}


def test_some_keywords_name_a_column_if_there_is_one():
    ctx = oracle.context({"t": pa.table({"end": [5], "group": [1], "left": [2]})})
    sql = "SELECT end - left year, group FROM t LEFT SEMI JOIN (t) u USING (end) GROUP BY ALL"
    assert ctx.sql(sql).to_arrow().to_pydict() == {"year": [3], "group": [1]}
    with pytest.raises(SQLSyntaxError, match='near "order"'):
        ctx.sql("SELECT order FROM t")


@pytest.mark.parametrize(
    ("sql", "values"),
    [
        ("SELECT $1, ?", [1, 2]),
        ("SELECT ?, $1", [1]),
        ("SELECT $2, ?, $01", [1, 2, 3]),
        ("SELECT ?2, ?1, ?", [1, 2, 3]),
        ("SELECT ?::INT, ? + 1 LIMIT ? % 3", ["1", 2, 4]),
        ("SELECT $limit::INT LIMIT $limit", {"limit": 1}),
        ("SELECT $a,$b", {"a": 1, "b": 2}),
        ("SELECT " + "? + 1, " * 20, list(range(20))),
    ],
)
def test_parameters_are_numbered_as_in_duckdb(sql, values):
    found = SessionContext().sql(sql, params=values).to_arrow()
    assert oracle.rows_of(found) == oracle.connect({}).execute(sql, values).fetchall()


def test_a_spare_positional_value_is_an_error():
    with pytest.raises(PlanError, match=r"\$2, which is not used"):
        SessionContext().sql("SELECT ?", params=[1, 2])
