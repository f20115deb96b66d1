"""A rule that lets every query see only one tenant's rows, however it reaches the table."""

import sqlite3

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


orders = pa.table({"tenant": ["north", "south", "north"], "total": [1, 20, 300]})
ctx = SessionContext()
ctx.register("orders", orders)
# It would filter its own result again and again, so it gets a single pass.
ctx.add_rule(only_own_rows, once=True)

query = ctx.sql("SELECT count(*) AS n, (SELECT sum(total) FROM orders) AS total FROM orders")
assert query.to_arrow().to_pylist() == [{"n": 2, "total": 301}]
print(query.optimized_plan())

# The rule applies wherever the data is: here, in SQLite.
database = sqlite3.connect(":memory:")
database.execute("CREATE TABLE orders (tenant TEXT, total INTEGER)")
database.executemany("INSERT INTO orders VALUES (:tenant, :total)", orders.to_pylist())
print(sql := query.to_sql("sqlite"))
assert database.execute(sql).fetchall() == [(2, 301)]
