"""Rules that take Project, Aggregate and Window apart, and rebuild them, over selector queries."""

from dataclasses import replace

import pyarrow as pa

from dfschema import SessionContext
from dfschema.expr import (
    AggregateCall,
    Computed,
    WindowCall,
    call,
    each_column,
    literal,
)
from dfschema.logical import Aggregate, Project, Window
from dfschema.tree import post_order

WIDTH = range(40)
TABLE = pa.table({"k": ["a", "a", "b"], **{f"c{i}": [i, i + 2, i + 10] for i in WIDTH}})
PROJECT = "SELECT COLUMNS('^c') + 1 FROM t ORDER BY k, t.c0"
AGGREGATE = "SELECT k, count(*) AS n, max(COLUMNS('^c')) FROM t GROUP BY k ORDER BY k"
SPREAD = "SELECT max(COLUMNS('^c')) - min(COLUMNS('^c')) FROM t"
WINDOW = "SELECT max(COLUMNS('^c')) OVER (PARTITION BY k) FROM t ORDER BY k"


def run(sql, rule):
    ctx = SessionContext()
    ctx.register("t", TABLE)
    ctx.add_rule(rule, once=True)
    return ctx.sql(sql).to_arrow().to_pydict()


def by_column(*offsets):
    return {f"c{i}": [i + offset for offset in offsets] for i in WIDTH}


def by_constructor(plan):
    match plan:
        case Project(input, kept, computed):
            return Project(
                input, kept, tuple(Computed(column, expr) for column, expr in each_column(computed))
            )
        case Aggregate(input, keys, aggregates):
            return Aggregate(input, keys, tuple(each_column(aggregates)))
        case Window(input, window, calls):
            return Window(input, window, tuple(each._replace(expr=each.expr) for each in calls))
    return plan


def by_replace(plan):
    if isinstance(plan, Project):
        return replace(plan, computed=tuple(reversed(plan.computed)))
    if isinstance(plan, Aggregate):
        return replace(plan, aggregates=tuple(reversed(plan.aggregates)))
    if isinstance(plan, Window):
        return replace(plan, calls=tuple(reversed(plan.calls)))
    return plan.with_children(list(plan.children))


for rule in (by_constructor, by_replace):
    assert run(PROJECT, rule) == by_column(1, 3, 11)
    assert run(AGGREGATE, rule) == {"k": ["a", "b"], "n": [2, 1], **by_column(2, 10)}
    assert run(SPREAD, rule) == {f"c{i}": [10] for i in WIDTH}
    assert run(WINDOW, rule) == by_column(2, 2, 10)


def add_a_hundred(plan):
    if not isinstance(plan, Project):
        return plan
    computed = [
        Computed(c, call("+", expr, literal(100))) for c, expr in each_column(plan.computed)
    ]
    return Project(plan.input, plan.kept, tuple(computed))


assert run(PROJECT, add_a_hundred) == by_column(101, 103, 111)


def max_to_min(plan):
    """Sees every aggregate, of one column or of many."""

    def swapped(computed):
        return tuple(
            each._replace(expr=replace(each.expr, name="min")) if each.expr.name == "max" else each
            for each in computed
        )

    if isinstance(plan, Window):
        assert all(isinstance(expr, WindowCall) for _, expr in plan.calls)
        return replace(plan, calls=swapped(plan.calls))
    if not isinstance(plan, Aggregate):
        return plan
    assert all(isinstance(each.expr, AggregateCall) for each in plan.aggregates)
    return replace(plan, aggregates=swapped(plan.aggregates))


assert run(AGGREGATE, max_to_min) == {"k": ["a", "b"], "n": [2, 1], **by_column(0, 10)}
assert run(SPREAD, max_to_min) == {f"c{i}": [0] for i in WIDTH}
assert run(WINDOW, max_to_min) == by_column(0, 0, 10)

ctx = SessionContext()
ctx.register("t", TABLE)
(node,) = (p for p in post_order(ctx.sql(AGGREGATE).logical_plan()) if isinstance(p, Aggregate))
assert len(list(each_column(node.aggregates))) == 41
assert len(node.columns) == len(node.schema) == 42
