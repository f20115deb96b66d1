"""The conformance runner accepts every answer that a query allows, and no other."""

import duckdb
import pytest

from tests.conformance.reference import Reference, WrongAnswerError

TABLE = "(VALUES (1, 'a'), (2, 'b'), (2, 'c'), (2, 'd'), (3, 'e')) t(place, name)"


def accepts(script, rows):
    try:
        Reference(duckdb.connect(), script).check(rows)
    except WrongAnswerError:
        return False
    return True


@pytest.mark.parametrize(
    ("clauses", "right", "wrong"),
    [
        ("", "abcde edcba", "abcd abcdd abcdx"),
        ("LIMIT 2", "ab ea", "aa ax a"),
        ("ORDER BY place", "abcde adbce", "bacde abced abbde"),
        ("ORDER BY -place LIMIT 3; -- a comment", "ebc edb", "eba bec ebb"),
        ("ORDER BY place LIMIT 3 OFFSET 2", "cde dbe", "bcd ace cce"),
        ("ORDER BY place, name DESC LIMIT 2", "ad", "ab"),
        ("ORDER BY ALL LIMIT 2", "ab", "ba ac"),
    ],
)
def test_only_ties_are_left_open(clauses, right, wrong):
    for names in f"{right} {wrong}".split():
        accepted = accepts(f"SELECT name FROM {TABLE} {clauses}", [(name,) for name in names])
        assert accepted == (names in right.split()), names


def test_floats_may_differ_in_their_last_digits():
    sql = "SELECT 1e-12, 'nan'::DOUBLE"
    assert accepts(sql, [(1.0000000001e-12, float("nan"))])
    assert not accepts(sql, [(1.00000001e-12, float("nan"))])
    assert not accepts(sql, [(1e-12, None)])


def test_the_last_select_of_a_script_is_its_answer():
    script = f"CREATE VIEW v AS FROM {TABLE}; SELECT name FROM v ORDER BY place; DROP VIEW v;"
    assert accepts(script, [(name,) for name in "adcbe"])
    assert not accepts(script, [(name,) for name in "edcba"])
