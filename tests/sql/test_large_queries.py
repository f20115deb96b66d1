"""Long queries plan and run, with no recursion and in work that grows about linearly."""

import pyarrow as pa
import pytest

from tests.support import oracle
from tests.test_width_guard import lines_run


def stacked(n):
    steps = ", ".join(
        f"s{i + 1} AS (SELECT *, a + {i} AS x{i} FROM s{i} WHERE a > -{i})" for i in range(n)
    )
    return f"WITH s0 AS (FROM t), {steps} SELECT sum(x{n - 1}) FROM s{n}"


def joined(n):
    links = " AND ".join(f"t{i}.a = t{i + 1}.a" for i in range(n - 1))
    return f"SELECT count(*) FROM {', '.join(f't AS t{i}' for i in range(n))} WHERE {links}"


def where(predicate):
    return f"SELECT count(*) FROM t WHERE {predicate}"


# The text for a size, a size, and the answer over the numbers 1 to 4.
SHAPES = {
    "or": (lambda n: where(" OR ".join(f"a + {i} = {2 * i}" for i in range(3, n))), 5000, 2),
    "sum": (lambda n: f"SELECT max({' + '.join(['a'] * n)}) FROM t", 5000, 20_000),
    "in": (lambda n: where(f"a IN ({', '.join(map(str, range(2, n)))})"), 100_000, 3),
    "union": (lambda n: f"SELECT count(*) FROM ({' UNION ALL '.join(['FROM t'] * n)})", 1000, 4000),
    "ctes": (stacked, 200, 10 + 4 * 199),
    "join": (joined, 60, 4),
}


@pytest.fixture(scope="module")
def ctx():
    return oracle.context({"t": pa.table({"a": [1, 2, 3, 4]})})


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.thorough
def test_it_runs(shape, ctx):
    text, size, answer = SHAPES[shape]
    query = ctx.sql(text(size))
    assert oracle.rows_of(query.to_arrow()) == [(answer,)]
    assert max(map(len, query.explain().splitlines())) < 2000


@pytest.mark.parametrize("shape", SHAPES)
def test_twice_the_size_is_about_twice_the_planning(shape, ctx):
    text, size, _ = SHAPES[shape]
    size = min(size, 1000)
    half, whole = (
        lines_run(lambda n=n: ctx.sql(text(n)).physical_plan()) for n in (size // 2, size)
    )
    assert whole < 2.7 * half


def test_estimates_of_many_cross_joins_stay_finite():
    ctx = oracle.context({"t": pa.table({"a": range(100)})}, target_partitions=2)
    sql = f"SELECT count(*) FROM {', '.join(f't AS t{i}' for i in range(170))}"
    assert ctx.sql(sql).explain().count("CrossJoinExec") == 169
