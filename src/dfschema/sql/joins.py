"""Binds a join of two relations."""

from typing import TYPE_CHECKING

from sqlglot import exp

from dfschema._runs import ColumnList, ColumnSet
from dfschema.errors import PlanError, UnsupportedError
from dfschema.expr import build
from dfschema.expr.nodes import TRUE, Computed, Expr
from dfschema.logical.nodes import Join, LogicalPlan, Project
from dfschema.logical.shapes import JoinKind, Side
from dfschema.schema import views
from dfschema.sql.expressions import ExpressionBinder
from dfschema.sql.scope import Relation, Scope
from dfschema.sql.statement import Statement
from dfschema.sql.syntax import allow_only, identifier

if TYPE_CHECKING:
    from dfschema.sql.binder import QueryBinder

_JOIN_PARTS = ("on", "using", "side", "kind", "method")


def is_comma(node: exp.Expr) -> bool:
    return not any(map(node.args.get, _JOIN_PARTS))


def cross_join(left: Relation, right: Relation) -> Relation:
    return Relation(Join(left.plan, right.plan, JoinKind.INNER), left.scope.beside(right.scope))


def bind_join(queries: "QueryBinder", node: exp.Expr, left: Relation, right: Relation) -> Relation:
    statement = queries.statement
    allow_only(node, ("this", "pivots", *_JOIN_PARTS))
    kind = _kind(node)
    shared = _shared_columns(node, left.scope, right.scope, statement)
    condition: Expr = TRUE
    if on := node.args.get("on"):
        binder = ExpressionBinder(queries, left.scope.beside(right.scope))
        condition = binder.plain_predicate(on, "ON")
        if binder.subqueries.reads_any(condition):
            if kind is not JoinKind.INNER:
                raise UnsupportedError("a subquery in ON is supported only in an inner join")
            return Relation(
                binder.subqueries.filter(cross_join(left, right).plan, condition), binder.scope
            )
    elif shared:
        pairs = ((left.scope.ref(one), right.scope.ref(other)) for one, other in shared)
        condition = build.conjoin(build.call("=", *pair) for pair in pairs)
    plan = Join(left.plan, right.plan, kind, condition)
    if not kind.shows(Side.RIGHT):
        return Relation(plan, left.scope)
    one = left.scope.padded() if kind.pads(Side.LEFT) else left.scope
    other = right.scope.padded() if kind.pads(Side.RIGHT) else right.scope
    return _merge_shared(statement, plan, one, other, shared)


def _kind(node: exp.Expr) -> JoinKind:
    side, kind, method = (node.text(key).upper() for key in ("side", "kind", "method"))
    has_condition = bool(node.args.get("on") or node.args.get("using"))
    if method not in ("", "NATURAL") or kind not in ("", "INNER", "OUTER", "CROSS", "SEMI", "ANTI"):
        raise UnsupportedError(f"{method or kind} JOIN is not supported")
    if has_condition == (kind == "CROSS" or bool(method)):
        written = " ".join(filter(None, (method, side, kind, "JOIN")))
        raise PlanError(f"{written} {'takes no' if has_condition else 'needs'} ON or USING")
    if kind in ("SEMI", "ANTI"):
        if side not in ("", "LEFT"):
            raise UnsupportedError(f"{side} {kind} JOIN is not supported")
        return JoinKind(kind.lower())
    if (kind == "OUTER" and not side) or (kind in ("INNER", "CROSS") and side):
        raise PlanError(f"{side} {kind} JOIN is no kind of join".lstrip())
    return JoinKind(side.lower() or "inner")


def _shared_columns(
    node: exp.Expr, left: Scope, right: Scope, statement: Statement
) -> list[tuple[int, int]]:
    """The positions, on each side, of the columns that USING names or that NATURAL finds."""
    pairs = {}
    if node.text("method"):
        names = (views.name_at(left.schema, position) for position in left.star())
        pairs = {left.resolve(name): right.resolve(name) for name in names if right.matches(name)}
        if not pairs and not (left.unknown or right.unknown):
            raise PlanError("the sides of a NATURAL JOIN have no column in common")
    for column in node.args.get("using") or ():
        try:
            name = identifier(column)
            pairs[left.resolve(name)] = right.resolve(name)
        except PlanError as error:
            statement.report(error, column)
    return list(pairs.items())


def _merge_shared(
    statement: Statement, join: Join, left: Scope, right: Scope, shared: list[tuple[int, int]]
) -> Relation:
    """A shared column is shown once, in the place of the left one. Qualified names reach both."""
    scope = left.beside(right)
    scope.hidden |= ColumnSet([right.ids[other] for _, other in shared])
    if not shared or not join.kind.pads(Side.LEFT):
        return Relation(join, scope)

    merged: list[Computed] = []
    runs, done = [], 0
    for one, other in sorted(shared):
        value: Expr = right.ref(other)
        if join.kind is JoinKind.FULL:
            value = build.coalesce([left.ref(one), value])
        place = len(scope.ids) + len(merged)
        merged.append(Computed(statement.ids.column(value.type, left.ref(one).name), value))
        runs += [(done, one), (place, place + 1)]
        done = one
    runs.append((done, len(scope.ids)))
    hidden = scope.hidden | ColumnSet([left.ids[one] for one, _ in shared])
    scope = scope.beside(Scope.of([column for column, _ in merged])).select(
        ColumnList.from_runs(runs)
    )
    plan: LogicalPlan = Project(join, join.columns, tuple(merged))
    return Relation(plan, Scope(scope.schema, scope.ids, hidden, scope.unknown))
