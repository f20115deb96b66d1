"""Select items that repeat a shape are not parsed, and must come out as if they were."""

import random

import pyarrow as pa
import pytest

from dfschema import DFSchemaError
from dfschema.sql.syntax import _parser, tree
from dfschema.sql.syntax._parser import parse
from tests.support import oracle

NUMBERED = [f"c{i}" for i in range(30)]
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
    forms = rng.choice(
        [
            ["{}"],
            ["t.{}"],
            ["{}", "{} AS x#"],
            ["{} x#", "x#: {}"],
            ["MAX({})", "mean( t.{} ) as X#"],
        ]
    )
    items = []
    for number, name in enumerate(rng.sample(NUMBERED, rng.randint(12, 30))):
        if number % 2 == 0:
            form = rng.choice(forms)
        if rng.random() < 0.04:
            name = rng.choice(NUMBERED if rng.random() < 0.3 else ODD)
        items.append((form if rng.random() < 0.98 else "{}").format(name).replace("#", str(number)))
    return rng.choice(FRAMES), items


def outcome(ctx, sql):
    try:
        query = ctx.sql(sql)
        result = query.to_arrow()
    except DFSchemaError as error:
        return type(error), error.message, [(each.line, each.message) for each in ctx.check(sql)]
    return result.schema, sorted(map(repr, oracle.rows_of(result))), query.lineage().indirect()


def spelled_out(node):
    """Puts the items of each repeat in their places."""
    for select in [each for each in tree.walk(node) if type(each) is tree.Select]:
        items = [each for each in select.items if type(each) is tree.Item]
        repeats = [each for each in select.items if type(each) is tree.Repeat]
        placed = (pair for each in repeats for pair in zip(each.places, each.items(), strict=True))
        for place, item in sorted(placed):
            items.insert(place, item)
        select.items = items
    return node


@pytest.mark.parametrize("seed", range(4))
def test_a_repeat_gives_what_its_items_give(seed, monkeypatch):
    rng, ctx = random.Random(seed), oracle.context(TABLES)
    for frame, items in (random_query(rng) for _ in range(50)):
        sql = frame.format(rng.choice([", ", ",", "\n  , "]).join(items))
        found = outcome(ctx, sql)
        with monkeypatch.context() as patch:
            patch.setattr(_parser, "parse", lambda *args: list(map(spelled_out, parse(*args))))
            assert found == outcome(ctx, sql), sql


def test_each_item_of_a_repeat_is_what_it_would_be_alone():
    forms = [
        "c#",
        "c# x#",
        "c#::double",
        "c#::text",
        "f(c#).g#",
        "t#.c",
        "c# + d# AS 'x#'",
        "[c#, 1]",
    ]
    items = [form.replace("#", str(number)) for number in range(20) for form in forms]
    (query,) = parse(f"SELECT {', '.join(items)}")
    assert len(query.body.items) == 5 + 3 * 20
    for repeat in query.body.items[-5:]:
        for index, item in enumerate(repeat.items()):
            names = [each.parts[-1] for each in tree.walk(item) if type(each) is tree.Column]
            assert names == [slot[index] for slot in repeat.names]
            assert item.alias == (repeat.aliases[index] if repeat.aliases else None)
    alone = [parse(f"SELECT {item}")[0].body.items[0] for item in items]
    assert repr(spelled_out(query).body.items) == repr(alone)


@pytest.mark.parametrize("form", ["c{0}", 't."c{0}" x{0}', "min(c{0}), max(c{0}) AS m{0}"])
def test_a_long_list_has_a_tree_for_each_shape(form):
    listed = ", ".join(map(form.format, range(500)))
    (query,) = parse(f"SELECT {listed}, 1 + 1, {listed} FROM t")
    assert len(query.body.items) == 2 + form.count(",")


def test_a_list_in_a_string_stays_text():
    listed = ", ".join(NUMBERED * 5)
    result = oracle.context({}).sql(f"SELECT '{listed}' AS x -- {listed}").to_arrow()
    assert result.to_pydict() == {"x": [listed]}
