"""A registered function, called from SQL, a builder and a rule."""

import pyarrow as pa
import pyarrow.compute as pc

from dfschema import SessionContext
from dfschema.expr import Call, Computed
from dfschema.logical import Project

ctx = SessionContext()
ctx.register("t", pa.table({"s": ["Hi", None], "n": pa.array([1, 2], pa.int32())}))
shout = ctx.register_function("shout", pc.utf8_upper, [pa.string()], pa.string())
ctx.register_function("plus", pc.add, [pa.int64(), pa.int64()], pa.int64(), volatile=True)

query = ctx.sql("SELECT SHOUT(s) AS s, plus(n, $step) AS n FROM t", {"step": 10})
assert query.to_arrow().to_pydict() == {"s": ["HI", None], "n": [11, 12]}

t = ctx.scan("t")
assert pa.table(ctx.query(t.select(s=shout(t["s"])).build())).to_pydict() == {"s": ["HI", None]}


def never_lower(plan):
    match plan:
        case Project(input, kept, (Computed(column, Call("lower", (arg,))),)):
            return Project(input, kept, (Computed(column, shout(arg)),))
    return plan


ctx.add_rule(never_lower)
assert ctx.sql("SELECT lower(s) AS s FROM t").to_arrow().to_pydict() == {"s": ["HI", None]}
