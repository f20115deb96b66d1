"""Where names depart from DuckDB, and what errors about them cost."""

import pyarrow as pa
import pytest

from dfschema import AmbiguousReferenceError, FieldNotFoundError, PlanError, SessionContext
from tests.support import oracle, tables


def run(sql, params=None, **columns):
    return oracle.context({"t": pa.table(columns)}).sql(sql, params).to_arrow().to_pydict()


def test_exact_spelling_wins_among_names_that_differ_by_case():
    assert run("SELECT PH, t.ph FROM t", ph=[7], PH=[70]) == {"PH": [70], "ph": [7]}
    assert run("SELECT * EXCLUDE (PH) FROM t", ph=[7], PH=[70]) == {"ph": [7]}
    for sql in ("SELECT Ph FROM t", "SELECT * EXCLUDE (Ph) FROM t"):
        with pytest.raises(AmbiguousReferenceError):
            run(sql, ph=[7], PH=[70], other=[1])


def test_only_ascii_case_is_ignored():
    assert run("SELECT øL FROM t", øl=[1]) == {"øl": [1]}
    with pytest.raises(FieldNotFoundError):
        run("SELECT Øl FROM t", øl=[1])


def test_a_dot_in_a_name_is_part_of_it():
    sql = 'SELECT t.a AS plain, "t.a" FROM t ORDER BY ".a"'
    found = run(sql, **{"a": [1, 2], "t.a": [3, 4], ".a": [6, 5]})
    assert found == {"plain": [2, 1], "t.a": [4, 3]}


def test_a_star_gives_both_columns_of_one_name():
    ctx = oracle.context({"t": pa.Table.from_arrays([pa.array([1]), pa.array([2])], ["a", "a"])})
    found = ctx.sql("SELECT * FROM (SELECT * FROM t)").to_arrow()
    assert (found.column_names, oracle.rows_of(found)) == (["a", "a"], [(1, 2)])


def test_a_typo_among_many_columns_gives_a_short_error():
    ctx = oracle.context({"t": tables.wide_schema(100_000)})
    with pytest.raises(FieldNotFoundError) as raised:
        ctx.sql("SELECT id,\n  cc98765 FROM t")
    error = raised.value
    assert (error.line, error.column, error.suggestions[0]) == (2, 3, "c98765")
    assert len(str(error).encode()) < 1000


def test_a_name_cannot_break_a_plan_line():
    ctx = oracle.context({"t": pa.table({"a\n\x1b[2Jb": [1]})})
    plan = ctx.sql('SELECT * FROM t WHERE "a\n\x1b[2Jb" > 0').explain()
    assert len(plan.splitlines()) == 3
    assert "\x1b" not in plan


def test_parameters():
    assert run("SELECT a FROM t WHERE a > $n LIMIT $k", {"n": 1, "k": 1}, a=[1, 2, 3]) == {"a": [2]}
    assert run("SELECT $2 AS p, $1 AS q", ["'; --", None]) == {"p": [None], "q": ["'; --"]}
    sql = "SELECT a + ? AS a FROM t WHERE a > ? LIMIT ?"
    assert run(sql, (10, 1, 1), a=[1, 2, 3]) == {"a": [12]}
    assert run("SELECT coalesce($p,$q) AS n, $$x$$ AS s", {"p": None, "q": 2}) == {
        "n": [2],
        "s": ["x"],
    }
    with pytest.raises(PlanError, match="dict or a list"):
        run("SELECT $1", "x")


def test_a_dialect_may_change_only_the_syntax():
    ctx = oracle.context({"t": pa.table({"a b": [None, 7]})}, dialect="mysql", semantics="dfschema")
    found = ctx.sql("SELECT `a b` / 2 FROM t ORDER BY 1").to_arrow()
    assert oracle.rows_of(found) == [(3.5,), (None,)]
    with pytest.raises(PlanError, match="dialect"):
        SessionContext(dialect="klingon")
