"""Binds the name of a column, an alias or a struct's field."""

from functools import partial, reduce

import pyarrow as pa

from dfschema._runs import ColumnSet
from dfschema.errors import AmbiguousReferenceError, PlanError, SQLSyntaxError, UnsupportedError
from dfschema.expr import build
from dfschema.expr.nodes import ColumnRef, Expr
from dfschema.logical.correlation import as_outer
from dfschema.schema import TableReference, views
from dfschema.sql.bind.context import Clause
from dfschema.sql.bind.faults import FollowOnError
from dfschema.sql.bind.opaque import is_unknown, opaque
from dfschema.sql.bind.scope import OuterScope, Scope, qualifier_of
from dfschema.sql.syntax import tree
from dfschema.text import fold_case, quoted
from dfschema.types import DATE, TIME, TIMESTAMP, TIMESTAMPTZ, is_json, is_list

_CLOCKS = {
    "current_date": DATE,
    "current_timestamp": TIMESTAMPTZ,
    "localtime": TIME,
    "localtimestamp": TIMESTAMP,
}
_SESSION_VALUES = frozenset(
    {"current_catalog", "current_role", "current_schema", "current_time", "current_user"}
    | {"session_user"}
)


def bind_column(clause: Clause, node: tree.Column) -> Expr:
    if clause.selected is not None and node in clause.selected.values:
        return clause.selected.values[node]
    found = find_column(clause, node.parts)
    if found is not None:
        return found
    *table, name = node.parts
    # These are keywords only where no column has their name.
    if not table and (folded := fold_case(name)) in _CLOCKS:
        return clause.statement.now(_CLOCKS[folded], folded)
    origin = clause.statement.origin
    if not table and name in origin.texts:
        return build.literal(name)
    is_pseudo = fold_case(name) in origin.rules.pseudo_columns
    is_pseudo &= clause.statement.is_check or origin.by_record
    is_variable = clause.statement.catalog.declared.get(fold_case(node.parts[0])) == "VARIABLE"
    if is_pseudo or is_variable or (not table and fold_case(name) in _SESSION_VALUES):
        raise UnsupportedError(f"{name.upper()} is not supported")
    for function, alias in clause.statement.aliased_calls:
        is_meant = fold_case(name) == function and fold_case(".".join(table)) in (
            "",
            fold_case(alias),
        )
        if is_meant and (found := find_column(clause, (alias, alias))) is not None:
            return found
    scopes = clause.scope, *(each.scope for each in clause.context.outer)
    if table and origin.rules.has_dotted_fields and any(e.may_start(node.parts) for e in scopes):
        raise FollowOnError
    qualifier = qualifier_of(table)
    if (whole := _whole_row(clause, clause.scope, node.parts)) is not None:
        return whole
    if any(each.scope.may_have(qualifier) for each in clause.context.outer):
        raise FollowOnError
    if node.is_reserved and not clause.scope.may_have(qualifier):
        word = quoted(node.parts[0])
        raise SQLSyntaxError(f"syntax error at or near {word}: expected an expression")
    raise clause.scope.not_found(name, qualifier)


def _whole_row(clause: Clause, scope: Scope, parts: tuple[str, ...]) -> Expr | None:
    """The name of a table is a struct of its columns."""
    table = qualifier_of(without_default_schema(parts)[:3])
    if table is None or len(parts) > 3 or not views.qualifier_runs(scope.schema, table):
        return None
    columns = list(map(scope.ref, scope.star(table)))
    if len(columns) == 1 and columns[0].id in clause.statement.function_values:
        row: Expr = ColumnRef(columns[0].id, columns[0].type, parts[-1])
    else:
        row = build.struct([each.name for each in columns], columns)
    return clause.block.spelled(row if scope is clause.scope else as_outer(row), parts[-1])


def without_default_schema(parts: tuple[str, ...]) -> tuple[str, ...]:
    """`main.t` and `memory.main.t` are `t`."""
    for prefix in ("memory", "main"), ("main",), ("memory",):
        if len(parts) > len(prefix) and tuple(map(fold_case, parts[: len(prefix)])) == prefix:
            return parts[len(prefix) :]
    return parts


def bind_column_number(clause: Clause, node: tree.ColumnNumber) -> Expr:
    if clause.scope.unknown:
        raise FollowOnError
    if not 1 <= node.number <= len(positions := clause.scope.star()):
        raise PlanError(f"there is no column #{node.number}: FROM has {len(positions)}")
    return clause.scope.ref(positions[node.number - 1])


def find_column(clause: Clause, parts: tuple[str, ...]) -> Expr | None:
    """In `a.b.c`, the longest prefix that names a column does, and the rest are its fields."""
    if len(parts) == 1 and not clause.context.outer:
        return _local(clause, parts[0], None)
    fault = None
    # Each query is asked in full before the one around it.
    for around in (None, *clause.context.outer):
        for size in range(min(len(parts), 4), 0, -1):
            name = parts[size - 1], qualifier_of(parts[: size - 1])
            found = _outer(clause, around, *name) if around else _local(clause, *name)
            if found is not None and (size == len(parts) or _may_have_fields(clause, found)):
                try:
                    return reduce(partial(field, clause), parts[size:], found)
                except PlanError as error:
                    fault = fault or error
        if len(parts) == 1 and clause.statement.origin.rules.is_duckdb:
            scope = around.scope if around else clause.scope
            if (whole := _whole_row(clause, scope, parts)) is not None:
                if around and around.read is not None:
                    around.read.extend(scope.ids[e] for e in scope.star(qualifier_of(parts)))
                return whole
    if fault is not None:
        raise fault
    rest = without_default_schema(parts)
    return find_column(clause, rest) if 1 < len(rest) < len(parts) else None


def _may_have_fields(clause: Clause, value: Expr) -> bool:
    is_list_of_any = is_list(value.type) and not clause.statement.origin.rules.is_duckdb
    is_open = is_unknown(value) or is_json(value.type) or is_list_of_any
    return pa.types.is_struct(value.type) or (is_open and clause.statement.is_check)


def field(clause: Clause, struct: Expr, name: str) -> Expr:
    if not pa.types.is_struct(struct.type) and _may_have_fields(clause, struct):
        return opaque([struct, build.literal(name)], "struct_extract")
    return build.call("struct_extract", struct, build.literal(name))


def _local(clause: Clause, name: str, qualifier: TableReference | None) -> Expr | None:
    if clause.variables and qualifier is None and fold_case(name) in clause.variables:
        return clause.variables[fold_case(name)]
    try:
        position = _position(clause, clause.scope, name, qualifier)
    except AmbiguousReferenceError:
        if qualifier is not None or (output := clause.find_output(name)) is None:
            raise
        return output
    may_be_alias = qualifier is None and (position is None or _yields_to_alias(clause, position))
    if may_be_alias and (aliased := clause.find_alias(name)) is not None:
        # As in `sum(n) AS n, sum(n) / 2`, where the table may well have an `n`.
        may_be_column = clause.scope.unknown or clause.prefers_aliases == "GROUP BY"
        if not (may_be_column and clause.block.grouping.is_aggregated(aliased)):
            return aliased
    return None if position is None else clause.scope.ref(position)


def _outer(
    clause: Clause, around: OuterScope, name: str, qualifier: TableReference | None
) -> Expr | None:
    scope, find_alias, _, read = around
    if (position := _position(clause, scope, name, qualifier)) is not None:
        if read is not None:
            read.append(scope.ids[position])
        return as_outer(scope.ref(position))
    if qualifier is not None or (aliased := find_alias(name)) is None:
        return None
    if not aliased.columns.issubset(ColumnSet(scope.ids)):
        raise UnsupportedError(
            "in a subquery, the alias of an aggregate or a window is not supported"
        )
    return as_outer(aliased)


def _position(
    clause: Clause, scope: Scope, name: str, qualifier: TableReference | None
) -> int | None:
    rules = clause.statement.origin.rules
    if rules.allows_duplicate_names and len(twins := scope.matches(name, qualifier)) > 1:
        tables = {views.qualifier_at(scope.schema, each) for each in twins}
        if len(tables) == 1:
            return twins[0]
    if rules.unnests_fields and qualifier is None and len(scope.matches(name)) > 1:
        # The name that UNNEST gives its element comes before that of a column.
        element = scope.find(name, TableReference(name))
        if element is not None:
            return element
    position = scope.find(name, qualifier)
    if position is None or not clause.statement.heeds_case:
        return position
    return position if views.name_at(scope.schema, position) == name else None


def _yields_to_alias(clause: Clause, position: int) -> bool:
    if (
        clause.prefers_aliases == "HAVING"
        and "GROUP BY" not in clause.statement.origin.rules.aliases_first
    ):
        return clause.scope.ids[position] not in clause.block.grouping.keys
    return bool(clause.prefers_aliases)
