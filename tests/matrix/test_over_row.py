"""OVER ROW gives what DuckDB does for the same function over the unpivoted table."""

import pytest

from dfschema import PlanError, UnsupportedError
from dfschema.functions.aggregate.registry import AGGREGATES
from tests.support import oracle

F = "COLUMNS('^f')"
CELLS = " UNION ALL ".join(
    f"SELECT id, {i} AS place, 'f{i}' AS label, f{i}::DOUBLE AS v FROM t" for i in range(24)
)
ORDERED = ("first", "last", "any_value", "list", "string_agg", "arg_", "mode")
CALLS = [
    *(
        f"{name}({{v}})"
        for name in """sum avg min max count median mad product fsum favg stddev var_pop sem
        skewness kurtosis entropy first last any_value list histogram string_agg""".split()  # noqa: SIM905
    ),
    "count_if({v} > 2)",
    "bool_and({v} > -4)",
    "bool_or({v} > 7)",
    "bit_xor({v}::INTEGER)",
    "count(DISTINCT {v})",
    "quantile_cont({v}, 0.25)",
    "quantile_disc({v}, [0.1, 0.9])",
    "max({v}, 3)",
    "corr({v}, {v} * {v})",
    "regr_slope({v} + id, abs({v}))",
    "arg_max({label}, {v})",
    "arg_min({label}, {v})",
    "sum({v}) FILTER (WHERE {v} > id % 4)",
    "count(*) FILTER (WHERE {v} IS NULL)",
    "list({label} ORDER BY {v} DESC, {label}) FILTER (WHERE {v} > 5)",
    "string_agg({label}, '|' ORDER BY {label})",
]


def in_order(call):
    needs_order = call.startswith(ORDERED) and "ORDER" not in call
    return f"{call[:-1]} ORDER BY place)" if needs_order else call


@pytest.mark.parametrize("call", CALLS)
def test_an_aggregate(ctx, duckdb, call):
    ours = call.format(v=F, label=f"alias({F})")
    theirs = in_order(call).format(v="v", label="label")
    expected = duckdb.sql(f"SELECT {theirs} FROM ({CELLS}) GROUP BY id ORDER BY id")
    found = ctx.sql(f"SELECT {ours} OVER ROW FROM t ORDER BY id").to_arrow()
    oracle.assert_same_rows(found, expected.to_arrow_table(), ordered=True)


@pytest.mark.parametrize(
    "call",
    [
        "rank(ORDER BY {v})",
        "dense_rank(ORDER BY {v} DESC)",
        "percent_rank(ORDER BY {v} NULLS FIRST)",
        "cume_dist(ORDER BY {v})",
        "row_number(ORDER BY {v}, {label})",
        "ntile(4 ORDER BY {v}, {label})",
        "lag({v}, 2)",
        "fill({v})",
    ],
)
def test_a_window_function_gives_a_value_for_each_column(ctx, duckdb, call):
    inside, _, keys = call[:-1].format(v="v", label="label").partition("ORDER BY")
    window = f"{inside}) OVER (PARTITION BY id ORDER BY {keys or 'place'})"
    cells = f"SELECT id, place, {window} AS r FROM ({CELLS})"
    lists = duckdb.sql(f"SELECT list(r ORDER BY place) FROM ({cells}) GROUP BY id ORDER BY id")
    expected = [tuple(each) for (each,) in lists.fetchall()]
    query = ctx.sql(f"SELECT {call.format(v=F, label=f'alias({F})')} OVER ROW FROM t ORDER BY id")
    oracle.assert_same_rows(query.to_arrow(), expected, ordered=True)
    some = query.sql("SELECT f20, f1, f4 FROM self").to_arrow()
    oracle.assert_same_rows(some, [(e[20], e[1], e[4]) for e in expected], ordered=True)


def test_every_aggregate_of_one_number_is_its_list_form(ctx):
    names = [e for e in AGGREGATES if e.isidentifier() and not AGGREGATES[e].setting]
    values = ", ".join(f"f{i}::DOUBLE" for i in range(24))
    taken = 0
    for name in names:
        if not ctx.check(f"SELECT {name}(f0) FROM t"):
            query = f"SELECT {name}({F}) OVER ROW, list_aggregate([{values}], '{name}') FROM t"
            rows = oracle.rows_of(ctx.sql(query).to_arrow())
            oracle.assert_same_rows([e[:1] for e in rows], [e[1:] for e in rows], ordered=True)
            taken += 1
    assert taken > 30


@pytest.mark.parametrize(
    ("sql", "plain"),
    [
        (
            f"SELECT id FROM t WHERE count_if({F} > 3) OVER ROW >= 9",
            f"SELECT id FROM ({CELLS}) GROUP BY id HAVING count_if(v > 3) >= 9",
        ),
        (
            f"SELECT max({F}) OVER ROW, count(*) FROM t GROUP BY ALL",
            f"SELECT m, count(*) FROM (SELECT max(v) m FROM ({CELLS}) GROUP BY id) GROUP BY m",
        ),
        (
            f"SELECT median(avg({F})) OVER ROW FROM t",
            f"SELECT median(a) FROM (SELECT avg(v) a FROM ({CELLS}) GROUP BY place)",
        ),
        (
            f"SELECT sum(COLUMNS('^f[01]$') - median({F}) OVER ROW) FROM t",
            f"SELECT sum(f0 - m), sum(f1 - m) FROM t JOIN (SELECT id, median(v) m FROM ({CELLS}) "
            "GROUP BY id) USING (id)",
        ),
        (
            f"SELECT list_transform([1, 2], lambda z: sum({F} * z) OVER ROW) FROM t",
            f"SELECT [sum(v), sum(v * 2)] FROM ({CELLS}) GROUP BY id",
        ),
        (
            f"SELECT list_transform([7], lambda z: greatest(*{F}, z)) FROM t",
            f"SELECT [greatest(max(v), 7)] FROM ({CELLS}) GROUP BY id",
        ),
        (
            f"SELECT geomean({F} + 5) OVER ROW, wavg({F}, abs({F})) OVER ROW FROM t",
            f"SELECT geomean(v + 5), wavg(v, abs(v)) FROM ({CELLS}) GROUP BY id",
        ),
        ("SELECT sum(f1) OVER row FROM t WINDOW row AS ()", "SELECT sum(f1) OVER () FROM t"),
    ],
)
def test_in_other_clauses(ctx, duckdb, sql, plain):
    expected = duckdb.sql(plain).to_arrow_table()
    oracle.assert_same_rows(ctx.sql(sql).to_arrow(), expected, ordered=False)
    written = duckdb.sql(ctx.sql(sql).to_sql()).to_arrow_table()
    oracle.assert_same_rows(written, expected, ordered=False)


def test_a_filter_guards_the_argument(ctx, duckdb):
    found = ctx.sql(f"SELECT max(9 // {F}::INTEGER) FILTER ({F} <> 0) OVER ROW FROM t").to_arrow()
    plain = f"SELECT max(9 // nullif(v, 0)::INTEGER) FROM ({CELLS}) GROUP BY id ORDER BY id"
    assert oracle.rows_of(found) == duckdb.sql(plain).fetchall()


def test_each_column_draws_its_own_random_number(ctx):
    query = ctx.sql(f"SELECT count(DISTINCT coalesce({F} * 0, 0) + random()) OVER ROW FROM t")
    assert set(query.to_numpy().ravel()) == {24}


@pytest.mark.parametrize(
    ("item", "message"),
    [
        ("sum(f1) OVER ROW", "needs a COLUMNS"),
        ("sum(COLUMNS(*)) OVER ROW", 'for column "name"'),
        (f"abs({F}) OVER ROW", "neither an aggregate nor"),
        (f"quantile_cont({F}, {F}) OVER ROW", "must be a constant"),
    ],
)
def test_errors(ctx, item, message):
    with pytest.raises(PlanError, match=message):
        ctx.sql(f"SELECT {item} FROM t")
    assert len(ctx.check(f"SELECT {item} FROM t")) == 1


def test_check_lineage_and_sql(ctx):
    sql = "SELECT rank(ORDER BY COLUMNS('^f[12]$')) OVER ROW FROM t"
    assert not ctx.check(sql)
    assert {each.name for each in ctx.sql(sql).lineage().direct("f1")} == {"f1", "f2"}
    with pytest.raises(UnsupportedError, match="rank OVER ROW"):
        ctx.sql(sql).to_sql()


@pytest.mark.parametrize(
    "item",
    [
        "list_position(list_sort({row}), {v})",
        "list_contains(CASE WHEN id > 2 THEN {row} END, {v} + 1)",
        "CASE WHEN {v} <> 0 THEN {row}[(8 / {v})::INTEGER * 2] END",
    ],
)
def test_each_column_looks_into_the_list_of_its_row(ctx, duckdb, item):
    row = f"[{', '.join(f'f{i}' for i in range(24))}]"
    plain = ", ".join(item.format(row=row, v=f"f{i}") for i in range(24))
    found = ctx.sql(f"SELECT {item.format(row=f'[*{F}]', v=F)} FROM t").to_arrow()
    oracle.assert_same_rows(found, duckdb.sql(f"SELECT {plain} FROM t").fetchall(), ordered=True)
