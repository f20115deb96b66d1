"""Plans built without SQL."""

import pyarrow as pa

from dfschema import Column, SessionContext
from dfschema.expr import SortKey, aggregate_call, call, case, cast, coalesce, in_list, literal
from dfschema.logical import Limit

ctx = SessionContext(target_partitions=2, min_partition_rows=1)
ctx.register("orders", pa.table({"id": [1, 1, 2, 3], "total": [10, 30, 5, 7]}))
ctx.register("people", pa.table({"id": [1, 2], "name": ["Ada", "Grace"]}))


def run(builder):
    return ctx.query(builder.build()).to_arrow().to_pydict()


orders, people = ctx.scan("orders").alias("o"), ctx.scan("people").alias("p")
joined = orders.join(people, call("=", orders["id"], people["id"]), kind="left")
assert joined[Column("p", "id")].id == people["id"].id
named = joined.select("total", who=coalesce([joined["name"], literal("nobody")]))
totals = named.aggregate(
    "who",
    spent=aggregate_call("sum", [named["total"]]),
    large=aggregate_call(
        "count", [named["total"]], distinct=True, where=call(">", named["total"], 6)
    ),
)
assert list(totals.schema.names) == ["who", "spent", "large"]
assert run(totals.sort(SortKey(totals["spent"], descending=True)).limit(2)) == {
    "who": ["Ada", "nobody"],
    "spent": [40, 7],
    "large": [2, 1],
}

t = ctx.scan("orders")
labelled = t.filter(in_list(t["id"], [literal(2), literal(3)])).with_columns(
    label=case([(call(">", t["total"], 5), cast(t["total"], pa.string()))], literal("small"))
)
assert run(labelled.sort("id")) == {"id": [2, 3], "total": [5, 7], "label": ["small", "7"]}

ids = ctx.scan("orders").select("id").union_all(ctx.scan("people").select("id"))
assert run(ids.sort("id").limit(3, offset=2)) == {"id": [1, 2, 2]}

bound = ctx.sql("SELECT total AS amount FROM orders ORDER BY total").logical_plan()
assert ctx.query(Limit(bound, 1)).to_arrow().to_pydict() == {"amount": [5]}
