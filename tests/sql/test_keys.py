"""Keys: where they come from, what loses them, and the work that they save."""

import pickle

import pyarrow as pa
import pytest

from dfschema import DFSchema, PlanError, SessionContext
from dfschema.logical import Aggregate, Join, Sort
from dfschema.tree.walk import post_order
from tests.support import oracle, settings, tables
from tests.support.claims import verify_keys

PEOPLE = pa.table({"id": [1, 2, 3, 4], "mail": ["a", None, None, "d"], "town": list("xxyy")})
TABLES = {"p": PEOPLE, "o": pa.table({"pid": [1, 1, 3, 9, None], "n": [5, 6, 7, 8, 9]})}


def context(**options):
    ctx = oracle.context(TABLES, **options)
    ctx.register("p", PEOPLE, primary_key=["id"], unique=[["mail"]])
    return ctx


def claims(schema):
    return [tuple(map(list, each)) for each in schema.functional_dependencies]


def operators(query, kind):
    return [each for each in post_order(query.optimized_plan()) if type(each) is kind]


def test_dependencies_follow_derived_schemas():
    plain = DFSchema.from_arrow(PEOPLE.schema, "p")
    keyed = plain.with_functional_dependencies([("id", None)])
    other = DFSchema.from_arrow(TABLES["o"].schema, "o")
    assert claims(keyed) == claims(keyed.replace_qualifier("q")) == [([0], [0, 1, 2])]
    assert claims(other.join(keyed)) == claims(other.merge(keyed)) == [([2], [2, 3, 4])]
    assert claims(keyed.select([2, 0, 0])) == [([1], [0, 1, 2])]
    assert claims(keyed.exclude(["mail"])) == claims(keyed[:2]) == [([0], [0, 1])]
    assert keyed[1:] == plain[1:] and keyed.with_functional_dependencies([]) == plain != keyed
    same = plain.with_functional_dependencies([([0], ["town"]), (["id"], [1])])
    assert len({keyed, same, keyed.clone(), pickle.loads(pickle.dumps(keyed))}) == 1
    assert repr(keyed) == repr(plain)[:-1] + "; (p.id) -> *)"


@pytest.mark.parametrize(
    ("pairs", "error"),
    [([("nope", None)], PlanError), ([([3], [0])], IndexError), (["id"], TypeError)],
)
def test_bad_dependencies_are_refused(pairs, error):
    with pytest.raises(error):
        DFSchema.from_arrow(PEOPLE.schema).with_functional_dependencies(pairs)


@pytest.mark.parametrize(
    ("sql", "keys"),
    [
        ("SELECT town, id FROM p", [[1]]),
        ("SELECT mail, town FROM p", []),
        ("SELECT DISTINCT town FROM p", [[0]]),
        ("SELECT sum(n), pid FROM o GROUP BY pid", [[1]]),
        ("SELECT p.* FROM p JOIN o ON id = pid", []),
        ("SELECT p.* FROM o LEFT JOIN p ON id = pid", []),
        ("SELECT a.town, b.id FROM p a JOIN p b USING (id)", [[1]]),
        ("SELECT b.id FROM p a LEFT JOIN p b ON a.id = b.id + 2", []),
        ("SELECT id, unnest([1, 2]) FROM p", []),
        ("UNPIVOT p ON mail, town", []),
        ("FROM p UNION ALL FROM p", []),
        ("SELECT id FROM p GROUP BY ROLLUP (id)", []),
    ],
)
def test_a_result_knows_its_keys(sql, keys):
    query = (ctx := context()).sql(sql)
    assert [each[0] for each in claims(query.schema)] == keys
    verify_keys(query.logical_plan(), ctx)


def test_ddl_declares_keys(tmp_path):
    ddl = "CREATE TABLE t (a INT PRIMARY KEY, b INT UNIQUE, c INT NOT NULL UNIQUE)"
    (tmp_path / "t.sql").write_text(ddl)
    schema = SessionContext().load_project(tmp_path).schema("t")
    assert [each[0] for each in claims(schema)] == [[0], [2]]


@pytest.mark.parametrize("options", settings.VARIED)
@pytest.mark.parametrize(
    ("sql", "group_keys", "joins", "sort_keys"),
    [
        ("SELECT DISTINCT * FROM p", [], 0, []),
        ("SELECT DISTINCT mail FROM p", [1], 0, []),
        ("SELECT n FROM o LEFT JOIN p ON id = pid LEFT JOIN p q ON q.id = p.id + 1", [], 0, []),
        ("SELECT n FROM p RIGHT JOIN o ON id = pid", [], 0, []),
        ("SELECT n FROM o FULL JOIN p ON id = pid", [], 1, []),
        ("SELECT town FROM p LEFT JOIN o ON id = pid", [], 1, []),
        ("SELECT p.*, sum(n) FROM p JOIN o ON id = pid GROUP BY ALL", [1], 1, []),
        ("SELECT DISTINCT p.* FROM o LEFT JOIN p ON id = pid", [1], 1, []),
        ("SELECT town, count(DISTINCT id) FROM p GROUP BY town", [1], 0, []),
        (
            """WITH c AS (SELECT id, count(*) AS m FROM o LEFT JOIN p ON id = pid GROUP BY 1)
            SELECT DISTINCT c.id, c.m FROM p LEFT JOIN c ON p.id = c.m, c AS d""",
            [1, 2],
            3,
            [],
        ),
        ("FROM p ORDER BY town DESC, id, mail", [], 0, [2]),
        ("FROM p JOIN o ON id = pid ORDER BY id, town, n", [], 1, [2]),
    ],
)
def test_keys_save_work(sql, group_keys, joins, sort_keys, options):
    query = context(**options).sql(sql)
    expected = oracle.connect(TABLES).sql(sql).to_arrow_table()
    oracle.assert_same_rows(query.to_arrow(), expected, ordered="ORDER" in sql)
    assert [len(each.keys) for each in operators(query, Aggregate)] == group_keys
    assert len(operators(query, Join)) == joins
    assert [len(each.ordering) for each in operators(query, Sort)] == sort_keys


def test_the_grouped_key_allows_the_columns_that_it_determines():
    sql = "SELECT id, town, sum(n) FROM p JOIN o ON id = pid GROUP BY id ORDER BY id"
    assert oracle.rows_of(context().sql(sql).to_arrow()) == [(1, "x", 11), (3, "y", 7)]
    with pytest.raises(PlanError, match="town"):
        context().sql("SELECT town FROM p GROUP BY mail")


def test_a_key_of_a_wide_table_is_one_run():
    ctx = SessionContext()
    ctx.register("t", tables.wide_schema(100_000), primary_key="id")
    query = ctx.sql("SELECT DISTINCT * FROM t")
    assert not operators(query, Aggregate)
    assert len(query.schema.functional_dependencies[0].dependents.runs()) == 1
