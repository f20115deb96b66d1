"""Binds a query: its CTEs, its body, and the ORDER BY and LIMIT around that."""

from itertools import groupby

from dfschema.errors import PlanError, SetArityError, UnsupportedError
from dfschema.sql.bind.context import Binders, Context, Shared
from dfschema.sql.bind.descriptions import bind_description
from dfschema.sql.bind.from_clause import bind_from
from dfschema.sql.bind.ordering import limited
from dfschema.sql.bind.scope import Relation
from dfschema.sql.bind.select import bind_select
from dfschema.sql.bind.set_operations import SetOperator, combine
from dfschema.sql.bind.unsupported import unsupported
from dfschema.sql.bind.values import bind_values
from dfschema.sql.syntax import tree
from dfschema.text import fold_case, quoted


def _query(context: Context, node: tree.Query) -> Relation:
    context, body = _with(context, node), node.body
    # In `(SELECT a FROM t) ORDER BY b`, the parentheses hide no column.
    while type(body) is tree.Query and not body.order_by and body.limit is None:
        context, body = _with(context, body), body.body
    if type(body) is tree.Select:
        relation = bind_select(context, body, bind_from(context, body.tables), node.order_by)
    else:
        relation = context.bind(body)
        if node.order_by:
            everything = tree.Select([tree.Item(tree.Star().at(node)).at(node)]).at(node)
            relation = bind_select(context, everything, relation, node.order_by)
    return Relation(limited(context, relation.plan, node.limit), relation.scope)


def _with(context: Context, node: tree.Query) -> Context:
    if not node.ctes:
        return context
    ctes: dict[str, Shared] = {}
    context = context._replace(ctes=(ctes, *context.ctes))
    for cte in node.ctes:
        name = cte.alias.name
        if fold_case(name) in ctes:
            raise context.statement.locate(PlanError(f"WITH defines {quoted(name)} twice"), cte)
        if node.recursive or cte.key:
            raise UnsupportedError("WITH RECURSIVE is not supported")
        if isinstance(cte.query, tree.Command):
            raise context.statement.locate(unsupported(cte.query), cte.query)
        relation = context.bind(cte.query)
        # As in DuckDB, a CTE may list more names than it has columns.
        scope = relation.scope.aliased(name, cte.alias.columns[: len(relation.scope.ids)])
        ctes[fold_case(name)] = Shared(Relation(relation.plan, scope))
    return context


def _select(context: Context, node: tree.Select) -> Relation:
    return bind_select(context, node, bind_from(context, node.tables), ())


def _set_operations(context: Context, node: tree.SetOperations) -> Relation:
    result = context.bind(node.first)
    for operator, steps in groupby(node.steps, SetOperator.of):
        others = [_branch(context, step.branch, operator, result) for step in steps]
        if any(branch.scope.unknown for branch in (result, *others)):
            result = Relation.unknown()
        else:
            result = combine(operator, [result, *others], context.statement.ids)
    return result


def _branch(context: Context, node: tree.Body, operator: SetOperator, first: Relation) -> Relation:
    branch = context.bind(node)
    widths = len(first.scope.ids), len(branch.scope.ids)
    if widths[0] == widths[1] or operator.by_name or first.scope.unknown or branch.scope.unknown:
        return branch
    message = f"the sides of {operator.name} have {widths[0]} and {widths[1]} columns"
    context.statement.report(SetArityError(message), node)
    return Relation.unknown()


BINDERS: Binders = {
    tree.Describe: bind_description,
    tree.Query: _query,
    tree.Select: _select,
    tree.SetOperations: _set_operations,
    tree.Values: bind_values,
}
