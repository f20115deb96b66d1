"""Selectors, windows and DISTINCT in a built plan, beside the same query in DuckDB."""

import pyarrow as pa
import pytest

from dfschema import PlanError
from dfschema.expr import Computed, SortKey, Template, aggregate_call, call, window_call
from dfschema.logical import Aggregate, Project
from tests.support import oracle

TABLE = pa.table({"k": [1, 1, 2], "x1": [1, 2, 3], "x2": [0.5, None, 2], "x3": [4, 4, 4]})


def doubled(t):
    return t.select(t.columns("^x").map(lambda c: call("*", c, 2), "d_{}"), "k")


def grouped(t):
    means = t.columns(type="integer", exclude="k").map(lambda c: aggregate_call("avg", [c]))
    return t.aggregate("k", means, n=aggregate_call("count", []))


def windowed(t):
    moving = t.columns("^x").map(lambda c: window_call("max", [c], rows=(-1, 0)), "m_{}")
    order = SortKey(t["x1"], descending=True)
    return t.window(moving, partition_by=["k"], order_by=order, r=window_call("rank"))


@pytest.mark.parametrize(
    ("build", "sql"),
    [
        (doubled, r"SELECT COLUMNS('^x.*') * 2 AS 'd_\0', k FROM t"),
        (grouped, "SELECT k, avg(x1) x1, avg(x3) x3, count(*) n FROM t GROUP BY k"),
        (
            windowed,
            r"SELECT *, max(COLUMNS('^x.*')) OVER (w ROWS 1 PRECEDING) AS 'm_\0', rank() OVER w r "
            "FROM t WINDOW w AS (PARTITION BY k ORDER BY x1 DESC)",
        ),
        (lambda t: t.select(t.columns("k|3")).distinct(), "SELECT DISTINCT k, x3 FROM t"),
    ],
)
def test_as_in_duckdb(build, sql):
    ctx = oracle.context({"t": TABLE})
    found = ctx.query(build(ctx.scan("t")).build()).to_arrow()
    expected = oracle.connect({"t": TABLE}).sql(sql).to_arrow_table()
    assert found.column_names == expected.column_names
    oracle.assert_same_rows(found, expected, ordered=False)


@pytest.mark.parametrize("count", [1, 7, 8, 40])
def test_a_rule_sees_an_aggregate_however_many_columns_it_has(count):
    def ban_max(plan):
        if isinstance(plan, Aggregate) and any(e.expr.name == "max" for e in plan.aggregates):
            raise ValueError("no max")
        return plan

    ctx = oracle.context({"t": pa.table({f"c{i}": [1] for i in range(count)})})
    ctx.add_rule(ban_max)
    for items in ", ".join(f"max(c{i})" for i in range(count)), "max(COLUMNS(*))":
        with pytest.raises(PlanError, match="no max"):
            ctx.sql(f"SELECT {items} FROM t").to_arrow()


def test_a_template_in_the_form_of_one_column_is_refused():
    def misbuilt(plan):
        if isinstance(plan, Project) and any(type(each) is Template for each in plan.computed):
            return Project(plan.input, plan.kept, tuple(Computed(*e) for e in plan.computed))
        return plan

    ctx = oracle.context({"t": TABLE})
    ctx.add_rule(misbuilt, once=True)
    with pytest.raises(PlanError, match="needs a Template"):
        ctx.sql("SELECT COLUMNS('x1|x3') + 1 FROM t").to_arrow()
