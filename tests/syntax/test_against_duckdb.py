"""The parser accepts the texts that DuckDB's does, and gives operators the same precedence."""

import random
import re
from pathlib import Path

import duckdb
import pytest

from dfschema import DFSchemaError, SessionContext
from dfschema.sql.syntax import words
from dfschema.sql.syntax._parser import parse
from tests.support import oracle
from tests.support.sql_files import statements
from tests.syntax.judge import disagreement

GRAMMAR = [each.values[0] for each in statements(Path(__file__).parent)]
TOKEN = re.compile(
    r"""[ebxn]?'[^']*'|"(?:[^"]|"")*"|\$\$.*?\$\$|[\w.]*\d\w*|\w+|[-:<>=!|@/~]+|\S"""
)
TOKENS = [TOKEN.findall(re.sub("--.*", "", each)) for each in GRAMMAR]


@pytest.mark.parametrize("sql", GRAMMAR)
def test_both_accept_the_grammar(sql):
    assert len(parse(sql)) == 1
    assert duckdb.extract_statements(sql)


def mutated(rng):
    tokens = list(rng.choice(TOKENS))
    at = rng.randrange(len(tokens))
    other = rng.choice(sorted(words.KEYWORDS) if rng.random() < 0.3 else rng.choice(TOKENS))
    start, stop, new = rng.choice(
        [(at, at + 1, []), (at, at, [other]), (at, at + 1, [other]), (at, len(tokens), [])]
    )
    tokens[start:stop] = new
    return " ".join(tokens)


@pytest.mark.parametrize("count", [2_000, pytest.param(40_000, marks=pytest.mark.thorough)])
def test_both_accept_or_both_refuse_mutated_text(count):
    rng = random.Random(count)
    assert not [*filter(None, (disagreement(mutated(rng)) for _ in range(count)))]


@pytest.mark.parametrize(
    "form",
    [
        *("SELECT {} + 1", "SELECT 1 {}", "SELECT 1 AS {}", "SELECT t.{}", "SELECT {}(a)"),
        *("SELECT {}: 1", "FROM {}", "FROM t {}", "FROM t AS {}", "SELECT f({} := 1)"),
    ],
)
def test_keywords_are_names_where_they_are_in_duckdb(form):
    keywords = duckdb.sql("SELECT keyword_name FROM duckdb_keywords()").fetchall()
    assert not [*filter(None, (disagreement(form.format(word)) for (word,) in keywords))]


INFIXES = [
    *("+", "-", "*", "/", "//", "%", "^", "**", "&", "|", "<<", ">>", "||", "=", "<>", "<", ">="),
    *("AND", "OR", "IS DISTINCT FROM", "BETWEEN 1 AND", "NOT BETWEEN 0 AND", "LIKE"),
]
PREFIXES = ["-", "+", "NOT", *[""] * 10]
SUFFIXES = ["::INT", "::TEXT", "IS NULL", "IS NOT TRUE", "IN (1, 2)", "NOT IN (0)", *[""] * 18]


def chain(rng):
    def operand():
        value = rng.choice(["1", "2", "3", "5", "7", "2e0", "0", "TRUE"])
        return f"{rng.choice(PREFIXES)} {value} {rng.choice(SUFFIXES)}"

    # Further in, DuckDB misplaces these two: it reads `a + b * ~c` as `(a + b) * ~c`.
    first = rng.choice(["~", "@", "", "", ""])
    return " ".join([first, operand(), *(f"{rng.choice(INFIXES)} {operand()}" for _ in range(3))])


@pytest.mark.parametrize("count", [600, pytest.param(12_000, marks=pytest.mark.thorough)])
def test_chains_of_operators_have_equal_values(count):
    rng, ctx, connection = random.Random(count), SessionContext(), oracle.connect({})
    compared = 0
    for sql in (f"SELECT {chain(rng)}" for _ in range(count)):
        assert disagreement(sql) is None
        try:
            expected, found = connection.sql(sql).fetchall(), ctx.sql(sql).to_arrow()
        except (duckdb.Error, DFSchemaError):
            continue
        assert repr(oracle.rows_of(found)) == repr(expected), sql
        compared += 1
    assert compared > count // 8


def test_the_list_of_functions_is_that_of_duckdb():
    known = "FROM duckdb_functions() WHERE function_type IN ('scalar', 'aggregate', 'macro')"
    names = duckdb.sql(f"SELECT DISTINCT function_name {known}").fetchall()
    calls = [f'SELECT "{name}"()' for (name,) in names if re.fullmatch(r"(?!icu_)[a-z]\w*", name)]
    assert "unknown-function" not in {each.code for each in SessionContext().check(";".join(calls))}
