"""Rules that match expressions and aggregates, and rebuild them."""

from dataclasses import replace

import pyarrow as pa

from dfschema import SessionContext
from dfschema.expr import (
    AggregateCall,
    And,
    Call,
    Case,
    Cast,
    Coalesce,
    ColumnRef,
    Computed,
    InList,
    Literal,
    Or,
    call,
    conjoin,
    disjoin,
    literal,
)
from dfschema.logical import Aggregate, Filter, Limit, Project, Scan, Sort
from dfschema.tree import transform


def run(sql, rule, once=True):
    ctx = SessionContext()
    ctx.register("t", pa.table({"n": [1, 2, 2, 5, None], "s": ["1", "x", "3", "4", "5"]}))
    ctx.add_rule(rule, once=once)
    return [tuple(row.values()) for row in ctx.sql(sql).to_arrow().to_pylist()]


def rewrite(expr):
    match expr:
        case Call(">", (ColumnRef(_, _, "n") as column, Literal(value, _))):
            return call(">=", column, value)
        case And(args):
            return disjoin(args)
        case Or(args):
            return conjoin(args)
        case Cast(_, type) if type == pa.int32():
            return replace(expr, null_on_error=True)
        case InList(arg, values):
            return InList(arg, (*values, 5))
        case Coalesce(args):
            return Coalesce(tuple(reversed(args)))
        case Case((condition, then, otherwise)):
            return expr.with_children([condition, otherwise, then])
    return expr


def rewrite_expressions(plan):
    match plan:
        case Filter(input, predicate):
            return Filter(input, transform(predicate, rewrite))
        case Project(computed=computed):
            rewritten = (Computed(column, transform(expr, rewrite)) for column, expr in computed)
            return replace(plan, computed=tuple(rewritten))
    return plan


for sql, expected in {
    "SELECT count(*) FROM t WHERE n > 2": [(3,)],
    "SELECT s FROM t WHERE n = 1 AND s = '4' ORDER BY s": [("1",), ("4",)],
    "SELECT s FROM t WHERE n = 2 OR s = 'x'": [("x",)],
    "SELECT s FROM t WHERE n IN (1, 7, 9) ORDER BY s": [("1",), ("4",)],
    "SELECT s::INTEGER FROM t WHERE s = 'x'": [(None,)],
    "SELECT coalesce(s, 'none') FROM t WHERE n = 1": [("none",)],
    "SELECT CASE WHEN n = 1 THEN 'yes' ELSE 'no' END FROM t WHERE n = 1": [("no",)],
}.items():
    assert run(sql, rewrite_expressions) == expected, sql


def rewrite_aggregates(plan):
    def rewritten(expr):
        match expr:
            case AggregateCall("sum", (arg,), type, distinct, False):
                return AggregateCall("sum", (arg, call("<", arg, literal(5))), type, distinct, True)
            case AggregateCall(name="max", filtered=True):
                return AggregateCall(
                    name="max", operands=expr.args, type=expr.type, distinct=False, filtered=False
                )
            case AggregateCall("count", (_,), distinct=False):
                return replace(expr, distinct=True)
        return expr

    if not isinstance(plan, Aggregate):
        return plan
    return replace(plan, aggregates=tuple(Computed(c, rewritten(e)) for c, e in plan.aggregates))


sql = "SELECT sum(n), max(n) FILTER (WHERE n < 2), count(n), count(*) FROM t"
assert run(sql, rewrite_aggregates) == [(5, 5, 3, 5)]


def reverse_and_restrict(plan):
    match plan:
        case Scan(table) if table.name == "t":
            return Filter(plan, call("<", plan.column("n"), literal(5)))
        case Sort(input, ordering):
            return Sort(input, tuple(key._replace(descending=True) for key in ordering))
    return plan


def at_most_two(plan):
    match plan:
        case Limit(input, count, offset) if count is None or count > 2:
            return Limit(input, 2, offset)
    return plan


assert run("SELECT n FROM t ORDER BY n", reverse_and_restrict) == [(2,), (2,), (1,)]
assert run("SELECT n FROM t ORDER BY n LIMIT 9", at_most_two, once=False) == [(1,), (2,)]
