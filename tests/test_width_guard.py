"""Planning costs the same whatever the table's width, and running costs a call for each strip."""

import gc
import sys
import threading
import tracemalloc
from copy import copy
from dataclasses import fields, replace

import numpy as np
import pyarrow as pa
import pytest

from dfschema import Column, DFSchema
from dfschema.expr import aggregate_call, call, window_call
from tests.support import oracle, settings, tables

STACKED = ", ".join(f"s{k} AS (SELECT *, c{k} + 1 AS x{k} FROM s{k - 1})" for k in range(1, 11))
QUERIES = [
    "SELECT * FROM t",
    "SELECT c5 FROM t",
    "SELECT q.*, c9 AS again FROM t AS q",
    "SELECT * EXCLUDE (c3) FROM t WHERE c7 > 1 ORDER BY c2 LIMIT 10",
    "SELECT * EXCLUDE (c1) REPLACE (c2 * 2 AS c2) RENAME (c900 AS z) FROM t ORDER BY 500",
    "SELECT * FROM (SELECT * FROM t LIMIT 5) AS q(a, b) WHERE a > b",
    "SELECT * FROM t JOIN u USING (id)",
    "SELECT * FROM t FULL JOIN u USING (id) WHERE c1 > d1 ORDER BY id",
    "SELECT u.*, c2 FROM t LEFT JOIN u ON t.id = u.id + 1 AND c5 < d5",
    "WITH w AS (SELECT * FROM t) SELECT * FROM w AS a JOIN w AS b USING (id)",
    "SELECT c1, max(c2), count(DISTINCT c3) FROM t GROUP BY c1 HAVING sum(c4) > 0",
    "SELECT *, rank() OVER (PARTITION BY c1 ORDER BY c2) AS r FROM t QUALIFY r <= 3",
    "SELECT * FROM t UNION ALL SELECT * FROM t WHERE c1 > 0 ORDER BY c2",
    "SELECT * FROM t, u, t AS z WHERE t.id = u.id AND z.c1 = u.d1 AND (z.c2 = 1 OR d2 > 1 + 1)",
    "SELECT * FROM t WHERE c1 IN (SELECT d1 FROM u) AND EXISTS (SELECT * FROM u WHERE d2 = c2)",
    "SELECT *, (SELECT max(d1) FROM u WHERE d2 < c2), c3 > ALL (SELECT d3 FROM u) FROM t",
    "SELECT c1, grouping(c2), sum(c1) FROM t GROUP BY ROLLUP (c1, c2)",
    "UNPIVOT t ON c5, c9 + 1 ORDER BY value",
    "SELECT * FROM t JOIN u ON c1 = d1 WHERE d2 IN (SELECT c2 FROM t)",
    f"SELECT {', '.join(f'c{i}, max(c{i + 50})' for i in range(1, 30))} FROM t GROUP BY ALL",
    "SELECT (COLUMNS(*) - avg(COLUMNS(*)) OVER ()) * 2 FROM t",
    "SELECT id, round(avg(COLUMNS(*) * 2), 2), count(DISTINCT COLUMNS(*)) FROM t GROUP BY ALL",
    "SELECT id, COLUMNS(*) / greatest(*COLUMNS(*)), list_sum([*COLUMNS(*)]) FROM t",
    "SELECT id, median(COLUMNS(*)) OVER ROW, rank(ORDER BY COLUMNS(*)) OVER ROW FROM t",
    "SELECT id, arg_max(alias(COLUMNS(*)), COLUMNS(*)) OVER ROW FROM t",
    "SELECT id FROM t WHERE count_if(COLUMNS(*) > 0) OVER ROW > 1",
    "SELECT * EXCLUDE (COLUMNS('c1' TO 'c9')) REPLACE (COLUMNS(* EXCLUDE (id)) * 2) FROM t",
    "SELECT COLUMNS(a.*) - COLUMNS(b.*) FROM t AS a JOIN t AS b ON a.c1 = b.c2",
    "SELECT ewm_avg(COLUMNS(*), 0.1) OVER (), fill(COLUMNS(*)) OVER (ORDER BY id) FROM t",
    "SELECT id FROM t WHERE COLUMNS(*) > 0 AND c1 < 9",
    "WITH a AS (SELECT COLUMNS(*) + 1 FROM t) SELECT corr(COLUMNS(*), c5) FROM a WHERE c7 > 1",
    "SELECT c9 FROM (SELECT lag(COLUMNS(*)) OVER (PARTITION BY c1 ORDER BY id) FROM t) ORDER BY c3",
    "SELECT DISTINCT CASE WHEN COLUMNS(*) > (SELECT max(d1) FROM u) THEN 1 END FROM t",
    "SELECT DISTINCT * FROM keyed ORDER BY id, c1",
    "SELECT k.*, sum(d2) FROM keyed k JOIN u ON c1 = d1 LEFT JOIN keyed USING (c2) GROUP BY k.id",
    "SELECT DISTINCT ON (c1) * FROM t ORDER BY c2",
    "SELECT *, unnest([c1, c2]) FROM t, range(c3) WITH ORDINALITY",
    "FROM t LEFT JOIN LATERAL (FROM u WHERE d1 < c1 ORDER BY d2 LIMIT 1) ON true",
    "FROM t, LATERAL (SELECT *, c2 + 1 FROM u WHERE d1 = c1)",
    "FROM t ASOF JOIN u ON c1 = d1 AND c2 > d2",
    "FROM t POSITIONAL JOIN u USING SAMPLE 5 LIMIT 10%",
    "FROM t FULL JOIN u ON c1 IN (SELECT d1 + d2 FROM range(3))",
    "WITH RECURSIVE r AS (FROM t UNION SELECT * REPLACE (c1 + 1 AS c1) FROM r WHERE c1 < 9) FROM r",
    "SELECT * FROM (FROM t UNION ALL BY NAME FROM t) WHERE c1 > 0 LIMIT 3",
    "CREATE OR REPLACE VIEW w AS SELECT * FROM t; SELECT * FROM w WHERE c1 > 0",
    f"WITH s0 AS (SELECT * FROM t), {STACKED} SELECT * FROM s10",
]


@pytest.fixture(scope="module")
def contexts():
    def context(width):
        ctx = oracle.context({"t": tables.wide_schema(width), "u": tables.wide_schema(width, "d")})
        ctx.register("keyed", tables.wide_schema(width), primary_key="id")
        return ctx

    return [context(1_000), context(100_000)]


def lines_run(work):
    count = 0

    def trace(frame, event, argument):
        nonlocal count
        count += event == "line"
        return trace

    # A collection could run some other test's finalizers.
    gc.disable()
    previous = sys.gettrace()
    sys.settrace(trace)
    try:
        work()
    finally:
        sys.settrace(previous)
        gc.enable()
    return count


@pytest.mark.parametrize("sql", QUERIES)
def test_width_costs_no_lines_and_no_text(sql, contexts):
    def plan(ctx):
        query = ctx.sql(sql)
        assert ctx.check(sql) == []
        assert len(query.schema)
        assert query.lineage().direct(0)
        return f"{query.logical_plan()}\n{query.physical_plan()}\n{query!r}"

    narrow_text, wide_text = map(plan, contexts)
    narrow, wide = (lines_run(lambda ctx=ctx: plan(ctx)) for ctx in contexts)
    assert narrow == wide > 0
    assert len(wide_text) < 1.5 * len(narrow_text)


def peak_bytes(work):
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("sql", QUERIES)
def test_width_costs_no_memory(sql, contexts):
    """Compiled code runs no lines, but a list of 100,000 of anything takes 800 kB."""
    for ctx in contexts:
        ctx.sql(sql).physical_plan()
    narrow, wide = (peak_bytes(lambda ctx=ctx: ctx.sql(sql).physical_plan()) for ctx in contexts)
    assert wide < narrow + 50_000


F = "COLUMNS(* EXCLUDE (id, g))"
JOBS = [
    f"SELECT CASE WHEN {F} > 0.5 THEN {F} * 2 ELSE coalesce({F}, id) END FROM t WHERE id % 3 > 0",
    f"SELECT g, round(avg({F} * id), 2), count(DISTINCT {F}), median({F}) FROM t GROUP BY g",
    f"SELECT corr({F}, id) FILTER (WHERE g > 0) FROM t",
    f"SELECT ({F} - avg({F}) OVER ()) / stddev({F}) OVER (PARTITION BY g) FROM t",
    f"SELECT {F} - lag({F}) OVER (ORDER BY id) FROM t ORDER BY g LIMIT 9",
    f"SELECT {F} / greatest(*{F}), list_avg([*{F}]) FROM t WHERE {F} < 2",
    f"SELECT name, sum(value) FROM (UNPIVOT t ON {F}) GROUP BY name",
    f"UNPIVOT t ON {F} * 2 INTO NAME c VALUE v LIMIT 5",
    "SUMMARIZE t",
    f"WITH a AS (SELECT id, {F} + 1 FROM t) FROM a LEFT JOIN a AS b ON a.id = b.id + 1",
    f"SELECT sum({F}) FROM (FROM t UNION ALL FROM t) GROUP BY ROLLUP (g)",
]


def calls_made(work):
    """On every thread."""
    calls = []

    def profile(frame, event, argument):
        if event in ("call", "c_call"):
            calls.append(None)

    threading.setprofile(profile)
    sys.setprofile(profile)
    try:
        work()
    finally:
        sys.setprofile(None)
        threading.setprofile(None)
    return len(calls)


@pytest.mark.parametrize("options", [settings.VARIED[0], settings.VARIED[3]], ids=["one", "tasks"])
@pytest.mark.parametrize("sql", JOBS)
def test_a_job_makes_no_call_for_each_column(sql, options):
    counts = []
    for width in 100, 100, 1_500:
        values = np.random.default_rng(0).random((width, 20))
        columns = {f"c{i}": pa.array(row, mask=row < 0.01) for i, row in enumerate(values)}
        table = pa.table({"id": range(20), "g": [0, 1] * 10, **columns})
        ctx = oracle.context({"t": table}, **options)
        ctx.sql(sql).physical_plan()
        counts.append(calls_made(lambda ctx=ctx: ctx.sql(sql).to_arrow()))
    # Each table is one strip. The first run also imports what it needs.
    assert counts[2] - counts[1] < 1_000


def rebuilt(plan):
    """Reads every definition and makes each operator anew, as a user's rule would."""
    for name in {"computed", "aggregates", "calls"} & {each.name for each in fields(plan)}:
        items = tuple(each._replace(expr=each.expr) for each in getattr(plan, name))
        return replace(plan, **{name: items})
    return plan.map_expressions(copy).with_children(plan.children)


def built(ctx):
    t = ctx.scan("t")
    doubled = t.select("id", t.columns(exclude=["id"]).map(lambda c: call("*", c, 2)))
    running = doubled.columns(type="numeric", exclude="id").map(lambda c: window_call("sum", [c]))
    windowed = doubled.window(running, order_by="id").distinct()
    means = windowed.columns(exclude="id").map(lambda c: aggregate_call("avg", [c]))
    return ctx.query(windowed.aggregate("id", means).build())


def ruled(ctx):
    each = "COLUMNS(* EXCLUDE id)"
    return ctx.sql(f"SELECT id, max({each}) + sum(min({each})) OVER () FROM t GROUP BY id")


@pytest.mark.parametrize("query", [built, ruled])
def test_width_costs_a_rule_and_a_builder_nothing(query):
    def costs(width):
        ctx = oracle.context({"t": tables.wide_schema(width)})
        ctx.add_rule(rebuilt, once=True)
        query(ctx).physical_plan()
        return [cost(lambda: query(ctx).physical_plan()) for cost in (lines_run, peak_bytes)]

    (narrow_lines, narrow_bytes), (wide_lines, wide_bytes) = map(costs, (1_000, 100_000))
    assert narrow_lines == wide_lines and wide_bytes < narrow_bytes + 50_000


def test_width_costs_a_schemas_bulk_operations_nothing():
    a, b = (DFSchema.from_arrow(tables.wide_schema(100_000), name) for name in "ab")

    def derive():
        joined = a.join(b.with_nullable()).rename({Column("b", "c5"): "x"})
        assert joined.select([0] + joined.fields_indices_with_qualified("b")).resolve("x")  # noqa: RUF005

    derive()
    assert peak_bytes(derive) < 50_000
