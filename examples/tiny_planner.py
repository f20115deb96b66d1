"""A planner of one's own on DFSchema alone: names become positions, and typos become errors."""

import pyarrow as pa

from dfschema import Column, DFSchema, PlanError

CATALOG = {
    "orders": pa.schema({"id": pa.int64(), "customer": pa.int64(), "total": pa.float64()}),
    "customers": pa.schema({"id": pa.int64(), "name": pa.string()}),
}


def plan(select: list[str], tables: list[str]) -> tuple[list[int], DFSchema]:
    """The positions to keep of the joined tables, and the schema of the result."""
    joined = DFSchema.empty()
    for table in tables:
        joined = joined.join(DFSchema.from_arrow(CATALOG[table], table))
    positions = [joined.index_of_column(Column.parse(name)) for name in select]
    return positions, joined.select(positions)


positions, schema = plan(["name", "orders.id", "total"], ["orders", "customers"])
assert positions == [4, 0, 2]
print(*schema.columns(), sep=", ")

for wrong in ("id", "totl"):
    try:
        plan([wrong], ["orders", "customers"])
    except PlanError as error:
        print(error)
