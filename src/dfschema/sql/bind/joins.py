"""Binds a join of two relations."""

from dfschema._runs import ColumnList, ColumnSet
from dfschema.errors import PlanError, UnsupportedError
from dfschema.expr import build
from dfschema.expr.nodes import TRUE, ColumnRef, Computed, Expr, SortKey
from dfschema.expr.rewrite import compared, conjuncts
from dfschema.expr.templates import written_out
from dfschema.logical.ids import ColumnIds
from dfschema.logical.nodes import (
    Aggregate,
    AsofJoin,
    Join,
    Lateral,
    Limit,
    LogicalPlan,
    Project,
    Sort,
)
from dfschema.plan.shapes import JoinKind, Side
from dfschema.schema import views
from dfschema.sql.bind.context import Clause, Context, Shared
from dfschema.sql.bind.limits import numbered
from dfschema.sql.bind.scope import Relation, Scope
from dfschema.sql.bind.statement import Statement
from dfschema.sql.syntax import tree


def cross_join(left: Relation, right: Relation, is_lateral: bool = False) -> Relation:
    plan = (Lateral if is_lateral else Join)(left.plan, right.plan, JoinKind.INNER, TRUE)
    return Relation(plan, left.scope.beside(right.scope))


def bind_join(
    context: Context, node: tree.Join, left: Relation, right: Relation, is_lateral: bool
) -> Relation:
    if node.method in ("BY", "NEAREST") or (is_lateral and node.method in ("ASOF", "POSITIONAL")):
        written = (
            "JOIN BY" if node.method == "BY" else f"{node.method} JOIN{' LATERAL' * is_lateral}"
        )
        raise UnsupportedError(f"{written} is not supported")
    statement, kind = context.statement, JoinKind(node.kind.lower())
    if node.method == "POSITIONAL":
        return _by_position(statement.ids, left, right)
    if is_lateral and kind.pads(Side.LEFT):
        raise PlanError(f"the right side of a {node.kind} JOIN cannot read the left side")
    shared = _shared_columns(node, left.scope, right.scope, statement)
    condition: Expr = TRUE
    if node.on is not None:
        clause = context.clause(left.scope.beside(right.scope))
        condition = clause.plain(written_out(clause.predicate(node.on)), node.on, "ON")
        applies = clause.block.applies
        if applies.reads_any(condition):
            if node.method == "ASOF" or (is_lateral and kind is not JoinKind.INNER):
                raise UnsupportedError("a subquery is not supported in the ON of this join")
            if kind is not JoinKind.INNER:
                return _by_matching_values(clause, kind, left, right, condition)
            pairs = cross_join(left, right, is_lateral)
            return Relation(applies.filter(pairs.plan, condition), clause.scope)
    elif shared:
        signs = ["="] * (len(shared) - 1) + [">=" if node.method == "ASOF" else "="]
        columns = ((left.scope.ref(one), right.scope.ref(other)) for one, other in shared)
        condition = build.conjoin(
            build.call(s, *pair) for s, pair in zip(signs, columns, strict=True)
        )
    plan: Join | Lateral | AsofJoin
    if node.method == "ASOF":
        plan = _asof(left.plan, right.plan, kind, condition)
    else:
        plan = (Lateral if is_lateral else Join)(left.plan, right.plan, kind, condition)
    return _merge_shared(statement, plan, left.scope, right.scope, shared, bool(node.using))


def _scope(kind: JoinKind, left: Scope, right: Scope) -> Scope:
    if not kind.shows(Side.RIGHT):
        return left
    left = left.padded() if kind.pads(Side.LEFT) else left
    return left.beside(right.padded() if kind.pads(Side.RIGHT) else right)


def _asof(left: LogicalPlan, right: LogicalPlan, kind: JoinKind, condition: Expr) -> AsofJoin:
    terms = {term: compared(term, left.columns, right.columns) for term in conjuncts(condition)}
    inequalities = list(filter(None, terms.values()))
    if len(inequalities) != 1:
        raise PlanError("an ASOF JOIN needs exactly one inequality between its sides")
    ((one, comparison, other),) = inequalities
    rest = build.conjoin(term for term, found in terms.items() if not found)
    return AsofJoin(left, right, kind, rest, one, other, comparison)


def _by_position(ids: ColumnIds, left: Relation, right: Relation) -> Relation:
    (one, (first,)), (other, (second,)) = (
        numbered(e.plan, ids, "row_number") for e in (left, right)
    )
    joined = Join(one, other, JoinKind.FULL, build.call("=", first, second))
    plan = Sort(joined, (SortKey(first), SortKey(second)))
    return Relation(plan, _scope(JoinKind.FULL, left.scope, right.scope))


def _by_matching_values(
    clause: Clause, kind: JoinKind, left: Relation, right: Relation, condition: Expr
) -> Relation:
    """For a subquery in ON: finds which values of the two sides match, and joins through those."""
    ids, applies = clause.statement.ids, clause.block.applies
    read = condition.columns | applies.reads()
    domains, sides, tests = [], [], []
    for side in left, right:
        shared, own = Shared(side), read & ColumnSet(side.scope.ids)
        values, rows = shared.read(ids), shared.read(ids)
        domains.append(Aggregate(values.plan, own) if own else Limit(Project(values.plan, own), 1))
        pairs = (
            (side.scope.ref(at), rows.scope.ref(at)) for at in side.scope.ids.positions_in(own)
        )
        tests.append([build.call("is_not_distinct_from", *pair) for pair in pairs])
        sides.append(rows)
    matches = applies.filter(Join(domains[0], domains[1], JoinKind.INNER), condition)
    (left, right), on_left = sides, build.conjoin(tests[0])
    scope = _scope(kind, left.scope, right.scope)
    if not kind.shows(Side.RIGHT):
        return Relation(Join(left.plan, matches, kind, on_left), scope)
    matched = ids.column(TRUE.type, "matched")
    matches = Project(matches, matches.columns, (Computed(matched, TRUE),))
    inner = Join(
        left.plan, matches, JoinKind.LEFT if kind.pads(Side.RIGHT) else JoinKind.INNER, on_left
    )
    return Relation(Join(inner, right.plan, kind, build.conjoin([*tests[1], matched])), scope)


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
    statement: Statement,
    join: Join | Lateral | AsofJoin,
    left: Scope,
    right: Scope,
    shared: list[tuple[int, int]],
    is_listed: bool,
) -> Relation:
    """A shared column is shown once. Qualified names reach both."""
    scope = _scope(join.kind, left, right)
    if not join.kind.shows(Side.RIGHT):
        return Relation(join, scope)
    scope.hidden |= ColumnSet([right.ids[other] for _, other in shared])
    order = statement.origin.rules.using_order if statement.origin.follows_dialect else ""
    is_mirrored = order == "table" and join.kind is JoinKind.RIGHT
    if shared and (order == "table" or not is_listed):
        side = (right if is_mirrored else left).in_order()
        shared = sorted(shared, key=lambda pair: side.index(pair[is_mirrored]))
    if shared and is_mirrored:
        scope.order = right.in_order(len(left.ids)) + left.in_order()
    plan: LogicalPlan = join
    shown = [one for one, _ in shared]
    if shared and join.kind.pads(Side.LEFT):
        merged = [_merged(statement, join.kind, left.ref(a), right.ref(b)) for a, b in shared]
        plan = Project(join, join.columns, tuple(merged))
        scope.hidden |= ColumnSet([left.ids[one] for one in shown])
        width, scope = len(scope.ids), scope.beside(Scope.of([column for column, _ in merged]))
        if not order:
            return Relation(plan, _in_place(scope, shown))
        shown = list(range(width, len(scope.ids)))
    if order and shown:
        keys = [*(one for one, _ in shared), *(len(left.ids) + other for _, other in shared)]
        shown, others = list(dict.fromkeys(shown + keys)), scope.in_order()
        kept = ColumnSet(range(len(others))) - others.positions_in(ColumnSet(shown))
        scope.order = ColumnList(shown) + others.take(kept)
    return Relation(plan, scope)


def _merged(statement: Statement, kind: JoinKind, left: ColumnRef, right: ColumnRef) -> Computed:
    value = build.coalesce([left, right]) if kind is JoinKind.FULL else right
    return Computed(statement.ids.column(value.type, left.name), value)


def _in_place(scope: Scope, places: list[int]) -> Scope:
    """With each of its last columns moved before the one at its place."""
    runs, done, width = [], 0, len(scope.ids) - len(places)
    for place, merged in sorted(zip(places, range(width, len(scope.ids)), strict=True)):
        runs += [(done, place), (merged, merged + 1)]
        done = place
    scope.order = ColumnList.from_runs([*runs, (done, width)])
    return scope.reordered()
