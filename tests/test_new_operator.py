"""An operator takes four definitions, and no pass has to learn of it.

`Repeat` gives each row several times. A rule stands in for the binder, and reads OFFSET n as it.
"""

from dataclasses import replace

import duckdb
import numpy as np
import pyarrow as pa
import pytest

from dfschema import Column, PlanError, SessionContext
from dfschema.execution.operators import EXECUTORS
from dfschema.logical import Filter, Limit, LogicalPlan, Scan, Sort
from dfschema.logical import nodes as logical
from dfschema.logical.nodes.base import Dependencies, InputOrder
from dfschema.optimizer.estimates import Estimates
from dfschema.physical import PhysicalPlan
from dfschema.physical.planner import LOWERINGS
from dfschema.tree import post_order
from dfschema.tree.node import node


# 1. The logical operator.
@node("input")
class Repeat(LogicalPlan):
    input: LogicalPlan
    times: int

    def __post_init__(self):
        self._derive(self.input.columns, self.input)

    def argument_faults(self):
        if self.times > 100:
            yield "repeats too often"

    def estimate_rows(self, estimator):
        return estimator.rows(self.input) * self.times

    def lineage(self, needed):
        return Dependencies(needed)

    def pruned(self, needed):
        return self

    def filterable_columns(self):
        return self.columns

    def input_order(self):
        return InputOrder.KEPT

    def per_outer_value(self, copies):
        return self


# 2. The physical operator, and its lowering.
@node("input")
class RepeatExec(PhysicalPlan):
    input: PhysicalPlan
    times: int

    def __post_init__(self):
        given = self.input.properties
        self._derive(self.input.columns, given._replace(rows=given.rows * self.times), self.input)


def lower_repeat(plan, inputs, planner):
    return RepeatExec(inputs[0], plan.times)


# 3. The executor.
def repeat(plan, partition):
    for batch in partition.read(plan.input):
        yield from batch.take(np.repeat(np.arange(batch.length), plan.times)).split()


# 4. The binder's part.
def bind_repeat(plan):
    is_offset = type(plan) is Limit and plan.count is None
    return Repeat(plan.input, plan.offset) if is_offset else plan


TABLE = pa.table({"a": range(20), "b": [n % 3 for n in range(20)], "c": list("xy" * 10)})
CORRELATED = (
    "SELECT a, (SELECT sum(v) FROM (SELECT u.a AS v FROM t u {} WHERE u.a < t.b {})) FROM t"
)


@pytest.fixture(autouse=True)
def listed(monkeypatch):
    monkeypatch.setitem(LOWERINGS, Repeat, lower_repeat)
    monkeypatch.setitem(EXECUTORS, RepeatExec, repeat)


def session(**options):
    ctx = SessionContext(**options)
    ctx.register("t", TABLE)
    ctx.add_rule(bind_repeat)
    return ctx


def first(plan, kind):
    return next((each for each in post_order(plan) if type(each) is kind), None)


@pytest.mark.parametrize("partitions", [1, 4])
@pytest.mark.parametrize(
    "sql",
    [
        "SELECT b, count(*) FROM (SELECT a, b FROM t {} {}) WHERE a > 4 GROUP BY b",
        "SELECT a FROM (SELECT a FROM t {} ORDER BY b {}) ORDER BY a LIMIT 5",
        "SELECT x.a, t.c FROM (SELECT a FROM t {} {}) x JOIN t ON x.a = t.b",
        CORRELATED,
    ],
)
def test_its_rows_are_those_of_a_cross_join(sql, partitions):
    oracle = duckdb.connect()
    oracle.register("t", TABLE)
    expected = oracle.sql(sql.format(", range(3)", "")).fetchall()
    result = session(target_partitions=partitions).sql(sql.format("", "OFFSET 3")).to_arrow()
    assert sorted(zip(*result.to_pydict().values(), strict=True)) == sorted(expected)


def test_the_passes_act_on_its_answers():
    query = session().sql("SELECT sum(a) FROM (FROM t ORDER BY c OFFSET 3) WHERE b = 1")
    plan = first(query.optimized_plan(), Repeat)
    assert first(plan, Filter) is not None
    assert first(plan, Sort) is None
    assert first(plan, Scan).schema.names == ["a", "b"]
    assert Estimates().rows(plan) == 3 * Estimates().rows(plan.input)


def test_lineage_and_validation_ask_it():
    ctx = session()
    plan = Repeat(ctx.scan("t").select("b").build(), 2)
    assert ctx.query(plan).lineage().direct("b") == {Column("t", "b")}
    with pytest.raises(PlanError, match="Repeat repeats too often"):
        ctx.query(replace(plan, times=101))


ASKERS = {
    "estimate_rows": Estimates().rows,
    "lineage": lambda plan: session().query(plan).lineage().indirect(),
    "pruned": "SELECT a FROM (FROM t OFFSET 2)",
    "filterable_columns": "FROM (FROM t OFFSET 2) WHERE a > 1",
    "input_order": "FROM (FROM t ORDER BY b OFFSET 2) ORDER BY a",
    "per_outer_value": CORRELATED.format("", "OFFSET 2"),
}


@pytest.mark.parametrize(("question", "asker"), ASKERS.items(), ids=list(ASKERS))
def test_a_pass_never_guesses(question, asker, monkeypatch):
    monkeypatch.delattr(Repeat, question)
    ctx = session()
    ask = asker if callable(asker) else lambda _: ctx.sql(asker).to_arrow()
    with pytest.raises(PlanError, match=f"operator Repeat does not define {question}"):
        ask(Repeat(ctx.scan("t").build(), 2))


@pytest.mark.parametrize(
    ("table", "kind", "message"),
    [(LOWERINGS, Repeat, "Repeat has no physical form"), (EXECUTORS, RepeatExec, "no executor")],
)
def test_a_missing_entry_is_named(table, kind, message, monkeypatch):
    monkeypatch.delitem(table, kind)
    with pytest.raises(PlanError, match=message):
        session().sql("FROM t OFFSET 2").to_arrow()


@pytest.mark.parametrize("question", [each for each in ASKERS if each != "per_outer_value"])
def test_every_built_in_operator_answers(question):
    operators = [*LOWERINGS, logical.Apply]
    unanswered = getattr(LogicalPlan, question)
    assert [each for each in operators if getattr(each, question) is unanswered] == []
