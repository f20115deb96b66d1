"""An operator that needs its rows partitioned and sorted, and adds a column."""

import pyarrow as pa

from dfschema import SessionContext
from dfschema.expr import Computed, SortKey
from dfschema.logical import new_column
from dfschema.physical import CustomExec, DataSourceExec, Operator, ProjectionExec


class RunningTotal(Operator):
    keeps_partitioning = True

    def __init__(self, key, value):
        self.partitioned_by = [key]
        self.sorted_by = self.output_order = [SortKey(key), SortKey(value)]
        self.adds = [new_column(pa.int64(), "total")]

    def execute(self, batches):
        totals = {}
        for batch in batches:
            running = []
            for row in batch.to_pylist():
                totals[row["k"]] = totals.get(row["k"], 0) + row["n"]
                running.append(totals[row["k"]])
            yield batch.append_column("total", pa.array(running, pa.int64()))


class Greatest(Operator):
    single_partition = True

    def __init__(self, column):
        self.sorted_by = [SortKey(column, descending=True)]

    def execute(self, batches):
        for batch in batches:
            yield batch.slice(0, 1)
            return


def keep_greatest(plan):
    if isinstance(plan, DataSourceExec):
        return CustomExec(plan, Greatest(plan.column("n")))
    return plan


def accumulate(plan):
    match plan:
        case ProjectionExec(input, kept, ((column, _),)):
            operator = RunningTotal(input.column("k"), input.column("n"))
            total = Computed(column, operator.adds[0])
            return ProjectionExec(CustomExec(input, operator), kept, (total,))
    return plan


def run(sql, rule):
    ctx = SessionContext(target_partitions=3, min_partition_rows=1)
    ctx.register("t", pa.table({"k": ["a", "b", "a", "b", "a"], "n": [3, 20, 1, 10, 2]}))
    ctx.add_rule(rule, physical=True, once=True)
    assert "CustomExec" in ctx.sql(sql).explain()
    return sorted(tuple(row.values()) for row in ctx.sql(sql).to_arrow().to_pylist())


assert run("SELECT k, n FROM t", keep_greatest) == [("b", 20)]
totals = run("SELECT k, n + n AS total FROM t", accumulate)
assert totals == [("a", 1), ("a", 3), ("a", 6), ("b", 10), ("b", 30)]
