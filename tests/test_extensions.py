"""Hand-built plans, and users' rules, operators and functions."""

import importlib
import re
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest

from dfschema import (
    Column,
    ExecutionError,
    PlanError,
    SessionContext,
    SourceError,
    UnsupportedError,
)
from dfschema.expr import SortKey, aggregate_call, call, literal
from dfschema.logical import ColumnSet, Filter, Limit, Project, Scan
from dfschema.physical import CustomExec, Operator, WindowExec
from dfschema.sources import Columns, LateColumns, SourceBatch, TableSource
from dfschema.tree import post_order
from tests.support import oracle, settings, tables
from tests.support.claims import verified_rows

TABLES = tables.standard()
DUCKDB = oracle.connect(TABLES)


@pytest.fixture
def ctx():
    return oracle.context(TABLES, target_partitions=3, min_partition_rows=1)


def assert_rows(found, sql, ordered=False):
    oracle.assert_same_rows(found, DUCKDB.sql(sql).to_arrow_table(), ordered=ordered)


@pytest.mark.parametrize("options", settings.VARIED)
def test_a_hand_built_plan_optimizes_and_runs(options):
    ctx = oracle.context(TABLES, **options)
    t, v = ctx.scan("t").union_all(ctx.scan("u")).alias("w"), ctx.scan("v")
    joined = t.join(v, call("=", t["i"], v["k"]), "left").with_columns(
        next=call("+", t["id"], literal(1))
    )
    grouped = joined.filter(t["b"]).aggregate(
        Column("v", "k"), top=aggregate_call("max", [joined["next"]])
    )
    query = ctx.query(
        grouped.sort(SortKey(grouped["top"], True), "k").limit(3).select("top", "k").build()
    )
    sql = """SELECT max(w.id + 1) AS top, v.k FROM (FROM t UNION ALL FROM u) w
             LEFT JOIN v ON w.i = v.k WHERE b GROUP BY v.k ORDER BY 1 DESC, 2 LIMIT 3"""
    assert_rows(query.to_arrow(), sql, ordered=True)
    assert query.schema.names == ["top", "k"]
    assert [len(p.columns) for p in post_order(query.optimized_plan()) if type(p) is Scan] == [
        3,
        3,
        1,
    ]
    assert all(len(p.schema) == len(p.columns) for p in post_order(query.physical_plan()))


@pytest.mark.parametrize(
    ("build", "fault"),
    [
        (lambda t, v: t.filter(call(">", v["y"], literal(0))), "lacks"),
        (lambda t, v: t.join(t), "same columns on both sides"),
        (lambda t, v: t.select(n=aggregate_call("count", [])), "cannot compute"),
        (lambda t, v: t.aggregate(n=t["k"]), "cannot compute"),
        (lambda t, v: t.union_all(v), "same types"),
        (lambda t, v: t.filter(True), "expected an expression"),
        (lambda t, v: t.limit(-1), "negative"),
    ],
)
def test_the_builder_refuses(ctx, build, fault):
    with pytest.raises(PlanError, match=fault):
        build(ctx.scan("t"), ctx.scan("v"))


@pytest.mark.parametrize(
    ("rewrite", "fault"),
    [
        (lambda scan: Limit(scan, 5), "never converges"),
        (lambda scan: None, "returned NoneType"),
        (lambda scan: Project(scan, ColumnSet()), 'lacks column "id"'),
        (lambda scan: Filter(scan, scan.column("k")), "not BOOLEAN"),
        (lambda scan: 1 / 0, "ZeroDivisionError"),
    ],
)
def test_a_faulty_rule_is_named(ctx, rewrite, fault):
    def culprit(plan):
        return rewrite(plan) if type(plan) is Scan else plan

    ctx.add_rule(culprit)
    with pytest.raises(PlanError, match=f'rule "culprit" .*{fault}'):
        ctx.sql("FROM t").to_arrow()


def test_verbose_explain_shows_only_the_rules_that_changed_the_plan(ctx):
    ctx.add_rule(lambda plan: plan)
    steps = re.findall(
        "-- after (.*)", ctx.sql("SELECT id FROM t ORDER BY k + (1 + 1)").explain(verbose=True)
    )
    assert steps == [
        "binding",
        "simplify",
        "prune_columns",
        "choose_operators",
        "ensure_requirements",
    ]


class Watcher(Operator):
    """Passes its rows on, and states that it does."""

    keeps_partitioning = True

    def __init__(self, key, order):
        self.partitioned_by, self.sorted_by, self.output_order = [key], order, order

    def execute(self, batches):
        return batches


def test_an_operator_is_served_and_never_crossed(ctx):
    def watch(plan):
        if type(plan) is WindowExec and len(plan.window.order_by) == 1:
            return CustomExec(plan, Watcher(plan.column("k"), plan.requirements()[0].ordering))
        return plan

    sql = """SELECT id, rank() OVER (PARTITION BY k ORDER BY b),
                        rank() OVER (PARTITION BY k ORDER BY b, i) FROM t"""
    assert ctx.sql(sql).explain().count("SortExec") == 1
    ctx.add_rule(watch, physical=True, once=True)
    plan = ctx.sql(sql).physical_plan()
    assert [str(plan).count(name) for name in ("Watcher", "SortExec", "RepartitionExec")] == [
        1,
        2,
        1,
    ]
    assert_rows(verified_rows(plan), sql)


def test_an_operator_that_breaks_its_word_is_named(ctx):
    class Swapper(Operator):
        def execute(self, batches):
            return (batch.select([1, 0]) for batch in batches)

    with pytest.raises(ExecutionError, match="operator Swapper failed"):
        ctx.execute(CustomExec(ctx.sql("SELECT id, k FROM t").physical_plan().input, Swapper()))


def test_a_wrapped_query_keeps_its_names_and_order(ctx):
    bound = ctx.sql("SELECT y AS z, vid FROM v ORDER BY vid").logical_plan()
    found = ctx.query(Limit(bound, 2)).to_arrow()
    assert found.column_names == ["z", "vid"]
    assert_rows(found, "SELECT y, vid FROM v ORDER BY vid LIMIT 2", ordered=True)


def test_a_registered_function_serves_a_hand_built_plan(ctx):
    negated, v = (
        ctx.register_function("negated", pc.negate, [pa.int64()], pa.int64()),
        ctx.scan("v"),
    )
    plan = v.filter(call(">", v["k"], 2)).select(v["vid"], n=negated(v["k"])).build()
    assert_rows(ctx.query(plan).to_arrow(), "SELECT vid, -k FROM v WHERE k > 2")


def test_functions(ctx):
    ctx.register_function(
        "Hypot2", lambda a, b: pc.add(pc.power(a, 2), b), [pa.float64()] * 2, pa.float64()
    )
    assert_rows(
        ctx.sql("SELECT hypot2(i, 1), HYPOT2(2, k) FROM t").to_arrow(),
        "SELECT i * i + 1e0, 4e0 + k FROM t",
    )
    assert [fault.code for fault in ctx.check("SELECT hypot2(d, 1), hypot2(1) FROM t")] == [
        "type"
    ] * 2
    assert ctx.check("SELECT hypot3(1, 2)")[0].suggestions[0] == "hypot2"

    ctx.register_function(
        "numbered", lambda a: range(len(a)), [pa.int64()], pa.int64(), volatile=True
    )
    assert ctx.sql("SELECT count(DISTINCT numbered(0)) > 1 FROM t").to_arrow()[0][0].as_py()
    ctx.register_function("short", lambda a: a[1:], [pa.int64()], pa.int64())
    with pytest.raises(ExecutionError, match=r'"short" failed: .* values for'):
        ctx.sql("SELECT short(k) FROM t").to_arrow()


@pytest.mark.parametrize("package", ["", ".expr", ".logical", ".physical", ".sources", ".tree"])
def test_every_public_name_is_in_the_manual(package):
    manual = "".join(
        p.read_text(encoding="utf-8") for p in (Path(__file__).parents[1] / "docs").glob("*.md")
    )
    names = importlib.import_module(f"dfschema{package}").__all__
    assert [name for name in names if not re.search(rf"\b{name}\b", manual)] == []


class Products(TableSource):
    """Column `c` of row `r` is `r * c`."""

    schema = pa.schema([(f"c{i}", pa.int64()) for i in range(100)])
    num_rows = 1_000

    def __init__(self, form, type=pa.int64()):  # noqa: B008
        self.form, self.type, self.cells = form, type, 0

    def block(self, positions, rows):
        self.cells += len(positions) * len(rows)
        values = pa.array(np.outer(positions, rows).ravel(), self.type)
        return Columns.of_block(values, len(positions))

    def scan(self, request):
        source, positions = self, np.array(request.columns)

        class Late(LateColumns):
            length = 1_000

            def read(self, places, rows):
                return source.block(positions[list(places)], range(1_000) if rows is None else rows)

        if self.form == "mixed":
            first = pa.record_batch({f"c{positions[0]}": np.arange(1_000) * positions[0]})
            positions = positions[1:]
            yield SourceBatch(first, range(1, len(request.columns)), Late())
        else:
            yield Late() if self.form == "late" else self.block(positions, range(1_000))


@pytest.mark.parametrize(
    ("form", "most_cells"), [("block", 10**5), ("late", 1500), ("mixed", 1500)]
)
def test_a_source_gives_blocks_and_late_columns(form, most_cells):
    ctx = SessionContext()
    ctx.register("t", source := Products(form))
    found = ctx.sql("FROM t ORDER BY c1 DESC LIMIT 2").to_numpy()
    assert np.array_equal(found, np.outer([999, 998], range(100))) and source.cells <= most_cells


@pytest.mark.parametrize("form", ["block", "late"])
def test_blocks_of_another_type_are_refused(form):
    ctx = SessionContext()
    ctx.register("t", Products(form, pa.float64()))
    with pytest.raises(SourceError, match="another type"):
        ctx.sql("FROM t").to_arrow()


@pytest.mark.parametrize("dialect", ["duckdb", "postgres"])
@pytest.mark.parametrize("name", ["abs", "sum", "coalesce", "is_null", "greatest", "row_number"])
def test_a_registered_function_shadows_a_built_in_one(name, dialect):
    ctx = SessionContext(dialect=dialect)
    ctx.register("t", {"n": [1, None]})
    ctx.register_function(name, lambda n: pc.equal(n, 1), [pa.int64()], pa.bool_())
    query = ctx.sql(f"SELECT {name}(n), NOT {name}(n) AS x FROM t")
    shown = name if dialect == "postgres" else f"{name}(n)"
    assert query.to_arrow().to_pydict() == {shown: [True, None], "x": [False, None]}
    with pytest.raises(UnsupportedError):
        query.to_sql()


@pytest.mark.parametrize("dialect", ["duckdb", "postgres", "spark", "mysql"])
def test_only_calls_that_the_user_wrote_are_shadowed(dialect):
    ctx = SessionContext(dialect=dialect)
    ctx.register("t", {"k": ["ab"], "n": [1]})
    ctx.register_function("substr", lambda k, n: n, [pa.string(), pa.int64()], pa.int64())
    ctx.register_function("if", lambda c, a, b: b, [pa.bool_(), *[pa.int64()] * 2], pa.int64())
    assert ctx.sql("SELECT substr(k, n), if(n = 1, n, 7) FROM t").to_numpy().tolist() == [[1, 7]]
    if dialect == "duckdb":
        for name in "count", "date_part":
            ctx.register_function(name, lambda k: k, [pa.string()], pa.string())
        assert ctx.sql("SELECT EXTRACT(year FROM DATE '2001-02-03')").to_numpy().item() == 2001
        assert ctx.sql("PIVOT t ON k").to_numpy().tolist() == [[1, 1]]
