"""Binds a join of two relations."""

from dfschema._runs import ColumnList, ColumnSet
from dfschema.errors import PlanError, UnsupportedError
from dfschema.expr import build
from dfschema.expr.nodes import TRUE, Computed, Expr
from dfschema.expr.templates import written_out
from dfschema.logical.nodes import Join, LogicalPlan, Project
from dfschema.plan.shapes import JoinKind, Side
from dfschema.schema import views
from dfschema.sql.bind.context import Context
from dfschema.sql.bind.scope import Relation, Scope
from dfschema.sql.bind.statement import Statement
from dfschema.sql.syntax import tree


def cross_join(left: Relation, right: Relation) -> Relation:
    return Relation(Join(left.plan, right.plan, JoinKind.INNER), left.scope.beside(right.scope))


def bind_join(context: Context, node: tree.Join, left: Relation, right: Relation) -> Relation:
    if node.method not in (None, "CROSS", "NATURAL"):
        written = "JOIN BY" if node.method == "BY" else f"{node.method} JOIN"
        raise UnsupportedError(f"{written} is not supported")
    statement, kind = context.statement, JoinKind(node.kind.lower())
    shared = _shared_columns(node, left.scope, right.scope, statement)
    condition: Expr = TRUE
    if node.on is not None:
        clause = context.clause(left.scope.beside(right.scope))
        condition = clause.plain(written_out(clause.predicate(node.on)), node.on, "ON")
        applies = clause.block.applies
        if applies.reads_any(condition):
            if kind is not JoinKind.INNER:
                raise UnsupportedError("a subquery in ON is supported only in an inner join")
            return Relation(applies.filter(cross_join(left, right).plan, condition), clause.scope)
    elif shared:
        pairs = ((left.scope.ref(one), right.scope.ref(other)) for one, other in shared)
        condition = build.conjoin(build.call("=", *pair) for pair in pairs)
    plan = Join(left.plan, right.plan, kind, condition)
    if not kind.shows(Side.RIGHT):
        return Relation(plan, left.scope)
    one = left.scope.padded() if kind.pads(Side.LEFT) else left.scope
    other = right.scope.padded() if kind.pads(Side.RIGHT) else right.scope
    return _merge_shared(statement, plan, one, other, shared)


def _shared_columns(
    node: tree.Join, left: Scope, right: Scope, statement: Statement
) -> list[tuple[int, int]]:
    """The positions, on each side, of the columns that USING names or that NATURAL finds."""
    pairs = {}
    if node.method == "NATURAL":
        names = (views.name_at(left.schema, position) for position in left.star())
        pairs = {left.resolve(name): right.resolve(name) for name in names if right.matches(name)}
        if not pairs and not (left.unknown or right.unknown):
            raise PlanError("the sides of a NATURAL JOIN have no column in common")
    for column in node.using:
        try:
            (name,) = column.parts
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
