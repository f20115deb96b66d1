"""Binds a function in FROM."""

from dataclasses import replace
from typing import TypeGuard

from dfschema._runs import ColumnList
from dfschema.catalog.table import Table
from dfschema.errors import FunctionNotFoundError, PlanError, TypeMismatchError, UnsupportedError
from dfschema.expr import build
from dfschema.expr.nodes import ColumnRef, Computed, Expr
from dfschema.logical.nodes import OneRow, Project, Scan, Unnest
from dfschema.plan.base import NO_COLUMNS
from dfschema.sources.series import SeriesSource
from dfschema.sql.bind.context import Clause, Context
from dfschema.sql.bind.dialect.entries import bind_meaning, chosen, meaning_of
from dfschema.sql.bind.dialect.foreign import opaque_columns
from dfschema.sql.bind.dialect.operands import Operand
from dfschema.sql.bind.files import bind_file
from dfschema.sql.bind.macros import fields
from dfschema.sql.bind.matrices import PAIR_FUNCTIONS, bind_pair_matrix
from dfschema.sql.bind.nested import as_list
from dfschema.sql.bind.opaque import (
    Bound,
    is_unknown,
    known_function,
    may_be_valid,
    opaque,
    reads_unknown,
)
from dfschema.sql.bind.scope import EMPTY_SCOPE, Relation, Scope
from dfschema.sql.syntax import tree
from dfschema.text import quoted
from dfschema.types import BIGINT, VARCHAR, element_type, is_struct

_SERIES = ("range", "generate_series")
_READERS = (
    "read_parquet",
    "parquet_scan",
    "read_csv",
    "read_csv_auto",
    "read_json",
    "read_json_auto",
)


def bind_table_function(context: Context, node: tree.TableFunction) -> Relation:
    statement, clause = context.statement, context.clause(EMPTY_SCOPE)
    if statement.origin.by_record:
        return _by_record(clause, node)
    if node.call.name in PAIR_FUNCTIONS and not (node.call.qualifier or node.with_ordinality):
        return bind_pair_matrix(context, node.call)
    if not statement.is_check:
        return _built_in(clause, node)
    name, rules = node.call.name, statement.origin.rules
    if name in rules.table_functions:
        return _opaque_table(clause, node)
    try:
        relation = _built_in(clause, node)
    except (UnsupportedError, TypeMismatchError) as error:
        if isinstance(error, UnsupportedError) and known_function(statement, name) is None:
            raise FunctionNotFoundError(f"no function named {quoted(name)}") from None
        if not (
            reads_unknown(statement, node.call) or may_be_valid(error, node.call, (), statement)
        ):
            raise
        return _opaque_table(clause, node)
    if rules.unnests_rows:
        relation = _as_fields(context, relation, node)
    if not rules.is_duckdb and node.alias and len(node.alias.columns) > len(relation.scope.ids):
        return _opaque_table(clause, node)
    return _with_fields(context, relation, node) if rules.unnests_fields else relation


def _by_record(clause: Clause, node: tree.TableFunction) -> Relation:
    call, rules = node.call, clause.statement.origin.rules
    name = f"table_{call.name}"
    if call.name in _READERS:
        return _built_in(clause, node)
    if (
        call.qualifier not in ((), ("pg_catalog",))
        or call.name in clause.statement.catalog.declared
    ):
        raise UnsupportedError(f"the table function {quoted(call.name)} is not supported")
    operands = [Operand(each, clause) for each in call.args]
    try:
        entry, arguments = chosen(clause, name, operands, call)
    except UnsupportedError as error:
        found = opaque_columns(clause, call.name, operands, error)
        names = [node.alias.name] if node.alias and call.name in found else list(found)
        relation = _unnested(
            clause, list(found.values()), names + ["ordinality"] * node.with_ordinality
        )
        clause.statement.function_values.add(relation.scope.ids[0])
        return Relation(relation.plan, relation.scope.aliased(call.name, ()))
    if entry.meaning is None:
        args = [Bound(operand.expr).at(call) for _, operand, _ in arguments]
        relation = _built_in(clause, replace(node, call=tree.Call(call.name, args).at(call)))
    else:
        meaning, values = meaning_of(entry, arguments)
        assert type(meaning) is tree.Struct
        lists = [bind_meaning(clause, each.value, values, call, {}) for each in meaning.fields]
        names = [each.name for each in meaning.fields]
        if node.alias and names in ([call.name], ["f0_"]):
            names = [node.alias.name]
        names += ["ordinality"] * node.with_ordinality
        relation = _unnested(clause, [as_list(each, call.name) for each in lists], names)
    if rules.unnests_rows:
        return _as_fields(clause.context, relation, node)
    if not (rules.unnests_fields and is_struct(relation.scope.ref(0).type)):
        return relation
    whole = _with_fields(clause.context, relation, node)
    if len(relation.scope.ids) > 1:
        return whole
    # The name of the table then stands for the struct.
    return Relation(whole.plan, whole.scope.select(ColumnList(range(1, len(whole.scope.ids)))))


def _opaque_table(clause: Clause, node: tree.TableFunction) -> Relation:
    """In a check, one that we cannot run. Its columns are computed from its arguments."""
    statement, name = clause.statement, node.call.name
    args = [each.right if _is_option(each) else each for each in node.call.args]
    value = opaque(clause.bind_operands(tree.Call(name, args)), name)
    names = [*statement.origin.rules.table_functions.get(name, ())]
    if not names and name in statement.origin.rules.table_functions:
        names = [node.alias.name if node.alias else name]
    names += ["ordinality"] * (node.with_ordinality and bool(names))
    if node.alias and len(node.alias.columns) > len(names):
        names = list(node.alias.columns)
    if not names:
        return Relation.unknown(name)
    columns = [statement.ids.column(value.type, each) for each in names]
    input = clause.block.applies.apply_to(OneRow(), [value])
    plan = Project(input, NO_COLUMNS, tuple(Computed(each, value) for each in columns))
    return Relation(plan, Scope.of(columns).aliased(name, ()))


def _is_option(node: tree.Expression) -> TypeGuard[tree.Binary]:
    """`header = true`."""
    return type(node) is tree.Binary and node.operator == "=" and type(node.left) is tree.Column


def _with_fields(context: Context, relation: Relation, node: tree.TableFunction) -> Relation:
    element = relation.scope.ref(0)
    if is_unknown(element) and node.alias is None:
        return Relation.unknown()
    if not is_struct(element.type):
        return relation
    computed = _field_columns(context, element)
    plan = Project(relation.plan, relation.plan.columns, tuple(computed))
    return Relation(plan, relation.scope.beside(Scope.of([each.column for each in computed])))


def _field_columns(context: Context, struct: ColumnRef) -> list[Computed]:
    columns = (context.statement.ids.column(each.type, each.name) for each in struct.type)
    return list(map(Computed, columns, fields(struct)))


def _as_fields(context: Context, relation: Relation, node: tree.TableFunction) -> Relation:
    """With the fields of each struct in its place."""
    elements = list(map(relation.scope.ref, range(len(relation.scope.ids))))
    if any(map(is_unknown, elements)) and node.alias is None:
        return Relation.unknown()
    shown: list[ColumnRef] = []
    computed: list[Computed] = []
    for element in elements:
        if is_struct(element.type):
            own = _field_columns(context, element)
            computed += own
            shown += (each.column for each in own)
        else:
            shown.append(element)
    if not computed:
        return relation
    plan = Project(relation.plan, relation.plan.columns, tuple(computed))
    return Relation(plan, Scope.of(shown).aliased(node.call.name, ()))


def _built_in(clause: Clause, node: tree.TableFunction) -> Relation:
    """Its one column has the name of its alias, if it has one."""
    name, nodes, context = node.call.name, node.call.args, clause.context
    if name in _READERS and len(nodes) == 1 and not node.with_ordinality:
        return bind_file(
            context.statement, clause.constant(nodes[0], "a path", VARCHAR).value or ""
        )
    if name not in (*_SERIES, "unnest", "repeat") or node.call.qualifier:
        with_options = " with options" * (name in _READERS)
        raise UnsupportedError(f"the table function {quoted(name)} is not supported{with_options}")
    args = [clause.plain(clause.bind(each), each, "a table function") for each in nodes]
    if name == "repeat" and len(args) == 2:
        lists = [build.call("repeat", build.call("list_value", args[0]), args[1])]
    elif name == "unnest" and args:
        lists = [as_list(each, name) for each in args]
    else:
        lists = [build.call(name, *args)]
    names = [node.alias.name if node.alias and len(lists) == 1 else name] * len(lists)
    if names[0] != name:
        context.statement.aliased_calls.append((name, names[0]))
    names += ["ordinality"] * node.with_ordinality
    is_constant = not any(each.columns or each.correlated or each.volatile for each in args)
    if name in _SERIES and is_constant and lists[0].type.value_type == BIGINT:
        values = _integers(clause, node.call)
        source = SeriesSource(tuple(names), (values, range(1, len(values) + 1))[: len(names)])
        table = Table(
            name, source, names[:1] if values.step > 0 and not node.with_ordinality else ()
        )
        table.is_registered = False
        ids = context.statement.ids.take(len(names))
        relation = Relation(Scan(table, ids, ids), Scope(table.schema, ids))
    else:
        relation = _unnested(clause, lists, names)
    return Relation(relation.plan, relation.scope.aliased(name, ()))


def _integers(clause: Clause, call: tree.Call) -> range:
    bounds = [
        clause.constant(each, f"an argument of {call.name}", BIGINT).value for each in call.args
    ]
    first, end, step = [0, *bounds, 1] if len(bounds) == 1 else [*bounds, 1][:3]
    if None in bounds:
        return range(0)
    if not step:
        raise PlanError(f"the step of {call.name} cannot be zero")
    if (end - first) // step >= 2**63 - 1:
        raise PlanError(f"{call.name} cannot give so many rows")
    return range(first, end + (call.name != "range") * (1 if step > 0 else -1), step)


def _unnested(clause: Clause, lists: list[Expr], names: list[str]) -> Relation:
    types = [*(element_type(each.type) for each in lists), BIGINT]
    columns = list(map(clause.statement.ids.column, types, names))
    input = clause.block.applies.apply_to(OneRow(), lists)
    plan = Unnest(input, NO_COLUMNS, tuple(map(Computed, columns, lists)), *columns[len(lists) :])
    return Relation(plan, Scope.of(columns))
