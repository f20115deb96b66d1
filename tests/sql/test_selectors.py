"""What DuckDB cannot judge by the same text: selecting by type, and wide tables."""

import random

import duckdb
import numpy as np
import pyarrow as pa
import pytest

from dfschema import Column, PlanError, SessionContext
from tests.support import oracle, settings, tables


@pytest.fixture(scope="module")
def ctx():
    return oracle.context(tables.standard())


@pytest.mark.parametrize(
    ("arguments", "names"),
    [
        ("type := 'numeric'", ["id", "k", "i", "f", "x", "m"]),
        ("type := 'Integer'", ["id", "k", "i"]),
        ("type := 'int4'", ["i"]),
        ("type => 'decimal(9, 2)'", ["m"]),
        ("type := ['temporal', 'varchar', 'date']", ["s", "d", "ts"]),
        ("* EXCLUDE (id), type := 'bigint'", ["k"]),
        ("'^[fs]', type := 'float'", ["f"]),
        ("* LIKE 'i%', type := 'int'", ["i"]),
    ],
)
def test_columns_by_type(arguments, names, ctx):
    for item in f"COLUMNS({arguments})", f"max(COLUMNS({arguments}))":
        assert ctx.sql(f"SELECT {item} FROM t").schema.names == names


def wide_table():
    """Runs of columns of one type, some with NULLs and some without, and then types in turn."""
    rng = random.Random(5)
    types = [pa.float64()] * 40 + [pa.int32()] * 40 + [pa.float32(), pa.uint8(), pa.int64()] * 35
    columns = {"g": [rng.choice([1, 2, 3, None]) for _ in range(30)]}
    for number, type in enumerate(types):
        pool = [0, 1, 2, 50, *([None] if number >= 40 and number % 3 == 0 else [])]
        columns[f"c{number}"] = pa.array([rng.choice(pool) for _ in range(30)], type)
    table = pa.table(columns)
    return pa.Table.from_batches(table.to_batches(max_chunksize=8))


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT avg(COLUMNS(*)) FROM w",
        "SELECT count(COLUMNS(*)), max(COLUMNS('c')) FROM w WHERE g > 5",
        "SELECT g, sum(COLUMNS('c')), count(*), min(COLUMNS('1')) FROM w GROUP BY ALL",
        "SELECT g, median(COLUMNS('c1')), var_pop(COLUMNS('c2')) FROM w WHERE c0 > 0 GROUP BY g",
        "SELECT g, max(COLUMNS('^(g|c1.)$')) FROM w GROUP BY ROLLUP (g)",
        "SELECT c7, c150 FROM (SELECT sum(COLUMNS(*)) FROM w GROUP BY g)",
        r"""SELECT g, sum(COLUMNS('c9')) AS "s\0" FROM w GROUP BY g HAVING sc9 > 9 ORDER BY sc91""",
        "SELECT name, max(value) FROM (UNPIVOT w ON COLUMNS('c')) GROUP BY name",
        "SELECT * EXCLUDE (c3) FROM w WHERE c7 > 0 ORDER BY ALL LIMIT 9",
    ],
)
def test_wide_rows_equal_duckdb(sql):
    data = {"w": wide_table()}
    expected = oracle.connect(data).sql(sql).to_arrow_table()
    for options in settings.VARIED:
        found = oracle.context(data, **options).sql(sql).to_arrow()
        found.validate(full=True)
        oracle.assert_same_rows(found, expected, ordered=False)


def test_an_aggregate_of_all_columns_is_one_line_and_reads_only_what_is_used():
    ctx = oracle.context({"t": tables.wide_schema(5_000)})
    assert len(ctx.sql("SELECT avg(COLUMNS(*)) FROM t").explain()) < 600
    query = ctx.sql("SELECT c7 FROM (SELECT avg(COLUMNS(*)) FROM t)")
    assert "DataSourceExec t [c7#7]" in query.explain()
    assert query.lineage().direct("c7") == {Column("t", "c7")}


def test_the_lineage_of_an_unpivoted_value(ctx):
    lineage = ctx.sql("UNPIVOT v ON k, y").lineage()
    assert lineage.direct("value") == {Column("v", "k"), Column("v", "y")}
    assert lineage.direct("name") == set()


def test_a_check_reports_a_selector_once(ctx):
    for item in "avg(COLUMNS(*))", "-COLUMNS(*)", "COLUMNS(*) + nope":
        assert len(ctx.check(f"SELECT d FROM (SELECT {item} FROM t)")) == 1
    assert [each.code for each in ctx.check("UNPIVOT nope ON COLUMNS('a')")] == ["unknown-table"]


@pytest.mark.parametrize("kind", [list, tuple, np.array, pa.array])
def test_names_as_a_parameter_keep_the_tables_order(kind, ctx):
    for sql, params in ("$n", {"n": kind(["x", "K", "x"])}), ("?", [kind(["x", "k"])]):
        assert ctx.sql(f"SELECT max(COLUMNS({sql})) FROM t", params).schema.names == ["k", "x"]
    assert ctx.check("SELECT COLUMNS($n), COLUMNS($n) + 1 FROM t") == []


@pytest.mark.parametrize(
    ("names", "message"),
    [([], "no column"), (["k", "nope"], "nope"), (["k", None], "strings"), ([1], "strings")],
)
def test_a_wrong_list_of_names(names, message, ctx):
    with pytest.raises(PlanError, match=message):
        ctx.sql("SELECT COLUMNS($n) FROM t", {"n": names})


STRUCTS = pa.table({"a": [1, 2, 3], "s": [{"x": 1, "Y": 2.5, "z": "k"}, None, {"x": None, "Y": 1}]})


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT s.*, a, * FROM t",
        "SELECT s.* EXCLUDE (y) REPLACE (a + 1 AS x) RENAME (z AS w) FROM t",
        "SELECT s.* LIKE 'x%' FROM t",
        "SELECT COLUMNS(s.* EXCLUDE (s.z)) + 1 FROM t",
        r'SELECT max(COLUMNS(s.*)) AS "max_\0" FROM t',
        "SELECT coalesce(*COLUMNS(s.* EXCLUDE (z))) AS c FROM t",
        "SELECT (SELECT s.* EXCLUDE (y, z)) AS c FROM t WHERE a = 1",
        "SELECT s.* FROM t AS s",
    ],
)
def test_the_star_of_a_struct(sql):
    ctx, duck = SessionContext(), duckdb.connect()
    ctx.register("t", STRUCTS)
    duck.register("t", STRUCTS)
    ours, theirs = ctx.sql(sql).to_arrow(), duck.sql(sql).to_arrow_table()
    assert ours.column_names == theirs.column_names
    assert [c.to_pylist() for c in ours.columns] == [c.to_pylist() for c in theirs.columns]


@pytest.mark.parametrize(("item", "message"), [("a.*", "struct"), ("s.* EXCLUDE (a)", '"s.a"')])
def test_a_wrong_star_of_a_struct(item, message):
    ctx = SessionContext()
    ctx.register("t", STRUCTS)
    with pytest.raises(PlanError, match=message):
        ctx.sql(f"SELECT {item} FROM t")
