"""A rule that lets every query see only one tenant's rows, however it reaches the table."""

import pyarrow as pa

from dfschema import SessionContext
from dfschema.expr import call, literal
from dfschema.logical import Filter, LogicalPlan, Scan

TENANT = "north"


def only_own_rows(plan: LogicalPlan) -> LogicalPlan:
    match plan:
        case Scan(table) if table.name == "orders":
            return Filter(plan, call("=", plan.column("tenant"), literal(TENANT)))
    return plan


ctx = SessionContext()
ctx.register("orders", pa.table({"tenant": ["north", "south", "north"], "total": [1, 20, 300]}))
# It would filter its own result again and again, so it gets a single pass.
ctx.add_rule(only_own_rows, once=True)

query = ctx.sql("SELECT count(*) AS n, (SELECT sum(total) FROM orders) AS total FROM orders")
assert query.to_arrow().to_pylist() == [{"n": 2, "total": 301}]
print(query.optimized_plan())
