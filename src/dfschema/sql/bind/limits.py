"""Binds LIMIT, OFFSET and SAMPLE. All but a constant count pick rows by their numbers."""

from dataclasses import replace

from dfschema.errors import PlanError, UnsupportedError
from dfschema.expr import build
from dfschema.expr.aggregate_nodes import Bound, Frame
from dfschema.expr.aggregates import window_call
from dfschema.expr.nodes import ColumnRef, Computed, Expr, Ordering, Random, SortKey
from dfschema.logical.ids import ColumnIds
from dfschema.logical.nodes import Filter, Limit, LogicalPlan, Project, Sort, Window
from dfschema.plan.shapes import WindowKeys
from dfschema.sql.bind.context import Clause, Context
from dfschema.sql.bind.scope import EMPTY_SCOPE, Relation
from dfschema.sql.syntax import tree
from dfschema.text import quoted
from dfschema.types import BIGINT, DOUBLE


def numbered(
    plan: LogicalPlan, ids: ColumnIds, *functions: str, ordering: Ordering = ()
) -> tuple[LogicalPlan, list[ColumnRef]]:
    """With a column for each of these window functions, over all its rows."""
    calls = [window_call(name, [], Frame("rows", Bound(), Bound())) for name in functions]
    columns = [ids.column(BIGINT, name) for name in functions]
    return Window(plan, WindowKeys((), ordering), tuple(map(Computed, columns, calls))), columns


def limited(context: Context, plan: LogicalPlan, node: tree.Limit | None) -> LogicalPlan:
    """`plan` under a LIMIT, FETCH and OFFSET."""
    if node is None:
        return plan
    match node:
        case tree.Limit(tree.Number(digits), None, False, False) if len(digits) < 19:
            if digits.isdecimal():
                return Limit(plan, int(digits))
        case tree.Limit(tree.Number(digits)) if digits == context.statement.origin.rules.no_limit:
            node = replace(node, count=None).at(node)
    clause = context.clause(EMPTY_SCOPE)
    count = _amount(clause, node.count, "LIMIT", node.is_percentage)
    skipped = _amount(clause, node.offset, "OFFSET", False)
    is_share = node.is_percentage and count is not None
    if not (isinstance(count, Expr) or isinstance(skipped, Expr) or node.with_ties or is_share):
        is_limited = count is not None or skipped
        return Limit(plan, count, skipped or 0) if is_limited else plan  # type: ignore[arg-type]

    ordering = plan.ordering if type(plan) is Sort else ()
    if node.with_ties and not ordering:
        raise context.statement.locate(PlanError("WITH TIES needs an ORDER BY"), node)
    functions = "row_number", *["rank"] * node.with_ties, *["count"] * node.is_percentage
    plan, columns = numbered(plan, context.statement.ids, *functions, ordering=ordering)
    first = build.coalesce([build.as_expr(skipped), build.literal(0)])
    wanted = build.as_expr(count)
    if node.is_percentage:
        wanted = build.call("floor", build.call("*", build.call("/", wanted, 100), columns[-1]))
    is_within = build.call("<=", build.call("-", columns[node.with_ties], first), wanted)
    tests = build.call(">", columns[0], first), build.coalesce([is_within, build.literal(True)])
    return Sort(clause.block.applies.filter(plan, build.conjoin(tests)), (SortKey(columns[0]),))


def _amount(
    clause: Clause, node: tree.Expression | None, place: str, is_percentage: bool
) -> Expr | float | None:
    """A number, unless it is known only when the query runs."""
    if node is None:
        return None
    type, fault = BIGINT, f"{place} cannot be negative"
    if is_percentage:
        type, fault = DOUBLE, f"a percentage in {place} must be from 0 to 100"
    most = 100 if is_percentage else 2**63 - 1
    if any(isinstance(each, tree.Query) for each in tree.walk(node)):
        amount = build.cast(clause.plain(clause.bind(node), node, place), type)
        is_wrong = build.disjoin([build.call("<", amount, 0), build.call(">", amount, most)])
        return build.case([(is_wrong, build.call("error", fault))], amount)
    value: float | None = clause.constant(node, place, type).value
    if value is not None and not 0 <= value <= most:
        clause.statement.report(PlanError(fault), node)
    return value


def sampled(context: Context, relation: Relation, node: tree.Sample) -> Relation:
    """A percentage keeps each row by chance, unless the method is `reservoir`."""
    if node.method not in (None, "bernoulli", "reservoir", "system"):
        raise UnsupportedError(f"the sampling method {quoted(node.method)} is not supported")
    clause, ids, plan = context.clause(EMPTY_SCOPE), context.statement.ids, relation.plan
    seed = clause.constant(node.seed, "the seed of SAMPLE", BIGINT).value if node.seed else None
    draw = Random(seed, ids.take(1)[0])
    if node.is_percentage and node.method != "reservoir":
        size = _amount(clause, node.size, "SAMPLE", is_percentage=True)
        plan = Filter(plan, build.call("<", build.call("*", draw, 100), size))
    else:
        key = ids.column(DOUBLE, "random")
        shuffled = Sort(Project(plan, plan.columns, (Computed(key, draw),)), (SortKey(key),))
        plan = limited(context, shuffled, tree.Limit(node.size, None, node.is_percentage).at(node))
    return Relation(plan, relation.scope)
