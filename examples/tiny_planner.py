"""A planner of one's own on DFSchema alone: names become positions, and typos become errors."""

import pyarrow as pa

from dfschema import Column, DFSchema, PlanError

ID = pa.field("id", pa.int64(), nullable=False)
CATALOG = {
    "orders": pa.schema([ID, ("customer", pa.int64()), ("total", pa.float64())]),
    "customers": pa.schema([ID, ("name", pa.string())]),
}


def plan(select: list[str], table: str, left_join: str) -> DFSchema:
    """The schema of the result. Neither the join nor a star lists a table's fields."""
    left, right = (DFSchema.from_arrow(CATALOG[name], name) for name in (table, left_join))
    joined = left.join(right.with_nullable())
    result = DFSchema.empty()
    for item in select:
        if item.endswith(".*"):
            positions = joined.fields_indices_with_qualified(item.removesuffix(".*"))
        else:
            positions = [joined.index_of_column(Column.parse(item))]
        result = result.join(joined.select(positions))
    return result


schema = plan(["orders.id", "total", "customers.*"], "orders", "customers")
assert schema.nullable(Column("customers", "id")) and not schema.nullable(Column("orders", "id"))
print(*schema.rename({"total": "amount"}).columns(), sep=", ")

for wrong in ("id", "totl"):
    try:
        plan([wrong], "orders", "customers")
    except PlanError as error:
        print(error)
