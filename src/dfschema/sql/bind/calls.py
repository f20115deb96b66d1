"""Binds calls: of scalar functions, of aggregates and of window functions."""

from collections.abc import Sequence
from dataclasses import replace
from inspect import signature
from typing import Any

from dfschema._runs import ColumnSet
from dfschema.errors import (
    FunctionNotFoundError,
    GroupingError,
    PlanError,
    TypeMismatchError,
    UnsupportedError,
)
from dfschema.expr import aggregates, build
from dfschema.expr.nodes import Expr
from dfschema.functions.aggregate.registry import AGGREGATES
from dfschema.functions.scalar.registry import FUNCTIONS
from dfschema.functions.scalar.user import best_overload
from dfschema.functions.window.registry import WINDOW_FUNCTIONS
from dfschema.logical.correlation import as_outer, localize, outer_refs
from dfschema.schema import views
from dfschema.sql.bind.context import Binders, Clause, is_over_row
from dfschema.sql.bind.expansion import arguments, condition
from dfschema.sql.bind.faults import FollowOnError
from dfschema.sql.bind.macros import MACROS, Macro, macro_for
from dfschema.sql.bind.means import AGGREGATE_MACROS
from dfschema.sql.bind.names import find_column
from dfschema.sql.bind.nested import (
    LAMBDA_FUNCTIONS,
    STRUCT_FUNCTIONS,
    bind_lambda_call,
    bind_struct_call,
)
from dfschema.sql.bind.opaque import known_function, opaque
from dfschema.sql.bind.row_wise import bind_alias, bind_over_row, bind_row_wise
from dfschema.sql.bind.special_forms import SPECIAL_FORMS
from dfschema.sql.bind.statement import Statement
from dfschema.sql.bind.unnest_calls import UNNESTING, bind_unnest
from dfschema.sql.bind.varying_parts import by_part
from dfschema.sql.bind.windows import bind_window, order_keys
from dfschema.sql.syntax import tree
from dfschema.sql.syntax.words import TRANSLATED
from dfschema.text import fold_case, listing, quoted
from dfschema.types import type_name

_SCHEMAS = ("main", "pg_catalog", "system", "system.main")
_OF_SYSTEMS = ("snowflake", "sys")
"""Schemas with more functions than we list."""
_QUANTILES = {"percentile_cont": "quantile_cont", "percentile_disc": "quantile_disc"}
OTHER_FUNCTIONS = frozenset(
    {*SPECIAL_FORMS, *MACROS, *AGGREGATE_MACROS, *LAMBDA_FUNCTIONS, *STRUCT_FUNCTIONS, *UNNESTING}
) | {"alias"}
"""The names that have no entry, and that the binder gives a meaning."""


def bind_call(clause: Clause, node: tree.Call) -> Expr:
    if node.name == TRANSLATED:
        return clause._replace(is_translated=True).bind(node.args[0])
    catalog = clause.statement.catalog
    if (
        node.qualifier
        and (full := fold_case(".".join((*node.qualifier, node.name)))) in catalog.functions
    ):
        node = replace(node, name=full, qualifier=()).at(node)
    if node.qualifier and clause.statement.is_check:
        if (owner := _owner_of_method(clause, node)) is not None:
            return opaque([owner, *clause.bind_operands(node)], node.name)
        if fold_case(node.qualifier[0]) in _OF_SYSTEMS:
            raise UnsupportedError(f"function {quoted(node.name)} is not supported")
    is_own = node.name in catalog.functions or node.is_implied
    if not is_own and catalog.declared.get(node.name) in ("FUNCTION", "AGGREGATE"):
        raise UnsupportedError(f"function {quoted(node.name)} is not supported")
    if node.within_group:
        node = _without_within_group(node)
    name, nodes = node.name, _argument_nodes(clause, node)
    # A registered function comes first, so that a new built-in one changes no program's meaning.
    registered = {} if node.is_implied else clause.statement.catalog.functions
    is_plain = not (node.distinct or node.order_by or node.over or node.filter)
    if is_plain and name not in registered and (across := bind_row_wise(clause, name, nodes)):
        return across
    if node.export_state:
        raise UnsupportedError("EXPORT_STATE is not supported")
    if name not in registered and is_over_row(clause, node) and not _is_scalar(name):
        if name not in AGGREGATES and name not in WINDOW_FUNCTIONS:
            raise unknown_function(name, clause.statement)
        return bind_over_row(clause, node, nodes)
    if name not in registered and (name in AGGREGATE_MACROS or not _is_scalar(name)):
        clause = clause.outside_lambdas()
        if name in AGGREGATE_MACROS:
            return _aggregate_macro(clause, node, nodes)
        if name in AGGREGATES or name in WINDOW_FUNCTIONS:
            return (bind_window if node.over else _aggregate)(clause, node, nodes)
        raise unknown_function(name, clause.statement)
    if node.over is not None:
        raise PlanError(f"{name} is neither an aggregate nor a window function")
    if node.distinct or node.ignore_nulls or node.filter is not None:
        raise PlanError(f"{name} is no aggregate, so takes no DISTINCT, FILTER or IGNORE NULLS")
    if node.order_by:
        raise PlanError(f"{name} is no aggregate, so takes no ORDER BY")
    if name in registered:
        args = arguments(clause, nodes)
        return build.apply(best_overload(registered[name], args), args)
    return _scalar(clause, name, nodes)


def _owner_of_method(clause: Clause, node: tree.Call) -> Expr | None:
    """In a check, the column of T-SQL's `shape.STArea()`. Its type has the method, not we."""
    if not clause.statement.origin.rules.has_methods:
        return None
    found = find_column(clause, node.qualifier)
    if found is None and clause.scope.unknown:
        raise FollowOnError
    return found


def _is_scalar(name: str) -> bool:
    if name in OTHER_FUNCTIONS:
        return True
    return not (name in AGGREGATES or name in WINDOW_FUNCTIONS) and name in FUNCTIONS


def _scalar(clause: Clause, name: str, nodes: Sequence[tree.Expression]) -> Expr:
    if name == "alias":
        return bind_alias(clause, nodes)
    if name in LAMBDA_FUNCTIONS:
        return bind_lambda_call(clause, name, nodes)
    if name in STRUCT_FUNCTIONS:
        return bind_struct_call(clause, name, nodes)
    if name in UNNESTING:
        (field, value), *_ = bind_unnest(clause, name, nodes)
        if field is not None:
            raise PlanError("unnest of a struct must be a whole item of the select list")
        return value
    args = arguments(clause, nodes)
    if name in SPECIAL_FORMS:
        return SPECIAL_FORMS[name](clause, args)
    macro = macro_for(name, args)
    if macro:
        return _expanded(clause, name, macro, args)
    return by_part(name, args) or build.call(name, *args)


def _expanded(clause: Clause, name: str, macro: Macro, args: list[Expr]) -> Expr:
    try:
        signature(macro).bind(*args)
        expr = macro(*args)
    except (TypeError, TypeMismatchError):
        given = listing((type_name(each.type) for each in args), len(args), limit=4)
        raise TypeMismatchError(f"{quoted(name)} does not take ({given})") from None
    return clause.block.spelled(expr, f"{name}({', '.join(map(clause.block.name_of, args))})")


def _aggregate_macro(clause: Clause, node: tree.Call, nodes: Sequence[tree.Expression]) -> Expr:
    arity, write_out = AGGREGATE_MACROS[node.name]
    if len(nodes) != arity:
        raise TypeMismatchError(f"{quoted(node.name)} takes {arity} argument(s)")
    if node.distinct or node.order_by:
        raise UnsupportedError(f"{node.name} is not supported with DISTINCT or ORDER BY")
    expr = clause.bind(write_out(node, *nodes))
    if node.over or node.filter:
        return expr
    given = ", ".join(map(clause.block.name_of, clause.bind_all(nodes)))
    return clause.block.spelled(expr, f"{node.name}({given})")


def _without_within_group(node: tree.Call) -> tree.Call:
    """A quantile or `mode` takes the key as its value. Any other aggregate is ordered by it."""
    name, args, terms = _QUANTILES.get(node.name, node.name), node.args, node.within_group
    if name in (*_QUANTILES.values(), "mode"):
        if len(terms) != 1 or terms[0].key is None:
            raise PlanError(f"{node.name} takes one key in WITHIN GROUP")
        args = [terms[0].key, *args]
    elif name not in AGGREGATES or node.order_by:
        raise UnsupportedError(f"WITHIN GROUP is not supported for {quoted(name)}")
    return replace(node, name=name, args=args, order_by=terms, within_group=()).at(node)


def _argument_nodes(clause: Clause, node: tree.Call) -> Sequence[tree.Expression]:
    match node:
        case tree.Call("count", [tree.Star((), (), (), ())], ()):
            return ()
        case tree.Call(_, args, ()):
            return args
    if not clause.statement.origin.rules.is_duckdb and clause.statement.is_check:
        return node.args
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
        clause = clause._replace(prefers_aliases="")
    args = arguments(clause, nodes)
    where = None if node.filter is None else condition(clause, node.filter)
    call = aggregates.aggregate_call(
        node.name, args, distinct=node.distinct, where=where, order_by=order_keys(clause, node)
    )
    if not call.correlated or call.columns:
        return clause.block.add_aggregate(call)
    # Of only an enclosing query's columns, it is an aggregate of the nearest such query.
    read = ColumnSet([ref.id for ref in outer_refs(call)])
    around = next(e for e in clause.context.outer if not read.isdisjoint(ColumnSet(e.scope.ids)))
    if around.add_aggregate is None:
        raise GroupingError("an aggregate of an earlier item of FROM is not allowed there")
    local: Any = localize(call, ColumnSet(around.scope.ids))
    return as_outer(around.add_aggregate(local))


def unknown_function(name: str, statement: Statement) -> PlanError:
    rules = statement.origin.rules
    may_exist = statement.origin.by_record and not rules.is_confirmed
    if may_exist or known_function(statement, name) is not None:
        return UnsupportedError(f"function {quoted(name)} is not supported")
    catalog = statement.catalog
    own = (catalog.functions, catalog.declared, statement.origin.rules.vocabulary)
    tables = (*own, FUNCTIONS, OTHER_FUNCTIONS, AGGREGATES, WINDOW_FUNCTIONS)
    known = list({each: None for table in tables for each in table if each.isidentifier()})
    return FunctionNotFoundError(
        f"no function named {quoted(name)}", suggestions=lambda: views.nearest(name, known)
    )


BINDERS: Binders = {tree.Call: bind_call}
