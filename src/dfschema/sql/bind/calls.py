"""Binds calls: of scalar functions, of aggregates and of window functions."""

from collections.abc import Iterable, Sequence
from functools import cache

from dfschema.errors import FunctionNotFoundError, PlanError, UnsupportedError
from dfschema.expr import aggregates, build
from dfschema.expr.nodes import NULL, Expr
from dfschema.functions.aggregate.registry import AGGREGATES
from dfschema.functions.scalar.registry import FUNCTIONS
from dfschema.functions.window.registry import WINDOW_FUNCTIONS
from dfschema.schema import views
from dfschema.sql.bind.context import Binders, Clause
from dfschema.sql.bind.expansion import arguments, condition
from dfschema.sql.bind.names import find_column
from dfschema.sql.bind.row_wise import bind_row_wise
from dfschema.sql.bind.special_forms import SPECIAL_FORMS
from dfschema.sql.bind.windows import bind_window, order_keys
from dfschema.sql.syntax import tree
from dfschema.sql.syntax.script import Origin
from dfschema.text import fold_case, quoted

_SCHEMAS = ("main", "pg_catalog", "system", "system.main")


def bind_call(clause: Clause, node: tree.Call) -> Expr:
    name, nodes = node.name, _argument_nodes(clause, node)
    # A registered function comes first, so that a new built-in one changes no program's meaning.
    registered = clause.statement.catalog.functions
    is_plain = not (node.distinct or node.order_by or node.over or node.filter or node.within_group)
    if is_plain and name not in registered and (across := bind_row_wise(clause, name, nodes)):
        return across
    is_scalar = name in registered or not (name in AGGREGATES or name in WINDOW_FUNCTIONS)
    if is_scalar and not (name in registered or name in SPECIAL_FORMS or name in FUNCTIONS):
        clause.statement.report(_unknown_function(name, registered, clause.statement.origin), node)
        # Only a check comes this far, and the arguments may have faults of their own.
        clause.bind_all(each for each in nodes if type(each) is not tree.Star)
        return NULL
    if node.within_group:
        raise UnsupportedError(f"WITHIN GROUP is not supported for {quoted(name)}")
    if node.export_state:
        raise UnsupportedError("EXPORT_STATE is not supported")
    if not is_scalar:
        return (
            _aggregate(clause, node, nodes)
            if node.over is None
            else bind_window(clause, node, nodes)
        )
    if node.over is not None:
        raise PlanError(f"{name} is neither an aggregate nor a window function")
    if node.distinct or node.ignore_nulls or node.filter is not None:
        raise PlanError(f"{name} is no aggregate, so takes no DISTINCT, FILTER or IGNORE NULLS")
    if node.order_by:
        raise PlanError(f"{name} is no aggregate, so takes no ORDER BY")
    args = arguments(clause, nodes)
    if name in registered:
        return build.apply(registered[name], args)
    if name in SPECIAL_FORMS:
        return SPECIAL_FORMS[name](clause, args)
    return build.call(name, *args)


def _argument_nodes(clause: Clause, node: tree.Call) -> Sequence[tree.Expression]:
    match node:
        case tree.Call("count", [tree.Star((), (), (), ())], ()):
            return ()
        case tree.Call(_, args, ()):
            return args
    is_schema = fold_case(".".join(node.qualifier)) in _SCHEMAS
    if is_schema and find_column(clause, node.qualifier) is None:
        return node.args
    return [tree.Column(node.qualifier).at(node), *node.args]


def _aggregate(clause: Clause, node: tree.Call, nodes: Sequence[tree.Expression]) -> Expr:
    if not aggregates.is_aggregate(node.name):
        raise PlanError(f"{node.name} needs an OVER clause")
    if node.ignore_nulls:
        raise PlanError(f"{node.name} does not take IGNORE NULLS")
    if clause.prefers_aliases:
        clause = clause._replace(prefers_aliases=False)
    args = arguments(clause, nodes)
    where = None if node.filter is None else condition(clause, node.filter)
    call = aggregates.aggregate_call(
        node.name, args, distinct=node.distinct, where=where, order_by=order_keys(clause, node)
    )
    clause.block.require_plain(call, "an aggregate")
    if call.correlated and not call.columns:
        raise UnsupportedError("an aggregate of only an enclosing query's columns is not supported")
    return clause.block.grouping.add_aggregate(call)


def _unknown_function(name: str, registered: Iterable[str], origin: Origin) -> PlanError:
    if name in _functions_of_duckdb() or origin.knows_function(name):
        return UnsupportedError(f"function {quoted(name)} is not supported")
    tables = (registered, FUNCTIONS, SPECIAL_FORMS, AGGREGATES, WINDOW_FUNCTIONS)
    known = [each for table in tables for each in table if each.isidentifier()]
    return FunctionNotFoundError(
        f"no function named {quoted(name)}", suggestions=lambda: views.nearest(name, known)
    )


@cache
def _functions_of_duckdb() -> frozenset[str]:
    """A call of one of these is valid SQL that we lack, and no mistake."""
    from importlib.resources import files

    return frozenset((files(__package__) / "duckdb_functions.txt").read_text().split())


BINDERS: Binders = {tree.Call: bind_call}
