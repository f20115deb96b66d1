"""Runs of plain select items skip sqlglot, and must come out as if they had not."""

import random

import pyarrow as pa
import pytest

from dfschema import DFSchemaError
from dfschema.sql import plain_items
from dfschema.sql.parser import Parser
from tests.support import oracle

NUMBERED = [f"c{i}" for i in range(12)]
TABLES = {
    "t": pa.table(
        {name: [n, n + 1, None] for n, name in enumerate([*NUMBERED, "date", "Ab", "aB", "a, b"])}
        | {"s": ["x", "y", None], "f": [0.5, None, 2.5], "p": [{"q": 1}] * 3}
    ),
    "u": pa.table({"c0": [0, 7], "C1": [1, 2], "z": [5, 6]}),
}
ODD = [
    *(
        "date",
        "Ab",
        "ab",
        '"a, b"',
        '"C3"',
        "s",
        "f",
        "z",
        "nope",
        "p.q",
        "t.c2",
        '"t"."c4"',
        "u.c0",
    ),
    *("x1", "null", "current_date", "c1 + 1", "-c2", "c3 y", "*", "count(*)", "abs(c1)", "max(x1)"),
    *(
        "max(DISTINCT c1)",
        "max (c2)",
        "max(c1) OVER ()",
        "'c1, c2, c3, c4'",
        "/* , c1, c2, c3, */ 1",
    ),
]
FRAMES = [
    *["SELECT {} FROM t"] * 4,
    "SELECT {} FROM t GROUP BY ALL",
    "SELECT {} FROM t GROUP BY ROLLUP (c0, c1, c2, c3, c4) HAVING max(c1) > 0",
    "SELECT DISTINCT {} FROM t ORDER BY max(c1)",
    "SELECT {} FROM t WHERE x1 > 0 ORDER BY x2, 2",
    "SELECT {} FROM t FULL JOIN u USING (c0)",
    "SELECT {} FROM t JOIN u USING (c0) CROSS JOIN u AS w",
    "SELECT count(*) FROM t GROUP BY {}",
    "SELECT coalesce({}) FROM t",
    "SELECT EXISTS (SELECT {} FROM t WHERE c0 < z) FROM u",
    "CREATE OR REPLACE VIEW v AS FROM t SELECT {}; FROM v UNION ALL FROM v",
    "UNPIVOT t ON {}",
    "SELECT * LIKE (SELECT 'c1' FROM (SELECT {} FROM t)) FROM t",
    "SELECT {} FROM t WHERE",
]


def random_query(rng):
    forms = rng.choice([["{}"], ["t.{}"], ["{}", "{} AS x#"], ["MAX({})", "mean( t.{} ) as X#"]])
    items = []
    for number, name in enumerate(rng.sample(NUMBERED, rng.randint(5, 12))):
        if number % 4 == 0:
            form = rng.choice(forms)
        if rng.random() < 0.1:
            name = rng.choice(NUMBERED if rng.random() < 0.3 else ODD)
        items.append((form if rng.random() < 0.95 else "{}").format(name).replace("#", str(number)))
    return rng.choice(FRAMES).format(rng.choice([", ", ",", "\n  , "]).join(items))


def outcome(ctx, sql):
    try:
        query = ctx.sql(sql)
        result = query.to_arrow()
    except DFSchemaError as error:
        return type(error), str(error), ctx.check(sql)
    return query.schema, sorted(map(repr, oracle.rows_of(result))), query.lineage().indirect()


@pytest.mark.parametrize("seed", range(4))
def test_a_run_gives_what_its_items_give(seed, monkeypatch):
    rng, ctx = random.Random(seed), oracle.context(TABLES)
    for sql in (random_query(rng) for _ in range(60)):
        monkeypatch.setattr(plain_items, "SHORTEST_RUN", 1_000)
        expected = outcome(ctx, sql)
        monkeypatch.setattr(plain_items, "SHORTEST_RUN", 2)
        assert outcome(ctx, sql) == expected, sql


@pytest.mark.parametrize("form", ["c{0}", 't."c{0}" AS x{0}', "max(c{0})"])
def test_sqlglot_sees_no_more_of_a_list_than_its_ends(form):
    listed = ", ".join(map(form.format, range(500)))
    (select,) = Parser("duckdb").parse(f"SELECT {listed}, date, {listed} FROM t -- {listed}")
    assert len(select.expressions) == 5


def test_a_run_in_a_string_stays_text():
    listed = ", ".join(NUMBERED * 5)
    result = oracle.context({}).sql(f"SELECT '{listed}' AS x -- {listed}").to_arrow()
    assert result.to_pydict() == {"x": [listed]}
