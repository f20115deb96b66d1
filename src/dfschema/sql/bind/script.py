"""Binds the statements of a text in order."""

from collections.abc import Mapping, Sequence

from dfschema._runs import ColumnList, ColumnSet
from dfschema.catalog.catalog import Catalog
from dfschema.catalog.table import Table
from dfschema.errors import PlanError, SQLSyntaxError
from dfschema.expr.nodes import Expr
from dfschema.logical.ids import BY_HAND, ColumnIds
from dfschema.logical.nodes import Limit, LogicalPlan, OneRow, Output
from dfschema.schema import DFSchema
from dfschema.sql.bind import (
    alterations,
    calls,
    changes,
    declarations,
    expressions,
    nested,
    queries,
    subqueries,
)
from dfschema.sql.bind.context import Binders, ByRecord, Context, Shared
from dfschema.sql.bind.dialect.expressions import bind_by_record, with_affinity
from dfschema.sql.bind.dialect.padding import without_padding
from dfschema.sql.bind.from_clause import bind_from
from dfschema.sql.bind.headroom import with_headroom
from dfschema.sql.bind.scope import Relation, Scope
from dfschema.sql.bind.statement import Parameters, Runner, Statement, by_name
from dfschema.sql.bind.unsupported import unsupported
from dfschema.sql.syntax import tree
from dfschema.sql.syntax.script import Parsed
from dfschema.sql.syntax.statements import (
    Alter,
    Change,
    Create,
    Declare,
    Drop,
    DropOwner,
    Mention,
    Use,
)
from dfschema.text import fold_case

_BINDERS: Binders = {
    **queries.BINDERS,
    **expressions.BINDERS,
    **calls.BINDERS,
    **nested.BINDERS,
    **subqueries.BINDERS,
    Change: changes.bind_change,
    ByRecord: bind_by_record,
}


def bind(
    script: Sequence[Parsed],
    catalog: Catalog,
    parameters: Parameters | None,
    run: Runner,
    own: Output | None = None,
) -> Output:
    """The last query, bound where it stands. The views change only if all the text is right.

    `own` is the query that the table `self` stands for.
    """
    if not script:
        raise SQLSyntaxError("the SQL text has no statement").at(1, 1)
    if {type(each.statement) for each in script} == {tree.Query}:
        return _bind_all(script, catalog, parameters, run, own)
    while True:
        changed = catalog.copy()
        result = _bind_all(script, changed, parameters, run, own)
        # If another thread took one of the script's names meanwhile, the script comes after it.
        if catalog.commit(changed):
            return result


def _bind_all(
    script: Sequence[Parsed],
    catalog: Catalog,
    parameters: Parameters | None,
    run: Runner,
    own: Output | None,
) -> Output:
    statement = Statement(script[0].origin, catalog, by_name(parameters), run)
    if own is not None:
        statement.ids = ColumnIds.after(own)
    result = None
    for node, statement.origin in script:
        try:
            result = bind_statement(node, statement, own) or result
            if node is script[-1].statement:
                statement.check_parameters_used()
        except PlanError as error:
            raise statement.locate(error, node) from None
    return result or Output(Limit(OneRow(), 0), ColumnList(), DFSchema.empty())


def bind_statement(
    node: tree.Node, statement: Statement, own: Output | None = None
) -> Output | None:
    def context() -> Context:
        if own is None:
            return Context(statement, _BINDERS, {})
        relation = Relation(own.input, Scope(own.names, own.ids).aliased("self", ()))
        return Context(statement, _BINDERS, {}, ({"self": Shared(relation, "self")},))

    return with_headroom(lambda: _bind(context(), node))


def _bind(context: Context, node: tree.Node) -> Output | None:
    match node:
        case tree.Query():
            relation = context.bind(node)
            starred = ColumnSet.concat(context.statement.starred)
            if starred:
                starred -= ColumnSet.concat(context.statement.listed)
            plan, origin = relation.plan, context.statement.origin
            if origin.by_record and origin.rules.pads_text:
                plan = without_padding(context.statement, plan)
            return Output(plan, relation.scope.ids, relation.scope.schema, starred)
        case Create():
            declarations.create(context, node)
        case Drop():
            declarations.drop(context.statement, node)
        case Use():
            pass
        case _ if not context.statement.is_check:
            raise unsupported(node)
        case Alter():
            alterations.alter(context.statement, node)
        case Mention(_, table, columns, False):
            clause = context.clause(bind_from(context, [table]).scope)
            clause.bind_all(columns)
        case DropOwner():
            alterations.drop_owner(context.statement, node)
        case Change():
            context.bind(node)
        case Declare(kind, name):
            context.statement.catalog.declared[fold_case(name)] = kind
    return None


def expression_of(script: Sequence[Parsed]) -> Parsed:
    """The script, which must select one expression and do nothing else."""
    match script:
        case [Parsed(tree.Query(tree.Select([tree.Item()]) as body) as query, _) as only]:
            if list(tree.children(query)) == [body] and len(list(tree.children(body))) == 1:
                return only
    raise PlanError("expected one expression")


def over_table(
    parsed: Parsed,
    catalog: Catalog,
    parameters: Mapping[str, object],
    table: Table,
    ids: ColumnSet,
    plan: LogicalPlan,
    is_filter: bool,
) -> tuple[LogicalPlan, Expr]:
    """An `expression_of` a table's columns, and `plan` with its subqueries or filtered by it."""
    node = parsed.statement.body.items[0].value  # type: ignore[union-attr]
    statement = Statement(parsed.origin, catalog, parameters, ids=BY_HAND)
    scope = Scope(table.schema, ids).aliased(table.name.rpartition(".")[2], ())
    clause = Context(statement, _BINDERS, {}).clause(scope)
    value = clause.plain(
        clause.predicate(node) if is_filter else clause.bind(node), node, "a policy"
    )
    if not is_filter and parsed.origin.rules.has_dynamic_types:
        value = with_affinity(clause, value)
    applies = clause.block.applies
    return applies.filter(plan, value) if is_filter else applies.apply_to(plan, [value]), value
