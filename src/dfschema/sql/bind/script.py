"""Binds the statements of a text in order."""

from collections.abc import Sequence

from dfschema._runs import ColumnList
from dfschema.catalog.catalog import Catalog
from dfschema.errors import PlanError, SQLSyntaxError
from dfschema.logical.nodes import Limit, OneRow, Output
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
from dfschema.sql.bind.context import Binders, ByRecord, Context
from dfschema.sql.bind.dialect.expressions import bind_by_record
from dfschema.sql.bind.headroom import with_headroom
from dfschema.sql.bind.statement import Parameters, Runner, Statement, by_name
from dfschema.sql.bind.unsupported import unsupported
from dfschema.sql.syntax import tree
from dfschema.sql.syntax.script import Parsed
from dfschema.sql.syntax.statements import Alter, Change, Create, Declare, Drop, Use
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
    script: Sequence[Parsed], catalog: Catalog, parameters: Parameters | None, run: Runner
) -> Output:
    """The last query, bound where it stands. The views change only if all the text is right."""
    if not script:
        raise SQLSyntaxError("the SQL text has no statement").at(1, 1)
    if {type(each.statement) for each in script} == {tree.Query}:
        return _bind_all(script, catalog, parameters, run)
    while True:
        changed = catalog.copy()
        result = _bind_all(script, changed, parameters, run)
        # If another thread took one of the script's names meanwhile, the script comes after it.
        if catalog.commit(changed):
            return result


def _bind_all(
    script: Sequence[Parsed], catalog: Catalog, parameters: Parameters | None, run: Runner
) -> Output:
    statement = Statement(script[0].origin, catalog, by_name(parameters), run)
    result = None
    for node, statement.origin in script:
        try:
            result = bind_statement(node, statement) or result
            if node is script[-1].statement:
                statement.check_parameters_used()
        except PlanError as error:
            raise statement.locate(error, node) from None
    return result or Output(Limit(OneRow(), 0), ColumnList(), DFSchema.empty())


def bind_statement(node: tree.Node, statement: Statement) -> Output | None:
    return with_headroom(lambda: _bind(Context(statement, _BINDERS, {}), node))


def _bind(context: Context, node: tree.Node) -> Output | None:
    match node:
        case tree.Query():
            relation = context.bind(node)
            return Output(relation.plan, relation.scope.ids, relation.scope.schema)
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
        case Change():
            context.bind(node)
        case Declare(kind, name):
            context.statement.catalog.declared[fold_case(name)] = kind
    return None
