"""The physical rules, applied by hand to plans that were changed by hand."""

import pyarrow as pa

from dfschema import PlanError, SessionContext
from dfschema.expr import SortKey
from dfschema.physical import (
    AggregateExec,
    AggregateMode,
    CoalescePartitionsExec,
    DataSourceExec,
    GlobalLimitExec,
    OrderByExec,
    SortExec,
    check_plan,
    ensure_requirements,
    push_down_local_sort,
)
from dfschema.tree import post_order

ctx = SessionContext(target_partitions=4, min_partition_rows=1, push_down_local_sort=False)
ctx.register("t", pa.table({"a": [1, 2, 1, 2], "b": [4, 3, 2, 1], "c": [5, 6, 7, 8]}))


def find(plan, kind):
    return [each for each in post_order(plan) if isinstance(each, kind)]


grouped = ctx.sql("SELECT a, sum(b) AS b FROM t GROUP BY a ORDER BY a").physical_plan()
modes = [each.mode for each in find(grouped, AggregateExec)]
assert modes == [AggregateMode.PARTIAL, AggregateMode.FINAL]
assert ensure_requirements(grouped, ctx.config) == grouped
assert ctx.execute(grouped).to_pydict() == {"a": [1, 2], "b": [6, 4]}

(scan,) = find(ctx.sql("SELECT b FROM t").physical_plan(), DataSourceExec)
least = GlobalLimitExec(OrderByExec(scan, (SortKey(scan.column("b")),)), 2)
try:
    check_plan(least)
except PlanError:
    least = ensure_requirements(least, ctx.config)
else:
    raise AssertionError("a plan that lacks its sort passed the check")
check_plan(least)
assert ctx.execute(least).to_pydict() == {"b": [1, 2]}

three = ensure_requirements(CoalescePartitionsExec(scan, fetch=3), ctx.config)
assert ctx.execute(three).num_rows == 3

stacked = ctx.sql(
    """SELECT rank() OVER (PARTITION BY a ORDER BY b) AS x,
              rank() OVER (PARTITION BY a ORDER BY b, c) AS y FROM t"""
).physical_plan()
pushed = push_down_local_sort(stacked, SessionContext(target_partitions=4).config)
assert len(find(pushed, SortExec)) == 1
assert sorted(ctx.execute(pushed)["y"].to_pylist()) == [1, 1, 2, 2]
