"""Binds a query: its CTEs, its body, and the ORDER BY and LIMIT around that."""

from dataclasses import replace
from functools import partial
from itertools import groupby

from dfschema.errors import PlanError, SetArityError, UnsupportedError
from dfschema.expr.nodes import Expr
from dfschema.schema import views
from dfschema.sql.bind.context import Binders, Context, Shared
from dfschema.sql.bind.descriptions import bind_description
from dfschema.sql.bind.dialect.collation import note_union, require_distinct_labels
from dfschema.sql.bind.dialect.entries import note_mixture
from dfschema.sql.bind.dialect.expressions import alike
from dfschema.sql.bind.from_clause import bind_from
from dfschema.sql.bind.limits import limited
from dfschema.sql.bind.recursion import Loop, reads_itself
from dfschema.sql.bind.scope import Relation, Scope
from dfschema.sql.bind.select import bind_select
from dfschema.sql.bind.set_operations import SetOperator, combine
from dfschema.sql.bind.values import bind_values
from dfschema.sql.syntax import tree
from dfschema.sql.syntax.statements import Change
from dfschema.text import fold_case, quoted


def _query(context: Context, node: tree.Query) -> Relation:
    context, body = with_ctes(context, node), node.body
    # In `(SELECT a FROM t) ORDER BY b`, the parentheses hide no column.
    while type(body) is tree.Query and not body.order_by and body.limit is None:
        context, body = with_ctes(context, body), body.body
    if type(body) is tree.Select:
        relation = bind_select(context, body, bind_from(context, body.tables), node.order_by)
    else:
        relation = context.bind(body)
        if node.order_by:
            everything = tree.Select([tree.Item(tree.Star().at(node)).at(node)]).at(node)
            terms = [_by_any_branch(term, relation) for term in node.order_by]
            ordered = bind_select(context, everything, relation, terms)
            relation = Relation(ordered.plan, ordered.scope, relation.spelled)
    return Relation(limited(context, relation.plan, node.limit), relation.scope, relation.spelled)


def _by_any_branch(term: tree.OrderTerm, relation: Relation) -> tree.OrderTerm:
    """A key that names no output may be written as an item of any select list beneath."""
    match term.key:
        case None | tree.Number():
            return term
        case tree.Column((name,)) if relation.scope.matches(name):
            return term
    position = relation.spelled and relation.spelled(term.key)
    if position is None:
        return term
    return replace(term, key=tree.Number(str(position + 1)).at(term)).at(term)


def with_ctes(context: Context, node: tree.Query | Change) -> Context:
    if not node.ctes:
        return context
    ctes: dict[str, Shared] = {}
    context = context._replace(ctes=(ctes, *context.ctes))
    for cte in node.ctes:
        name = cte.alias.name
        if fold_case(name) in ctes:
            raise context.statement.locate(PlanError(f"WITH defines {quoted(name)} twice"), cte)
        if cte.key:
            raise UnsupportedError("USING KEY is not supported")
        if type(cte.query) is tree.Query and node.recursive and reads_itself(cte.query, name):
            relation = _recursive(context, cte.alias, cte.query)
        else:
            relation = context.bind(cte.query)
        # As in DuckDB, a CTE may list more names than it has columns.
        names = cte.alias.columns
        scope = relation.scope.aliased(name, names[: len(relation.scope.ids) or len(names)])
        ctes[fold_case(name)] = Shared(Relation(relation.plan, scope), name)
    return context


def _recursive(context: Context, alias: tree.Alias, query: tree.Query) -> Relation:
    """The last branch of a UNION is the step, and the others are the anchor."""
    body: tree.Body = query
    while type(body) is tree.Query:
        if body.order_by or body.limit:
            fault = PlanError if context.statement.origin.rules.is_duckdb else UnsupportedError
            raise fault("a recursive CTE takes no ORDER BY or LIMIT of its own")
        context, body = with_ctes(context, body), body.body
    if type(body) is not tree.SetOperations or body.steps[-1].operator != "UNION":
        return context.bind(query)
    *earlier, last = body.steps
    anchor = context.bind(tree.SetOperations(body.first, earlier).at(body))
    loop = Loop(anchor, alias, context.statement.ids)
    inside = context._replace(ctes=({fold_case(alias.name): loop.working}, *context.ctes))
    step = _branch(inside, last.branch, SetOperator.of(last), anchor)
    if anchor.scope.unknown or step.scope.unknown:
        return anchor
    if not loop.working.is_read:
        return combine(SetOperator.of(last), [anchor, step], context.statement.ids)
    if last.by_name:
        raise PlanError("a recursive CTE cannot be united BY NAME")
    return loop.closed(step, last.distinct)


def _select(context: Context, node: tree.Select) -> Relation:
    return bind_select(context, node, bind_from(context, node.tables), ())


def _set_operations(context: Context, node: tree.SetOperations) -> Relation:
    result = context.bind(node.first)
    for operator, steps in groupby(node.steps, SetOperator.of):
        others = [_branch(context, step.branch, operator, result) for step in steps]
        if any(branch.scope.unknown for branch in (result, *others)):
            result = Relation.unknown()
        else:
            branches = [result, *others]
            result = combine(operator, branches, context.statement.ids)
            context.statement.starred.append(result.scope.ids)
            if context.statement.labels:
                note_union(context.statement, result.scope.ids, (e.scope.ids for e in branches))
                if operator.distinct or operator.name != "UNION":
                    require_distinct_labels(context.statement, result.scope.ids)
            result.spelled = partial(_spelled, branches, result.scope if operator.by_name else None)
    return result


def _spelled(branches: list[Relation], by_name: Scope | None, key: tree.Expression) -> int | None:
    for branch in branches:
        if branch.spelled and (position := branch.spelled(key)) is not None:
            return position if by_name is None else by_name.find(branch.scope.ref(position).name)
    return None


def _branch(context: Context, node: tree.Body, operator: SetOperator, first: Relation) -> Relation:
    branch = context.bind(node)
    if context.statement.origin.by_record and not operator.by_name:
        _require_alike(context, first.scope, branch.scope, operator.name)
    widths = len(first.scope.ids), len(branch.scope.ids)
    if widths[0] == widths[1] or operator.by_name or first.scope.unknown or branch.scope.unknown:
        return branch
    message = f"the sides of {operator.name} have {widths[0]} and {widths[1]} columns"
    context.statement.report(SetArityError(message), node)
    return Relation.unknown()


def _require_alike(context: Context, one: Scope, other: Scope, place: str) -> None:
    if len(one.ids) == len(other.ids) and not views.same_types(one.schema, other.schema):
        clause = context.clause(one)
        for position in range(len(one.ids)):
            pair: list[Expr] = [one.ref(position), other.ref(position)]
            for each in alike(clause, pair, place):
                note_mixture(clause, pair, each)


BINDERS: Binders = {
    tree.Describe: bind_description,
    tree.Query: _query,
    tree.Select: _select,
    tree.SetOperations: _set_operations,
    tree.Values: bind_values,
}
